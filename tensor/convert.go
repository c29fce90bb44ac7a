package tensor

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"sync"

	"github.com/amber/amber/internal/base/minifloat"
	"github.com/amber/amber/internal/base/raw"
)

// Values returns a copy of t's elements as a Go type, converted as [Tensor.Convert] does:
//
//	logits := tensor.Values[float32](result) // whether the model gives f32, bf16 or f16
func Values[T Element](t *Tensor) []T {
	converted, err := t.Convert(dtypeOf[T]())
	if err != nil {
		return nil // an opaque tensor holds nothing
	}
	return raw.As[T](converted.data)
}

// Convert returns a new tensor with t's values in another element type, as a program's convert op gives them.
// Floats round to nearest even. Integers wrap. Floats truncate and saturate to integers, with 0 for NaN.
// A boolean is whether the value is not zero, and a real number is a complex one's real part.
func (t *Tensor) Convert(dtype DType) (*Tensor, error) {
	size, err := byteSize(dtype, t.shape)
	if err != nil {
		return nil, err
	}
	if t.dtype == 0 || dtype == 0 {
		return nil, fmt.Errorf("cannot convert %s to %s", t.dtype, dtype)
	}
	out := &Tensor{dtype, t.shape, raw.Alloc(size)}
	if dtype == t.dtype {
		copy(out.data, t.data)
	} else {
		convertElements(out, t)
	}
	out.data = normalized(dtype, out.data)
	return out, nil
}

func convertElements(out, t *Tensor) {
	convert := converter(t.dtype.part(), out.dtype.part())
	from, fromPart := t.dtype.Size(), t.dtype.part().Size()
	to, toPart := out.dtype.Size(), out.dtype.part().Size()
	for i := range t.Len() {
		source, target := t.data[i*from:][:from], out.data[i*to:][:to]
		putBits(target[:toPart], convert(getBits(source[:fromPart])))
		switch {
		case t.dtype.IsComplex() && out.dtype.IsComplex():
			putBits(target[toPart:], convert(getBits(source[fromPart:])))
		case t.dtype.IsComplex() && out.dtype == Bool:
			target[0] |= byte(convert(getBits(source[fromPart:])))
		}
	}
}

// converter returns a function from the bits of one real type to those of another.
func converter(from, to DType) func(uint64) uint64 {
	encode := floatEncoder(to)
	if from.IsFloat() {
		decode := floatDecoder(from)
		return func(x uint64) uint64 { return encode(decode(x)) }
	}
	return func(x uint64) uint64 {
		if from.IsSigned() {
			x = uint64(signExtended(from, x))
		}
		negative := from.IsSigned() && int64(x) < 0
		switch {
		case to.IsInteger():
			return x
		case negative:
			return encode(-integerAsFloat(-x, to))
		}
		return encode(integerAsFloat(x, to))
	}
}

// integerAsFloat keeps a trace of the bits that a float64 drops, so that rounding it again to a narrower type is right.
func integerAsFloat(n uint64, to DType) float64 {
	const dropped = 1<<11 - 1
	if to != F64 && bits.Len64(n) > 53 && n&dropped != 0 {
		n = n&^dropped | (dropped + 1)
	}
	return float64(n)
}

// narrowValues has the value of every bit pattern, for each float type narrower than f32.
var narrowValues = func() (tables [F32]func() []float32) {
	for dtype := F4E2M1FN; dtype < F32; dtype++ {
		tables[dtype] = sync.OnceValue(func() []float32 {
			format := minifloat.Named(dtype.String())
			values := make([]float32, 1<<(8*dtype.Size()))
			for pattern := range values {
				values[pattern] = float32(format.Decode(uint64(pattern)))
			}
			return values
		})
	}
	return tables
}()

func floatDecoder(dtype DType) func(uint64) float64 {
	switch dtype {
	case F32:
		return func(x uint64) float64 { return float64(math.Float32frombits(uint32(x))) }
	case F64:
		return math.Float64frombits
	}
	values := narrowValues[dtype]()
	return func(x uint64) float64 { return float64(values[x]) }
}

// floatEncoder returns a function that gives the bits of the value nearest to a float.
func floatEncoder(dtype DType) func(float64) uint64 {
	switch {
	case dtype == F32 || dtype == F64:
		return func(x float64) uint64 { return floatBits(dtype, x) }
	case dtype.IsFloat():
		return minifloat.Named(dtype.String()).Encode
	case dtype == Bool:
		return func(x float64) uint64 {
			if x != 0 {
				return 1
			}
			return 0
		}
	}
	greatest := uint64(math.MaxUint64) >> (64 - dtype.Bits())
	least := int64(0)
	if dtype.IsSigned() {
		greatest >>= 1
		least = -int64(greatest) - 1
	}
	return func(x float64) uint64 {
		switch {
		case math.IsNaN(x):
			return 0
		case x >= float64(greatest):
			return greatest
		case x <= float64(least):
			return uint64(least)
		case x < 0:
			return uint64(int64(x))
		}
		return uint64(x)
	}
}

func getBits(element []byte) uint64 {
	var wide [8]byte
	copy(wide[:], element)
	return binary.LittleEndian.Uint64(wide[:])
}

func putBits(element []byte, x uint64) {
	for i := range element {
		element[i] = byte(x >> (8 * i))
	}
}

func signExtended(dtype DType, x uint64) int64 {
	spare := 64 - dtype.Bits()
	return int64(x<<spare) >> spare
}
