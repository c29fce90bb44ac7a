package onnx

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The attention operators of com.microsoft.
var transformerOps = table{
	"Attention": func(c *call) any {
		c.refuseInputs("a cache that is shared between past and present", 6)
		projected := c.plus(c.ranked(0, 3).Matmul(c.ranked(1, 2)), c.opt(2))
		return c.selfAttention(projected, c.opt(3), c.opt(4), c.opt(5))
	},
	"CausalConvWithState": causalConvolution,
	"LinearAttention":     linearAttention,
	"MultiHeadAttention":  multiHeadAttention,
	"GroupQueryAttention": groupQueryAttention,
	"RotaryEmbedding": func(c *call) any {
		c.Need(c.float("scale", 1) == 1 && !c.flag("is_packed_batching"), "a scale and packed batches are not supported")
		x, positions := c.ranked(0, 3, 4), c.ranked(1, 0, 1, 2).To(tensor.I64)
		if positions.Rank() < 2 { // where the first position is
			positions = c.runs(positions.Reshape(one), c.dim(x, -2))
		}
		cos, sin := angles(c.ranked(2, 2), c.ranked(3, 2), positions)
		heads := c.int("num_heads", 0)
		if heads == 0 && x.Rank() == 3 {
			heads = c.staticDim(x, 2) / max(2*c.staticDim(cos, 2), 1)
		}
		return c.rotateInput(cos, sin, heads)
	},
}

// maskKeys applies a mask in any of its forms: the end of each sequence, its end and its start, or a flag for each key.
func (a *attention) maskKeys(mask array) {
	if !mask.Present() {
		return
	}
	var open array
	switch batch := a.dim(a.query, 0); mask.Rank() {
	case 1:
		ends := mask.Slice(0, zero, batch.Size())
		starts := a.padTo(mask, 0, batch.Mul(2)).Slice(0, batch.Size(), batch.Mul(2).Size()) // zeros, if there are none
		open = a.binary(a.keyPositions(), array.Lt, perSample(ends))
		if a.dim(mask, 0) != batch {
			open = open.And(a.binary(a.keyPositions(), array.Ge, perSample(starts)))
		}
	case 2:
		open = mask.Gt(0).Unsqueeze(1, 2)
	case 3:
		open = mask.Gt(0).Unsqueeze(1)
	default:
		a.Failf("expected a mask of rank 1 to 3, found %s", mask.Type)
	}
	a.addBias(open.Where(0, a.query.Wide().Like(a.float("mask_filter_value", -10000))))
}

// finish applies what the operators with a past share, and merges the heads.
func (a *attention) finish(mask, bias array, past term) array {
	a.maskKeys(mask)
	a.addBias(bias)
	if a.flag("unidirectional") {
		// A single query sees all the keys, however many are new.
		a.limit(a.dim(a.query, 2).Eq(1).Where(a.dim(a.key, 2), past).Scalar(), -1, 0)
	}
	return mergeHeads(a.emit())
}

// selfAttention takes the queries, keys and values side by side, and a past that stacks keys and values.
func (c *call) selfAttention(projected, mask, past, bias array) []array {
	c.Need(!c.flag("do_rotary"), "do_rotary is not supported here; use RotaryEmbedding and MultiHeadAttention")
	c.Need(!c.flag("past_present_share_buffer"), "a cache that is shared between past and present is not supported")
	widths := equalParts(c.dim(projected, 2), 3)
	if c.has("qkv_hidden_sizes") {
		widths = each(c.perAxis("qkv_hidden_sizes", 3, 1), c.number)
	}
	parts := each(c.split(projected, 2, widths), func(x array) array { return c.heads(x, c.count("num_heads")) })
	a := &attention{call: c, query: parts[0], key: parts[1], value: parts[2]}
	if past.Present() {
		a.key, a.value = afterPast(past.At(0, 0), a.key), afterPast(past.At(0, 1), a.value)
	}
	y := a.finish(mask, bias, c.dim(a.key, 2).Sub(c.dim(a.query, 2)))
	if !c.wanted(1) {
		return []array{y}
	}
	return []array{y, lower.Stack(0, a.key, a.value)}
}

func multiHeadAttention(c *call) any {
	const bias, mask, scoreBias, pastKey, pastValue = 3, 4, 5, 6, 7
	c.refuseInputs("a cache that is shared between past and present", 8, 9)
	// Packed operands are [batch, positions, heads, parts, features].
	var parts []array
	for i := 0; len(parts) < 3; i++ {
		x := c.ranked(i, 3, 4, 5)
		if x.Rank() < 5 {
			parts = append(parts, x)
			continue
		}
		for k := range 3 - len(parts) {
			parts = append(parts, x.At(3, k).Flatten(2, 3))
		}
	}
	start := c.number(0)
	for i, x := range parts {
		if x.Rank() == 4 { // a cache of cross attention, which has its bias already
			continue
		}
		if c.given(bias) {
			x = x.Add(c.ranked(bias, 1).Narrow(0, start.Size(), x.Dim(2)))
			start = start.Add(c.dim(x, 2))
		}
		parts[i] = c.heads(x, c.count("num_heads"))
	}
	a := &attention{call: c, query: parts[0], key: afterPast(c.opt(pastKey), parts[1]),
		value: afterPast(c.opt(pastValue), parts[2])}
	results := []array{a.finish(c.opt(mask), c.opt(scoreBias), c.dim(a.key, 2).Sub(c.dim(parts[1], 2))), a.key, a.value}
	if c.wanted(3) {
		results = append(results, a.stages()[maskedScores].To(a.query.DType))
	}
	return results
}

// groupQueryAttention writes each sample's new keys and values after its own
// past, in a cache that is as long as the longest needs.
func groupQueryAttention(c *call) any {
	const pastKey, pastValue, lastKeys, totalLength, cosines, sines, positionIDs, scoreBias, sinks = 3, 4, 5, 6, 7, 8, 9, 10, 11
	c.Need(c.text("k_quant_type", "NONE") == "NONE" && c.text("v_quant_type", "NONE") == "NONE",
		"a quantized cache is not supported")
	c.refuseInputs("a quantized cache, or a norm of the queries and keys,", ir.Axes(len(c.inputs), ir.Axes(sinks+1))...)
	c.refuseOtherAttributes("num_heads", "kv_num_heads", "scale", "softcap", "local_window_size", "do_rotary",
		"rotary_interleaved", "smooth_softmax", "qk_output", "k_quant_type", "v_quant_type", "kv_cache_bit_width")
	heads, shared := c.count("num_heads"), c.count("kv_num_heads")
	var parts []array
	if c.given(1) {
		parts = []array{c.heads(c.in(0), heads), c.heads(c.in(1), shared), c.heads(c.in(2), shared)}
	} else {
		parts = c.split(c.heads(c.in(0), heads+2*shared), 1, each([]int{heads, shared, shared}, c.number))
	}
	fresh, total := c.dim(parts[0], 2), c.integer(c.in(totalLength))
	// A first prompt may be padded on the right, and so be longer than its keys.
	starts := c.reshape(c.in(lastKeys), c.dim(parts[0], 0)).To(tensor.I64).Add(1).Sub(fresh.Scalar()).Max(0)
	if c.flag("do_rotary") {
		positions := c.runs(starts, fresh)
		if c.given(positionIDs) {
			positions = c.ranked(positionIDs, 2)
		}
		cos, sin := angles(c.ranked(cosines, 2), c.ranked(sines, 2), positions)
		for i := range 2 {
			parts[i] = c.rotate(parts[i], cos, sin, c.flag("rotary_interleaved"))
		}
	}
	cached := func(x array, past int) array {
		if !c.given(past) {
			return x
		}
		cache := c.ranked(past, 4)
		return c.writeRows(c.padTo(cache, 2, total.Max(c.dim(cache, 2))), x, 2, starts)
	}
	a := &attention{call: c, query: parts[0], key: cached(parts[1], pastKey), value: cached(parts[2], pastValue),
		sink: c.opt(sinks)}
	a.limit(starts, c.int("local_window_size", -1)-1, 0)
	if c.given(scoreBias) {
		a.addBias(c.padTo(c.ranked(scoreBias, 4), 3, c.dim(a.key, 2)))
	}
	if !a.sink.Present() && c.int("smooth_softmax", 0) == 1 {
		a.sink = a.query.Like(0)
	}
	results := []array{mergeHeads(a.emit()), a.key, a.value}
	if c.wanted(3) {
		stage := either(c.int("qk_output", 0) == 2, attentionWeights, maskedScores)
		results = append(results, a.stages()[stage].Slice(3, zero, total.Size()).To(a.query.DType))
	}
	return results
}
