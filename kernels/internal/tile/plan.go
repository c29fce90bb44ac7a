package tile

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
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

func (p *planner) add(name string, pass *pass) {
	if p.passes = append(p.passes, pass.bind()); p.name == "" {
		p.name = name
	}
}

func (p *planner) plan(j job) {
	depth := depths(j.stores)
	if !slices.ContainsFunc(j.stores, func(s store) bool { return depth[s.node] > 0 }) {
		perRow, full := partition(j.stores, j.isPerRow)
		p.pointwise(j.kept, perRow)
		p.pointwise(slices.Concat(j.kept, j.reduced), full)
		return
	}

	uses := usesOf(j.stores)
	lead := heaviest(uses, slices.Concat(j.kept, j.reduced)).view
	j.kept, j.reduced = merged(inOrderOf(lead, j.kept), uses), merged(inOrderOf(lead, j.reduced), uses)
	down := lead.spread(innermost(j.kept)) < lead.spread(innermost(j.reduced)) || hasShortRows(j, depth)
	revisits := slices.ContainsFunc(j.stores, func(s store) bool { return depth[s.node] > 1 || depth[s.node] > 0 && !j.isPerRow(s) })
	if t, ok := wholeRowTiling(j, down, revisits); ok {
		p.add("tile rows", newPass(p.isa, t, j.stores, nil))
	} else {
		p.inParts(j, down, revisits, depth)
	}
}

func (p *planner) pointwise(axes []axis, stores []store) {
	if len(stores) > 0 && count(axes) > 0 {
		p.add("tile", newPass(p.isa, pointwiseTiling(axes, stores), stores, nil))
	}
}

// depths gives each node the length of the longest chain of reductions that ends in it.
func depths(stores []store) map[*node]int {
	depth := map[*node]int{}
	for _, n := range reachable(stores) {
		d := 0
		for _, arg := range n.operands() {
			d = max(d, depth[arg])
		}
		if n.kind == kernel.Reduce {
			d++
		}
		depth[n] = d
	}
	return depth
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
func hasShortRows(j job, depth map[*node]int) bool {
	short := 2 * fewColumns
	for n := range depth {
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
		return tiling{whole(j.reduced), cols, true}, length < stripColumns || length*cols.extent() <= limit
	}
	return tiling{cut(j.kept, room/length), whole(j.reduced), false}, length <= limit
}

// partTiling returns tiles that take a part of each row.
func partTiling(j job, down bool) tiling {
	rowAxes, colAxes, room := j.kept, j.reduced, j.capacity()
	if down {
		rowAxes, colAxes = colAxes, rowAxes
	}
	rows := cut(rowAxes, room/innermost(colAxes).Size)
	return tiling{rows, cut(colAxes, room/rows.extent()), down}
}

// inParts plans the first reductions of a job whose rows span many tiles. One
// pass reduces each run of tiles, and a smaller job reduces what the runs gave.
func (p *planner) inParts(j job, down, revisits bool, depth map[*node]int) {
	t, parts := partTiling(j, down), axis{ID: p.rank}
	parts.Size = t.runs()
	p.rank++

	var partials []store
	ofParts := map[*node]*node{}
	for _, n := range reachable(j.stores) {
		if n.kind == kernel.Reduce && depth[n] == 1 {
			v := p.temporary(n, append([]axis{parts}, j.kept...))
			partials = append(partials, store{n, v})
			ofParts[n] = &node{kind: kernel.Reduce, op: n.op, dtype: n.dtype, args: [3]*node{{kind: kernel.Load, dtype: n.dtype, view: v}, n.args[1]}}
		}
	}
	now, later := partition(j.stores, func(s store) bool { return depth[s.node] == 0 && !j.isPerRow(s) })
	p.add("tile parts", newPass(p.isa, t, now, partials))

	if !revisits {
		p.plan(job{j.kept, []axis{parts}, replaced(later, ofParts)})
		return
	}
	var totals []store
	loads := map[*node]*node{}
	for _, s := range partials {
		v := p.temporary(s.node, j.kept)
		totals = append(totals, store{ofParts[s.node], v})
		loads[s.node] = &node{kind: kernel.Load, dtype: s.node.dtype, view: v}
	}
	p.plan(job{j.kept, []axis{parts}, totals})
	p.plan(job{j.kept, j.reduced, replaced(later, loads)})
}

func replaced(stores []store, replacements map[*node]*node) []store {
	return substitute(stores, func(original, copied *node) *node {
		if replacement := replacements[original]; replacement != nil {
			return replacement
		}
		return copied
	})
}

// temporary returns a dense view of Thread.Shared for values like n.
func (p *planner) temporary(n *node, axes []axis) *view {
	v := &view{space: shared, offset: p.shared / n.dtype.Size(), strides: make([]int, p.rank)}
	for i, a := range axes {
		v.strides[a.ID] = count(axes[i+1:])
	}
	p.shared += raw.RoundUp(count(axes) * n.dtype.Size())
	return v
}
