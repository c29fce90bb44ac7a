package onnx

import (
	"math"
	"math/bits"

	"github.com/amber/amber/internal/format/ir"
)

// findPhase finds the phase of a spectrum, as PyTorch exports atan2(y, x):
//
//	where(x < 0, where(y > 0, atan(y / x) + pi, atan(y / x) - pi), atan(y / x))
//
// That gives -pi where y is 0 and PyTorch gives pi, and NaN where both are 0. ONNX Runtime hides this: unless
// the length is a power of two, its transform leaves rounding errors where Amber's is exactly 0. Vocoders
// feed the phase to a network, and need the side that they were trained on, so here it becomes atan2 again.
func findPhase(c *call) array {
	angle := c.in(2)
	quotient := c.from(c.operand(angle, "Atan"), "Div", 2)
	negative := c.from(c.in(0), "Less", 2)
	turned := c.from(c.in(1), "Where", 3)
	if quotient == nil || negative == nil || turned == nil {
		return array{}
	}
	y, x := quotient[0], quotient[1]
	positive, lowered := c.from(turned[0], "Greater", 2), c.from(turned[2], "Sub", 2)
	if positive == nil || lowered == nil || !isOddSpectrum(y.Value) || !isOddSpectrum(x.Value) {
		return array{}
	}
	testsSigns := negative[0] == x && c.near(negative[1], 0, x) && positive[0] == y && c.near(positive[1], 0, y)
	turnsByPi := c.beside(turned[1], "Add", math.Pi) == angle && lowered[0] == angle && c.near(lowered[1], math.Pi, angle)
	if !testsSigns || !turnsByPi {
		return array{}
	}
	p := c.broadcast(y.Eq(0).Where(0, y), x) // a zero may have either sign
	return p[0].Binary(ir.OpAtan2, p[1])
}

// isOddSpectrum reports whether v is a part of a Fourier transform whose length is not a power of two.
func isOddSpectrum(v *ir.Value) bool {
	for v.Def != nil && (v.Def.Op.Has(ir.ViewCopy) || v.Is(ir.OpConcat) || v.Is(ir.OpReal) || v.Is(ir.OpImag)) {
		v = v.Def.Args[0]
	}
	return v.Is(ir.OpFFT) && bits.OnesCount(uint(v.Def.Attrs.(*ir.FFT).Lengths[0])) > 1
}
