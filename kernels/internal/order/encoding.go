package order

import (
	"math"
	"math/bits"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// An encoding turns elements into unsigned numbers of the same order.
type encoding struct {
	size int
	// sign is the sign bit of a float, below which a negative one's bits are inverted. Then flip is applied.
	sign, flip uint64
	// oneZero makes -0 equal +0.
	oneZero bool
	// nanAtSign is set if the pattern of -0 is the one NaN, which comes after everything else.
	nanAtSign bool
}

func newEncoding(dtype tensor.DType, total, descending bool) encoding {
	e := encoding{size: dtype.Size()}
	switch {
	case dtype.IsSigned():
		e.flip = 1 << (8*e.size - 1)
	case dtype.IsFloat() && dtype != tensor.F8E8M0FNU: // which has no sign
		e.sign = 1 << (dtype.Bits() - 1)
		e.flip, e.oneZero = e.sign, !total
		if narrow := scalar.Narrow(dtype); narrow != nil && math.IsNaN(narrow.Decode(e.sign)) {
			e.nanAtSign = true
			e.oneZero = false
		}
	}
	if descending {
		e.flip = ^e.flip
	}
	return e
}

func (e encoding) words() int { return (e.size + 3) / 4 }

// encode fills words with one word of each element's number, where word 0 is the most significant.
func (e encoding) encode(words []uint32, elements []byte, word int) {
	switch e.size {
	case 1:
		encodeAs[uint8](e, words, elements, 0)
		if e.nanAtSign {
			e.moveNaN(words)
		}
	case 2:
		encodeAs[uint16](e, words, elements, 0)
	case 4:
		encodeAs[uint32](e, words, elements, 0)
	default:
		encodeAs[uint64](e, words, elements, 32*(1-word))
	}
}

// moveNaN takes the NaN from between the negative bytes and the others to the end.
func (e encoding) moveNaN(words []uint32) {
	reversal := uint8(e.flip ^ e.sign)
	for i, word := range words {
		switch rank := uint8(word) ^ reversal; {
		case rank == 0x7f:
			words[i] = uint32(0xff ^ reversal)
		case rank > 0x7f:
			words[i] = uint32((rank - 1) ^ reversal)
		}
	}
}

func encodeAs[T uint8 | uint16 | uint32 | uint64](e encoding, words []uint32, elements []byte, shift int) {
	sign, flip, signAt := T(e.sign), T(e.flip), bits.TrailingZeros64(e.sign)&63
	var minusZero T
	if e.oneZero {
		minusZero = sign
	}
	for i, x := range raw.As[T](elements)[:len(words)] {
		if x == minusZero {
			x = 0
		}
		negative := x & sign
		inverted := negative - T(uint64(negative)>>signAt)
		words[i] = uint32(uint64(x^inverted^flip) >> (shift & 63))
	}
}
