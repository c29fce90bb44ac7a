package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var convolutionOps = table{
	"Conv":          func(c *call) any { return c.convolve(c.in(0), c.in(1), c.opt(2)) },
	"ConvTranspose": transposedConvolution,
	"DeformConv":    deformableConvolution,
	"Col2Im":        columnsToImage,
}

// A window is a kernel's size and motion on each spatial axis.
type window struct {
	size, low, high  []term
	stride, dilation []int
}

// window reads the strides, the dilations and the explicit padding of a kernel.
func (c *call) window(size []term) window {
	n := len(size)
	pads := each(c.perAxis("pads", 2*n, 0), c.number)
	return window{size, pads[:n:n], pads[n:], c.perAxis("strides", n, 1), c.perAxis("dilations", n, 1)}
}

// span returns the distance that the kernel covers on an axis.
func (w window) span(i int) term { return w.size[i].Sub(1).Mul(w.dilation[i]).Add(1) }

// places returns how often the kernel fits along an axis of size n.
func (w window) places(i int, n term) term {
	return n.Add(w.low[i]).Add(w.high[i]).Sub(w.span(i)).Add(w.stride[i]).Max(0).Div(w.stride[i])
}

// share divides padding between the ends of an axis. The odd element goes to the high end if upper is set.
func (w window) share(i int, total term, upper bool) {
	w.low[i] = total.Div(2)
	if !upper {
		w.low[i] = total.Sub(w.low[i])
	}
	w.high[i] = total.Sub(w.low[i])
}

func (c *call) autoPad() string {
	if c.text("auto_pad", "") == "" {
		return "NOTSET"
	}
	return c.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
}

// slidingWindow is window with the padding that auto_pad asks for on x [batch, channels, spatial...].
func (c *call) slidingWindow(x array, size []term) window {
	c.Need(x.Rank() == len(size)+2, "expected an input of rank %d for the kernel, found %s", len(size)+2, x.Type)
	w, mode := c.window(size), c.autoPad()
	for i, n := range c.dims(x)[2:] {
		switch mode {
		case "VALID":
			w.share(i, c.number(0), true)
		case "SAME_UPPER", "SAME_LOWER":
			covered := n.CeilDiv(w.stride[i]).Sub(1).Mul(w.stride[i]).Add(w.span(i))
			w.share(i, covered.Sub(n).Max(0), mode == "SAME_UPPER")
		}
	}
	return w
}

func (c *call) convolution(w window) lower.Convolution {
	return lower.Convolution{
		Stride: ir.Statics(w.stride...), Dilation: ir.Statics(w.dilation...),
		Low: symbolic.Sizes(w.low), High: symbolic.Sizes(w.high), Groups: c.positive("group", 1),
	}
}

func (c *call) kernelSize(weight array) []term {
	c.Need(weight.Rank() >= 3, "expected a kernel of 3 axes or more, found %s", weight.Type)
	return c.dims(weight)[2:]
}

func (c *call) convolve(x, weight, bias array) array {
	return c.convolution(c.slidingWindow(x, c.kernelSize(weight))).Forward(x, weight, bias)
}

func transposedConvolution(c *call) any {
	weight := c.in(1)
	w, x := c.window(c.kernelSize(weight)), c.ranked(0, weight.Rank())
	n, mode := len(w.size), c.autoPad()
	extra, wanted := c.perAxis("output_padding", n, 0), c.ints("output_shape")
	c.Need(len(wanted) == 0 || len(wanted) >= n, "expected output_shape to have %d sizes, found %v", n, wanted)
	for i, size := range c.dims(x)[2:] {
		full := size.Sub(1).Mul(w.stride[i]).Add(w.span(i)).Add(extra[i])
		switch {
		case len(wanted) > 0:
			excess := full.Sub(wanted[len(wanted)-n+i])
			w.share(i, excess.Max(0), mode == "SAME_UPPER")
			w.high[i] = w.high[i].Add(excess.Min(0))
		case mode == "VALID":
			w.share(i, c.number(0), true)
		case mode != "NOTSET":
			w.share(i, full.Sub(size.Mul(w.stride[i])).Max(0), mode == "SAME_UPPER")
		}
	}
	return c.convolution(w).Transposed(x, weight, c.opt(2), ir.Statics(extra...))
}

// taps returns, for each spatial axis, where each element of the kernel lies at each of its places: [kernel..., places...].
func (c *call) taps(w window, sizes []term) []array {
	n := len(w.size)
	shape := slices.Clone(w.size)
	for i, size := range sizes {
		shape = append(shape, w.places(i, size))
	}
	grid := c.full(lower.Scalar(c.Builder, tensor.I64, 0), shape...)
	return each(ir.Axes(n), func(i int) array {
		return grid.Positions(i).Mul(w.dilation[i]).Add(grid.Positions(n + i).Mul(w.stride[i])).Sub(w.low[i].Scalar())
	})
}

func columnsToImage(c *call) any {
	columns, sizes := c.ranked(0, 3), c.integers(c.in(1))
	w := c.window(c.integers(c.in(2)))
	c.Need(len(sizes) > 0 && len(sizes) == len(w.size),
		"expected an image and a block of one rank, found %d and %d", len(sizes), len(w.size))
	channels := c.dim(columns, 1).Div(c.sym.Product(w.size))
	// With the batch and the channels last, each tap adds a row of adjacent elements.
	image := c.full(columns.Wide().Like(0), append(slices.Clone(sizes), c.dim(columns, 0), channels)...)
	taps := c.taps(w, sizes)
	rows := c.reshape(columns.Wide(), slices.Concat([]term{c.dim(columns, 0), channels}, c.dims(taps[0]))...)
	image = image.Scatter(lower.Index{Axes: ir.Axes(len(sizes)), Positions: taps}, rows.Move(0, -1).Move(0, -1), ir.OpAdd)
	return image.Move(-1, 0).Move(-1, 0).To(columns.DType)
}

// deformableConvolution samples the input at each tap plus its offset, and multiplies the samples by the kernel.
func deformableConvolution(c *call) any {
	weight := c.in(1).Wide()
	x := c.ranked(0, weight.Rank()).Wide()
	w, dims := c.slidingWindow(x, c.kernelSize(weight)), c.dims(x)
	n := c.number(len(w.size))
	groups := c.number(c.positive("group", 1))
	offsetGroups := c.number(c.positive("offset_group", 1))
	c.Need(len(w.size) <= 3, "expected at most 3 spatial axes, found %d", len(w.size))
	regular := c.taps(w, dims[2:])
	spatial := c.dims(regular[0])[len(w.size):]
	images, kernel, places := dims[0].Mul(offsetGroups), c.sym.Product(w.size), c.sym.Product(spatial)

	offsets := c.reshape(c.in(2).Wide(), images, kernel, n, places)
	taps := make([][]lower.Tap, len(regular))
	for i, at := range regular {
		taps[i] = lower.LinearTaps(c.plus(offsets.At(2, i), c.reshape(at, kernel, places)))
	}
	planes := c.reshape(x, slices.Concat([]term{images, dims[1].Div(offsetGroups)}, dims[2:])...)
	samples := lower.Sampler{Image: planes.Move(1, -1), Leading: []array{offsets.At(2, 0).Positions(0)}, Taps: taps}.Read()
	if c.given(4) {
		samples = samples.Mul(c.reshape(c.in(4).Wide(), images, kernel, places, c.number(1)))
	}

	outputs, depth := c.dim(weight, 0), c.dim(weight, 1).Mul(kernel)
	columns := c.reshape(samples.Move(-1, 1), dims[0], groups, depth, places)
	y := lower.Einsum("gok,ngkp->ngop", c.reshape(weight, groups, outputs.Div(groups), depth), columns)
	y = c.reshape(y, slices.Concat([]term{dims[0], outputs}, spatial)...)
	return y.Affine(array{}, c.opt(3).Along(y, 1)).To(c.in(0).DType)
}
