package lower

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Axis returns the axis counted from the front, and fails if x has no such axis.
func (x Array) Axis(axis int) int { return x.axisOf(x.Rank(), axis) }

func (x Array) axisOf(rank, axis int) int {
	if axis < -rank || axis >= rank {
		x.B.Failf("axis %d is out of range for %s", axis, x.Type)
	}
	return (axis + rank) % rank
}

// Axes returns the axes counted from the front, in ascending order. They must be distinct.
func (x Array) Axes(axes ...int) []int { return x.axesOf(x.Rank(), axes) }

func (x Array) axesOf(rank int, axes []int) []int {
	sorted := make([]int, len(axes))
	for i, axis := range axes {
		sorted[i] = x.axisOf(rank, axis)
	}
	slices.Sort(sorted)
	if sorted = slices.Compact(sorted); len(sorted) < len(axes) {
		x.B.Failf("expected distinct axes, found %v", axes)
	}
	return sorted
}

// LastAxes returns the last count axes.
func (x Array) LastAxes(count int) []int {
	if count < 0 || count > x.Rank() {
		x.B.Failf("expected at least %d axes, found %s", count, x.Type)
	}
	return ir.Axes(x.Rank())[x.Rank()-count:]
}

// Dim returns the size of an axis.
func (x Array) Dim(axis int) ir.Size { return x.B.Dim(x.Value, x.Axis(axis)) }

// Sizes returns the size of each axis, in a new slice.
func (x Array) Sizes() []ir.Size { return x.B.Shape(x.Value) }

// Count returns the product of the sizes of the axes.
func (x Array) Count(axes ...int) ir.Size {
	return x.B.MulSize(ir.Pick(x.Sizes(), x.Axes(axes...))...)
}

// Elements returns the number of elements.
func (x Array) Elements() ir.Size { return x.B.MulSize(x.Sizes()...) }

// Reshape returns the elements, in row-major order, in another shape.
func (x Array) Reshape(sizes ...ir.Size) Array { return x.of(x.B.Reshape(x.Value, sizes)) }

// Flat returns the elements as a vector.
func (x Array) Flat() Array { return x.Reshape(x.Elements()) }

// Flatten merges the axes from first to last, both included.
func (x Array) Flatten(first, last int) Array {
	first, last = x.Axis(first), x.Axis(last)
	if first > last {
		x.B.Failf("cannot flatten from axis %d to the earlier axis %d", first, last)
	}
	sizes := x.Sizes()
	return x.Reshape(slices.Replace(sizes, first, last+1, x.B.MulSize(sizes[first:last+1]...))...)
}

// Unflatten replaces an axis with several.
func (x Array) Unflatten(axis int, sizes ...ir.Size) Array {
	axis = x.Axis(axis)
	return x.Reshape(slices.Replace(x.Sizes(), axis, axis+1, sizes...)...)
}

// Unsqueeze inserts axes of size 1, which are numbered as in the result.
func (x Array) Unsqueeze(axes ...int) Array {
	sizes := x.Sizes()
	for _, axis := range x.axesOf(x.Rank()+len(axes), axes) {
		sizes = slices.Insert(sizes, axis, ir.Static(1))
	}
	return x.Reshape(sizes...)
}

// Squeeze removes axes of size 1.
func (x Array) Squeeze(axes ...int) Array {
	return x.Reshape(ir.Pick(x.Sizes(), ir.Axes(x.Rank(), x.Axes(axes...)))...)
}

// AtLeast prepends axes of size 1 until x has the rank.
func (x Array) AtLeast(rank int) Array { return x.Unsqueeze(ir.Axes(max(rank-x.Rank(), 0))...) }

// Permute returns the Array whose axis i is axis perm[i] of x.
func (x Array) Permute(perm ...int) Array {
	perm = slices.Clone(perm)
	for i, axis := range perm {
		perm[i] = x.Axis(axis)
	}
	return x.of(x.B.Transpose(x.Value, perm...))
}

// Swap exchanges two axes.
func (x Array) Swap(first, second int) Array {
	perm := ir.Axes(x.Rank())
	perm[x.Axis(first)], perm[x.Axis(second)] = second, first
	return x.Permute(perm...)
}

// Move moves one axis, keeping the order of the others.
func (x Array) Move(from, to int) Array {
	return x.Permute(slices.Insert(ir.Axes(x.Rank(), x.Axes(from)), x.Axis(to), from)...)
}

// Flip reverses the order of elements along the axes.
func (x Array) Flip(axes ...int) Array { return x.of(x.B.Reverse(x.Value, x.Axes(axes...)...)) }

// Expand broadcasts x to a shape, matching their last axes.
func (x Array) Expand(sizes ...ir.Size) Array {
	if len(sizes) < x.Rank() {
		x.B.Failf("cannot broadcast %s to rank %d", x.Type, len(sizes))
	}
	return x.of(x.B.Broadcast(x.Value, sizes, ir.Axes(len(sizes))[len(sizes)-x.Rank():]))
}

// Along broadcasts x to the shape of y, in which its axes become the given ones. An absent x stays absent.
func (x Array) Along(y Array, axes ...int) Array {
	if !x.Present() {
		return x
	}
	return x.of(x.B.Broadcast(x.Value, y.Sizes(), y.Axes(axes...)))
}

// Across broadcasts x, a reduction of y over the axes, back to the shape of y.
func (x Array) Across(y Array, axes ...int) Array {
	return x.Along(y, ir.Axes(y.Rank(), y.Axes(axes...))...)
}

// Repeat gives each element count times in a row along an axis.
func (x Array) Repeat(axis int, count ir.Size) Array {
	axis = x.Axis(axis)
	return x.copies(axis+1, count).Flatten(axis, axis+1)
}

// Tile joins count copies of x along an axis.
func (x Array) Tile(axis int, count ir.Size) Array {
	axis = x.Axis(axis)
	return x.copies(axis, count).Flatten(axis, axis+1)
}

func (x Array) copies(axis int, count ir.Size) Array {
	return x.of(x.B.Broadcast(x.Value, slices.Insert(x.Sizes(), axis, count), ir.Axes(x.Rank()+1, []int{axis})))
}

// Slice returns the elements from start up to limit on an axis, which must lie inside it.
func (x Array) Slice(axis int, start, limit ir.Size) Array {
	return x.Strided(axis, start, limit, ir.Static(1))
}

// Strided is Slice with a step.
func (x Array) Strided(axis int, start, limit, step ir.Size) Array {
	axis = x.Axis(axis)
	if start == ir.Static(0) && step == ir.Static(1) && limit == ir.Static(x.Shape[axis]) {
		return x
	}
	limits := x.Sizes()
	limits[axis] = limit
	return x.of(x.B.Slice(x.Value, x.only(axis, start, 0), limits, x.only(axis, step, 1)))
}

// Narrow returns length elements from start on an axis.
func (x Array) Narrow(axis int, start, length ir.Size) Array {
	return x.Slice(axis, start, x.B.AddSize(start, length))
}

// At returns position i of an axis, which it drops.
func (x Array) At(axis, i int) Array { return x.Narrow(axis, ir.Static(i), ir.Static(1)).Squeeze(axis) }

// Block is Narrow for a start that changes as the program runs, such as a loop's counter.
func (x Array) Block(axis int, start Array, length ir.Size) Array {
	sizes := x.Sizes()
	sizes[x.Axis(axis)] = length
	return x.of(x.B.DynamicSlice(x.Value, x.starts(axis, start), sizes))
}

// WithBlock returns x with block written from start on an axis.
func (x Array) WithBlock(axis int, start Operand, block Array) Array {
	return x.of(x.B.DynamicUpdateSlice(x.Value, block.Value, x.starts(axis, start)))
}

func (x Array) starts(axis int, start Operand) []*ir.Value {
	starts := slices.Repeat([]*ir.Value{x.B.Int(tensor.I64, 0)}, x.Rank())
	starts[x.Axis(axis)] = Scalar(x.B, tensor.I64, start).Value
	return starts
}

// Pad puts copies of value before and after an axis. Negative counts remove elements.
func (x Array) Pad(axis int, low, high ir.Size, value Operand) Array {
	if low == ir.Static(0) && high == low {
		return x
	}
	return x.of(x.B.Pad(x.Value, x.Like(value).Value, x.only(axis, low, 0), x.only(axis, high, 0), nil))
}

// only returns a list that holds size for one axis, and a fixed number for the others.
func (x Array) only(axis int, size ir.Size, others int) []ir.Size {
	sizes := slices.Repeat(ir.Statics(others), x.Rank())
	sizes[x.Axis(axis)] = size
	return sizes
}

// Concat joins arrays along an axis.
func Concat(axis int, parts ...Array) Array {
	first := parts[0]
	if axis = first.Axis(axis); len(parts) == 1 {
		return first
	}
	return first.of(first.B.Concat(axis, Values(parts)...))
}

// Stack joins arrays along a new axis.
func Stack(axis int, parts ...Array) Array {
	parts = slices.Clone(parts)
	for i, part := range parts {
		parts[i] = part.Unsqueeze(axis)
	}
	return Concat(axis, parts...)
}

// Range returns the i64 vector 0, 1, ..., n-1.
func Range(b *ir.Builder, n ir.Size) Array { return Array{b.Iota(tensor.I64, []ir.Size{n}, 0), b} }

// Positions returns the i64 Array of x's shape that counts along an axis.
func (x Array) Positions(axis int) Array { return x.of(x.B.Iota(tensor.I64, x.Sizes(), x.Axis(axis))) }

// SizeVector returns the sizes as an i64 vector, in which Builder.SizesOf finds the static ones again.
func SizeVector(b *ir.Builder, sizes []ir.Size) Array {
	if len(sizes) == 0 {
		return Of(b, b.Ints(tensor.I64))
	}
	parts := make([]Array, len(sizes))
	for i, size := range sizes {
		parts[i] = Scalar(b, tensor.I64, size).Expand(ir.Static(1))
	}
	return Concat(0, parts...)
}
