package edit

import (
	"math"
	"math/bits"

	"github.com/amber/amber/tensor"
)

// The products here are converted explicitly, so that no processor fuses one with a sum: an artifact's
// bytes must not depend on the machine that made it.

// extremeOf returns the element of greatest magnitude, or a NaN if there is one.
func extremeOf(group []float32) float32 {
	var greatest uint32 // with the sign as its lowest bit
	for _, x := range group {
		greatest = max(greatest, bits.RotateLeft32(math.Float32bits(x), 1))
	}
	return math.Float32frombits(bits.RotateLeft32(greatest, -1))
}

// rounder finds the nearest level for one scale.
type rounder struct{ inverse, low, high float32 }

// minScale keeps the inverse of a scale finite. Below it, a group becomes zeros.
const minScale = 0x1p-126

func newRounder(levels tensor.DType, scale float32) rounder {
	r := rounder{low: -127, high: 127}
	if levels == tensor.I4 {
		r = rounder{low: -8, high: 7}
	}
	if math.Abs(float64(scale)) >= minScale {
		r.inverse = 1 / scale
	}
	return r
}

func (r rounder) level(x float32) float32 {
	const shifter = 0x1.8p23 // adding it rounds away the fraction
	level := float32(float32(x*r.inverse)+shifter) - shifter
	switch {
	case level < r.low:
		return r.low
	case level > r.high:
		return r.high
	}
	return level
}

// squares returns the sums of the squares of the rounding errors, and of the elements.
func squares(levels tensor.DType, group []float32, scale float32) (change, norm float64) {
	r := newRounder(levels, scale)
	var errors, elements float32 // in units of the scale, where they cannot overflow
	for _, x := range group {
		exact := float32(x * r.inverse)
		miss := r.level(x) - exact
		errors += float32(miss * miss)
		elements += float32(exact * exact)
	}
	unit := float64(scale) * float64(scale)
	return float64(float64(errors) * unit), float64(float64(elements) * unit)
}

// toBF16 rounds a finite number to the nearest bf16.
func toBF16(x float32) float32 { return math.Float32frombits((math.Float32bits(x) + 0x8000) &^ 0xffff) }

// chooseScale returns a scale that bf16 holds. With 8 bits the obvious one loses next to nothing.
func chooseScale(levels tensor.DType, group []float32, extreme float32) float32 {
	if levels == tensor.I8 || math.Abs(float64(extreme)) < 16*minScale {
		return toBF16(float32(math.Abs(float64(extreme))) / 127)
	}
	return searchScale(group, extreme)
}

// searchScale tries the scales that put the extreme element near -8, the end where int4 has one level more.
// For each it rounds the group, and fits the scale to those levels by least squares.
func searchScale(group []float32, extreme float32) float32 {
	var best, bestGain float32
	unit := 1 / extreme // the sums are taken in units of the extreme, where they cannot overflow
	for _, place := range [...]float32{-7, -7.4, -7.8, -8.1, -8.4, -8.8} {
		r := newRounder(tensor.I4, 1)
		r.inverse = place
		var cross, square float32
		for _, x := range group {
			x = float32(x * unit)
			level := r.level(x)
			weighted := float32(importance(x) * level)
			cross += float32(weighted * x)
			square += float32(weighted * level)
		}
		if gain := cross * cross / square; gain > bestGain {
			best, bestGain = cross/square, gain
		}
	}
	return toBF16(best * extreme)
}

// importance weighs the error of an element, given as a part of its group's extreme. Large weights matter more.
func importance(x float32) float32 { return 0.25 + float32(x*x) }
