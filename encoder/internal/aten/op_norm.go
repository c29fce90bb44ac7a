package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var normOps = table{
	"batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_functional": func(c *call) any {
		return c.batchNorm(c.flag("training"))
	},
	"_native_batch_norm_legit_no_training _batch_norm_no_update": func(c *call) any { return c.batchNorm(false) },
	"_batch_norm_with_update":                                    func(c *call) any { return append(c.batchNorm(true)[:3], c.typed(int64(0), tensor.U8).Expand(zero)) },

	"instance_norm":                instanceNorm,
	"layer_norm native_layer_norm": layerNorm,
	"group_norm native_group_norm": groupNorm,
	"rms_norm": func(c *call) any {
		x, epsilon := c.self(), 0x1p-23
		if x.DType == tensor.F64 {
			epsilon = 0x1p-52
		}
		return x.RMSNorm(len(c.list("normalized_shape")), c.tensor("weight"), c.floatOr("eps", epsilon))
	},
	"native_layer_norm_backward": layerNormBackward,
	"native_group_norm_backward": groupNormBackward,

	"_weight_norm _weight_norm_interface": func(c *call) any {
		v, g := c.pair(floats)
		axes := ir.Axes(v.Rank(), []int{c.int("dim")}) // -1 stands for no axis
		norms := pNorm(2)(v, axes...).Unsqueeze(axes...)
		return []array{v.Mul(g.Div(norms)), norms}
	},
	"renorm": func(c *call) any { return limitNorms(c.inexact(), c.int("dim"), c.float("p"), c.float("maxnorm")) },

	"cosine_similarity": func(c *call) any {
		p, axis := lower.Broadcast(c.operands(floats, c.args[:2]...)...), c.int("dim")
		unit := each(p, func(x array) array {
			x = x.AtLeast(1)
			return x.Div(pNorm(2)(x, axis).Max(c.float("eps")).Across(x, axis))
		})
		return unit[0].Mul(unit[1]).Sum(axis)
	},
	"dist":              func(c *call) any { x, y := c.pair(floats); return pNorm(c.float("p"))(x.Sub(y).Flat(), 0) },
	"pairwise_distance": func(c *call) any { return c.keep(c.distance(c.pair(floats)), -1) },
	"cdist _cdist_forward": func(c *call) any {
		x, y := c.pair(floats)
		return pNorm(c.float("p"))(x.Unsqueeze(-2).Sub(y.Unsqueeze(-3)), -1)
	},
	"pdist _pdist_forward": func(c *call) any {
		x := c.inexact()
		n := x.Dim(0)
		above := c.side(n, n, ir.GT, zero)
		pairs := c.unravel(above, c.compact(above, c.DivSize(c.MulSize(n, c.SubSize(n, one)), two)))
		return pNorm(c.float("p"))(x.Take(0, pairs[0]).Sub(x.Take(0, pairs[1])), -1)
	},
}

func (c *call) distance(x, y array) array {
	return pNorm(c.float("p"))(x.Sub(y).Add(c.float("eps")).AtLeast(1), -1)
}

// limitNorms scales down the slices along an axis whose norm is above the limit.
func limitNorms(x array, axis int, p, limit float64) array {
	norms := pNorm(p)(x, ir.Axes(x.Rank(), x.Axes(axis))...)
	return x.Mul(norms.Gt(limit).Where(norms.Add(1e-7).Reciprocal().Mul(limit), 1).To(x.DType).Along(x, axis))
}

func (c *call) rstd(variance array) array { return variance.Add(c.float("eps")).Rsqrt() }

// perChannel applies the optional weight and bias along axis 1.
func (c *call) perChannel(x array) array {
	return x.Affine(c.tensor("weight").Along(x, 1), c.tensor("bias").Along(x, 1))
}

// fixedNorm normalizes by the running statistics. It is one scale and one shift, which the planner folds into a convolution before it.
func (c *call) fixedNorm(x array) array {
	scale := c.rstd(c.like(x, "running_var")).Affine(c.tensor("weight"), array{})
	shift := c.like(x, "running_mean").Mul(scale).Neg().Affine(array{}, c.tensor("bias"))
	return x.Affine(scale.Along(x, 1), shift.Along(x, 1))
}

// batchNorm returns the result, the batch's mean and 1 / deviation, and the new running statistics.
func (c *call) batchNorm(training bool) []array {
	x := c.inexact()
	if !training {
		results := []array{c.fixedNorm(x), {}, {}, c.tensor("running_mean"), c.tensor("running_var")}
		for i := 1; i < 3 && i < len(c.outputs); i++ {
			results[i] = x.Like(0).Expand(c.recordedSizes(i)...)
		}
		return results
	}
	axes := ir.Axes(x.Rank(), x.Axes(1))
	mean, variance, centered := x.Moments(axes...)
	y := c.perChannel(centered.Mul(c.rstd(variance).Along(x, 1)))
	return append([]array{y, mean, c.rstd(variance)}, c.track(mean, variance, x.Count(axes...))...)
}

// track moves the running statistics, if there are any, toward those of n samples.
func (c *call) track(mean, variance array, n ir.Size) []array {
	var updated []array
	for i, sample := range []array{mean, variance.Mul(n).Div(c.SubSize(n, one))} {
		if running, ok := c.arg([]string{"running_mean", "running_var"}[i]).(*alias); ok {
			momentum := c.float("momentum")
			next := running.read().To(sample.DType).Mul(1 - momentum).Add(sample.Mul(momentum))
			if updated = append(updated, next); c.operator.base != "_native_batch_norm_legit_functional" {
				running.write(next)
			}
		}
	}
	return updated
}

func instanceNorm(c *call) any {
	x := c.inexact()
	if !c.flag("use_input_stats") {
		return c.fixedNorm(x)
	}
	axes := x.LastAxes(x.Rank() - 2)
	mean, variance, _ := x.Moments(axes...)
	c.track(mean.Mean(0), variance.Mean(0), x.Count(axes...))
	return c.perChannel(x.LayerNorm(len(axes), array{}, array{}, c.float("eps")))
}

func layerNorm(c *call) any {
	x, count := c.self(), len(c.list("normalized_shape"))
	y := x.LayerNorm(count, c.tensor("weight"), c.tensor("bias"), c.float("eps"))
	if !c.wanted(1) && !c.wanted(2) {
		return y
	}
	axes := x.LastAxes(count)
	mean, variance, _ := x.Wide().Moments(axes...)
	return []array{y, mean.Unsqueeze(axes...), c.rstd(variance).Unsqueeze(axes...)}
}

// grouped returns x as [batch, group, the rest].
func (c *call) grouped(x array) array {
	groups := c.size("num_groups", "group")
	return x.Reshape(x.Dim(0), groups, c.DivSize(x.Count(x.LastAxes(x.Rank()-1)...), groups))
}

func groupNorm(c *call) any {
	x := c.inexact()
	groups := c.grouped(x)
	y := c.perChannel(groups.LayerNorm(1, array{}, array{}, c.float("eps")).Reshape(x.Sizes()...))
	if !c.wanted(1) && !c.wanted(2) {
		return y
	}
	mean, variance, _ := groups.Moments(2)
	return []array{y, mean, c.rstd(variance)}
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
