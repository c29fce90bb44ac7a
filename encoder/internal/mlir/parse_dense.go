package mlir

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// ElidedMessage explains a constant whose elements the printer left out.
const ElidedMessage = "the printer left this constant's elements out; export the program again with them: " +
	"in JAX use Exported.serialize() or Exported.mlir_module(), and in MLIR tools drop " +
	"large_elements_limit or --mlir-elide-elementsattrs-if-larger"

// Len returns the number of elements, or math.MaxInt64 if there are more, or -1 if a size is unknown.
func (t *Tensor) Len() int64 {
	if t.Unranked || slices.Contains(t.Shape, Dynamic) {
		return -1
	}
	if slices.Contains(t.Shape, 0) {
		return 0
	}
	count := int64(1)
	for _, size := range t.Shape {
		if count > math.MaxInt64/size {
			return math.MaxInt64
		}
		count *= size
	}
	return count
}

// denseType parses the type after a constant's elements.
func (p *Parser) denseType() *Tensor {
	p.Expect(":")
	pos := p.Pos()
	found := p.Type()
	t, ok := found.(*Tensor)
	if !ok || t.Len() < 0 || Storage(t.Elem) == 0 {
		panic(Errorf(pos, "expected a tensor of numbers with a static shape, found %s", found))
	}
	return t
}

// dense parses the rest of dense<elements> : type.
func (p *Parser) dense() *Dense {
	p.Expect("<")
	pos := p.Pos()
	if p.Peek() == '"' {
		data := p.hexString()
		p.Expect(">")
		d := &Dense{Type: p.denseType()}
		if err := d.setRaw(data); err != nil {
			panic(Errorf(pos, "%v", err))
		}
		return d
	}

	// The type says how to read the elements, so read it first and come back.
	first := p.cursor
	for p.Peek() != '>' {
		if len(p.span(func(c byte) bool { return c > ' ' && c != '>' && c != '/' })) == 0 {
			p.Expected("'>'")
		}
	}
	length := p.offset - first.offset
	p.Expect(">")
	d := &Dense{Type: p.denseType()}
	end := p.cursor
	p.cursor = first
	p.elements(d, length)
	p.Expect(">")
	p.cursor = end
	return d
}

// elements parses a literal of length bytes: nothing, one element for all, or nested lists.
func (p *Parser) elements(d *Dense, length int) {
	count, shape := d.Type.Len(), d.Type.Shape
	switch {
	case p.Peek() == '>' && count == 0:
		return
	case p.Peek() != '[':
		d.Splat, count, shape = true, 1, nil
	case count > int64(length):
		p.Failf("expected %d elements for %s, found fewer", count, d.Type)
	}
	elem, ok := d.Type.Elem.(Scalar)
	if !ok {
		elem = d.Type.Elem.(*Quantized).Storage
	}
	dtype := Storage(elem)
	part := scalar.Part(dtype)
	d.Data = raw.Alloc(int(count) * dtype.Size())
	next := 0
	number := func() {
		scalar.Put(part, d.Data, next, p.elementBits(elem, part))
		next++
	}
	p.nestedLists(shape, func() {
		if !dtype.IsComplex() {
			number()
			return
		}
		p.Expect("(")
		number()
		p.Expect(",")
		number()
		p.Expect(")")
	})
}

func (p *Parser) nestedLists(shape []int64, element func()) {
	if len(shape) == 0 {
		element()
		return
	}
	defer p.nest()()
	found := int64(0)
	p.List("[", "]", func() {
		if found++; found > shape[0] {
			p.Failf("expected %d items in this list, found more", shape[0])
		}
		p.nestedLists(shape[1:], element)
	})
	if found < shape[0] {
		p.offset--
		p.Failf("expected %d items in this list, found %d", shape[0], found)
	}
}

func (p *Parser) elementBits(elem Scalar, dtype tensor.DType) uint64 {
	switch {
	case elem.Holder() != 0:
		return scalar.FromFloat(dtype, p.heldPart(elem))
	case dtype.IsFloat():
		return p.realBits(p.number(), dtype)
	case dtype == tensor.Bool && isLetter(p.Peek()):
		return uint64(p.boolean())
	}
	return scalar.FromInt(dtype, p.integer(p.number(), elem))
}

// heldPart parses a number of a type that has a Holder.
func (p *Parser) heldPart(elem Scalar) float64 {
	n := p.number()
	if !n.hex {
		return p.real(n, "f64")
	}
	bits := p.magnitude(n)
	if n.negative || bits>>(8*elem.partSize()) != 0 {
		p.cursor = n.at
		p.Expected("the bits of one " + string(elem.Part()))
	}
	return elem.partValue(bits)
}

// hexString parses "0x..." into bytes that are aligned for any element.
func (p *Parser) hexString() []byte {
	if p.Peek() != '"' || p.byteAt(1) != '0' || p.byteAt(2) != 'x' {
		p.Expected(`a string of hexadecimal digits after "0x`)
	}
	digits, _, closed := bytes.Cut(p.text[p.offset+3:], []byte{'"'})
	data := raw.Alloc(len(digits) / 2)
	n, err := hex.Decode(data, digits)
	if p.offset += 3 + 2*n; err != nil || !closed {
		p.Expected("two hexadecimal digits or a closing quote")
	}
	p.offset++
	return data
}

// setRaw takes over MLIR's raw form of the elements, or of one that stands for all.
func (d *Dense) setRaw(data []byte) error {
	dtype, count := Storage(d.Type.Elem), d.Type.Len()
	elem, _ := d.Type.Elem.(Scalar)
	if elem.Holder() != 0 {
		data = elem.Widened(data)
	}
	stored := int64(dtype.Size())
	if width := elem.width(); width > 0 {
		stored = int64(width+7) / 8
	}
	switch size := int64(len(data)); {
	case size%stored == 0 && size/stored == count:
	case dtype == tensor.Bool && size == (count-1)/8+1 && (size > 1 || data[0] != 0xFF):
		// Before version 22, MLIR packed booleans.
		packed := data
		data = make([]byte, count)
		for i := range data {
			data[i] = packed[i/8] >> (i % 8) & 1
		}
	case size == stored:
		d.Splat = true
	default:
		return fmt.Errorf("expected %d elements of %d bytes for %s, found %d bytes", count, stored, d.Type, size)
	}
	d.Data = normalized(data, dtype, int(stored))
	return nil
}

// normalized converts elements of stored bytes each, whose spare bits may hold anything, to the layout of a Dense.
func normalized(data []byte, dtype tensor.DType, stored int) []byte {
	if 8*stored == dtype.Bits() {
		return data
	}
	count := len(data) / stored
	out := raw.Alloc(count * dtype.Size())
	for i := range count {
		var bits uint64
		for _, b := range slices.Backward(data[i*stored : (i+1)*stored]) {
			bits = bits<<8 | uint64(b)
		}
		unused := 64 - min(8*stored, dtype.Bits())
		if dtype.IsSigned() {
			bits = uint64(int64(bits<<unused) >> unused)
		} else {
			bits = bits << unused >> unused
		}
		scalar.Put(dtype, out, i, bits)
	}
	return out
}

// resourceUse is a constant whose elements come at the end of the file.
type resourceUse struct {
	dense *Dense
	name  string
	pos   Pos
}

func (p *Parser) denseResource() *Dense {
	p.Expect("<")
	pos := p.Pos()
	name := p.wordOrString()
	p.Expect(">")
	d := &Dense{Type: p.denseType(), Name: name}
	p.resources = append(p.resources, resourceUse{d, name, pos})
	return d
}

// metadata parses the rest of {-# section: { dialect: { name: value, ... }, ... }, ... #-}.
func (p *Parser) metadata() {
	group := func(entry func(name string)) {
		p.List("{", "}", func() {
			name := p.wordOrString()
			p.Expect(":")
			entry(name)
		})
	}
	for more := p.Peek() != '#'; more; more = p.Accept(",") {
		p.Word()
		p.Expect(":")
		group(func(dialect string) {
			group(func(name string) {
				if dialect == "builtin" {
					p.blobs[name] = p.hexString()
				} else {
					p.Field()
				}
			})
		})
	}
	p.Expect("#-}")
}

func (p *Parser) fillResources() {
	const header = 4 // a blob starts with its alignment
	type key struct{ name, typ string }
	filled := map[key]*Dense{}
	for _, use := range p.resources {
		k := key{use.name, use.dense.Type.String()}
		if earlier := filled[k]; earlier != nil {
			use.dense.Data, use.dense.Splat = earlier.Data, earlier.Splat
			continue
		}
		blob := p.blobs[use.name]
		if len(blob) < header {
			panic(Errorf(use.pos, "resource %q is not in the file: %s", use.name, ElidedMessage))
		}
		if err := use.dense.setRaw(blob[header:]); err != nil {
			panic(Errorf(use.pos, "resource %q: %v", use.name, err))
		}
		filled[k] = use.dense
	}
}
