package prepare

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// The roles of tables, in the order of ir.Quantized.
const (
	levels = iota
	scales
	zeros
	offsets
	roles
)

// A weightView says where each element of a tensor finds its level, scale, zero and offset in constant tables.
// Its methods return new views, and report false for what strides cannot express.
type weightView struct {
	tables [roles]*ir.Value
	level  tensor.DType
	zero   int

	first [roles]int
	// axes splits each axis into parts, outermost first. An axis of size 1 has none.
	axes [][]part
	// number, unless it is nil, picks an index of one more axis, whose parts are in stack: a layer of a scan, for one.
	number *ir.Value
	stack  []part
}

// A part has a stride in each table. Its size may be symbolic only if they are all zero.
type part struct {
	size    int
	strides [roles]int
}

func (p part) moves() bool { return p.strides != [roles]int{} }

// times returns the part with the given size whose steps are n of p's.
func (p part) times(n, size int) part {
	for role := range p.strides {
		p.strides[role] *= n
	}
	return part{size, p.strides}
}

func denseView(role int, table *ir.Value, shape []int) weightView {
	w := weightView{axes: make([][]part, len(shape))}
	w.tables[role] = table
	strides := kernel.RowMajor(shape)
	for _, axis := range ir.WideAxes(shape) {
		w.axes[axis] = []part{{size: shape[axis]}}
		w.axes[axis][0].strides[role] = strides[axis]
	}
	return w
}

// repeated returns the parts of an axis along which nothing changes.
func repeated(size int) []part {
	if size == 1 {
		return nil
	}
	return []part{{size: size}}
}

// parts returns the parts of some axes taken as one, with neighbours merged where they can be.
func (w weightView) parts(axes []int) (merged []part) {
	for _, p := range slices.Concat(ir.Pick(w.axes, axes)...) {
		last := len(merged) - 1
		if last >= 0 && p.size > 0 && merged[last].size > 0 && merged[last].strides == p.times(p.size, 0).strides {
			merged[last] = part{merged[last].size * p.size, p.strides}
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// stride returns the distance between neighbouring levels along an axis.
func (w weightView) stride(axis int) int {
	if parts := w.axes[axis]; len(parts) > 0 {
		return parts[len(parts)-1].strides[levels]
	}
	return math.MaxInt / 2
}

// cut returns the last parts, which have that size together, and those before them.
func cut(parts []part, size int) (outer, inner []part, ok bool) {
	outer = slices.Clone(parts)
	for size != 1 {
		if len(outer) == 0 {
			return nil, nil, false
		}
		last := outer[len(outer)-1]
		outer = outer[:len(outer)-1]
		switch {
		case last.size == size:
			size = 1
		case last.size <= 0 || size <= 0:
			return nil, nil, false
		case size%last.size == 0:
			size /= last.size
		case last.size%size == 0:
			outer = append(outer, last.times(size, last.size/size))
			last.size, size = size, 1
		default:
			return nil, nil, false
		}
		inner = slices.Insert(inner, 0, last)
	}
	return outer, inner, true
}

// through returns the view that an instruction makes of w.
func (w weightView) through(in *ir.Instr) (_ weightView, ok bool) {
	old, shape := w, in.Results[0].Shape
	w.axes = make([][]part, len(shape))
	switch a := in.Attrs.(type) {
	case *ir.Transpose:
		w.axes = ir.Pick(old.axes, a.Perm)
		return w, true
	case *ir.Broadcast:
		for axis, size := range shape {
			w.axes[axis] = repeated(size)
		}
		for _, axis := range ir.WideAxes(in.Args[0].Shape) {
			w.axes[a.Axes[axis]] = old.axes[axis]
		}
		return w, true
	case *ir.Slice:
		return old.sliced(a, in.Args[0].Shape, shape)
	}
	switch in.Op {
	case ir.OpReshape:
		rest := old.parts(ir.Axes(len(old.axes)))
		for axis, size := range slices.Backward(shape) {
			if rest, w.axes[axis], ok = cut(rest, size); !ok {
				return w, false
			}
		}
		return w, true
	case ir.OpDynamicSlice:
		return old.picked(in)
	}
	return w, false
}

// sliced takes whole steps of each axis's outermost part.
func (w weightView) sliced(a *ir.Slice, from, to []int) (weightView, bool) {
	old := w
	w.axes = slices.Clone(w.axes)
	for axis, size := range to {
		if size == from[axis] {
			continue
		}
		parts, start, stride := old.parts([]int{axis}), a.Start[axis], a.Stride[axis]
		if min(size, from[axis], stride) <= 0 || start < 0 { // symbolic sizes are negative
			return w, false
		}
		step := from[axis] / parts[0].size
		if start%step != 0 || size%step != 0 || step > 1 && stride > 1 {
			return w, false
		}
		for role, distance := range parts[0].strides {
			w.first[role] += start / step * distance
		}
		parts[0] = parts[0].times(stride, size/step)
		w.axes[axis] = slices.DeleteFunc(parts, func(p part) bool { return p.size == 1 })
	}
	return w, true
}

// picked takes one index of one axis, which is known only when the program runs.
func (w weightView) picked(in *ir.Instr) (weightView, bool) {
	w.axes = slices.Clone(w.axes)
	for axis, size := range in.Results[0].Shape {
		if size == in.Args[0].Shape[axis] {
			continue
		}
		if size != 1 || w.number != nil {
			return w, false
		}
		w.number, w.stack = in.Args[1+axis], w.axes[axis]
		w.axes[axis] = nil
	}
	return w, true
}

// joined returns w with the table that another view has in one role. That view has w's shape, or is of a scalar.
func (w weightView) joined(other weightView, role int) (_ weightView, ok bool) {
	w.tables[role], w.first[role] = other.tables[role], other.first[role]
	if other.number != nil {
		if other.number != w.number {
			return w, false
		}
		if w.stack, ok = overlay(w.stack, other.stack, role); !ok {
			return w, false
		}
	}
	w.axes = slices.Clone(w.axes)
	for axis := range other.axes {
		if w.axes[axis], ok = overlay(w.axes[axis], other.axes[axis], role); !ok {
			return w, false
		}
	}
	return w, true
}

// overlay splits the parts of an axis until they line up with other parts of it, and gives them the strides of those in one role.
func overlay(parts, others []part, role int) (joined []part, ok bool) {
	for len(parts) > 0 && len(others) > 0 {
		size := min(parts[len(parts)-1].size, others[len(others)-1].size)
		var own, other []part
		if parts, own, ok = cut(parts, size); !ok {
			return nil, false
		}
		if others, other, ok = cut(others, size); !ok {
			return nil, false
		}
		own[0].strides[role] = other[0].strides[role]
		joined = append(own, joined...)
	}
	return joined, len(parts)+len(others) == 0
}

// describe returns the attributes for a stack of matrices with those parts, or nil if the kernels would gain nothing.
func (w weightView) describe(matrices, outputs, depth []part) *ir.Quantized {
	all := slices.Concat(matrices, outputs, depth)
	if len(depth) == 0 || slices.ContainsFunc(all, func(p part) bool { return p.strides[levels] == 0 }) {
		return nil
	}
	count := func(parts []part) int {
		n := 1
		for _, p := range parts {
			n *= p.size
		}
		return n
	}
	group := len(depth)
	for group > 0 && [roles - 1]int(depth[group-1].strides[scales:]) == [roles - 1]int{} {
		group--
	}
	q := &ir.Quantized{
		Matrices: count(matrices), Outputs: count(outputs), Depth: count(depth), Group: count(depth[group:]),
		Level: w.level, Zero: w.zero,
	}
	if q.Group < minGroup {
		return nil
	}
	for _, p := range all {
		q.Shape = append(q.Shape, p.size)
	}
	for role, list := range [roles]*[]int{&q.Levels, &q.Scales, &q.Zeros, &q.Offsets} {
		if w.tables[role] == nil {
			continue
		}
		*list = []int{w.first[role]}
		for _, p := range all {
			*list = append(*list, p.strides[role])
		}
	}
	return q
}
