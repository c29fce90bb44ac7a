package stablehlo

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// withEffectiveOperands returns the site of a dot_general whose two operands are scaled and made dense, as its further operands say.
func (c *site) withEffectiveOperands() *site {
	scaling, sparsity := c.group("block_scaling_config"), c.group("sparsity_config")
	if len(scaling.dict) == 0 && len(sparsity.dict) == 0 {
		c.Need(len(c.args) == 2, "expected 2 operands, found %d", len(c.args))
		return c
	}
	c.Need(!c.isQuantized(), "expected operands that are not quantized beside block scaling or sparsity")
	effective := *c
	effective.args = nil
	for i, side := range []string{"lhs", "rhs"} {
		x := c.Array(c.args[i])
		if scaling.has(side) {
			x = c.blockScaled(x, scaling.group(side))
		}
		if sparsity.has(side) {
			x = c.densified(x, sparsity.group(side))
		}
		effective.args = append(effective.args, x.Value)
	}
	return &effective
}

// furtherOperand returns the operand that a field numbers, which has the rank of x.
func (c *site) furtherOperand(config attrs, field string, x lower.Array) lower.Array {
	i := config.intOr(field, 0)
	c.Need(2 <= i && i < len(c.args), "expected %s to number one of the %d operands after the first two, found %d", field, len(c.args)-2, i)
	c.Need(c.args[i].Rank() == x.Rank(), "expected operand %d to have the rank of %s, found %s", i, x.Type, c.args[i].Type)
	return c.Array(c.args[i])
}

// blockScaled returns (x - zero) * scale, with the zero point and the scale of each element's block.
func (c *site) blockScaled(x lower.Array, config attrs) lower.Array {
	dtype := tensor.F32
	if x.DType == tensor.F64 || c.result().DType == tensor.F64 {
		dtype = tensor.F64
	}
	x = x.To(dtype)
	if config.has("zero_idx") {
		x = x.Sub(c.perElement(c.furtherOperand(config, "zero_idx", x).To(dtype), x, config))
	}
	return x.Mul(c.perElement(c.furtherOperand(config, "scale_idx", x).To(dtype), x, config))
}

// perElement spreads a value for each block over the elements of x.
func (c *site) perElement(blocks, x lower.Array, config attrs) lower.Array {
	for axis := range x.Rank() {
		entry := func(name string) int { // 0 if the list is empty
			list := config.intsOr(name, make([]int, x.Rank()))
			c.Need(len(list) == x.Rank() && list[axis] >= 0, "expected %d sizes in %s, found %v", x.Rank(), name, list)
			return list[axis]
		}
		length, size := x.Dim(axis), ir.Static(entry("block_sizes"))
		if size == ir.Static(0) {
			size = c.DivSize(length, c.MaxSize(blocks.Dim(axis), ir.Static(1)))
		}
		stride := entry("strides")
		if stride <= 1 {
			blocks = blocks.Repeat(axis, size).Slice(axis, ir.Static(0), length)
			continue
		}
		// A block is chunks of step elements, a stride apart, so that stride / step blocks interleave.
		step := entry("steps")
		c.Need(step > 0 && stride%step == 0, "expected a stride that is a multiple of its step, found %d and %d", stride, step)
		period := c.MulSize(c.DivSize(size, ir.Static(step)), ir.Static(stride))
		k := lower.Range(c.Builder, length)
		blocks = blocks.Take(axis, k.Div(period).Mul(stride/step).Add(k.Rem(stride).Div(step)))
	}
	return blocks
}

// densified puts each element of x at its place in a group of block_size, whose other elements are zero.
func (c *site) densified(x lower.Array, config attrs) lower.Array {
	places, axis := c.furtherOperand(config, "idx", x), x.Axis(config.intOr("dimension", 0))
	kept, group, stride := config.int("num_non_zero"), config.int("block_size"), config.intOr("stride", 1)
	c.Need(kept == 1, "expected num_non_zero of 1, which is all that StableHLO defines, found %d", kept)
	c.Need(group > 0 && stride > 0, "expected a positive block_size and stride, found %d and %d", group, stride)
	c.Need(places.DType.IsInteger() && places.Compatible(x.With(places.DType)),
		"expected an index for each element of %s, found %s", x.Type, places.Type)

	// The axis becomes [regions, group, stride].
	spread := func(v lower.Array) lower.Array {
		v = v.Unflatten(axis, c.DivSize(x.Dim(axis), ir.Static(stride)), ir.Static(1), ir.Static(stride))
		return v.Repeat(axis+1, ir.Static(group))
	}
	values := spread(x)
	return spread(places.To(tensor.I64)).Eq(values.Positions(axis+1)).Where(values, 0).Flatten(axis, axis+2)
}
