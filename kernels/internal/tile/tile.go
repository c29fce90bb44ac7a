// Package tile runs fused groups of pointwise ops and reductions, without
// making machine code: a group becomes a short list of loops over tiles that stay in L1.
//
// Binding goes through four stages:
//
//   - A graph holds the group in the ops and types that have loops. Narrow types
//     widen, and a few patterns become one loop (graph.go, lower.go, convert.go, peephole.go, divide.go).
//   - The planner merges axes and cuts them into tiles. Rows too long for a tile
//     are reduced in several passes (plan.go, tiling.go, parts.go, staging.go).
//   - The compiler sees each tile as a matrix, and gives each value the least extent
//     it needs: one element, one per row, one per column, or all (compile.go, formula.go, transfer.go, reduction.go).
//   - A machine runs the steps on a tile (machine.go), and a pass walks over the tiles (pass.go).
//
// [Reduce] has the reductions with regions of their own (reduce.go, extremum.go).
// An [Epilogue] and [Lanes] drive the same machine over tiles that their caller picks.
// No decision moves a bit: the order of a reduction depends on the length of its row alone (order.go).
package tile

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

// Bind returns the kernel of a fused group. If that is pointwise ops with one output, the output
// may be the very buffer of an input that is only loaded, and through the same view.
func Bind(env *kernel.Env, p *kernel.Program) kernel.Kernel {
	if isPlainCopy(p) {
		source := p.Nodes[p.Outputs[0].Node]
		return strided.Bind(env, source.DType.Size(), p.Shape, p.Outputs[0].View, source.View)
	}
	g := newGraph(env.ISA, len(p.Nodes))
	return bind(g, p.Shape, p.RowAxes, g.program(p, nil))
}

// isPlainCopy is false for a large copy with a tiny axis, as of an image's colours, which tiles can shuffle.
func isPlainCopy(p *kernel.Program) bool {
	isTiny := func(size int) bool { return 1 < size && size < fewColumns }
	return len(p.Outputs) == 1 && p.RowAxes == 0 && p.Nodes[p.Outputs[0].Node].Kind == kernel.Load &&
		(ir.Product(p.Shape) < manyTiles*slotBytes || !slices.ContainsFunc(p.Shape, isTiny))
}

// bind returns the kernel that makes the stores, reducing over the last rowAxes of shape.
func bind(g *graph, shape []int, rowAxes int, stores []store) kernel.Kernel {
	axes := axesOf(shape)
	j := job{kept: axes[:len(axes)-rowAxes], reduced: axes[len(axes)-rowAxes:], stores: stores}
	if slices.Contains(shape, 0) {
		j = j.withEmptyRows()
	}
	p := planner{isa: g.isa, rank: len(shape)}
	p.plan(j)

	passes := p.passes
	if len(passes) == 1 {
		return kernel.Kernel{Name: p.name, Shared: p.shared, Run: passes[0]}
	}
	return kernel.Kernel{Name: p.name, Shared: p.shared, Run: func(t *kernel.Thread) {
		for _, run := range passes {
			run(t)
		}
	}}
}
