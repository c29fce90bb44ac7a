package stablehlo

import (
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var reduceOps = opTable{
	"reduce":             {operands: variadic, regions: 1, types: reducedTensors, lower: reduction(reduce), doc: "reduce"},
	"reduce_window":      {operands: variadic, regions: 1, types: reducedTensors, lower: reduction(reduceWindow), doc: "reduce_window"},
	"select_and_scatter": {operands: 3, regions: 2, types: reducedTensors, lower: selectAndScatter, doc: "select_and_scatter"},
	"sort":               {operands: variadic, regions: 1, types: reducedTensors, lower: sort, doc: "sort, which is always stable"},
	"map":                {operands: variadic, regions: 1, types: reducedTensors, lower: mapOp, doc: "map"},
}

// kind orders element types: booleans, integers, floats, complex numbers.
func kind(dtype tensor.DType) int {
	return count(dtype.IsInteger()) + 2*count(dtype.IsFloat()) + 3*count(dtype.IsComplex())
}

// promoted converts operands to the element types of a combining region's first
// parameters, which may be wider. The operands must be tensors.
func (c *site) promoted(region int, operands []*mlir.Value) []*ir.Value {
	params, values := c.block(region).Args, c.leaves(operands...)
	c.Need(len(params) == 2*len(operands), "expected a region with %d parameters, found %d", 2*len(operands), len(params))
	for i, x := range values {
		param, ok := params[i].Type.(*mlir.Tensor)
		c.Need(ok, "expected a region of tensors, found %s", params[i].Type)
		from, to, dtype := standard.Quantization(operands[i].Type), standard.Quantization(param), c.tensorType(param).DType
		c.needPromotable(x.DType, dtype)
		c.Need((from == nil) == (to == nil), "expected both %s and the region's %s to be quantized, or neither", operands[i].Type, param)
		if from == nil {
			values[i] = c.Convert(x, dtype)
		} else if !mlir.SameType(from, to) {
			c.Need(from.Expressed == to.Expressed, "expected one expressed type, found %s and %s", from, to)
			values[i] = standard.Quantize(c.Builder, standard.Dequantize(c.Builder, x, from), to)
		}
	}
	return values
}

func (c *site) needPromotable(from, to tensor.DType) {
	c.Need(max(kind(from), 1) == max(kind(to), 1) && from.Bits() <= to.Bits(), "elements of type %s cannot be promoted to the region's %s", from, to)
}

func (c *site) needSameElements(left, right []*mlir.Value) {
	for i := range left {
		a, b := mlir.Storage(left[i].Type.(*mlir.Tensor).Elem), mlir.Storage(right[i].Type.(*mlir.Tensor).Elem)
		c.Need(a == b, "expected operands of one element type, found %s and %s", left[i].Type, right[i].Type)
	}
}

// reduction adapts a lowering that takes the inputs and the initial values, promoted for region 0.
func reduction(lower func(c *site, inputs, initial []*ir.Value) []*ir.Value) lowering {
	return func(c *site) []*ir.Value {
		n := len(c.args) / 2
		c.Need(n > 0 && len(c.args) == 2*n, "expected inputs and as many initial values, found %d operands", len(c.args))
		inputs, initial := c.promoted(0, c.op.Operands[:n]), c.promoted(0, c.op.Operands[n:])
		if initial[0].Rank() > 0 {
			return c.arrayReduction(initial)
		}
		return lower(c, inputs, initial)
	}
}

// arrayReduction stands in for a reduction whose region combines arrays. The specification gives it no meaning,
// but StableHLO's verifier lets it pass if their sizes are among the window's, or else the result's.
func (c *site) arrayReduction(initial []*ir.Value) []*ir.Value {
	c.Need(len(c.results) == len(initial), "expected %d results, found %d", len(initial), len(c.results))
	r, types := c.region(0), ir.Types(initial)
	c.needLeaves("region parameters", r.Params, slices.Concat(types, types))
	c.needLeaves("region results", r.Results, types)
	sizes := initial[0].Shape
	for _, size := range c.intsOr("window_dimensions", c.results[0].Shape) {
		if len(sizes) > 0 && ir.SizesAgree(size, sizes[0]) {
			sizes = sizes[1:]
		}
	}
	c.Need(len(sizes) == 0, "expected scalar initial values, found %s", initial[0].Type)
	return c.Unreachable("a reduction whose region combines arrays has no meaning", c.results)
}

func reduce(c *site, inputs, initial []*ir.Value) []*ir.Value {
	axes := slices.Sorted(slices.Values(c.ints("dimensions")))
	return c.Add(&ir.Instr{Op: ir.OpReduce, Attrs: &ir.OnAxes{Axes: axes}, Args: slices.Concat(inputs, initial), Regions: []*ir.Region{c.region(0)}})
}

// steps returns an optional list of strides or dilations; nil stands for ones.
func (c *site) steps(name string) []ir.Size {
	if list := c.intsOr(name, nil); list != nil {
		return ir.Statics(list...)
	}
	return nil
}

// padding returns the optional attribute of that name; nil stands for zeros.
func (c *site) padding() (low, high []ir.Size) {
	for _, row := range c.rows("padding") {
		c.Need(len(row) == 2, "expected padding as pairs, found %d numbers", len(row))
		low, high = append(low, ir.Static(row[0])), append(high, ir.Static(row[1]))
	}
	return low, high
}

func selectAndScatter(c *site) []*ir.Value {
	x, operands := c.args[0], c.op.Operands
	c.needSameElements(operands[:1], operands[1:2])
	m := ir.Motion{Strides: c.steps("window_strides")}
	m.Low, m.High = c.padding()
	window := &ir.Window{Shape: c.intsOr("window_dimensions", nil), Sliding: new(ir.Sized).Sliding(m, x.Rank())}
	args := slices.Concat(c.args[:1], c.promoted(1, operands[1:2]), c.promoted(1, operands[2:]))
	return c.Add(&ir.Instr{Op: ir.OpSelectAndScatter, Attrs: window, Args: args, Regions: []*ir.Region{c.region(0), c.region(1)}})
}

func sort(c *site) []*ir.Value {
	c.needOperands(1)
	axis := fromEnd(c.intOr("dimension", -1), c.args[0].Rank())
	return c.Add(&ir.Instr{Op: ir.OpSort, Attrs: &ir.OnAxis{Axis: axis}, Args: c.args, Regions: []*ir.Region{c.region(0)}})
}

func mapOp(c *site) []*ir.Value {
	c.needOperands(1)
	axes, all := c.ints("dimensions"), ir.Axes(c.args[0].Rank())
	c.Need(slices.Equal(axes, all), "expected dimensions %v, found %v", all, axes)
	return c.Add(&ir.Instr{Op: ir.OpMap, Args: c.args, Regions: []*ir.Region{c.region(0)}})
}
