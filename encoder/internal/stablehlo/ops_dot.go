package stablehlo

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var dotOps = opTable{
	"dot":         {operands: 2, types: storedTensors, lower: dot, doc: "dot"},
	"dot_general": {operands: variadic, types: storedTensors, lower: dotGeneral, doc: "dot, of operands that are scaled and made dense first if it asks"},

	"einsum":       {operands: 2, types: computedTensors, lower: single(einsum), doc: "dot, reduce and transpose"},
	"unary_einsum": {operands: 1, types: computedTensors, lower: single(einsum), doc: "reduce and transpose"},
}

func dot(c *site) []*ir.Value {
	lhs, rhs := c.args[0], c.args[1]
	c.Need(min(lhs.Rank(), rhs.Rank()) >= 1 && max(lhs.Rank(), rhs.Rank()) <= 2, "expected vectors or matrices, found %s and %s", lhs.Type, rhs.Type)
	c.precisions()
	product := plainProduct(c.dotAlong(ir.Dot{LhsContract: []int{lhs.Rank() - 1}, RhsContract: []int{0}}))
	return c.throughFloats(product) // this older op puts no constraints on quantization
}

func dotGeneral(c *site) []*ir.Value {
	c.Need(len(c.args) >= 2, "expected 2 operands, found %d", len(c.args))
	c = c.withEffectiveOperands()
	a := c.dimensionNumbers("dot_dimension_numbers",
		"lhs_batching_dimensions", "rhs_batching_dimensions", "lhs_contracting_dimensions", "rhs_contracting_dimensions")
	rank := c.args[1].Rank()
	axes := ir.Dot{
		LhsBatch: a.intsOr("lhs_batching_dimensions", nil), RhsBatch: a.intsOr("rhs_batching_dimensions", nil),
		LhsContract: a.intsOr("lhs_contracting_dimensions", nil), RhsContract: a.intsOr("rhs_contracting_dimensions", nil),
	}
	c.checkAlgorithm()
	c.needAxes("the right operand's dimension numbers", rank, slices.Concat(axes.RhsBatch, axes.RhsContract))
	if q := standard.Quantization(c.op.Operands[1].Type); q != nil {
		c.Need(standard.IsSymmetric(q), "expected the right operand's zero points to be 0, found %s", q)
		c.Need(!slices.Contains(axes.RhsContract, q.Axis), "the right operand is quantized along contracted axis %d", q.Axis)
	}
	resultAxis := func(axis int) int {
		free := ir.Axes(rank, axes.RhsBatch, axes.RhsContract)
		if i := slices.Index(free, axis); i >= 0 {
			return c.result().Rank() - len(free) + i
		}
		return slices.Index(axes.RhsBatch, axis)
	}
	return c.product(axes.RhsContract, resultAxis, c.dotAlong(axes))
}

func (c *site) dotAlong(axes ir.Dot) multiplier {
	return func(lhs, rhs *ir.Value, result tensor.DType) *ir.Value {
		axes.Result = result
		return c.Dot(lhs, rhs, axes)
	}
}

func einsum(c *site) *ir.Value {
	operands := make([]lower.Array, len(c.args))
	for i, x := range c.args {
		operands[i] = lower.Of(c.Builder, c.Convert(x, c.result().DType))
	}
	return lower.Einsum(c.string("einsum_config"), operands...).Value
}

// precisions checks precision_config, and reports whether it asks for more than the default.
// Every product has the precision of its types, which is the highest.
func (c *site) precisions() (raised bool) {
	list := c.array("precision_config")
	c.Need(len(list) <= 2, "expected at most 2 precisions, found %d", len(list))
	for _, precision := range list {
		if c.wrap("precision_config", precision).enum("precision_config", "DEFAULT", "HIGH", "HIGHEST") > 0 {
			raised = true
		}
	}
	return raised
}

// checkAlgorithm checks a dot's algorithm, which sets a least precision.
func (c *site) checkAlgorithm() {
	if !c.has("algorithm") {
		return
	}
	a := c.group("algorithm")
	c.Need(!c.precisions(), "expected default precisions beside an algorithm")
	for _, name := range []string{"lhs_precision_type", "rhs_precision_type", "accumulation_type"} {
		t := attrAs[mlir.Scalar](a, name, "a floating-point type")
		c.Need(mlir.Storage(t).IsFloat(), "attribute %s: expected a floating-point type, found %s", name, t)
	}
	for _, name := range []string{"lhs_component_count", "rhs_component_count", "num_primitive_operations"} {
		c.Need(a.int(name) > 0, "attribute %s: expected at least 1, found %d", name, a.int(name))
	}
}
