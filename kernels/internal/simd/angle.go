package simd

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// nearAngle is the greatest magnitude that the generated sine and cosine reduce accurately.
const nearAngle = 1 << 20

// Sin32 gives the bits that the loop for sin gives for one element.
func Sin32(x float32) float32 {
	if isFar(x) {
		return farSine(x, 0)
	}
	return nearSin(x)
}

// Cos32 gives the bits that the loop for cos gives for one element.
func Cos32(x float32) float32 {
	if isFar(x) {
		return farSine(x, 1)
	}
	return nearCos(x)
}

func isFar(x float32) bool {
	magnitude := max(x, -x)
	return magnitude > nearAngle && magnitude <= math.MaxFloat32
}

// anyAngle returns a loop that uses near unless some element is beyond its range.
func anyAngle(isa kernel.ISA, near Loop, element func(float32) float32) Loop {
	greatest, least := LookupReduction(isa, ir.OpMax, tensor.F32), LookupReduction(isa, ir.OpMin, tensor.F32)
	return func(dst, a, _, _ unsafe.Pointer, n int) {
		if n == 0 {
			return
		}
		// A local would escape through the func value, so dst lends its first element.
		first := *at[float32](a, 0)
		extreme := func(reduce Reduction) float32 {
			reduce(dst, a, nil, 1, n, 0)
			found := *at[float32](dst, 0)
			*at[float32](dst, 0) = first
			return found
		}
		if extreme(greatest) <= nearAngle && extreme(least) >= -nearAngle {
			near(dst, a, nil, nil, n)
			return
		}
		for i := range n {
			*at[float32](dst, i) = element(*at[float32](a, i))
		}
	}
}

// turnsPerRadian holds 1/2π, with the binary point after the first word.
var turnsPerRadian = [...]uint64{0, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410, 0x7f9458eaf7aef158}

// farSine returns the sine of x plus some quarter turns. After Payne and Hanek, it
// multiplies only by those bits of 1/2π that add neither whole turns nor nothing.
func farSine(x float32, quarters uint64) float32 {
	pattern := math.Float32bits(x)
	mantissa, skipped := uint64(pattern&(1<<23-1)|1<<23), pattern>>23&0xff-127-23+64
	word := func(i uint32) uint64 {
		return turnsPerRadian[i]<<(skipped%64) | turnsPerRadian[i+1]>>(64-skipped%64)
	}
	carry, _ := bits.Mul64(mantissa, word(skipped/64+1))
	turn := mantissa*word(skipped/64) + carry // in units of 2⁻⁶⁴
	if x < 0 {
		turn = -turn
	}
	turn += quarters << 62

	quadrant := (turn + 1<<61) >> 62
	r := float32(float64(int64(turn-quadrant<<62)) * (2 * math.Pi / (1 << 64)))
	sine := choose(quadrant%2 == 0, nearSin, nearCos)(r)
	return choose(quadrant < 2, sine, -sine)
}
