package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var embeddingOps = table{
	"embedding": func(c *call) any { return c.lookUp() },
	"embedding_bag _embedding_bag _embedding_bag_forward_only": embeddingBag,
	"embedding_dense_backward embedding_backward": func(c *call) any {
		rows, gradient := c.size("num_weights"), c.inexact()
		indices := c.tensor("indices").Checked(rows)
		if c.flag("scale_grad_by_freq") {
			gradient = gradient.Div(indices.Tally(rows, gradient.Like(1)).Take(0, indices).Unsqueeze(-1))
		}
		total := gradient.Like(0).Expand(rows, gradient.Dim(-1))
		return total.Scatter(total.OnAxis(0, indices.Eq(c.size("padding_idx")).Where(-1, indices)), gradient, ir.OpAdd)
	},
	"_embedding_bag_backward _embedding_bag_dense_backward": embeddingBagBackward,
	"_embedding_bag_per_sample_weights_backward": func(c *call) any {
		gradient, indices := c.inexact(), c.tensor("indices").Flat()
		bag := c.bags(indices, gradient.Dim(0))
		products := c.like(gradient, "weight").Take(0, indices).Mul(gradient.Take(0, bag)).Sum(1)
		return bag.Lt(0).Where(0, products)
	},
	"embedding_renorm_": func(c *call) any {
		weight := c.inexact()
		index := weight.OnAxis(0, c.tensor("indices").Flat().Wrapped(weight.Dim(0)))
		return weight.Scatter(index, limitNorms(weight.Gather(index), 0, c.float("norm_type"), c.float("max_norm")), lower.Replace)
	},
}

func (c *call) lookUp() array {
	weight := c.self()
	return weight.Take(0, c.tensor("indices").Checked(weight.Dim(0)))
}

// The modes of embedding_bag.
const sumOfBag, meanOfBag, maxOfBag = 0, 1, 2

// bags returns the bag of each index, or -1 for padding.
func (c *call) bags(indices array, count ir.Size) array {
	var bag array
	if n := indices.Dim(0); c.has("offsets") {
		offsets := c.tensor("offsets").Checked(c.AddSize(n, one))
		c.require(offsets.Slice(0, zero, c.MinSize(offsets.Dim(0), one)).Eq(0), "the first offset is not 0")
		bag = c.segments(offsets.Slice(0, zero, count), n).Sub(1)
	} else {
		bag = c.tensor("offset2bag").To(tensor.I64)
	}
	if !c.has("padding_idx") {
		return bag
	}
	padding := c.size("padding_idx") // to the underscored operators, -1 means none
	if c.operator.base == "embedding_bag" {
		padding = c.fromEnd(padding, c.self().Dim(0))
	}
	return indices.Eq(padding).Where(-1, bag)
}

// embeddingBag returns the pooled rows, then what the backward pass needs: the bag of
// each index, the size of each bag, and the index that gave each greatest element.
func embeddingBag(c *call) any {
	indices, rows := c.tensor("indices").Flat(), c.lookUp().Wide().Flatten(0, -2)
	count := c.tensor("offsets").Dim(0)
	if c.flag("include_last_offset") {
		count = c.SubSize(count, one)
	}
	bag := c.bags(indices, count)
	if c.has("per_sample_weights") {
		rows = rows.Mul(c.like(rows, "per_sample_weights").Flat().Unsqueeze(1))
	}
	pool := func(rows array, op ir.Op) array {
		initial := rows.Identity(op).Expand(count, rows.Dim(1))
		return initial.Scatter(initial.OnAxis(0, bag), rows, op)
	}
	sizes := bag.Tally(count, bag.Like(1))
	filled := sizes.Gt(0).Unsqueeze(1)
	results := []array{{}, bag, sizes, sizes}
	switch mode := c.int("mode"); mode {
	case sumOfBag:
		results[0] = pool(rows, ir.OpAdd)
	case meanOfBag:
		results[0] = pool(rows, ir.OpAdd).Div(sizes.Max(1).To(rows.DType).Unsqueeze(1))
	case maxOfBag:
		results[0] = filled.Where(pool(rows, ir.OpMax), 0)
		if c.wanted(3) {
			first := pool(rows.Eq(results[0].Take(0, bag)).Where(rows.Positions(0), inf), ir.OpMin)
			results[3] = filled.Where(indices.Take(0, first), 0)
		}
	default:
		c.Failf("mode: expected 0, 1 or 2, found %d", mode)
	}
	for i := 1; i < len(results); i++ {
		if c.wanted(i) {
			results[i] = c.fitted(results[i], i)
		}
	}
	return results
}

// fitted cuts or pads a result to the static sizes that export recorded, where those differ between devices.
func (c *call) fitted(x array, result int) array {
	recorded := c.result(result)
	c.needRank(x, recorded.Rank())
	for axis, size := range recorded.Shape {
		if size != ir.Dynamic {
			x = x.Pad(axis, zero, c.SubSize(ir.Static(size), x.Dim(axis)), 0)
		}
	}
	return x
}

func embeddingBagBackward(c *call) any {
	gradient, indices, rows := c.inexact(), c.tensor("indices").Flat(), c.size("num_weights")
	bag := c.bags(indices, gradient.Dim(0))
	sizes := bag.Tally(gradient.Dim(0), gradient.Like(1)).Unsqueeze(1)
	total := gradient.Like(0).Expand(rows, gradient.Dim(1))
	switch c.int("mode") {
	case maxOfBag:
		winners := sizes.Gt(0).Where(c.tensor("maximum_indices").To(tensor.I64), -1)
		return total.ScatterAlong(0, winners, gradient, ir.OpAdd)
	case meanOfBag:
		gradient = gradient.Div(sizes)
	}
	shares := gradient.Take(0, bag)
	if c.has("per_sample_weights") {
		shares = shares.Mul(c.like(shares, "per_sample_weights").Flat().Unsqueeze(1))
	}
	if c.flag("scale_grad_by_freq") {
		shares = shares.Div(indices.Tally(rows, shares.Like(1)).Take(0, indices).Unsqueeze(1))
	}
	return total.Scatter(total.OnAxis(0, bag.Lt(0).Where(-1, indices.To(tensor.I64))), shares, ir.OpAdd)
}
