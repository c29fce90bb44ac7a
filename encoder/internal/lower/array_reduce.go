package lower

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Identity returns the scalar that add, mul, max, min, or or and leave an operand unchanged with.
func (x Array) Identity(op ir.Op) Array {
	switch {
	case op == ir.OpAnd && x.DType.IsInteger():
		return x.Like(-1)
	case op == ir.OpMul, op == ir.OpAnd:
		return x.Like(1)
	case op == ir.OpMin:
		return x.Like(math.Inf(1))
	case op == ir.OpMax && x.DType != tensor.Bool:
		return x.Like(math.Inf(-1))
	}
	return x.Like(0)
}

// Reduce combines the elements along the axes, which it drops, by an op that has an Identity.
func (x Array) Reduce(op ir.Op, axes ...int) Array {
	if len(axes) == 0 {
		return x
	}
	return x.of(x.B.Reduce(op, x.Value, x.Identity(op).Value, x.Axes(axes...)...))
}

// ReduceAll combines all the elements.
func (x Array) ReduceAll(op ir.Op) Array { return x.Reduce(op, ir.Axes(x.Rank())...) }

// Sum adds along the axes.
func (x Array) Sum(axes ...int) Array { return x.Reduce(ir.OpAdd, axes...) }

// Mean averages along the axes.
func (x Array) Mean(axes ...int) Array { return x.Sum(axes...).Div(x.Count(axes...)) }

// Moments returns the mean and the biased variance along the axes, and x less its mean.
func (x Array) Moments(axes ...int) (mean, variance, centered Array) {
	mean = x.Mean(axes...)
	centered = x.Sub(mean.Across(x, axes...))
	// What the mean lost to rounding is all that a constant x has left, and a norm would magnify it.
	lost := centered.Mean(axes...)
	centered = centered.Sub(lost.Across(x, axes...))
	return mean.Add(lost), centered.Square().Mean(axes...), centered
}

// Extreme returns the max or the min along an axis, and the first position that holds it. NaN beats any number.
func (x Array) Extreme(op ir.Op, axis int) (value, position Array) {
	value = x.Reduce(op, axis)
	found := x.Eq(value.Across(x, axis))
	if x.DType.IsFloat() {
		found = found.Or(x.IsNaN())
	}
	return value, found.Where(x.narrowPositions(axis), math.Inf(1)).Reduce(ir.OpMin, axis).To(tensor.I64)
}

// narrowPositions is Positions in i32, which is faster, where that is known to be enough.
func (x Array) narrowPositions(axis int) Array {
	axis = x.Axis(axis)
	if size := x.Shape[axis]; size == ir.Dynamic || int64(size) > math.MaxInt32 {
		return x.Positions(axis)
	}
	return x.of(x.B.Iota(tensor.I32, x.Sizes(), axis))
}

// Combine joins two lists of scalars into one.
type Combine func(earlier, later []Array) []Array

// By returns the Combine of a binary op.
func By(op ir.Op) Combine {
	return func(earlier, later []Array) []Array { return []Array{earlier[0].Binary(op, later[0])} }
}

// Windows combines the arrays together over sliding windows, starting from the initial scalars.
func Windows(arrays, initial []Array, window []ir.Size, m ir.Motion, combine Combine) []Array {
	b, n := arrays[0].B, len(arrays)
	scalars := ir.Types(Values(initial))
	region := b.Region(slices.Concat(scalars, scalars), func(p []*ir.Value) []*ir.Value {
		return Values(combine(Arrays(b, p[:n]), Arrays(b, p[n:])))
	})
	return Arrays(b, b.ReduceWindow(Values(arrays), Values(initial), window, m, region))
}

// Pool reduces each window by an op that has an Identity, which padding holds.
func (x Array) Pool(op ir.Op, window []ir.Size, m ir.Motion) Array {
	return Windows([]Array{x}, []Array{x.Identity(op)}, window, m, By(op))[0]
}

// Scan combines each prefix of the arrays along an axis.
func Scan(axis int, arrays, initial []Array, combine Combine) []Array {
	x := arrays[0]
	n := x.B.MaxSize(x.Dim(axis), ir.Static(1))
	return Windows(arrays, initial, x.only(axis, n, 1), ir.Motion{Low: x.only(axis, x.B.SubSize(n, ir.Static(1)), 0)}, combine)
}

// Cumulative reduces each prefix along an axis by an op that has an Identity.
func (x Array) Cumulative(op ir.Op, axis int) Array {
	return Scan(axis, []Array{x}, []Array{x.Identity(op)}, By(op))[0]
}

// sortKey maps floats so that their total order has equal zeros, and every NaN at the top.
func (x Array) sortKey() Array {
	if !x.DType.IsFloat() {
		return x
	}
	x = x.Wide()
	return x.IsNaN().Where(math.NaN(), x.Eq(0).Where(0, x))
}

// Sort orders x stably along an axis, with NaN greater than any number, and gives the i64 position that each element had.
func (x Array) Sort(axis int, descending bool) (sorted, positions Array) {
	operands := []*ir.Value{x.sortKey().Value, x.narrowPositions(axis).Value}
	key, position := ir.TensorOf(operands[0].DType), ir.TensorOf(operands[1].DType)
	before := &ir.Compare{Direction: ir.LT, Total: key.DType.IsFloat()}
	if descending {
		before.Direction = ir.GT
	}
	less := x.B.Region([]ir.Type{key, key, position, position}, func(p []*ir.Value) []*ir.Value {
		return []*ir.Value{x.B.Emit(ir.OpCompare, before, p[0], p[1])}
	})
	results := x.B.Add(&ir.Instr{Op: ir.OpSort, Attrs: &ir.OnAxis{Axis: x.Axis(axis)}, Args: operands, Regions: []*ir.Region{less}})
	if sorted, positions = x.of(results[0]), x.of(results[1]); x.DType.IsFloat() {
		sorted = x.TakeAlong(axis, positions) // the key has lost the signs of zeros
	}
	return sorted, positions.To(tensor.I64)
}

// TopK returns the first k elements of Sort.
func (x Array) TopK(axis int, k ir.Size, descending bool) (values, positions Array) {
	key := x.Move(axis, -1).sortKey()
	switch {
	case descending:
	case key.DType.IsFloat():
		key = key.Neg()
	default:
		key = key.Not()
	}
	_, found := x.B.TopK(key.Value, k)
	positions = x.of(found).Move(-1, axis)
	return x.TakeAlong(axis, positions), positions.To(tensor.I64)
}

// CompareWeakly tests a relation in the order that Sort uses.
func (x Array) CompareWeakly(direction ir.Direction, y Array) Array {
	return pointwise(ir.OpCompare, &ir.Compare{Direction: direction, Total: x.DType.IsFloat()}, x.sortKey(), y.sortKey())
}
