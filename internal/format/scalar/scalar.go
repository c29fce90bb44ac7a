// Package scalar converts single elements between their bits and Go numbers.
// It serves importers, checks and printing; kernels have loops of their own.
//
// An element's bits are its bytes in memory, little-endian, zero-extended to
// 64 bits. Complex elements are handled as two elements of their Part type.
package scalar

import (
	"encoding/binary"
	"math"

	"github.com/amber/amber/internal/base/minifloat"
	"github.com/amber/amber/tensor"
)

var narrow = func() (formats [256]*minifloat.Format) {
	for d := range formats {
		if dtype := tensor.DType(d); dtype.IsFloat() {
			formats[d] = minifloat.Named(dtype.String())
		}
	}
	return formats
}()

// Narrow returns the format of a float type narrower than f32, or nil.
func Narrow(dtype tensor.DType) *minifloat.Format { return narrow[dtype] }

// Part returns the type of a complex type's parts, and any other type itself.
func Part(dtype tensor.DType) tensor.DType {
	switch dtype {
	case tensor.C64:
		return tensor.F32
	case tensor.C128:
		return tensor.F64
	}
	return dtype
}

// ComplexOf returns the complex type whose parts are f64, or else f32.
func ComplexOf(part tensor.DType) tensor.DType {
	if part == tensor.F64 {
		return tensor.C128
	}
	return tensor.C64
}

// Get returns the bits of element i.
func Get(dtype tensor.DType, data []byte, i int) uint64 {
	switch dtype.Size() {
	case 1:
		return uint64(data[i])
	case 2:
		return uint64(binary.LittleEndian.Uint16(data[2*i:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(data[4*i:]))
	default:
		return binary.LittleEndian.Uint64(data[8*i:])
	}
}

// Put stores bits as element i.
func Put(dtype tensor.DType, data []byte, i int, bits uint64) {
	switch dtype.Size() {
	case 1:
		data[i] = byte(bits)
	case 2:
		binary.LittleEndian.PutUint16(data[2*i:], uint16(bits))
	case 4:
		binary.LittleEndian.PutUint32(data[4*i:], uint32(bits))
	default:
		binary.LittleEndian.PutUint64(data[8*i:], bits)
	}
}

// Int returns the value of a boolean or integer. A u64 above MaxInt64 wraps.
func Int(dtype tensor.DType, bits uint64) int64 {
	unused := 64 - dtype.Bits()
	if dtype.IsSigned() {
		return int64(bits<<unused) >> unused
	}
	return int64(bits << unused >> unused)
}

// Float returns the value of any real element, rounded to float64.
func Float(dtype tensor.DType, bits uint64) float64 {
	switch {
	case dtype == tensor.F64:
		return math.Float64frombits(bits)
	case dtype == tensor.F32:
		return float64(math.Float32frombits(uint32(bits)))
	case dtype.IsFloat():
		return narrow[dtype].Decode(bits)
	case dtype == tensor.U64:
		return float64(bits)
	default:
		return float64(Int(dtype, bits))
	}
}

// FromInt returns the bits of n, as FromFloat does, but integers wrap.
func FromInt(dtype tensor.DType, n int64) uint64 {
	switch {
	case dtype == tensor.F32:
		return uint64(math.Float32bits(float32(n)))
	case dtype.IsInteger():
		unused := 64 - 8*dtype.Size()
		return uint64(Int(dtype, uint64(n))) << unused >> unused
	default:
		return FromFloat(dtype, float64(n))
	}
}

// FromFloat returns the bits of x in any real type, or as the real part of a complex one.
// Floats round to nearest; integers truncate and saturate, with 0 for NaN; a boolean is x != 0.
func FromFloat(dtype tensor.DType, x float64) uint64 {
	switch {
	case dtype == tensor.F64:
		return math.Float64bits(x)
	case dtype == tensor.F32:
		return uint64(math.Float32bits(float32(x)))
	case dtype.IsFloat():
		return narrow[dtype].Encode(x)
	case dtype.IsComplex():
		return FromFloat(Part(dtype), x)
	case dtype.Bits() == 0: // an opaque value has none
		return 0
	case dtype == tensor.Bool:
		if x != 0 {
			return 1
		}
		return 0
	}
	low, high := Range(dtype)
	switch {
	case math.IsNaN(x):
		return 0
	case x <= float64(low):
		return FromInt(dtype, low)
	case x >= float64(high):
		return FromInt(dtype, int64(high))
	case x >= 0:
		return FromInt(dtype, int64(uint64(x)))
	default:
		return FromInt(dtype, int64(x))
	}
}

// Range returns the least and greatest values of a boolean or integer type.
func Range(dtype tensor.DType) (low int64, high uint64) {
	high = math.MaxUint64 >> (64 - dtype.Bits())
	if dtype.IsSigned() {
		return -int64(high>>1) - 1, high >> 1
	}
	return 0, high
}
