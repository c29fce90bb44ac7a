package window

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// inPlaceRow is the least length of a row that is combined straight from the input.
const inPlaceRow = 8

// Reduce binds reduce_window.
func Reduce(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	in, c := op.Instr, region.NewCombiner(env.ISA, op, 0)
	w := in.Attrs.(*ir.Window)
	axes := axesOf(w, in.Args[0].Shape, in.Results[0].Shape)
	g := newGrid(w, axes)
	task, wide := reduceTiles(env.ISA, g, c), c.Widen(env.ISA, ir.Product(w.Shape))
	if wide != nil {
		task = reduceWidenedTiles(env.ISA, g, c, wide)
	}
	general := func(t *kernel.Thread) { t.Parallel(g.tasks(), task) }
	if s := newScan(env.ISA, axes, c, wide); s != nil {
		return kernel.Kernel{Name: "scan " + c.Name(), Run: func(t *kernel.Thread) {
			if absorbsItself(t, c) {
				t.Parallel(s.tasks, s.task)
			} else {
				general(t)
			}
		}}
	}
	return kernel.Kernel{Name: "reduce_window " + c.Name(), Run: general}
}

func reduceTiles(isa kernel.ISA, g *grid, c *region.Combiner) kernel.Task {
	n := len(c.Sizes)
	stagers := make([]stager, n)
	for k, size := range c.Sizes {
		stagers[k] = g.stager(isa, size)
	}
	adjacent := c.Loop != nil && g.tileStep[2] == 1 && g.inputStep[2] == 1
	return func(t *kernel.Thread, task int) {
		params, initial := c.Params(t, g.tileLen), t.In[n:]
		sums, next := params[:n], params[n:]
		skipPadding := isInert(c, initial[0])
		to, from := kernel.Scratch[int](t, g.tileLen/inPlaceRow), kernel.Scratch[int](t, g.tileLen/inPlaceRow)
		g.eachTile(task, func(tl tile) {
			for k, size := range c.Sizes {
				sums[k] = t.Out[k][tl.first*size:][:tl.count*size]
				strided.Fill(sums[k], initial[k])
			}
			g.eachTap(t, &tl, func(b box) {
				whole := b.len() == tl.count
				if skipPadding && b.len() == 0 {
					return
				}
				if (whole || skipPadding) && adjacent && b.counts[2] >= inPlaceRow {
					to, from = to[:0], from[:0]
					g.eachRow(b, func(inTile, inInput int) { to, from = append(to, inTile), append(from, inInput) })
					c.Rows(sums[0], t.In[0], to, from, b.counts[2])
					return
				}
				for k, stage := range stagers {
					if !whole {
						strided.Fill(next[k], initial[k])
					}
					stage(next[k], t.In[k], b)
				}
				c.Apply(t, tl.count, params, sums)
			})
		})
	}
}

// reduceWidenedTiles is reduceTiles with the sums in a wider type.
func reduceWidenedTiles(isa kernel.ISA, g *grid, c *region.Combiner, wide *region.Widened) kernel.Task {
	size := c.Sizes[0]
	stage := g.stager(isa, size)
	return func(t *kernel.Thread, task int) {
		params, initial, next := wide.Params(t, g.tileLen), t.In[1], t.Scratch(g.tileLen*size)
		skipPadding := isInert(c, initial)
		g.eachTile(task, func(tl tile) {
			strided.Fill(next, initial)
			wide.Up(t, raw.Pointer(params[0]), raw.Pointer(next), tl.count)
			g.eachTap(t, &tl, func(b box) {
				if skipPadding && b.len() == 0 {
					return
				}
				if b.len() < tl.count {
					strided.Fill(next, initial)
				}
				stage(next, t.In[0], b)
				wide.Up(t, raw.Pointer(params[1]), raw.Pointer(next), tl.count)
				wide.Apply(t, tl.count, params, params[:1])
			})
			wide.Down(t, strided.At(t.Out[0], tl.first*size), raw.Pointer(params[0]), tl.count)
		})
	}
}

// isInert reports whether the initial value changes nothing that it has already been combined into.
func isInert(c *region.Combiner, initial []byte) bool {
	switch c.Op {
	case ir.OpMax, ir.OpMin:
		return !c.Types[0].IsComplex()
	case ir.OpAnd, ir.OpOr:
		return true
	case ir.OpAdd:
		return c.Types[0] != tensor.F8E8M0FNU && slices.Max(initial) == 0 // that type has no zero
	}
	return false
}
