// Package gemm computes dot, and the contractions that conv turns into.
//
// A contraction is a batch of matrix products whose rows, columns and depth may
// each span several strided axes. One operand, A, is broadcast an element at a
// time from where it lies. The other, B, is read in vectors across its columns,
// from panels that are packed if that pays: once for a constant, or else by each task.
//
// A sum is one chain of multiply-adds from zero, in row-major order of the
// contracted axes, however the work is blocked or divided. There are three
// exceptions, which shapes, strides and the constancy of operands select:
//
//   - A few vectors times a matrix whose depth is adjacent in memory are inner
//     products, summed in the lanes of [micro.Set.Inner].
//   - A deep product with a small result is cut into at most 16 parts along its
//     depth, and their sums are added in order.
//   - A small complex product multiplies unfused, and then adds.
//     A large one is a real chain: see [micro.FusedComplex].
package gemm

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// Bind returns the kernel of a dot.
func Bind(env *kernel.Env, p *kernel.Product) kernel.Kernel {
	dot, lhs, rhs := p.Instr.Attrs.(*ir.Dot), p.Instr.Args[0], p.Instr.Args[1]
	lhsFree := ir.Axes(lhs.Rank(), dot.LhsBatch, dot.LhsContract)
	rhsFree := ir.Axes(rhs.Rank(), dot.RhsBatch, dot.RhsContract)
	c := Contraction{
		Lhs: OperandOf(lhs.DType, p.Lhs), Rhs: OperandOf(rhs.DType, p.Rhs),
		Sum: SumType(lhs.DType, dot.Result), Epilogue: p.Epilogue,
	}
	for i, l := range dot.LhsBatch {
		c.Batch = append(c.Batch, Axis{lhs.Shape[l], p.Lhs.Strides[l], p.Rhs.Strides[dot.RhsBatch[i]], i})
	}
	for i, l := range lhsFree {
		c.Rows = append(c.Rows, Axis{lhs.Shape[l], p.Lhs.Strides[l], 0, len(c.Batch) + i})
	}
	for i, r := range rhsFree {
		c.Cols = append(c.Cols, Axis{rhs.Shape[r], 0, p.Rhs.Strides[r], len(c.Batch) + len(c.Rows) + i})
	}
	for i, l := range dot.LhsContract {
		c.Depth = append(c.Depth, Axis{Size: lhs.Shape[l], Lhs: p.Lhs.Strides[l], Rhs: p.Rhs.Strides[dot.RhsContract[i]]})
	}
	return c.Bind(env)
}

// SumType returns the type in which a product accumulates.
func SumType(operands, result tensor.DType) tensor.DType {
	switch {
	case result.IsFloat() || result.IsComplex():
		return max(operands, result, tensor.F32)
	case result.Size() == 8:
		return tensor.I64
	}
	return tensor.I32
}

// A Contraction sums the products of two operands over its Depth.
type Contraction struct {
	Lhs, Rhs Operand
	// Rows are the axes that only Lhs has, and Cols those that only Rhs has.
	Batch, Rows, Cols, Depth []Axis
	Sum                      tensor.DType
	Epilogue                 *kernel.Program
	// Reserved is how much of Thread.Shared holds operands.
	Reserved int
}

// An Axis gives its stride in each operand, in elements, and its place in the epilogue's shape.
type Axis struct{ Size, Lhs, Rhs, Result int }

// Bind returns the contraction's kernel.
func (c Contraction) Bind(env *kernel.Env) kernel.Kernel {
	if count(c.Depth) == 0 {
		c = c.ofZeros()
	}
	best := c.regrouped()
	if other := c.transposed().regrouped(); other.cost() < best.cost() {
		best = other
	}
	if best.isTiny() {
		return best.acrossBatch(env)
	}
	return newProduct(env, best).kernel(c.Reserved)
}

// ofZeros returns a contraction of depth 1 whose sums are as empty ones.
func (c Contraction) ofZeros() Contraction {
	still := func(axes []Axis) []Axis {
		return mapAxes(axes, func(a Axis) Axis { return Axis{Size: a.Size, Result: a.Result} })
	}
	zero := Operand{DType: c.Sum, Buffer: inZeros}
	c.Lhs, c.Rhs, c.Batch, c.Rows, c.Cols, c.Depth = zero, zero, still(c.Batch), still(c.Rows), still(c.Cols), nil
	return c
}

// transposed returns the same contraction with its operands exchanged.
func (c Contraction) transposed() Contraction {
	swapped := func(axes []Axis) []Axis {
		return mapAxes(axes, func(a Axis) Axis { return Axis{a.Size, a.Rhs, a.Lhs, a.Result} })
	}
	c.Lhs, c.Rhs, c.Batch, c.Rows, c.Cols, c.Depth = c.Rhs, c.Lhs, swapped(c.Batch), swapped(c.Cols), swapped(c.Rows), swapped(c.Depth)
	return c
}

// regrouped makes one taller product of those that share their Rhs, and a batch
// of a product whose columns are long runs that are not evenly spaced.
func (c Contraction) regrouped() Contraction {
	const longRun = 128
	shared := func(a Axis) bool { return a.Rhs == 0 }
	rows := slices.DeleteFunc(slices.Clone(c.Batch), func(a Axis) bool { return !shared(a) })
	c.Batch, c.Rows = slices.DeleteFunc(slices.Clone(c.Batch), shared), append(rows, c.Rows...)
	run := inRhs(c.Cols).last()
	if c.Rhs.Constant == nil && (run.stride == 1 && run.size >= longRun || run.size >= innerWidth && c.hasInnerProducts()) {
		for !inRhs(c.Cols).even() {
			c.Batch, c.Cols = append(c.Batch, c.Cols[0]), c.Cols[1:]
		}
	}
	return c
}

func mapAxes[T any](axes []Axis, f func(Axis) T) []T {
	mapped := make([]T, len(axes))
	for i, a := range axes {
		mapped[i] = f(a)
	}
	return mapped
}

func count(axes []Axis) int { return ir.Product(mapAxes(axes, func(a Axis) int { return a.Size })) }

func inLhs(axes []Axis) walk { return walkBy(axes, func(a Axis) int { return a.Lhs }) }
func inRhs(axes []Axis) walk { return walkBy(axes, func(a Axis) int { return a.Rhs }) }

func walkBy(axes []Axis, stride func(Axis) int) walk {
	numbered, strides := make([]kernel.Axis, 0, 8), make([]int, 0, 8)
	for i, a := range axes {
		numbered = append(numbered, kernel.Axis{Size: a.Size, ID: i})
		strides = append(strides, stride(a))
	}
	return newWalk(numbered, strides)
}

func inResult(axes []Axis) []int { return mapAxes(axes, func(a Axis) int { return a.Result }) }

// RoundUp returns the least multiple of unit that is at least n.
func RoundUp(n, unit int) int { return kernel.CeilDiv(n, unit) * unit }
