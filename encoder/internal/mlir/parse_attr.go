package mlir

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Attr parses an attribute.
func (p *Parser) Attr() Attr { return p.attr(false) }

// Field parses an attribute in the short form that custom syntax uses: a number
// or a string has no type after it, a bare word is an Enum, "?" is Dynamic, and
// <name = value, ...> is a Struct without a name.
func (p *Parser) Field() Attr { return p.attr(true) }

func (p *Parser) attr(short bool) Attr {
	defer p.nest()()
	switch c := p.Peek(); {
	case c == '"':
		s := String(p.quoted())
		p.optionalType(short)
		return s
	case c == '@':
		return p.symbol()
	case c == '[':
		list := Array{}
		p.List("[", "]", func() { list = append(list, p.attr(short)) })
		return list
	case c == '{':
		return p.optionalDict()
	case c == '#':
		return p.dialectAttr()
	case c == '!' || c == '(':
		return p.Type()
	case c == '-' || isDigit(c):
		return p.numberAttr(p.number(), p.optionalType(short))
	case c == '<' && short:
		return p.structure("")
	case short && p.Accept("?"):
		return Int{Value: Dynamic}
	case !isLetter(c):
		p.Expected("an attribute")
	}
	return p.wordAttr(short)
}

func (p *Parser) optionalType(short bool) Type {
	if short || !p.Accept(":") {
		return nil
	}
	return p.Type()
}

// wordAttr parses the attributes that begin with a keyword.
func (p *Parser) wordAttr(short bool) Attr {
	start := p.cursor
	word := p.Word()
	switch word {
	case "true", "false":
		return Bool(word == "true")
	case "unit":
		return Unit{}
	case "dense":
		return p.dense()
	case "dense_resource":
		return p.denseResource()
	case "array":
		return p.denseArray()
	case "loc", "affine_map", "affine_set", "strided":
		p.SkipBrackets()
		return &Struct{Name: word}
	case "opaque":
		p.cursor = start
		p.Failf("%s", ElidedMessage)
	}
	if t := p.builtinType(word); t != nil {
		return t
	}
	if !short {
		p.cursor = start
		p.Expected("an attribute")
	}
	return Enum(word)
}

func (p *Parser) symbol() Symbol {
	p.Expect("@")
	name := p.wordOrString()
	for p.Accept("::@") {
		name = p.wordOrString()
	}
	return Symbol(name)
}

func (p *Parser) numberAttr(n number, t Type) Attr {
	s, _ := t.(Scalar)
	switch {
	case t == nil && n.isReal:
		return Float{Value: p.real(n, "f64")}
	case t == nil:
		return Int{Value: p.integer(n, "i64")}
	case s == "i1":
		return Bool(p.integer(n, s) != 0)
	case s.width() > 0:
		return Int{p.integer(n, s), t}
	case !Storage(s).IsFloat():
		p.cursor = n.at
		p.Failf("a number cannot have type %s", t)
	}
	return Float{p.real(n, s), t}
}

// integer returns a literal's value in an integer type. A signless type takes the signed and the unsigned range.
func (p *Parser) integer(n number, t Scalar) int64 {
	magnitude, unused := p.magnitude(n), 64-min(t.width(), 64)
	limit := uint64(math.MaxUint64) >> unused
	switch {
	case n.negative && t[0] == 'u':
		limit = 0
	case n.negative:
		limit = limit>>1 + 1
	case t[0] == 's':
		limit >>= 1
	}
	if magnitude > limit {
		p.cursor = n.at
		p.Expected("an integer in the range of " + string(t))
	}
	if n.negative {
		magnitude = -magnitude
	}
	if t[0] == 'u' {
		return int64(magnitude)
	}
	return int64(magnitude<<unused) >> unused
}

// real returns a literal's value in a floating-point type.
func (p *Parser) real(n number, t Scalar) float64 {
	dtype := Storage(t)
	return scalar.Float(dtype, p.realBits(n, dtype))
}

// realBits returns a literal's bits in a floating-point type, which a hexadecimal literal spells out.
func (p *Parser) realBits(n number, dtype tensor.DType) uint64 {
	if n.hex {
		bits := p.magnitude(n)
		if n.negative || bits>>1>>(dtype.Bits()-1) != 0 {
			p.cursor = n.at
			p.Expected("the bits of one " + dtype.String())
		}
		return bits
	}
	x, _ := strconv.ParseFloat(string(n.digits), 64) // too large a number is infinite
	if n.negative {
		x = -x
	}
	return scalar.FromFloat(dtype, x)
}

// denseArray parses the rest of array<i64: 1, 2>.
func (p *Parser) denseArray() Attr {
	p.Expect("<")
	elem := p.Type()
	var (
		integers DenseArray
		reals    Array
	)
	for more := p.Accept(":"); more; more = p.Accept(",") {
		if isLetter(p.Peek()) {
			integers = append(integers, p.boolean())
			continue
		}
		switch item := p.numberAttr(p.number(), elem).(type) {
		case Int:
			integers = append(integers, item.Value)
		default:
			reals = append(reals, item)
		}
	}
	p.Expect(">")
	if reals != nil {
		return reals
	}
	return integers
}

func (p *Parser) boolean() int64 {
	if p.Accept("true") {
		return 1
	}
	if !p.Accept("false") {
		p.Expected("a number, true or false")
	}
	return 0
}

// AttrDict parses optional dictionaries, <{properties}> and then {the others}, into op's attributes.
func (p *Parser) AttrDict(op *Op) {
	if p.Peek() == '<' && p.byteAt(1) == '{' {
		p.Expect("<")
		op.Attrs = append(op.Attrs, p.optionalDict()...)
		p.Expect(">")
	}
	if p.Peek() == '{' && p.byteAt(1) != '-' {
		op.Attrs = append(op.Attrs, p.optionalDict()...)
	}
}

// KeywordAttrDict is AttrDict for ops that write "attributes" first, because a region follows.
func (p *Parser) KeywordAttrDict(op *Op) {
	if p.Accept("attributes") {
		p.AttrDict(op)
	}
}

func (p *Parser) optionalDict() Dict {
	if p.Peek() != '{' {
		return nil
	}
	return p.entries("{", "}", false)
}

// entries parses a list of "name = value", in which a name alone has the value Unit.
func (p *Parser) entries(opening, closing string, short bool) Dict {
	pos := p.Pos()
	var dict Dict
	var names []string
	p.List(opening, closing, func() {
		if short && len(dict) > 0 && p.Peek() == closing[0] {
			return // fields may end in a comma
		}
		entry := NamedAttr{p.wordOrString(), Unit{}}
		if p.Accept("=") {
			entry.Value = p.attr(short)
		}
		dict, names = append(dict, entry), append(names, entry.Name)
	})
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			panic(Errorf(pos, "attribute %q is given twice", names[i]))
		}
	}
	return dict
}

// Fields parses "name = value, ..." between brackets, with values in their short form.
func (p *Parser) Fields(opening, closing string) Dict { return p.entries(opening, closing, true) }

// structure parses <name = value, ...>, or <WORD>, which is an Enum.
func (p *Parser) structure(name string) Attr {
	fields := p.Fields("<", ">")
	if len(fields) == 1 {
		if _, bare := fields[0].Value.(Unit); bare {
			return Enum(fields[0].Name)
		}
	}
	return &Struct{name, fields}
}

func (p *Parser) dialectAttr() Attr {
	pos := p.Pos()
	name := p.sigilName('#', "an attribute")
	prefix, mnemonic, qualified := strings.Cut(name, ".")
	dialect := p.dialects[prefix]
	switch {
	case p.byteAt(0) != '<' && !qualified:
		return p.useAlias(pos, "#"+name)
	case p.byteAt(0) != '<':
	case dialect != nil && dialect.Attrs[mnemonic] != nil:
		return dialect.Attrs[mnemonic](p)
	case dialect == nil || dialect.OpaqueAttrs:
		p.SkipBrackets()
	case qualified:
		return p.structure(name)
	default:
		return p.enumCase()
	}
	return &Struct{Name: name}
}

// enumCase parses <enum CASE>, which old printers put in quotes.
func (p *Parser) enumCase() Enum {
	p.Expect("<")
	_, name, quoted := strings.Cut(p.wordOrString(), " ")
	if !quoted {
		name = p.Word()
	}
	p.Expect(">")
	return Enum(name)
}
