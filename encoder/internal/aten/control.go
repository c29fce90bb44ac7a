package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// controlFlow returns the lowering of a higher-order operator, whose arguments have no names, or nil.
func controlFlow(target string) func(*call) []value {
	switch target {
	case "torch.ops.higher_order.cond":
		return cond
	case "torch.ops.higher_order.while_loop":
		return whileLoop
	case "torch.ops.higher_order.scan":
		return func(c *call) []value { return c.scan(c.graphAt(0), c.listAt(1), c.listAt(2), c.listAt(3)) }
	case "torch.ops.higher_order.map_impl":
		return func(c *call) []value { return c.scan(c.graphAt(0), nil, c.listAt(1), c.listAt(2)) }
	case "torch.ops.higher_order.wrap_with_set_grad_enabled":
		return func(c *call) []value { return c.run(c.graphAt(1), c.args[2:]) }
	case "torch.ops.higher_order.wrap_with_autocast": // its effect shows in the recorded types
		return func(c *call) []value { return c.run(c.graphAt(4), c.args[5:]) }
	case "torch.ops.higher_order.invoke_subgraph":
		return func(c *call) []value { return c.run(c.graphAt(0), c.args[min(2, len(c.args)):]) }
	case "torch.ops.higher_order.with_effects":
		return withEffects
	case "torch.ops.higher_order.out_dtype":
		return withResultType
	case "torch.ops.higher_order.auto_functionalized_v2":
		return functionalized
	}
	return nil
}

// effectToken is the result that with_effects passes on to order its calls. Amber keeps effects in order by itself.
var effectToken = new(alias)

// token returns the empty tensor that a token is, where a branch or a loop takes one.
func (im *importer) token() *alias { return own(im.typed(int64(0), tensor.F32).Expand(zero), nil) }

// callOperator imports the call of the operator that is argument i, on the given inputs.
func (c *call) callOperator(i int, inputs []pt2.Input, outputs []pt2.Argument) []value {
	node := &pt2.Node{Target: as[string](c.importer, c.at(i), "an operator"), Inputs: inputs, Outputs: outputs}
	c.Need(controlFlow(node.Target) == nil, "expected a plain operator, found %s", displayName(node.Target))
	place := *c.Loc
	place.Op = displayName(node.Target)
	c.At(&place)
	return c.evaluate(node)
}

func withEffects(c *call) []value {
	c.Need(len(c.args) >= 2 && len(c.outputs) >= 1, "expected a token and an operator")
	return append([]value{effectToken}, c.callOperator(1, c.node.Inputs[2:], c.outputs[1:])...)
}

// withResultType runs an operator on integers of a wider type than they have.
func withResultType(c *call) []value {
	c.Need(len(c.args) >= 2, "expected an operator and a type")
	inner := *c.scope
	inner.values = *c.values.Inner()
	for i, input := range c.node.Inputs {
		if input.Arg.Kind == pt2.Tensor {
			inner.values.Define(input.Arg.Text, own(c.factor(i), nil))
		}
	}
	widened := *c
	widened.scope = &inner
	return widened.callOperator(0, c.node.Inputs[2:], c.outputs)
}

func (c *call) at(i int) value {
	if i >= len(c.args) {
		c.Failf("expected more than %d arguments, found %d", i, len(c.args))
	}
	return c.args[i]
}

func (c *call) graphAt(i int) *pt2.Graph { return as[*pt2.Graph](c.importer, c.at(i), "a graph") }

// listAt reads a list of operands, so that regions can use their values.
func (c *call) listAt(i int) []array { return c.arrays(as[[]value](c.importer, c.at(i), "a list")) }

// nested imports a graph whose operands are values only: it cannot write to the tensors outside.
func (c *call) nested(graph *pt2.Graph, operands ...[]array) []array {
	inputs := flatten(slices.Concat(operands...))
	for i, input := range graph.Inputs[:min(len(graph.Inputs), len(inputs))] {
		if x := inputs[i].(array); input.Kind == pt2.Tensor {
			meta := c.metaOf(graph, input.Text)
			inputs[i] = own(conform(x, c.recordedType(meta)), meta)
		} else {
			inputs[i] = c.symbolOf(x)
		}
	}
	outputs := c.arrays(c.run(graph, inputs))
	for i, input := range inputs {
		if t, ok := input.(*alias); ok && t.writes == surely {
			c.Failf("a branch or a loop body writes to its operand %d", i)
		}
	}
	return outputs
}

func cond(c *call) []value {
	operands := c.listAt(3)
	branch := func(graph *pt2.Graph) ir.Body {
		return func([]*ir.Value) []*ir.Value { return lower.Values(c.nested(graph, operands)) }
	}
	condition := c.self().Reshape().To(tensor.Bool)
	return flatten(lower.Arrays(c.Builder, c.If(condition.Value, branch(c.graphAt(1)), branch(c.graphAt(2)))))
}

func whileLoop(c *call) []value {
	initial, operands := c.listAt(2), c.listAt(3)
	return flatten(lower.While(initial,
		func(state []array) array {
			results := c.nested(c.graphAt(0), state, operands)
			if len(results) != 1 {
				c.Failf("expected one result from the condition, found %d", len(results))
			}
			return results[0].Reshape().To(tensor.Bool)
		},
		func(state []array) []array { return c.nested(c.graphAt(1), state, operands) }))
}

// scan runs a graph on the carried values and each row of the sequences, and stacks its further results.
func (c *call) scan(graph *pt2.Graph, carried, sequences, operands []array) []value {
	if len(sequences) == 0 {
		c.Failf("expected at least one sequence")
	}
	steps, state := sequences[0].Dim(0), slices.Clone(carried)
	for i := len(carried); i < len(c.outputs); i++ {
		state = append(state, lower.Scalar(c.Builder, c.result(i).DType, 0).Expand(c.recordedSizes(i)...))
	}
	return flatten(lower.Repeat(c.Builder, steps, state, func(step array, state []array) []array {
		rows := each(sequences, func(x array) array { return x.Block(0, step, one).Squeeze(0) })
		results := c.nested(graph, state[:len(carried)], rows, operands)
		if len(results) != len(state) {
			c.Failf("expected %d results from the body, found %d", len(state), len(results))
		}
		for i := len(carried); i < len(state); i++ {
			results[i] = state[i].WithBlock(0, step, results[i].Unsqueeze(0))
		}
		return results
	}))
}

// recordedSizes evaluates the shape that export recorded for a result.
func (c *call) recordedSizes(i int) []ir.Size {
	sizes := ir.Statics(c.result(i).Shape...)
	for axis, size := range c.resultMeta(i).Sizes {
		if size.Expr != nil {
			sizes[axis] = c.SizeOf(c.compute(c.parse(size.Expr.Text), nil).Value)
		}
	}
	return sizes
}
