package lower

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// While runs the body for as long as the condition holds, and returns the last state.
func While(initial []Array, condition func(state []Array) Array, body func(state []Array) []Array) []Array {
	b := initial[0].B
	return Arrays(b, b.While(Values(initial),
		func(state []*ir.Value) *ir.Value { return condition(Arrays(b, state)).Value },
		func(state []*ir.Value) []*ir.Value { return Values(body(Arrays(b, state))) }))
}

// Repeat runs the body n times, with an i64 counter from 0.
func Repeat(b *ir.Builder, n ir.Size, initial []Array, body func(i Array, state []Array) []Array) []Array {
	if n == ir.Static(0) {
		return initial
	}
	return While(append([]Array{Scalar(b, tensor.I64, 0)}, initial...),
		func(state []Array) Array { return state[0].Lt(n) },
		func(state []Array) []Array { return append([]Array{state[0].Add(1)}, body(state[0], state[1:])...) })[1:]
}
