package standard

import (
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
)

// Syntax is the text of the standard dialects.
var Syntax = mlir.Dialects{
	"arith": {Default: known(then(operands, flags, typed(last))), OpaqueAttrs: true, Ops: map[string]mlir.Syntax{
		"constant": constantSyntax,
		"cmpi":     compareSyntax(integerPredicates),
		"cmpf":     compareSyntax(floatPredicates),
	}},
	"quant": {Default: known(then(operands, typed(last)))},
	"tensor": {Default: known(then(operands, typed(last))), Ops: map[string]mlir.Syntax{
		"dim":            then(mlir.Format("attr-dict % , %"), typed(always(indexType))),
		"rank":           then(operands, typed(always(indexType))),
		"extract":        then(mlir.Format("% [ %... ]"), typed(element)),
		"insert":         then(mlir.Format("% into % [ %... ]"), typed(last)),
		"empty":          then(mlir.Format("( %... )"), typed(last)),
		"splat":          then(mlir.Format("% (? [ %... ] ?)"), typed(last)),
		"reshape":        then(mlir.Format("% ( % )"), typed(last)),
		"concat":         then(mlir.Format("dim ( $dim ) %..."), typed(last)),
		"collapse_shape": then(mlir.Format("% $reassociation"), typed(last)),
		"expand_shape":   then(mlir.Format("% $reassociation"), outputShape, typed(last)),
		"extract_slice":  then(mlir.Format("%"), boxSyntax, typed(last)),
		"insert_slice":   then(mlir.Format("% into %"), boxSyntax, typed(last)),
		"pad": then(mlir.Format("% (? nofold ?) low"), mixedList("static_low"), mlir.Format("high"), mixedList("static_high"),
			region, typed(last)),
		"yield": mlir.Return,
	}},
	"shape": {Default: known(then(operands, typed(last))), Ops: map[string]mlir.Syntax{
		"const_shape":        then(mlir.Format("attr-dict"), mixedList("shape"), typed(last)),
		"const_size":         then(mlir.Format("$value"), typed(always(sizeType))),
		"const_witness":      then(mlir.Format("$passing"), typed(always(witnessType))),
		"from_extents":       then(operands, typed(always(shapeType))),
		"from_extent_tensor": then(operands, typed(always(shapeType))),
		"index_to_size":      then(operands, typed(always(sizeType))),
		"size_to_index":      then(operands, typed(always(indexType))),
		"is_broadcastable":   then(operands, typed(always(boolType))),
		"shape_eq":           then(operands, typed(always(boolType))),
		"cstr_broadcastable": then(operands, typed(always(witnessType))),
		"cstr_eq":            then(operands, typed(always(witnessType))),
		"cstr_require":       then(mlir.Format("% , $msg"), typed(always(witnessType))),
		"assuming_all":       then(operands, typed(always(witnessType))),
		"meet":               then(mlir.Format("% , % (? , error = $error ?)"), typed(last)),
		"assuming":           assumingSyntax,
		"assuming_yield":     mlir.Return,
	}},
	"ml_program": {OpaqueAttrs: true, Ops: map[string]mlir.Syntax{
		"global":            globalSyntax,
		"global_load":       then(mlir.Format("$global"), typed(last), mlir.Format("attr-dict")),
		"global_load_const": then(mlir.Format("$global"), typed(last), mlir.Format("attr-dict")),
		"global_store":      then(mlir.Format("$global = %"), typed(nil), mlir.Format("attr-dict")),
	}},
}

var (
	indexType   = mlir.Scalar("index")
	boolType    = mlir.Scalar("i1")
	sizeType    = &mlir.DialectType{Name: "shape.size"}
	shapeType   = &mlir.DialectType{Name: "shape.shape"}
	witnessType = &mlir.DialectType{Name: "shape.witness"}

	operands = mlir.Format("%...")
)

func then(parts ...mlir.Syntax) mlir.Syntax {
	return func(p *mlir.Parser, op *mlir.Op) {
		for _, part := range parts {
			part(p, op)
		}
	}
}

// known keeps a dialect's usual syntax from being tried on an op that may have another.
func known(syntax mlir.Syntax) mlir.Syntax {
	return func(p *mlir.Parser, op *mlir.Op) {
		if !Knows(op) {
			panic(mlir.Errorf(op.Pos, "unknown op %s", op.Name))
		}
		syntax(p, op)
	}
}

// A resultRule gives the type of an op's result from the last type that is written, which is nil if there is none.
type resultRule func(written mlir.Type) mlir.Type

func last(written mlir.Type) mlir.Type { return written }

func always(t mlir.Type) resultRule { return func(mlir.Type) mlir.Type { return t } }

func element(written mlir.Type) mlir.Type {
	if shaped, ok := written.(*mlir.Tensor); ok {
		return shaped.Elem
	}
	return nil
}

func booleans(written mlir.Type) mlir.Type {
	if shaped, ok := written.(*mlir.Tensor); ok {
		return &mlir.Tensor{Shape: shaped.Shape, Unranked: shaped.Unranked, Elem: boolType}
	}
	return boolType
}

// typed parses the end of an op: its attributes, and as many of its types as it writes. A nil rule is for an op without results.
func typed(rule resultRule) mlir.Syntax {
	return func(p *mlir.Parser, op *mlir.Op) {
		p.AttrDict(op)
		var written mlir.Type
		for more := p.Accept(":"); more; more = p.Accept(",") || p.Accept("->") || p.Accept("to") || p.Accept("into") {
			written = p.Type()
		}
		if signature, ok := written.(*mlir.Function); ok {
			p.SetTypes(op, signature.Inputs, signature.Results)
		} else if rule != nil {
			result := rule(written)
			if result == nil {
				p.Expected("the type of " + op.Name)
			}
			p.SetTypes(op, mlir.TypesOf(op.Operands), []mlir.Type{result})
		}
	}
}

// flags passes over the promises that an arith op may carry, which change no result.
func flags(p *mlir.Parser, _ *mlir.Op) {
	for p.Accept("exact") || p.Accept("nneg") || p.Accept("to_nearest_even") {
		continue
	}
	if p.Accept("overflow") || p.Accept("fastmath") {
		p.SkipBrackets()
	}
}

func constantSyntax(p *mlir.Parser, op *mlir.Op) {
	p.AttrDict(op)
	pos, value := p.Pos(), p.Attr()
	var t mlir.Type
	switch value := value.(type) {
	case *mlir.Dense:
		t = value.Type
	case mlir.Int:
		t = value.Type
	case mlir.Float:
		t = value.Type
	case mlir.Bool:
		t = boolType
	}
	if t == nil {
		panic(mlir.Errorf(pos, "%s: expected a dense tensor, or a number and its type", op.Name))
	}
	op.Attrs.Set("value", value)
	p.SetTypes(op, nil, []mlir.Type{t})
}

func compareSyntax(predicates []string) mlir.Syntax {
	predicate := func(p *mlir.Parser, op *mlir.Op) {
		number := slices.IndexFunc(predicates, p.Accept)
		if number < 0 {
			p.Expected("a predicate")
		}
		op.Attrs.Set("predicate", mlir.Int{Value: int64(number)})
	}
	return then(predicate, mlir.Format(", % , %"), flags, typed(booleans))
}

// mixedList parses a list of numbers and operands, such as [1, %n].
func mixedList(name string) mlir.Syntax {
	return func(p *mlir.Parser, op *mlir.Op) {
		list := mlir.DenseArray{}
		p.List("[", "]", func() {
			if p.Peek() == '%' {
				p.Operand(op)
				list = append(list, fromOperand)
			} else {
				list = append(list, p.Int())
			}
		})
		op.Attrs.Set(name, list)
	}
}

var boxSyntax = then(mixedList("static_offsets"), mixedList("static_sizes"), mixedList("static_strides"))

func outputShape(p *mlir.Parser, op *mlir.Op) {
	if p.Accept("output_shape") {
		mixedList("static_output_shape")(p, op)
	}
}

func region(p *mlir.Parser, op *mlir.Op) { p.Region(op, nil) }

func assumingSyntax(p *mlir.Parser, op *mlir.Op) {
	p.Operand(op)
	var results []mlir.Type
	if p.Accept("->") {
		results = p.ResultTypes()
	}
	p.SetTypes(op, mlir.TypesOf(op.Operands), results)
	p.Region(op, nil)
	p.AttrDict(op)

	// A yield of nothing is not printed.
	body := op.Regions[0]
	if len(body.Blocks) == 0 {
		body.Blocks = []*mlir.Block{{}}
	}
	if block := body.Blocks[0]; len(block.Ops) == 0 || !IsYield(block.Ops[len(block.Ops)-1]) {
		block.Ops = append(block.Ops, &mlir.Op{Name: "shape.assuming_yield", Pos: op.Pos})
	}
}

// globalSyntax parses: private mutable @name(value) : type.
func globalSyntax(p *mlir.Parser, op *mlir.Op) {
	_ = p.Accept("public") || p.Accept("private") || p.Accept("nested")
	if p.Accept("mutable") {
		op.Attrs.Set("is_mutable", mlir.Unit{})
	}
	if p.Peek() != '@' {
		p.Expected("the name of a global")
	}
	op.Attrs.Set("sym_name", mlir.String(p.Field().(mlir.Symbol)))
	if p.Accept("(") {
		op.Attrs.Set("value", p.Attr())
		if p.Accept(":") {
			p.Type()
		}
		p.Expect(")")
	}
	p.Expect(":")
	op.Attrs.Set("type", p.Type())
	p.AttrDict(op)
}
