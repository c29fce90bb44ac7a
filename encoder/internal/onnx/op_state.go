package onnx

import (
	"cmp"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Layers that carry a state of fixed size from one call to the next.
var stateOps = table{
	"CausalConvWithState": causalConvolution,
	"LinearAttention":     linearAttention,
}

func causalConvolution(c *call) any {
	x, weight, dilation := c.ranked(0, 3), c.ranked(1, 3), c.positive("dilation", 1)
	c.refuseOtherAttributes("dilation", "activation", "ndim")
	history := c.dim(weight, 2).Sub(1).Mul(dilation)
	all := afterPast(c.opt(3), x)
	if !c.given(3) {
		all = x.Pad(2, history.Size(), zero, 0)
	}
	y := lower.Correlate(all.Wide(), weight.Wide(), c.opt(2), ir.Motion{WindowDilation: ir.Statics(dilation)},
		c.staticDim(weight, 0))
	if c.choice("activation", "none", "silu", "swish") != "none" {
		y = swish(y, 1)
	}
	return []array{y.To(x.DType), all.Narrow(2, x.Dim(2), history.Size())}
}

// linearAttention keeps a matrix [keys' features, values' features] for each head, and updates it for each token.
func linearAttention(c *call) any {
	const past, decay, rate = 3, 4, 5
	c.refuseOtherAttributes("q_num_heads", "kv_num_heads", "v_num_heads", "update_rule", "scale", "chunk_size")
	queryHeads, keyHeads := c.count("q_num_heads"), c.count("kv_num_heads")
	valueHeads := cmp.Or(max(c.int("v_num_heads", 0), 0), keyHeads)
	outputHeads := max(queryHeads, valueHeads)
	// byTime gives [time, batch, wanted, features], repeating the heads that the input has.
	byTime := func(input, heads, wanted int) array {
		return c.heads(c.in(input).To(tensor.F32), heads).Repeat(1, ir.Static(wanted/heads)).Move(2, 0)
	}
	query := byTime(0, queryHeads, outputHeads)
	key := byTime(1, keyHeads, valueHeads)
	values := byTime(2, valueHeads, valueHeads)
	rule := c.choice("update_rule", "gated_delta", "linear", "gated", "delta")
	var decays, rates array
	if strings.Contains(rule, "gated") {
		decays = c.expand(byTime(decay, valueHeads, valueHeads).Exp(), c.dims(key))
	}
	if strings.Contains(rule, "delta") {
		rates = c.expand(c.ranked(rate, 3).To(tensor.F32).Swap(0, 1).Unsqueeze(3), c.dims(values))
	}
	scale := key.Like(cmp.Or(c.float("scale", 0), 1))
	if c.float("scale", 0) == 0 {
		scale = key.Like(key.Dim(3)).Sqrt().Reciprocal()
	}

	stateType, initial := c.in(0).DType, c.full(key.Like(0), append(c.dims(key)[1:], c.dim(values, 3))...)
	if c.given(past) {
		stateType, initial = c.in(past).DType, c.reshape(c.in(past).To(tensor.F32), c.dims(initial)...)
	}
	final, stacks := c.loop(c.dim(key, 0), c.boolean(true), []value{initial}, func(t array, carried []value) iteration {
		state, k, update := c.tensor(carried[0]), row(key, t), row(values, t)
		if decays.Present() {
			state = state.Mul(row(decays, t).Unsqueeze(3))
		}
		if rates.Present() {
			update = update.Sub(lower.Einsum("bhk,bhkv->bhv", k, state)).Mul(row(rates, t))
		}
		state = state.Add(k.Unsqueeze(3).Mul(update.Unsqueeze(2)))
		rows := []array{lower.Einsum("bhk,bhkv->bhv", row(query, t),
			state.Repeat(1, ir.Static(outputHeads/valueHeads))).Mul(scale)}
		if c.wanted(2) {
			rows = append(rows, state)
		}
		return iteration{c.boolean(true), []value{state}, rows}
	})
	results := []array{mergeHeads(stacks[0].Move(0, 2)).To(c.in(0).DType), c.tensor(final[0]).To(stateType)}
	if c.wanted(2) {
		results = append(results, stacks[1].Swap(0, 1).To(stateType))
	}
	return results
}
