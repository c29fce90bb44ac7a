// Package gemm computes dot, and the contractions that conv turns into.
//
// A contraction is a batch of matrix products whose rows, columns and depth may
// each span several strided axes. One operand, A, is broadcast an element at a
// time from where it lies. The other, B, is read in vectors across its columns,
// from panels that are packed if that pays: once for a constant, or else by each task.
//
// A sum is one chain of multiply-adds from zero, in row-major order of the contracted axes, however
// the work is blocked or divided. There are three exceptions, which static sizes alone select (order.go):
//
//   - A dot of floats with at most four sums for each row of the batch is a reduction, in the order of package tile.
//   - A deep product with a small result is cut into parts along its depth, and their sums are added in order.
//   - A small complex product multiplies unfused, and then adds.
//     A large one is a real chain: see [micro.FusedComplex].
package gemm

import (
	"slices"
	"strconv"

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
		Sum: SumType(lhs.DType, dot.Result), Epilogue: p.Epilogue, StaticShape: p.Static(),
	}
	axes := make([]Axis, 0, len(p.Epilogue.Shape)+len(dot.LhsContract))
	for i, l := range dot.LhsBatch {
		axes = append(axes, Axis{lhs.Shape[l], p.Lhs.Strides[l], p.Rhs.Strides[dot.RhsBatch[i]], len(axes)})
	}
	for _, l := range lhsFree {
		axes = append(axes, Axis{lhs.Shape[l], p.Lhs.Strides[l], 0, len(axes)})
	}
	for _, r := range rhsFree {
		axes = append(axes, Axis{rhs.Shape[r], 0, p.Rhs.Strides[r], len(axes)})
	}
	for i, l := range dot.LhsContract {
		axes = append(axes, Axis{Size: lhs.Shape[l], Lhs: p.Lhs.Strides[l], Rhs: p.Rhs.Strides[dot.RhsContract[i]]})
	}
	c.Batch, axes = axes[:len(dot.LhsBatch)], axes[len(dot.LhsBatch):]
	c.Rows, axes = axes[:len(lhsFree)], axes[len(lhsFree):]
	c.Cols, c.Depth = axes[:len(rhsFree)], axes[len(rhsFree):]
	if c.isInner() {
		return c.innerProducts(env)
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
	// StaticShape is that of kernel.Product, for the shape of Epilogue.
	StaticShape []int
	// Reserved is how much of Thread.Shared holds operands.
	Reserved int

	order
}

// An Axis gives its stride in each operand, in elements, and its place in the epilogue's shape.
type Axis struct{ Size, Lhs, Rhs, Result int }

// Bind returns the contraction's kernel.
func (c Contraction) Bind(env *kernel.Env) kernel.Kernel {
	if count(c.Depth) == 0 {
		c = c.ofZeros()
	}
	c.order = c.chooseOrder()
	best := c.oriented()
	if best.isTiny() {
		return best.acrossBatch(env)
	}
	return newProduct(env, &best).kernel(&best)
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
	if slices.ContainsFunc(c.Batch, shared) {
		rows := slices.DeleteFunc(slices.Clone(c.Batch), func(a Axis) bool { return !shared(a) })
		c.Batch, c.Rows = slices.DeleteFunc(slices.Clone(c.Batch), shared), append(rows, c.Rows...)
	}
	if c.Rhs.Constant || len(c.Cols) < 2 {
		return c
	}
	if run := inRhs(c.Cols).last(); run.stride == 1 && run.size >= longRun {
		for !inRhs(c.Cols).even() {
			c.Batch, c.Cols = append(slices.Clip(c.Batch), c.Cols[0]), c.Cols[1:]
		}
	}
	return c
}

// name describes the contraction and its route.
func (c *Contraction) name(route string) string {
	name := make([]byte, 0, 64)
	if batches := count(c.Batch); batches > 1 {
		name = append(strconv.AppendInt(name, int64(batches), 10), " of "...)
	}
	name = strconv.AppendInt(append(name, "gemm "...), int64(count(c.Rows)), 10)
	name = strconv.AppendInt(append(name, 'x'), int64(count(c.Cols)), 10)
	name = strconv.AppendInt(append(name, 'x'), int64(count(c.Depth)), 10)
	return string(append(append(name, ", "...), route...))
}

func mapAxes[T any](axes []Axis, f func(Axis) T) []T {
	mapped := make([]T, len(axes))
	for i, a := range axes {
		mapped[i] = f(a)
	}
	return mapped
}

func count(axes []Axis) int {
	n := 1
	for _, a := range axes {
		n *= a.Size
	}
	return n
}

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
