package tile

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// A Draft is an epilogue before it is compiled, in the very loops that would run it. A
// product may take steps off its front, and gets the same bits by doing them in registers.
type Draft struct {
	isa    kernel.ISA
	shape  []int
	stores []store
	nodes  []*node
	// front is the value that the product hands over: at first, its accumulators.
	front *node
}

// A Step is one loop. Its op may be one of package simd's own.
type Step struct {
	Op       ir.Op
	Operands [3]Operand
}

// An Operand of a step is a Literal, a Load, the Accumulated front, or else an Apply.
type Operand struct {
	Kind kernel.NodeKind
	Bits uint64
	View kernel.View
}

// NewDraft starts on the epilogue of a Product whose accumulators have the given type.
func NewDraft(env *kernel.Env, p *kernel.Program, accumulators tensor.DType) *Draft {
	g := newGraph(env.ISA, len(p.Nodes))
	d := &Draft{isa: env.ISA, shape: p.Shape, front: g.add(operation{kind: kernel.Accumulated, dtype: accumulators})}
	d.stores = g.program(p, d.front)
	d.nodes = countUses(d.stores)
	return d
}

// user returns the node that alone uses the front and keeps its type, or nil.
func (d *Draft) user() *node {
	i := slices.IndexFunc(d.nodes, func(n *node) bool { return slices.Contains(n.operands(), d.front) })
	if i < 0 || d.front.uses > 1 || d.nodes[i].dtype != d.front.dtype {
		return nil
	}
	return d.nodes[i]
}

// Next returns the step that alone uses the front. Its op is 0 if there is none.
func (d *Draft) Next() Step {
	n := d.user()
	if n == nil {
		return Step{}
	}
	s := Step{Op: n.op}
	for i, arg := range n.operands() {
		switch {
		case arg == d.front:
			s.Operands[i].Kind = kernel.Accumulated
		case arg.kind == kernel.Load:
			s.Operands[i] = Operand{Kind: kernel.Load, View: arg.view.public()}
		case arg.isLiteral() && !arg.dtype.IsComplex():
			s.Operands[i] = Operand{Kind: kernel.Literal, Bits: arg.bits[0]}
		default:
			s.Operands[i].Kind = kernel.Apply
		}
	}
	return s
}

// Take makes the result of the next step the front.
func (d *Draft) Take() {
	d.front = d.user()
	d.front.operation = operation{kind: kernel.Accumulated, dtype: d.front.dtype}
}

// Done reports whether the front is what the epilogue stores.
func (d *Draft) Done() bool { return d.stores[0].node == d.front }
