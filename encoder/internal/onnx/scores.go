package onnx

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// What ONNX-ML's models share. Its specification says little about the case of two classes, so these follow ONNX Runtime.

// features returns the first input as [rows, features].
func (c *call) features(dtype tensor.DType) array { return c.ranked(0, 1, 2).AtLeast(2).To(dtype) }

// classLabels returns the labels that an attribute has.
func (c *call) classLabels(name string) array {
	c.Need(len(c.texts("classlabels_strings")) == 0,
		"the class labels are strings, and %s; train the model on integer labels", noStrings)
	c.Need(len(c.int64s(name)) > 0, "the attribute %s is missing", name)
	return lower.Vector(c.Builder, tensor.I64, c.int64s(name))
}

// best returns the label of the first greatest score of each row.
func best(labels, scores array) array {
	_, class := scores.Extreme(ir.OpMax, 1)
	return labels.Take(0, class)
}

// transforms are in the order of their numbers.
var transforms = []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}

func (c *call) postTransform() string { return c.choice("post_transform", transforms...) }

// transformScores turns scores [rows, classes] into probabilities.
func transformScores(scores array, transform string) array {
	switch transform {
	case "SOFTMAX":
		return scores.Softmax(1)
	case "LOGISTIC":
		return scores.Logistic()
	case "SOFTMAX_ZERO":
		return scores.Abs().Gt(1e-7).Where(scores, -inf).Softmax(1)
	case "PROBIT":
		return scores.Mul(2).Sub(1).Through(lower.ErfInv).Mul(math.Sqrt2)
	}
	return scores
}

// regression is transformScores for the targets of a regressor. A single one is never normalized.
func regression(targets array, transform string) array {
	if targets.Shape[1] == 1 && transform != "PROBIT" {
		return targets
	}
	return transformScores(targets, transform)
}

// bothClasses makes two columns of the score [rows, 1] of the second class,
// which is a probability or else a margin around 0.
func bothClasses(score array, transform string, probability bool) array {
	switch {
	case transform == "PROBIT":
		return transformScores(lower.Concat(1, score.From(1), score), transform)
	case probability && transform != "LOGISTIC":
		return lower.Concat(1, score.From(1), score)
	}
	return transformScores(lower.Concat(1, score.Neg(), score), either(transform == "LOGISTIC", transform, "NONE"))
}
