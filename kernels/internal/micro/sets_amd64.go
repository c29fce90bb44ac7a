//go:build !purego

package micro

import (
	"golang.org/x/sys/cpu"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// assembled is indexed by Set.Operand.
var assembled = map[kernel.ISA]map[tensor.DType]*Set{
	kernel.AVX512: {f32: &setF32AVX512, f64: &setF64AVX512, i32: &setI32AVX512, i16: &setPairsAVX512, i8: quads()},
	kernel.AVX2:   {f32: &setF32AVX2, f64: &setF64AVX2, i32: &setI32AVX2, i16: &setPairsAVX2},
}

func quads() *Set {
	if !cpu.X86.HasAVX512VNNI {
		return nil
	}
	return &setQuadsAVX512
}
