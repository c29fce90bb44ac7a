package aten

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/aten/pt2"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A call is a node with its arguments in the schema's order. Its methods take an
// argument's name, and treat one that this overload lacks as None.
type call struct {
	*scope
	node     *pt2.Node
	operator *operator
	args     []value
	outputs  []pt2.Argument
}

// bind matches the node's arguments with the schema, and fills in defaults.
func (c *call) bind() {
	params := c.operator.params
	c.args = make([]value, len(params))
	given := make([]bool, len(params))
	for place, input := range c.node.Inputs {
		i := c.position(input.Name)
		if i < 0 && input.Positional() && place < len(params) {
			i = place // it has no name, or another version of PyTorch has renamed it
		}
		c.Need(i >= 0 && !given[i], "there is no argument %.40q", input.Name)
		given[i] = true
		c.args[i] = c.value(input.Arg)
		if !params[i].accepts(c.args[i]) {
			c.Failf("%s: expected %s, found %s", params[i].name, params[i].kind, describe(c.args[i]))
		}
		if t, ok := c.args[i].(*alias); ok {
			t.read() // here, since what a lowering first reads inside a loop would not be visible after it
		}
	}
	for i, p := range params {
		if !given[i] {
			if c.args[i] = p.fallback; !p.hasDefault && !p.optional {
				c.Failf("the argument %s is missing", p.name)
			}
		}
	}
}

func describe(v value) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case *alias:
		return "a tensor of " + v.typ.String()
	case symbol:
		return "a number computed at run time"
	case []value:
		return fmt.Sprintf("a list of %d", len(v))
	case *pt2.Graph:
		return "a graph"
	}
	return fmt.Sprintf("%#.40v", v)
}

func (c *call) position(name string) int {
	return slices.IndexFunc(c.operator.params, func(p param) bool { return p.name == name })
}

// takes reports whether this overload has the argument.
func (c *call) takes(name string) bool { return c.position(name) >= 0 }

// arg returns the first of the named arguments that is not None.
func (c *call) arg(names ...string) value {
	for _, name := range names {
		if i := c.position(name); i >= 0 && c.args[i] != nil {
			return c.args[i]
		}
	}
	return nil
}

func (c *call) has(name string) bool { return c.arg(name) != nil }

// as returns v, which must be a T.
func as[T any](im *importer, v value, expected string) T {
	t, ok := v.(T)
	if !ok {
		im.Failf("expected %s, found %s", expected, describe(v))
	}
	return t
}

func (c *call) alias(position int) *alias {
	return as[*alias](c.importer, c.args[position], "a tensor")
}

// self returns the first argument, whatever its name.
func (c *call) self() array { return c.array(c.args[0]) }

// tensor returns a tensor argument, or the zero array for None.
func (c *call) tensor(names ...string) array {
	if v := c.arg(names...); v != nil {
		return c.array(v)
	}
	return array{}
}

// wide returns a tensor or a number in the type that it is computed in.
func (c *call) wide(names ...string) array { return c.tensor(names...).Wide() }

// like returns a number or a tensor with the element type of x.
func (c *call) like(x array, names ...string) array { return c.typed(c.arg(names...), x.DType) }

// list returns a list argument. One item stands for a list of it, and None for an empty one.
func (c *call) list(names ...string) []value {
	switch v := c.arg(names...).(type) {
	case nil:
		return nil
	case []value:
		return v
	default:
		return []value{v}
	}
}

// tensors returns a list of at least one tensor.
func (c *call) tensors(name string) []array {
	list := c.list(name)
	if len(list) == 0 {
		c.Failf("%s: expected at least one tensor", name)
	}
	return c.arrays(list)
}

func (c *call) flag(names ...string) bool {
	v := c.arg(names...)
	return v != nil && c.floatOf(v) != 0
}

func (c *call) text(name string) string {
	text, _ := c.arg(name).(string)
	return text
}

// choice returns the position of a string argument among those that it may be.
func (c *call) choice(name string, choices ...string) int {
	i := slices.Index(choices, c.text(name))
	if i < 0 {
		c.Failf("%s: expected one of %q, found %s", name, choices, describe(c.arg(name)))
	}
	return i
}

// float returns a number that must be known now.
func (c *call) float(names ...string) float64 { return c.floatOf(c.arg(names...)) }

// floatOr is float with a meaning for None.
func (c *call) floatOr(name string, fallback float64) float64 {
	if !c.has(name) {
		return fallback
	}
	return c.float(name)
}

func (c *call) floatOf(v value) float64 {
	x, ok := realNumber(v)
	if !ok {
		c.Failf("expected a fixed real number, found %s", describe(v))
	}
	return x
}

func realNumber(v value) (float64, bool) {
	switch v := v.(type) {
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	case int64:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

// is reports whether an argument is known to be the number x.
func (c *call) is(name string, x float64) bool {
	known, ok := realNumber(c.arg(name))
	return ok && known == x
}

// int returns an integer that must be known now.
func (c *call) int(names ...string) int { return c.intOf(c.arg(names...)) }

func (c *call) intOf(v value) int {
	n := c.sizeOf(v).Known()
	if n == ir.Dynamic {
		c.Failf("expected a fixed integer, found %s", describe(v))
	}
	return n
}

func (c *call) ints(names ...string) []int { return each(c.list(names...), c.intOf) }

func (c *call) size(names ...string) ir.Size { return c.sizeOf(c.arg(names...)) }

// sizeOf returns an integer. Python passes the greatest int64 for "no end", so known ones are clamped to the limit on sizes.
func (c *call) sizeOf(v value) ir.Size {
	if n, ok := v.(int64); ok {
		return limited(n)
	}
	return c.SizeOf(c.array(v).Value)
}

func limited(n int64) ir.Size { return ir.Static(int(max(min(n, ir.MaxElements), -ir.MaxElements))) }

func (c *call) sizes(names ...string) []ir.Size {
	list := c.list(names...)
	if len(list) > 2*ir.MaxRank {
		c.Failf("%s: expected at most %d sizes, found %d", names[0], 2*ir.MaxRank, len(list))
	}
	return each(list, c.sizeOf)
}

// perAxis returns a size for each of n axes, of which one may stand for all.
func (c *call) perAxis(name string, n int) []ir.Size {
	sizes := c.sizes(name)
	if len(sizes) == 1 {
		return slices.Repeat(sizes, n)
	}
	if len(sizes) != n {
		c.Failf("%s: expected 1 or %d entries, found %d", name, n, len(sizes))
	}
	return sizes
}

// along returns self with at least one axis, and the axis that dim names.
func (c *call) along() (array, int) {
	x := c.self().AtLeast(1)
	return x, x.Axis(c.int("dim"))
}

// wanted reports whether the graph uses a result.
func (c *call) wanted(i int) bool { return i < len(c.outputs) && c.used[c.outputs[i].Text] }

func (c *call) resultMeta(i int) *pt2.TensorMeta {
	if i >= len(c.outputs) || c.outputs[i].Kind != pt2.Tensor {
		return nil
	}
	return c.graph.Tensors[c.outputs[i].Text]
}

// result returns the type that export recorded for a result.
func (c *call) result(i int) ir.Type {
	meta := c.resultMeta(i)
	if meta == nil {
		c.Failf("the graph records no type for result %d", i)
	}
	return c.recordedType(meta)
}

// dtype returns the element type of the first result. It reflects any dtype argument, the default type and autocast.
func (c *call) dtype() tensor.DType { return c.result(0).DType }

// needRank fails unless x has one of the ranks.
func (c *call) needRank(x array, ranks ...int) {
	if !slices.Contains(ranks, x.Rank()) {
		c.Failf("expected a rank in %v, found %s", ranks, x.Type)
	}
}

// array returns a tensor's value, or a number as a scalar of the widest type of its kind.
func (im *importer) array(v value) array {
	switch v := v.(type) {
	case array:
		return v
	case *alias:
		return v.read()
	case symbol:
		return v.array
	}
	return im.typed(v, im.dtypeOf(v))
}

func (im *importer) arrays(values []value) []array { return each(values, im.array) }

func (im *importer) dtypeOf(v value) tensor.DType {
	switch v := v.(type) {
	case bool:
		return tensor.Bool
	case int64:
		return tensor.I64
	case float64:
		return tensor.F64
	case complex128:
		return tensor.C128
	case symbol:
		return v.DType
	case array:
		return v.DType
	}
	return as[*alias](im, v, "a tensor or a number").typ.DType
}

// typed returns a tensor or a number with the given element type.
func (im *importer) typed(v value, dtype tensor.DType) array {
	switch v := v.(type) {
	case int64:
		if wide(dtype) != dtype {
			return lower.Scalar(im.Builder, dtype, float64(float32(v)))
		}
		return lower.Scalar(im.Builder, dtype, v)
	case float64:
		return lower.Scalar(im.Builder, dtype, rounded(v, dtype))
	case bool:
		x, _ := realNumber(v)
		return lower.Scalar(im.Builder, dtype, x)
	case complex128:
		part := scalar.Part(scalar.ComplexOf(scalar.Part(dtype)))
		return im.typed(real(v), part).Binary(ir.OpComplex, imag(v)).To(dtype)
	}
	return convert(im.array(v), dtype)
}

func each[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
