package onnx

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var castOps = table{
	"Cast":     func(c *call) any { return c.cast(c.in(0), c.element("to", ir.Opaque)) },
	"CastLike": func(c *call) any { return c.cast(c.in(0), c.in(1).DType) },
	"BitCast": func(c *call) any {
		x, to := c.in(0), c.element("to", ir.Opaque)
		c.Need(x.DType.Size() == to.Size(), "expected types of one width, found %s and %s", x.DType, to)
		if x.DType == tensor.Bool || to == tensor.Bool { // a byte in ONNX, and a bit here
			return either(to == tensor.Bool, array.Bitcast, array.To)(x, tensor.U8).To(to)
		}
		return x.Bitcast(to)
	},
}

func (c *call) cast(x array, to tensor.DType) array {
	switch {
	case x.DType == to:
		return x
	case to == tensor.F8E8M0FNU:
		return c.powerOfTwo(x)
	case to.IsFloat() && to.Bits() == 8 && c.flagOn("saturate"):
		return c.saturate(x, to)
	case x.DType.IsFloat() && to.IsInteger() && to.Bits() < 32:
		return x.To(tensor.I32).To(to) // what does not fit wraps, as in NumPy and ONNX Runtime
	}
	return x.To(to)
}

// saturate converts to a float of 8 bits, with its largest number for any that is larger.
func (c *call) saturate(x array, to tensor.DType) array {
	x = inexact(x.To(either(x.DType == tensor.Bool, tensor.F32, x.DType)))
	largest := lower.Largest(to)
	clamped := x.Clamp(-largest, largest)
	if c.version < 24 && (to == tensor.F8E4M3FNUZ || to == tensor.F8E5M2FNUZ) {
		clamped = x.Abs().Eq(inf).Where(math.NaN(), clamped)
	}
	return clamped.To(to)
}

// powerOfTwo converts to f8E8M0FNU, which is the exponent of an f32, by carrying the fraction into the exponent.
func (c *call) powerOfTwo(x array) array {
	const fractionBits, notANumber = 23, 255
	carry := map[string]int{"up": 1<<fractionBits - 1, "nearest": 1 << (fractionBits - 1), "down": 0}
	x = x.To(tensor.F32).Abs()
	rounding := c.choice("round_mode", "up", "nearest", "down")
	exponent := x.Bitcast(tensor.U32).Add(carry[rounding]).Binary(ir.OpShiftRightLogical, fractionBits)
	exponent = exponent.Min(either(c.flagOn("saturate"), notANumber-1, notANumber))
	return x.IsNaN().Where(notANumber, exponent).To(tensor.U8).Bitcast(tensor.F8E8M0FNU)
}
