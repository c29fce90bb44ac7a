package kernel

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// ISA is an instruction set that kernels have code for.
type ISA uint8

// The instruction sets, slowest first.
const (
	Portable ISA = iota
	NEON
	AVX2
	AVX512
)

// ISAs lists every instruction set, whether or not this CPU has it.
var ISAs = []ISA{Portable, NEON, AVX2, AVX512}

func (isa ISA) String() string { return [...]string{"portable", "neon", "avx2", "avx512"}[isa] }

// Available reports whether this CPU can run the instruction set.
func (isa ISA) Available() bool {
	x86 := &cpu.X86
	switch isa {
	case NEON:
		return runtime.GOARCH == "arm64"
	case AVX2:
		return runtime.GOARCH == "amd64" && x86.HasAVX2 && x86.HasFMA && x86.HasF16C && x86.HasBMI2
	case AVX512:
		return AVX2.Available() && x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL
	}
	return true
}

// BestISA returns the fastest instruction set that this CPU can run.
func BestISA() ISA {
	best := Portable
	for _, isa := range ISAs {
		if isa.Available() {
			best = isa
		}
	}
	return best
}
