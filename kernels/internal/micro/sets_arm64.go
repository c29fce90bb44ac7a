//go:build !purego

package micro

import (
	"golang.org/x/sys/cpu"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// assembled is indexed by Set.Operand.
var assembled = map[kernel.ISA]map[tensor.DType]*Set{
	kernel.NEON: {f32: &setF32NEON, f64: &setF64NEON, i32: &setI32NEON, i8: quads()},
}

func quads() *Set {
	if !cpu.ARM64.HasASIMDDP {
		return nil
	}
	return &setQuadsNEON
}
