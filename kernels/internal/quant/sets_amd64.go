//go:build !purego

package quant

import (
	"golang.org/x/sys/cpu"

	"github.com/amber/amber/internal/kernel"
)

// assembled returns the sets that this processor can run with an instruction set, fastest first.
func assembled(isa kernel.ISA) []*set {
	switch {
	case isa == kernel.AVX512 && cpu.X86.HasAVX512VNNI:
		return []*set{&setQuadsAVX512, &setPairsAVX512}
	case isa == kernel.AVX512:
		return []*set{&setPairsAVX512}
	case isa == kernel.AVX2:
		return []*set{&setPairsAVX2}
	}
	return nil
}
