package simd

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/base/minifloat"
)

// at returns the address of element i.
func at[T any](p unsafe.Pointer, i int) *T {
	return (*T)(unsafe.Add(p, i*int(unsafe.Sizeof(*new(T)))))
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// complexOf and complexBits go between a c64 and the u64 that a lane holds it as.
func complexOf(bits uint64) complex64 {
	return complex(math.Float32frombits(uint32(bits)), math.Float32frombits(uint32(bits>>32)))
}

func complexBits(z complex64) uint64 {
	return uint64(math.Float32bits(real(z))) | uint64(math.Float32bits(imag(z)))<<32
}

var half = minifloat.Named("f16")

func toHalf(x float32) uint16      { return uint16(half.Encode(float64(x))) }
func fromHalf(bits uint16) float32 { return float32(half.Decode(uint64(bits))) }

// FMA32 returns a*b+c, rounded once.
func FMA32(a, b, c float32) float32 {
	// The product is exact, so it does not matter whether Go fuses it.
	product, addend := float64(a)*float64(b), float64(c)
	sum := product + addend
	// Rounding twice goes wrong only from a tie, which ends in 28 zeros or more.
	if bits := math.Float64bits(sum); bits<<36 == 0 {
		back := sum - product
		lost := (product - (sum - back)) + (addend - back)
		switch {
		case lost*sum > 0:
			sum = math.Float64frombits(bits + 1)
		case lost*sum < 0:
			sum = math.Float64frombits(bits - 1)
		}
	}
	return float32(sum)
}
