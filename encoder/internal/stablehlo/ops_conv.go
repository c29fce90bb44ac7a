package stablehlo

import (
	"slices"

	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var convOps = opTable{
	"convolution":  {operands: 2, types: storedTensors, lower: convolution, doc: "conv between transposes; batch groups become feature groups, and a reversed window is a reverse of the kernel"},
	"dynamic_conv": {operands: 3, types: storedTensors, lower: convolution, doc: "as convolution"},
}

// convAxes lists the source's axes of each tensor in the order that the IR's conv takes them.
type convAxes struct{ input, kernel, output []int }

func (c *site) convAxes() convAxes {
	a, rank := c.group("dimension_numbers"), c.args[0].Rank()
	one := func(name string) []int { return []int{a.intOr(name+"_dimension", 0)} }
	spatial := func(name string) []int { return a.intsOr(name+"_spatial_dimensions", nil) }
	checked := func(what string, parts ...[]int) []int {
		axes := slices.Concat(parts...)
		c.Need(len(axes) == rank, "expected %d dimension numbers for the %s, found %d", rank, what, len(axes))
		c.needAxes("the "+what+"'s dimension numbers", rank, axes)
		return axes
	}
	c.Need(rank >= 2 && c.args[1].Rank() == rank, "expected operands of one rank, at least 2, found %s and %s", c.args[0].Type, c.args[1].Type)
	return convAxes{
		input:  checked("input", one("input_batch"), spatial("input"), one("input_feature")),
		kernel: checked("kernel", spatial("kernel"), one("kernel_input_feature"), one("kernel_output_feature")),
		output: checked("output", one("output_batch"), spatial("output"), one("output_feature")),
	}
}

func (c *site) convMotion(spatial int) ir.Motion {
	m := ir.Motion{Strides: c.steps("window_strides"), InputDilation: c.steps("lhs_dilation"), WindowDilation: c.steps("rhs_dilation")}
	if len(c.args) == 2 {
		m.Low, m.High = c.padding()
		return m
	}
	m.Strides = m.Strides[:min(len(m.Strides), spatial)] // JAX has written more than there are axes
	padding := c.args[2]
	c.Need(slices.Equal(padding.Shape, []int{spatial, 2}), "expected padding of shape %dx2, found %s", spatial, padding.Type)
	for pair := range slices.Chunk(c.SizesOf(padding), 2) {
		m.Low, m.High = append(m.Low, pair[0]), append(m.High, pair[1])
	}
	return m
}

// reversedAxes returns the spatial axes along which the window is reversed.
func (c *site) reversedAxes(spatial int) []int {
	flags := c.intsOr("window_reversal", make([]int, spatial))
	c.Need(len(flags) == spatial, "expected %d entries in window_reversal, found %d", spatial, len(flags))
	return slices.DeleteFunc(ir.Axes(spatial), func(axis int) bool { return flags[axis] == 0 })
}

func convolution(c *site) []*ir.Value {
	c.result()
	axes, last := c.convAxes(), c.args[0].Rank()-1
	featureGroups, batchGroups := c.int("feature_group_count"), c.int("batch_group_count")
	c.Need(min(featureGroups, batchGroups) == 1, "expected group counts of at least 1, and not both more, found %d and %d", featureGroups, batchGroups)
	for i, features := range []int{axes.kernel[last], axes.output[last]} {
		if q := standard.Quantization(slices.Concat(c.op.Operands[1:2], c.op.Results)[i].Type); q != nil && q.Axis >= 0 {
			c.Need(q.Axis == features, "expected quantization along the output features, axis %d, found axis %d", features, q.Axis)
		}
	}
	motion, reversed := c.convMotion(last-1), c.reversedAxes(last-1)
	lhs, rhs := c.args[0].DType, c.args[1].DType
	c.Need(lhs == rhs || c.isQuantized() || lhs.IsFloat() && rhs.IsFloat() && max(lhs.Bits(), rhs.Bits()) <= 8,
		"expected operands of one element type, found %s and %s", lhs, rhs)
	return c.product(axes.kernel[:last], func(int) int { return axes.output[last] }, func(x, kernel *ir.Value, result tensor.DType) *ir.Value {
		x = c.batchGroupsAsFeatures(c.Transpose(x, axes.input...), batchGroups)
		kernel = c.Reverse(c.Transpose(kernel, axes.kernel...), reversed...)
		return c.Transpose(c.Conv(x, kernel, motion, featureGroups*batchGroups, result), ir.Inverse(axes.output)...)
	})
}

// batchGroupsAsFeatures turns [groups*batch, spatial..., features] into [batch, spatial..., groups*features].
func (c *site) batchGroupsAsFeatures(x *ir.Value, groups int) *ir.Value {
	if groups == 1 {
		return x
	}
	c.Need(x.Shape[0] == ir.Dynamic || x.Shape[0]%groups == 0, "a batch of %d does not divide into %d groups", x.Shape[0], groups)
	shape, last := c.Shape(x), x.Rank()-1
	shape[0] = c.DivSize(shape[0], ir.Static(groups))
	x = c.Reshape(x, slices.Concat(ir.Statics(groups), shape))
	x = c.Transpose(x, append(ir.Axes(last + 1)[1:], 0, last+1)...)
	shape[last] = c.MulSize(shape[last], ir.Static(groups))
	return c.Reshape(x, shape)
}
