package aten

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// A model that returns a gradient holds these. Those of convolution, pooling, resizing and the like are beside their operators.
var backwardOps = table{
	"threshold_backward": byInput(func(c *call, g, x array) array { return x.Le(c.like(x, "threshold")).Where(0, g) }),
	"hardtanh_backward": byInput(func(c *call, g, x array) array {
		return x.Le(c.like(x, "min_val")).Or(x.Ge(c.like(x, "max_val"))).Where(0, g)
	}),
	"hardshrink_backward softshrink_backward": byInput(func(c *call, g, x array) array {
		return x.Abs().Le(c.like(x, "lambd")).Where(0, g)
	}),
	"hardsigmoid_backward": byInput(func(_ *call, g, x array) array { return x.Abs().Lt(3).Where(g.Div(6), 0) }),
	"hardswish_backward": byInput(func(_ *call, g, x array) array {
		return x.Le(-3).Where(0, x.Lt(3).Where(g.Mul(x.Div(3).Add(0.5)), g))
	}),
	"leaky_relu_backward": byInput(func(c *call, g, x array) array { return x.Gt(0).Where(g, c.times(g, "negative_slope")) }),
	"rrelu_with_noise_backward": byInput(func(c *call, g, x array) array {
		if c.flag("training") {
			return c.times(g, "noise")
		}
		return x.Gt(0).Where(g, g.Mul((c.float("lower")+c.float("upper"))/2))
	}),
	"sigmoid_backward":     byInput(func(_ *call, g, y array) array { return g.Mul(conjugate(y.Mul(y.From(1)))) }),
	"tanh_backward":        byInput(func(_ *call, g, y array) array { return g.Mul(conjugate(y.Square().From(1))) }),
	"log_sigmoid_backward": byInput(func(_ *call, g, x array) array { return g.Mul(x.Neg().Logistic()) }),
	"silu_backward": byInput(func(_ *call, g, x array) array {
		return g.Mul(x.Logistic()).Mul(x.Mul(x.Logistic().From(1)).Add(1))
	}),
	"mish_backward": byInput(func(_ *call, g, x array) array {
		t := x.Exp().Log1p().Tanh()
		return g.Mul(t.Add(x.Mul(x.Logistic()).Mul(t.Square().From(1))))
	}),
	"softplus_backward": byInput(func(c *call, g, x array) array {
		steep := c.times(x, "beta")
		return steep.Gt(c.float("threshold")).Where(g, g.Mul(steep.Logistic()))
	}),
	"logit_backward": byInput(func(c *call, g, x array) array {
		eps, outside := c.floatOr("eps", -1), 0.0
		if eps < 0 {
			eps, outside = 0, math.NaN()
		}
		return x.Lt(eps).Or(x.Gt(1-eps)).Where(outside, g.Div(x.Mul(x.From(1))))
	}),
	"gelu_backward infinitely_differentiable_gelu_backward": byInput(geluBackward),
	"elu_backward": eluBackward,
	"glu_backward": byInput(func(c *call, g, x array) array {
		axis := x.Axis(c.int("dim"))
		half := g.Dim(axis)
		open := x.Narrow(axis, half, half).Logistic()
		return lower.Concat(axis, g.Mul(open), g.Mul(x.Narrow(axis, zero, half)).Mul(open).Mul(open.From(1)))
	}),
	"_prelu_kernel_backward": func(c *call) any {
		g, x := c.pair(floats)
		return []array{x.Gt(0).Where(g, c.times(g, "weight")), x.Gt(0).Where(0, g.Mul(x))}
	},
	"native_dropout_backward": func(c *call) any { return c.times(c.times(c.inexact(), "mask"), "scale") },
	"fake_quantize_per_tensor_affine_cachemask_backward fake_quantize_per_channel_affine_cachemask_backward": func(c *call) any {
		return c.times(c.inexact(), "mask")
	},
	"_softmax_backward_data": byInput(func(c *call, g, y array) array {
		return softmaxGradient(g.AtLeast(1), y.AtLeast(1), c.int("dim"))
	}),
	"_log_softmax_backward_data": byInput(func(c *call, g, y array) array {
		g, axis := g.AtLeast(1), c.int("dim")
		return g.Sub(y.Exp().Mul(g.Sum(axis).Across(g, axis)))
	}),

	"select_backward":   viewBackward(selectView),
	"slice_backward":    viewBackward(sliceView),
	"diagonal_backward": viewBackward(diagonalView),
	"unfold_backward": func(c *call) any {
		return spreadBack(c.inexact(), c.sizes("input_sizes"), func(x array) array { return unfoldView(c, x).get(x) })
	},
	"reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward":    padBackward("reflect"),
	"replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward": padBackward("replicate"),
	"masked_scatter_backward": func(c *call) any {
		p, sizes := lower.Broadcast(c.self(), c.tensor("mask")), c.sizes("sizes")
		found := p[1].Compact(c.MulSize(sizes...))
		return found.Lt(0).Where(0, p[0].Flat().Take(0, found)).Reshape(sizes...)
	},

	"native_layer_norm_backward":                     layerNormBackward,
	"native_group_norm_backward":                     groupNormBackward,
	"native_batch_norm_backward batch_norm_backward": batchNormBackward,
	"_weight_norm_interface_backward":                weightNormBackward,

	"_cdist_backward": func(c *call) any {
		gradient := c.inexact()
		differences := c.like(gradient, "x1").Unsqueeze(-2).Sub(c.like(gradient, "x2").Unsqueeze(-3))
		return distanceGradient(gradient, differences, c.like(gradient, "cdist"), c.float("p")).Sum(-2)
	},
	"_pdist_backward": byInput(func(c *call, g, x array) array {
		pairs := c.combinations(x.Dim(0), 2, false)
		shares := distanceGradient(g, x.Take(0, pairs[0]).Sub(x.Take(0, pairs[1])), c.like(x, "pdist"), c.float("p"))
		return x.Filled(0).Scatter(x.OnAxis(0, pairs[0]), shares, ir.OpAdd).Scatter(x.OnAxis(0, pairs[1]), shares.Neg(), ir.OpAdd)
	}),
}

// byInput serves an operator whose first arguments are the gradient of a result, and the input or that result.
func byInput(f func(c *call, gradient, x array) array) lowering {
	return func(c *call) any {
		gradient, x := c.pair(floats)
		return f(c, gradient, x)
	}
}

func geluBackward(c *call, g, x array) array {
	const cubed, steepness = 0.044715, math.Sqrt2 / math.SqrtPi
	odd := x.Mul(1 / math.Sqrt2).Unary(ir.OpErf)
	slope := x.Square().Mul(-0.5).Exp().Mul(steepness)
	if c.text("approximate") == "tanh" {
		odd = x.Square().Mul(x).Mul(cubed).Add(x).Mul(steepness).Tanh()
		slope = odd.Square().From(1).Mul(x.Square().Mul(3 * cubed).Add(1)).Mul(steepness)
	}
	return g.Mul(odd.Add(1).Add(x.Mul(slope))).Mul(0.5)
}

func eluBackward(c *call) any {
	g, x := c.inexact(), c.wide("self_or_result")
	depth, inputScale := c.float("alpha")*c.float("scale"), c.float("input_scale")
	below := x.Mul(inputScale).Exp().Mul(depth)
	if c.flag("is_result") {
		below = x.Add(depth)
	}
	return x.Le(0).Where(g.Mul(inputScale).Mul(below), c.times(g, "scale"))
}

func softmaxGradient(gradient, y array, axis int) array {
	return y.Mul(gradient.Sub(gradient.Mul(y).Sum(axis).Across(y, axis)))
}

// viewBackward writes the gradient through the view, into zeros.
func viewBackward(of func(c *call, x array) view) lowering {
	return func(c *call) any {
		zeros := c.self().Like(0).Expand(c.sizes("input_sizes")...)
		return of(c, zeros).replace(zeros, c.self())
	}
}

// spreadBack returns the gradient of a function that only copies elements from a tensor with the given sizes.
func spreadBack(gradient array, sizes []ir.Size, f func(array) array) array {
	total := gradient.Like(0).Expand(gradient.B.MulSize(sizes...))
	sources := f(total.Positions(0).Reshape(sizes...))
	return total.Scatter(total.OnAxis(0, sources), gradient, ir.OpAdd).Reshape(sizes...)
}

func padBackward(mode string) lowering {
	return byInput(func(c *call, g, x array) array {
		return spreadBack(g, x.Sizes(), func(x array) array { return c.pad(x, c.sizes("padding"), mode) })
	})
}

// distanceGradient returns the gradient of the differences, given that of their norms.
func distanceGradient(gradient, differences, distances array, p float64) array {
	distances = distances.Unsqueeze(-1)
	slopes := raise(differences.Abs().Div(distances), p-1)
	switch p {
	case 0:
		slopes = differences.Filled(0)
	case inf:
		slopes = differences.Abs().Eq(distances).To(differences.DType)
	}
	return differences.Eq(0).Where(0, gradient.Unsqueeze(-1).Mul(sign(differences)).Mul(slopes))
}

func batchNormBackward(c *call) any {
	gradient, x := c.pair(floats)
	training, axes := c.flag("train", "update"), ir.Axes(x.Rank(), x.Axes(1))
	var mean, rstd array
	if training {
		mean, rstd = c.like(x, "save_mean"), c.like(x, "save_invstd", "save_var")
	} else {
		mean, rstd = c.like(x, "running_mean"), c.rstd(c.like(x, "running_var"))
	}
	rstd = rstd.Along(x, 1)
	normalized, scaled := x.Sub(mean.Along(x, 1)).Mul(rstd), c.perChannel(gradient)
	input := scaled.Mul(rstd)
	if training {
		input = normGradient(scaled, normalized, rstd, axes...)
	}
	return []array{input, gradient.Mul(normalized).Sum(axes...), gradient.Sum(axes...)}
}

func weightNormBackward(c *call) any {
	gradient, v := c.pair(floats)
	norms, axes := c.like(v, "saved_norms"), ir.Axes(v.Rank(), v.Axes(c.int("dim")))
	direction := v.Div(norms)
	along := gradient.Mul(direction).Sum(axes...).Unsqueeze(axes...)
	return []array{gradient.Sub(direction.Mul(along)).Mul(c.like(v, "saved_g").Div(norms)), along}
}

// normGradient returns the gradient of the input, given that of the normalized values.
func normGradient(gradient, normalized, rstd array, axes ...int) array {
	spread := func(x array) array { return x.Mean(axes...).Across(x, axes...) }
	return gradient.Sub(spread(gradient)).Sub(normalized.Mul(spread(gradient.Mul(normalized)))).Mul(rstd)
}

func layerNormBackward(c *call) any {
	gradient := c.inexact()
	axes, rstd := gradient.LastAxes(len(c.list("normalized_shape"))), c.like(gradient, "rstd")
	normalized, batch := c.like(gradient, "input").Sub(c.like(gradient, "mean")).Mul(rstd), ir.Axes(gradient.Rank(), axes)
	input := normGradient(gradient.Affine(c.tensor("weight"), array{}), normalized, rstd, axes...)
	return []array{input, gradient.Mul(normalized).Sum(batch...), gradient.Sum(batch...)}
}

func groupNormBackward(c *call) any {
	gradient := c.inexact()
	rstd, others := c.like(gradient, "rstd").Unsqueeze(2), ir.Axes(gradient.Rank(), gradient.Axes(1))
	normalized := c.grouped(c.like(gradient, "input")).Sub(c.like(gradient, "mean").Unsqueeze(2)).Mul(rstd)
	input := normGradient(c.grouped(c.perChannel(gradient)), normalized, rstd, 2).Reshape(gradient.Sizes()...)
	return []array{input, gradient.Mul(normalized.Reshape(gradient.Sizes()...)).Sum(others...), gradient.Sum(others...)}
}
