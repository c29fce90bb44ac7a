package tosa

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var reduceOps = opTable{
	"reduce_all":     reduction(ir.Pure, booleans, plainReduction(ir.OpAnd)),
	"reduce_any":     reduction(ir.Pure, booleans, plainReduction(ir.OpOr)),
	"reduce_max":     reduction(ir.Pure, numbers, extremeReduction(ir.OpMax)),
	"reduce_min":     reduction(ir.Pure, numbers, extremeReduction(ir.OpMin)),
	"reduce_product": reduction(ir.MayTrap, numbers, plainReduction(ir.OpMul)),
	"reduce_sum":     reduction(ir.MayTrap, numbers, reduceSum),
	"argmax":         row(ir.MayTrap, "input", numbers, "reduce, for the greatest value and then for its first index", argmax),
}

// reduction returns the row of an op that keeps, with size 1, the axis that reduce drops.
func reduction(effect ir.Effect, takes class, reduce func(c *site, axis int) array) *opDef {
	return row(effect, "input", takes, "reduce", func(c *site) array {
		axis := c.axis(c.args[0])
		return reduce(c, axis).Unsqueeze(axis)
	})
}

func plainReduction(op ir.Op) func(c *site, axis int) array {
	return func(c *site, axis int) array {
		x := c.args[0]
		return wrapped(x.Wide().Reduce(op, axis).To(x.DType), c.source(0))
	}
}

func extremeReduction(op ir.Op) func(c *site, axis int) array {
	return func(c *site, axis int) array {
		return c.extreme(op, func(op ir.Op, x array) array { return x.Reduce(op, axis) })
	}
}

// extreme returns the max or the min of groups of the input's elements. If NaN is ignored, only a group of nothing else gives one.
func (c *site) extreme(op ir.Op, reduce func(op ir.Op, x array) array) array {
	dtype, x := c.args[0].DType, c.args[0].Wide() // some narrow floats have no infinity to start from
	if !c.ignoresNaN(x) {
		result := reduce(op, x)
		if dtype.IsInteger() && x.IsStatic() && x.Len() > 0 {
			c.bounded(result.Value, c.interval(x))
		}
		return result.To(dtype)
	}
	isNumber := x.Eq(x)
	return reduce(ir.OpOr, isNumber).Where(reduce(op, isNumber.Where(x, x.Identity(op))), math.NaN()).To(dtype)
}

func reduceSum(c *site, axis int) array {
	x := c.args[0]
	if x.DType.IsFloat() {
		return plainReduction(ir.OpAdd)(c, axis)
	}
	s := newSum(c.source(0), x.Dim(axis), c.interval(x))
	s.fast = func(dtype tensor.DType) array { return x.To(dtype).Sum(axis) }
	s.factors = func() []array { return []array{x.Move(axis, -1)} }
	if s.partial.inside(s.acc.limits()) || s.acc.bits > 32 {
		return c.accumulate(s)
	}
	// Types prove little here, so look at the data: if the magnitudes fit together, so does any partial sum.
	magnitudes := x.To(tensor.I64).Abs().Sum(axis)
	return c.fastIf(magnitudes.Le(s.acc.limits().high).ReduceAll(ir.OpAnd), s)
}

func argmax(c *site) array {
	x, to := c.args[0].Wide(), c.target()
	c.Need(to.dtype.IsInteger(), "expected a result of integers, found %s", to)
	axis := c.axis(x)
	if c.ignoresNaN(x) {
		// Where the greatest number is, or everywhere alike if there is none.
		greatest := x.IsNaN().Where(x.Identity(ir.OpMax), x).Reduce(ir.OpMax, axis)
		x = x.Eq(greatest.Across(x, axis)).To(tensor.I32)
	}
	_, index := x.Extreme(ir.OpMax, axis)
	if size := x.Shape[axis]; size > 0 {
		c.bounded(index.Value, interval{0, int64(size - 1)})
	}
	return c.restricted("index", index, interval{0, to.limits().high}).To(to.dtype)
}
