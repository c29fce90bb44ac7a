package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// RandomBits draws integers from the session's seed.
func RandomBits(b *ir.Builder, dtype tensor.DType, sizes []ir.Size) Array {
	_, bits := b.RNGBits(ir.Philox, b.Op(ir.OpSeed), dtype, sizes)
	return Of(b, bits)
}

// Uniform draws from [0, 1), with no more bits than dtype holds, so that
// nothing rounds up to 1. Narrow floats are given in f32.
func Uniform(b *ir.Builder, dtype tensor.DType, sizes []ir.Size) Array {
	if dtype.IsComplex() {
		return Uniform(b, scalar.Part(dtype), sizes).plusI(Uniform(b, scalar.Part(dtype), sizes))
	}
	word, float, digits := tensor.U32, tensor.F32, SignificantBits(dtype)
	if dtype == tensor.F64 {
		word, float = tensor.U64, tensor.F64
	}
	return RandomBits(b, word, sizes).Binary(ir.OpShiftRightLogical,
		word.Bits()-digits).To(float).Mul(math.Ldexp(1, -digits))
}

// Normal draws from the standard normal distribution, by the Box-Muller transform. Narrow floats are given in f32.
func Normal(b *ir.Builder, dtype tensor.DType, sizes []ir.Size) Array {
	part := scalar.Part(dtype)
	if part != tensor.F64 {
		part = tensor.F32
	}
	energy := Uniform(b, part, sizes).Neg().Log1p().Neg()
	phase := Uniform(b, part, sizes).Mul(2 * math.Pi)
	if dtype.IsComplex() {
		return energy.Sqrt().Mul(phase.Cos()).plusI(energy.Sqrt().Mul(phase.Sin()))
	}
	return energy.Mul(2).Sqrt().Mul(phase.Cos())
}

// SignificantBits returns the precision of f16, bf16 or f64, and that of f32 for any other type.
func SignificantBits(dtype tensor.DType) int {
	switch dtype {
	case tensor.F64:
		return 53
	case tensor.F16:
		return 11
	case tensor.BF16:
		return 8
	}
	return 24
}
