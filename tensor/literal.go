package tensor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxLiteralBytes keeps a few characters from claiming all memory.
	maxLiteralBytes = 1 << 30

	// String shows up to maxPrinted elements. Of a larger tensor it shows edgeItems at each end of each axis.
	maxPrinted = 1000
	edgeItems  = 3
)

// Parse reads a literal such as "2x2xf32=1,2,3,4", "i32=7" or "c64=1+2i".
// The values are one list in row-major order, or nested lists of the very shape, as
// in "2x2xf32=[[1, 2], [3, 4]]". A single value without brackets fills any shape.
func Parse(literal string) (*Tensor, error) {
	typeText, values, isTyped := strings.Cut(literal, "=")
	if !isTyped {
		return nil, fmt.Errorf("expected a literal such as 2x2xf32=1,2,3,4, found %.40q", literal)
	}
	dtype, shape, err := parseType(strings.TrimSpace(typeText))
	if err != nil {
		return nil, err
	}
	if size, err := byteSize(dtype, shape); err != nil || size > maxLiteralBytes {
		return nil, fmt.Errorf("%.80s is beyond the limit of %d bytes for a literal", typeText, maxLiteralBytes)
	}
	found, err := ParseValues(dtype, values)
	if err != nil {
		return nil, err
	}
	t := &Tensor{dtype, shape, found.data}
	isFlat := len(found.shape) <= 1
	switch {
	case len(found.shape) == 0 && t.Len() > 0:
		t = New(dtype, shape...)
		for filled := copy(t.data, found.data); filled < len(t.data); filled *= 2 {
			copy(t.data[filled:], t.data[:filled])
		}
	case isFlat && found.Len() != t.Len():
		return nil, fmt.Errorf("expected %d values for %s, found %d", t.Len(), t.typeString(), found.Len())
	case !isFlat && !slices.Equal(found.shape, shape):
		return nil, fmt.Errorf("expected %s, found brackets that make %s", t.typeString(), found.typeString())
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
		p.Write(appendElement(nil, p.dtype, data))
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
