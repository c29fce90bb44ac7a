package fuse

import (
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// finish writes a computing group into its step.
func (g *group) finish() {
	s := g.step
	if from, to := g.outputs[0].node.resolved(), g.outputs[0]; len(g.outputs) == 1 && from.Kind == kernel.Load &&
		from.access.isDense(g.shape) && to.access.isDense(g.shape) {
		count := ir.Product(g.shape)
		s.Kind, s.Reads, s.Writes = Copy, []Place{{from.value, from.access.offset, count}}, []Place{{to.value, to.access.offset, count}}
		return
	}
	w := &programWriter{step: s, numbers: map[*node]int{}, leaves: map[leaf]int{}}
	w.Shape, w.RowAxes = g.shape, g.rowAxes
	s.Spec = &w.Program
	if p := g.product; p != nil {
		s.Spec = &kernel.Product{Instr: p.instr, Lhs: w.read(p.operands[0]), Rhs: w.read(p.operands[1]), Epilogue: &w.Program}
		w.number(p.result)
	}
	for i, out := range g.outputs {
		s.Writes = append(s.Writes, All(out.value))
		view := kernel.View{Buffer: i, Offset: out.access.offset, Strides: out.access.strides}
		w.Outputs = append(w.Outputs, kernel.Output{Node: w.number(out.node), View: view})
	}
}

func (n *node) resolved() *node {
	for n.same != nil {
		n = n.same
	}
	return n
}

type programWriter struct {
	kernel.Program
	step    *Step
	numbers map[*node]int
	leaves  map[leaf]int
}

// leaf is equal for loads of the same elements.
type leaf struct {
	value  *ir.Value
	access string
}

// number adds a node after its arguments, once.
func (w *programWriter) number(n *node) int {
	n = n.resolved()
	if number, done := w.numbers[n]; done {
		return number
	}
	written := n.Node
	switch n.Kind {
	case kernel.Load:
		key := leaf{n.value, fmt.Sprint(n.access)}
		if number, done := w.leaves[key]; done {
			return number
		}
		w.leaves[key] = len(w.Nodes)
		if bits, constant := ir.SplatBits(n.value); constant {
			written.Kind, written.Bits = kernel.Literal, bits
		} else {
			written.View = w.read(n)
		}
	case kernel.Index:
		written.View = kernel.View{Offset: n.access.offset, Strides: n.access.strides}
	}
	for _, arg := range n.args {
		written.Args = append(written.Args, w.number(arg))
	}
	w.numbers[n] = len(w.Nodes)
	w.Nodes = append(w.Nodes, written)
	return w.numbers[n]
}

func (w *programWriter) read(n *node) kernel.View {
	view := kernel.View{Buffer: slices.Index(w.step.Reads, All(n.value)), Offset: n.access.offset, Strides: n.access.strides}
	view.Constant = n.value.Is(ir.OpConstant) && !IsCell(n.value.Type)
	if view.Buffer < 0 || view.Constant {
		view.Buffer, w.step.Reads = len(w.step.Reads), append(w.step.Reads, All(n.value))
	}
	return view
}
