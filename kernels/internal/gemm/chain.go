package gemm

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// mostScaledCols bounds the tables of scales and biases, which a literal would fill for any width.
const mostScaledCols = 1 << 17

// A chain follows an epilogue from its sums, for as long as each value has one use.
type chain struct {
	*kernel.Program
	layout Layout
	dtype  tensor.DType
	// user is the one node that uses each node, or is not positive.
	user []int
	at   int
}

// A link is a step of a chain: op on the chain's value and on other.
type link struct {
	op    ir.Op
	other *kernel.Node
	// reversed is set if other comes first.
	reversed bool
}

func newChain(p *kernel.Program, layout Layout) *chain {
	c := &chain{Program: p, layout: layout, dtype: p.Nodes[0].DType, user: make([]int, len(p.Nodes))}
	for i, node := range p.Nodes {
		for _, arg := range node.Args {
			if c.user[arg] == 0 {
				c.user[arg] = i
			} else {
				c.user[arg] = -1
			}
		}
	}
	c.user[p.Outputs[0].Node] = -1
	return c
}

// next returns the chain's next step, whose op is 0 if there is none.
func (c *chain) next() link {
	if c.user[c.at] <= 0 {
		return link{}
	}
	node := &c.Nodes[c.user[c.at]]
	if node.Kind != kernel.Apply || len(node.Args) != 2 {
		return link{}
	}
	return link{node.Op, &c.Nodes[node.Args[0]+node.Args[1]-c.at], node.Args[1] == c.at}
}

func (c *chain) advance() { c.at = c.user[c.at] }

// constant returns a node's bits if they are known now: one element, or else one for each column.
func (c *chain) constant(node *kernel.Node) []uint64 {
	switch {
	case node == nil || node.DType.IsComplex():
		return nil
	case node.Kind == kernel.Literal:
		return []uint64{node.Bits}
	case node.Kind != kernel.Load || node.View.Constant == nil:
		return nil
	}
	varies := func(axis int) bool { return c.Shape[axis] > 1 && node.View.Strides[axis] != 0 }
	if slices.ContainsFunc(slices.Concat(c.layout.Batch, c.layout.Rows), varies) {
		return nil
	}
	data, err := node.View.Constant.Bytes()
	if err != nil {
		return nil // the call that reads it will say so
	}
	cols, values := walkOf(c.Shape, node.View.Strides, c.layout.Cols), make([]uint64, 1)
	if slices.ContainsFunc(c.layout.Cols, varies) {
		values = make([]uint64, c.cols())
	}
	for col := range values {
		values[col] = scalar.Get(node.DType, data, node.View.Offset+cols.offset(col))
	}
	return values
}

// floats is constant for a chain of floats.
func (c *chain) floats(node *kernel.Node) []float64 {
	if !c.dtype.IsFloat() {
		return nil
	}
	var values []float64
	for _, bits := range c.constant(node) {
		values = append(values, scalar.Float(c.dtype, bits))
	}
	return values
}

func (c *chain) cols() int { return ir.Product(ir.Pick(c.Shape, c.layout.Cols)) }
