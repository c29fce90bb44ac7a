package tensor

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const (
	// maxLiteralBytes keeps a few characters from claiming all memory.
	maxLiteralBytes = 1 << 30

	// String shows up to maxPrinted elements. Of a larger tensor it shows edgeItems at each end of each axis.
	maxPrinted = 1000
	edgeItems  = 3
)

// Parse reads a literal such as "2x2xf32=1,2,3,4", "i32=7" or "c64=1+2i".
// A single value fills any shape, and brackets are ignored.
func Parse(literal string) (*Tensor, error) {
	typeText, values, found := strings.Cut(literal, "=")
	if !found {
		return nil, fmt.Errorf("expected a literal such as 2x2xf32=1,2,3,4, found %.40q", literal)
	}
	dtype, shape, err := parseType(strings.TrimSpace(typeText))
	if err != nil {
		return nil, err
	}
	if size, err := byteSize(dtype, shape); err != nil || size > maxLiteralBytes {
		return nil, fmt.Errorf("%.80s is beyond the limit of %d bytes for a literal", typeText, maxLiteralBytes)
	}
	t := New(dtype, shape...)
	fields := strings.FieldsFunc(values, func(r rune) bool { return r == ',' || r == '[' || r == ']' || unicode.IsSpace(r) })
	if len(fields) != t.Len() && (len(fields) != 1 || t.Len() == 0) {
		return nil, fmt.Errorf("expected %d values for %s, found %d", t.Len(), t.typeString(), len(fields))
	}
	size := dtype.Size()
	for i, field := range fields {
		if parseElement(dtype, t.data[i*size:][:size], field) != nil {
			return nil, fmt.Errorf("value %d: expected a value of type %s, found %.40q", i, dtype, field)
		}
	}
	for filled := len(fields) * size; filled < len(t.data); filled *= 2 {
		copy(t.data[filled:], t.data[:filled])
	}
	return t, nil
}

func parseType(text string) (dtype DType, shape []int, err error) {
	for text != "" && (text[0] == '-' || '0' <= text[0] && text[0] <= '9') {
		digits, rest, _ := strings.Cut(text, "x")
		size, err := strconv.Atoi(digits)
		if err != nil || size < 0 || len(shape) == maxRank {
			return 0, nil, fmt.Errorf("expected up to %d sizes and an element type, as in 2x3xf32, found %.40q", maxRank, text)
		}
		shape, text = append(shape, size), rest
	}
	if text == "bool" {
		return Bool, shape, nil
	}
	dtype, err = ParseDType(text)
	return dtype, shape, err
}

func (t *Tensor) typeString() string {
	var s strings.Builder
	for _, size := range t.shape {
		s.WriteString(strconv.Itoa(size) + "x")
	}
	return s.String() + t.dtype.String()
}

// String returns t as a literal that Parse reads, with a line for each row. A
// tensor of more than 1,000 elements is abridged with "...".
func (t *Tensor) String() string {
	p := printer{Tensor: t, abridge: t.Len() > maxPrinted}
	p.WriteString(t.typeString() + "=")
	if len(t.data) == 0 {
		return p.Builder.String() + "[]"
	}
	if len(t.shape) > 1 && t.Len() > t.shape[len(t.shape)-1] {
		p.WriteByte('\n')
	}
	p.block(0, t.data)
	return p.Builder.String()
}

type printer struct {
	*Tensor
	strings.Builder
	abridge bool
	printed int
}

// block prints data, which spans the given axis and those after it.
func (p *printer) block(axis int, data []byte) {
	if axis == len(p.shape) {
		p.WriteString(formatElement(p.dtype, data))
		p.printed++
		return
	}
	separator := ", "
	if axis < len(p.shape)-1 {
		separator = ",\n" + strings.Repeat(" ", axis+1)
	}
	n := p.shape[axis]
	p.WriteByte('[')
	for i := 0; i < n; i++ {
		if i > 0 {
			p.WriteString(separator)
		}
		switch {
		case p.printed == maxPrinted: // many short axes
			p.WriteString("...")
			i = n
		case p.abridge && i == edgeItems && n > 2*edgeItems:
			p.WriteString("...")
			i = n - edgeItems - 1
		default:
			p.block(axis+1, data[i*(len(data)/n):][:len(data)/n])
		}
	}
	p.WriteByte(']')
}
