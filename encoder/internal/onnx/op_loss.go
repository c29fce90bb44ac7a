package onnx

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var lossOps = table{
	"NegativeLogLikelihoodLoss": func(c *call) any { return c.likelihoodLoss(c.atLeast(0, 2)) },
	"SoftmaxCrossEntropyLoss": func(c *call) any {
		logProbabilities := c.atLeast(0, 2).LogSoftmax(1)
		return []array{c.likelihoodLoss(logProbabilities), logProbabilities}
	},
}

func (c *call) likelihoodLoss(logProbabilities array) array {
	x, targets := logProbabilities.Wide(), c.ranked(1, logProbabilities.Rank()-1).To(tensor.I64)
	counted := targets.Eq(targets)
	if c.has("ignore_index") {
		counted = targets.Ne(single(c, "ignore_index", c.int64s("ignore_index"), 0))
	}
	targets = c.wrapped(counted.Where(targets, 0), c.dim(x, 1))
	weights := counted.To(x.DType)
	if c.given(2) {
		weights = weights.Mul(c.ranked(2, 1).Wide().Take(0, targets))
	}
	losses := counted.Where(x.TakeAlong(1, targets.Unsqueeze(1)).Squeeze(1).Mul(weights).Neg(), 0)
	switch c.choice("reduction", "mean", "sum", "none") {
	case "mean":
		losses = losses.ReduceAll(ir.OpAdd).Div(weights.ReduceAll(ir.OpAdd))
	case "sum":
		losses = losses.ReduceAll(ir.OpAdd)
	}
	return losses.To(logProbabilities.DType)
}
