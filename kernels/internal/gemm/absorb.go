package gemm

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/raw"
	"github.com/amber/amber/internal/scalar"
	"github.com/amber/amber/kernels/internal/micro"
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

// constant returns a node's values if they are known now: one, or else one for each column.
func (c *chain) constant(node *kernel.Node) []float64 {
	switch {
	case node == nil || !c.dtype.IsFloat():
		return nil
	case node.Kind == kernel.Literal:
		return []float64{scalar.Float(c.dtype, node.Bits)}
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
	cols, values := walkOf(c.Shape, node.View.Strides, c.layout.Cols), make([]float64, 1)
	if slices.ContainsFunc(c.layout.Cols, varies) {
		values = make([]float64, c.cols())
	}
	for col := range values {
		values[col] = scalar.Float(c.dtype, scalar.Get(c.dtype, data, node.View.Offset+cols.offset(col)))
	}
	return values
}

func (c *chain) cols() int { return ir.Product(ir.Pick(c.Shape, c.layout.Cols)) }

// table returns values in the chain's type, with room to read whole vectors.
func (c *chain) table(values ...float64) []byte {
	table := raw.Alloc(len(values)*c.dtype.Size() + micro.GroupBytes)
	for i, x := range values {
		scalar.Put(c.dtype, table, i, scalar.FromFloat(c.dtype, x))
	}
	return table
}

// affine is the function x*scale + bias.
type affine struct{ scale, bias float64 }

// then returns the function followed by a step with a constant, and whether that is as good as the two apart.
func (a affine) then(l link, y float64) (affine, bool) {
	switch {
	case l.op == ir.OpAdd:
		a.bias += y
	case l.op == ir.OpSub && l.reversed:
		a = affine{-a.scale, y - a.bias}
	case l.op == ir.OpSub:
		a.bias -= y
	case l.op == ir.OpMul:
		a = affine{a.scale * y, keepingZero(a.bias, float64(a.bias*y))}
	case l.op == ir.OpDiv && !l.reversed:
		a = affine{a.scale / y, keepingZero(a.bias, a.bias/y)}
	default:
		return a, false
	}
	const small, large = 0x1p-64, 0x1p64
	scale := math.Abs(a.scale)
	return a, (scale == 0 || small < scale && scale < large) && math.Abs(a.bias) < large
}

// keepingZero leaves a bias of -0, which adds nothing, as it is.
func keepingZero(old, scaled float64) float64 {
	if old == 0 {
		return old
	}
	return scaled
}

// absorb takes the steps that a micro.Result can do off the front of an
// epilogue, and returns the node that they compute. Arithmetic with constants
// that vary by column at most, such as a batch norm, becomes one multiply-add.
func (f *Finisher) absorb(epilogue *kernel.Program, layout Layout) int {
	c := newChain(epilogue, layout)
	if c.cols() > mostScaledCols {
		return 0
	}
	columns := c.foldAffine()
	if l := c.next(); l.other != nil && l.other.Kind == kernel.Load {
		subtracted := l.op == ir.OpSub && l.reversed && columns != nil
		if addend := layout.matricesOf(c.Shape, l.other.View); addend != nil && (l.op == ir.OpAdd || subtracted) {
			f.addend = addend
			c.advance()
			for i := 0; subtracted && i < len(columns); i++ {
				columns[i] = affine{-columns[i].scale, -columns[i].bias}
			}
		}
	}
	if columns != nil {
		scale, bias := make([]float64, len(columns)), make([]float64, len(columns))
		for i, a := range columns {
			scale[i], bias[i] = a.scale, a.bias
		}
		f.scale, f.bias = c.table(scale...), c.table(bias...)
	}
	before := c.at
	if low, high := c.foldBound(ir.OpMax, math.Inf(-1)), c.foldBound(ir.OpMin, math.Inf(1)); c.at != before {
		f.bounds = c.table(low, high)
	}
	return c.at
}

// foldAffine returns a function for each column, or nil if the chain does not start with one.
func (c *chain) foldAffine() []affine {
	var columns []affine
	for {
		l := c.next()
		values := c.constant(l.other)
		// Division by one number is left exact, so that a mean of whole numbers stays whole.
		if values == nil || l.op == ir.OpDiv && len(values) == 1 {
			return columns
		}
		folded := make([]affine, c.cols())
		for col := range folded {
			a, ok := affine{1, math.Copysign(0, -1)}, false
			if columns != nil {
				a = columns[col]
			}
			if folded[col], ok = a.then(l, values[min(col, len(values)-1)]); !ok {
				return columns
			}
		}
		columns = folded
		c.advance()
	}
}

// foldBound returns the number that the chain next takes the max or min with, or else none.
func (c *chain) foldBound(op ir.Op, none float64) float64 {
	if l := c.next(); l.op == op {
		if values := c.constant(l.other); len(values) == 1 && !math.IsNaN(values[0]) {
			c.advance()
			return values[0]
		}
	}
	return none
}
