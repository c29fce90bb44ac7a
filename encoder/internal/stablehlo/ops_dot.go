package stablehlo

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/tensor"
)

var dotOps = opTable{
	"dot":         {operands: 2, types: storedTensors, lower: dot, doc: "`dot`"},
	"dot_general": {operands: 2, types: storedTensors, lower: dotGeneral, doc: "`dot`"},

	"einsum":       {operands: 2, types: storedTensors, lower: einsum, doc: "`dot`, `reduce` and `transpose`"},
	"unary_einsum": {operands: 1, types: computedTensors, lower: single(unaryEinsum), doc: "`reduce` and `transpose`"},
}

func dot(c *site) []*ir.Value {
	lhs, rhs := c.args[0], c.args[1]
	c.need(min(lhs.Rank(), rhs.Rank()) >= 1 && max(lhs.Rank(), rhs.Rank()) <= 2, "expected vectors or matrices, found %s and %s", lhs.Type, rhs.Type)
	return c.dotAlong(ir.Dot{LhsContract: []int{lhs.Rank() - 1}, RhsContract: []int{0}})
}

func dotGeneral(c *site) []*ir.Value {
	a := c.group("dot_dimension_numbers")
	c.checkAlgorithm()
	return c.dotAlong(ir.Dot{
		LhsBatch: a.intsOr("lhs_batching_dimensions", nil), RhsBatch: a.intsOr("rhs_batching_dimensions", nil),
		LhsContract: a.intsOr("lhs_contracting_dimensions", nil), RhsContract: a.intsOr("rhs_contracting_dimensions", nil),
	})
}

func einsum(c *site) []*ir.Value {
	return c.product(func(lhs, rhs *ir.Value, result tensor.DType) *ir.Value {
		return lower.Einsum(c.string("einsum_config"), lower.Of(c.Builder, c.Convert(lhs, result)), lower.Of(c.Builder, c.Convert(rhs, result))).Value
	})
}

func unaryEinsum(c *site) *ir.Value {
	return lower.Einsum(c.string("einsum_config"), lower.Of(c.Builder, c.Convert(c.args[0], c.result().DType))).Value
}

func (c *site) dotAlong(axes ir.Dot) []*ir.Value {
	if q := quantization(c.op.Operands[1].Type); q != nil {
		c.need(!slices.ContainsFunc(q.ZeroPoints, func(zero int64) bool { return zero != 0 }) || c.op.Name != "stablehlo.dot_general",
			"expected the right operand's zero points to be 0, found %s", q)
		c.need(!slices.Contains(axes.RhsContract, q.Axis), "the right operand is quantized along contracted axis %d", q.Axis)
	}
	return c.product(func(lhs, rhs *ir.Value, result tensor.DType) *ir.Value {
		axes.Result = result
		return c.Dot(lhs, rhs, axes)
	})
}

// A multiplier appends a product of operands of one type.
type multiplier func(lhs, rhs *ir.Value, result tensor.DType) *ir.Value

// product does what dots and convolutions share: it takes care of quantization, and of operands and results of unlike types.
func (c *site) product(multiply multiplier) []*ir.Value {
	c.precisions()
	unquantized := single(func(c *site) *ir.Value {
		lhs, rhs, result := c.args[0], c.args[1], c.result().DType
		operands, sums := productTypes(lhs.DType, rhs.DType, result)
		return c.Convert(multiply(c.Convert(lhs, operands), c.Convert(rhs, operands), sums), result)
	})
	if !c.isQuantized() {
		return unquantized(c)
	}
	c.checkQuantizedProduct()
	return c.throughFloats(unquantized)
}

// productTypes returns the types that a product's operands and sums take, which are of the highest kind present.
func productTypes(lhs, rhs, result tensor.DType) (operands, sums tensor.DType) {
	operands = lhs
	for _, other := range []tensor.DType{rhs, result} {
		if kind(other) > kind(operands) {
			operands = other
		}
	}
	if kind(rhs) == kind(operands) && rhs != operands {
		operands = commonType(operands, rhs, result)
	}
	if kind(result) == kind(operands) {
		return operands, result
	}
	return operands, operands
}

// commonType returns a type that serves for two unlike types of one kind.
func commonType(a, b, result tensor.DType) tensor.DType {
	switch {
	case a.IsInteger() && result.IsInteger():
		return result // sums wrap, so nothing is lost
	case a.IsInteger():
		return tensor.I64
	case a.IsComplex():
		return tensor.C128
	case max(a.Bits(), b.Bits()) <= 8:
		return tensor.BF16
	case max(a.Bits(), b.Bits()) <= 32:
		return tensor.F32
	}
	return tensor.F64
}

func (c *site) checkQuantizedProduct() {
	elements := c.result().DType
	lhs, rhs, result := quantization(c.op.Operands[0].Type), quantization(c.op.Operands[1].Type), quantization(c.op.Results[0].Type)
	c.need(rhs != nil, "expected the right operand to be quantized, since another tensor is")
	c.need((lhs == nil) == (result == nil), "expected the left operand and the result both to be quantized, or neither")
	if lhs == nil {
		c.need(c.args[0].DType == rhs.Expressed.DType() && elements == c.args[0].DType,
			"expected the left operand and the result to hold %s, found %s and %s", rhs.Expressed, c.args[0].DType, elements)
		return
	}
	c.need(lhs.Axis < 0, "expected the left operand to be quantized per tensor, found %s", lhs)
	c.need(lhs.Storage == rhs.Storage, "expected operands of one storage type, found %s and %s", lhs.Storage, rhs.Storage)
	c.need(lhs.Expressed == rhs.Expressed && lhs.Expressed == result.Expressed,
		"expected one expressed type, found %s, %s and %s", lhs.Expressed, rhs.Expressed, result.Expressed)
	c.need(rhs.Axis >= 0 || result.Axis < 0, "expected the result to be quantized per tensor, as the right operand is")
}

// precisions checks precision_config, and reports whether it asks for more than the default.
// Every product has the precision of its types, which is the highest.
func (c *site) precisions() (raised bool) {
	list := c.array("precision_config")
	c.need(len(list) <= 2, "expected at most 2 precisions, found %d", len(list))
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
	c.need(!c.precisions(), "expected default precisions beside an algorithm")
	for _, name := range []string{"lhs_precision_type", "rhs_precision_type", "accumulation_type"} {
		t := attrAs[mlir.Scalar](a, name, "a floating-point type")
		c.need(mlir.Storage(t).IsFloat(), "attribute %s: expected a floating-point type, found %s", name, t)
	}
	for _, name := range []string{"lhs_component_count", "rhs_component_count", "num_primitive_operations"} {
		c.need(a.int(name) > 0, "attribute %s: expected at least 1, found %d", name, a.int(name))
	}
}
