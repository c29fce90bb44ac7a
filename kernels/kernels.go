// Package kernels computes tensor ops for the vm. Everything it takes and returns
// is internal to Amber, so that it stays free to change: it has no use outside.
//
// Each hot loop has AVX-512, AVX2 and NEON assembly, generated from one
// description, and a portable twin that gives the same bits.
package kernels

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/kernels/internal/simd/threaded"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// Bind chooses how to compute a spec.
func Bind(env *kernel.Env, spec kernel.Spec) kernel.Kernel {
	switch spec := spec.(type) {
	case *kernel.Program:
		return tile.Bind(env, spec)
	case *kernel.Product:
		return productBinders[spec.Instr.Op](env, spec)
	}
	op := spec.(*kernel.Op)
	return binders[op.Instr.Op](env, op)
}

// Loop returns the loop for a pointwise op whose last operand has the given type.
func Loop(isa kernel.ISA, op ir.Op, attrs any, operand tensor.DType) kernel.Loop {
	return tile.Loop(isa, op, attrs, operand)
}

// Primitives returns a program of loads, literals and pointwise ops as loops, and the one that each output stores.
func Primitives(isa kernel.ISA, p *kernel.Program) (list []cell.Primitive, outputs []int) {
	return tile.Primitives(isa, p)
}

// Handlers returns the threaded code for the machine's instructions, or nil if the instruction set has none.
func Handlers(isa kernel.ISA) *cell.Handlers { return threaded.Lookup(isa) }

// Lanes returns a region as a function of many lanes, or nil unless it is all pointwise ops on its own scalars.
func Lanes(isa kernel.ISA, r *ir.Region) kernel.Lanes { return tile.Lanes(isa, r) }

// Ignores reports whether the kernel for an instruction does without an operand, which need not then be stored.
func Ignores(in *ir.Instr, operand int) bool {
	return in.Op == ir.OpReduce && operand == 1 && in.Args[1].Is(ir.OpIota) && tile.IsExtremum(in.Regions[0])
}
