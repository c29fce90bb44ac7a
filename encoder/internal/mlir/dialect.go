package mlir

import (
	"slices"
	"strings"
)

// Dialects holds custom syntax by the name of its dialect.
type Dialects map[string]*Dialect

// Dialect describes the text that a dialect prints besides the generic form.
//
// The attributes and types of a dialect that Parse was not given keep only their names.
type Dialect struct {
	// Ops is keyed by names without the dialect. Default, if set, serves the ops that it lacks.
	Ops     map[string]Syntax
	Default Syntax
	// Attrs parse what follows "#dialect.name", for attributes that are neither a list of fields nor a single word.
	Attrs map[string]func(p *Parser) Attr
	// Type, if set, parses what follows "!dialect.mnemonic".
	Type func(p *Parser, mnemonic string) Type
	// OpaqueAttrs says that the attributes missing from Attrs keep only their names.
	OpaqueAttrs bool
}

// Syntax parses what follows an op's name, up to its location, and completes op as its generic form would.
type Syntax func(p *Parser, op *Op)

func (d Dialects) syntax(opName string) Syntax {
	prefix, name, _ := strings.Cut(opName, ".")
	dialect := d[prefix]
	if dialect == nil {
		return nil
	}
	if syntax := dialect.Ops[name]; syntax != nil {
		return syntax
	}
	return dialect.Default
}

// Format returns the syntax that a pattern describes. Its words, separated by spaces, are:
//
//	%           an operand
//	%...        any number of operands, separated by commas
//	$name       the value of an attribute, read by Parser.Field
//	regions     optional regions in parentheses
//	attr-dict   an optional dictionary of attributes
//	signature   a colon and the op's types, read by Parser.Signature
//	(? ... ?)   an optional part, which is present if its leading literals are
//
// Any other word stands for itself.
func Format(pattern string) Syntax {
	words := strings.Fields(pattern)
	return func(p *Parser, op *Op) {
		for i := 0; i < len(words); i++ {
			switch word := words[i]; {
			case word == "(?":
				if !p.comesNext(words[i+1:]) {
					i += slices.Index(words[i:], "?)")
				}
			case isLiteral(word):
				p.Expect(word)
			default:
				p.directive(op, word)
			}
		}
	}
}

func isLiteral(word string) bool {
	return word[0] != '%' && word[0] != '$' && word != "?)" && word != "regions" && word != "attr-dict" && word != "signature"
}

func (p *Parser) comesNext(words []string) bool {
	defer func(start cursor) { p.cursor = start }(p.cursor)
	for i := 0; isLiteral(words[i]); i++ {
		if !p.Accept(words[i]) {
			return false
		}
	}
	return true
}

func (p *Parser) directive(op *Op, word string) {
	switch word {
	case "?)":
	case "%":
		p.Operand(op)
	case "%...":
		p.Operands(op)
	case "regions":
		p.optionalRegions(op)
	case "attr-dict":
		p.AttrDict(op)
	case "signature":
		p.Signature(op)
	default:
		op.Attrs.Set(word[1:], p.Field())
	}
}

// Signature parses a colon and the types of op's operands and results: a
// function type, the same without the operands' parentheses, or the one type
// that the operands and a single result share.
func (p *Parser) Signature(op *Op) {
	p.Expect(":")
	if p.Peek() == '(' {
		signature := p.functionType()
		p.SetTypes(op, signature.Inputs, signature.Results)
		return
	}
	types := p.Types()
	if len(types) == 1 && p.Peek() != '-' {
		p.SetTypes(op, slices.Repeat(types, len(op.Operands)), types)
		return
	}
	p.Expect("->")
	p.SetTypes(op, types, p.ResultTypes())
}

// Return is the syntax of terminators: operands, then their types.
func Return(p *Parser, op *Op) {
	p.AttrDict(op)
	p.Operands(op)
	p.AttrDict(op)
	if len(op.Operands) > 0 {
		p.Expect(":")
		p.SetTypes(op, p.Types(), nil)
	}
}

// Constant is the syntax of an op whose result has the type of its attribute "value".
func Constant(p *Parser, op *Op) {
	p.AttrDict(op)
	pos := p.Pos()
	value, ok := p.Attr().(*Dense)
	if !ok {
		panic(Errorf(pos, "%s: expected a dense tensor", op.Name))
	}
	op.Attrs.Set("value", value)
	p.SetTypes(op, nil, []Type{value.Type})
}

// shortNames are the ops that may be written without their dialect.
var shortNames = map[string]string{
	"module": "builtin.module", "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
	"func": "func.func", "call": "func.call", "return": "func.return",
}

func builtinSyntax(name string) Syntax {
	switch name {
	case "builtin.module":
		return moduleSyntax
	case "builtin.unrealized_conversion_cast":
		return castSyntax
	case "func.func":
		return FunctionSyntax
	case "func.call":
		return Format("$callee ( %... ) attr-dict signature")
	case "func.return":
		return Return
	}
	return nil
}

func moduleSyntax(p *Parser, op *Op) {
	if p.Peek() == '@' {
		op.Attrs.Set("sym_name", String(p.symbol()))
	}
	p.KeywordAttrDict(op)
	p.Region(op, nil)
}

func castSyntax(p *Parser, op *Op) {
	Return(p, op)
	p.Expect("to")
	p.SetTypes(op, TypesOf(op.Operands), p.Types())
	p.AttrDict(op)
}

// FunctionSyntax is the syntax of func.func.
func FunctionSyntax(p *Parser, op *Op) {
	for _, visibility := range [...]string{"public", "private", "nested"} {
		if p.Accept(visibility) {
			op.Attrs.Set("sym_visibility", String(visibility))
		}
	}
	op.Attrs.Set("sym_name", String(p.symbol()))
	var (
		signature          Function
		args               []Argument
		argAttrs, resAttrs Array
	)
	p.List("(", ")", func() {
		var arg Argument
		if p.Peek() == '%' {
			arg = p.ArgumentName()
			p.Expect(":")
		}
		arg.Type = p.Type()
		argAttrs = append(argAttrs, p.optionalDict())
		arg.Loc = p.optionalLocation()
		signature.Inputs = append(signature.Inputs, arg.Type)
		if arg.Name != "" {
			args = append(args, arg)
		}
	})
	switch {
	case !p.Accept("->"):
	case p.Peek() == '(':
		p.List("(", ")", func() {
			signature.Results = append(signature.Results, p.Type())
			resAttrs = append(resAttrs, p.optionalDict())
		})
	default:
		signature.Results = []Type{p.Type()}
	}
	op.Attrs = append(op.Attrs, NamedAttr{"function_type", &signature}, NamedAttr{"arg_attrs", argAttrs}, NamedAttr{"res_attrs", resAttrs})
	p.KeywordAttrDict(op)
	if p.Peek() == '{' && p.byteAt(1) != '-' {
		p.Region(op, args)
	} else {
		op.Regions = []*Region{{}}
	}
}
