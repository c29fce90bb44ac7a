package onnx

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The operators of com.microsoft whose weights have a scale for each block.
var blockOps = table{
	"MatMulNBits":          blockProduct,
	"MatMulBnb4":           codebookProduct,
	"GatherBlockQuantized": blockGather,
}

// codes splits the bytes on the last axis of x into unsigned integers of so many bits, low ones first.
func (c *call) codes(x array, bits int) array {
	dtype := map[int]tensor.DType{2: tensor.U2, 4: tensor.U4, 8: tensor.U8}[bits]
	c.Need(dtype != ir.Opaque, "expected 2, 4 or 8 bits, found %d", bits)
	c.Need(x.DType == tensor.U8 && x.Rank() > 0, "expected bytes, found %s", x.Type)
	if bits == 8 {
		return x
	}
	return x.Bitcast(dtype).Flatten(-2, -1)
}

// blockZeros returns the zero points of blocks along the last axis, which are
// packed like the weights, or else half their range.
func (c *call) blockZeros(i, bits int, scale array) array {
	if !c.given(i) {
		return scale.Like(1 << (bits - 1))
	}
	dims := c.dims(scale)
	if c.in(i).DType != tensor.U8 {
		return c.reshape(c.in(i), dims...)
	}
	blocks := dims[len(dims)-1]
	dims[len(dims)-1] = blocks.Mul(bits).CeilDiv(8)
	return c.codes(c.reshape(c.in(i), dims...), bits).Slice(-1, zero, blocks.Size())
}

// blockProduct computes in floats whatever the accuracy_level, which only allows less.
func blockProduct(c *call) any {
	const scales, zeros, groups, bias = 2, 3, 4, 5
	x, bits, block := c.in(0), c.positive("bits", 4), c.count("block_size")
	outputs, depth := c.number(c.count("N")), c.number(c.count("K"))
	blocks := depth.CeilDiv(block)
	integers := c.codes(c.reshape(c.in(1), outputs, blocks.Mul(block).Mul(bits).Div(8)), bits)
	q := quantized{integers: integers.Slice(1, zero, depth.Size()), scale: c.reshape(c.in(scales), outputs, blocks)}
	q.zero = c.blockZeros(zeros, bits, q.scale)
	dequantize := func(q quantized) array { return c.dequantize(q, x.Wide().DType) }
	var weights array
	if c.given(groups) { // which block each input belongs to
		group := c.ranked(groups, 1).Slice(0, zero, depth.Size()).Checked(blocks.Size())
		weights = dequantize(quantized{q.integers, q.scale.Take(1, group),
			c.expand(q.zero, c.dims(q.scale)).Take(1, group)})
	} else {
		weights = c.inBlocks(q, 1, block, dequantize)
	}
	return c.plus(x.Wide().Matmul(weights.Swap(0, 1)), c.opt(bias)).To(x.DType)
}

// codebooks has the numbers that bitsandbytes' codes of four bits stand for: FP4, and then NF4.
var codebooks = [][]float64{
	{0, 1.0 / 192, 2.0 / 3, 1, 1.0 / 3, 0.5, 1.0 / 6, 0.25, 0, -1.0 / 192, -2.0 / 3, -1, -1.0 / 3, -0.5, -1.0 / 6, -0.25},
	{
		-1, -0.6961928009986877, -0.5250730514526367, -0.39491748809814453, -0.28444138169288635, -0.18477343022823334,
		-0.09105003625154495, 0, 0.07958029955625534, 0.16093020141124725, 0.24611230194568634, 0.33791524171829224,
		0.44070982933044434, 0.5626170039176941, 0.7229568362236023, 1,
	},
}

func codebookProduct(c *call) any {
	x, kind := c.in(0), c.int("quant_type", 0)
	c.Need(kind == 0 || kind == 1, "expected quant_type to be 0 or 1, found %d", kind)
	outputs, depth := c.number(c.count("N")), c.number(c.count("K"))
	codes := c.codes(c.in(1).Flat().Unsqueeze(1), 4).Flip(1).Flat() // here the high bits come first
	codes = codes.Slice(0, zero, outputs.Mul(depth).Size())
	levels := lower.Vector(c.Builder, tensor.F32, codebooks[kind]).Take(0, codes.To(tensor.I32))
	weights := c.inBlocks(quantized{integers: levels, scale: c.in(2).Flat()}, 0, c.count("block_size"),
		func(q quantized) array {
			return c.dequantize(q, tensor.F32)
		})
	if weights = c.reshape(weights, outputs, depth); c.flagOn("transB") {
		weights = weights.Swap(0, 1)
	}
	return x.To(tensor.F32).Matmul(weights).To(x.DType)
}

func blockGather(c *call) any {
	q := quantized{c.in(0), c.in(2), c.opt(3)}
	if bits := c.positive("bits", 4); q.integers.DType == tensor.U8 {
		q.integers = c.codes(q.integers, bits)
		q.zero = c.blockZeros(3, bits, c.atLeast(2, 1))
	}
	table := c.inBlocks(q, c.int("quantize_axis", 1), c.positive("block_size", 128), func(q quantized) array {
		return c.dequantize(q, tensor.F32)
	})
	return c.take(table, c.int("gather_axis", 0), c.in(1)).To(q.scale.DType)
}
