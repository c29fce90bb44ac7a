package onnx

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var attentionOps = table{
	"Attention": attend,
	"RotaryEmbedding": func(c *call) any {
		cos, sin := c.in(1), c.in(2)
		if c.given(3) {
			cos, sin = angles(cos, sin, c.in(3))
		}
		return c.rotateInput(cos, sin, c.int("num_heads", 0))
	},
}

var previewOps = table{"FlexAttention": flexAttention}

// rotateInput rotates the first input, which has so many heads if they are merged.
func (c *call) rotateInput(cos, sin array, heads int) array {
	x := c.ranked(0, 3, 4)
	if width := c.int("rotary_embedding_dim", 0); width > 0 {
		cos, sin = cos.Slice(-1, zero, ir.Static(width/2)), sin.Slice(-1, zero, ir.Static(width/2))
	}
	if x.Rank() == 4 {
		return c.rotate(x, cos, sin, c.flag("interleaved"))
	}
	c.Need(heads > 0, "expected num_heads to be positive, found %d", heads)
	return mergeHeads(c.rotate(c.heads(x, heads), cos, sin, c.flag("interleaved")))
}

func attend(c *call) any {
	const mask, pastKey, pastValue, validKeys = 3, 4, 5, 6
	rank := c.ranked(0, 3, 4).Rank()
	a := &attention{call: c, query: c.in(0), key: c.ranked(1, rank), value: c.ranked(2, rank)}
	if rank == 3 {
		a.query = c.heads(a.query, c.count("q_num_heads"))
		a.key = c.heads(a.key, c.count("kv_num_heads"))
		a.value = c.heads(a.value, c.count("kv_num_heads"))
	}
	a.key, a.value = afterPast(c.opt(pastKey), a.key), afterPast(c.opt(pastValue), a.value)

	offset := c.number(0).Scalar()
	switch {
	case c.given(pastKey):
		offset = c.dim(c.in(pastKey), 2).Scalar()
	case c.given(validKeys):
		offset = c.in(validKeys).Sub(a.query.Dim(2))
		a.see(c.binary(a.keyPositions(), array.Lt, perSample(c.in(validKeys))))
	}
	a.limit(offset, c.int("left_window_size", -1), either(c.flag("is_causal"), 0, c.int("right_window_size", -1)))
	if c.given(mask) {
		// A mask may stop short of the keys, and hides the rest.
		given := c.atLeast(mask, 1)
		missing := c.dim(a.key, 2).Sub(c.dim(given, -1)).Size()
		if given.DType == tensor.Bool {
			a.see(given.Pad(-1, zero, missing, 0))
		} else {
			a.addBias(given.To(a.query.DType).Pad(-1, zero, missing, -inf))
		}
	}

	y := a.emit()
	if rank == 3 {
		y = mergeHeads(y)
	}
	if !c.wanted(3) {
		return []array{y, a.key, a.value}
	}
	stage := c.int("qk_matmul_output_mode", 0)
	c.Need(rawScores <= stage && stage <= attentionWeights, "expected qk_matmul_output_mode to be 0 to 3, found %d", stage)
	if stage == cappedScores && c.version < 25 && c.float("softcap", 0) == 0 {
		stage = maskedScores // what mode 1 meant when these opsets came out; with no cap it would otherwise repeat mode 0
	}
	return []array{y, a.key, a.value, a.stages()[stage].To(y.DType)}
}

func flexAttention(c *call) any {
	a := &attention{call: c, query: c.ranked(0, 4), key: c.ranked(1, 4), value: c.ranked(2, 4)}
	modified := func(name string, x array) array {
		if !c.has(name) {
			return x
		}
		return c.tensor(ir.At(c.subgraph(c.graph(name), []value{x}), 0))
	}
	scores := a.stages()[rawScores]
	scores = modified("score_mod", scores.To(c.element("softmax_precision", scores.DType)))
	return a.weigh(modified("prob_mod", scores.Softmax(-1)))
}
