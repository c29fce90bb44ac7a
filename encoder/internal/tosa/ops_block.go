package tosa

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// blockOps work on block-scaled tensors, in which each run of elements along the last axis shares a power of two.
var blockOps = opTable{
	"cast_to_block_scaled": {
		operands: "input_data", takes: floats, effect: ir.Pure, doc: "reduce for each block's scale, div and convert", lower: toBlockScaled,
	},
	"cast_from_block_scaled": row(ir.Pure, "input_data input_scale", numbers, "convert and mul", fromBlockScaled),
	"matmul_t_block_scaled":  row(ir.MayTrap, "A_data A_scale B_data B_scale", numbers, "dot of the scaled values", matmulBlockScaled),
	"conv2d_block_scaled": row(ir.MayTrap, "input_data input_scale weight_data weight_scale bias pad stride dilation", numbers,
		"conv of the scaled values", convBlockScaled),
}

const (
	blockSize = 32
	// mxint8Step is the value of 1 in mxint8, which is held as i8.
	mxint8Step = 1.0 / 64
	// A scale is f8E8M0FNU: an exponent plus scaleBias, or NaN.
	scaleBias, scaleNaN = 127, 255
)

// blocks returns operand i with its last axis split into blocks.
func (c *site) blocks(i int) array {
	c.enum("block_size", "BLOCK_SIZE_32")
	x := c.args[i]
	c.expect(x.Rank() > 0, i, "with at least one axis")
	return x.Unflatten(-1, c.divided("the last axis of "+c.name(i), x.Dim(-1), ir.Static(blockSize)), ir.Static(blockSize))
}

// scaled returns the f32 values of operand i and the scales that follow it.
func (c *site) scaled(i int) array {
	blocks, scales := c.blocks(i), c.typed(i+1, tensor.F8E8M0FNU)
	c.expect(blocks.DType.IsFloat() || blocks.DType == tensor.I8, i, "of floats or mxint8")
	expected := ir.TensorOf(scales.DType, blocks.Shape[:blocks.Rank()-1]...)
	c.expect(scales.Compatible(expected), i+1, "of type %s", expected)
	values := blocks.To(tensor.F32)
	if blocks.DType == tensor.I8 {
		values = values.Mul(mxint8Step)
	}
	return values.Mul(scales.To(tensor.F32).Across(values, -1)).Flatten(-2, -1)
}

// floatTarget returns the element type of the result, which is a float.
func (c *site) floatTarget() tensor.DType {
	c.Need(c.target().dtype.IsFloat(), "expected a floating-point result, found %s", c.target())
	return c.target().dtype
}

func fromBlockScaled(c *site) array { return c.scaled(0).To(c.floatTarget()) }

func toBlockScaled(c *site) []*ir.Value {
	blocks, to := c.blocks(0).Wide(), c.target().dtype
	c.Need(to == tensor.I8 || to.IsFloat() && to.Bits() <= 8, "expected a result of mxint8 or of floats of at most 8 bits, found %s", to)
	greatest := blocks.Abs().Reduce(ir.OpMax, -1)

	// The exponent of greatest / top, plus one, comes exactly from the difference of their bits.
	top := int64(math.Float64bits(roundingLimit(to)))
	if to == tensor.F8E4M3FN { // whose limit itself rounds down
		top++
	}
	bits := c.Array(c.Bitcast(greatest.To(tensor.F64).Value, tensor.I64))
	exponent := bits.Sub(top).Binary(ir.OpShiftRightArithmetic, 52).Add(1).Clamp(-scaleBias, scaleBias)
	code := greatest.Unary(ir.OpIsFinite).Where(exponent.Add(scaleBias), scaleNaN).To(tensor.U8)
	scales := c.Array(c.Bitcast(code.Value, tensor.F8E8M0FNU))

	data := blocks.Div(scales.To(blocks.DType).Across(blocks, -1))
	if to == tensor.I8 {
		data = data.Div(mxint8Step).Round()
	}
	return []*ir.Value{data.To(to).Flatten(-2, -1).Value, scales.Value}
}

// roundingLimit returns the greatest value of a block's element type, plus half a step.
func roundingLimit(dtype tensor.DType) float64 {
	if dtype == tensor.I8 {
		return 127.5 * mxint8Step
	}
	largest := lower.Largest(dtype)
	return largest + (largest-scalar.Float(dtype, scalar.FromFloat(dtype, largest)-1))/2
}

func matmulBlockScaled(c *site) array {
	c.ranked(0, 3)
	c.ranked(2, 3)
	a, b := c.scaled(0), c.scaled(2)
	axes := ir.Dot{LhsBatch: []int{0}, RhsBatch: []int{0}, LhsContract: []int{2}, RhsContract: []int{2}}
	if b.Shape[0] == 1 {
		b, axes = b.Squeeze(0), ir.Dot{LhsContract: []int{2}, RhsContract: []int{1}}
	}
	return c.Array(c.Dot(a.Value, b.Value, axes)).To(c.floatTarget())
}

func convBlockScaled(c *site) array {
	c.ranked(0, 4)
	c.ranked(2, 4)
	x, w := c.scaled(0), c.scaled(2).Move(0, -1)
	return c.convolve(convolution{
		x: factor{array: x}, w: factor{array: w}, window: window{w.Sizes()[:2], c.shape(5, 4), c.shape(6, 2), c.shape(7, 2)},
		bias: 4, acc: exactly(tensor.F32),
	})
}
