package aten

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var quantizedProductOps = table{
	"_weight_int8pack_mm": func(c *call) any {
		x := c.inexact()
		return linear(x, c.like(x, "mat2").Mul(c.like(x, "scales").Unsqueeze(1)), array{})
	},
	"_convert_weight_to_int4pack_for_cpu": packNibbles,
	"_weight_int4pack_mm_for_cpu":         nibbleProduct,
	"_scaled_mm": func(c *call) any {
		scaled := func(position int, scale string) array {
			return c.typed(c.args[position], tensor.F32).Mul(c.wide(scale))
		}
		return scaled(0, "scale_a").Matmul(scaled(1, "scale_b")).Affine(array{}, c.tensor("bias"))
	},
}

// plainOutputs is the most outputs that a weight of four bits has if every processor packs it alike.
// Then it holds, for each input in turn, two outputs to a byte.
const plainOutputs = 16

// packNibbles packs in that way whatever the size, and keeps the levels for the product.
func packNibbles(c *call) any {
	levels := c.self().To(tensor.U4)
	c.needRank(levels, 2)
	outputs, inputs := levels.Dim(0), levels.Dim(1)
	pairs := levels.Swap(0, 1).Unflatten(1, c.DivSize(outputs, two), two)
	packed := own(pairs.Bitcast(tensor.U8).Reshape(outputs, c.DivSize(inputs, two)), nil)
	c.unpacked[packed] = levels
	return packed
}

// nibbleProduct multiplies by the weight (level - 8) * scale + zero.
func nibbleProduct(c *call) any {
	x, packed, group := c.inexact(), c.alias(1), c.size("qGroupSize")
	c.needRank(packed.read(), 2)
	levels, packedHere := c.unpacked[packed]
	if !packedHere || packed.writes != never {
		outputs := packed.read().Dim(0)
		c.needAtMost(outputs, ir.Static(plainOutputs), "the layout of a packed weight with {0} outputs depends on the "+
			"processor that packed it, which the archive does not record: keep the levels in the model and pack them "+
			"in forward, or quantize with torchao's IntxWeightOnlyConfig")
		levels = packed.read().Bitcast(tensor.U4).Reshape(x.Dim(-1), outputs).Swap(0, 1)
	}
	levels = levels.Unflatten(-1, c.DivSize(levels.Dim(-1), group), group)
	parameters := c.like(x, "qScaleAndZeros").Swap(0, 1)
	weight := levels.To(x.DType).Sub(8).Mul(parameters.At(2, 0).Unsqueeze(2))
	return linear(x, weight.Add(parameters.At(2, 1).Unsqueeze(2)).Flatten(1, 2), array{})
}
