package mlir

import (
	"math"
	"strconv"
	"strings"
)

// Type parses a type.
func (p *Parser) Type() Type {
	defer p.nest()()
	switch c := p.Peek(); {
	case c == '(':
		return p.functionType()
	case c == '!':
		return p.dialectType()
	case !isLetter(c):
		p.Expected("a type")
	}
	start := p.cursor
	t := p.builtinType(p.Word())
	if t == nil {
		p.cursor = start
		p.Expected("a type")
	}
	return t
}

// builtinType parses the rest of the type that begins with a word, or returns nil if none does.
func (p *Parser) builtinType(word string) Type {
	switch word {
	case "tensor":
		return p.TensorType()
	case "tuple":
		tuple := &Tuple{}
		p.List("<", ">", func() { tuple.Elems = append(tuple.Elems, p.Type()) })
		return tuple
	case "complex":
		p.Expect("<")
		part := p.Type()
		p.Expect(">")
		return Scalar("complex<" + part.String() + ">")
	case "memref", "vector":
		p.SkipBrackets()
		return &DialectType{Name: word}
	case "index", "none", "tf32", "f80", "f128", string(UE5M3):
		return Scalar(word)
	}
	if s := Scalar(word); s.width() > 0 || s.DType().IsFloat() {
		return s
	}
	return nil
}

// Types parses one or more types separated by commas.
func (p *Parser) Types() []Type {
	types := []Type{p.Type()}
	for p.Accept(",") {
		types = append(types, p.Type())
	}
	return types
}

func (p *Parser) typeList() (types []Type) {
	p.List("(", ")", func() { types = append(types, p.Type()) })
	return types
}

// ResultTypes parses one type, or any number in parentheses.
func (p *Parser) ResultTypes() []Type {
	if p.Peek() == '(' {
		return p.typeList()
	}
	return []Type{p.Type()}
}

func (p *Parser) functionType() *Function {
	inputs := p.typeList()
	p.Expect("->")
	return &Function{inputs, p.ResultTypes()}
}

// TensorType parses what follows the word "tensor".
func (p *Parser) TensorType() *Tensor {
	t := &Tensor{}
	p.Expect("<")
	if t.Unranked = p.Accept("*"); t.Unranked {
		p.times()
	}
	for c := p.Peek(); !t.Unranked && (c == '?' || isDigit(c)); c = p.Peek() {
		size := int64(Dynamic)
		if !p.Accept("?") {
			// Sizes are decimal: "0x3" is two of them.
			size = p.integer(number{at: p.cursor, digits: p.span(isDigit)}, "si64")
		}
		t.Shape = append(t.Shape, size)
		p.times()
	}
	start := p.cursor
	t.Elem = p.Type()
	switch t.Elem.(type) {
	case *Tensor, *Tuple, *Function:
		p.cursor = start
		p.Expected("an element type")
	}
	if p.Accept(",") {
		t.Encoding = p.Attr()
	}
	p.Expect(">")
	return t
}

// times consumes the "x" after a size, which runs into whatever follows.
func (p *Parser) times() {
	if p.Peek() != 'x' {
		p.Expected("'x'")
	}
	p.offset++
}

func (p *Parser) dialectType() Type {
	pos := p.Pos()
	name := p.sigilName('!', "a type")
	dialect, mnemonic, qualified := strings.Cut(name, ".")
	t := &DialectType{Name: name}
	switch {
	case name == "quant.uniform":
		return p.quantizedType()
	case qualified && p.dialects[dialect] != nil && p.dialects[dialect].Type != nil:
		return p.dialects[dialect].Type(p, mnemonic)
	case p.byteAt(0) != '<':
		if !qualified {
			return p.useAlias(pos, "!"+name).(Type)
		}
	case qualified && p.dialects[dialect] != nil:
		p.List("<", ">", func() { t.Params = append(t.Params, p.Field()) })
	default:
		p.SkipBrackets()
	}
	return t
}

// quantizedType parses <storage<min:max>:expressed:axis, {scale:zero, ...}>, where most parts are optional.
func (p *Parser) quantizedType() *Quantized {
	q := &Quantized{Axis: -1}
	p.Expect("<")
	p.storageType(q)
	if p.Accept("<") {
		q.Min = p.Int()
		p.Expect(":")
		q.Max = p.Int()
		p.Expect(">")
	}
	p.Expect(":")
	q.Expressed = Scalar(p.Word())
	parameters := func() {
		q.Scales = append(q.Scales, p.real(p.number(), "f64"))
		zero := int64(0)
		if p.Accept(":") {
			zero = p.Int()
		}
		q.ZeroPoints = append(q.ZeroPoints, zero)
	}
	if p.Accept(":") {
		if !isDigit(p.Peek()) {
			p.Expected("the quantized axis")
		}
		q.Axis = int(p.integer(p.number(), "si32"))
		p.Expect(",")
		p.List("{", "}", parameters)
	} else {
		p.Expect(",")
		parameters()
	}
	p.Expect(">")
	return q
}

func (p *Parser) storageType(q *Quantized) {
	p.Peek()
	start := p.cursor
	word := p.Word()
	digits := strings.TrimLeft(word, "iu")
	width, err := strconv.Atoi(digits)
	if err != nil || width < 1 || width > 32 || digits == word {
		p.cursor = start
		p.Expected("a storage type such as i8 or u8, of at most 32 bits")
	}
	q.Storage, q.Max = Scalar("ui"+digits), math.MaxUint32>>(32-width)
	if word[0] != 'u' {
		q.Storage, q.Min, q.Max = Scalar("i"+digits), -q.Max>>1, q.Max>>1
	}
}
