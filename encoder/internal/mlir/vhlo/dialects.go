package vhlo

import (
	"math"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	bc "github.com/amber/amber/encoder/internal/mlir/bytecode"
)

// The encodings of attributes and types, by the code that opens each.

var (
	direction    = bc.Enum("EQ", "NE", "GE", "GT", "LE", "LT")
	comparison   = bc.Enum("NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED", "WEAKORDER")
	fftType      = bc.Enum("FFT", "IFFT", "RFFT", "IRFFT")
	precision    = bc.Enum("DEFAULT", "HIGH", "HIGHEST")
	rngAlgorithm = bc.Enum("DEFAULT", "THREE_FRY", "PHILOX")
	distribution = bc.Enum("INVALID", "UNIFORM", "NORMAL")
	transpose    = bc.Enum("TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")
	accuracyMode = bc.Enum("DEFAULT", "HIGHEST", "TOLERANCE")

	attr, optional = (*bc.Reader).Attr, (*bc.Reader).OptionalAttr

	alias = bc.Struct("stablehlo.output_operand_alias",
		bc.Fields(bc.Ints, "output_tuple_indices"), bc.Fields(bc.Int, "operand_index"), bc.Fields(bc.Ints, "operand_tuple_indices"))
	bounds   = bc.Struct("stablehlo.type_extensions", bc.Fields(bc.Sizes, "bounds"))
	accuracy = bc.Struct("stablehlo.result_accuracy", bc.Fields(bc.Double, "atol", "rtol"), bc.Fields(bc.Int, "ulps"), bc.Fields(attr, "mode"))
	subAxis  = bc.Struct("stablehlo.sub_axis_info", bc.Fields(bc.Int, "pre_size", "size"))
	meshAxis = bc.Struct("stablehlo.mesh_axis", bc.Fields(bc.String, "name"), bc.Fields(bc.Int, "size"))
)

var vhloDialect = &bc.Dialect{
	Name: "vhlo", Ops: vhloOps, Closed: true,
	Attrs: map[uint64]bc.AttrReader{
		1: bc.Array, 2: boolean, 3: direction, 4: comparison, 5: apiVersion, 6: bc.Dict, 7: fftType,
		8: bc.Float, 9: bc.Integer, 10: alias, 11: precision, 12: rngAlgorithm, 13: distribution,
		14: bc.String, 15: bc.Dense, 16: transpose, 17: bc.TypeAttr, 18: bounds, 19: accuracyMode, 20: accuracy, 21: subAxis,
		22: bc.Struct("stablehlo.axis_ref", bc.Fields(attr, "name"), bc.Fields(bc.If(boolean), "sub_axis_info")),
		23: bc.Struct("stablehlo.replica_group_mesh_axes", bc.Fields(symbolOrAttr, "mesh"), bc.Fields(attr, "axes")),
		24: bc.Struct("stablehlo.mesh_axis", bc.Fields(attr, "name"), bc.Fields(bc.Int, "size")),
		25: bc.Struct("stablehlo.mesh", bc.Fields(attr, "axes"), bc.Fields(optional, "device_ids")),
	},
	Types: bc.WithScalars(map[uint64]bc.TypeReader{
		1: bc.Complex, 8: bc.Function, 20: bc.Tensor, 21: bc.EncodedTensor, 22: bc.Named("stablehlo.token"), 23: bc.Tuple,
		24: quantizedPerTensor, 25: bc.UnrankedTensor, 26: bc.Named("shape.witness"), 30: quantizedPerAxis,
		41: bc.Named("memref"), 42: future,
	}, map[uint64]mlir.Scalar{
		0: "i1", 9: "index", 33: "none",
		31: "i2", 10: "i4", 11: "i8", 12: "i16", 13: "i32", 14: "i64",
		32: "ui2", 15: "ui4", 16: "ui8", 17: "ui16", 18: "ui32", 19: "ui64",
		2: "bf16", 3: "f16", 4: "f32", 5: "f64", 34: "tf32", 37: "f4E2M1FN", 38: "f6E2M3FN", 39: "f6E3M2FN",
		6: "f8E4M3FN", 7: "f8E5M2", 27: "f8E4M3FNUZ", 28: "f8E5M2FNUZ", 29: "f8E4M3B11FNUZ", 35: "f8E4M3", 36: "f8E3M4", 40: "f8E8M0FNU",
		43: mlir.UE5M3,
	}),
}

var stablehloDialect = &bc.Dialect{
	Name: "stablehlo", Ops: stablehloOps,
	Attrs: map[uint64]bc.AttrReader{
		1: channelHandle.reader(), 2: direction, 3: comparison, 4: convNumbers.reader(), 5: dotNumbers.reader(), 6: fftType,
		7: gatherNumbers.reader(), 8: precision, 9: rngAlgorithm, 10: distribution, 11: scatterNumbers.reader(),
		12: transpose, 13: bounds, 14: alias, 15: dotAlgorithm.reader(), 16: accuracyMode, 17: accuracy,
		18: bc.Struct("stablehlo.replica_group_mesh_axes", bc.Fields(attr, "mesh"), bc.Fields(bc.Array, "axes")),
		19: subAxis,
		20: bc.Struct("stablehlo.axis_ref", bc.Fields(bc.String, "name"), bc.Fields(bc.If(bc.Bool), "sub_axis_info")),
		21: meshAxis,
		22: bc.Struct("stablehlo.mesh", bc.Fields(attr, "axes"), bc.Fields(bc.If(bc.Bool), "device_ids")),
		23: bc.Struct("stablehlo.tensor_block_scaling_config",
			bc.Fields(bc.Int, "scale_idx"), bc.Fields(optionalInt, "zero_idx"), bc.Fields(bc.Ints, "strides", "steps", "block_sizes")),
		24: bc.Struct("stablehlo.block_scaling_config", bc.Fields(optional, "lhs", "rhs")),
		25: bc.Struct("stablehlo.tensor_sparsity_config", bc.Fields(bc.Int, "num_non_zero", "block_size", "dimension", "stride", "idx")),
		26: bc.Struct("stablehlo.sparsity_config", bc.Fields(optional, "lhs", "rhs")),
	},
	Types: map[uint64]bc.TypeReader{0: bc.Named("stablehlo.token"), 1: future},
}

var chloDialect = &bc.Dialect{
	Name:  "chlo",
	Attrs: map[uint64]bc.AttrReader{0: direction, 1: comparison},
	Ops: []bc.Layout{
		{Ops: "constant constant_like", Properties: "value"},
		{Ops: "top_k", Properties: "is_stable? k"},
		{Ops: "top_k", Properties: "k"},
		{Ops: "broadcast_compare", Properties: "broadcast_dimensions? compare_type? comparison_direction"},
		{Properties: "broadcast_dimensions?", Ops: `broadcast_add broadcast_and broadcast_atan2 broadcast_complex broadcast_divide
			broadcast_maximum broadcast_minimum broadcast_multiply broadcast_next_after broadcast_or broadcast_polygamma
			broadcast_power broadcast_remainder broadcast_shift_left broadcast_shift_right_arithmetic
			broadcast_shift_right_logical broadcast_subtract broadcast_xor broadcast_zeta`},
	},
}

// sdyDialect is Shardy's. Only what places a manual computation on its mesh is read in full.
var sdyDialect = &bc.Dialect{
	Name: "sdy",
	Attrs: map[uint64]bc.AttrReader{
		0: bc.Array, 1: meshAxis,
		2: bc.Struct("sdy.mesh", bc.Fields(bc.Array, "axes"), bc.Fields(bc.Ints, "device_ids")),
		3: subAxis,
		4: bc.Struct("stablehlo.axis_ref", bc.Fields(bc.String, "name"), bc.Fields(optional, "sub_axis_info")),
		5: bc.Array, 6: bc.Struct("sdy.sharding", shardingFields), 7: bc.Array, 16: bc.Array,
		15: bc.Struct("sdy.sharding", shardingFields, unreducedFields),
		17: bc.Struct("sdy.sharding", shardingFields, unreducedFields, bc.Fields(bc.Int, "reduction")),
	},
	Ops: []bc.Layout{
		{Ops: "mesh", Properties: "mesh sym_name"},
		{Ops: "manual_computation", Properties: "in_shardings manual_axes out_shardings"},
		{Ops: "constant", Properties: "value"},
	},
	Partial: true,
}

var (
	shardingFields  = slices.Concat(bc.Fields(attr, "mesh"), bc.Fields(bc.Array, "dimensions"))
	unreducedFields = bc.Fields(bc.Array, "replicated", "unreduced")
)

// dialects has, after StableHLO's, those of MLIR's own whose ops are found beside them.
var dialects = []*bc.Dialect{
	vhloDialect, stablehloDialect, chloDialect, sdyDialect,
	{Name: "arith", Ops: []bc.Layout{
		{Ops: "constant", Properties: "value"},
		{Ops: "cmpi", Properties: "predicate"},
		{Ops: "cmpf", Properties: "fastmath? predicate"},
		{Ops: "truncf", Properties: "fastmath? roundingmode?"},
	}},
	{Name: "tensor", Ops: []bc.Layout{
		{Ops: "concat", Properties: "dim"},
		{Ops: "extract_slice insert_slice", Properties: "static_offsets static_sizes static_strides ..."},
		{Ops: "pad", Properties: "nofold? static_high static_low ..."},
		{Ops: "collapse_shape expand_shape", Properties: "reassociation"},
		{Ops: "expand_shape", Properties: "reassociation static_output_shape"},
	}},
	{Name: "shape", Ops: []bc.Layout{
		{Ops: "const_shape", Properties: "shape"},
		{Ops: "const_size", Properties: "value"},
		{Ops: "const_witness", Properties: "passing"},
		{Ops: "cstr_require", Properties: "msg"},
	}},
	{Name: "quant", Types: map[uint64]bc.TypeReader{4: quantizedPerTensor, 5: quantizedPerAxis}},
	{Name: "ml_program", Ops: []bc.Layout{
		{Ops: "global", Properties: "is_mutable? sym_name sym_visibility? type value?"},
		{Ops: "global_load global_load_const global_store", Properties: "global"},
	}},
}

func optionalInt(r *bc.Reader) mlir.Attr {
	if r.Byte() == 0 {
		return nil
	}
	return bc.Int(r)
}

func boolean(r *bc.Reader) mlir.Attr { return mlir.Bool(r.Uint() != 0) }

func apiVersion(r *bc.Reader) mlir.Attr {
	return mlir.Int{Value: int64(r.Uint() & math.MaxInt32), Type: mlir.Scalar("i32")}
}

func symbolOrAttr(r *bc.Reader) mlir.Attr { return symbols(r.Attr()) }

func future(r *bc.Reader) mlir.Type {
	return &mlir.DialectType{Name: "stablehlo.future", Params: bc.List(r, bc.TypeAttr)}
}

// storageType spells a quantized type's storage, whose sign is in the flags.
func storageType(t mlir.Scalar, flags uint64) mlir.Scalar {
	const signed = 1
	name := strings.TrimLeft(string(t), "su")
	if flags&signed == 0 {
		name = "u" + name
	}
	return mlir.Scalar(name)
}

func checkPairs(q *mlir.Quantized, failf func(string, ...any)) {
	if len(q.Scales) == 0 || len(q.Scales) != len(q.ZeroPoints) {
		failf("expected a zero point for each of one or more scales, found %d and %d", len(q.ZeroPoints), len(q.Scales))
	}
}

func quantized(r *bc.Reader) *mlir.Quantized {
	flags := r.Uint()
	return &mlir.Quantized{Storage: storageType(r.Scalar(), flags), Expressed: r.Scalar(), Axis: -1}
}

func quantizedPerTensor(r *bc.Reader) mlir.Type {
	q := quantized(r)
	q.Scales, q.ZeroPoints, q.Min, q.Max = []float64{r.Float64()}, []int64{r.Int()}, r.Int(), r.Int()
	return q
}

func quantizedPerAxis(r *bc.Reader) mlir.Type {
	q := quantized(r)
	q.Axis, q.Min, q.Max = int(min(r.Uint(), math.MaxInt32)), r.Int(), r.Int()
	q.Scales, q.ZeroPoints = bc.List(r, (*bc.Reader).Float64), r.Ints()
	checkPairs(q, r.Failf)
	return q
}
