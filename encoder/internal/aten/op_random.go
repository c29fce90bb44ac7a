package aten

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The draws follow the session's seed. They have PyTorch's distributions, but not its sequence.
var randomOps = table{
	"rand rand_like":   func(c *call) any { return c.uniform(c.dtype(), c.requested()) },
	"randn randn_like": func(c *call) any { return c.normal(c.dtype(), c.requested()) },
	"uniform": drawn(func(c *call, u array) array {
		low, high := c.like(u, "from"), c.like(u, "to")
		c.require(low.Le(high), "expected from <= to, found {0} and {1}", low, high)
		return u.Mul(high.Sub(low)).Add(low)
	}),
	"exponential": drawn(func(c *call, u array) array { return exponential(u).Div(c.positive(u, "lambd")) }),
	"geometric": drawn(func(c *call, u array) array {
		p := c.positive(u, "p")
		c.require(p.Lt(1), "p must be below 1")
		return exponential(u).Div(p.Neg().Log1p().Neg()).Floor().Add(1)
	}),
	"cauchy": drawn(func(c *call, u array) array {
		return u.Sub(0.5).Mul(math.Pi).Unary(ir.OpTan).Mul(c.positive(u, "sigma")).Add(c.float("median"))
	}),
	"bernoulli": drawn(func(c *call, u array) array {
		p := c.like(u, "p", "self")
		c.require(p.Ge(0).And(p.Le(1)), "a probability is not between 0 and 1")
		return u.Lt(p)
	}),
	"normal normal_functional": func(c *call) any { return c.gaussian() },
	"log_normal":               func(c *call) any { x := c.gaussian(); c.positive(x, "std"); return x.Exp() },
	"poisson":                  poisson,
	"randint randint_like": func(c *call) any {
		low := integer(c.Builder, 0)
		if c.has("low") {
			low = c.like(low, "low")
		}
		span := c.like(low, "high").Sub(low)
		c.require(span.Gt(0), "low must be below high")
		return c.bits(tensor.U64, c.requested()).Rem(span.To(tensor.U64)).To(tensor.I64).Add(low)
	},
	"randperm":    func(c *call) any { _, order := c.bits(tensor.U64, c.sizes("n")).Sort(0, false); return order },
	"multinomial": multinomial,

	"dropout":               dropout(false, rescaled),
	"feature_dropout":       dropout(true, rescaled),
	"alpha_dropout":         dropout(false, selfNormalizing),
	"feature_alpha_dropout": dropout(true, selfNormalizing),
	"native_dropout": func(c *call) any {
		x, p := c.self().Wide(), c.float("p")
		if c.has("train") && !c.flag("train") {
			return []array{x, x.Filled(1)}
		}
		kept := c.kept(x.Sizes(), p)
		return []array{rescaled(x, kept, p), kept}
	},
}

// seeded returns the builder to draw with. Only an operator with the tag may draw, so that the tag can be relied on.
func (c *call) seeded() *ir.Builder {
	if c.operator.tags&ir.NondeterministicSeeded == 0 {
		c.Failf("the operator is not tagged nondeterministic_seeded, and so cannot draw random numbers")
	}
	return c.Builder
}

func (c *call) bits(dtype tensor.DType, sizes []ir.Size) array {
	return lower.RandomBits(c.seeded(), dtype, sizes)
}

func (c *call) uniform(dtype tensor.DType, sizes []ir.Size) array {
	return lower.Uniform(c.seeded(), dtype, sizes)
}

func (c *call) normal(dtype tensor.DType, sizes []ir.Size) array {
	return lower.Normal(c.seeded(), dtype, sizes)
}

func exponential(uniform array) array { return uniform.Neg().Log1p().Neg() }

// gaussian draws with the given mean and std, numbers or tensors.
func (c *call) gaussian() array {
	var sizes []ir.Size
	if c.takes("size") || c.takes("self") {
		sizes = c.requested()
	} else {
		sizes = lower.BroadcastSizes(c.tensor("mean"), c.tensor("std"))
	}
	x := c.normal(c.dtype(), sizes)
	c.require(c.typed(c.arg("std"), tensor.F64).Ge(0), "std is negative or NaN")
	return x.Mul(c.like(x, "std")).Add(c.like(x, "mean"))
}

// positive returns a parameter with the element type of x, and traps unless it is above 0.
func (c *call) positive(x array, name string) array {
	c.require(c.typed(c.arg(name), tensor.F64).Gt(0), name+" must be above 0")
	return c.like(x, name)
}

// poisson inverts the distribution function, which is an incomplete gamma function, by bisection.
func poisson(c *call) any {
	const deviations = 10
	rate := c.self().To(tensor.F64)
	c.require(rate.Ge(0).And(rate.Lt(inf)), "a rate is negative, infinite or NaN")
	u, reach := c.uniform(tensor.F64, rate.Sizes()), rate.Sqrt().Add(3).Mul(deviations)
	middle := func(ends []array) array { return ends[0].Add(ends[1]).Div(2).Floor() }
	return lower.While([]array{rate.Sub(reach).Floor().Max(-1), rate.Add(reach).Ceil()},
		func(ends []array) array {
			k := middle(ends)
			return k.Gt(ends[0]).And(k.Lt(ends[1])).ReduceAll(ir.OpOr)
		},
		func(ends []array) []array {
			k := middle(ends)
			_, atMost := c.incompleteGamma(k.Add(1), rate)
			enough := atMost.Gt(u)
			return []array{enough.Where(ends[0], k), enough.Where(k, ends[1])}
		})[1]
}

// drawn transforms a uniform draw for each element of self.
func drawn(transform func(c *call, uniform array) array) lowering {
	return func(c *call) any { return transform(c, c.uniform(wide(c.dtype()), c.self().Sizes())) }
}

// multinomial runs a race, in which each category finishes after an exponential time at its own rate.
func multinomial(c *call) any {
	rates, n := c.inexact(), c.size("num_samples")
	c.require(rates.Ge(0).And(rates.Lt(inf)), "a probability is negative, infinite or NaN")
	c.require(rates.Sum(-1).Gt(0), "the probabilities add up to 0")
	if c.flag("replacement") {
		rates = rates.Unsqueeze(-2).Tile(-2, n)
	}
	speeds := rates.Eq(0).Where(-1, rates.Div(exponential(c.uniform(rates.DType, rates.Sizes()))))
	if c.flag("replacement") {
		_, winners := speeds.Extreme(ir.OpMax, -1)
		return winners
	}
	_, winners := speeds.TopK(-1, n, true)
	return winners
}

// kept draws the elements that dropout keeps.
func (c *call) kept(sizes []ir.Size, p float64) array {
	c.Need(p >= 0 && p <= 1, "expected a probability of dropout between 0 and 1, found %v", p)
	if p > 0 {
		c.warnOfTraining("dropout zeroes elements at random")
	}
	return c.uniform(tensor.F32, sizes).Ge(p)
}

func (c *call) warnOfTraining(effect string) {
	c.Warnf("the model was exported in training mode, so %s: for inference, call model.eval() before exporting", effect)
}

// dropout drops single elements, or whole channels. Outside training it returns its operand itself.
func dropout(channels bool, apply func(x, kept array, p float64) array) lowering {
	return func(c *call) any {
		if !c.flag("train") || c.is("p", 0) {
			return c.alias(0)
		}
		x := c.inexact()
		sizes := x.Sizes()
		for axis := 2; channels && axis < len(sizes); axis++ {
			sizes[axis] = one
		}
		return apply(x, c.kept(sizes, c.float("p")), c.float("p"))
	}
}

// rescaled zeroes what is dropped, and keeps the mean.
func rescaled(x, kept array, p float64) array { return kept.Where(x.Div(1-p), 0) }

// selfNormalizing sets what is dropped to SELU's lower bound, and keeps a mean of 0 and a variance of 1.
func selfNormalizing(x, kept array, p float64) array {
	const bound = 1.7580993408473766
	if p == 1 {
		return x.Filled(0)
	}
	return kept.Where(x, -bound).Add(bound * p).Div(math.Sqrt((bound*bound*p + 1) * (1 - p)))
}
