package tosa

import (
	"math/bits"
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

var fftOps = opTable{
	"fft2d":  {operands: "input_real input_imag", takes: floats, effect: ir.Pure, doc: "fft", lower: fft},
	"rfft2d": {operands: "input_real", takes: floats, effect: ir.Pure, doc: "fft", lower: realFFT},
}

// transform returns the real and the imaginary part of a forward transform over height and width.
func (c *site) transform(kind ir.FFTKind, signal array) []*ir.Value {
	lengths := signal.Sizes()[1:]
	for _, length := range lengths {
		ones := ir.Static(bits.OnesCount(uint(length.Known())))
		if length.Known() == ir.Dynamic {
			ones = c.SizeOf(c.Op(ir.OpPopcount, c.SizeValue(length)))
		}
		c.relate(ones, ir.EQ, ir.Static(1), "expected a height and a width that are powers of two, found "+c.op.Operands[0].Type.String())
	}
	var sizes ir.Sized
	attrs := &ir.FFT{Kind: kind, Lengths: sizes.List(lengths)}
	spectrum := c.Array(c.Add(&ir.Instr{Op: ir.OpFFT, Attrs: attrs, Args: []*ir.Value{signal.Value}, Sizes: sizes})[0])
	dtype := c.args[0].DType
	return []*ir.Value{spectrum.Real().To(dtype).Value, spectrum.Imag().To(dtype).Value}
}

func fft(c *site) []*ir.Value {
	parts := []*ir.Value{c.ranked(0, 3).Wide().Value, c.ranked(1, 3).Wide().Value}
	// TOSA's inverse does not divide by the length. It is the forward transform with the parts exchanged, before and after.
	exchanged := func(parts []*ir.Value) []*ir.Value {
		if c.flag("inverse") {
			slices.Reverse(parts)
		}
		return parts
	}
	return exchanged(c.transform(ir.ForwardFFT, c.Array(c.Op(ir.OpComplex, exchanged(parts)...))))
}

func realFFT(c *site) []*ir.Value { return c.transform(ir.ForwardRealFFT, c.ranked(0, 3).Wide()) }
