package tile

import (
	"cmp"
	"slices"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
)

// A job is a set of stores over an index space, whose reductions run over the reduced axes.
type job struct {
	kept, reduced []axis
	stores        []store
}

// isPerRow reports whether the store writes one element for all of a row.
func (j job) isPerRow(s store) bool {
	return !slices.ContainsFunc(j.reduced, func(a axis) bool { return s.view.stride(a) != 0 })
}

// capacity is that of a tile with reductions, whose many short steps are better spread over more elements.
func (j job) capacity() int { return 2 * capacity(j.stores) }

// withEmptyRows returns what is left of a job whose rows have no elements: the initial values.
func (j job) withEmptyRows() job {
	empty := job{reduced: slices.DeleteFunc(slices.Clone(j.reduced), func(a axis) bool { return a.Size != 0 })}
	stores := slices.DeleteFunc(slices.Clone(j.stores), func(s store) bool { return !empty.isPerRow(s) })
	return job{kept: j.kept, stores: substitute(stores, func(_, n *node) *node {
		if n.kind == kernel.Reduce {
			return n.args[1]
		}
		return n
	})}
}

// A planner turns jobs into passes, each a parallel walk over tiles.
type planner struct {
	isa    kernel.ISA
	passes []func(*kernel.Thread)
	name   string
	// rank counts the axis ids in use, and shared the bytes of Thread.Shared.
	rank, shared int
}

func (p *planner) add(name string, pass func(*kernel.Thread)) {
	p.passes = append(p.passes, pass)
	p.name = cmp.Or(p.name, name)
}

func (p *planner) plan(j job) {
	nodes := measureDepths(j.stores)
	if !slices.ContainsFunc(j.stores, func(s store) bool { return s.node.depth > 0 }) {
		perRow, full := partition(j.stores, j.isPerRow)
		p.pointwise(j.kept, perRow)
		p.pointwise(slices.Concat(j.kept, j.reduced), full)
		return
	}

	uses := usesOf(j.stores)
	lead := heaviest(uses, slices.Concat(j.kept, j.reduced)).view
	j.kept = merged(inOrderOf(lead, j.kept), uses)
	if slices.ContainsFunc(nodes, (*node).isOrdered) {
		j.reduced = merged(slices.Clone(j.reduced), uses)
	} else {
		j.reduced = merged(inOrderOf(lead, j.reduced), uses)
	}
	down := lead.spread(innermost(j.kept)) < lead.spread(innermost(j.reduced)) || hasShortRows(j, nodes)
	if gathersAlong(innermost(j.reduced), nodes) {
		down = false
	} else if row := slices.IndexFunc(j.kept, func(a axis) bool { return gathersAlong(a, nodes) }); row >= 0 {
		j.kept = slices.Concat(j.kept[:row], j.kept[row+1:], j.kept[row:row+1])
		down = true
	}
	revisits := slices.ContainsFunc(j.stores, func(s store) bool { return s.node.depth > 1 || s.node.depth > 0 && !j.isPerRow(s) })
	if t, ok := wholeRowTiling(j, down, revisits); ok {
		p.add("tile rows", newPass(p.isa, t, j.stores, nil).bind())
	} else {
		p.inParts(j, down, revisits)
	}
}

func (p *planner) pointwise(axes []axis, stores []store) {
	if len(stores) > 0 && count(axes) > 0 {
		p.add("tile", newPass(p.isa, pointwiseTiling(axes, stores), stores, nil).bind())
	}
}

// measureDepths sets the depths of the nodes that the stores need, and lists them.
func measureDepths(stores []store) []*node {
	nodes := reachable(stores)
	for _, n := range nodes {
		n.depth = 0
		for _, arg := range n.operands() {
			n.depth = max(n.depth, arg.depth)
		}
		if n.kind == kernel.Reduce {
			n.depth++
		}
	}
	return nodes
}

func partition(stores []store, holds func(store) bool) (yes, no []store) {
	for _, s := range stores {
		if holds(s) {
			yes = append(yes, s)
		} else {
			no = append(no, s)
		}
	}
	return yes, no
}

// hasShortRows reports whether it is quicker to transpose many rows than to reduce them one by one.
func hasShortRows(j job, nodes []*node) bool {
	short := 2 * fewColumns
	for _, n := range nodes {
		if n.kind == kernel.Reduce && simd.LookupReduction(kernel.Portable, n.op, n.dtype) == nil {
			short = stripColumns
		}
	}
	return count(j.reduced) < short && count(j.kept) > count(j.reduced)
}

// wholeRowTiling returns tiles that hold whole rows, if those are small enough. Where
// rows are revisited after a reduction, it pays to let the tiles spill into L2.
func wholeRowTiling(j job, down, revisits bool) (tiling, bool) {
	room, length := j.capacity(), count(j.reduced)
	limit := 2 * room
	if revisits {
		limit = 32 * room
	}
	if down {
		cols := cut(j.kept, max(room/length, stripColumns))
		return tiling{rows: whole(j.reduced), cols: cols, down: true}, length < stripColumns || length*cols.extent() <= limit
	}
	return tiling{rows: cut(j.kept, room/length), cols: whole(j.reduced)}, length <= limit
}
