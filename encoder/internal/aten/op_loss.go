package aten

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var lossOps = table{
	"mse_loss":         loss(func(_ *call, x, y array) array { return x.Sub(y).Square() }),
	"l1_loss":          loss(func(_ *call, x, y array) array { return x.Sub(y).Abs() }),
	"huber_loss":       loss(func(c *call, x, y array) array { return smoothL1(x.Sub(y), c.float("delta")).Mul(c.float("delta")) }),
	"smooth_l1_loss":   loss(func(c *call, x, y array) array { return smoothL1(x.Sub(y), c.float("beta")) }),
	"soft_margin_loss": loss(func(_ *call, x, y array) array { return logSigmoid(x.Mul(y)).Neg() }),
	"binary_cross_entropy": loss(func(c *call, x, y array) array {
		c.require(x.Ge(0).And(x.Le(1)), "an element of the input is not between 0 and 1")
		c.require(y.Ge(0).And(y.Le(1)), "an element of the target is not between 0 and 1")
		return y.Sub(1).Mul(x.Neg().Log1p().Max(-100)).Sub(y.Mul(x.Log().Max(-100))).Affine(c.tensor("weight"), array{})
	}),
	"binary_cross_entropy_with_logits": loss(func(c *call, x, y array) array {
		log := logSigmoid(x)
		if c.has("pos_weight") {
			log = log.Mul(c.like(x, "pos_weight").Sub(1).Mul(y).Add(1))
		}
		return y.From(1).Mul(x).Sub(log).Affine(c.tensor("weight"), array{})
	}),
	"kl_div": loss(func(c *call, x, y array) array {
		if c.flag("log_target") {
			return y.Exp().Mul(y.Sub(x))
		}
		return timesLog(y, y, y.Log()).Sub(y.Mul(x))
	}),
	"poisson_nll_loss": loss(poissonLoss),
	"hinge_embedding_loss": loss(func(c *call, x, y array) array {
		return y.Ne(1).Where(x.From(c.float("margin")).Max(0), 0).Add(y.Ne(-1).Where(x, 0))
	}),
	"margin_ranking_loss": loss(func(c *call, x, y array) array {
		return y.Sub(x).Mul(c.like(x, "target")).Add(c.float("margin")).Max(0)
	}),
	"cosine_embedding_loss": loss(func(c *call, x, y array) array {
		energy := func(x array) array { return x.Square().Sum(-1).Add(1e-12) }
		cosine, target := x.Mul(y).Sum(-1).Div(energy(x).Mul(energy(y)).Sqrt()), c.like(x, "target")
		return target.Eq(1).Where(cosine.From(1), target.Eq(-1).Where(cosine.Sub(c.float("margin")).Max(0), 0))
	}),
	"triplet_margin_loss": loss(func(c *call, anchor, positive array) array {
		negative := c.like(anchor, "negative")
		far := c.distance(anchor, negative)
		if c.flag("swap") {
			far = far.Min(c.distance(positive, negative))
		}
		return c.distance(anchor, positive).Sub(far).Add(c.float("margin")).Max(0)
	}),
	"multi_margin_loss": multiMarginLoss,
	"multilabel_margin_loss multilabel_margin_loss_forward": multiLabelMarginLoss,

	"nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward": func(c *call) any { return c.classLoss(c.inexact()) },

	"cross_entropy_loss": crossEntropy,
}

const noReduction, meanReduction = 0, 1

// reduced applies reduction: none, the sum over a total weight, or the sum.
func (c *call) reduced(losses, total array) array {
	switch c.int("reduction") {
	case noReduction:
		return losses
	case meanReduction:
		return losses.ReduceAll(ir.OpAdd).Div(total)
	}
	return losses.ReduceAll(ir.OpAdd)
}

func (c *call) averaged(losses array) array { return c.reduced(losses, losses.Like(losses.Elements())) }

// loss reduces a function of the first two arguments.
func loss(f func(c *call, x, y array) array) lowering {
	return func(c *call) any {
		x, y := c.pair(floats)
		return c.averaged(f(c, x, y))
	}
}

func smoothL1(difference array, beta float64) array {
	d := difference.Abs()
	return d.Lt(beta).Where(d.Square().Mul(0.5).Div(beta), d.Sub(0.5*beta))
}

func poissonLoss(c *call, x, y array) array {
	losses := x.Exp().Sub(y.Mul(x))
	if !c.flag("log_input") {
		losses = x.Sub(y.Mul(x.Add(c.float("eps")).Log()))
	}
	if c.flag("full") {
		stirling := y.Mul(y.Log()).Sub(y).Add(y.Mul(2 * math.Pi).Log().Mul(0.5))
		return losses.Add(y.Gt(1).Where(stirling, 0))
	}
	return losses
}

func classAxis(x array) int { return min(x.Rank()-1, 1) }

// classWeights returns the weight of each class, with the shape of x.
func (c *call) classWeights(x array) array {
	if !c.has("weight") {
		return x.Filled(1)
	}
	return c.like(x, "weight").Along(x, classAxis(x))
}

// atTarget returns the element of x for the class of each sample.
func atTarget(x, target array) array {
	axis := classAxis(x)
	return x.TakeAlong(axis, trimmed(target, x.Rank()-1).Unsqueeze(axis)).Squeeze(axis)
}

// classLoss returns the negative log likelihood of class numbers, and their total weight.
func (c *call) classLoss(logs array) []array {
	axis, weights := classAxis(logs), c.classWeights(logs)
	target := trimmed(c.tensor("target").To(tensor.I64), logs.Rank()-1)
	counted := target.Ne(c.size("ignore_index"))
	target = counted.Where(target, 0).Checked(logs.Dim(axis))
	weight := counted.Where(atTarget(weights, target), 0)
	losses := atTarget(logs, target).Mul(weight)
	if smoothing := c.floatOr("label_smoothing", 0); smoothing > 0 {
		losses = losses.Mul(1 - smoothing).Add(logs.Mul(weights).Mean(axis).Mul(smoothing))
	}
	total := weight.ReduceAll(ir.OpAdd)
	return []array{c.reduced(counted.Where(losses.Neg(), 0), total), total}
}

func crossEntropy(c *call) any {
	x := c.inexact()
	axis := classAxis(x)
	logs := x.LogSoftmax(axis)
	if !c.tensor("target").DType.IsFloat() {
		return c.classLoss(logs)
	}
	smoothing := x.Like(c.float("label_smoothing"))
	probabilities := c.like(x, "target").Mul(smoothing.From(1)).Add(smoothing.Div(x.Dim(axis)))
	return c.averaged(logs.Mul(probabilities).Mul(c.classWeights(x)).Sum(axis).Neg())
}

func multiMarginLoss(c *call) any {
	x := c.inexact().AtLeast(2)
	target := c.tensor("target").Flat().Checked(x.Dim(1)).To(tensor.I64)
	margins := raise(x.Sub(atTarget(x, target).Unsqueeze(1)).Add(c.float("margin")).Max(0), c.float("p"))
	others := x.Positions(1).Ne(target.Unsqueeze(1))
	return c.averaged(others.Where(margins, 0).Mean(1).Mul(atTarget(c.classWeights(x), target)))
}

// labelMargins reads each row of labels up to the first negative one. It returns them, which classes
// they are, and the margin [sample, label, class] by which each other class is too close to each label.
func (c *call) labelMargins(x array) (labels, isLabel, margins array) {
	labels = c.tensor("target").AtLeast(2)
	listed := labels.Ge(0).Cumulative(ir.OpAnd, 1)
	labels = listed.Where(labels.Within(ir.Static(-1), x.Dim(1)), -1)
	isLabel = listed.Filled(0).ScatterAlong(1, labels, listed, lower.Replace)
	margins = x.Unsqueeze(1).Sub(x.TakeAlong(1, labels).Unsqueeze(2)).Add(1).Max(0)
	return labels, isLabel, listed.Unsqueeze(2).And(isLabel.Not().Unsqueeze(1)).Where(margins, 0)
}

func multiLabelMarginLoss(c *call) any {
	_, isLabel, margins := c.labelMargins(c.inexact().AtLeast(2))
	losses := trimmed(margins.Sum(1).Mean(1), max(c.self().Rank()-1, 0))
	return []array{c.averaged(losses), isLabel.Reshape(c.tensor("target").Sizes()...)}
}
