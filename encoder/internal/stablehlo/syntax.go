package stablehlo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/encoder/internal/mlir/vhlo"
)

// Parse reads a program's text, in generic form or in the syntax of the dialects
// that Import knows, or of others that the text may turn out to be in.
func Parse(file string, text []byte, others ...mlir.Dialects) (*mlir.Op, error) {
	known := maps.Clone(dialects)
	maps.Copy(known, standard.Syntax)
	for _, more := range others {
		maps.Copy(known, more)
	}
	module, err := mlir.Parse(file, text, known)
	if err == nil {
		vhlo.Upgrade(module)
	}
	return module, err
}

var dialects = mlir.Dialects{
	"stablehlo": hloDialect,
	"mhlo":      hloDialect,
	"chlo": {Default: plainSyntax, Ops: map[string]mlir.Syntax{
		"constant": mlir.Constant,
		"scan":     scanSyntax,
		"top_k":    typed("( % , k = $k (? , is_stable = $is_stable ?) )"),
	}},
	"check": {Ops: map[string]mlir.Syntax{
		"expect_eq":              checkSyntax("% , % attr-dict"),
		"expect_almost_eq":       checkSyntax("% , % (? , tolerance = $tolerance ?) attr-dict"),
		"expect_close":           checkSyntax("% , % (? , max_ulp_difference = $max_ulp_difference ?) (? , min_ulp_difference = $min_ulp_difference ?)"),
		"expect_eq_const":        mlir.Format("% , $value attr-dict"),
		"expect_almost_eq_const": mlir.Format("% , $value (? , tolerance = $tolerance ?) attr-dict"),
	}},
	"sdy":  sdyDialect,
	"vhlo": vhlo.Syntax,
}

var plainSyntax = typed("%...")

// typed is the syntax of an op that ends, as most do, with its other attributes and its types.
func typed(pattern string) mlir.Syntax { return mlir.Format(pattern + " attr-dict signature") }

var hloDialect = &mlir.Dialect{
	Default: plainSyntax,
	Ops: map[string]mlir.Syntax{
		"broadcast":                typed("% , sizes = $broadcast_sizes"),
		"broadcast_in_dim":         typed("% , dims = $broadcast_dimensions"),
		"cholesky":                 typed("% (? , lower = $lower ?)"),
		"compare":                  typed("$comparison_direction , % , % (? , $compare_type ?)"),
		"complex":                  complexSyntax,
		"composite":                typed("$name %... regions"),
		"concatenate":              typed("%... (? , ?) dim = $dimension"),
		"constant":                 constantSyntax,
		"convolution":              convolutionSyntax,
		"custom_call":              typed("$call_target_name ( %... )"),
		"dot":                      typed("% , % (? , precision = $precision_config ?)"),
		"dot_general":              dotGeneralSyntax,
		"dynamic_broadcast_in_dim": typed("% , % , dims = $broadcast_dimensions"),
		"dynamic_iota":             typed("% , dim = $iota_dimension"),
		"dynamic_slice":            typed("%... , sizes = $slice_sizes"),
		"einsum":                   typed("% , % , config = $einsum_config"),
		"fft":                      typed("% , type = $fft_type , length = $fft_length"),
		"get_dimension_size":       typed("% , dim = $dimension"),
		"get_tuple_element":        typed("% [ $index ]"),
		"iota":                     typed("dim = $iota_dimension"),
		"optimization_barrier":     barrierSyntax,
		"pad":                      typed("% , % , low = $edge_padding_low , high = $edge_padding_high , interior = $interior_padding"),
		"reduce":                   reduceSyntax,
		"reduce_precision":         reducePrecisionSyntax,
		"return":                   mlir.Return,
		"reverse":                  typed("% , dims = $dimensions"),
		"rng":                      typed("% , % , % , distribution = $rng_distribution"),
		"rng_bit_generator":        typed("% , algorithm = $rng_algorithm"),
		"select":                   selectSyntax,
		"set_dimension_size":       typed("% , % , dim = $dimension"),
		"slice":                    sliceSyntax,
		"topk":                     typed("( % , k = $k (? , largest = $largest ?) )"),
		"trace":                    checkSyntax("% , $tag attr-dict"),
		"transpose":                typed("% , dims = $permutation"),
		"tuple":                    tupleSyntax,
		"unary_einsum":             typed("% , config = $einsum_config"),
		"while":                    whileSyntax,
	},
	Attrs: map[string]func(*mlir.Parser) mlir.Attr{"axis_ref": axisRefSyntax, "bounds": boundsSyntax, "conv": convAttrSyntax},
}

var typedConstantSyntax = typed("( )")

// constantSyntax has a second form for a result whose type is not its value's, as when it is quantized.
func constantSyntax(p *mlir.Parser, op *mlir.Op) {
	if p.Peek() == '(' {
		typedConstantSyntax(p, op)
	} else {
		mlir.Constant(p, op)
	}
}

// checkSyntax is for ops without results, which give one type for each operand or for all.
func checkSyntax(pattern string) mlir.Syntax {
	head := mlir.Format(pattern + " : attr-dict")
	return func(p *mlir.Parser, op *mlir.Op) {
		head(p, op)
		types := p.Types()
		for len(types) < len(op.Operands) {
			types = append(types, types[0])
		}
		p.SetTypes(op, types, nil)
	}
}

// abbreviated is for ops that write either a function type, or fewer types from which expand derives it.
func abbreviated(count int, expand func(types []mlir.Type) (operands []mlir.Type, result mlir.Type)) mlir.Syntax {
	head := mlir.Format("%... attr-dict :")
	return func(p *mlir.Parser, op *mlir.Op) {
		head(p, op)
		types := p.Types()
		if signature, ok := types[0].(*mlir.Function); ok {
			p.SetTypes(op, signature.Inputs, signature.Results)
			return
		}
		if len(types) != count {
			panic(mlir.Errorf(op.Pos, "%s: expected a function type or %d types, found %d", op.Name, count, len(types)))
		}
		operands, result := expand(types)
		p.SetTypes(op, operands, []mlir.Type{result})
	}
}

var selectSyntax = abbreviated(2, func(t []mlir.Type) ([]mlir.Type, mlir.Type) { return []mlir.Type{t[0], t[1], t[1]}, t[1] })

var tupleSyntax = abbreviated(1, func(t []mlir.Type) ([]mlir.Type, mlir.Type) {
	elements, _ := partsOf(t[0])
	return elements, t[0]
})

var complexSyntax = abbreviated(1, func(t []mlir.Type) ([]mlir.Type, mlir.Type) {
	result, ok := t[0].(*mlir.Tensor)
	if !ok {
		return nil, t[0]
	}
	part := *result
	if elem, ok := result.Elem.(mlir.Scalar); ok {
		part.Elem = elem.Part()
	}
	return []mlir.Type{&part, &part}, result
})

func barrierSyntax(p *mlir.Parser, op *mlir.Op) {
	p.AttrDict(op)
	if p.Accept("(") {
		p.Expect(")")
		return
	}
	mlir.Return(p, op)
	p.SetTypes(op, mlir.TypesOf(op.Operands), mlir.TypesOf(op.Operands))
}

var tailSyntax = typed("")

func integer(n int64) mlir.Attr { return mlir.Int{Value: n} }

func sliceSyntax(p *mlir.Parser, op *mlir.Op) {
	var starts, limits, strides mlir.DenseArray
	p.Operand(op)
	p.List("[", "]", func() {
		starts = append(starts, p.Int())
		p.Expect(":")
		limits, strides = append(limits, p.Int()), append(strides, 1)
		if p.Accept(":") {
			strides[len(strides)-1] = p.Int()
		}
	})
	op.Attrs = mlir.Dict{{Name: "start_indices", Value: starts}, {Name: "limit_indices", Value: limits}, {Name: "strides", Value: strides}}
	tailSyntax(p, op)
}

func reducePrecisionSyntax(p *mlir.Parser, op *mlir.Op) {
	p.Operand(op)
	p.Expect(",", "format", "=")
	pos := p.Pos()
	var exponent, mantissa int64
	if _, err := fmt.Sscanf(p.Word()+";", "e%dm%d;", &exponent, &mantissa); err != nil {
		panic(mlir.Errorf(pos, "expected a format such as e5m10"))
	}
	op.Attrs = mlir.Dict{{Name: "exponent_bits", Value: integer(exponent)}, {Name: "mantissa_bits", Value: integer(mantissa)}}
	tailSyntax(p, op)
}

var (
	dotAxesSyntax = mlir.Format("% , % , (? [ %... ] , ?) (? batching_dims = $lhs_batching_dimensions x $rhs_batching_dimensions , ?)" +
		" contracting_dims = $lhs_contracting_dimensions x $rhs_contracting_dimensions")
	dotTailSyntax = typed("(? , precision = $precision_config ?) (? , algorithm = $algorithm ?)")
)

func dotGeneralSyntax(p *mlir.Parser, op *mlir.Op) {
	dotAxesSyntax(p, op)
	op.Attrs = mlir.Dict{{Name: "dot_dimension_numbers", Value: &mlir.Struct{Name: "stablehlo.dot", Fields: op.Attrs}}}
	dotTailSyntax(p, op)
}

var commutativeOps = []string{"add", "and", "maximum", "minimum", "multiply", "or", "xor"}

// reduceSyntax parses both forms of reduce: with the name of one op to apply, and with a region.
func reduceSyntax(p *mlir.Parser, op *mlir.Op) {
	var initial mlir.Op
	for more := true; more; more = p.Accept(",") {
		p.Expect("(")
		p.Operand(op)
		p.Expect("init", ":")
		p.Operand(&initial)
		p.Expect(")")
	}
	op.Operands = append(op.Operands, initial.Operands...)
	applied := ""
	if p.Accept("applies") {
		pos := p.Pos()
		applied = p.Word()
		if _, name, _ := strings.Cut(applied, "."); !slices.Contains(commutativeOps, name) {
			panic(mlir.Errorf(pos, "expected one of %s after 'applies', found %s", strings.Join(commutativeOps, ", "), applied))
		}
	}
	p.Expect("across", "dimensions", "=")
	op.Attrs.Set("dimensions", p.Field())
	tailSyntax(p, op)
	if applied != "" {
		op.Regions = []*mlir.Region{appliedRegion(op, applied, initial.Operands[0].Type)}
		return
	}
	var accumulators, elements []mlir.Argument
	for p.Expect("reducer"); p.Accept("("); p.Expect(")") {
		accumulators = append(accumulators, p.Argument())
		p.Expect(",")
		elements = append(elements, p.Argument())
	}
	p.Region(op, append(accumulators, elements...))
}

// appliedRegion is the region that "applies name" stands for.
func appliedRegion(reduce *mlir.Op, name string, element mlir.Type) *mlir.Region {
	args := []*mlir.Value{{Type: element}, {Type: element}}
	combine := &mlir.Op{Name: name, Operands: args, Results: []*mlir.Value{{Type: element}}, Pos: reduce.Pos}
	yield := &mlir.Op{Name: dialectOf(reduce.Name) + ".return", Operands: combine.Results, Pos: reduce.Pos}
	return &mlir.Region{Blocks: []*mlir.Block{{Args: args, Ops: []*mlir.Op{combine, yield}}}}
}

func whileSyntax(p *mlir.Parser, op *mlir.Op) {
	var state []mlir.Argument
	p.List("(", ")", func() {
		arg := p.ArgumentName()
		p.Expect("=")
		p.Operand(op)
		arg.Type = op.Operands[len(state)].Type
		state = append(state, arg)
	})
	if len(state) > 0 {
		p.Expect(":")
		types := p.Types()
		p.SetTypes(op, types, types)
	}
	p.KeywordAttrDict(op)
	p.Expect("cond")
	p.Region(op, state)
	p.Expect("do")
	p.Region(op, state)
}

var scanHeadSyntax = mlir.Format("inits ( %... ) dimension = $dimension")

// scanSyntax records how many operands are inputs, as the generic form does.
func scanSyntax(p *mlir.Parser, op *mlir.Op) {
	p.List("(", ")", func() { p.Operand(op) })
	inputs := len(op.Operands)
	scanHeadSyntax(p, op)
	op.Attrs.Set("operandSegmentSizes", mlir.DenseArray{int64(inputs), int64(len(op.Operands) - inputs)})
	p.KeywordAttrDict(op)
	p.Region(op, nil)
	p.Signature(op)
}

func boundsSyntax(p *mlir.Parser) mlir.Attr {
	var bounds mlir.Array
	p.List("<", ">", func() { bounds = append(bounds, p.Field()) })
	return &mlir.Struct{Name: "stablehlo.type_extensions", Fields: mlir.Dict{{Name: "bounds", Value: bounds}}}
}

// axisRefSyntax parses <name = "x", sub_axis_info = (1)2>.
func axisRefSyntax(p *mlir.Parser) mlir.Attr {
	ref := &mlir.Struct{Name: "stablehlo.axis_ref"}
	p.Expect("<", "name", "=")
	ref.Fields.Set("name", p.Field())
	if p.Accept(",") {
		p.Expect("sub_axis_info", "=")
		ref.Fields.Set("sub_axis_info", subAxisSyntax(p))
	}
	p.Expect(">")
	return ref
}

func subAxisSyntax(p *mlir.Parser) mlir.Attr {
	p.Expect("(")
	before := p.Field()
	p.Expect(")")
	return mlir.Dict{{Name: "pre_size", Value: before}, {Name: "size", Value: p.Field()}}
}
