package tensor

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/base/minifloat"
)

// part returns the type of a complex type's parts, and any other type itself.
func (d DType) part() DType {
	if d.IsComplex() {
		return d - C64 + F32
	}
	return d
}

// AppendElement appends element i, counted in row-major order, as the shortest text that
// [Tensor.ParseElement] turns back into the same value. If there is no such element, it appends nothing.
func (t *Tensor) AppendElement(text []byte, i int) []byte {
	if element := t.element(i); element != nil {
		return appendElement(text, t.dtype, element)
	}
	return text
}

// ParseElement sets element i, counted in row-major order, to the value that text spells.
// It rounds floats, and refuses a value that is out of range.
func (t *Tensor) ParseElement(i int, text string) error {
	element := t.element(i)
	if element == nil {
		return fmt.Errorf("%s has no element %d", t.typeString(), i)
	}
	if parseElement(t.dtype, element, text) != nil {
		return fmt.Errorf("expected a value of type %s, found %.40q", t.dtype, text)
	}
	return nil
}

// element returns the memory of element i, or nil.
func (t *Tensor) element(i int) []byte {
	size := t.dtype.Size()
	if size == 0 || i < 0 || i >= len(t.data)/size {
		return nil
	}
	return t.data[i*size:][:size]
}

func appendElement(text []byte, dtype DType, element []byte) []byte {
	if dtype.IsComplex() {
		half := len(element) / 2
		text = appendElement(text, dtype.part(), element[:half])
		imaginary := appendElement(nil, dtype.part(), element[half:])
		if imaginary[0] != '-' {
			text = append(text, '+')
		}
		return append(append(text, imaginary...), 'i')
	}
	switch bits := getBits(element); {
	case dtype == Bool:
		return strconv.AppendBool(text, bits != 0)
	case dtype.IsSigned():
		return strconv.AppendInt(text, signExtended(dtype, bits), 10)
	case dtype.IsUnsigned():
		return strconv.AppendUint(text, bits, 10)
	case dtype == F32:
		return appendFloat(text, float64(math.Float32frombits(uint32(bits))), 32)
	case dtype == F64:
		return appendFloat(text, math.Float64frombits(bits), 64)
	default:
		return appendFloat(text, shortest(minifloat.Named(dtype.String()), bits), 64)
	}
}

func appendFloat(text []byte, x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(text, "nan"...)
	case math.IsInf(x, 1):
		return append(text, "inf"...)
	case math.IsInf(x, -1):
		return append(text, "-inf"...)
	case size == 0 || 1e-4 <= size && size < 1e9:
		return strconv.AppendFloat(text, x, 'f', -1, bits)
	}
	return strconv.AppendFloat(text, x, 'e', -1, bits)
}

// shortest returns a narrow float's value if that has few digits, and otherwise the shortest decimal that rounds to it.
func shortest(format *minifloat.Format, bits uint64) float64 {
	x := format.Decode(bits)
	if x == math.Trunc(x) && math.Abs(x) < 1e6 {
		return x
	}
	for decimals := 2; decimals < 6; decimals++ {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', decimals, 64), 64)
		if format.Encode(rounded) == bits {
			return rounded
		}
	}
	return x
}

// parseElement stores the value that text spells. It refuses one that is out of range.
func parseElement(dtype DType, element []byte, text string) error {
	if dtype.IsComplex() {
		if rest, ok := strings.CutSuffix(text, "j"); ok { // as Python spells it
			text = rest + "i"
		}
		z, err := strconv.ParseComplex(text, dtype.Bits())
		half := len(element) / 2
		putBits(element[:half], floatBits(dtype.part(), real(z)))
		putBits(element[half:], floatBits(dtype.part(), imag(z)))
		return err
	}
	bits, err := parseReal(dtype, text)
	putBits(element, bits)
	return err
}

func parseReal(dtype DType, text string) (uint64, error) {
	switch {
	case dtype == Bool:
		b, err := strconv.ParseBool(text)
		if b {
			return 1, nil
		}
		return 0, err
	case dtype.IsSigned():
		n, err := strconv.ParseInt(wholeNumber(text), 10, dtype.Bits())
		return uint64(n), err
	case dtype.IsUnsigned():
		return strconv.ParseUint(strings.TrimPrefix(wholeNumber(text), "+"), 10, dtype.Bits())
	case dtype == F32 || dtype == F64:
		x, err := strconv.ParseFloat(text, dtype.Bits())
		return floatBits(dtype, x), err
	}
	format := minifloat.Named(dtype.String())
	x, err := strconv.ParseFloat(text, 64)
	bits := format.Encode(x)
	rounded := format.Decode(bits)
	lost := math.IsNaN(x) != math.IsNaN(rounded) || math.IsInf(x, 0) != math.IsInf(rounded, 0)
	if lost || format.Overflows(x) {
		err = errors.Join(err, strconv.ErrRange)
	}
	return bits, err
}

// wholeNumber returns 300.0 and 3e2, as programs that hold every number in a float write them, as 300. Other text stays.
func wholeNumber(text string) string {
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	if whole, fraction, _ := strings.Cut(text, "."); fraction != "" && strings.Trim(fraction, "0") == "" {
		return whole
	}
	const exactBelow = 1 << 53
	if x, err := strconv.ParseFloat(text, 64); err == nil && x == math.Trunc(x) && math.Abs(x) < exactBelow {
		return strconv.FormatInt(int64(x), 10)
	}
	return text
}

func floatBits(dtype DType, x float64) uint64 {
	switch {
	case dtype == F32:
		return uint64(math.Float32bits(float32(x)))
	case math.IsNaN(x):
		return 0x7ff8 << 48 // Go's own NaN has a payload
	}
	return math.Float64bits(x)
}
