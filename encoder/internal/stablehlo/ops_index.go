package stablehlo

import (
	"reflect"
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

var indexOps = opTable{
	"slice":                {operands: 1, types: movedTensors, lower: single(slice), doc: "slice"},
	"real_dynamic_slice":   {operands: 4, types: movedTensors, lower: single(realDynamicSlice), doc: "dynamic_slice if the limits are the starts plus sizes, else slice"},
	"dynamic_slice":        {operands: variadic, types: movedTensors, lower: single(dynamicSlice), doc: "dynamic_slice"},
	"dynamic_update_slice": {operands: variadic, types: movedTensors, lower: single(dynamicUpdateSlice), doc: "dynamic_update_slice"},
	"gather":               {operands: 2, types: movedTensors, lower: single(gather), doc: "gather"},
	"dynamic_gather":       {operands: 3, types: movedTensors, lower: single(dynamicGather), doc: "gather"},
	"torch_index_select":   {operands: 2, types: movedTensors, lower: single(torchIndexSelect), doc: "gather"},
	"scatter":              {operands: variadic, regions: 1, types: reducedTensors, lower: scatter, doc: "scatter"},
}

func slice(c *site) *ir.Value {
	x := c.args[0]
	return c.Slice(x, c.staticSizes("start_indices", x), c.staticSizes("limit_indices", x), c.staticSizes("strides", x))
}

// realDynamicSlice prefers dynamic_slice, whose shape stays known when only its starts depend on data.
func realDynamicSlice(c *site) *ir.Value {
	x, start, limit := c.args[0], c.args[1], c.args[2]
	starts, strides := c.clampedList("starts", start, x.Rank()), c.sizeList("strides", c.args[3], x.Rank())
	contiguous := !slices.ContainsFunc(strides, func(s ir.Size) bool { return s != ir.Static(1) })
	if contiguous && limit.Is(ir.OpAdd) {
		for i, term := range limit.Def.Args {
			if budget := 8 * ir.MaxRank; sameComputation(term, start, &budget) {
				offsets := make([]*ir.Value, len(starts))
				for axis, s := range starts {
					offsets[axis] = c.SizeValue(s)
				}
				return c.DynamicSlice(x, offsets, c.resultShape(limit.Def.Args[1-i]))
			}
		}
	}
	return c.Slice(x, starts, c.sizeList("limits", limit, x.Rank()), strides)
}

// sameComputation reports whether two values are visibly equal, looking at no more than budget instructions.
// JAX spells a vector of indices out again for each use.
func sameComputation(a, b *ir.Value, budget *int) bool {
	*budget--
	switch {
	case a == b:
		return true
	case *budget < 0 || a.Def == nil || !b.Is(a.Def.Op) || !a.Equal(b.Type) || !a.IsStatic():
		return false
	case a.Is(ir.OpConstant):
		left, ok := ir.SplatBits(a)
		right, _ := ir.SplatBits(b)
		return ok && left == right
	}
	return (a.Def.Op.Has(ir.Pointwise|ir.ViewCopy) || a.Is(ir.OpConcat)) && len(a.Def.Sizes) == 0 && reflect.DeepEqual(a.Def.Attrs, b.Def.Attrs) &&
		slices.EqualFunc(a.Def.Args, b.Def.Args, func(a, b *ir.Value) bool { return sameComputation(a, b, budget) })
}

func (c *site) startIndices(starts []*ir.Value) []*ir.Value {
	for _, start := range starts {
		c.Need(start.DType == starts[0].DType, "expected start indices of one type, found %s and %s", starts[0].Type, start.Type)
	}
	return starts
}

func dynamicSlice(c *site) *ir.Value {
	c.needOperands(1)
	return c.DynamicSlice(c.args[0], c.startIndices(c.args[1:]), c.staticSizes("slice_sizes", c.args[0]))
}

func dynamicUpdateSlice(c *site) *ir.Value {
	c.needOperands(2)
	return c.DynamicUpdateSlice(c.args[0], c.args[1], c.startIndices(c.args[2:]))
}

// indexing reads the dimension numbers of gather or scatter, which have the same fields under other names.
func (c *site) indexing(name, window, collapsed, operandBatch, indexBatch, indexMap string) ir.Indexing {
	a := c.dimensionNumbers(name, window, collapsed, operandBatch, indexBatch, indexMap, "index_vector_dim")
	return ir.Indexing{
		WindowAxes:    a.intsOr(window, nil),
		CollapsedAxes: a.intsOr(collapsed, nil),
		OperandBatch:  a.intsOr(operandBatch, nil),
		IndexBatch:    a.intsOr(indexBatch, nil),
		IndexMap:      a.intsOr(indexMap, nil),
		IndexAxis:     a.intOr("index_vector_dim", 0),
	}
}

func (c *site) gatherWindows(window []ir.Size) *ir.Value {
	scheme := c.indexing("dimension_numbers",
		"offset_dims", "collapsed_slice_dims", "operand_batching_dims", "start_indices_batching_dims", "start_index_map")
	return c.Gather(c.args[0], c.args[1], scheme, window)
}

func gather(c *site) *ir.Value { return c.gatherWindows(c.staticSizes("slice_sizes", c.args[0])) }

func dynamicGather(c *site) *ir.Value {
	return c.gatherWindows(c.sizeList("slice sizes", c.args[2], c.args[0].Rank()))
}

func torchIndexSelect(c *site) *ir.Value {
	x, index := c.args[0], c.args[1]
	axis, batch := fromEnd(c.int("dim"), x.Rank()), fromEnd(c.int("batch_dims"), index.Rank())
	c.Need(0 <= batch && batch <= min(axis, index.Rank()) && axis < x.Rank(),
		"expected 0 <= batch_dims <= dim < %d, found %d and %d", x.Rank(), batch, axis)
	window := c.Shape(x)
	for _, single := range append(ir.Axes(batch), axis) {
		window[single] = ir.Static(1)
	}
	// The result has the axes of x, with the index's own in place of axis.
	own := index.Rank() - batch
	all := ir.Axes(x.Rank() - 1 + own)
	return c.Gather(x, index, ir.Indexing{
		WindowAxes:    slices.Concat(all[batch:axis], all[axis+own:]),
		CollapsedAxes: []int{axis},
		OperandBatch:  ir.Axes(batch),
		IndexBatch:    ir.Axes(batch),
		IndexMap:      []int{axis},
		IndexAxis:     index.Rank(),
	}, window)
}

// fromEnd resolves an axis that counts from the end if negative.
func fromEnd(axis, rank int) int { return axis + rank*count(axis < 0) }

func scatter(c *site) []*ir.Value {
	n := len(c.args) / 2
	c.Need(n > 0 && len(c.args) == 2*n+1, "expected inputs, indices and as many updates, found %d operands", len(c.args))
	scheme := c.indexing("scatter_dimension_numbers",
		"update_window_dims", "inserted_window_dims", "input_batching_dims", "scatter_indices_batching_dims", "scatter_dims_to_operand_dims")
	c.needSameElements(c.op.Operands[:n], c.op.Operands[n+1:])
	args := slices.Concat(c.promoted(0, c.op.Operands[:n]), c.args[n:n+1], c.promoted(0, c.op.Operands[n+1:]))
	return c.Add(&ir.Instr{Op: ir.OpScatter, Attrs: &scheme, Args: args, Regions: []*ir.Region{c.region(0)}})
}

// clampedList is sizeList, except that it takes the clamp of a vector apart into
// those of scalars. JAX puts one in each step of a scan over polymorphic shapes.
func (c *site) clampedList(what string, vector *ir.Value, count int) []ir.Size {
	if !vector.DType.IsSigned() || !vector.Is(ir.OpMin) || !vector.Def.Args[0].Is(ir.OpMax) {
		return c.sizeList(what, vector, count)
	}
	operands := append(slices.Clone(vector.Def.Args[0].Def.Args), vector.Def.Args[1])
	if slices.ContainsFunc(operands, func(v *ir.Value) bool { return v.Rank() == 0 }) {
		return c.sizeList(what, vector, count)
	}
	sizes, low, high := c.sizeList(what, operands[0], count), c.sizeList(what, operands[1], count), c.sizeList(what, operands[2], count)
	for i := range sizes {
		sizes[i] = c.MinSize(c.MaxSize(sizes[i], low[i]), high[i])
	}
	return sizes
}
