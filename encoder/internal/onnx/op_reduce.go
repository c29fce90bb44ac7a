package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

var reductionOps = table{
	"ReduceSum":       reduction(array.Sum),
	"ReduceMean":      reduction(array.Mean),
	"ReduceProd":      reductionBy(ir.OpMul),
	"ReduceMax":       reductionBy(ir.OpMax),
	"ReduceMin":       reductionBy(ir.OpMin),
	"ReduceL1":        reduction(func(x array, axes ...int) array { return x.Abs().Sum(axes...) }),
	"ReduceSumSquare": reduction(func(x array, axes ...int) array { return x.Square().Sum(axes...) }),
	"ReduceL2":        reduction(func(x array, axes ...int) array { return inexact(x).Square().Sum(axes...).Sqrt() }),
	"ReduceLogSum":    reduction(func(x array, axes ...int) array { return inexact(x).Sum(axes...).Log() }),
	"ReduceLogSumExp": reduction(logSumExp),

	"ArgMax": extreme(ir.OpMax),
	"ArgMin": extreme(ir.OpMin),

	"CumSum":  cumulative(ir.OpAdd),
	"CumProd": cumulative(ir.OpMul),
	"LogCumSumExp": func(c *call) any {
		x := inexact(c.in(0))
		sums := lower.Scan(c.int("axis", 0), []array{x}, []array{x.Like(-inf)}, func(a, b []array) []array {
			gap := a[0].Eq(b[0]).Where(0, a[0].Sub(b[0]).Abs()) // equal infinities would give NaN
			return []array{a[0].Max(b[0]).Add(gap.Neg().Exp().Log1p())}
		})
		return sums[0].To(c.in(0).DType)
	},
}

// reducedAxes returns the axes of a Reduce operator.
func (c *call) reducedAxes() []int {
	x, axes := c.in(0), c.axisList("axes", 1)
	if len(axes) == 0 && !c.flag("noop_with_empty_axes") {
		return ir.Axes(x.Rank())
	}
	return slices.Compact(slices.Sorted(slices.Values(each(axes, x.Axis))))
}

func (c *call) kept(x array, axes ...int) array {
	if !c.flagOn("keepdims") || len(axes) == 0 {
		return x
	}
	return x.Unsqueeze(axes...)
}

func reduction(f func(x array, axes ...int) array) lowering {
	return func(c *call) any {
		x, axes := c.in(0), c.reducedAxes()
		return c.kept(f(x.Wide(), axes...).To(x.DType), axes...)
	}
}

func reductionBy(op ir.Op) lowering {
	return reduction(func(x array, axes ...int) array { return x.Reduce(op, axes...) })
}

func logSumExp(x array, axes ...int) array {
	x = inexact(x)
	peak := x.Reduce(ir.OpMax, axes...)
	peak = peak.Unary(ir.OpIsFinite).Where(peak, 0)
	return x.Sub(peak.Across(x, axes...)).Exp().Sum(axes...).Log().Add(peak)
}

func extreme(op ir.Op) lowering {
	return func(c *call) any {
		x := c.in(0).Wide()
		axis := x.Axis(c.int("axis", 0))
		if !c.flag("select_last_index") {
			_, first := x.Extreme(op, axis)
			return c.kept(first, axis)
		}
		_, fromEnd := x.Flip(axis).Extreme(op, axis)
		return c.kept(fromEnd.From(c.dim(x, axis).Sub(1).Size()), axis)
	}
}

func cumulative(op ir.Op) lowering {
	return func(c *call) any {
		x := c.in(0).Wide()
		axis := c.axisInput(1)
		if c.flag("reverse") {
			x = x.Flip(axis)
		}
		if c.flag("exclusive") {
			x = x.Pad(axis, one, ir.Static(-1), x.Identity(op))
		}
		x = c.reshape(x.Cumulative(op, axis), c.dims(x)...)
		if c.flag("reverse") {
			x = x.Flip(axis)
		}
		return x.To(c.in(0).DType)
	}
}
