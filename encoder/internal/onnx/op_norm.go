package onnx

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var normOps = table{
	"BatchNormalization": batchNorm,
	"InstanceNormalization": func(c *call) any {
		x := c.atLeast(0, 2).Wide()
		return perChannel(x.LayerNorm(x.Rank()-2, array{}, array{}, c.epsilon()), c.in(1), c.in(2)).To(c.in(0).DType)
	},
	"GroupNormalization": func(c *call) any {
		x, groups := c.atLeast(0, 2), c.count("num_groups")
		scale, shift := c.ranked(1, 1), c.ranked(2, 1)
		if c.version < 21 { // one for each group
			width := c.dim(x, 1).Div(c.dim(scale, 0)).Size()
			scale, shift = scale.Repeat(0, width), shift.Repeat(0, width)
		}
		return c.groupNorm(x, groups, scale, shift)
	},
	"LayerNormalization": func(c *call) any {
		x, count := c.normalizedAxes()
		y := x.LayerNorm(count, c.alongside(x, 1), c.alongside(x, 2), c.epsilon())
		if !c.wanted(1) && !c.wanted(2) {
			return y
		}
		axes := x.LastAxes(count)
		mean, variance, _ := x.Wide().Moments(axes...)
		stash := c.element("stash_type", tensor.F32)
		return []array{y, mean.To(stash).Unsqueeze(axes...), variance.Add(c.epsilon()).Rsqrt().To(stash).Unsqueeze(axes...)}
	},
	// ONNX Runtime's optimizer writes the second into the default domain.
	"RMSNormalization SimplifiedLayerNormalization": func(c *call) any {
		x, count := c.normalizedAxes()
		y := x.RMSNorm(count, c.alongside(x, 1), c.epsilon()).To(c.in(1).DType)
		if !c.wanted(1) {
			return y
		}
		axes := x.LastAxes(count)
		return []array{y, x.To(tensor.F32).Square().Mean(axes...).Add(c.epsilon()).Rsqrt().Unsqueeze(axes...)}
	},
	"LpNormalization": func(c *call) any {
		x, axis := c.in(0).Wide(), c.int("axis", -1)
		return divideUnlessZero(x, c.norm(x, func(x array) array { return x.Sum(axis) }).Across(x, axis)).To(c.in(0).DType)
	},
	"MeanVarianceNormalization": func(c *call) any {
		x, axes := c.in(0).Wide(), either(c.has("axes"), c.ints("axes"), []int{0, 2, 3})
		if len(axes) == 0 {
			axes = ir.Axes(x.Rank())
		}
		_, variance, centered := x.Moments(axes...)
		return centered.Div(variance.Sqrt().Add(c.float("epsilon", 1e-9)).Across(x, axes...)).To(c.in(0).DType)
	},
	"LRN": func(c *call) any {
		x, size := c.atLeast(0, 2).Wide(), c.count("size")
		squares := x.Square().Pad(1, ir.Static((size-1)/2), ir.Static(size/2), 0)
		window := slices.Repeat([]ir.Size{one}, x.Rank())
		window[1] = ir.Static(size)
		energy := squares.Pool(ir.OpAdd, window,
			ir.Motion{}).Mul(c.float("alpha", 1e-4) / float64(size)).Add(c.float("bias", 1))
		return x.Mul(energy.Pow(-c.float("beta", 0.75))).To(c.in(0).DType)
	},
}

func (c *call) epsilon() float64 { return c.float("epsilon", 1e-5) }

func divideUnlessZero(x, norms array) array { return norms.Eq(0).Where(x, x.Div(norms)) }

// normalizedAxes returns the input, and how many of its last axes are normalized together.
func (c *call) normalizedAxes() (array, int) {
	x := c.in(0)
	return x, x.Rank() - x.Axis(c.int("axis", -1))
}

// alongside returns an optional input that broadcasts to x.
func (c *call) alongside(x array, i int) array { return c.stretchDynamic(c.opt(i), c.dims(x)) }

func perChannel(x, scale, shift array) array { return x.Affine(scale.Along(x, 1), shift.Along(x, 1)) }

func (c *call) groupNorm(x array, groups int, scale, shift array) array {
	dims := c.dims(x)
	grouped := c.reshape(x.Wide(), dims[0], c.number(groups), c.sym.Product(dims[1:]).Div(groups))
	return perChannel(c.reshape(grouped.LayerNorm(1, array{}, array{}, c.epsilon()), dims...), scale, shift).To(x.DType)
}

// batchNorm is one scale and one shift, which the planner folds into a convolution before it.
func batchNorm(c *call) any {
	x := c.atLeast(0, 1).Wide()
	if x.Rank() == 1 {
		x = x.Unsqueeze(1)
	}
	operand := func(i int) array { return c.in(i).To(x.DType) }
	mean, variance := operand(3), operand(4)
	// Before opset 9, the statistics may be for each element of a sample.
	axes := ir.Axes(x.Rank(), []int{0})[:min(mean.Rank(), x.Rank()-1)]
	var running []array
	if c.flag("training_mode") || c.version < 14 && c.wanted(1) {
		momentum := c.float("momentum", 0.9)
		blend := func(i int, batch array) array {
			return operand(i).Mul(momentum).Add(batch.Mul(1 - momentum)).To(c.in(i).DType)
		}
		mean, variance, _ = x.Moments(ir.Axes(x.Rank(), axes)...)
		running = []array{blend(3, mean), blend(4, variance), mean, variance}
	}
	scale := variance.Add(c.epsilon()).Rsqrt().Mul(operand(1))
	y := x.Affine(scale.Along(x, axes...), operand(2).Sub(mean.Mul(scale)).Along(x, axes...))
	return append([]array{c.reshape(y.To(c.in(0).DType), c.dims(c.in(0))...)}, running...)
}
