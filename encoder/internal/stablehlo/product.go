package stablehlo

import (
	"math"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A multiplier appends a product of operands of one type.
type multiplier func(lhs, rhs *ir.Value, result tensor.DType) *ir.Value

// plainProduct lowers a product whose operands and result may be of unlike types.
func plainProduct(multiply multiplier) lowering {
	return single(func(c *site) *ir.Value {
		lhs, rhs, result := c.args[0], c.args[1], c.result().DType
		operands, sums := productTypes(lhs.DType, rhs.DType, result)
		return c.Convert(multiply(c.Convert(lhs, operands), c.Convert(rhs, operands), sums), result)
	})
}

// product lowers a dot or a convolution, which may be quantized. Each axis of the
// right operand is either summed, or becomes the result's axis that resultAxis gives.
func (c *site) product(summed []int, resultAxis func(int) int, multiply multiplier) []*ir.Value {
	c.precisions()
	if !c.isQuantized() {
		return plainProduct(multiply)(c)
	}
	c.checkQuantizedProduct()
	if c.sumsExactly(summed) {
		return []*ir.Value{c.integerProduct(resultAxis, multiply)}
	}
	return c.throughFloats(plainProduct(multiply))
}

// sumsExactly reports whether a quantized product can be taken on the stored integers, in i32.
func (c *site) sumsExactly(summed []int) bool {
	const mostTerms = math.MaxInt32 / (255 * 255)
	lhs, rhs := standard.Quantization(c.op.Operands[0].Type), standard.Quantization(c.op.Operands[1].Type)
	if lhs == nil || !standard.IsSymmetric(rhs) {
		return false
	}
	weights := c.args[1]
	return weights.DType.Bits() <= 8 && weights.IsStatic() && ir.Product(ir.Pick(weights.Shape, summed)) <= mostTerms
}

// integerProduct keeps the weights narrow, and scales only the sums.
func (c *site) integerProduct(resultAxis func(int) int, multiply multiplier) *ir.Value {
	x, weights := c.args[0], c.args[1]
	lhs, rhs := standard.Quantization(c.op.Operands[0].Type), standard.Quantization(c.op.Operands[1].Type)
	sums := multiply(x, weights, tensor.I32)
	if !standard.IsSymmetric(lhs) {
		// A second product, constant if the weights are, also gets padding right.
		zeros := c.Splat(c.Int(x.DType, lhs.ZeroPoints[0]), c.Shape(x))
		sums = c.Op(ir.OpSub, sums, multiply(zeros, weights, tensor.I32))
	}
	c.needLeaves("a result", []*ir.Value{sums}, []ir.Type{c.result().With(tensor.I32)})
	scaled := &mlir.Quantized{Expressed: "f32", Axis: -1}
	if rhs.Expressed == "f64" {
		scaled.Expressed = rhs.Expressed
	}
	if rhs.Axis >= 0 {
		scaled.Axis = resultAxis(rhs.Axis)
	}
	for _, scale := range rhs.Scales {
		scaled.Scales = append(scaled.Scales, lhs.Scales[0]*scale)
	}
	return standard.Quantize(c.Builder, standard.Dequantize(c.Builder, sums, scaled), standard.Quantization(c.op.Results[0].Type))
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
	lhs, rhs := standard.Quantization(c.op.Operands[0].Type), standard.Quantization(c.op.Operands[1].Type)
	result := standard.Quantization(c.op.Results[0].Type)
	c.Need(rhs != nil, "expected the right operand to be quantized, since another tensor is")
	c.Need((lhs == nil) == (result == nil), "expected the left operand and the result both to be quantized, or neither")
	if lhs == nil {
		c.Need(c.args[0].DType == rhs.Expressed.DType() && elements == c.args[0].DType,
			"expected the left operand and the result to hold %s, found %s and %s", rhs.Expressed, c.args[0].DType, elements)
		return
	}
	c.Need(lhs.Axis < 0, "expected the left operand to be quantized per tensor, found %s", lhs)
	c.Need(lhs.Storage == rhs.Storage, "expected operands of one storage type, found %s and %s", lhs.Storage, rhs.Storage)
	c.Need(lhs.Expressed == rhs.Expressed && lhs.Expressed == result.Expressed,
		"expected one expressed type, found %s, %s and %s", lhs.Expressed, rhs.Expressed, result.Expressed)
	c.Need(rhs.Axis >= 0 || result.Axis < 0, "expected the result to be quantized per tensor, as the right operand is")
}
