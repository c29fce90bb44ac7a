package onnx

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

var signalOps = table{
	"DFT":  fourier,
	"STFT": shortTimeFourier,

	"HannWindow":     func(c *call) any { return c.cosineWindow(0.5, 0.5) },
	"BlackmanWindow": func(c *call) any { return c.cosineWindow(0.42, 0.5, 0.08) },
	"HammingWindow": func(c *call) any {
		if c.version < 29 {
			return c.cosineWindow(25.0/46, 21.0/46)
		}
		return c.cosineWindow(c.float("alpha", 0.54), c.float("beta", 0.46))
	},
	"MelWeightMatrix": melWeights,
}

// signal drops the last axis of x, which holds a real part and perhaps an imaginary one.
func (c *call) signal(x array) array {
	x = x.Wide()
	parts := c.dim(x, -1)
	if parts.Is(1) {
		return x.Squeeze(-1)
	}
	c.check(parts.Lt(3), "expected a last axis of size 1 or 2, found {0}", parts)
	x = c.padTo(x, -1, c.number(2))
	return x.At(-1, 0).Binary(ir.OpComplex, x.At(-1, 1))
}

// transform pads or cuts the last axis to fit a signal of the length, and gives the parts of the result on a new axis.
func (c *call) transform(x array, length term, inverse, oneSided bool) array {
	bins, fitted := length.Div(2).Add(1), length
	kind := either(inverse, ir.InverseFFT, ir.ForwardFFT)
	switch {
	case inverse && oneSided:
		kind, fitted = ir.InverseRealFFT, bins
	case oneSided && !x.DType.IsComplex():
		kind = ir.ForwardRealFFT
	}
	if kind != ir.ForwardRealFFT {
		x = x.To(scalar.ComplexOf(scalar.Part(x.DType)))
	}
	x = x.Pad(-1, zero, fitted.Sub(c.dim(x, -1)).Size(), 0)
	sized := new(ir.Sized)
	a := &ir.FFT{Kind: kind, Lengths: sized.List([]ir.Size{length.Size()})}
	y := c.Array(c.Add(&ir.Instr{Op: ir.OpFFT, Attrs: a, Args: []*ir.Value{x.Value}, Sizes: *sized})[0])
	if kind == ir.InverseRealFFT {
		return y.Unsqueeze(-1)
	}
	if oneSided {
		y = y.Slice(-1, zero, bins.Size())
	}
	return lower.Stack(-1, y.Real(), y.Imag())
}

func fourier(c *call) any {
	input := c.atLeast(0, 2)
	axis := c.int("axis", either(c.version < 20, 1, -2))
	if c.given(2) {
		axis = c.axisInput(2)
	}
	axis = input.Axis(axis)
	x := c.signal(input).Move(axis, -1)
	inverse, oneSided := c.flag("inverse"), c.flag("onesided")
	length := c.dim(x, -1)
	switch {
	case c.given(1):
		length = c.integer(c.in(1))
	case inverse && oneSided:
		length = length.Sub(1).Mul(2)
	}
	return c.transform(x, length, inverse, oneSided).Move(-2, axis).To(input.DType)
}

func shortTimeFourier(c *call) any {
	x := c.ranked(0, 2, 3).Wide()
	if x.Rank() == 3 {
		x = c.signal(x)
	}
	step, length := c.integer(c.in(1)), c.dim(x, 1)
	switch {
	case c.given(2):
		length = c.dim(c.ranked(2, 1), 0)
	case c.given(3):
		length = c.integer(c.in(3))
	}
	c.check(step.Lt(1).Not(), "the step between frames is {0}", step)
	count := c.dim(x, 1).Sub(length).Add(step).Max(0).Div(step)
	starts := c.iota(tensor.I64, count).Mul(step.Scalar())
	scheme := ir.Indexing{WindowAxes: []int{0, 2}, IndexMap: []int{1}, IndexAxis: 1}
	frames := c.Array(c.Gather(x.Value, starts.Value, scheme, []ir.Size{x.Dim(0), length.Size()}))
	if c.given(2) {
		frames = frames.Mul(c.in(2).To(frames.DType))
	}
	return c.transform(frames, length, false, c.flagOn("onesided")).To(c.in(0).DType)
}

// cosineWindow sums cosines of rising frequency, with alternating signs.
func (c *call) cosineWindow(coefficients ...float64) array {
	n := c.integer(c.in(0))
	period := n.Sub(either(c.flagOn("periodic"), 0, 1))
	phase := c.iota(tensor.F64, n).Mul(2 * math.Pi).Div(period.Size())
	sum := phase.Like(0)
	for k, a := range coefficients {
		sum = sum.Add(phase.Mul(k).Cos().Mul(either(k%2 == 0, a, -a)))
	}
	return sum.To(c.element("output_datatype", tensor.F32))
}

// melWeights gives each mel band a triangle over the bins of a spectrum. Its corners lie on whole bins.
func melWeights(c *call) any {
	const breakFrequency = 700
	bands, length := c.integer(c.in(0)), c.integer(c.in(1))
	wide := func(i int) array { return c.in(i).Reshape().To(tensor.F64) }
	low, high := wide(3).Div(breakFrequency).Log1p(), wide(4).Div(breakFrequency).Log1p()
	bins := c.iota(tensor.F64, length.Div(2).Add(1)).Unsqueeze(1)
	corner := func(k int) array {
		mel := c.iota(tensor.F64, bands).Add(k).Mul(high.Sub(low).Div(bands.Add(2).Size())).Add(low)
		return mel.Expm1().Mul(breakFrequency).Mul(length.Add(1).Size()).Div(wide(2)).Floor()
	}
	left, centre, right := corner(0), corner(1), corner(2)
	slope := bins.Lt(centre).Where(bins.Sub(left).Div(centre.Sub(left)), right.Sub(bins).Div(right.Sub(centre)))
	return bins.Eq(centre).Where(1, slope.Max(0)).To(c.element("output_datatype", tensor.F32))
}
