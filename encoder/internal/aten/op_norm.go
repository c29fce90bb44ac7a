package aten

import (
	"strings"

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
	"rms_norm _fused_rms_norm":     rmsNorm,

	"_weight_norm _weight_norm_interface": func(c *call) any {
		v, g := c.pair(floats)
		axes := ir.Axes(v.Rank(), []int{c.int("dim")}) // -1 stands for no axis
		norms := pNorm(2)(v, axes...).Unsqueeze(axes...)
		return []array{v.Mul(g.Div(norms)), norms}
	},
	"norm_except_dim": func(c *call) any {
		v := c.inexact()
		if c.is("dim", -1) {
			return pNorm(c.float("pow"))(v.Flat(), 0)
		}
		axes := ir.Axes(v.Rank(), v.Axes(c.int("dim")))
		return pNorm(c.float("pow"))(v, axes...).Unsqueeze(axes...)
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
	"cdist _cdist_forward _euclidean_dist": func(c *call) any {
		x, y := c.pair(floats)
		return pNorm(c.floatOr("p", 2))(x.Unsqueeze(-2).Sub(y.Unsqueeze(-3)), -1)
	},
	"pdist _pdist_forward": func(c *call) any {
		x := c.inexact()
		pairs := c.combinations(x.Dim(0), 2, false)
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
			c.warnOfTraining("a norm uses the statistics of each batch, and changes its running ones")
			momentum := c.float("momentum")
			next := running.read().To(sample.DType).Mul(1 - momentum).Add(sample.Mul(momentum))
			if updated = append(updated, next); !strings.HasSuffix(c.operator.base, "_functional") {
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

func rmsNorm(c *call) any {
	x, count := c.self(), len(c.list("normalized_shape"))
	epsilon := c.floatOr("eps", either(x.DType == tensor.F64, 0x1p-52, 0x1p-23))
	y := x.RMSNorm(count, c.tensor("weight"), epsilon)
	if !c.wanted(1) {
		return y
	}
	axes := x.LastAxes(count)
	return []array{y, x.Wide().Square().Mean(axes...).Add(epsilon).Rsqrt().Unsqueeze(axes...)}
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
