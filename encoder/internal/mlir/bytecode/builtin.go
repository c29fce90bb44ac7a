package bytecode

import (
	"strconv"

	"github.com/amber/amber/encoder/internal/mlir"
)

var funcDialect = &Dialect{Name: "func", Ops: []Layout{
	{"func", "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility? dlti?"},
	{"func", "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility?"},
	{"func", "arg_attrs? function_type res_attrs? sym_name sym_visibility?"},
	{"call", "arg_attrs? callee no_inline? res_attrs?"},
	{"call", "arg_attrs? callee res_attrs?"},
	{"call", "callee no_inline?"},
	{"call", "callee"},
}}

func builtin() *Dialect {
	memref := Named("memref")
	return &Dialect{
		Name: "builtin",
		Ops:  []Layout{{"module", "sym_name? sym_visibility?"}, {"module", "sym_name? sym_visibility? dlti?"}},
		Attrs: map[uint64]AttrReader{
			0: Array, 1: Dict, 2: String, 3: String, 4: symbol, 5: symbol, 6: TypeAttr,
			7: func(*Reader) mlir.Attr { return mlir.Unit{} },
			8: Integer, 9: Float,
			10: (*Reader).Attr, // a call site, of which the callee is kept
			11: fileLocation, 12: fusedLocation, 13: fusedLocation, 14: nameLocation,
			15: func(*Reader) mlir.Attr { return location{} },
			16: denseResource, 17: denseArray, 18: Dense,
			19: Struct("dense_strings"), 20: Struct("sparse"), 21: Struct("distinct"),
			22: rangeLocation, 23: Struct("affine_map"),
		},
		Types: WithScalars(map[uint64]TypeReader{
			0: integerType, 2: Function, 9: Complex, 10: memref, 11: memref, 13: Tensor, 14: EncodedTensor,
			15: Tuple, 16: memref, 17: memref, 18: UnrankedTensor, 19: Named("vector"), 20: Named("vector"),
		}, map[uint64]mlir.Scalar{
			1: "index", 3: "bf16", 4: "f16", 5: "f32", 6: "f64", 7: "f80", 8: "f128", 12: "none", 21: "tf32",
			22: "f8E5M2", 23: "f8E4M3", 24: "f8E4M3FN", 25: "f8E5M2FNUZ", 26: "f8E4M3FNUZ", 27: "f8E4M3B11FNUZ",
			28: "f8E3M4", 29: "f4E2M1FN", 30: "f6E2M3FN", 31: "f6E3M2FN", 32: "f8E8M0FNU", 33: mlir.UE5M3,
		}),
	}
}

func integerType(r *Reader) mlir.Type {
	v := r.Uint()
	return mlir.Scalar(pick(r, "signedness", []string{"i", "si", "ui"}, v&3) + strconv.FormatUint(v>>2, 10))
}

func (r *Reader) stringAttr() string { return string(As[mlir.String](r, "a string", r.Attr())) }

func symbol(r *Reader) mlir.Attr { return mlir.Symbol(r.stringAttr()) }

// location is an attribute in bytecode, though not in the op tree, where one
// that is used as an attribute looks like no other.
type location struct {
	mlir.Unit
	*mlir.Location // nil if unknown
}

// location reads a reference to a location. It counts for nothing in r's extent,
// being summarized as it is decoded.
func (r *Reader) location() *mlir.Location {
	outer := r.extent
	loc, _ := r.Attr().(location)
	r.extent = outer
	return loc.Location
}

func fileLocation(r *Reader) mlir.Attr {
	return location{Location: &mlir.Location{File: r.stringAttr(), Line: r.coordinate(), Col: r.coordinate()}}
}

func (r *Reader) coordinate() int { return int(r.Uint() & (1<<31 - 1)) }

func rangeLocation(r *Reader) mlir.Attr {
	file := r.stringAttr()
	at := append(List(r, (*Reader).coordinate), 0, 0)
	return location{Location: &mlir.Location{File: file, Line: at[0], Col: at[1]}}
}

func nameLocation(r *Reader) mlir.Attr {
	var loc mlir.Location
	name := r.stringAttr()
	if inner := r.location(); inner != nil {
		loc = *inner
	}
	loc.Name = name
	return location{Location: &loc}
}

func fusedLocation(r *Reader) mlir.Attr {
	var loc mlir.Location
	for _, part := range List(r, (*Reader).location) {
		if part != nil && loc.Name == "" {
			loc.Name = part.Name
		}
		if part != nil && loc.File == "" {
			loc.File, loc.Line, loc.Col = part.File, part.Line, part.Col
		}
	}
	return location{Location: &loc}
}
