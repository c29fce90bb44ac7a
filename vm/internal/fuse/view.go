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
	if f.count(v) == 0 {
		for _, n := range demands {
			n.access = still(len(n.access.strides))
			f.redirect(n, under)
		}
		return
	}
	// An element that is used twice is worth a cell. And reading a small part
	// late would keep all of source from being updated in place.
	overwritten, willBe := f.updated[source]
	stored := IsCell(v.Type) && !IsCell(source.Type) && len(demands) > 1 || slices.ContainsFunc(demands, func(n *node) bool {
		_, ok := n.through(v.Shape, view)
		return !ok || willBe && n.group.time >= overwritten && !f.Proves(f.count(source), f.count(v))
	})
	if stored {
		demands = []*node{f.store(in)}
	}
	for _, n := range demands {
		n.access, _ = n.through(v.Shape, view)
		f.redirect(n, under)
	}
}

func (f *fuser) redirect(n *node, to *ir.Value) {
	n.value = to
	f.demands[to] = append(f.demands[to], n)
}

func (f *fuser) iota(in *ir.Instr) {
	v := in.Results[0]
	count := still(v.Rank())
	count.strides[in.Attrs.(*ir.Iota).Axis] = 1
	demands := f.take(v)
	if slices.ContainsFunc(demands, func(n *node) bool {
		_, ok := n.through(v.Shape, count)
		return !ok || n.group.intake != computes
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
	to, end := f.dense(result.Shape), result.Shape[axis]
	for i, part := range slices.Backward(in.Args) {
		end = f.Sub(end, part.Shape[axis])
		to.offset = f.Mul(end, to.strides[axis])
		if step := f.writePart(in, part, result, to); i > 0 {
			step.Updates = 1 // only the first part starts afresh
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
	w := f.newWindow(x, in.Results[0].Shape, in.Args[1:])
	f.view(in, x, w.value, w.view)
	f.open(in, w)
}

func (f *fuser) dynamicUpdateSlice(in *ir.Instr) {
	result, update := in.Results[0], in.Args[1]
	w := f.newWindow(result, update.Shape, in.Args[2:])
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

func (f *fuser) newWindow(x *ir.Value, block []int, starts []*ir.Value) window {
	w := window{value: x, view: f.dense(x.Shape), reads: []*ir.Value{x}}
	span := f.count(x)
	for axis, start := range starts {
		term := Term{f.Sub(x.Shape[axis], block[axis]), w.view.strides[axis]}
		if index, known := f.clamped(start, term.Limit); known {
			w.view.offset = f.Add(w.view.offset, f.Mul(index, term.Stride))
			continue
		}
		w.reads = append(w.reads, start)
		w.terms = append(w.terms, term)
		span = f.Sub(span, f.Mul(term.Limit, term.Stride))
	}
	if len(w.terms) > 0 {
		w.value = &ir.Value{Type: ir.TensorOf(x.DType, span)}
	}
	return w
}

// clamped returns a start index within [0, limit], if that is known before the program runs.
func (f *fuser) clamped(start *ir.Value, limit int) (index int, known bool) {
	bits, constant := ir.SplatBits(start)
	n := scalar.Int(start.DType, bits)
	if n < 0 && start.DType.IsUnsigned() {
		n = ir.MaxElements
	}
	index = int(min(max(n, 0), ir.MaxElements))
	switch {
	case limit == 0, constant && f.Proves(limit, index):
		return limit, true
	case constant:
		return index, index == 0 || f.Proves(index, limit)
	}
	return 0, false
}

func (f *fuser) open(in *ir.Instr, w window) {
	if len(w.terms) > 0 {
		s := f.step(Window, in, w.value)
		s.Reads, s.Terms = f.places(w.reads), w.terms
	}
}
