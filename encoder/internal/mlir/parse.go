package mlir

import (
	"bytes"
	"strings"
)

// Parser reads MLIR text. Its exported methods serve the custom syntax of
// dialects; they return no error, but abandon the parse, which Parse reports.
type Parser struct {
	cursor
	file     string
	text     []byte
	dialects Dialects
	words    map[string]string

	depth   int
	deepest int // since the current alias began

	values  map[string][]*Value
	defined []string // the names in values, innermost region last

	aliases   map[string]alias // by name, with "#" or "!"
	expansion int              // bytes that the uses of aliases in the current alias stand for
	locations map[string]*locationAlias
	resources []resourceUse
	blobs     map[string][]byte
}

// Parse reads a file's text, which the result does not keep. Ops of any dialect
// may be in generic form; builtin, func and the given dialects may use their own syntax.
func Parse(file string, text []byte, dialects Dialects) (*Op, error) {
	return parse(file, text, dialects, (*Parser).topLevel)
}

// ParseAttr reads text that holds one attribute.
func ParseAttr(file string, text []byte, dialects Dialects) (Attr, error) {
	return parse(file, text, dialects, (*Parser).Attr)
}

func parse[T any](file string, text []byte, dialects Dialects, read func(*Parser) T) (result T, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r
		default:
			panic(r)
		}
	}()
	p := &Parser{
		cursor: cursor{line: 1}, file: file, text: bytes.TrimPrefix(text, []byte("\uFEFF")), dialects: dialects,
		words: map[string]string{}, values: map[string][]*Value{}, aliases: map[string]alias{},
		locations: map[string]*locationAlias{}, blobs: map[string][]byte{},
	}
	if bytes.HasPrefix(text, []byte{0xFF, 0xFE}) || bytes.HasPrefix(text, []byte{0xFE, 0xFF}) {
		p.Failf("the text is in UTF-16; save it as UTF-8")
	}
	return read(p), nil
}

func (p *Parser) topLevel() *Op {
	start, top := p.Pos(), &Block{}
	for !p.atEnd() {
		switch c := p.Peek(); {
		case c == '#' || c == '!':
			p.aliasDefinition(c)
		case p.Accept("{-#"):
			p.metadata()
		default:
			top.Ops = append(top.Ops, p.op())
		}
	}
	p.checkLocations()
	p.fillResources()
	if len(top.Ops) == 1 && top.Ops[0].Name == "builtin.module" {
		return top.Ops[0]
	}
	return &Op{Name: "builtin.module", Regions: []*Region{{Blocks: []*Block{top}}}, Pos: start}
}

// resultName is %name or %name:count.
type resultName struct {
	name  string
	count int64
}

func (p *Parser) op() *Op {
	op := &Op{Pos: p.Pos()}
	names := p.resultNames()
	if p.Peek() == '"' {
		p.genericOp(op)
	} else {
		p.customOp(op)
	}
	op.Loc = p.optionalLocation()
	rest := op.Results
	for i, n := range names {
		if n.count > int64(len(rest)) || i == len(names)-1 && n.count < int64(len(rest)) {
			panic(Errorf(op.Pos, "%s has %d results, which the names before it do not match", op.Name, len(op.Results)))
		}
		p.define(op.Pos, n.name, rest[:n.count]...)
		rest = rest[n.count:]
	}
	return op
}

func (p *Parser) resultNames() []resultName {
	if p.Peek() != '%' {
		return nil
	}
	var names []resultName
	for more := true; more; more = p.Accept(",") {
		n := resultName{p.sigilName('%', "a result's name"), 1}
		if p.Accept(":") {
			if n.count = p.Int(); n.count < 1 {
				p.Failf("expected at least one result for %%%s", n.name)
			}
		}
		names = append(names, n)
	}
	p.Expect("=")
	return names
}

func (p *Parser) genericOp(op *Op) {
	op.Name = p.intern([]byte(p.quoted()))
	p.List("(", ")", func() { p.Operand(op) })
	if p.Peek() == '[' {
		p.Failf("branches between blocks are not supported; control flow must use regions")
	}
	if p.Accept("<") {
		p.AttrDict(op)
		p.Expect(">")
	}
	p.optionalRegions(op)
	p.AttrDict(op)
	p.Expect(":")
	signature := p.functionType()
	p.SetTypes(op, signature.Inputs, signature.Results)
}

func (p *Parser) optionalRegions(op *Op) {
	if p.Peek() == '(' {
		p.List("(", ")", func() { p.Region(op, nil) })
	}
}

func (p *Parser) customOp(op *Op) {
	if !isLetter(p.Peek()) {
		p.Expected("an op")
	}
	op.Name = p.Word()
	if full, ok := shortNames[op.Name]; ok {
		op.Name = full
	}
	syntax := builtinSyntax(op.Name)
	if syntax == nil {
		syntax = p.dialects.syntax(op.Name)
	}
	switch {
	case syntax != nil:
		syntax(p, op)
	case strings.Contains(op.Name, "."):
		panic(Errorf(op.Pos, "unknown op %s", op.Name))
	default:
		panic(Errorf(op.Pos, "expected an op, found %q", op.Name[:min(len(op.Name), 40)]))
	}
}

// Operand parses the use of a value, and appends it to op's operands.
func (p *Parser) Operand(op *Op) {
	pos := p.Pos()
	name, index := p.sigilName('%', "a value"), int64(0)
	if p.byteAt(0) == '#' {
		p.offset++
		index = p.Int()
	}
	values := p.values[name]
	if values == nil {
		panic(Errorf(pos, "%%%s is not defined here", name))
	}
	if index < 0 || index >= int64(len(values)) {
		panic(Errorf(pos, "%%%s has %d results, so no #%d", name, len(values), index))
	}
	op.Operands = append(op.Operands, values[index])
}

// Operands parses any number of operands, and leaves a comma that is followed by something else.
func (p *Parser) Operands(op *Op) {
	for p.Peek() == '%' {
		p.Operand(op)
		after := p.cursor
		if !p.Accept(",") || p.Peek() != '%' {
			p.cursor = after
			return
		}
	}
}

// SetTypes checks the types written for op's operands, and gives it its results.
func (p *Parser) SetTypes(op *Op, operands, results []Type) {
	if len(operands) != len(op.Operands) {
		panic(Errorf(op.Pos, "%s: expected types for %d operands, found %d", op.Name, len(op.Operands), len(operands)))
	}
	for i, v := range op.Operands {
		if !SameType(v.Type, operands[i]) {
			panic(Errorf(op.Pos, "%s: expected operand %d of type %s, found %s", op.Name, i, operands[i], v.Type))
		}
	}
	op.Results = make([]*Value, len(results))
	for i, t := range results {
		op.Results[i] = &Value{Type: t}
	}
}

func (p *Parser) define(pos Pos, name string, values ...*Value) {
	if p.values[name] != nil {
		panic(Errorf(pos, "%%%s is defined twice", name))
	}
	p.values[name] = values
	p.defined = append(p.defined, name)
}

// Argument is a block argument that has been read, but is not in scope yet.
type Argument struct {
	Value
	Name string
	Pos  Pos
}

// ArgumentName parses the name of a block argument whose type comes later.
func (p *Parser) ArgumentName() Argument {
	pos := p.Pos()
	return Argument{Name: p.sigilName('%', "an argument"), Pos: pos}
}

// Argument parses "%name: type", with an optional location.
func (p *Parser) Argument() Argument {
	arg := p.ArgumentName()
	p.Expect(":")
	arg.Type = p.Type()
	arg.Loc = p.optionalLocation()
	return arg
}

// Region parses a region and appends it to op's. If the op's syntax has
// declared the arguments of the first block, they are args.
func (p *Parser) Region(op *Op, args []Argument) {
	defer p.nest()()
	region, outer := &Region{}, len(p.defined)
	p.Expect("{")
	if len(args) > 0 || p.Peek() != '^' && p.Peek() != '}' {
		region.Blocks = append(region.Blocks, p.block(args))
	}
	for !p.Accept("}") {
		p.sigilName('^', "a block")
		args = nil
		if p.Peek() == '(' {
			p.List("(", ")", func() { args = append(args, p.Argument()) })
		}
		p.Expect(":")
		region.Blocks = append(region.Blocks, p.block(args))
	}
	for _, name := range p.defined[outer:] {
		delete(p.values, name)
	}
	p.defined = p.defined[:outer]
	op.Regions = append(op.Regions, region)
}

func (p *Parser) block(args []Argument) *Block {
	block := &Block{}
	for _, arg := range args {
		value := arg.Value
		block.Args = append(block.Args, &value)
		p.define(arg.Pos, arg.Name, &value)
	}
	for p.Peek() != '^' && p.Peek() != '}' {
		if p.atEnd() {
			p.Expected("'}'")
		}
		block.Ops = append(block.Ops, p.op())
	}
	return block
}
