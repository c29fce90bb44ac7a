package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/vm/internal/symbolic"
)

// An access says which element of a tensor, counted in row-major order, belongs
// to each index of some shape, its domain. Every view op is an access to its
// operand, and a reshape is the one that changes nothing.
type access struct {
	offset  int
	strides []int
}

// still returns the access that stays at the first element.
func still(rank int) access { return access{strides: make([]int, rank)} }

func (a access) equal(b access) bool {
	return a.offset == b.offset && slices.Equal(a.strides, b.strides)
}

func (a access) pick(axes []int) access { return access{a.offset, ir.Pick(a.strides, axes)} }

// repeats reports whether a reaches some element twice. Views do that only by broadcasting.
func (a access) repeats(domain []int) bool {
	for axis, size := range domain {
		if size != 1 && a.strides[axis] == 0 {
			return true
		}
	}
	return false
}

// algebra computes with accesses, whose sizes, strides and offsets may all be symbolic.
// It answers yes only to what holds for every size, so fusion is the same for all of them.
type algebra struct{ *symbolic.Algebra }

func (z algebra) count(v *ir.Value) int { return z.Product(v.Shape) }

func (z algebra) dense(shape []int) access {
	a, step := still(len(shape)), 1
	for axis, size := range slices.Backward(shape) {
		a.strides[axis] = step
		step = z.Mul(step, size)
	}
	return a
}

// merged returns the fewest axes that describe one view.
func (z algebra) merged(shape, strides []int) (mergedShape, mergedStrides []int) {
	for _, a := range kernel.MergeAxesWith(z.Mul, kernel.AppendAxes(nil, shape), strides) {
		mergedShape = append(mergedShape, a.Size)
		mergedStrides = append(mergedStrides, strides[a.ID])
	}
	return mergedShape, mergedStrides
}

// isDense reports whether a runs over adjacent elements in order.
func (z algebra) isDense(a access, domain []int) bool {
	_, strides := z.merged(domain, a.strides)
	return len(strides) == 0 || len(strides) == 1 && strides[0] == 1
}

// A split says that an axis of a domain must become two.
type split struct{ axis, outer, inner int }

// through turns an access to a tensor of the given shape, whose own elements are
// found by view, into an access to what lies under the view. Strides cannot express
// that if an axis of the domain crosses axes of the view; a split may then help.
func (z algebra) through(a access, domain, shape []int, view access) (result access, remedy *split, ok bool) {
	result = access{view.offset, make([]int, len(domain))}
	from, to := ir.WideAxes(domain), ir.WideAxes(shape)
	if a.offset == 0 && slices.Equal(ir.Pick(domain, from), ir.Pick(shape, to)) && z.isDense(a, domain) {
		for i, axis := range from {
			result.strides[axis] = view.strides[to[i]]
		}
		return result, nil, true
	}

	// Find the range of indices that the access takes on each axis of the view.
	sizes, viewStrides := z.merged(shape, view.strides)
	units := z.dense(sizes).strides
	low := z.index(a.offset, units)
	high := slices.Clone(low)
	for i, start := range low {
		result.offset = z.Add(result.offset, z.Mul(start, viewStrides[i]))
	}
	for axis, stride := range a.strides {
		if stride == 0 || domain[axis] == 1 {
			continue
		}
		i, step := z.outermostStep(stride, units)
		if i < 0 {
			return result, nil, false
		}
		result.strides[axis] = z.Mul(step, viewStrides[i])
		// A stride is a product of positive sizes and a sign, so its example tells which.
		if reach := z.Mul(step, z.Add(domain[axis], -1)); z.Example(step) < 0 {
			low[i] = z.Add(low[i], reach)
		} else if high[i] = z.Add(high[i], reach); i > 0 && remedy == nil {
			remedy = z.splitting(axis, domain[axis], step, sizes[i])
		}
	}
	// The outermost index is in range if all the others are, since the access stays within the tensor.
	for i := 1; i < len(sizes); i++ {
		if !z.Proves(0, low[i]) || !z.Proves(z.Add(high[i], 1), sizes[i]) {
			return result, remedy, false
		}
	}
	return result, nil, true
}

// index writes an offset as a sum of multiples of the units.
func (z algebra) index(offset int, units []int) []int {
	index := make([]int, len(units))
	for i, unit := range units {
		if index[i], offset = z.DivMod(offset, unit); z.Proves(offset, -1) {
			index[i] = z.Add(index[i], -1)
			offset = z.Add(offset, unit)
		}
	}
	return index
}

// outermostStep returns the first unit that divides a stride, or -1, and the quotient.
func (z algebra) outermostStep(stride int, units []int) (axis, step int) {
	for axis, unit := range units {
		if step, exact := z.Quotient(stride, unit); exact {
			return axis, step
		}
	}
	return -1, 0
}

// splitting returns the split of an axis that takes several whole runs through an axis of the view, or nil if it does not.
func (z algebra) splitting(axis, size, step, viewSize int) *split {
	inner, exact := z.Quotient(viewSize, step)
	if !exact || inner == 1 {
		return nil
	}
	if outer, exact := z.Quotient(size, inner); exact && outer != 1 {
		return &split{axis, outer, inner}
	}
	return nil
}

// viewOf returns how the result of a view op finds its elements in the operand.
func (z algebra) viewOf(in *ir.Instr) access {
	shape, result := in.Args[0].Shape, in.Results[0].Shape
	view := z.dense(shape)
	switch a := in.Attrs.(type) {
	case *ir.Shaped:
		return z.dense(result)
	case *ir.Transpose:
		return view.pick(a.Perm)
	case *ir.Broadcast:
		repeated := still(len(result))
		for i, axis := range a.Axes {
			if shape[i] != 1 {
				repeated.strides[axis] = view.strides[i]
			}
		}
		return repeated
	case *ir.OnAxes:
		for _, axis := range a.Axes {
			view.offset = z.Add(view.offset, z.Mul(z.Add(shape[axis], -1), view.strides[axis]))
			view.strides[axis] = z.Mul(view.strides[axis], -1)
		}
	case *ir.Slice:
		for axis := range shape {
			view.offset = z.Add(view.offset, z.Mul(a.Start[axis], view.strides[axis]))
			if result[axis] != 1 { // where the stride may be huge
				view.strides[axis] = z.Mul(view.strides[axis], a.Stride[axis])
			}
		}
	}
	return view
}
