package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// RandomBits draws integers from the session's seed.
func RandomBits(b *ir.Builder, dtype tensor.DType, sizes []ir.Size) Array {
	_, bits := b.RNGBits(ir.Philox, b.Op(ir.OpSeed), dtype, sizes)
	return Of(b, bits)
}

// Uniform draws from [0, 1), in f32 or f64, with no more bits than dtype holds, so that nothing rounds up to 1.
func Uniform(b *ir.Builder, dtype tensor.DType, sizes []ir.Size) Array {
	word, float, digits := tensor.U32, tensor.F32, 24
	switch dtype {
	case tensor.F64:
		word, float, digits = tensor.U64, tensor.F64, 53
	case tensor.F16:
		digits = 11
	case tensor.BF16:
		digits = 8
	}
	return RandomBits(b, word, sizes).Binary(ir.OpShiftRightLogical, word.Bits()-digits).To(float).Mul(math.Ldexp(1, -digits))
}

// Normal draws from the standard normal distribution, in f64 for that type and otherwise in f32, by the Box-Muller transform.
func Normal(b *ir.Builder, dtype tensor.DType, sizes []ir.Size) Array {
	if dtype != tensor.F64 {
		dtype = tensor.F32
	}
	energy := Uniform(b, dtype, sizes).Neg().Log1p().Neg()
	phase := Uniform(b, dtype, sizes).Mul(2 * math.Pi)
	return energy.Mul(2).Sqrt().Mul(phase.Cos())
}
