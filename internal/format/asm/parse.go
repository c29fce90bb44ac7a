package asm

import (
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

type parser struct {
	lexer
	listing   Listing
	builder   *ir.Builder
	funcs     map[string]*ir.Func
	variables map[string]*ir.Variable
	untyped   map[*ir.Func]bool // those whose results are known only once their body is read

	values map[string]*ir.Value
	scope  []string // the labels in values, in order of definition
	depth  int
}

// body is a function whose instructions are read once all functions are declared.
type body struct {
	f      *ir.Func
	labels []string
	start  lexer
}

// Parse reads assembly, and verifies the module. File serves only in messages.
func Parse(file string, text []byte) (listing Listing, err error) {
	defer ir.Catch(&err)
	p := &parser{
		lexer: newLexer(file, text), builder: ir.NewBuilder(), values: map[string]*ir.Value{},
		funcs: map[string]*ir.Func{}, variables: map[string]*ir.Variable{}, untyped: map[*ir.Func]bool{},
	}
	p.listing.Module = p.builder.Module
	var bodies []body
	for p.skipLines(); p.token != ""; p.skipLines() {
		if p.token == "public" || p.token == "func" {
			bodies = append(bodies, p.function())
		} else {
			p.declaration()
		}
	}
	for _, b := range bodies {
		p.lexer = b.start
		p.block(b.f.Body, b.labels)
		if p.untyped[b.f] {
			b.f.Results, p.untyped[b.f] = ir.Types(b.f.Body.Results), false
		}
	}
	if err := ir.Verify(p.listing.Module); err != nil {
		return Listing{}, &ir.Error{Loc: &ir.Loc{File: file}, Message: err.Error()}
	}
	return p.listing, nil
}

func (p *parser) declaration() {
	m := p.listing.Module
	switch {
	case p.accept("format"):
		if parsed(&p.lexer, "a version", ir.ParseVersion) > ir.Current() {
			p.failf("the listing needs a newer format than %s", ir.Current())
		}
		p.listing.Compressed = p.accept("compressed")
	case p.accept("producer"):
		m.Producer = p.string()
	case p.accept("dialect"):
		m.Dialect = p.string()
	case p.accept("meta"):
		if m.Meta == nil {
			m.Meta = map[string]string{}
		}
		key := p.string()
		m.Meta[key] = p.string()
	case p.accept("var"):
		m.Variables = append(m.Variables, p.variable())
	case p.accept("sample"):
		sample := ir.Sample{Func: p.string(), Seed: p.uint(64), Inputs: p.tensors()}
		p.expect("->")
		sample.Results = p.tensors()
		m.Samples = append(m.Samples, sample)
	case p.accept("attachment"):
		m.Attachments = append(m.Attachments, ir.Attachment{Name: p.string(), Data: ir.NewBlob(p.elements().bytes(tensor.U8))})
	case p.accept("section"):
		m.Foreign = append(m.Foreign, p.section())
	default:
		p.expected("func, public func, var, format, producer, dialect, meta, sample, attachment or section")
	}
}

// declare reads a label and the name that it stands for: itself, unless it is a number or a string follows.
func declare[T any](p *parser, table map[string]*T) (declared *T, name string) {
	if !p.at("@") || table[p.token] != nil {
		p.expected("a new @label")
	}
	declared = new(T)
	table[p.token] = declared
	name = p.advance()[1:]
	if p.at(`"`) || strings.Trim(name, "0123456789") == "" {
		name = p.optionalString()
	}
	return declared, name
}

func lookUp[T any](p *parser, what string, table map[string]*T) *T {
	if table[p.token] == nil {
		p.expected(what)
	}
	return table[p.advance()]
}

func (p *parser) variable() *ir.Variable {
	v, name := declare(p, p.variables)
	p.expect(":")
	v.Name, v.Type = name, p.tensorType()
	if p.accept("=") {
		v.Initial = ir.NewBlob(p.elements().bytes(v.Type.DType))
	}
	return v
}

func (p *parser) function() body {
	public := p.accept("public")
	p.expect("func")
	f, name := declare(p, p.funcs)
	p.listing.Funcs = append(p.listing.Funcs, f)
	f.Name, f.Public = name, public
	var labels []string
	f.Body = ir.NewRegion(enclosed(&p.lexer, "(", ")", func() ir.Type {
		labels, f.ParamNames = append(labels, p.label()), append(f.ParamNames, p.optionalString())
		p.expect(":")
		t := p.tensorType()
		f.ParamDims = append(f.ParamDims, p.dims())
		if p.accept("donated") {
			f.Donated = append(f.Donated, len(labels)-1)
		}
		return t
	})...)
	if p.untyped[f] = !p.accept("->"); !p.untyped[f] {
		f.Results = enclosed(&p.lexer, "(", ")", func() ir.Type {
			t := p.tensorType()
			f.ResultDims = append(f.ResultDims, p.dims())
			f.ResultNames = append(f.ResultNames, p.optionalString())
			return t
		})
	}
	f.Loc = p.location()
	b := body{f, labels, p.lexer}
	p.expect("{")
	for depth := 1; depth > 0; {
		switch p.advance() {
		case "{":
			depth++
		case "}":
			depth--
		case "":
			p.expected(`"}"`)
		}
	}
	return b
}

func (p *parser) tensors() []*tensor.Tensor {
	return enclosed(&p.lexer, "(", ")", func() *tensor.Tensor {
		t := p.tensorType()
		p.expect("=")
		elements := p.elements()
		value, err := tensor.FromBytes(t.DType, elements.bytes(t.DType), t.Shape...)
		if err != nil {
			elements.failf("%v", err)
		}
		return value
	})
}

func (p *parser) section() (s ir.ForeignSection) {
	if copy(s.ID[:], p.string()) != len(s.ID) {
		p.failf("expected a section name of %d bytes", len(s.ID))
	}
	s.Flags, s.Codec, s.RawLen = uint16(p.uint(16)), uint16(p.uint(16)), p.uint(64)
	s.Stored = p.elements().bytes(tensor.U8)
	return s
}

// dims reads an optional dims("batch" 1 64, "length", "").
func (p *parser) dims() []ir.Dim {
	if !p.accept("dims") {
		return nil
	}
	return enclosed(&p.lexer, "(", ")", func() ir.Dim {
		d := ir.Dim{Name: p.string()}
		if p.atWord() {
			d.Min = p.int()
			d.Max = p.int()
		}
		return d
	})
}

// weight reads an optional weight("name", ...), and "folded" after it.
func (p *parser) weight() *ir.Weight {
	if !p.accept("weight") {
		return nil
	}
	return &ir.Weight{Names: enclosed(&p.lexer, "(", ")", p.string), Folded: p.accept("folded")}
}

// location reads an optional loc("file":line:column, "op", "scope").
func (p *parser) location() *ir.Loc {
	if !p.accept("loc") {
		return nil
	}
	p.expect("(")
	loc := &ir.Loc{File: p.string()}
	for _, number := range []*int{&loc.Line, &loc.Col} {
		if p.accept(":") {
			*number = p.int()
		}
	}
	for _, text := range []*string{&loc.Op, &loc.Scope} {
		if p.accept(",") {
			*text = p.string()
		}
	}
	p.expect(")")
	return loc
}
