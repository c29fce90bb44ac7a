package onnx

import (
	"slices"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
)

// A scope is what the nodes of one graph or function see.
type scope struct {
	values *frame.Scope[string, value]
	opsets proto.Opsets
	// caller is the node whose function is being lowered, or nil.
	caller *call
}

// maxLowered bounds the work that functions which call each other twice, or deeply nested loops, can ask for.
const maxLowered = 1 << 20

func (im *importer) lookup(s *scope, name string) value {
	v, found := s.values.Lookup(name)
	if !found {
		im.Failf("nothing defines the value %s", quoted(name))
	}
	return v
}

func (im *importer) lowerNodes(s *scope, nodes []*proto.Node) {
	for _, node := range inOrder(nodes) {
		key := operatorKey{node.Domain, node.Op}
		im.At(&ir.Loc{File: im.File, Op: key.String(), Scope: frame.Printable(nodeName(node))})
		im.lowered++
		im.Need(im.lowered <= maxLowered,
			"with its functions and loops expanded, the model has more than the limit of %d nodes", maxLowered)
		c := &call{importer: im, node: node, scope: s, version: im.version(s.opsets, node.Domain),
			attributes: s.attributesOf(node)}
		for _, name := range node.Inputs {
			var v value
			if name != "" {
				v = im.lookup(s, name)
			}
			c.inputs = append(c.inputs, v)
		}
		emit := im.operators[key]
		if emit == nil {
			emit = callFunction
		}
		c.define(resultList(emit(c)))
	}
}

// attributesOf resolves the references that a node in a function makes to the function's attributes.
func (s *scope) attributesOf(node *proto.Node) map[string]*proto.Attribute {
	attributes := make(map[string]*proto.Attribute, len(node.Attributes))
	for _, a := range node.Attributes {
		switch {
		case a.Reference == "":
			attributes[a.Name] = a
		case s.caller != nil && s.caller.has(a.Reference):
			attributes[a.Name] = s.caller.attributes[a.Reference]
		}
	}
	return attributes
}

func resultList(results any) []value {
	switch results := results.(type) {
	case []value:
		return results
	case []array:
		return each(results, func(x array) value { return either[value](x.Present(), x, nil) })
	}
	return []value{results}
}

// A source is what a value is computed from, if that is not data.
type source uint8

const (
	fromData source = iota
	fromConstants
	fromSizes // and perhaps constants
)

// maxShapeElements is the most that a tensor of sizes may have to be replaced by its scalars.
const maxShapeElements = 2 * ir.MaxRank

// define names the node's results. Those computed from sizes are replaced by
// scalar arithmetic, and the others get the static sizes that their terms have.
func (c *call) define(results []value) {
	source := c.source()
	for i, name := range c.node.Outputs {
		if name == "" {
			continue
		}
		v := ir.At(results, i)
		c.Need(v != nil, "output %d, %s, is not one that this operator gives here", i, quoted(name))
		if x, isTensor := v.(array); isTensor {
			x = c.refined(x)
			if source == fromSizes && symbolic.Small(x.Value) && x.Len() <= maxShapeElements {
				if terms := c.sym.Elements(x.Value); !slices.ContainsFunc(terms, term.FromData) {
					x = c.sym.Tensor(x.Type, terms)
				}
			}
			if c.producers[x.Value] == nil {
				c.sources[x.Value] = either(x.Is(ir.OpConstant), max(source, fromConstants), source)
				c.producers[x.Value] = c
			}
			v = x
		}
		c.scope.values.Define(name, v)
	}
}

func (c *call) source() source {
	if c.is("Shape") || c.is("Size") {
		return fromSizes
	}
	source := fromConstants
	for i, v := range c.inputs {
		x, isTensor := v.(array)
		switch {
		case v == nil || c.is("CastLike") && i == 1:
		case !isTensor || c.sources[x.Value] == fromData:
			return fromData
		default:
			source = max(source, c.sources[x.Value])
		}
	}
	return source
}

func (im *importer) refined(x array) array {
	if x.IsStatic() {
		return x
	}
	dims, shape := im.dims(x), slices.Clone(x.Shape)
	for axis, size := range dims {
		if n, known := size.Int(); known && n <= ir.MaxElements {
			shape[axis] = int(n)
		}
	}
	if slices.Equal(shape, x.Shape) {
		return x
	}
	return x.Reshape(symbolic.Sizes(dims)...)
}

// subgraph lowers a branch or a body, which sees the values around it, in the current region.
func (c *call) subgraph(graph *proto.Graph, inputs []value) (outputs []value) {
	c.Need(len(inputs) == len(graph.Inputs), "expected a subgraph of %d inputs, found %d", len(inputs), len(graph.Inputs))
	c.Nested(func() {
		s := &scope{values: c.scope.values.Inner(), opsets: c.scope.opsets, caller: c.scope.caller}
		c.defineInitializers(s, graph)
		for i, port := range graph.Inputs {
			s.values.Define(port.Name, inputs[i])
		}
		c.lowerNodes(s, graph.Nodes)
		outputs = each(graph.Outputs, func(port proto.Port) value { return c.lookup(s, port.Name) })
	})
	return outputs
}

// callFunction lowers the body of one of the model's own functions in place.
func callFunction(c *call) any {
	f := c.functions[functionKey{c.node.Domain, c.node.Op, c.node.Overload}]
	c.Need(f != nil, "the operator is not supported")
	c.Need(len(c.inputs) <= len(f.Inputs), "expected at most %d inputs, found %d", len(f.Inputs), len(c.inputs))
	for _, a := range f.Defaults {
		if !c.has(a.Name) {
			c.attributes[a.Name] = a
		}
	}
	var outputs []value
	c.Nested(func() {
		s := &scope{values: &frame.Scope[string, value]{}, opsets: f.Opsets, caller: c}
		for i, name := range f.Inputs {
			s.values.Define(name, ir.At(c.inputs, i))
		}
		c.lowerNodes(s, f.Nodes)
		outputs = each(f.Outputs, func(name string) value { return c.lookup(s, name) })
	})
	return outputs
}
