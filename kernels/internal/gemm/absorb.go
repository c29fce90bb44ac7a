package gemm

import (
	"math"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
)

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
	before := c.at
	low, high := c.foldBound(ir.OpMax, math.Inf(-1)), c.foldBound(ir.OpMin, math.Inf(1))
	if c.at != before {
		f.bounds = c.table(low, high)
	}
	if columns != nil {
		scale, bias := make([]float64, len(columns)), make([]float64, len(columns))
		for i, a := range columns {
			if scale[i], bias[i] = a.scale, a.bias; low == 0 && a.bias == 0 {
				bias[i] = low // Bounds keep -0, but a max with +0 does not
			}
		}
		f.scale, f.bias = c.table(scale...), c.table(bias...)
	}
	return c.at
}

// foldAffine returns a function for each column, or nil if the chain does not start with one.
func (c *chain) foldAffine() []affine {
	var columns []affine
	for {
		l := c.next()
		values := c.floats(l.other)
		// Division by one number is left exact, so that a mean of whole numbers stays whole.
		if values == nil || l.op == ir.OpDiv && len(values) == 1 {
			return columns
		}
		folded := make([]affine, c.cols())
		for col := range folded {
			a := affine{1, math.Copysign(0, -1)}
			if columns != nil {
				a = columns[col]
			}
			a, ok := a.then(l, values[min(col, len(values)-1)])
			if !ok {
				return columns
			}
			folded[col] = a
		}
		columns = folded
		c.advance()
	}
}

// foldBound returns the number that the chain next takes the max or min with, or else none.
func (c *chain) foldBound(op ir.Op, none float64) float64 {
	if l := c.next(); l.op == op {
		if values := c.floats(l.other); len(values) == 1 && !math.IsNaN(values[0]) {
			c.advance()
			return values[0]
		}
	}
	return none
}
