package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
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
	// An element that is used twice, or in a loop, is worth a cell.
	isLoaded := IsCell(v.Type) && (!IsCell(source.Type) || source.Len() > v.Len())
	isReused := len(demands) > 1 || len(demands) == 1 && demands[0].group.schedule != f.schedule
	// Reading a small part late would keep all of source from being updated in place.
	overwritten, willBe := f.updated[source]
	stored := isLoaded && isReused || slices.ContainsFunc(demands, func(n *node) bool {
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
	result := in.Results[0]
	if IsCell(result.Type) && len(in.Args) == cell.Lanes {
		f.step(Pack, in, result).Reads = f.places(in.Args)
		return
	}
	f.writeParts(in, result, f.dense(result.Shape), false)
}

// writeParts stores the result of a concat through a view of dst. Unless it updates dst, the first part starts it afresh.
func (f *fuser) writeParts(in *ir.Instr, dst *ir.Value, to access, updates bool) {
	axis, first := in.Attrs.(*ir.OnAxis).Axis, to.offset
	end := in.Results[0].Shape[axis]
	for i, part := range slices.Backward(in.Args) {
		end = f.Sub(end, part.Shape[axis])
		to.offset = f.Add(first, f.Mul(end, to.strides[axis]))
		if part.Is(ir.OpConcat) && f.uses[part] == 1 && !IsCell(part.Type) {
			f.writeParts(part.Def, dst, to, i > 0 || updates)
		} else if step := f.writePart(in, part, dst, to); i > 0 || updates {
			step.Updates = 1
		}
	}
}

func (f *fuser) writePart(in *ir.Instr, part, dst *ir.Value, to access) *Step {
	n := f.write(in, part, dst, to)
	f.demands[part] = append(f.demands[part], n)
	return n.group.step
}
