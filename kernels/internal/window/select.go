package window

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/move"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/kernels/internal/strided"
)

const (
	intSize = int(unsafe.Sizeof(0))
	// none is the choice of a window that has seen only padding.
	none = -1
)

// SelectAndScatter binds select_and_scatter. The windows choose in parallel, and the source then goes to their choices in order.
func SelectAndScatter(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	in := op.Instr
	x, source := in.Args[0], in.Args[1]
	initial := kernel.View{Buffer: 2, Strides: []int{0}}
	fill := strided.Bind(env, source.DType.Size(), []int{x.Len()}, kernel.View{Strides: []int{1}}, initial)
	if source.Len() == 0 {
		return fill
	}
	w := in.Attrs.(*ir.Window)
	g := newGrid(w, axesOf(w, x.Shape, source.Shape))
	choose := chooseInTiles(env.ISA, g, x.DType.Size(), op.Regions[0])
	accumulate := move.NewAccumulator(region.NewCombiner(env.ISA, op, 1), 1, false)
	return kernel.Kernel{Name: "select_and_scatter", Shared: source.Len() * intSize, Run: func(t *kernel.Thread) {
		fill.Run(t)
		t.Parallel(g.tasks(), choose)
		choices, from := raw.As[int](t.Shared)[:source.Len()], kernel.Scratch[int](t, tileLen)
		for first := 0; first < len(choices); first += tileLen {
			t.Poll()
			to, count := choices[first:min(first+tileLen, len(choices))], 0
			for i, choice := range to {
				if choice != none {
					to[count], from[count] = choice, first+i
					count++
				}
			}
			accumulate(t, t.In[1:], to[:count], from[:count])
		}
	}}
}

// chooseInTiles returns the task that leaves in shared memory the element that each window selects.
func chooseInTiles(isa kernel.ISA, g *grid, size int, stays kernel.Lanes) kernel.Task {
	stage := g.stager(isa, size)
	return func(t *kernel.Thread, task int) {
		buffers := t.Buffers(3)
		best, next, stay := t.Scratch(g.tileLen*size), t.Scratch(g.tileLen*size), t.Scratch(g.tileLen)
		buffers[0], buffers[1], buffers[2] = best, next, stay
		clear(next)
		g.eachTile(task, func(tl tile) {
			choices := raw.As[int](t.Shared)[tl.first:][:tl.count]
			for i := range choices {
				choices[i] = none
			}
			clear(best)
			g.eachTap(t, &tl, func(b box) {
				if b.len() == 0 {
					return
				}
				stage(next, t.In[0], b)
				mark := t.Mark()
				stays(t, tl.count, buffers[:2], buffers[2:])
				t.Release(mark)
				var end int
				g.eachRow(b, func(inTile, inInput int) {
					end = inTile + b.counts[2]
					challenge(choices[inTile:end], stay[inTile:end], inInput, g.inputStep[2])
				})
				reload(best, t.In[0], choices[:end], size)
			})
		})
	}
}

// challenge changes the choices that do not stay to elements that lie step apart. It has no branch to mispredict.
func challenge(choices []int, stay []byte, element, step int) {
	for i, choice := range choices {
		keep := -int(stay[i]) &^ (choice >> (8*intSize - 1))
		choices[i] = choice&keep | element&^keep
		element += step
	}
}

// reload fetches the chosen elements, for those windows that have chosen.
func reload(best, x []byte, choices []int, size int) {
	for first := 0; first < len(choices); first++ {
		end := first
		for end < len(choices) && choices[end] != none {
			end++
		}
		strided.Take(strided.At(best, first*size), raw.Pointer(x), choices[first:end], size, size)
		first = end
	}
}
