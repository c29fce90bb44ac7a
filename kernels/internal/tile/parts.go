package tile

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// mostPartials bounds the results of blocks that wait in memory. Tests lower it.
var mostPartials = 1 << 20

// inParts plans the first reductions of a job whose rows span many tiles. One
// pass reduces each part of a row, and a smaller job reduces what the parts gave.
func (p *planner) inParts(j job, down, revisits bool) {
	firsts := slices.DeleteFunc(reachable(j.stores), func(n *node) bool { return n.kind != kernel.Reduce || n.depth > 1 })
	t, aligned := partTiling(j, firsts, down)
	parts := axis{Size: kernel.CeilDiv(count(j.reduced), blockLength), ID: p.rank}
	deep := parts.Size > longestRun && count(j.kept) > mostPartials/parts.Size
	if deep {
		parts.Size = kernel.CeilDiv(parts.Size, blockLength)
		aligned = false
	} else if aligned {
		parts.Size = t.runs()
	}
	p.rank++

	partials := make([]store, len(firsts))
	ofParts := make([]*node, len(firsts))
	for i, n := range firsts {
		partials[i] = store{n, p.temporary(n, append([]axis{parts}, j.kept...))}
		ofParts[i] = newNode(operation{kind: kernel.Reduce, op: n.op, dtype: n.dtype, args: [3]*node{loadOf(partials[i]), n.args[1]}})
	}
	now, later := partition(j.stores, func(s store) bool { return s.node.depth == 0 && !j.isPerRow(s) })
	if aligned {
		p.add("tile parts", newPass(p.isa, t, now, partials).bind())
	} else {
		p.add("tile parts", newStaging(p.isa, j, down, deep, partials).run())
		p.pointwise(slices.Concat(j.kept, j.reduced), now)
	}

	if !revisits {
		p.plan(job{j.kept, []axis{parts}, replaced(later, firsts, ofParts)})
		return
	}
	totals := make([]store, len(firsts))
	loads := make([]*node, len(firsts))
	for i, n := range firsts {
		totals[i] = store{ofParts[i], p.temporary(n, j.kept)}
		loads[i] = loadOf(totals[i])
	}
	p.plan(job{j.kept, []axis{parts}, totals})
	p.plan(job{j.kept, j.reduced, replaced(later, firsts, loads)})
}

// partTiling returns tiles that take a part of each row. For ordered reductions a run of
// them must be a block, and it reports false if there are no such tiles.
func partTiling(j job, reductions []*node, down bool) (t tiling, ok bool) {
	room, lanes := j.capacity(), 0
	for _, n := range reductions {
		if n.isOrdered() {
			if len(j.reduced) > 1 || lanes != 0 && lanes != n.lanes() {
				return t, false
			}
			lanes = n.lanes()
		}
	}
	switch {
	case lanes == 0:
		rowAxes, colAxes := j.kept, j.reduced
		if down {
			rowAxes, colAxes = colAxes, rowAxes
		}
		rows := cut(rowAxes, room/innermost(colAxes).Size)
		t = tiling{rows: rows, cols: cut(colAxes, room/rows.extent()), down: down, runTiles: longestRun}
		if !down { // A run is one thread's, so there must be a few.
			t.runTiles = min(longestRun, kernel.CeilDiv(t.rows.tiles()*t.cols.tiles(), fewestRuns))
		}
		return t, true
	case !down:
		return tiling{rows: cut(j.kept, 1), cols: chunked(j.reduced[0], blockLength), runTiles: 1}, true
	case count(j.kept) <= fewColumns || innermost(j.kept).Size <= fewColumns && count(j.reduced) >= 4*lanes:
		return tiling{rows: chunked(j.reduced[0], blockLength), cols: cut(j.kept, innermost(j.kept).Size), down: true, runTiles: 1}, true
	}
	// Each row of the accumulators is a lane.
	cols := cut(j.kept, 2*room/lanes)
	return tiling{rows: chunked(j.reduced[0], lanes), cols: cols, down: true, runTiles: blockLength / lanes}, true
}

// loadOf returns the node that reads what a store wrote.
func loadOf(s store) *node {
	return newNode(operation{kind: kernel.Load, dtype: s.node.dtype, view: s.view})
}

// replaced returns the stores of a copy of the graph, in which each of some nodes has given way to another.
func replaced(stores []store, nodes, replacements []*node) []store {
	return substitute(stores, func(original, copied *node) *node {
		if i := slices.Index(nodes, original); i >= 0 {
			return replacements[i]
		}
		return copied
	})
}

// temporary returns a dense view of Thread.Shared for values like n.
func (p *planner) temporary(n *node, axes []axis) *view {
	v := &view{space: shared, offset: p.shared / n.dtype.Size(), strides: denseStrides(axes, p.rank)}
	p.shared += raw.RoundUp(count(axes) * n.dtype.Size())
	return v
}

// denseStrides returns the strides, indexed by ID, of a tensor that has those axes.
func denseStrides(axes []axis, rank int) []int {
	strides := make([]int, rank)
	for i, a := range axes {
		strides[a.ID] = count(axes[i+1:])
	}
	return strides
}
