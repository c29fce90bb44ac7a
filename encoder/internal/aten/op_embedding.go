package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var embeddingOps = table{
	"embedding": func(c *call) any { return c.lookUp() },
	"embedding_bag _embedding_bag _embedding_bag_forward_only": embeddingBag,
	"embedding_dense_backward": func(c *call) any {
		rows, gradient := c.size("num_weights"), c.inexact()
		indices := c.checked(c.tensor("indices"), rows)
		if c.flag("scale_grad_by_freq") {
			gradient = gradient.Div(tally(indices, rows, gradient.Like(1)).Take(0, indices).Unsqueeze(-1))
		}
		total := gradient.Like(0).Expand(rows, gradient.Dim(-1))
		return total.Scatter(total.OnAxis(0, indices.Eq(c.size("padding_idx")).Where(-1, indices)), gradient, ir.OpAdd)
	},
	"embedding_renorm_": func(c *call) any {
		weight := c.inexact()
		index := weight.OnAxis(0, c.wrapped(c.tensor("indices").Flat(), weight.Dim(0)))
		return weight.Scatter(index, limitNorms(weight.Gather(index), 0, c.float("norm_type"), c.float("max_norm")), lower.Replace)
	},
}

func (c *call) lookUp() array {
	weight := c.self()
	return weight.Take(0, c.checked(c.tensor("indices"), weight.Dim(0)))
}

// embeddingBag gives the first result only. The others serve the backward pass, and differ between devices.
func embeddingBag(c *call) any {
	const sum, mean, greatest = 0, 1, 2
	indices, offsets, rows := c.tensor("indices").Flat(), c.tensor("offsets"), c.lookUp().Wide().Flatten(0, -2)
	n, bags := indices.Dim(0), offsets.Dim(0)
	if c.flag("include_last_offset") {
		bags = c.SubSize(bags, one)
	}
	bag := c.segments(c.checked(offsets, c.AddSize(n, one)).Slice(0, zero, bags), n).Sub(1)
	if c.has("padding_idx") {
		padding := c.size("padding_idx") // to the underscored operators, -1 means none
		if c.operator.base == "embedding_bag" {
			padding = c.fromEnd(padding, c.self().Dim(0))
		}
		bag = indices.Eq(padding).Where(-1, bag)
	}
	if c.has("per_sample_weights") {
		rows = rows.Mul(c.like(rows, "per_sample_weights").Flat().Unsqueeze(1))
	}
	pooled := func(op ir.Op) array {
		initial := rows.Identity(op).Expand(bags, rows.Dim(1))
		return initial.Scatter(initial.OnAxis(0, bag), rows, op)
	}
	counts := tally(bag, bags, rows.Like(1)).Unsqueeze(1)
	switch c.int("mode") {
	case sum:
		return pooled(ir.OpAdd)
	case mean:
		return pooled(ir.OpAdd).Div(counts.Max(1))
	case greatest:
		return counts.To(tensor.Bool).Where(pooled(ir.OpMax), 0)
	}
	c.Failf("mode: expected 0, 1 or 2, found %d", c.int("mode"))
	return nil
}
