package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/vm/internal/fingerprint"
)

// finish writes a computing group into its step.
func (f *fuser) finish(g *group) {
	s := g.step
	if from, to := g.outputs[0].node.resolved(), g.outputs[0]; len(g.outputs) == 1 && from.Kind == kernel.Load &&
		f.isDense(from.access, g.shape) && f.isDense(to.access, g.shape) {
		count := f.Product(g.shape)
		s.Kind = Copy
		s.Reads = []Place{{from.value, from.access.offset, count}}
		s.Writes = []Place{{to.value, to.access.offset, count}}
		return
	}
	w := &programWriter{fuser: f, step: s, numbers: map[*node]int{}, leaves: map[leaf]int{}}
	w.Shape, w.RowAxes = g.shape, g.rowAxes
	s.Spec = &w.Program
	if p := g.product; p != nil {
		views := make([]kernel.View, len(p.operands))
		for i, operand := range p.operands {
			views[i] = w.read(operand)
		}
		s.Spec = &kernel.Product{
			Instr: p.instr, Lhs: views[0], Rhs: views[1], Others: views[2:],
			Epilogue: &w.Program, StaticShape: staticShape(g.shape),
		}
		w.number(p.result)
	}
	for i, out := range g.outputs {
		s.Writes = append(s.Writes, f.all(out.value))
		view := kernel.View{Buffer: i, Offset: out.access.offset, Strides: out.access.strides}
		w.Outputs = append(w.Outputs, kernel.Output{Node: w.number(out.node), View: view})
	}
	if g.hasCellShape() && !slices.ContainsFunc(w.Nodes, needsKernel) {
		s.Kind = Cells
	}
}

func needsKernel(n kernel.Node) bool {
	return !fitsLane(n.DType) || n.Kind != kernel.Load && n.Kind != kernel.Literal && n.Kind != kernel.Apply
}

func (n *node) resolved() *node {
	for n.same != nil {
		n = n.same
	}
	return n
}

type programWriter struct {
	kernel.Program
	fuser   *fuser
	step    *Step
	numbers map[*node]int
	leaves  map[leaf]int
}

// leaf is equal for loads of the same elements.
type leaf struct {
	value   *ir.Value
	offset  int
	strides string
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
		var strides fingerprint.Key
		strides.Ints(n.access.strides)
		key := leaf{n.value, n.access.offset, string(strides)}
		if number, done := w.leaves[key]; done {
			return number
		}
		w.leaves[key] = len(w.Nodes)
		if bits, constant := ir.SplatBits(n.value); constant {
			written.Kind, written.Bits = kernel.Literal, bits
		} else {
			written.View = w.read(n)
		}
	case kernel.Gather:
		written.View = w.read(n.table)
		written.View.Offset = w.fuser.Add(written.View.Offset, n.access.offset)
		written.View.Strides = n.access.strides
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

// isWeight reports whether v is a constant with memory of its own. The shortest live in cells instead.
func isWeight(v *ir.Value) bool { return v.Is(ir.OpConstant) && !IsCell(v.Type) }

// read gives each view of a constant a buffer of its own, which the kernel may ask to have packed.
func (w *programWriter) read(n *node) kernel.View {
	place := w.fuser.all(n.value)
	view := kernel.View{Offset: n.access.offset, Strides: n.access.strides, Constant: isWeight(n.value)}
	if view.Buffer = slices.Index(w.step.Reads, place); view.Buffer < 0 || view.Constant {
		view.Buffer = len(w.step.Reads)
		w.step.Reads = append(w.step.Reads, place)
	}
	return view
}
