package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

var convolutionOps = table{
	"convolution _convolution":                           func(c *call) any { return c.convolve(c.flag("transposed")) },
	"conv1d conv2d conv3d _convolution_mode":             func(c *call) any { return c.convolve(false) },
	"conv_transpose1d conv_transpose2d conv_transpose3d": func(c *call) any { return c.convolve(true) },

	"conv_tbc": func(c *call) any {
		pad := []ir.Size{c.size("pad")}
		x, weight := c.factor(0).Permute(1, 2, 0), c.factor(1).Permute(2, 1, 0)
		return lower.Correlate(x, weight, c.tensor("bias"), ir.Motion{Low: pad, High: pad}, 1).Permute(2, 0, 1)
	},
	"convolution_backward": convolutionBackward,
	"im2col": func(c *call) any {
		x := c.self()
		for i, pad := range c.perAxis("padding", 2) {
			x = x.Pad(i-2, pad, pad, 0)
		}
		return x.Gather(c.patches(x)).Flatten(-5, -3).Flatten(-2, -1)
	},
	"col2im": columnsToImage,
}

// A convolution is that of a call.
type convolution struct {
	*call
	lower.Convolution
}

func (c *call) convolution(weight array) convolution {
	c.needRank(weight, 3, 4, 5)
	n := weight.Rank() - 2
	v := convolution{c, lower.Convolution{
		Stride: c.perAxis("stride", n), Dilation: c.perAxis("dilation", n), Groups: c.int("groups"),
		Low: make([]ir.Size, n), High: make([]ir.Size, n),
	}}
	if _, named := c.arg("padding").(string); !named {
		v.Low, v.High = c.perAxis("padding", n), c.perAxis("padding", n)
	} else if c.choice("padding", "valid", "same") == 1 {
		for i := range n {
			total := c.SubSize(c.reach(weight.Dim(2+i), v.Dilation[i]), one)
			v.Low[i] = c.DivSize(total, two)
			v.High[i] = c.SubSize(total, v.Low[i])
		}
	}
	return v
}

func (c *call) convolve(transposed bool) array {
	x, weight := c.factor(0), c.factor(1)
	v := c.convolution(weight)
	batched := x.Rank() == weight.Rank()
	if x = x.AtLeast(weight.Rank()); transposed {
		x = v.Transposed(x, weight, c.tensor("bias"), c.perAxis("output_padding", len(v.Stride)))
	} else {
		x = v.Forward(x, weight, c.tensor("bias"))
	}
	if !batched {
		return x.Squeeze(0)
	}
	return x
}

// weightGradient correlates the larger side of the convolution with the smaller one, summing over the batch.
func (v convolution) weightGradient(large, small, weight array) array {
	large = v.InGroups(large, 1).Swap(0, 2).Flatten(1, 2)
	m := ir.Motion{Strides: v.Dilation, Low: v.Low, High: v.High, WindowDilation: v.Stride}
	return v.corner(lower.Correlate(large, small.Swap(0, 1), array{}, m, v.Groups).Swap(0, 1), weight)
}

func convolutionBackward(c *call) any {
	gradient, x, weight := c.self(), c.tensor("input"), c.tensor("weight")
	v := c.convolution(weight)
	c.needRank(x, weight.Rank())
	c.needRank(gradient, weight.Rank())
	bias := gradient.Wide().Sum(ir.Axes(x.Rank(), []int{1})...)
	if c.flag("transposed") {
		return []array{c.corner(v.Forward(gradient, weight, array{}), x), v.weightGradient(gradient, x, weight), bias}
	}
	// Each stride hides a remainder of the input; ask for the most that it could be, and cut.
	return []array{c.corner(v.Transposed(gradient, weight, array{}, v.Stride), x), v.weightGradient(x, gradient, weight), bias}
}

// patches selects [..., kernel row, kernel column, row, column] from a padded image.
func (c *call) patches(image array) lower.Index {
	size, stride, dilation := c.perAxis("kernel_size", 2), c.perAxis("stride", 2), c.perAxis("dilation", 2)
	rows := c.windows(image.Dim(-2), size[0], stride[0], dilation[0]).Swap(0, 1).Unsqueeze(1, 3)
	columns := c.windows(image.Dim(-1), size[1], stride[1], dilation[1]).Swap(0, 1).Unsqueeze(0, 2)
	return lower.Index{Axes: image.LastAxes(2), Positions: []array{rows, columns}, Place: image.Rank() - 2}
}

func columnsToImage(c *call) any {
	columns, padding := c.self().Wide(), c.perAxis("padding", 2)
	c.needRank(columns, 2, 3)
	channels := c.DivSize(columns.Dim(-2), c.MulSize(c.perAxis("kernel_size", 2)...))
	image := columns.Like(0).Expand(slices.Concat(columns.Sizes()[:columns.Rank()-2], []ir.Size{channels}, c.perAxis("output_size", 2))...)
	for i, pad := range padding {
		image = image.Pad(i-2, pad, pad, 0)
	}
	index := c.patches(image)
	image = image.Scatter(index, columns.Reshape(image.Selection(index)...), ir.OpAdd)
	for i, pad := range padding {
		image = image.Slice(i-2, pad, c.SubSize(image.Dim(i-2), pad))
	}
	return image
}
