package kernels

import (
	"fmt"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

type boundGrid struct {
	kernel.Grid
	kernels []kernel.Kernel
	blocks  int
}

func bindChain(env *kernel.Env, chain *kernel.Chain) kernel.Kernel {
	grids, blocks := make([]boundGrid, len(chain.Grids)), 0
	for i, grid := range chain.Grids {
		grids[i] = boundGrid{Grid: grid, blocks: ir.Product(grid.Shape)}
		for _, stage := range grid.Stages {
			grids[i].kernels = append(grids[i].kernels, Bind(env, stage.Spec))
		}
		blocks += grids[i].blocks
	}
	task := func(t *kernel.Thread, block int) {
		g := 0
		for ; block >= grids[g].blocks; g++ {
			block -= grids[g].blocks
		}
		grids[g].run(t, block, chain.Temporaries)
	}
	return kernel.Kernel{
		Name: fmt.Sprintf("chain of %d blocks", blocks),
		Run:  func(t *kernel.Thread) { t.Parallel(blocks, task) },
	}
}

func (g *boundGrid) run(t *kernel.Thread, block int, sizes []int) {
	whole, temporaries := t.Shares, t.Buffers(len(sizes))
	for i, size := range sizes {
		temporaries[i] = t.Scratch(size)
	}
	find := func(slots []kernel.Slot, buffers [][]byte) [][]byte {
		found := t.Buffers(len(slots))
		for i, slot := range slots {
			if slot.Temporary {
				found[i] = temporaries[slot.Buffer]
				continue
			}
			offset, rest := 0, block
			for axis := len(g.Shape) - 1; axis >= 0; axis-- {
				offset, rest = offset+rest%g.Shape[axis]*slot.Steps[axis], rest/g.Shape[axis]
			}
			found[i] = buffers[slot.Buffer][offset:]
		}
		return found
	}
	for i, stage := range g.Stages {
		mark := t.Mark()
		t.In, t.Out, t.Shared = find(stage.In, whole.In), find(stage.Out, whole.Out), t.Scratch(g.kernels[i].Shared)
		g.kernels[i].Run(t)
		t.Release(mark)
	}
	t.Shares = whole
}
