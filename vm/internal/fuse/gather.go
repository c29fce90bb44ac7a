package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// shortestRow is the number of adjacent elements from which a gather's own kernel, which copies rows, is as quick as a group.
const shortestRow = 8

// takesRows reports whether each window of a gather may be long.
func (f *fuser) takesRows(in *ir.Instr) bool {
	return !f.Proves(f.Product(in.Attrs.(*ir.Gather).WindowShape), shortestRow-1)
}

// A lookup is one component of a gather's index vectors.
type lookup struct {
	indices *ir.Value
	// view finds the index for each element of the gather's result.
	view access
	term kernel.Term
}

// gather makes a node of a gather, so that its indices and its result need not be stored. It reports whether it did.
func (f *fuser) gather(in *ir.Instr) bool {
	x, v := in.Args[0], in.Results[0]
	isTied := isWeight(x) && f.tables[x.Def.Literal()] != 0
	if f.absorbed[in] || isTied || f.count(x) == 0 || f.count(v) == 0 {
		return false
	}
	window, lookups := f.lookups(in)
	if len(lookups) == 0 {
		return false
	}
	// follows may split the axes of n's group, which changes the accesses that it has found so far.
	follows := func(n *node) bool {
		_, ok := n.through(v.Shape, window)
		return ok && !slices.ContainsFunc(lookups, func(l lookup) bool {
			_, ok := n.through(v.Shape, l.view)
			return !ok
		})
	}
	demands := f.take(v)
	n := f.firstConsumer(demands)
	overwritten, willBe := f.updated[x]
	isInTime := n != nil && (!willBe || n.group.time < overwritten)
	canJoin := isInTime && n.group.product == nil && !n.group.hasCellShape()
	copiesRows := canJoin && n == n.group.outputs[0].node && f.takesRows(in)
	switch {
	case canJoin && !copiesRows && follows(n) && f.admits(n, len(demands) > 1):
		if len(demands) > 1 {
			n.keep()
		}
	case f.takesRows(in) && !isScattered(v.Shape, window):
		return false
	default:
		n = f.store(in)
	}

	g := n.group
	g.gathers = true
	var args []*node
	for _, l := range lookups {
		a, _ := n.through(v.Shape, l.view)
		args = append(args, f.demand(g, l.indices, a))
		n.Terms = append(n.Terms, l.term)
	}
	table := f.group(takesDense, x.Shape)
	table.time = g.time
	n.table = f.demand(table, x, f.dense(x.Shape))
	n.access, _ = n.through(v.Shape, window)
	n.Kind, n.args = kernel.Gather, args
	return true
}

// isScattered reports whether the neighbours in a gather's result are not neighbours in its operand.
func isScattered(shape []int, window access) bool {
	wide := ir.WideAxes(shape)
	return len(wide) > 0 && window.strides[wide[len(wide)-1]] != 1
}

// lookups returns how each element of a gather's result moves in the operand: by its own place, and by the indices.
func (f *fuser) lookups(in *ir.Instr) (window access, lookups []lookup) {
	a, x, indices, shape := in.Attrs.(*ir.Gather), in.Args[0], in.Args[1], in.Results[0].Shape
	strides := f.dense(x.Shape).strides
	window = still(len(shape))
	for i, axis := range a.OperandWindowAxes(x.Rank()) {
		window.strides[a.WindowAxes[i]] = strides[axis]
	}
	resultAxes, indexAxes := ir.Axes(len(shape), a.WindowAxes), ir.Axes(indices.Rank(), []int{a.IndexAxis})
	for pair, axis := range a.IndexBatch {
		window.strides[resultAxes[slices.Index(indexAxes, axis)]] = strides[a.OperandBatch[pair]]
	}

	// Components that were joined only to make index vectors are read where they were made.
	isJoined := indices.Is(ir.OpConcat) && indices.Def.Attrs.(*ir.OnAxis).Axis == a.IndexAxis &&
		len(indices.Def.Args) == len(a.IndexMap)
	for i, axis := range a.IndexMap {
		source, place := indices, i
		if isJoined {
			source, place = indices.Def.Args[i], 0
		}
		l := lookup{view: still(len(shape))}
		l.term = kernel.Term{Limit: f.Sub(x.Shape[axis], a.WindowShape[axis]), Stride: strides[axis]}
		indexStrides := append(f.dense(source.Shape).strides, 0)
		l.view.offset = f.Mul(place, indexStrides[a.IndexAxis])
		for k, axis := range resultAxes {
			l.view.strides[axis] = indexStrides[indexAxes[k]]
		}
		if l.indices, l.term.Wrap = unwrapped(source); l.term.Limit != 0 {
			lookups = append(lookups, l)
		}
	}
	return window, lookups
}
