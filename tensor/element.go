package tensor

import (
	"encoding/binary"
	"errors"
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

// formatElement returns the shortest text that parseElement turns back into the same value.
func formatElement(dtype DType, element []byte) string {
	if dtype.IsComplex() {
		half := len(element) / 2
		re, im := formatElement(dtype.part(), element[:half]), formatElement(dtype.part(), element[half:])
		if im[0] != '-' {
			re += "+"
		}
		return re + im + "i"
	}
	var wide [8]byte
	copy(wide[:], element)
	bits := binary.LittleEndian.Uint64(wide[:])
	switch spare := 64 - dtype.Bits(); {
	case dtype == Bool:
		return strconv.FormatBool(bits != 0)
	case dtype.IsSigned():
		return strconv.FormatInt(int64(bits<<spare)>>spare, 10)
	case dtype == F32:
		return formatFloat(float64(math.Float32frombits(uint32(bits))), 32)
	case dtype == F64:
		return formatFloat(math.Float64frombits(bits), 64)
	case dtype.IsFloat():
		return formatFloat(shortest(minifloat.Named(dtype.String()), bits), 64)
	}
	return strconv.FormatUint(bits, 10)
}

func formatFloat(x float64, bits int) string {
	if size := math.Abs(x); size == 0 || 1e-4 <= size && size < 1e9 {
		return strconv.FormatFloat(x, 'f', -1, bits)
	}
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(x, 'e', -1, bits), "+"))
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
		n, err := strconv.ParseInt(text, 10, dtype.Bits())
		return uint64(n), err
	case dtype.IsUnsigned():
		return strconv.ParseUint(text, 10, dtype.Bits())
	case dtype == F32 || dtype == F64:
		x, err := strconv.ParseFloat(text, dtype.Bits())
		return floatBits(dtype, x), err
	}
	format := minifloat.Named(dtype.String())
	x, err := strconv.ParseFloat(text, 64)
	bits := format.Encode(x)
	rounded := format.Decode(bits)
	if math.IsNaN(x) != math.IsNaN(rounded) || math.IsInf(x, 0) != math.IsInf(rounded, 0) {
		err = errors.Join(err, strconv.ErrRange)
	}
	return bits, err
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

func putBits(element []byte, bits uint64) {
	for i := range element {
		element[i] = byte(bits >> (8 * i))
	}
}
