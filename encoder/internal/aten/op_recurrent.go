package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

var recurrentOps = table{
	"lstm":          network(lstmCell),
	"gru":           network(gruCell),
	"rnn_tanh":      network(tanhCell),
	"rnn_relu":      network(reluCell),
	"lstm_cell":     step(lstmCell),
	"gru_cell":      step(gruCell),
	"rnn_tanh_cell": step(tanhCell),
	"rnn_relu_cell": step(reluCell),
}

// A cell gives the next state, of which the first part is the output, from the projections of the input and of the last output.
type cell func(input, recurrent array, state []array) []array

func tanhCell(input, recurrent array, _ []array) []array { return []array{input.Add(recurrent).Tanh()} }
func reluCell(input, recurrent array, _ []array) []array { return []array{input.Add(recurrent).Max(0)} }

// gate returns part i of count along the last axis.
func gate(x array, i, count int) array {
	width := x.B.DivSize(x.Dim(-1), ir.Static(count))
	return x.Narrow(-1, x.B.MulSize(width, ir.Static(i)), width)
}

func lstmCell(input, recurrent array, state []array) []array {
	gates := input.Add(recurrent)
	memory := gate(gates, 1, 4).Logistic().Mul(state[len(state)-1]).Add(gate(gates, 0, 4).Logistic().Mul(gate(gates, 2, 4).Tanh()))
	return []array{gate(gates, 3, 4).Logistic().Mul(memory.Tanh()), memory}
}

func gruCell(input, recurrent array, state []array) []array {
	both := func(i int) array { return gate(input, i, 3).Add(gate(recurrent, i, 3)).Logistic() }
	candidate := gate(input, 2, 3).Add(both(0).Mul(gate(recurrent, 2, 3))).Tanh()
	return []array{state[0].Sub(candidate).Mul(both(1)).Add(candidate)}
}

func step(next cell) lowering {
	return func(c *call) any {
		x, state := c.inexact(), each(c.tensors("hx"), array.Wide)
		project := func(x array, weight, bias string) array { return linear(x, c.like(x, weight), c.tensor(bias)) }
		return next(project(x, "w_ih", "b_ih"), project(state[0], "w_hh", "b_hh"), state)
	}
}

// A direction holds the weights of one layer for one way through time. All but the first two are optional.
type direction struct{ input, recurrent, inputBias, recurrentBias, projection array }

func network(next cell) lowering {
	return func(c *call) any {
		x, initial, weights := c.inexact(), each(c.tensors("hx"), array.Wide), each(c.tensors("params"), array.Wide)
		c.needRank(x, 3)
		ways, layers := 1, c.int("num_layers")
		if c.flag("bidirectional") {
			ways = 2
		}
		if layers < 1 || len(weights)%(layers*ways) != 0 || len(weights) < 2*layers*ways {
			c.Failf("params: %d tensors do not make %d layers", len(weights), layers)
		}
		if c.flag("batch_first") {
			x = x.Swap(0, 1)
		}
		final, outputs := make([][]array, len(initial)), []array(nil)
		for i, w := range slices.Collect(slices.Chunk(weights, len(weights)/(layers*ways))) {
			d := direction{input: w[0], recurrent: w[1]}
			if len(w) >= 4 {
				d.inputBias, d.recurrentBias = w[2], w[3]
			}
			if len(w)%2 == 1 {
				d.projection = w[len(w)-1]
			}
			results := c.unroll(next, d, x, each(initial, func(state array) array { return state.At(0, i) }), i%ways == 1)
			for part := range final {
				final[part] = append(final[part], results[1+part])
			}
			if outputs = append(outputs, results[0]); len(outputs) < ways {
				continue
			}
			x, outputs = lower.Concat(2, outputs...), nil
			if p := c.float("dropout"); c.flag("train") && p > 0 && i/ways < layers-1 {
				x = rescaled(x, c.kept(x.Sizes(), p), p)
			}
		}
		if c.flag("batch_first") {
			x = x.Swap(0, 1)
		}
		return append([]array{x}, each(final, func(parts []array) array { return lower.Stack(0, parts...) })...)
	}
}

// unroll returns the output at each time, then the last state. The inputs of all times are projected in one product, before the loop.
func (c *call) unroll(next cell, d direction, x array, initial []array, backward bool) []array {
	inputs, steps := linear(x, d.input, d.inputBias), x.Dim(0)
	outputs := x.Like(0).Expand(steps, x.Dim(1), initial[0].Dim(-1))
	return lower.Repeat(c.Builder, steps, append([]array{outputs}, initial...), func(time array, carried []array) []array {
		if backward {
			time = time.From(c.SubSize(steps, one))
		}
		state := next(inputs.Block(0, time, one).Squeeze(0), linear(carried[1], d.recurrent, d.recurrentBias), carried[1:])
		if d.projection.Present() {
			state[0] = linear(state[0], d.projection, array{})
		}
		return append([]array{carried[0].WithBlock(0, time, state[0].Unsqueeze(0))}, state...)
	})

}
