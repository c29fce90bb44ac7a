package mlir

import (
	"math"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Amber has no element type for these few, so their values are held in f32, or in pairs of them.

// UE5M3 is a float without a sign: 5 bits of exponent with a bias of 15, and 3 of mantissa. All ones is NaN.
const UE5M3 Scalar = "f8E5M3FNU"

// Holder returns the wider type that holds the values of s, or 0 if s needs none.
func (s Scalar) Holder() tensor.DType {
	switch s {
	case UE5M3:
		return tensor.F32
	case "complex<f16>", "complex<bf16>":
		return tensor.C64
	}
	return 0
}

// Part returns the type of a complex number's parts, and any other type as it is.
func (s Scalar) Part() Scalar {
	const prefix = "complex<"
	if len(s) > len(prefix) && s[:len(prefix)] == prefix {
		return s[len(prefix) : len(s)-1]
	}
	return s
}

// partSize returns the bytes that MLIR stores for each part of a type that has a Holder.
func (s Scalar) partSize() int {
	if s == UE5M3 {
		return 1
	}
	return 2
}

// partValue returns the number that the bits of such a part stand for.
func (s Scalar) partValue(bits uint64) float64 {
	if s != UE5M3 {
		return scalar.Float(s.Part().DType(), bits)
	}
	exponent, mantissa := int(bits>>3), float64(bits&7)
	switch {
	case bits == 0xFF:
		return math.NaN()
	case exponent == 0:
		return math.Ldexp(mantissa, -17)
	}
	return math.Ldexp(8+mantissa, exponent-18)
}

// Widened returns elements of type s, as MLIR stores them, in its Holder.
func (s Scalar) Widened(stored []byte) []byte {
	word := tensor.U16
	if s.partSize() == 1 {
		word = tensor.U8
	}
	count := len(stored) / s.partSize()
	wide := raw.Alloc(count * tensor.F32.Size())
	for i := range count {
		scalar.Put(tensor.F32, wide, i, scalar.FromFloat(tensor.F32, s.partValue(scalar.Get(word, stored, i))))
	}
	return wide
}
