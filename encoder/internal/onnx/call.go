package onnx

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/onnx/proto"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A call is a node that is being lowered, with its inputs and attributes.
type call struct {
	*importer
	node  *proto.Node
	scope *scope
	// version is the opset of the node's domain.
	version int
	// inputs has nil for one that is left out.
	inputs     []value
	attributes map[string]*proto.Attribute
}

// is reports whether c is a call of an operator of the default domain. C may be nil.
func (c *call) is(op string) bool { return c != nil && c.node.Domain == "" && c.node.Op == op }

// with returns the call with other inputs, for an operator that is defined by another.
func (c *call) with(inputs ...array) *call {
	other := *c
	other.inputs = resultList(inputs)
	return &other
}

// wanted reports whether the node names an output.
func (c *call) wanted(i int) bool { return ir.At(c.node.Outputs, i) != "" }

// given reports whether the node has an input.
func (c *call) given(i int) bool { return ir.At(c.inputs, i) != nil }

func (c *call) value(i int) value {
	c.Need(c.given(i), "input %d is missing", i)
	return c.inputs[i]
}

// in returns an input that must be a tensor.
func (c *call) in(i int) array { return c.tensor(c.value(i)) }

// opt returns an input that may be absent.
func (c *call) opt(i int) array {
	if !c.given(i) {
		return array{}
	}
	return c.in(i)
}

// all returns the inputs, of which there must be one.
func (c *call) all() []array {
	c.value(0)
	return each(ir.Axes(len(c.inputs)), c.in)
}

// ranked returns an input that must have one of the ranks.
func (c *call) ranked(i int, ranks ...int) array {
	x := c.in(i)
	c.Need(slices.Contains(ranks, x.Rank()), "expected input %d to have a rank in %v, found %s", i, ranks, x.Type)
	return x
}

// atLeast returns an input that must have so many axes or more.
func (c *call) atLeast(i, rank int) array {
	x := c.in(i)
	c.Need(x.Rank() >= rank, "expected input %d to have %d axes or more, found %s", i, rank, x.Type)
	return x
}

// scalar returns an input that must have one element, or be absent.
func (c *call) scalar(i int) array {
	if !c.given(i) {
		return array{}
	}
	return c.in(i).Reshape()
}

// refuseInputs fails if the node has any of the inputs, which serve a feature that is left out.
func (c *call) refuseInputs(feature string, inputs ...int) {
	c.Need(!slices.ContainsFunc(inputs, c.given), "%s is not supported", feature)
}

// refuseOtherAttributes is for the operators that ONNX Runtime extends without a
// new version. An attribute that is 0 is taken to be off.
func (c *call) refuseOtherAttributes(known ...string) {
	for _, name := range slices.Sorted(maps.Keys(c.attributes)) {
		isOff := slices.Equal(c.int64s(name), []int64{0})
		c.Need(isOff || slices.Contains(known, name), "the attribute %s is not supported", quoted(name))
	}
}

func (c *call) has(name string) bool { return c.attributes[name] != nil }

func (c *call) attribute(name string) *proto.Attribute {
	c.Need(c.has(name), "the attribute %s is missing", name)
	return c.attributes[name]
}

// int64s returns a list attribute, which is empty if it is absent.
func (c *call) int64s(name string) []int64 { return cmp.Or(c.attributes[name], noAttribute).Ints }

var noAttribute = &proto.Attribute{}

// ints is int64s for axes, counts and the like, whose products must not overflow.
func (c *call) ints(name string) []int {
	return each(c.int64s(name), func(n int64) int { return c.small(name, n) })
}

func (c *call) small(what string, n int64) int {
	if n < -math.MaxInt32 || n > math.MaxInt32 {
		c.Failf("%s: %d is out of range", what, n)
	}
	return int(n)
}

func (c *call) int(name string, fallback int) int {
	return single(c, name, c.ints(name), fallback)
}

// count returns an attribute that must be there, and be positive.
func (c *call) count(name string) int {
	c.attribute(name)
	return c.positive(name, 0)
}

func (c *call) positive(name string, fallback int) int {
	n := c.int(name, fallback)
	c.Need(n > 0, "expected %s to be positive, found %d", name, n)
	return n
}

func (c *call) flag(name string) bool { return c.int(name, 0) != 0 }

// flagOn is flag for an attribute that is set unless the node says otherwise.
func (c *call) flagOn(name string) bool { return c.int(name, 1) != 0 }

func (c *call) floats(name string) []float64 { return cmp.Or(c.attributes[name], noAttribute).Floats }

// float returns an attribute. The fallback is rounded to f32, as ONNX's defaults are.
func (c *call) float(name string, fallback float64) float64 {
	return single(c, name, c.floats(name), float64(float32(fallback)))
}

func (c *call) texts(name string) []string { return cmp.Or(c.attributes[name], noAttribute).Strings }

func (c *call) text(name, fallback string) string { return single(c, name, c.texts(name), fallback) }

// choice returns an attribute that must be among the options, of which the first is the default.
func (c *call) choice(name string, options ...string) string {
	text := c.text(name, options[0])
	c.Need(slices.Contains(options, text), "expected %s to be one of %v, found %s", name, options, quoted(text))
	return text
}

func single[T any](c *call, name string, list []T, fallback T) T {
	if !c.has(name) {
		return fallback
	}
	c.Need(len(list) == 1, "expected the attribute %s to be one %T", name, fallback)
	return list[0]
}

// element returns an attribute that names an element type.
func (c *call) element(name string, fallback tensor.DType) tensor.DType {
	if n := c.int(name, 0); n != 0 || fallback == ir.Opaque {
		return c.dtype(proto.Element(n))
	}
	return fallback
}

func (c *call) graph(name string) *proto.Graph {
	graph := c.attribute(name).Graph
	c.Need(graph != nil, "expected the attribute %s to be a graph", name)
	return graph
}

// tensorAttribute emits an attribute that holds a tensor.
func (c *call) tensorAttribute(name string) array {
	t := c.attribute(name).Tensor
	c.Need(t != nil, "expected the attribute %s to be a tensor", name)
	return c.stored(t, "")
}

// perAxis returns a list attribute that has count entries, each at least least, which is also the default.
func (c *call) perAxis(name string, count, least int) []int {
	list := c.ints(name)
	if len(list) == 0 {
		return slices.Repeat([]int{least}, count)
	}
	c.Need(len(list) == count && slices.Min(list) >= least,
		"expected %s to have %d entries of at least %d, found %v", name, count, least, list)
	return list
}
