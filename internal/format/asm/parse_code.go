package asm

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var opsByName = sync.OnceValue(func() map[string]ir.Op {
	ops := map[string]ir.Op{}
	for _, op := range ir.Ops() {
		ops[op.String()] = op
	}
	return ops
})

// block reads the braces of a region whose parameters have the given labels.
func (p *parser) block(r *ir.Region, labels []string) {
	if p.depth > ir.MaxNesting {
		p.failf("regions are nested beyond the limit of %d", ir.MaxNesting)
	}
	outer := len(p.scope)
	p.depth++
	p.define(labels, r.Params)
	p.expect("{")
	p.builder.Fill(r, func([]*ir.Value) []*ir.Value {
		for p.skipLines(); !p.accept("return"); p.skipLines() {
			p.instruction()
			p.expect("\n")
		}
		return p.operands()
	})
	p.skipLines()
	p.expect("}")
	p.depth--
	for _, label := range p.scope[outer:] {
		delete(p.values, label)
	}
	p.scope = p.scope[:outer]
}

func (p *parser) region() *ir.Region {
	var labels []string
	var types []ir.Type
	if p.token == "(" {
		types = enclosed(&p.lexer, "(", ")", func() ir.Type {
			labels = append(labels, p.label())
			p.expect(":")
			return p.tensorType()
		})
	}
	r := ir.NewRegion(types...)
	p.block(r, labels)
	return r
}

func (p *parser) label() string {
	if !p.at("%") {
		p.expected("a %label")
	}
	return p.advance()
}

func (p *parser) define(labels []string, values []*ir.Value) {
	for i, label := range labels {
		if p.values[label] != nil {
			p.failf("%s is already defined", label)
		}
		p.values[label], p.scope = values[i], append(p.scope, label)
	}
}

func (p *parser) value() *ir.Value { return lookUp(p, "a value in scope", p.values) }

func (p *parser) operands() []*ir.Value {
	if !p.at("%") {
		return nil
	}
	return separated(&p.lexer, p.value)
}

func (p *parser) instruction() {
	start := p.lexer
	var labels []string
	if p.at("%") {
		labels = separated(&p.lexer, p.label)
		p.expect("=")
	}
	op, known := opsByName()[p.token]
	if !known {
		p.expected("an op or return")
	}
	p.advance()
	var results []*ir.Value
	if op == ir.OpConstant && !p.atKey() {
		results = []*ir.Value{p.constant()}
	} else {
		results = p.operation(&ir.Instr{Op: op, Loc: start.here()})
	}
	if len(labels) != len(results) {
		start.failf("%s has %d results, found %d labels", op, len(results), len(labels))
	}
	p.define(labels, results)
}

// operation reads what follows an op's name. In.Loc is the place in the text, until the instruction has passed its rule.
func (p *parser) operation(in *ir.Instr) []*ir.Value {
	in.Args, in.Attrs = p.operands(), in.Op.NewAttrs()
	p.attributes(in)
	var declared []ir.Type
	if p.accept(":") {
		declared = separated(&p.lexer, p.tensorType)
	}
	in.Weight = p.weight()
	loc := p.location()
	for p.token == "(" || p.token == "{" {
		in.Regions = append(in.Regions, p.region())
	}
	if p.untyped[in.Callee()] {
		panic(&ir.Error{Loc: in.Loc, Message: "the callee must come first, or declare its results"})
	}
	inferred := ir.Types(p.builder.Add(in))
	if declared != nil {
		if !slices.EqualFunc(declared, inferred, ir.Type.Compatible) {
			panic(&ir.Error{Loc: in.Loc, Message: fmt.Sprintf("%s: expected results of types %v, found %v", in.Op, inferred, declared)})
		}
		in.SetResults(declared)
	}
	in.Loc = loc
	return in.Results
}

// constant reads the short form, such as `[1, 2] : 2xi32`. One element with a larger type is broadcast.
func (p *parser) constant() *ir.Value {
	elements := p.elements()
	p.expect(":")
	t := p.tensorType()
	data := elements.bytes(t.DType)
	splat := len(data) == t.DType.Size() && t.Len() != 1
	if !t.IsStatic() || !splat && len(data) != t.ByteLen() {
		elements.failf("expected a static type and one element or all, found %s and %d bytes", t, len(data))
	}
	weight := p.weight()
	p.builder.Loc = p.location()
	defer func() { p.builder.Loc = nil }()
	var v *ir.Value
	if splat {
		v = p.builder.Constant(t, data)
	} else {
		v = p.builder.Emit(ir.OpConstant, &ir.Constant{DType: t.DType, Shape: t.Shape, Data: ir.NewBlob(data)})
	}
	v.Def.Weight = weight
	return v
}

// attributes reads name=value pairs, in any order.
func (p *parser) attributes(in *ir.Instr) {
	fields := ir.Fields(in.Attrs)
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	sizes := make([][]*ir.Value, len(fields))
	var dtype tensor.DType
	for p.atKey() {
		i := slices.Index(names, p.token)
		if i < 0 {
			p.expected(fmt.Sprintf("an attribute of %s %v", in.Op, names))
		}
		p.advance()
		p.expect("=")
		sizes[i] = p.field(fields[i], &dtype)
	}
	in.Sizes = slices.Concat(sizes...)
}

// field reads one attribute, and returns the values that stand for its dynamic sizes.
func (p *parser) field(f ir.Field, dtype *tensor.DType) (sizes []*ir.Value) {
	size := func() int {
		if !p.at("%") {
			return p.int()
		}
		sizes = append(sizes, p.value())
		return ir.Dynamic
	}
	switch ptr := f.Ptr.(type) {
	case *int:
		*ptr = p.int()
	case *bool:
		*ptr = parsed(&p.lexer, "true or false", strconv.ParseBool)
	case *string:
		*ptr = p.string()
	case *ir.Extent:
		*ptr = ir.Extent(size())
	case *[]int:
		*ptr = enclosed(&p.lexer, "[", "]", p.int)
	case *ir.Sizes:
		*ptr = enclosed(&p.lexer, "[", "]", size)
	case *[]ir.Type:
		*ptr = enclosed(&p.lexer, "[", "]", p.tensorType)
	case *tensor.DType:
		*dtype = parsed(&p.lexer, "an element type", tensor.ParseDType)
		*ptr = *dtype
	case **ir.Blob:
		*ptr = ir.NewBlob(p.elements().bytes(*dtype))
	case **ir.Func:
		*ptr = lookUp(p, "a function", p.funcs)
	case **ir.Variable:
		*ptr = lookUp(p, "a variable", p.variables)
	case ir.Enum:
		number := slices.Index(ptr.Names(), p.token)
		if number < 0 {
			p.expected(fmt.Sprint("one of ", ptr.Names()))
		}
		p.advance()
		f.EnumValue().SetUint(uint64(number))
	}
	return sizes
}

func (p *parser) tensorType() ir.Type {
	return parsed(&p.lexer, "a type such as 2x?xf32", func(token string) (t ir.Type, err error) {
		parts := strings.SplitN(token, "x", ir.MaxRank+1)
		count := 1
		for _, part := range parts[:len(parts)-1] {
			size := ir.Dynamic
			if part != "?" {
				if size, err = strconv.Atoi(part); err != nil || size < 0 || size > ir.MaxElements/count {
					return t, strconv.ErrRange
				}
			}
			t.Shape, count = append(t.Shape, size), count*max(size, 1)
		}
		if name := parts[len(parts)-1]; name != ir.Opaque.String() {
			t.DType, err = tensor.ParseDType(name)
		}
		return t, err
	})
}

// elements is a constant's text, whose type may follow it.
type elements struct {
	lexer // at its start
	words []string
}

// elements reads one element, a list of them, or their bytes in hexadecimal.
func (p *parser) elements() *elements {
	word := func() string {
		if !p.atWord() {
			p.expected("an element")
		}
		return p.advance()
	}
	e := &elements{lexer: p.lexer}
	if p.token == "[" {
		e.words = enclosed(&p.lexer, "[", "]", word)
	} else {
		e.words = []string{word()}
	}
	return e
}

func (e *elements) bytes(dtype tensor.DType) []byte {
	if len(e.words) == 0 {
		return nil
	}
	digits, isHex := strings.CutPrefix(e.token, "0x")
	if !isHex {
		t, err := tensor.Parse(fmt.Sprintf("%dx%s=%s", len(e.words), dtype, strings.Join(e.words, ",")))
		if err != nil {
			e.failf("%v", err)
		}
		return t.Bytes()
	}
	data, hexErr := hex.DecodeString(digits)
	t, sizeErr := tensor.FromBytes(dtype, data, len(data)/max(dtype.Size(), 1))
	if err := cmp.Or(hexErr, sizeErr); err != nil {
		e.failf("%v", err)
	}
	if dtype.Bits() > 0 && dtype.Bits() < 8 {
		t, _ = t.Convert(dtype) // clears stray bits
	}
	return t.Bytes()
}
