package onnx

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var quantizationOps = table{
	"QuantizeLinear":   quantizeLinear,
	"DequantizeLinear": dequantizeLinear,
	"DynamicQuantizeLinear": func(c *call) any {
		q := quantizeDynamically(c.in(0).To(tensor.F32))
		return []array{q.integers, q.scale, q.zero}
	},
	"MatMulInteger": func(c *call) any {
		return c.integerProduct(quantized{integers: c.in(0), zero: c.zeroPoint(2)},
			quantized{integers: c.in(1), zero: c.zeroPoint(3)})
	},
	"ConvInteger": func(c *call) any {
		return c.integerConvolution(quantized{integers: c.in(0), zero: c.zeroPoint(2)},
			quantized{integers: c.in(1), zero: c.zeroPoint(3)})
	},
	"QLinearMatMul": func(c *call) any {
		x, w := c.quantizedAt(0), c.quantizedAt(3)
		if !x.integers.DType.IsInteger() {
			return c.requantize(c.matmul(c.dequantize(x.along(-2), tensor.F32), c.dequantize(w, tensor.F32)), 6,
				x.integers.DType)
		}
		return c.rescale(c.integerProduct(x, w), c.binary(x.along(-2).scale.Wide(), array.Mul, w.scale.Wide()), 6)
	},
	"QLinearConv": func(c *call) any {
		x, w := c.quantizedAt(0), c.quantizedAt(3)
		sums := c.plus(c.integerConvolution(x, w).Move(1, -1), c.opt(8))
		return c.rescale(sums, x.scale.Mul(w.scale), 6).Move(-1, 1)
	},
}

// rescale takes sums that have a scale to the scale and the zero point that are inputs i and i + 1, by one multiplication.
func (c *call) rescale(sums, scale array, i int) array {
	dtype := c.in(i + 1).DType
	c.value(i)
	factor := scale.To(tensor.F32).Div(c.parameter(i).To(tensor.F32))
	return c.store(c.binary(sums.To(tensor.F32), array.Mul, factor), c.zeroPoint(i+1), dtype)
}

// withParameters applies f to the first three inputs, whose parameters are for
// the whole tensor, an axis, or blocks along one.
func (c *call) withParameters(f func(quantized) array) array {
	q, axis := c.quantizedAt(0), c.int("axis", 1)
	if block := c.int("block_size", 0); block > 0 && q.scale.Rank() > 0 {
		return c.inBlocks(q, axis, block, f)
	}
	c.Need(q.scale.Rank() <= 1, "expected a scalar or a vector as the scale, found %s", q.scale.Type)
	return f(q.along(axis))
}

// inBlocks applies f with an axis split into blocks, for each of which the
// parameters have an entry. The last block may be short.
func (im *importer) inBlocks(q quantized, axis, block int, f func(quantized) array) array {
	axis = q.integers.Axis(axis)
	n, blocks := im.dim(q.integers, axis), im.dim(q.scale, axis)
	q.integers = im.padTo(q.integers, axis, blocks.Mul(block)).Unflatten(axis, blocks.Size(), ir.Static(block))
	q.scale = q.scale.Unsqueeze(axis + 1)
	if q.zero.Present() && q.zero.Rank() > 0 {
		q.zero = q.zero.Unsqueeze(axis + 1)
	}
	return im.strided(f(q).Flatten(axis, axis+1), axis, im.number(0), n, im.number(1))
}

func quantizeLinear(c *call) any {
	dtype := c.element("output_dtype", tensor.U8)
	if c.given(2) {
		dtype = c.in(2).DType
	}
	return c.withParameters(func(q quantized) array {
		precision := c.element("precision", either(q.scale.DType == q.integers.DType, q.scale.DType, tensor.F32))
		return c.store(c.binary(q.integers.To(precision), array.Div, q.scale.To(precision)), q.zero, dtype)
	})
}

func dequantizeLinear(c *call) any {
	dtype := c.element("output_dtype", c.in(1).DType)
	return c.withParameters(func(q quantized) array { return c.dequantize(q, dtype) })
}
