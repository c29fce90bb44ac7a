package tosa

import "github.com/amber/amber/encoder/internal/mlir"

// Syntax is the custom syntax of every version of LLVM that prints one.
var Syntax = mlir.Dialects{"tosa": {
	Default: plainSyntax,
	Ops: map[string]mlir.Syntax{
		"cond_if":        condIfSyntax,
		"while_loop":     whileSyntax,
		"yield":          mlir.Return,
		"variable":       variableSyntax,
		"variable_read":  readSyntax,
		"variable_write": writeSyntax,
		"variable.read":  readSyntax,
		"variable.write": writeSyntax,
	},
	Type: typeSyntax,
}}

// plainSyntax takes attributes as a dictionary, or as the clauses name(value) and name<CASE> that follow LLVM 22.
func plainSyntax(p *mlir.Parser, op *mlir.Op) {
	p.Operands(op)
	given := map[string]bool{}
	add := func(name string, value mlir.Attr) {
		if given[name] {
			p.Failf("attribute %q is given twice", name)
		}
		given[name] = true
		op.Attrs = append(op.Attrs, mlir.NamedAttr{Name: name, Value: value})
	}
	for c := p.Peek(); 'a' <= c && c <= 'z'; c = p.Peek() {
		name, closing := p.Word(), ">"
		if !p.Accept("<") {
			p.Expect("(")
			closing = ")"
		}
		add(name, attributeValue(p))
		p.Expect(closing)
	}
	if p.Peek() == '{' {
		p.List("{", "}", func() { add(attribute(p)) })
	}
	p.Signature(op)
}

// attribute parses an entry of a dictionary.
func attribute(p *mlir.Parser) (name string, value mlir.Attr) {
	if p.Peek() == '"' {
		name = string(p.Field().(mlir.String))
	} else {
		name = p.Word()
	}
	if !p.Accept("=") {
		return name, mlir.Unit{}
	}
	return name, attributeValue(p)
}

// attributeValue also takes the bare case of an enumeration.
func attributeValue(p *mlir.Parser) mlir.Attr {
	if c := p.Peek(); 'A' <= c && c <= 'Z' {
		return mlir.Enum(p.Word())
	}
	value := p.Attr()
	if _, isCase := value.(mlir.Enum); isCase && p.Accept(":") {
		p.Type()
	}
	return value
}

// typeSyntax reads mxint8 as the quantized type that it amounts to.
func typeSyntax(p *mlir.Parser, mnemonic string) mlir.Type {
	if mnemonic == "mxint8" {
		return &mlir.Quantized{Storage: "i8", Expressed: "f32", Min: -128, Max: 127, Axis: -1, Scales: []float64{mxint8Step}, ZeroPoints: []int64{0}}
	}
	t := &mlir.DialectType{Name: "tosa." + mnemonic}
	if p.Peek() == '<' {
		p.List("<", ">", func() { t.Params = append(t.Params, p.Field()) })
	}
	return t
}

// assignments parses an optional (%argument = %operand, ...).
func assignments(p *mlir.Parser, op *mlir.Op) (args []mlir.Argument) {
	if p.Peek() == '(' {
		p.List("(", ")", func() {
			arg := p.ArgumentName()
			p.Expect("=")
			p.Operand(op)
			arg.Type = op.Operands[len(op.Operands)-1].Type
			args = append(args, arg)
		})
	}
	return args
}

// typeList parses one type, or any number in parentheses.
func typeList(p *mlir.Parser) (types []mlir.Type) {
	if p.Peek() != '(' {
		return []mlir.Type{p.Type()}
	}
	p.List("(", ")", func() { types = append(types, p.Type()) })
	return types
}

// condIfSyntax parses a cond_if, whose regions declare their own arguments.
func condIfSyntax(p *mlir.Parser, op *mlir.Op) {
	p.Operand(op)
	assignments(p, op)
	operands := mlir.TypesOf(op.Operands)
	if p.Accept(":") {
		if operands = []mlir.Type{p.Type()}; p.Peek() == '(' {
			operands = append(operands, typeList(p)...)
		}
	}
	var results []mlir.Type
	if p.Accept("->") {
		results = typeList(p)
	}
	p.SetTypes(op, operands, results)
	p.Region(op, nil)
	if p.Accept("else") {
		p.Region(op, nil)
	} else {
		op.Regions = append(op.Regions, &mlir.Region{})
	}
	p.AttrDict(op)
}

func whileSyntax(p *mlir.Parser, op *mlir.Op) {
	args := assignments(p, op)
	p.Signature(op)
	p.Region(op, args)
	p.Expect("do")
	p.Region(op, nil)
	p.KeywordAttrDict(op)
}

// variableSyntax parses a name and then a type or an initial value.
func variableSyntax(p *mlir.Parser, op *mlir.Op) {
	op.Attrs.Set("sym_name", p.Field())
	p.AttrDict(op)
	if p.Accept("=") {
		op.Attrs.Set("initial_value", p.Attr())
	} else {
		p.Expect(":")
		op.Attrs.Set("type", p.Type())
	}
}

func writeSyntax(p *mlir.Parser, op *mlir.Op) {
	op.Attrs.Set("name", p.Field())
	p.AttrDict(op)
	p.Expect(",")
	p.Operand(op)
	p.Expect(":")
	p.SetTypes(op, []mlir.Type{p.Type()}, nil)
}

func readSyntax(p *mlir.Parser, op *mlir.Op) {
	op.Attrs.Set("name", p.Field())
	p.AttrDict(op)
	p.Expect(":")
	p.SetTypes(op, nil, []mlir.Type{p.Type()})
}
