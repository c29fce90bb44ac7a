package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
)

// view passes the demands on in's result to under, which is source or a window onto it.
func (f *fuser) view(in *ir.Instr, source, under *ir.Value, view access) {
	v := in.Results[0]
	demands := f.take(v)
	// An element that is used twice is worth a cell. And reading a small part
	// late would keep all of source from being updated in place.
	overwritten, willBe := f.updated[source]
	stored := IsCell(v.Type) && !IsCell(source.Type) && len(demands) > 1 || slices.ContainsFunc(demands, func(n *node) bool {
		_, ok := n.through(v.Shape, view)
		return !ok || willBe && n.group.time >= overwritten && v.Len() < source.Len()
	})
	if stored {
		demands = []*node{f.store(in)}
	}
	for _, n := range demands {
		n.access, _ = n.through(v.Shape, view)
		n.value = under
		f.demands[under] = append(f.demands[under], n)
	}
}

func (f *fuser) iota(in *ir.Instr) {
	v := in.Results[0]
	count := access{strides: make([]int, v.Rank())}
	count.strides[in.Attrs.(*ir.Iota).Axis] = 1
	demands := f.take(v)
	if slices.ContainsFunc(demands, func(n *node) bool {
		_, ok := n.through(v.Shape, count)
		return !ok || n.group.appetite != computes
	}) {
		demands = []*node{f.store(in)}
	}
	for _, n := range demands {
		n.Kind = kernel.Index
		n.access, _ = n.through(v.Shape, count)
	}
}

func (f *fuser) concat(in *ir.Instr) {
	result, axis := in.Results[0], in.Attrs.(*ir.OnAxis).Axis
	to, end := dense(result.Shape), result.Shape[axis]
	for _, part := range slices.Backward(in.Args) {
		if part.Len() > 0 {
			end -= part.Shape[axis]
			to.offset = end * to.strides[axis]
			f.writePart(in, part, result, to).Updates = min(end, 1) // only the first part starts afresh
		}
	}
}

func (f *fuser) writePart(in *ir.Instr, part, dst *ir.Value, to access) *Step {
	n := f.write(in, part, dst, to)
	f.demands[part] = append(f.demands[part], n)
	return n.group.step
}

func (f *fuser) dynamicSlice(in *ir.Instr) {
	x := in.Args[0]
	w := newWindow(x, in.Results[0].Shape, in.Args[1:])
	f.view(in, x, w.value, w.view)
	f.open(in, w)
}

func (f *fuser) dynamicUpdateSlice(in *ir.Instr) {
	result, update := in.Results[0], in.Args[1]
	w := newWindow(result, update.Shape, in.Args[2:])
	f.writePart(in, update, w.value, w.view).Updates = 1
	f.open(in, w)
	f.takeOver(in, result, in.Args[0])
}

// A window is a block of a tensor whose place is known only at run time.
type window struct {
	// value stands for the tensor's elements from the block's start on. It is the tensor itself if the start is constant.
	value *ir.Value
	view  access
	reads []*ir.Value
	terms []Term
}

func newWindow(x *ir.Value, block []int, starts []*ir.Value) window {
	w := window{value: x, view: dense(x.Shape), reads: []*ir.Value{x}}
	span := x.Len()
	for axis, start := range starts {
		term := Term{x.Shape[axis] - block[axis], w.view.strides[axis]}
		if bits, constant := ir.SplatBits(start); constant {
			index := scalar.Int(start.DType, bits)
			if index < 0 && start.DType.IsUnsigned() {
				index = int64(term.Limit)
			}
			w.view.offset += int(min(max(index, 0), int64(term.Limit))) * term.Stride
		} else if term.Limit > 0 {
			w.reads, w.terms = append(w.reads, start), append(w.terms, term)
			span -= term.Limit * term.Stride
		}
	}
	if len(w.terms) > 0 {
		w.value = &ir.Value{Type: ir.TensorOf(x.DType, span)}
	}
	return w
}

func (f *fuser) open(in *ir.Instr, w window) {
	if len(w.terms) > 0 {
		s := f.step(Window, in, w.value)
		s.Reads, s.Terms = f.places(w.reads), w.terms
	}
}
