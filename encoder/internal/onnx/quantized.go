package onnx

import (
	"cmp"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A quantized is integers that stand for (integers - zero) * scale. The scale and the zero broadcast to them.
// The zero is absent if it is known to be 0, and the scale if only the integers matter.
type quantized struct{ integers, scale, zero array }

// parameter returns an optional scale or zero point, as a scalar if it has one element.
func (c *call) parameter(i int) array {
	x := c.opt(i)
	if x.Present() && x.IsStatic() && x.Len() == 1 {
		return x.Reshape()
	}
	return x
}

// zeroPoint is parameter for a zero point, which it leaves out if that is a constant 0.
func (c *call) zeroPoint(i int) array {
	if c.given(i) && c.filledWith(c.in(i), 0) {
		return array{}
	}
	return c.parameter(i)
}

// quantizedAt returns three inputs in a row: the integers, their scale and their zero point.
func (c *call) quantizedAt(i int) quantized {
	c.value(i + 1)
	return quantized{c.in(i), c.parameter(i + 1), c.zeroPoint(i + 2)}
}

// along makes the parameters that are vectors run along an axis of the integers.
func (q quantized) along(axis int) quantized {
	fit := func(x array) array {
		if !x.Present() || x.Rank() != 1 {
			return x
		}
		return x.Unsqueeze(ir.Axes(q.integers.Rank()-q.integers.Axis(axis), []int{0})...)
	}
	return quantized{q.integers, fit(q.scale), fit(q.zero)}
}

// dequantize is spelled in the way that the VM knows for weights that it keeps as integers.
func (im *importer) dequantize(q quantized, dtype tensor.DType) array {
	wide := either(dtype == tensor.F64, dtype, tensor.F32)
	x := q.integers.To(wide)
	if q.zero.Present() {
		x = im.binary(x, array.Sub, q.zero.To(wide))
	}
	return im.binary(x, array.Mul, q.scale.To(wide)).To(dtype)
}

// store adds the zero point to numbers that are in units of the scale, and rounds them into dtype.
func (c *call) store(units, zero array, dtype tensor.DType) array {
	units = units.Wide()
	if dtype.IsInteger() {
		units = units.Round()
	}
	if zero.Present() {
		units = c.binary(units, array.Add, zero.To(units.DType))
	}
	if dtype.IsInteger() {
		return units.To(dtype) // which saturates
	}
	return c.cast(units, dtype)
}

// requantize stores x with the scale and the zero point that are inputs i and i + 1. Without a zero point it takes dtype.
func (c *call) requantize(x array, i int, dtype tensor.DType) array {
	c.value(i)
	if c.given(i + 1) {
		dtype = c.in(i + 1).DType
	}
	return c.store(x.Div(c.parameter(i).To(x.DType)), c.zeroPoint(i+1), dtype)
}

// quantizeDynamically spreads the range of x, with 0, over u8.
func quantizeDynamically(x array) quantized {
	const steps = 255
	low, high := x.ReduceAll(ir.OpMin).Min(0), x.ReduceAll(ir.OpMax).Max(0)
	scale := high.Eq(low).Where(1, high.Sub(low).Div(steps))
	zero := low.Div(scale).Neg().Clamp(0, steps).Round()
	return quantized{x.Div(scale).Round().Add(zero).To(tensor.U8), scale, zero.To(tensor.U8)}
}

// centred returns the integers less their zero point, in i16.
func (im *importer) centred(q quantized) array {
	im.Need(q.integers.DType.IsInteger() && q.integers.DType.Bits() <= 8,
		"expected integers of 8 bits, found %s", q.integers.Type)
	x := q.integers.To(tensor.I16)
	if !q.zero.Present() {
		return x
	}
	return im.binary(x, array.Sub, q.zero.To(tensor.I16))
}

// signed returns the same numbers in i8.
func (q quantized) signed() quantized {
	if q.integers.DType != tensor.U8 {
		return q
	}
	shift := func(x array) array { return x.Xor(128).Bitcast(tensor.I8) }
	return quantized{shift(q.integers), q.scale, shift(cmp.Or(q.zero, q.integers.Like(0)))}
}

// staysNarrow reports whether a product can be taken on i8, with the zero point of x applied to the sums.
func staysNarrow(x, w quantized) bool {
	bytes := x.integers.DType == tensor.I8 || x.integers.DType == tensor.U8
	return bytes && w.integers.DType == tensor.I8 && !w.zero.Present() && (!x.zero.Present() || x.zero.Rank() == 0)
}

// integerProduct multiplies matrices into i32. Vectors of parameters belong to the rows of x and the columns of w.
func (im *importer) integerProduct(x, w quantized) array {
	if w.integers.Rank() != 2 || x.integers.Rank() < 2 {
		return im.matmul(im.centred(x.along(-2)).To(tensor.I32), im.centred(w).To(tensor.I32))
	}
	product := ir.Dot{LhsContract: []int{x.integers.Rank() - 1}, RhsContract: []int{0}, Result: tensor.I32}
	if !staysNarrow(x, w) {
		return im.centred(x.along(-2)).Dot(im.centred(w), product)
	}
	x = x.signed()
	sums := x.integers.Dot(w.integers, product)
	if !x.zero.Present() {
		return sums
	}
	return sums.Sub(w.integers.To(tensor.I32).Sum(0).Mul(x.zero.To(tensor.I32)))
}

// scaledProduct is integerProduct times the scales, in f32.
func (im *importer) scaledProduct(x, w quantized) array {
	scale := im.binary(x.along(-2).scale.To(tensor.F32), array.Mul, w.scale.To(tensor.F32))
	return im.binary(im.integerProduct(x, w).To(tensor.F32), array.Mul, scale)
}

// integerConvolution convolves into i32. Vectors of w's parameters belong to the output channels.
func (c *call) integerConvolution(x, w quantized) array {
	if !staysNarrow(x, w) {
		return c.convolve(c.centred(x), c.centred(w.along(0)), array{})
	}
	if x = x.signed(); !x.zero.Present() {
		return c.convolve(x.integers, w.integers, array{})
	}
	window, padded := c.slidingWindow(x.integers, c.kernelSize(w.integers)), x.integers
	for i := range window.size {
		padded = padded.Pad(2+i, window.low[i].Size(), window.high[i].Size(), x.zero)
		window.share(i, c.number(0), true)
	}
	totals := w.integers.To(tensor.I32).Sum(w.integers.LastAxes(w.integers.Rank() - 1)...)
	return c.convolution(window).Forward(padded, w.integers, totals.Mul(x.zero.To(tensor.I32)).Neg())
}
