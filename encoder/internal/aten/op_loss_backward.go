package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var lossBackwardOps = table{
	"mse_loss_backward": lossSlope(func(_ *call, x, y array) array { return x.Sub(y).Mul(2) }),
	"huber_loss_backward": lossSlope(func(c *call, x, y array) array {
		return x.Sub(y).Clamp(-c.float("delta"), c.float("delta"))
	}),
	"smooth_l1_loss_backward": lossSlope(func(c *call, x, y array) array {
		d := x.Sub(y)
		return d.Abs().Ge(c.float("beta")).Where(sign(d), d.Div(c.float("beta")))
	}),
	"soft_margin_loss_backward": lossSlope(func(_ *call, x, y array) array { return x.Mul(y).Neg().Logistic().Mul(y).Neg() }),
	"binary_cross_entropy_backward": lossSlope(func(c *call, x, y array) array {
		return x.Sub(y).Div(x.Mul(x.From(1)).Max(1e-12)).Affine(c.tensor("weight"), array{})
	}),
	"nll_loss_backward nll_loss2d_backward": byInput(classLossBackward),
	"multi_margin_loss_backward":            byInput(multiMarginBackward),
	"multilabel_margin_loss_backward":       byInput(multiLabelMarginBackward),
}

// unreduced returns the gradient of each loss, given that of their reduction and what a mean divides by.
func (c *call) unreduced(gradient array, total lower.Operand) array {
	if c.int("reduction") == meanReduction {
		return gradient.Div(total)
	}
	return gradient
}

// lossSlope serves a loss of each element, given its derivative by the input.
func lossSlope(slope func(c *call, x, target array) array) lowering {
	return byInput(func(c *call, gradient, x array) array {
		slopes := slope(c, x, c.like(x, "target"))
		return slopes.Mul(c.unreduced(gradient, slopes.Elements()))
	})
}

func classLossBackward(c *call, gradient, x array) array {
	axis := x.Axis(classAxis(x))
	target := trimmed(c.tensor("target").To(tensor.I64), x.Rank()-1).Unsqueeze(axis)
	gradient = c.unreduced(gradient, c.like(x, "total_weight"))
	if gradient.Rank() > 0 && x.Rank() > 1 {
		gradient = gradient.Unsqueeze(axis)
	}
	chosen := x.Positions(axis).Eq(target).And(target.Ne(c.size("ignore_index")))
	return chosen.Where(c.classWeights(x).Mul(gradient).Neg(), 0)
}

// perMargin returns, as a column, the gradient of each margin that a row of x averages over its classes.
func (c *call) perMargin(gradient, x array) array {
	return c.unreduced(gradient, x.Dim(0)).Div(x.Dim(1)).Flat().Unsqueeze(1)
}

func multiMarginBackward(c *call, gradient, input array) array {
	x := input.AtLeast(2)
	target := c.tensor("target").Flat().Checked(x.Dim(1)).To(tensor.I64)
	margins := x.Sub(atTarget(x, target).Unsqueeze(1)).Add(c.float("margin"))
	others := x.Positions(1).Ne(target.Unsqueeze(1))
	slopes := others.And(margins.Gt(0)).Where(either(c.is("p", 1), margins.Like(1), margins.Mul(2)), 0)
	slopes = others.Where(slopes, slopes.Sum(1).Unsqueeze(1).Neg())
	weights := atTarget(c.classWeights(x), target).Unsqueeze(1)
	return slopes.Mul(weights).Mul(c.perMargin(gradient, x)).Reshape(input.Sizes()...)
}

func multiLabelMarginBackward(c *call, gradient, input array) array {
	x := input.AtLeast(2)
	labels, _, margins := c.labelMargins(x)
	active := margins.Gt(0).To(x.DType)
	slopes := active.Sum(1).ScatterAlong(1, labels, active.Sum(2).Neg(), ir.OpAdd)
	return slopes.Mul(c.perMargin(gradient, x)).Reshape(input.Sizes()...)
}
