package onnx

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var controlOps = table{"If": branch, "Loop": iterate, "Scan": scan}

// condition returns a boolean of one element as a scalar, which is a constant if its value is known.
func (im *importer) condition(x array) array {
	im.Need(x.DType == tensor.Bool, "expected a boolean condition, found %s", x.Type)
	if holds, known := im.uniform(x); known {
		x = im.boolean(holds != 0)
		im.sources[x.Value] = fromConstants
	}
	return x.Reshape()
}

func branch(c *call) any {
	graphs := []*proto.Graph{c.graph("else_branch"), c.graph("then_branch")}
	condition := c.condition(c.in(0))
	if taken, known := c.uniform(condition); known {
		return c.arm(graphs[int(taken)])
	}
	var outputs [2][]value
	regions := each(ir.Axes(2), func(i int) *ir.Region {
		return c.Region(nil, func([]*ir.Value) []*ir.Value {
			c.sym.InRegion(func() { outputs[i] = c.arm(graphs[i]) })
			return nil
		})
	})
	c.Need(len(outputs[0]) == len(outputs[1]), "the branches have %d and %d outputs", len(outputs[1]), len(outputs[0]))
	layouts := each(ir.Axes(len(outputs[0])), func(i int) layout {
		return c.join(c.layoutOf(outputs[1][i]), c.layoutOf(outputs[0][i]), func(then, otherwise layout) {
			what := fmt.Sprintf("the branches give %s and %s, which differ in rank, so the condition",
				then.tensorType(), otherwise.tensorType())
			c.failUnknown(what, c.elements(condition)...)
		})
	})
	for i, region := range regions {
		c.Fill(region, func([]*ir.Value) (results []*ir.Value) {
			c.sym.InRegion(func() { results = lower.Values(c.flatten(layouts, outputs[i])) })
			return results
		})
	}
	chosen := c.Add(&ir.Instr{Op: ir.OpCase, Args: []*ir.Value{condition.Value}, Regions: regions})
	results, _ := c.rebuild(layouts, c.Arrays(chosen))
	return results
}

func iterate(c *call) any {
	body, initial := c.graph("body"), c.inputs[min(len(c.inputs), 2):]
	c.Need(len(body.Inputs) == 2+len(initial) && len(body.Outputs) > len(initial),
		"a body of %d inputs and %d outputs cannot carry %d values", len(body.Inputs), len(body.Outputs), len(initial))
	var limit term
	if c.given(0) {
		limit = c.integer(c.in(0))
	}
	proceed := c.boolean(true)
	if c.given(1) {
		proceed = c.condition(c.in(1))
	}
	// Some bodies declare their counter and their condition as vectors of one.
	declared := func(x array, input int) array { return x.AtLeast(min(len(body.Inputs[input].Shape), 1)) }
	collects := collectedSequences(body, initial)
	state := slices.Clone(initial)
	for _, k := range collects {
		state[k] = list{}
	}
	var items []array
	final, stacks := c.loop(limit, proceed, state, func(i array, carried []value) iteration {
		holds := declared(c.boolean(true), 1)
		c.sources[holds.Value] = fromConstants
		outputs := c.subgraph(body, append([]value{declared(i, 0), holds}, carried...))
		next := iteration{c.condition(c.tensor(outputs[0])), outputs[1 : 1+len(carried)],
			each(outputs[1+len(carried):], c.tensor)}
		items = nil
		for _, k := range collects {
			added, _ := next.carried[k].(list)
			c.Need(len(added) == 1, "the body defines %s twice", quoted(body.Inputs[2+k].Name))
			item := added[0]
			items = append(items, item)
			next.carried[k] = list{}
			next.rows = append(next.rows, item, c.sym.Tensor(ir.TensorOf(tensor.I64, item.Rank()), c.dims(item)))
		}
		return next
	})
	scanned := len(stacks) - 2*len(collects)
	for i, k := range collects {
		final[k] = c.extended(initial[k], stacks[scanned+2*i], stacks[scanned+2*i+1], c.dims(items[i]))
	}
	return append(final, resultList(stacks[:scanned])...)
}

func scan(c *call) any {
	if c.version < 9 {
		return scanBatch(c)
	}
	initial, sequences := c.scanOperands(c.all())
	inputAxes := c.ints("scan_input_axes")
	outputAxes := c.ints("scan_output_axes")
	outputDirections := c.ints("scan_output_directions")
	for i, x := range sequences {
		sequences[i] = x.Move(ir.At(inputAxes, i), 0)
	}
	final, stacks := c.scanRows(initial, sequences, c.ints("scan_input_directions"))
	for i, x := range stacks {
		if ir.At(outputDirections, i) != 0 {
			x = x.Flip(0)
		}
		stacks[i] = x.Move(0, ir.At(outputAxes, i))
	}
	return append(final, stacks...)
}

func (c *call) scanOperands(operands []array) (initial, sequences []array) {
	count := c.count("num_scan_inputs")
	c.Need(count <= len(operands), "expected at least %d inputs, found %d", count, len(operands))
	return operands[:len(operands)-count], operands[len(operands)-count:]
}

// scanRows runs the body on the state and each row of the sequences.
func (c *call) scanRows(initial, sequences []array, directions []int) (final, stacks []array) {
	body, steps := c.graph("body"), c.dim(sequences[0], 0)
	c.Need(len(body.Outputs) >= len(initial),
		"a body of %d outputs cannot carry %d values", len(body.Outputs), len(initial))
	for i, x := range sequences {
		c.check(c.dim(x, 0).Eq(steps), "the inputs of a scan have lengths {0} and {1}", steps, c.dim(x, 0))
		if ir.At(directions, i) != 0 {
			sequences[i] = x.Flip(0)
		}
	}
	state, stacks := c.loop(steps, c.boolean(true), resultList(initial), func(i array, carried []value) iteration {
		rows := each(sequences, func(x array) value { return row(x, i) })
		outputs := c.subgraph(body, slices.Concat(carried, rows))
		return iteration{c.boolean(true), outputs[:len(carried)], each(outputs[len(carried):], c.tensor)}
	})
	return each(state, c.tensor), stacks
}

func row(x, i array) array { return x.Block(0, i, one).Squeeze(0) }

// scanBatch is the Scan of opset 8, whose operands all have a batch axis first, and whose first input has the lengths.
func scanBatch(c *call) any {
	c.value(1)
	operands := each(c.inputs[1:], c.tensor)
	_, stacks := c.loop(c.dim(operands[0], 0), c.boolean(true), nil, func(i array, _ []value) iteration {
		initial, sequences := c.scanOperands(each(operands, func(x array) array { return row(x, i) }))
		longest := c.dim(sequences[0], 0)
		if c.given(0) {
			length := c.SizeOf(row(c.in(0), i).Value)
			sequences = each(sequences, func(x array) array { return x.Slice(0, zero, length) })
		}
		final, outputs := c.scanRows(initial, sequences, c.ints("directions"))
		return iteration{c.boolean(true), nil, append(final, each(outputs, func(x array) array {
			return c.padTo(x, 0, longest)
		})...)}
	})
	return stacks
}
