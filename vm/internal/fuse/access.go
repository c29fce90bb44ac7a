package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// An access says which element of a tensor, counted in row-major order, belongs
// to each index of some shape, its domain. Every view op is an access to its
// operand, and a reshape is the one that changes nothing.
type access struct {
	offset  int
	strides []int
}

func dense(shape []int) access { return access{strides: kernel.RowMajor(shape)} }

func (a access) equal(b access) bool {
	return a.offset == b.offset && slices.Equal(a.strides, b.strides)
}

func (a access) pick(axes []int) access { return access{a.offset, ir.Pick(a.strides, axes)} }

// isDense reports whether a runs over adjacent elements in order.
func (a access) isDense(domain []int) bool {
	_, merged := coalesce(domain, a.strides)
	return len(merged) == 0 || len(merged) == 1 && merged[0] == 1
}

// repeats reports whether a reaches some element twice. Views do that only by broadcasting.
func (a access) repeats(domain []int) bool {
	for axis, size := range domain {
		if size > 1 && a.strides[axis] == 0 {
			return true
		}
	}
	return false
}

// A cut says that an axis of a domain must become two, the second of size inner.
type cut struct{ axis, inner int }

func (c cut) apply(a access) access {
	return access{a.offset, slices.Insert(slices.Clone(a.strides), c.axis, a.strides[c.axis]*c.inner)}
}

// through turns an access to a tensor of the given shape, whose own elements are
// found by view, into an access to what lies under the view. Strides cannot express
// that if an axis of the domain crosses axes of the view; a cut may then help.
func (a access) through(domain, shape []int, view access) (result access, remedy *cut, ok bool) {
	sizes, viewStrides := coalesce(shape, view.strides)
	units := kernel.RowMajor(sizes)
	result = access{view.offset, make([]int, len(domain))}
	low, high := make([]int, len(sizes)), make([]int, len(sizes))
	for i, size := range sizes {
		start := a.offset / units[i] % size
		low[i], high[i] = start, start
		result.offset += start * viewStrides[i]
	}
	for axis, stride := range a.strides {
		if stride == 0 || domain[axis] == 1 {
			continue
		}
		i := slices.IndexFunc(units, func(unit int) bool { return unit <= max(stride, -stride) })
		if stride%units[i] != 0 {
			return result, nil, false
		}
		step := stride / units[i]
		reach := step * (domain[axis] - 1)
		low[i], high[i] = low[i]+min(reach, 0), high[i]+max(reach, 0)
		if low[i] < 0 || high[i] >= sizes[i] {
			if inner := sizes[i] / step; step > 0 && sizes[i]%step == 0 && 1 < inner && inner < domain[axis] && domain[axis]%inner == 0 {
				remedy = &cut{axis, inner}
			}
			return result, remedy, false
		}
		result.strides[axis] = step * viewStrides[i]
	}
	return result, nil, true
}

// coalesce returns the fewest axes that describe one view.
func coalesce(shape, strides []int) (mergedShape, mergedStrides []int) {
	for _, a := range kernel.MergeAxes(kernel.AppendAxes(make([]kernel.Axis, 0, 8), shape), strides) {
		mergedShape = append(mergedShape, a.Size)
		mergedStrides = append(mergedStrides, strides[a.ID])
	}
	return mergedShape, mergedStrides
}

// viewOf returns how the result of a view op finds its elements in the operand.
func viewOf(in *ir.Instr) access {
	shape, result := in.Args[0].Shape, in.Results[0].Shape
	view := dense(shape)
	switch a := in.Attrs.(type) {
	case *ir.Shaped:
		return dense(result)
	case *ir.Transpose:
		return view.pick(a.Perm)
	case *ir.Broadcast:
		strides := make([]int, len(result))
		for i, axis := range a.Axes {
			if shape[i] > 1 {
				strides[axis] = view.strides[i]
			}
		}
		return access{strides: strides}
	case *ir.OnAxes:
		for _, axis := range a.Axes {
			view.offset += (shape[axis] - 1) * view.strides[axis]
			view.strides[axis] *= -1
		}
	case *ir.Slice:
		for axis := range shape {
			view.offset += a.Start[axis] * view.strides[axis]
			view.strides[axis] *= min(a.Stride[axis], shape[axis])
		}
	}
	return view
}
