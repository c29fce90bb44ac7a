package vhlo

import (
	"math"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
)

// Syntax describes VHLO's text. Its attributes and types parse as StableHLO's;
// its ops then need Upgrade.
var Syntax = &mlir.Dialect{
	Ops:  map[string]mlir.Syntax{"func_v1": functionSyntax},
	Type: typeSyntax,
	Attrs: map[string]func(*mlir.Parser) mlir.Attr{
		"array_v1": wrapped, "bool_v1": wrapped, "float_v1": wrapped, "integer_v1": wrapped,
		"string_v1": wrapped, "tensor_v1": wrapped, "type_v1": wrapped,
		"dict_v1": dictSyntax, "": enumSyntax,
		"output_operand_alias_v1": structSyntax, "type_extensions_v1": structSyntax, "result_accuracy_v1": structSyntax,
		"sub_axis_info_v1": structSyntax, "axis_ref_v1": structSyntax, "mesh_axis_v1": structSyntax, "mesh_v1": structSyntax,
		"replica_group_mesh_axes_v1": structSyntax,
	},
}

func functionSyntax(p *mlir.Parser, op *mlir.Op) {
	mlir.FunctionSyntax(p, op)
	take(op, "arg_attrs") // they follow the body instead
	take(op, "res_attrs")
	p.AttrDict(op)
}

func wrapped(p *mlir.Parser) mlir.Attr {
	p.Expect("<")
	value := p.Attr()
	p.Expect(">")
	return value
}

func dictSyntax(p *mlir.Parser) mlir.Attr {
	dict := mlir.Dict{}
	p.Expect("<")
	p.List("{", "}", func() {
		name, ok := p.Attr().(mlir.String)
		if !ok {
			p.Failf("expected a string as the name of an entry")
		}
		p.Expect("=")
		dict = append(dict, mlir.NamedAttr{Name: string(name), Value: p.Attr()})
	})
	p.Expect(">")
	return dict
}

var apiVersions = []string{"UNSPECIFIED", "ORIGINAL", "STATUS_RETURNING", "STATUS_RETURNING_UNIFIED", "TYPED_FFI"}

func enumSyntax(p *mlir.Parser) mlir.Attr {
	p.Expect("<")
	p.Word()
	name := p.Word()
	p.Expect(">")
	if version, ok := strings.CutPrefix(name, "API_VERSION_"); ok {
		return mlir.Int{Value: int64(slices.Index(apiVersions, version)), Type: mlir.Scalar("i32")}
	}
	return mlir.Enum(name)
}

var fieldNames = map[string]string{
	"outputTupleIndices": "output_tuple_indices", "operandIndex": "operand_index", "operandTupleIndices": "operand_tuple_indices",
}

func structSyntax(p *mlir.Parser) mlir.Attr {
	fields := p.Fields("<", ">")
	for i, field := range fields {
		if name, ok := fieldNames[field.Name]; ok {
			fields[i].Name = name
		}
		if field.Name == "mesh" {
			fields[i].Value = symbols(field.Value)
		}
	}
	return &mlir.Struct{Name: "stablehlo", Fields: fields}
}

func typeSyntax(p *mlir.Parser, mnemonic string) mlir.Type {
	name := strings.TrimSuffix(mnemonic, "_v1")
	switch name {
	case "tensor":
		return p.TensorType()
	case "unranked_tensor":
		return &mlir.Tensor{Unranked: true, Elem: onlyType(p)}
	case "complex":
		return mlir.Scalar("complex<" + onlyType(p).String() + ">")
	case "tuple":
		return &mlir.Tuple{Elems: types(p, "<", ">")}
	case "future":
		future := &mlir.DialectType{Name: "stablehlo.future"}
		p.List("<", ">", func() { future.Params = append(future.Params, p.Type()) })
		return future
	case "func":
		return functionTypeSyntax(p)
	case "quant", "quant_per_axis":
		return quantizedSyntax(p, name == "quant_per_axis")
	case "buffer":
		p.SkipBrackets()
		return &mlir.DialectType{Name: "memref"}
	case "token":
		return &mlir.DialectType{Name: "stablehlo.token"}
	case "witness":
		return &mlir.DialectType{Name: "shape.witness"}
	case "tf31": // how VHLO spells it
		return mlir.Scalar("tf32")
	case "bool":
		return mlir.Scalar("i1")
	}
	if name != "none" && mlir.Storage(mlir.Scalar(name)) == 0 {
		p.Failf("unknown type !vhlo.%s", mnemonic)
	}
	return mlir.Scalar(name)
}

func types(p *mlir.Parser, opening, closing string) (list []mlir.Type) {
	p.List(opening, closing, func() { list = append(list, p.Type()) })
	return list
}

func onlyType(p *mlir.Parser) mlir.Type {
	p.Expect("<")
	t := p.Type()
	p.Expect(">")
	return t
}

// functionTypeSyntax parses <(inputs) -> results>, in which an empty list is "()".
func functionTypeSyntax(p *mlir.Parser) mlir.Type {
	list := func() []mlir.Type {
		if p.Peek() == '(' {
			return types(p, "(", ")")
		}
		return p.Types()
	}
	f := &mlir.Function{}
	if p.Expect("<", "("); p.Peek() != ')' {
		f.Inputs = list()
	}
	p.Expect(")", "->")
	f.Results = list()
	p.Expect(">")
	return f
}

func quantizedSyntax(p *mlir.Parser, perAxis bool) mlir.Type {
	p.Expect("<")
	storage := mlir.Scalar(p.Type().String())
	p.Expect(":")
	q := &mlir.Quantized{Expressed: mlir.Scalar(p.Type().String()), Axis: -1}
	scale := func() {
		x, ok := p.Field().(mlir.Float)
		if !ok {
			p.Failf("expected a scale before this")
		}
		q.Scales = append(q.Scales, x.Value)
	}
	zeroPoint := func() { q.ZeroPoints = append(q.ZeroPoints, p.Int()) }
	if p.Expect(","); perAxis {
		q.Axis = int(min(uint64(p.Int()), math.MaxInt32))
		p.Expect(",")
		p.List("[", "]", scale)
		p.Expect(",")
		p.List("[", "]", zeroPoint)
	} else {
		scale()
		p.Expect(":")
		zeroPoint()
	}
	p.Expect(",")
	q.Min = p.Int()
	p.Expect(":")
	q.Max = p.Int()
	p.Expect(",")
	q.Storage = storageType(storage, uint64(p.Int()))
	checkPairs(q, p.Failf)
	p.Expect(">")
	return q
}
