package move

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/region"
)

// sharedRow is the least width in bytes at which threads share a scatter. Each
// locates every row but combines only those that land in its part of the
// result, which keeps the order.
const sharedRow = 32

// Scatter binds scatter.
func Scatter(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	in, n := op.Instr, len(op.Instr.Results)
	a, x, updates := in.Attrs.(*ir.Indexing), in.Args[0], in.Args[n+1]
	keep := make([]func(*kernel.Thread), n)
	for i := range keep {
		keep[i] = carryOver(env, i, in.Args[i].Type)
	}
	combiner := region.NewCombiner(env.ISA, op, 0)
	name := "scatter " + combiner.Name()

	to, from := newLocator(a, x.Type, in.Args[n].Type, updates.Shape, true), denseLocator(updates.Shape)
	fromIndices := n // which a dense locator does not read
	if op.Gather != nil {
		name, from, fromIndices = "gather and "+name, gatherLocator(op.Gather), n+2
	}
	if windowsOverlap(a, x.Shape, updates.Shape) {
		indicesFirst := slices.Concat(ir.Axes(updates.Rank(), a.WindowAxes), a.WindowAxes)
		to.axes, from.axes = ir.Pick(to.axes, indicesFirst), ir.Pick(from.axes, indicesFirst)
	}
	rowAxes := min(to.rowAxes(), from.rowAxes())
	rows, width := to.cutRows(rowAxes)
	from.cutRows(rowAxes)
	if updates.Len() == 0 {
		rows, width = 0, 1
	}
	if op.Gather == nil && width == 1 {
		if k, ok := scatterElements(env.ISA, in, combiner, to, keep[0]); ok {
			return k
		}
	}
	unit, total, mostParts := to.unit(width), x.Len(), 1
	combine, divisible := NewAccumulator(combiner, width, unit < width), unit == width
	sums := newLongSums(env.ISA, combiner, ir.Product(ir.Pick(updates.Shape, ir.Axes(updates.Rank(), a.WindowAxes))), rows, width, unit, total)
	if sums != nil {
		combine = sums.add
		divisible = divisible && !sums.hashed
	}
	if rowSize := width * x.DType.Size(); divisible && rowSize >= sharedRow {
		mostParts = max(min(rows*rowSize/bytesPerTask, total/width), 1)
	}
	task := func(t *kernel.Thread, part int) {
		share := kernel.CeilDiv(total, t.Args[0])
		room := min(rows, offsetsAtOnce)
		targets, sources := kernel.Scratch[int](t, room), kernel.Scratch[int](t, room)
		for first := 0; first < rows; first += room {
			t.Poll()
			count := min(room, rows-first)
			to.locate(targets[:count], t.In[n], first)
			from.locate(sources[:count], t.In[fromIndices], first)
			count = keepWithin(targets[:count], sources, part*share, share)
			combine(t, t.In[n+1:], targets[:count], sources[:count])
		}
	}
	k := kernel.Kernel{Name: name, Run: func(t *kernel.Thread) {
		for _, keep := range keep {
			keep(t)
		}
		t.Args[0] = min(t.Threads(), mostParts)
		t.Parallel(t.Args[0], task)
	}}
	if sums != nil {
		return sums.around(k)
	}
	return k
}

// windowsOverlap reports whether different elements of two windows can land in
// one place. Only then does the order of the updates' axes decide which comes first.
func windowsOverlap(a *ir.Indexing, operand, updates []int) bool {
	for i, axis := range a.OperandWindowAxes(len(operand)) {
		if size := updates[a.WindowAxes[i]]; 1 < size && size < operand[axis] && slices.Contains(a.IndexMap, axis) {
			return true
		}
	}
	return false
}

// keepWithin moves to the front the rows whose targets are among the count from low on, and returns how many.
func keepWithin(targets, sources []int, low, count int) (kept int) {
	sources = sources[:len(targets)]
	for i, target := range targets {
		targets[kept], sources[kept] = target, sources[i]
		if uint(target-low) < uint(count) {
			kept++
		}
	}
	return kept
}
