package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/tensor"
)

func (f *fuser) pointwise(in *ir.Instr) {
	v := in.Results[0]
	demands := f.take(v)
	n := f.firstConsumer(demands)
	if n == nil || !f.admits(n, len(demands) > 1) {
		n = f.store(in)
	} else if len(demands) > 1 {
		n.keep()
	}
	args := make([]*node, len(in.Args))
	for i, arg := range in.Args {
		a := n.access
		if arg.Rank() == 0 {
			a = still(len(a.strides))
		}
		args[i] = f.demand(n.group, arg, a)
	}
	n.Op, n.Attrs = in.Op, in.Attrs
	n.compute(kernel.Apply, args...)
}

// IsCell reports whether a value of type t lives in one of the machine's cells, as a scalar or as a strip.
func IsCell(t ir.Type) bool {
	isStrip := t.Rank() == 1 && t.Shape[0] == cell.Lanes
	return t.IsStatic() && (t.Len() == 1 || isStrip) && fitsLane(t.DType)
}

func fitsLane(dtype tensor.DType) bool { return 0 < dtype.Size() && dtype.Size() <= 8 }

// hasCellShape reports whether a group has one element, or a strip of them.
func (g *group) hasCellShape() bool {
	return g.rowAxes == 0 && g.product == nil && !g.gathers && (len(g.shape) == 0 || len(g.shape) == 1 && g.shape[0] == cell.Lanes)
}

// admits reports whether n's group should compute n's pointwise value, and if so makes room for it.
func (f *fuser) admits(n *node, kept bool) bool {
	g, origin := n.group, f.origins[n.value]
	switch {
	case g.product != nil && (kept || origin&fromProduct != 0):
		return false // the latter is another product's epilogue
	case kept && g.rowAxes > 0 && origin == fromProduct:
		return false // it must be stored anyway, which a product's epilogue does for less
	case !n.access.repeats(g.shape):
		return !kept || n.coversOnce(len(g.shape))
	}
	rowAxes := n.perRow()
	if rowAxes == 0 || g.hasCellShape() || g.rowAxes == 0 && origin&fromReduction == 0 {
		return false
	}
	g.rowAxes = rowAxes
	return true
}

func (f *fuser) reduce(in *ir.Instr) {
	x, axes := in.Args[0], slices.Sorted(slices.Values(in.Attrs.(*ir.OnAxes).Axes))
	demands := f.take(in.Results[0])
	n := f.firstConsumer(demands)
	var rows access
	ok := false
	if n != nil && len(n.group.shape) > 0 { // scalars are faster in cells
		rows, ok = n.rows(x.Shape, axes)
	}
	if !ok {
		n = f.store(in)
		rows, _ = n.rows(x.Shape, axes)
	} else if len(demands) > 1 {
		n.keep()
	}
	g := n.group
	n.Op, _ = in.Regions[0].PlainCombiner()
	kind := kernel.Reduce
	if g.rowAxes == 0 { // there is one element to combine with the initial value
		kind = kernel.Apply
	}
	n.compute(kind, f.demand(g, x, rows), f.demand(g, in.Args[1], still(len(g.shape))))
	g.step.Instr = in
}

// rows returns the access to a reduction's operand that makes each row of n's group
// give one element of n. A group that has no rows yet is given them.
func (n *node) rows(operand, axes []int) (access, bool) {
	g, all := n.group, n.group.dense(operand)
	keptAxes := ir.Axes(len(operand), axes)
	a, ok := n.through(ir.Pick(operand, keptAxes), all.pick(keptAxes))
	if !ok || g.product != nil {
		return a, false
	}
	sizes, strides := g.merged(ir.Pick(operand, axes), all.pick(axes).strides)
	if g.rowAxes == 0 && n.coversOnce(len(g.shape)) {
		g.rowAxes = len(sizes)
		g.reindex(slices.Concat(g.shape, sizes), func(a access) access {
			return access{a.offset, slices.Concat(a.strides, make([]int, len(sizes)))}
		})
		return access{a.offset, slices.Concat(a.strides, strides)}, true
	}
	rowAxes := n.perRow()
	leading := len(g.shape) - rowAxes
	row := g.shape[leading:]
	if rowAxes == 0 || g.Product(row) != g.Product(sizes) {
		return a, false
	}
	along, _, ok := g.through(g.dense(row), row, sizes, access{strides: strides})
	if ok {
		g.rowAxes = rowAxes
	}
	return access{a.offset, slices.Concat(a.strides[:leading], along.strides)}, ok
}
