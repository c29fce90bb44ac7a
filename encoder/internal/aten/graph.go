package aten

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/internal/format/ir"
)

// A value is what a graph's name or a node's argument stands for: nil, an *alias,
// a symbol, a bool, int64, float64, complex128 or string, a []value, or a *pt2.Graph.
type value = any

// A symbol is a Python number that is computed as the program runs: an i1, i64, f64 or c128 scalar.
type symbol struct{ array }

// scope is one graph as it is imported.
type scope struct {
	*importer
	graph  *pt2.Graph
	values frame.Scope[string, value]
	used   map[string]bool
	// loose marks the tensors whose recorded sizes hold only if a dynamic size is not 1.
	loose map[string]bool
}

// run imports a graph into the current region, and returns its outputs.
func (im *importer) run(graph *pt2.Graph, inputs []value) []value {
	if len(inputs) != len(graph.Inputs) {
		im.Failf("expected %d operands for a graph, found %d", len(graph.Inputs), len(inputs))
	}
	s := &scope{importer: im, graph: graph, used: usedNames(graph), loose: map[string]bool{}}
	for i, input := range graph.Inputs {
		s.values.Define(input.Text, inputs[i])
	}
	im.Nested(func() {
		for i := range graph.Nodes {
			node := &graph.Nodes[i]
			im.At(im.locate(node))
			s.markLoose(node)
			s.define(node, s.evaluate(node))
		}
	})
	return s.value(pt2.Argument{Kind: pt2.List, List: graph.Outputs}).([]value)
}

func usedNames(graph *pt2.Graph) map[string]bool {
	used := map[string]bool{}
	mark := func(args ...pt2.Argument) {
		for _, arg := range leaves(args) {
			if arg.Kind == pt2.Tensor || arg.Kind == pt2.Symbolic {
				used[arg.Text] = true
			}
		}
	}
	mark(graph.Outputs...)
	for _, node := range graph.Nodes {
		for _, input := range node.Inputs {
			mark(input.Arg)
		}
	}
	return used
}

// leaves replaces each list with its items.
func leaves(args []pt2.Argument) []pt2.Argument {
	var flat []pt2.Argument
	for _, arg := range args {
		if arg.Kind == pt2.List {
			flat = append(flat, arg.List...)
		} else {
			flat = append(flat, arg)
		}
	}
	return flat
}

var stackFrame = regexp.MustCompile(`File "([^"]*)", line (\d+)`)

// locate names a node's operator, its layer, and the innermost line of Python outside PyTorch that led to it.
func (im *importer) locate(node *pt2.Node) *ir.Loc {
	loc := &ir.Loc{File: im.File, Op: displayName(node.Target), Scope: layerName(node)}
	for text := range strings.Lines(node.Metadata.StackTrace) {
		match := stackFrame.FindStringSubmatch(text)
		if match != nil && !strings.Contains(strings.ReplaceAll(match[1], `\`, "/"), "/torch/") {
			line, _ := strconv.ParseInt(match[2], 10, 32)
			loc.File, loc.Line, loc.Col = frame.Printable(match[1]), int(line), 1
		}
	}
	return loc
}

// value resolves an argument.
func (s *scope) value(arg pt2.Argument) value {
	switch arg.Kind {
	case pt2.None:
		return nil
	case pt2.Tensor, pt2.Symbolic:
		v, _ := s.values.Lookup(arg.Text)
		if v == nil {
			s.Failf("%.80q is used before it is defined", arg.Text)
		}
		return v
	case pt2.Bool:
		return arg.Int != 0
	case pt2.Int:
		return arg.Int
	case pt2.Float:
		return arg.Float
	case pt2.Complex:
		return complex(arg.Float, arg.Imag)
	case pt2.String, pt2.Operator:
		return arg.Text
	case pt2.Subgraph:
		return arg.Graph
	case pt2.List:
		items := make([]value, len(arg.List))
		for i, item := range arg.List {
			items[i] = s.value(item)
		}
		return items
	}
	s.Failf("expected a tensor or a Python value, found an argument of kind %.40q", arg.Text)
	return nil
}

// evaluate imports a node, and returns its results in order, lists flattened.
func (s *scope) evaluate(node *pt2.Node) []value {
	c := &call{scope: s, node: node, outputs: leaves(node.Outputs)}
	if c.operator = operators()[node.Target]; c.operator != nil {
		c.bind()
		return c.apply()
	}
	for _, input := range node.Inputs {
		c.args = append(c.args, s.value(input.Arg))
	}
	if function, ok := pythonFunctions[pythonName(node.Target)]; ok {
		return []value{symbol{s.python(function, s.arrays(c.args))}}
	}
	if isCustom(node.Target) {
		return c.callHost(node.Target, node.Inputs, c.args, c.outputs, nil)
	}
	higherOrder := controlFlow(node.Target)
	c.Need(higherOrder != nil, "expected an operator, found %.80q", node.Target)
	return higherOrder(c)
}

// apply runs the operator's lowering, and derives from it the form that was called.
func (c *call) apply() []value {
	results := flatten(c.operator.lowering(c))
	if c.operator.tags&ir.InplaceView != 0 {
		return results // later nodes name the result, which aliases the operand
	}
	for i, result := range results {
		if t, ok := result.(*alias); ok && c.operator.tags&ir.ViewCopy != 0 {
			results[i] = t.read()
		}
	}
	for i, position := range c.operator.destinations {
		t, ok := c.args[position].(*alias)
		if !ok || i >= len(results) {
			c.Failf("expected a tensor to write result %d to, found %s", i, describe(c.args[position]))
		}
		x := c.array(results[i])
		if t.typ.Rank() == 0 && x.IsStatic() && x.Len() == 1 {
			x = x.Reshape()
		}
		if c.operator.params[position].keyword && !x.With(t.typ.DType).Compatible(t.typ) {
			results[i] = x // an out= tensor of another shape is allocated afresh
			continue
		}
		t.write(x)
		results[i] = t
	}
	return results
}

// flatten lists what a lowering returns: nothing, one result, or a slice of them.
func flatten(result any) []value {
	var flat []value
	switch result := result.(type) {
	case nil:
	case []value:
		return result
	case []array:
		for _, x := range result {
			flat = append(flat, x)
		}
	default:
		flat = append(flat, result)
	}
	return flat
}

// markLoose marks the results of a node that has a loose operand.
func (s *scope) markLoose(node *pt2.Node) {
	for _, input := range node.Inputs {
		if slices.ContainsFunc(leaves([]pt2.Argument{input.Arg}), func(arg pt2.Argument) bool { return s.loose[arg.Text] }) {
			s.loosen(node)
		}
	}
}

func (s *scope) loosen(node *pt2.Node) {
	for _, output := range leaves(node.Outputs) {
		if output.Kind == pt2.Tensor {
			s.loose[output.Text] = true
		}
	}
}

// define names the results that are used.
func (s *scope) define(node *pt2.Node, results []value) {
	for i, output := range leaves(node.Outputs) {
		if !s.used[output.Text] || output.Kind != pt2.Tensor && output.Kind != pt2.Symbolic {
			continue
		}
		if i >= len(results) || results[i] == nil || results[i] == (array{}) {
			s.Failf("result %d is used, but is not supported or does not exist", i)
		}
		if output.Kind == pt2.Symbolic {
			s.values.Define(output.Text, s.symbolOf(s.array(results[i])))
			continue
		}
		if results[i] == value(effectToken) {
			s.values.Define(output.Text, s.token())
			continue
		}
		s.values.Define(output.Text, s.tensorOf(results[i], s.metaOf(s.graph, output.Text), s.loose[output.Text]))
	}
}

// tensorOf returns a result as a tensor, with what export recorded about it. Export works out
// shapes apart from the kernels, and gets a few wrong, so the operator has the last word.
func (s *scope) tensorOf(result value, meta *pt2.TensorMeta, loose bool) *alias {
	x, recorded := s.array(result), s.recordedType(meta)
	t, aliased := result.(*alias)
	if !aliased && x.IsStatic() && x.Len() == 1 && recorded.Rank() == 0 {
		x = x.Reshape() // lowerings treat a scalar as a vector of one element, as PyTorch does
	}
	if !x.With(recorded.DType).Compatible(recorded) {
		s.Warnf("it gives the shape %v, but export recorded %v", x.Shape, recorded.Shape)
		recorded.Shape, meta = x.Shape, nil
	}
	for axis, size := range recorded.Shape {
		if loose && size != 1 && x.Shape[axis] == ir.Dynamic {
			recorded.Shape = slices.Replace(slices.Clone(recorded.Shape), axis, axis+1, ir.Dynamic)
		}
	}
	switch {
	case !aliased:
		return own(conform(x, recorded), meta)
	case t.meta == nil && t.parent != nil:
		t.current, t.meta = conform(x, recorded.With(x.DType)), meta
		t.typ = t.current.Type
	}
	return t
}

// conform gives x the element type and the static sizes of t.
func conform(x array, t ir.Type) array {
	x = convert(x, t.DType)
	if !slices.Equal(x.Shape, t.Shape) {
		x.Value = x.B.Refine(x.Value, t)
	}
	return x
}
