package stablehlo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

// signature returns the type of a func.func.
func (im *translator) signature(function *mlir.Op) *mlir.Function {
	return attrAs[*mlir.Function](im.attrsOf(function), "function_type", "a function type")
}

// declare adds a function without its body, so that calls can be typed in any order.
func (im *translator) declare(op *mlir.Op) {
	a, signature := im.attrsOf(op), im.signature(op)
	im.Need(len(op.Regions) == 1, "expected 1 region, found %d", len(op.Regions))
	visibility := a.stringOr("sym_visibility", "")
	f := &ir.Func{
		Name:    a.string("sym_name"),
		Public:  visibility == "" || visibility == "public",
		Body:    ir.NewRegion(im.leafTypes(signature.Inputs...)...),
		Results: im.leafTypes(signature.Results...),
		Loc:     im.Loc,
	}
	im.funcs[op] = f
	im.Module.Funcs = append(im.Module.Funcs, f)
}

// describe records the names of a function's arguments and results, and which arguments are donated.
func (im *translator) describe(f *ir.Func, op *mlir.Op) {
	a, signature := im.attrsOf(op), im.signature(op)
	named := op
	if wrapped := im.symbols["_wrapped_jax_export_main"]; wrapped != nil && f.Name == "main" {
		named = wrapped // it ends in the same arguments, and JAX names them only there
	}
	names := mlir.Arguments.Names(op, len(signature.Inputs))
	for i, t := range signature.Inputs {
		arg := a.entry("arg_attrs", i)
		name := cmp.Or(names[i], argumentName(named, len(signature.Inputs)-i))
		from, to := im.donatedLeaves(arg, t, signature.Results)
		for leaf := from; leaf < to; leaf++ {
			f.Donated = append(f.Donated, len(f.ParamNames)+leaf)
		}
		f.ParamNames = append(f.ParamNames, im.leafNames(name, t)...)
	}
	for i, name := range mlir.Results.Names(op, len(signature.Results)) {
		f.ResultNames = append(f.ResultNames, im.leafNames(name, signature.Results[i])...)
	}
	im.describeSizes(f, signature)
	for _, names := range []*[]string{&f.ParamNames, &f.ResultNames} {
		if !slices.ContainsFunc(*names, func(name string) bool { return name != "" }) {
			*names = nil
		}
	}
}

// argumentName returns the name in the location of a function's argument, counted from 1 at the end.
func argumentName(function *mlir.Op, fromEnd int) string {
	if len(function.Regions) > 0 && len(function.Regions[0].Blocks) > 0 {
		if args := function.Regions[0].Blocks[0].Args; fromEnd <= len(args) && args[len(args)-fromEnd].Loc != nil {
			return args[len(args)-fromEnd].Loc.Name
		}
	}
	return ""
}

func (im *translator) leafNames(name string, t mlir.Type) []string {
	names := slices.Repeat([]string{name}, len(im.leafTypes(t)))
	if name != "" && len(names) > 1 {
		for i := range names {
			names[i] = fmt.Sprintf("%s[%d]", name, i)
		}
	}
	return names
}

// donatedLeaves returns the range of an argument's leaves whose memory the caller gives up.
func (im *translator) donatedLeaves(arg attrs, t mlir.Type, results []mlir.Type) (from, to int) {
	switch {
	case arg.has("mhlo.result_alias"):
		alias := arg.group("mhlo.result_alias")
		donated, first := im.element(t, alias.intsOr("tuple_indices", nil))
		result, _ := im.element(&mlir.Tuple{Elems: results}, alias.ints("result_index"))
		im.Need(compatible(donated, result), "an argument of type %s cannot alias a result of type %s", donated, result)
		return first, first + len(im.leafTypes(donated))
	case arg.has("tf.aliasing_output"), arg.bool("jax.buffer_donor"):
		return 0, len(im.leafTypes(t))
	}
	return 0, 0
}

// define lowers a declared function's body.
func (im *translator) define(op *mlir.Op) {
	im.at(op)
	f, signature := im.funcs[op], im.signature(op)
	im.Fill(f.Body, func(params []*ir.Value) []*ir.Value {
		if len(op.Regions[0].Blocks) == 0 {
			return im.Unreachable(fmt.Sprintf("function @%s has no body", f.Name), f.Results)
		}
		block := im.onlyBlock(op.Regions[0])
		im.needTypes("arguments", mlir.TypesOf(block.Args), signature.Inputs)
		body := func(args []*ir.Value) []*ir.Value { return im.lowerBlock(block, args) }
		var results []*ir.Value
		switch {
		case !f.Public:
			results = body(params)
		case im.devices > 1:
			im.spendShards(im.devices, len(params)+len(f.Results))
			results = im.onEachDevice(im.devices, im.admitted(signature.Inputs, params), body)[0]
		default:
			results = body(im.admitted(signature.Inputs, params))
		}
		if f.Public {
			im.at(op)
			im.describe(f, op)
		}
		im.at(terminator(block))
		im.needTypes("results", returnedTypes(block), signature.Results)
		im.needLeaves("results", results, f.Results)
		return results
	})
}

// function returns the function that a symbol names, and its source type.
func (im *translator) function(name string) (*ir.Func, *mlir.Function) {
	op := im.symbols[name]
	im.Need(im.funcs[op] != nil, "there is no function @%s", name)
	return im.funcs[op], im.signature(op)
}

// callees returns the functions that op names.
func (im *translator) callees(op *mlir.Op) (functions []*mlir.Op) {
	computations, _ := op.Attrs.Get("called_computations").(mlir.Array)
	for _, attr := range append(mlir.Array{op.Attrs.Get("callee"), op.Attrs.Get("decomposition")}, computations...) {
		if name, ok := attr.(mlir.Symbol); ok && im.funcs[im.symbols[string(name)]] != nil {
			functions = append(functions, im.symbols[string(name)])
		}
	}
	return functions
}
