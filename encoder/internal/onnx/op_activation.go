package onnx

import (
	"github.com/amber/amber/internal/format/ir"
)

// An activation is a function of floats with up to two parameters. Recurrent and fused operators name these too.
type activation struct {
	// defaults has alpha, and then beta, for as many as the function takes.
	defaults []float64
	apply    func(x array, alpha, beta float64) array
}

func plain(f func(array) array) activation {
	return activation{apply: func(x array, _, _ float64) array { return f(x) }}
}

var activations = map[string]activation{
	"Relu":      plain(func(x array) array { return x.Max(0) }),
	"Tanh":      plain(array.Tanh),
	"Sigmoid":   plain(array.Logistic),
	"Softsign":  plain(func(x array) array { return x.Div(x.Abs().Add(1)) }),
	"Softplus":  plain(softplus),
	"Mish":      plain(func(x array) array { return x.Mul(softplus(x).Tanh()) }),
	"HardSwish": plain(func(x array) array { return x.Mul(x.Add(3).Clamp(0, 6)).Div(6) }),

	"LeakyRelu":       {[]float64{0.01}, func(x array, alpha, _ float64) array { return leaky(x, x.Like(alpha)) }},
	"ThresholdedRelu": {[]float64{1}, func(x array, alpha, _ float64) array { return x.Gt(alpha).Where(x, 0) }},
	"Elu":             {[]float64{1}, func(x array, alpha, _ float64) array { return elu(x, alpha) }},
	"Celu": {[]float64{1}, func(x array, alpha, _ float64) array {
		return x.Gt(0).Where(x, x.Div(alpha).Expm1().Mul(alpha))
	}},
	"Swish": {[]float64{1}, func(x array, alpha, _ float64) array { return swish(x, alpha) }},
	"HardSigmoid": {[]float64{0.2, 0.5}, func(x array, alpha, beta float64) array {
		return x.Mul(alpha).Add(beta).Clamp(0, 1)
	}},
	"Affine":     {[]float64{1, 0}, func(x array, alpha, beta float64) array { return x.Mul(alpha).Add(beta) }},
	"ScaledTanh": {[]float64{1, 1}, func(x array, alpha, beta float64) array { return x.Mul(beta).Tanh().Mul(alpha) }},
}

var activationOps = table{
	"Relu": func(c *call) any { return c.in(0).Max(0) },
	"Tanh Sigmoid Softsign Softplus Mish HardSwish LeakyRelu ThresholdedRelu Elu Celu Swish HardSigmoid": func(c *call) any {
		return c.activate(activations[c.node.Op], c.in(0), "alpha", "beta")
	},
	"Selu": func(c *call) any {
		alpha, gamma := 1.67326319217681884765625, 1.05070102214813232421875
		if c.version < 6 {
			alpha, gamma = 1.6732, 1.0507
		}
		return formula(func(x array) array { return elu(x, c.float("alpha", alpha)).Mul(c.float("gamma", gamma)) })(c)
	},
	"Shrink": func(c *call) any {
		x, bias, limit := inexact(c.in(0)), c.float("bias", 0), c.float("lambd", 0.5)
		return x.Lt(-limit).Where(x.Add(bias), x.Gt(limit).Where(x.Sub(bias), 0)).To(c.in(0).DType)
	},
	"PRelu": func(c *call) any {
		x, slope := c.in(0), c.in(1)
		if c.version < 7 && slope.Rank() == 1 && x.Rank() > 1 {
			slope = slope.Along(x, 1)
		}
		return leaky(x, c.expand(slope, c.dims(x)))
	},
	"Gelu":  func(c *call) any { return c.gelu(c.in(0)) },
	"GeGLU": func(c *call) any { return c.gelu(c.in(0).Wide()).Mul(c.in(1).Wide()).To(c.in(0).DType) },
	"SwiGLU": func(c *call) any {
		return swish(c.in(0).Wide(), c.float("alpha", 1)).Mul(c.in(1).Wide()).To(c.in(0).DType)
	},

	"Softmax":    normalizing(array.Softmax),
	"LogSoftmax": normalizing(array.LogSoftmax),
	"Hardmax": normalizing(func(x array, axis int) array {
		_, first := x.Extreme(ir.OpMax, axis)
		return x.Positions(axis).Eq(first.Across(x, axis)).To(x.DType)
	}),
}

// activate applies a function whose parameters are in the named attributes.
func (c *call) activate(a activation, x array, alpha, beta string) array {
	return a.apply(x.Wide(), c.float(alpha, ir.At(a.defaults, 0)), c.float(beta, ir.At(a.defaults, 1))).To(x.DType)
}

func (c *call) gelu(x array) array { return x.GELU(c.choice("approximate", "none", "tanh") == "tanh") }

func leaky(x, slope array) array { return x.Lt(0).Where(x.Mul(slope), x) }

func elu(x array, alpha float64) array { return x.Gt(0).Where(x, x.Expm1().Mul(alpha)) }

func softplus(x array) array { return x.Max(0).Add(x.Abs().Neg().Exp().Log1p()) }

func swish(x array, alpha float64) array { return x.Mul(scaled(x, alpha).Logistic()) }

func scaled(x array, factor float64) array {
	if factor == 1 {
		return x
	}
	return x.Mul(factor)
}

func normalizing(f func(x array, axis int) array) lowering {
	return func(c *call) any { return c.normalize(f, c.in(0), c.version) }
}

// normalize works along one axis. Before opset 13 that is all the axes from the given one on, merged.
func (c *call) normalize(f func(x array, axis int) array, x array, opset int) array {
	axis := x.Axis(c.int("axis", either(opset < 13, 1, -1)))
	if opset >= 13 || axis == x.Rank()-1 {
		return f(x, axis)
	}
	return c.reshape(f(x.Flatten(axis, -1), axis), c.dims(x)...)
}
