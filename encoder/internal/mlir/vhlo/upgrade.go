package vhlo

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/mlir"
	bc "github.com/amber/amber/encoder/internal/mlir/bytecode"
)

// compound is an attribute of StableHLO whose fields VHLO stores on the op itself.
type compound struct {
	name   string
	fields []bc.Field
}

func newCompound(name string, fields ...[]bc.Field) compound {
	return compound{"stablehlo." + name, slices.Concat(fields...)}
}

func (c compound) reader() bc.AttrReader { return bc.Struct(c.name, c.fields) }

var (
	channelHandle = newCompound("channel_handle", bc.Fields(bc.Int, "handle", "type"))
	convNumbers   = newCompound("conv",
		bc.Fields(bc.Int, "input_batch_dimension", "input_feature_dimension"), bc.Fields(bc.Ints, "input_spatial_dimensions"),
		bc.Fields(bc.Int, "kernel_input_feature_dimension", "kernel_output_feature_dimension"), bc.Fields(bc.Ints, "kernel_spatial_dimensions"),
		bc.Fields(bc.Int, "output_batch_dimension", "output_feature_dimension"), bc.Fields(bc.Ints, "output_spatial_dimensions"))
	dotNumbers = newCompound("dot",
		bc.Fields(bc.Ints, "lhs_batching_dimensions", "rhs_batching_dimensions", "lhs_contracting_dimensions", "rhs_contracting_dimensions"))
	dotAlgorithm = newCompound("dot_algorithm",
		bc.Fields(bc.TypeAttr, "lhs_precision_type", "rhs_precision_type", "accumulation_type"),
		bc.Fields(bc.Int, "lhs_component_count", "rhs_component_count", "num_primitive_operations"),
		bc.Fields(bc.Bool, "allow_imprecise_accumulation"))
	gatherNumbers = newCompound("gather",
		bc.Fields(bc.Ints, "offset_dims", "collapsed_slice_dims", "operand_batching_dims", "start_indices_batching_dims", "start_index_map"),
		bc.Fields(bc.Int, "index_vector_dim"))
	scatterNumbers = newCompound("scatter",
		bc.Fields(bc.Ints, "update_window_dims", "inserted_window_dims", "input_batching_dims", "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"),
		bc.Fields(bc.Int, "index_vector_dim"))
)

// Upgrade rewrites the VHLO ops within op as StableHLO's. Each later version of
// an op has only added attributes that have defaults, so all versions upgrade alike.
func Upgrade(op *mlir.Op) {
	for _, region := range op.Regions {
		for _, block := range region.Blocks {
			for _, inner := range block.Ops {
				upgradeOp(inner, op)
				Upgrade(inner)
			}
		}
	}
}

func upgradeOp(op, parent *mlir.Op) {
	name, ok := strings.CutPrefix(op.Name, "vhlo.")
	suffix := strings.LastIndex(name, "_v")
	if !ok || suffix < 0 {
		return
	}
	name = name[:suffix]
	op.Name = "stablehlo." + name
	if name == "func" || name == "call" || name == "return" && parent.Name == "func.func" {
		op.Name = "func." + name
	}
	op.Attrs = plain(op.Attrs)
	switch name {
	case "convolution":
		gather(op, "dimension_numbers", convNumbers)
	case "dynamic_conv":
		gather(op, "dimension_numbers", convNumbers)
		take(op, "padding") // version 1 had it, though the operand overrides it
	case "dot_general":
		gather(op, "dot_dimension_numbers", dotNumbers)
		gather(op, "algorithm", dotAlgorithm)
	case "gather", "dynamic_gather":
		gather(op, "dimension_numbers", gatherNumbers)
	case "scatter":
		gather(op, "scatter_dimension_numbers", scatterNumbers)
	case "custom_call":
		if isEmpty(op.Attrs.Get("operand_layouts")) && isEmpty(op.Attrs.Get("result_layouts")) {
			take(op, "operand_layouts")
			take(op, "result_layouts")
		}
	}
	if id := take(op, "channel_id"); id != nil {
		handle := &mlir.Struct{Name: channelHandle.name, Fields: mlir.Dict{{Name: "handle", Value: id}, {Name: "type", Value: mlir.Int{}}}}
		if kind := take(op, "channel_type"); kind != nil {
			handle.Fields.Set("type", kind)
		}
		op.Attrs.Set("channel_handle", handle)
	}
}

// plain returns attributes as StableHLO has them: VHLO spells out the absent ones, and has no symbols or units.
func plain(attrs mlir.Dict) mlir.Dict {
	kept := attrs[:0]
	for _, a := range attrs {
		switch a.Name {
		case "callee", "decomposition", "called_computations":
			a.Value = symbols(a.Value)
		case "use_global_device_ids", "has_dynamic_root":
			if a.Value != mlir.Attr(mlir.Bool(true)) {
				continue
			}
			a.Value = mlir.Unit{}
		case "arg_attrs", "res_attrs", "sym_visibility", "backend_config", "composite_attributes", "precision_config",
			"layout", "result_tilings", "source_target_pairs", "block_scaling_config", "sparsity_config":
			if isEmpty(a.Value) {
				continue
			}
		case "compare_type":
			if a.Value == mlir.Attr(mlir.Enum("NOTYPE")) {
				continue
			}
		}
		if a.Value != mlir.Attr(mlir.Scalar("none")) {
			kept = append(kept, a)
		}
	}
	return kept
}

func symbols(a mlir.Attr) mlir.Attr {
	switch a := a.(type) {
	case mlir.String:
		return mlir.Symbol(a)
	case mlir.Array:
		list := make(mlir.Array, len(a))
		for i, item := range a {
			list[i] = symbols(item)
		}
		return list
	}
	return a
}

func isEmpty(a mlir.Attr) bool {
	switch a := a.(type) {
	case mlir.String:
		return a == ""
	case mlir.Array:
		return len(a) == 0
	case mlir.Dict:
		return len(a) == 0
	case *mlir.Dense:
		return slices.Equal(a.Type.Shape, []int64{0})
	}
	return false
}

// gather moves the fields of c that op has, if any, into one attribute.
func gather(op *mlir.Op, name string, c compound) {
	s := &mlir.Struct{Name: c.name}
	for _, field := range c.fields {
		if value := take(op, field.Name); value != nil {
			s.Fields.Set(field.Name, value)
		}
	}
	if s.Fields != nil {
		op.Attrs.Set(name, s)
	}
}

// take removes an attribute and returns it, or nil.
func take(op *mlir.Op, name string) mlir.Attr {
	value := op.Attrs.Get(name)
	op.Attrs = slices.DeleteFunc(op.Attrs, func(a mlir.NamedAttr) bool { return a.Name == name })
	return value
}
