package onnx

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/tensor"
)

var recurrentOps = table{
	"RNN":  func(c *call) any { return c.recur(simpleCell, c.floatProduct) },
	"GRU":  func(c *call) any { return c.recur(gatedCell, c.floatProduct) },
	"LSTM": func(c *call) any { return c.recur(memoryCell, c.floatProduct) },
}

// The inputs that the recurrent operators share.
const (
	inputWeights = 1 + iota
	recurrentWeights
	recurrentBias
	sequenceLengths
	initialState
	_
	peepholes
)

// A cell is a kind of recurrent layer.
type cell struct {
	gates, states int
	activations   []string
	// next gives the new state, of which the first part is the output, from the projected input of one time.
	next func(d direction, input array, state []array) []array
}

var (
	simpleCell = cell{1, 1, []string{"Tanh"}, simpleStep}
	gatedCell  = cell{3, 1, []string{"Sigmoid", "Tanh"}, gatedStep}
	memoryCell = cell{4, 2, []string{"Sigmoid", "Tanh", "Tanh"}, memoryStep}
)

// A gateProduct multiplies x by the rows from first up to limit of one direction's weights, which are an input of the node.
type gateProduct func(x array, weights, direction int, first, limit term) array

func (c *call) floatProduct(x array, weights, direction int, first, limit term) array {
	return x.Matmul(c.ranked(weights, 3).Wide().At(0, direction).Slice(0, first.Size(), limit.Size()).Swap(0, 1))
}

// A direction is one way through time.
type direction struct {
	*call
	index       int
	width       term
	product     gateProduct
	activations []func(array) array
	// bias goes with the product of the state. It may be absent.
	bias array
}

// gates returns count gates from the first, along the last axis.
func (d direction) gates(x array, first, count int) array {
	return x.Slice(-1, d.width.Mul(first).Size(), d.width.Mul(first+count).Size())
}

// fed returns what the last output adds to count gates.
func (d direction) fed(output array, first, count int) array {
	y := d.product(output, recurrentWeights, d.index, d.width.Mul(first), d.width.Mul(first+count))
	if d.bias.Present() {
		y = y.Add(d.gates(d.bias, first, count))
	}
	return y
}

// fire clips the input of a gate, and applies activation i.
func (d direction) fire(i int, x array) array {
	if d.has("clip") {
		x = x.Clamp(-d.float("clip", 0), d.float("clip", 0))
	}
	return d.activations[i](x)
}

func simpleStep(d direction, input array, state []array) []array {
	return []array{d.fire(0, input.Add(d.fed(state[0], 0, 1)))}
}

func gatedStep(d direction, input array, state []array) []array {
	output, late := state[0], d.flag("linear_before_reset")
	fed := d.fed(output, 0, either(late, 3, 2))
	gate := func(i int) array { return d.fire(0, d.gates(input, i, 1).Add(d.gates(fed, i, 1))) }
	var recalled array
	if late {
		recalled = gate(1).Mul(d.gates(fed, 2, 1))
	} else {
		recalled = d.fed(gate(1).Mul(output), 2, 1)
	}
	candidate := d.fire(1, d.gates(input, 2, 1).Add(recalled))
	return []array{output.Sub(candidate).Mul(gate(0)).Add(candidate)}
}

func memoryStep(d direction, input array, state []array) []array {
	const inputGate, outputGate, forgetGate, candidate = 0, 1, 2, 3
	sums := input.Add(d.fed(state[0], 0, 4))
	gate := func(i int, memory array) array {
		x := d.gates(sums, i, 1)
		if d.given(peepholes) {
			x = x.Add(memory.Mul(d.gates(d.ranked(peepholes, 2).Wide().At(0, d.index), i, 1)))
		}
		return d.fire(0, x)
	}
	admitted := gate(inputGate, state[1])
	kept := admitted.From(1)
	if !d.flag("input_forget") {
		kept = gate(forgetGate, state[1])
	}
	memory := kept.Mul(state[1]).Add(admitted.Mul(d.fire(1, d.gates(sums, candidate, 1))))
	return []array{gate(outputGate, memory).Mul(d.activations[2](memory)), memory}
}

// recurrentActivations returns the functions of all directions. Each takes as many of the listed parameters as it has.
func (c *call) recurrentActivations(kind cell, ways int) []func(array) array {
	names, count := c.texts("activations"), ways*len(kind.activations)
	if len(names) == 0 {
		names = slices.Repeat(kind.activations, ways)
	}
	c.Need(len(names) >= count, "expected %d activations, found %d", count, len(names))
	listed := [][]float64{c.floats("activation_alpha"), c.floats("activation_beta")}
	return each(names[:count], func(name string) func(array) array {
		a := c.activationNamed(name)
		parameters := append(slices.Clone(a.defaults), 0, 0)
		for i := range a.defaults {
			if len(listed[i]) > 0 {
				parameters[i] = listed[i][0]
				listed[i] = listed[i][1:]
			}
		}
		return func(x array) array { return a.apply(x, parameters[0], parameters[1]) }
	})
}

func (c *call) activationNamed(name string) activation {
	for known, a := range activations {
		if strings.EqualFold(known, name) {
			return a
		}
	}
	c.Failf("unknown activation %s", quoted(name))
	return activation{}
}

// recur returns the outputs at all times, and then each part of the last state.
func (c *call) recur(kind cell, product gateProduct) []array {
	timeFirst := func(x array) array {
		if c.flag("layout") {
			return x.Swap(0, 1)
		}
		return x
	}
	x := timeFirst(c.ranked(0, 3).Wide())
	way := c.choice("direction", "forward", "reverse", "bidirectional")
	ways := either(way == "bidirectional", 2, 1)
	functions := c.recurrentActivations(kind, ways)
	width := c.dim(c.ranked(recurrentWeights, 3), 2)
	if c.has("hidden_size") {
		width = c.number(c.count("hidden_size"))
	}
	results := make([][]array, 1+kind.states)
	for i := range ways {
		d := direction{call: c, index: i, width: width, product: product, activations: functions[i*len(kind.activations):]}
		inputs := product(x, inputWeights, i, c.number(0), width.Mul(kind.gates))
		if c.given(recurrentBias) {
			biases := c.ranked(recurrentBias, 2).Wide().At(0, i)
			inputs = inputs.Add(d.gates(biases, 0, kind.gates))
			d.bias = d.gates(biases, kind.gates, kind.gates)
		}
		initial := slices.Repeat([]array{c.full(x.Like(0), c.dim(x, 1), width)}, kind.states)
		for part := range initial {
			if c.given(initialState + part) {
				initial[part] = c.reshape(timeFirst(c.ranked(initialState+part, 3).Wide()).At(0, i), c.dim(x, 1), width)
			}
		}
		for k, result := range d.unroll(kind, inputs, initial, way == "reverse" || i == 1) {
			results[k] = append(results[k], result.To(c.in(0).DType))
		}
	}
	outputs := lower.Stack(1, results[0]...)
	if c.flag("layout") {
		outputs = outputs.Move(2, 0)
	}
	return append([]array{outputs}, each(results[1:], func(parts []array) array {
		return timeFirst(lower.Stack(0, parts...))
	})...)
}

// unroll returns the output at each time, then the last state. Past the end of
// its sequence, a row keeps its state and gives zeros.
func (d direction) unroll(kind cell, inputs array, initial []array, backward bool) []array {
	steps := d.dim(inputs, 0)
	var lengths array
	if d.given(sequenceLengths) {
		lengths = d.ranked(sequenceLengths, 1).Checked(steps.Add(1).Size()).To(tensor.I64).Along(initial[0], 0)
	}
	outputs := d.full(inputs.Like(0), steps, d.dim(inputs, 1), d.width)
	return d.repeat(steps.Size(), append([]array{outputs}, initial...), func(time array, carried []array) []array {
		if backward {
			time = time.From(steps.Sub(1).Size())
		}
		state := kind.next(d, inputs.Block(0, time, one).Squeeze(0), carried[1:])
		output := state[0]
		if lengths.Present() {
			running := lengths.Gt(time)
			output = running.Where(output, 0)
			for part, x := range state {
				state[part] = running.Where(x, carried[1+part])
			}
		}
		return append([]array{carried[0].WithBlock(0, time, output.Unsqueeze(0))}, state...)
	})
}
