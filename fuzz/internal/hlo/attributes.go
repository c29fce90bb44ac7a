package hlo

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func attributes(in *ir.Instr) []string {
	switch a := in.Attrs.(type) {
	case *ir.Constant:
		return []string{fmt.Sprintf("value = dense<%s> : %s", elements(a), typeName(in.Results[0].Type))}
	case *ir.Iota:
		return []string{integer("iota_dimension", a.Axis)}
	case *ir.Compare:
		list := []string{fmt.Sprintf("comparison_direction = #stablehlo<comparison_direction %s>", strings.ToUpper(a.Direction.Names()[a.Direction]))}
		if a.Total {
			list = append(list, "compare_type = #stablehlo<comparison_type TOTALORDER>")
		}
		return list
	case *ir.ReducePrecision:
		return []string{fmt.Sprintf("exponent_bits = %d : i32, mantissa_bits = %d : i32", a.ExponentBits, a.MantissaBits)}
	case *ir.Broadcast:
		return []string{array("broadcast_dimensions", a.Axes)}
	case *ir.Transpose:
		return []string{array("permutation", a.Perm)}
	case *ir.OnAxes:
		return []string{array("dimensions", a.Axes)}
	case *ir.OnAxis:
		if in.Op == ir.OpSort {
			return []string{integer("dimension", a.Axis), "is_stable = true"}
		}
		return []string{integer("dimension", a.Axis)}
	case *ir.Slice:
		return []string{array("start_indices", a.Start), array("limit_indices", a.Limit), array("strides", a.Stride)}
	case *ir.Pad:
		return []string{array("edge_padding_low", a.Low), array("edge_padding_high", a.High), array("interior_padding", a.Interior)}
	case *ir.Gather:
		return []string{array("slice_sizes", a.WindowShape), "dimension_numbers = #stablehlo.gather" +
			indexing(&a.Indexing, "offset_dims", "collapsed_slice_dims", "operand_batching_dims", "start_indices_batching_dims", "start_index_map")}
	case *ir.Indexing:
		return []string{"scatter_dimension_numbers = #stablehlo.scatter" +
			indexing(a, "update_window_dims", "inserted_window_dims", "input_batching_dims", "scatter_indices_batching_dims", "scatter_dims_to_operand_dims")}
	case *ir.Window:
		list := []string{array("window_dimensions", a.Shape), array("window_strides", a.Strides), padding(a.Sliding)}
		if in.Op == ir.OpReduceWindow {
			list = append(list, array("base_dilations", a.InputDilation), array("window_dilations", a.WindowDilation))
		}
		return list
	case *ir.TopK:
		return []string{integer("k", int(a.K))}
	case *ir.Dot:
		return []string{fmt.Sprintf("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [%s], rhs_batching_dimensions = [%s], lhs_contracting_dimensions = [%s], rhs_contracting_dimensions = [%s]>",
			numbers(a.LhsBatch), numbers(a.RhsBatch), numbers(a.LhsContract), numbers(a.RhsContract))}
	case *ir.Conv:
		spatial := ""
		for axis := range a.Strides {
			spatial += fmt.Sprint(axis, ", ")
		}
		return []string{
			fmt.Sprintf("dimension_numbers = #stablehlo.conv<[b, %[1]sf]x[%[1]si, o]->[b, %[1]sf]>", spatial),
			array("window_strides", a.Strides), padding(a.Sliding), array("lhs_dilation", a.InputDilation), array("rhs_dilation", a.WindowDilation),
			integer("feature_group_count", a.Groups), integer("batch_group_count", 1),
		}
	case *ir.Call:
		return []string{"callee = @" + a.Callee.Name}
	case *ir.Composite:
		return []string{fmt.Sprintf("name = %q, decomposition = @%s", a.Name, a.Callee.Name)}
	}
	switch in.Op {
	case ir.OpDynamicSlice:
		return []string{array("slice_sizes", in.Results[0].Shape)}
	case ir.OpMap:
		return []string{array("dimensions", ir.Axes(in.Results[0].Rank()))}
	}
	return nil
}

func numbers(list []int) string { return join(list, strconv.Itoa) }

func integer(name string, n int) string { return fmt.Sprintf("%s = %d : i64", name, n) }

func array(name string, list []int) string {
	if len(list) == 0 {
		return name + " = array<i64>"
	}
	return fmt.Sprintf("%s = array<i64: %s>", name, numbers(list))
}

func padding(s ir.Sliding) string {
	pairs := join(ir.Axes(len(s.Low)), func(axis int) string { return fmt.Sprintf("[%d, %d]", s.Low[axis], s.High[axis]) })
	if pairs != "" {
		pairs = "[" + pairs + "]"
	}
	return fmt.Sprintf("padding = dense<%s> : tensor<%dx2xi64>", pairs, len(s.Low))
}

func indexing(a *ir.Indexing, names ...string) string {
	text := "<"
	for i, list := range [][]int{a.WindowAxes, a.CollapsedAxes, a.OperandBatch, a.IndexBatch, a.IndexMap} {
		text += fmt.Sprintf("%s = [%s], ", names[i], numbers(list))
	}
	return fmt.Sprintf("%sindex_vector_dim = %d>", text, a.IndexAxis)
}

func elements(c *ir.Constant) string {
	data, _ := c.Data.Bytes() // a generated constant is in memory
	switch {
	case len(data) == 0:
		return ""
	case c.DType == tensor.Bool: // releases of MLIR differ on their bytes
		return nested(data, c.Shape)
	}
	return fmt.Sprintf(`"0x%X"`, data)
}

func nested(booleans []byte, shape []int) string {
	if len(shape) == 0 {
		return strconv.FormatBool(booleans[0] != 0)
	}
	each := len(booleans) / shape[0]
	return "[" + join(ir.Axes(shape[0]), func(i int) string { return nested(booleans[i*each:][:each], shape[1:]) }) + "]"
}
