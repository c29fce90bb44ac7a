package aten

var activationOps = table{
	"relu":        func(c *call) any { return c.self().Max(0) },
	"relu6":       func(c *call) any { return c.self().Clamp(0, 6) },
	"hardtanh":    func(c *call) any { x := c.self(); return x.Clamp(c.like(x, "min_val"), c.like(x, "max_val")) },
	"hardsigmoid": unary(floats, func(x array) array { return x.Add(3).Clamp(0, 6).Div(6) }),
	"hardswish":   unary(floats, func(x array) array { return x.Mul(x.Add(3).Clamp(0, 6)).Div(6) }),
	"silu":        unary(floats, func(x array) array { return x.Mul(x.Logistic()) }),
	"mish":        unary(floats, func(x array) array { return x.Mul(x.Exp().Log1p().Tanh()) }),
	"log_sigmoid": unary(floats, logSigmoid),
	"gelu":        func(c *call) any { return c.self().GELU(c.choice("approximate", "none", "tanh") == 1) },
	"leaky_relu":  func(c *call) any { x := c.inexact(); return leaky(x, c.like(x, "negative_slope")) },
	"elu":         func(c *call) any { return elu(c.inexact(), c.float("alpha"), c.float("scale"), c.float("input_scale")) },
	"celu":        func(c *call) any { return elu(c.inexact(), c.float("alpha"), 1, 1/c.float("alpha")) },
	"selu":        func(c *call) any { return elu(c.inexact(), 1.6732632423543772848, 1.0507009873554804934, 1) },
	"threshold": func(c *call) any {
		x := c.self().Wide()
		return x.Le(c.like(x, "threshold")).Where(c.like(x, "value"), x)
	},
	"hardshrink": func(c *call) any { x := c.self(); return x.Abs().Le(c.like(x, "lambd")).Where(0, x) },
	"softshrink": func(c *call) any { x := c.inexact(); return x.Sub(x.Clamp(-c.float("lambd"), c.float("lambd"))) },
	"softplus": func(c *call) any {
		x := c.inexact()
		steep := c.times(x, "beta")
		return steep.Gt(c.float("threshold")).Where(x, steep.Exp().Log1p().Div(c.float("beta")))
	},
	"prelu _prelu_kernel": func(c *call) any {
		x, slope := c.pair(floats)
		if slope.Rank() == 1 && x.Rank() > 1 {
			slope = slope.Along(x, 1)
		}
		return leaky(x, slope)
	},
	"log_sigmoid_forward":                                func(c *call) any { x := c.inexact(); return []array{logSigmoid(x), x.Abs().Neg().Exp()} },
	"rrelu rrelu_with_noise rrelu_with_noise_functional": randomizedLeaky,
	"glu": func(c *call) any {
		x, axis := c.along()
		half := c.DivSize(x.Dim(axis), two)
		return x.Wide().Slice(axis, zero, half).Mul(x.Wide().Narrow(axis, half, half).Logistic())
	},
	"softmax _softmax special_softmax":             normalizing(array.Softmax),
	"log_softmax _log_softmax special_log_softmax": normalizing(array.LogSoftmax),
	"_safe_softmax": normalizing(array.MaskedSoftmax),
}

func leaky(x, slope array) array { return x.Gt(0).Where(x, x.Mul(slope)) }

// randomizedLeaky leaves the slopes that it has drawn in noise, if there is such an argument.
func randomizedLeaky(c *call) any {
	x, low, high := c.inexact(), c.float("lower"), c.float("upper")
	if !c.flag("training") {
		return []array{leaky(x, x.Like((low+high)/2)), c.tensor("noise")}
	}
	c.warnOfTraining("RReLU draws its slopes at random")
	slopes := x.Le(0).Where(c.uniform(x.DType, x.Sizes()).Mul(high-low).Add(low), 1)
	if c.operator.base == "rrelu_with_noise" {
		c.alias(1).write(slopes)
	}
	return []array{x.Mul(slopes), slopes}
}

func elu(x array, alpha, scale, inputScale float64) array {
	return x.Gt(0).Where(x.Mul(scale), x.Mul(inputScale).Expm1().Mul(alpha*scale))
}

func logSigmoid(x array) array { return x.Min(0).Sub(x.Abs().Neg().Exp().Log1p()) }

func normalizing(f func(x array, axis int) array) lowering {
	return func(c *call) any {
		x, axis := c.along()
		return f(x.To(c.dtype()), axis)
	}
}
