package aten

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var reductionOps = table{
	"sum":     accumulation(array.Sum),
	"nansum":  accumulation(nanSum),
	"mean":    accumulation(array.Mean),
	"nanmean": accumulation(func(x array, axes ...int) array { return nanSum(x, axes...).Div(x.Eq(x).To(x.DType).Sum(axes...)) }),
	"prod":    accumulation(by(ir.OpMul)),
	"amax":    func(c *call) any { return c.reduce(c.self(), c.extremum(ir.OpMax)) },
	"amin":    func(c *call) any { return c.reduce(c.self(), c.extremum(ir.OpMin)) },
	"aminmax": func(c *call) any {
		return []array{c.reduce(c.self(), c.extremum(ir.OpMin)), c.reduce(c.self(), c.extremum(ir.OpMax))}
	},
	"any":    quantifier(ir.OpOr),
	"all":    quantifier(ir.OpAnd),
	"max":    extreme(ir.OpMax),
	"min":    extreme(ir.OpMin),
	"argmax": func(c *call) any { return c.extreme(ir.OpMax)[1] },
	"argmin": func(c *call) any { return c.extreme(ir.OpMin)[1] },

	"count_nonzero":               func(c *call) any { return c.reduce(c.self().To(tensor.Bool).To(tensor.I64), array.Sum) },
	"logsumexp special_logsumexp": accumulation(logSumExp),
	"var":                         func(c *call) any { return c.variance() },
	"std":                         func(c *call) any { return c.variance().Sqrt() },
	"var_mean":                    func(c *call) any { return []array{c.variance(), c.reduce(precise(c.inexact()), array.Mean)} },
	"std_mean":                    func(c *call) any { return []array{c.variance().Sqrt(), c.reduce(precise(c.inexact()), array.Mean)} },
	"trace":                       func(c *call) any { return c.diagonal(c.accumulator(), 0, 0, 1).Sum(0) },
	"sum_to_size":                 sumToSize,

	"cumsum":  cumulative(ir.OpAdd),
	"cumprod": cumulative(ir.OpMul),
	"cummax":  cumulativeExtreme(ir.OpMax, ir.GE),
	"cummin":  cumulativeExtreme(ir.OpMin, ir.LE),
	"logcumsumexp _logcumsumexp": func(c *call) any {
		x, axis := c.along()
		x = precise(x)
		return lower.Scan(axis, []array{x}, []array{x.Like(-inf)}, func(a, b []array) []array { return []array{logAddExp(a[0], b[0])} })
	},
	"diff":                 difference,
	"trapezoid trapz":      func(c *call) any { areas, axis := c.trapezoids(); return areas.Sum(axis) },
	"cumulative_trapezoid": func(c *call) any { areas, axis := c.trapezoids(); return areas.Cumulative(ir.OpAdd, axis) },
}

// A reducer drops the axes that it reduces.
type reducer func(x array, axes ...int) array

func by(op ir.Op) reducer { return func(x array, axes ...int) array { return x.Reduce(op, axes...) } }

// extremum is the reducer for max or min, which have no value for no elements.
func (c *call) extremum(op ir.Op) reducer {
	return func(x array, axes ...int) array {
		c.needElements(x, axes...)
		return x.Reduce(op, axes...)
	}
}

// needElements fails, now or as the program runs, if one of the axes is empty.
func (c *call) needElements(x array, axes ...int) {
	c.needAtMost(one, x.Count(axes...), "expected at least one element to reduce, found none")
}

// precise returns floats in double precision, in which PyTorch keeps variances and running sums.
func precise(x array) array {
	if categoryOf(x.DType) < floats {
		return x
	}
	return x.To(promote(x.DType, tensor.F64))
}

// reduce applies f to the axes in dim, or to all if it names none, and honours keepdim.
func (c *call) reduce(x array, f reducer) array {
	axes := c.ints("dim")
	if len(axes) == 0 || x.Rank() == 0 {
		axes = ir.Axes(x.Rank())
	}
	return c.keep(f(x, axes...), x.Axes(axes...)...)
}

func (c *call) keep(x array, axes ...int) array {
	if c.flag("keepdim") {
		return x.Unsqueeze(axes...)
	}
	return x
}

// accumulator returns self in the type that its sums and products are computed in.
func (c *call) accumulator() array { return c.typed(c.args[0], c.dtype()).Wide() }

func accumulation(f reducer) lowering {
	return func(c *call) any { return c.reduce(c.accumulator(), f) }
}

func nanSum(x array, axes ...int) array { return x.IsNaN().Where(0, x).Sum(axes...) }

func logSumExp(x array, axes ...int) array {
	peak := x.Real().Reduce(ir.OpMax, axes...)
	peak = isInf(peak).Where(0, peak).To(x.DType)
	return x.Sub(peak.Across(x, axes...)).Exp().Sum(axes...).Log().Add(peak)
}

func quantifier(op ir.Op) lowering {
	return func(c *call) any {
		x := c.self().To(tensor.Bool)
		if c.has("dim") && len(c.list("dim")) == 0 {
			return x
		}
		return c.reduce(x, by(op))
	}
}

// extreme serves max and min, whose overloads are three different operators.
func extreme(op ir.Op) lowering {
	return func(c *call) any {
		switch {
		case c.takes("other"):
			return binary(booleans, primitive(op))(c)
		case c.takes("dim"):
			return c.extreme(op)
		}
		return c.reduce(c.self(), c.extremum(op))
	}
}

// extreme returns the max or min along dim, or of all elements, and its position.
func (c *call) extreme(op ir.Op) []array {
	x := c.self()
	if !c.has("dim") || x.Rank() == 0 {
		c.needElements(x, ir.Axes(x.Rank())...)
		value, position := x.Flat().Extreme(op, 0)
		return []array{value, c.keep(position, ir.Axes(x.Rank())...)}
	}
	axis := x.Axis(c.int("dim"))
	c.needElements(x, axis)
	value, position := x.Extreme(op, axis)
	return []array{c.keep(value, axis), c.keep(position, axis)}
}

func (c *call) variance() array {
	correction := c.floatOr("correction", c.floatOr("unbiased", 1))
	return c.reduce(precise(c.inexact()), func(x array, axes ...int) array {
		_, _, centered := x.Moments(axes...)
		squares := squaredMagnitude(centered).Sum(axes...)
		return squares.Div(squares.Like(x.Count(axes...)).Sub(correction).Max(0))
	})
}

func squaredMagnitude(x array) array {
	if x.DType.IsComplex() {
		return x.Real().Square().Add(x.Imag().Square())
	}
	return x.Square()
}

func sumToSize(c *call) any {
	x, sizes := c.accumulator(), c.sizes("size")
	var axes []int
	for axis := range x.Rank() {
		if i := axis - (x.Rank() - len(sizes)); i < 0 || sizes[i] == one {
			axes = append(axes, axis)
		}
	}
	summed := slices.ContainsFunc(axes, func(axis int) bool { return x.Shape[axis] != 1 })
	if !summed && x.Rank() == len(sizes) {
		return c.args[0]
	}
	return x.Sum(axes...).Reshape(sizes...)
}

func cumulative(op ir.Op) lowering {
	return func(c *call) any {
		x := c.accumulator().AtLeast(1)
		if x.DType == c.dtype() { // narrow floats are kept in f32
			x = precise(x)
		}
		return x.Cumulative(op, c.int("dim"))
	}
}

// cumulativeExtreme gives the last position among equals, and NaN once there has been one.
func cumulativeExtreme(op ir.Op, wins ir.Direction) lowering {
	return func(c *call) any {
		x, axis := c.along()
		values := x.Cumulative(op, axis)
		leads := x.Compare(wins, values).Or(x.IsNaN())
		return []array{values, leads.Where(x.Positions(axis), 0).Cumulative(ir.OpMax, axis)}
	}
}

// neighbours returns x less its last element on an axis, and x less its first.
func (c *call) neighbours(x array, axis int) (earlier, later array) {
	n := c.MaxSize(c.SubSize(x.Dim(axis), one), zero)
	return x.Slice(axis, zero, n), x.Slice(axis, c.SubSize(x.Dim(axis), n), x.Dim(axis))
}

func difference(c *call) any {
	x, axis := c.along()
	order := c.int("n")
	if order == 0 {
		return x
	}
	c.needAtMost(ir.Static(order), ir.Static(maxUnrolled), "an order of {0} is beyond the limit of {1}")
	parts := []array{x.To(c.dtype())}
	if c.has("prepend") {
		parts = append([]array{c.like(parts[0], "prepend")}, parts...)
	}
	if c.has("append") {
		parts = append(parts, c.like(parts[0], "append"))
	}
	x = lower.Concat(axis, parts...)
	for range order {
		if earlier, later := c.neighbours(x, axis); x.DType == tensor.Bool {
			x = later.Xor(earlier)
		} else {
			x = later.Sub(earlier)
		}
	}
	return x
}

// trapezoids returns the area between each two samples along an axis.
func (c *call) trapezoids() (array, int) {
	y := c.accumulator()
	axis := y.Axis(c.int("dim")) - y.Rank()
	left, right := c.neighbours(y, axis)
	heights := left.Add(right).Mul(0.5)
	if !c.has("x") {
		return c.times(heights, "dx"), axis
	}
	x := c.like(y, "x")
	if x.Rank() == 1 {
		x = x.Along(y, axis)
	}
	left, right = c.neighbours(x.AtLeast(y.Rank()), axis)
	return heights.Mul(right.Sub(left)), axis
}

// pNorm returns the reducer for the vector norm of an order.
func pNorm(p float64) reducer {
	return func(x array, axes ...int) array {
		switch {
		case p == 0:
			return x.Ne(0).To(x.Abs().DType).Sum(axes...)
		case p == 2:
			return squaredMagnitude(x).Sum(axes...).Sqrt()
		case math.IsInf(p, 1):
			return x.Abs().Reduce(ir.OpMax, axes...).Max(0)
		case math.IsInf(p, -1):
			return x.Abs().Reduce(ir.OpMin, axes...)
		}
		return raise(raise(x.Abs(), p).Sum(axes...), 1/p)
	}
}
