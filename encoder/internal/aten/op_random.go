package aten

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// The draws follow the session's seed. They have PyTorch's distributions, but not its sequence.
var randomOps = table{
	"rand rand_like":   func(c *call) any { return c.uniform(c.dtype(), c.requested()) },
	"randn randn_like": func(c *call) any { return c.normal(c.dtype(), c.requested()) },
	"uniform":          drawn(func(c *call, u array) array { return u.Mul(c.float("to") - c.float("from")).Add(c.float("from")) }),
	"exponential":      drawn(func(c *call, u array) array { return exponential(u).Div(c.float("lambd")) }),
	"geometric":        drawn(func(c *call, u array) array { return exponential(u).Div(-math.Log1p(-c.float("p"))).Floor().Add(1) }),
	"cauchy": drawn(func(c *call, u array) array {
		return u.Sub(0.5).Mul(math.Pi).Unary(ir.OpTan).Mul(c.float("sigma")).Add(c.float("median"))
	}),
	"bernoulli":  drawn(func(c *call, u array) array { return u.Lt(c.like(u, "p", "self")) }),
	"normal":     func(c *call) any { return c.gaussian() },
	"log_normal": func(c *call) any { return c.gaussian().Exp() },
	"randint randint_like": func(c *call) any {
		low := integer(c.Builder, 0)
		if c.has("low") {
			low = c.like(low, "low")
		}
		span := c.like(low, "high").Sub(low)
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

// bits draws integers. Only an operator with the tag may, so that the tag can be relied on.
func (c *call) bits(dtype tensor.DType, sizes []ir.Size) array {
	if c.operator.tags&ir.NondeterministicSeeded == 0 {
		c.Failf("the operator is not tagged nondeterministic_seeded, and so cannot draw random numbers")
	}
	_, bits := c.RNGBits(ir.Philox, c.Op(ir.OpSeed), dtype, sizes)
	return lower.Of(c.Builder, bits)
}

// uniform draws from [0, 1), with no more bits than dtype holds, so that nothing rounds up to 1.
func (c *call) uniform(dtype tensor.DType, sizes []ir.Size) array {
	if dtype.IsComplex() {
		return c.uniform(scalar.Part(dtype), sizes).Binary(ir.OpComplex, c.uniform(scalar.Part(dtype), sizes))
	}
	word, float, digits := tensor.U32, tensor.F32, 24
	switch dtype {
	case tensor.F64:
		word, float, digits = tensor.U64, tensor.F64, 53
	case tensor.F16:
		digits = 11
	case tensor.BF16:
		digits = 8
	}
	return c.bits(word, sizes).Binary(ir.OpShiftRightLogical, word.Bits()-digits).To(float).Mul(math.Ldexp(1, -digits))
}

func exponential(uniform array) array { return uniform.Neg().Log1p().Neg() }

// normal is the Box-Muller transform.
func (c *call) normal(dtype tensor.DType, sizes []ir.Size) array {
	energy, phase := exponential(c.uniform(realPart(dtype), sizes)), c.uniform(realPart(dtype), sizes).Mul(2*math.Pi)
	if dtype.IsComplex() {
		return energy.Sqrt().Mul(phase.Cos()).Binary(ir.OpComplex, energy.Sqrt().Mul(phase.Sin()))
	}
	return energy.Mul(2).Sqrt().Mul(phase.Cos())
}

// gaussian draws with the given mean and std, numbers or tensors.
func (c *call) gaussian() array {
	var sizes []ir.Size
	if c.takes("size") || c.takes("self") {
		sizes = c.requested()
	} else {
		sizes = lower.BroadcastSizes(c.tensor("mean"), c.tensor("std"))
	}
	x := c.normal(c.dtype(), sizes)
	return x.Mul(c.like(x, "std")).Add(c.like(x, "mean"))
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

func (c *call) kept(sizes []ir.Size, p float64) array { return c.uniform(tensor.F32, sizes).Ge(p) }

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
