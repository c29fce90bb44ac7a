package stablehlo

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
)

var pointwiseOps = opTable{
	"abs":                    pointwise(ir.OpAbs, computedTensors),
	"atan2":                  pointwise(ir.OpAtan2, computedTensors),
	"cbrt":                   pointwise(ir.OpCbrt, computedTensors),
	"ceil":                   pointwise(ir.OpCeil, computedTensors),
	"cosine":                 pointwise(ir.OpCos, computedTensors),
	"divide":                 pointwise(ir.OpDiv, computedTensors),
	"exponential":            pointwise(ir.OpExp, computedTensors),
	"exponential_minus_one":  pointwise(ir.OpExpm1, computedTensors),
	"floor":                  pointwise(ir.OpFloor, computedTensors),
	"is_finite":              pointwise(ir.OpIsFinite, computedTensors),
	"log":                    pointwise(ir.OpLog, computedTensors),
	"log_plus_one":           pointwise(ir.OpLog1p, computedTensors),
	"logistic":               pointwise(ir.OpLogistic, computedTensors),
	"maximum":                pointwise(ir.OpMax, computedTensors),
	"minimum":                pointwise(ir.OpMin, computedTensors),
	"multiply":               pointwise(ir.OpMul, computedTensors),
	"negate":                 pointwise(ir.OpNeg, computedTensors),
	"power":                  pointwise(ir.OpPow, computedTensors),
	"remainder":              pointwise(ir.OpRem, computedTensors),
	"round_nearest_afz":      pointwise(ir.OpRoundAway, computedTensors),
	"round_nearest_even":     pointwise(ir.OpRoundEven, computedTensors),
	"rsqrt":                  pointwise(ir.OpRsqrt, computedTensors),
	"sign":                   pointwise(ir.OpSign, computedTensors),
	"sine":                   pointwise(ir.OpSin, computedTensors),
	"sqrt":                   pointwise(ir.OpSqrt, computedTensors),
	"subtract":               pointwise(ir.OpSub, computedTensors),
	"tan":                    pointwise(ir.OpTan, computedTensors),
	"tanh":                   pointwise(ir.OpTanh, computedTensors),
	"and":                    pointwise(ir.OpAnd, plainTensors),
	"complex":                pointwise(ir.OpComplex, plainTensors),
	"count_leading_zeros":    pointwise(ir.OpLeadingZeros, plainTensors),
	"imag":                   pointwise(ir.OpImag, plainTensors),
	"not":                    pointwise(ir.OpNot, plainTensors),
	"or":                     pointwise(ir.OpOr, plainTensors),
	"popcnt":                 pointwise(ir.OpPopcount, plainTensors),
	"real":                   pointwise(ir.OpReal, plainTensors),
	"shift_left":             pointwise(ir.OpShiftLeft, plainTensors),
	"shift_right_arithmetic": pointwise(ir.OpShiftRightArithmetic, plainTensors),
	"shift_right_logical":    pointwise(ir.OpShiftRightLogical, plainTensors),
	"xor":                    pointwise(ir.OpXor, plainTensors),

	"exp2":             {operands: 1, types: computedTensors, lower: formula(lower.Exp2), doc: "pow"},
	"log2":             {operands: 1, types: computedTensors, lower: formula(lower.Log2), doc: "log and mul, made exact for powers of 2"},
	"fma":              {operands: 3, types: computedTensors, lower: single(fma), doc: "exact sums and products in f64, rounded once"},
	"add":              {operands: 2, types: storedTensors, lower: add, doc: "add"},
	"bitcast_convert":  {operands: 1, types: storedTensors, lower: single(bitcastConvert), doc: "bitcast, or repack if the widths differ"},
	"clamp":            {operands: 3, types: computedTensors, lower: single(clamp), doc: "max, then min"},
	"compare":          {operands: 2, types: computedTensors, lower: single(compare), doc: "compare"},
	"convert":          {operands: 1, types: computedTensors, lower: single(convert), doc: "convert"},
	"reduce_precision": {operands: 1, types: computedTensors, lower: single(reducePrecision), doc: "reduce_precision"},
	"select":           {operands: 3, types: movedTensors, lower: single(selectOp), doc: "select"},

	"uniform_dequantize": {operands: 1, types: storedTensors, lower: single(uniformDequantize), doc: "sub, convert and mul"},
	"uniform_quantize":   {operands: 1, types: storedTensors, lower: single(uniformQuantize), doc: "div, add, a clamp, round_even and convert"},
}

// pointwise is the row of an op that the IR has as it is.
func pointwise(op ir.Op, types typeRule) *opDef {
	operands, _ := ir.Arity(op.Info().Operands)
	return &opDef{operands: operands, types: types, lower: applying(op), doc: op.String()}
}

func applying(op ir.Op) lowering {
	return single(func(c *site) *ir.Value {
		c.needOneShape(c.args...)
		c.checkAccuracy()
		c.checkBounds()
		return c.Op(op, c.args...)
	})
}

func formula(f unaryFormula) lowering {
	return single(func(c *site) *ir.Value {
		c.checkAccuracy()
		return f(c.Builder, c.args[0])
	})
}

func fma(c *site) *ir.Value {
	c.needOneShape(c.args...)
	return lower.FMA(c.Builder, c.args[0], c.args[1], c.args[2])
}

// needOneShape is stricter than the IR, where a scalar goes with any shape.
func (c *site) needOneShape(values ...*ir.Value) {
	for _, v := range values[1:] {
		c.Need(v.With(values[0].DType).Compatible(values[0].Type), "expected operands of one shape, found %s and %s", values[0].Type, v.Type)
	}
}

// checkBounds checks that no operand's bound is below a size that the result declares.
func (c *site) checkBounds() {
	for _, v := range c.op.Operands {
		for axis, bound := range c.bounds(v.Type) {
			if shape := c.result().Shape; bound >= 0 && axis < len(shape) {
				c.Need(shape[axis] <= bound, "the result has size %d on axis %d, above an operand's bound of %d", shape[axis], axis, bound)
			}
		}
	}
}

// checkAccuracy checks a request for accuracy. Each function has one implementation, whatever is asked.
func (c *site) checkAccuracy() {
	if !c.has("result_accuracy") {
		return
	}
	const tolerance = 2
	a := c.group("result_accuracy")
	atol, rtol, ulps := a.floatOr("atol", 0), a.floatOr("rtol", 0), a.intOr("ulps", 0)
	c.Need(atol >= 0 && rtol >= 0 && ulps >= 0, "expected tolerances of at least 0, found %g, %g and %d", atol, rtol, ulps)
	if a.has("mode") && a.enum("mode", "DEFAULT", "HIGHEST", "TOLERANCE") != tolerance {
		c.Need(atol == 0 && rtol == 0 && ulps == 0, "accuracy mode %s takes no tolerances", a.string("mode"))
	}
}

// add alone among the pointwise ops takes tensors that are quantized per axis.
func add(c *site) []*ir.Value {
	if !c.isQuantized() {
		return applying(ir.OpAdd)(c)
	}
	c.needQuantizedAlike()
	all := c.quantizations()
	c.Need(len(all) == 3, "expected both operands and the result to be quantized, or none")
	lhs, rhs, result := all[0], all[1], all[2]
	axis := max(lhs.Axis, rhs.Axis)
	c.Need(result.Axis == axis && (lhs.Axis == rhs.Axis || min(lhs.Axis, rhs.Axis) < 0),
		"expected the result to be quantized along the same axis as the operands, found %s, %s and %s", lhs, rhs, result)
	return c.throughFloats(applying(ir.OpAdd))
}

func bitcastConvert(c *site) *ir.Value {
	x, to := c.args[0], c.result().DType
	c.Need(x.DType.IsComplex() == to.IsComplex(), "expected both types to be complex, or neither, found %s and %s", x.DType, to)
	if c.hasHeld(false) {
		return c.heldBitcast()
	}
	return c.Bitcast(x, to)
}

func clamp(c *site) *ir.Value {
	low, x, high := c.args[0], c.args[1], c.args[2]
	for _, bound := range []*ir.Value{low, high} {
		if bound.Rank() > 0 {
			c.needOneShape(x, bound)
		}
	}
	return c.Clamp(low, x, high)
}

func compare(c *site) *ir.Value {
	c.needOneShape(c.args...)
	return c.compare(c.args[0], c.args[1])
}

// compare takes signedness from the element type, as XLA does.
func (c *site) compare(x, y *ir.Value) *ir.Value {
	const totalOrder, weakOrder = 0, 1
	a := &ir.Compare{Direction: ir.Direction(c.enum("comparison_direction", "EQ", "NE", "GE", "GT", "LE", "LT"))}
	if c.has("compare_type") {
		order := c.enum("compare_type", "TOTALORDER", "WEAKORDER", "NOTYPE", "FLOAT", "SIGNED", "UNSIGNED")
		if order == weakOrder && x.DType == y.DType {
			return c.Array(x).CompareWeakly(a.Direction, c.Array(y)).Value
		}
		a.Total = order == totalOrder && x.DType.IsFloat()
	}
	return c.Emit(ir.OpCompare, a, x, y)
}

func convert(c *site) *ir.Value { return c.Convert(c.args[0], c.result().DType) }

func reducePrecision(c *site) *ir.Value {
	return c.Emit(ir.OpReducePrecision, &ir.ReducePrecision{ExponentBits: c.int("exponent_bits"), MantissaBits: c.int("mantissa_bits")}, c.args[0])
}

func selectOp(c *site) *ir.Value {
	c.needOneShape(c.args[1:]...)
	if c.args[0].Rank() > 0 {
		c.needOneShape(c.args...)
	}
	return c.Op(ir.OpSelect, c.args...)
}

func uniformDequantize(c *site) *ir.Value {
	q := standard.Quantization(c.op.Operands[0].Type)
	c.Need(q != nil, "expected a quantized operand, found %s", c.op.Operands[0].Type)
	return standard.Dequantize(c.Builder, c.args[0], q)
}

func uniformQuantize(c *site) *ir.Value {
	c.result()
	q := standard.Quantization(c.op.Results[0].Type)
	c.Need(q != nil, "expected a quantized result, found %s", c.op.Results[0].Type)
	x := standard.Dequantize(c.Builder, c.args[0], standard.Quantization(c.op.Operands[0].Type))
	c.Need(x.DType == q.Expressed.DType(), "expected an operand that expresses %s, found %s", q.Expressed, x.DType)
	return standard.Quantize(c.Builder, x, q)
}
