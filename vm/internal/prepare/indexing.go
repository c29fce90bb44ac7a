package prepare

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// hasOneIndex reports whether a gather or a scatter has a single index vector.
func hasOneIndex(a *ir.Indexing, indices *ir.Value) bool {
	return indices.IsStatic() && indices.Len() == len(a.IndexMap) && len(a.IndexMap) > 0 && len(a.IndexBatch) == 0
}

// component returns one entry of each index vector, without the axis that holds them.
func (b *builder) component(a *ir.Indexing, indices *ir.Value, i int) *ir.Value {
	if a.IndexAxis == indices.Rank() {
		return indices
	}
	return b.reshape(b.section(indices, a.IndexAxis, i, i+1), slices.Delete(slices.Clone(indices.Shape), a.IndexAxis, a.IndexAxis+1))
}

// window returns the block of x that a single index vector selects.
func (b *builder) window(a *ir.Indexing, x, indices *ir.Value, block []int) *ir.Value {
	starts := slices.Repeat([]*ir.Value{b.number(indices.DType, 0)}, x.Rank())
	for i, axis := range a.IndexMap {
		starts[axis] = b.reshape(b.component(a, indices, i), nil)
	}
	return b.emit(ir.OpDynamicSlice, &ir.Shaped{Shape: block}, append([]*ir.Value{x}, starts...)...)
}

// gatherOne makes a dynamic slice of a gather of one window, which then needs no kernel.
// A large constant is left to the gather, since that can read the form which a product keeps of it.
func gatherOne(b *builder, in *ir.Instr) *ir.Value {
	if in.Op != ir.OpGather {
		return nil
	}
	a, x, indices := in.Attrs.(*ir.Gather), in.Args[0], in.Args[1]
	if !hasOneIndex(&a.Indexing, indices) || !x.IsStatic() || isEmpty(x) || b.constant[x] && x.ByteLen() > SmallConstant {
		return nil
	}
	if !slices.ContainsFunc(a.CollapsedAxes, func(axis int) bool { return a.WindowShape[axis] != 1 }) {
		return b.reshape(b.window(&a.Indexing, x, indices, a.WindowShape), in.Results[0].Shape)
	}
	return nil
}

// scatterOne combines the one small window of a scatter by itself. What is left only replaces, which needs no kernel.
func scatterOne(b *builder, in *ir.Instr) *ir.Value {
	if in.Op != ir.OpScatter {
		return nil
	}
	a, combine := in.Attrs.(*ir.Indexing), in.Regions[0]
	x, indices, update := in.Args[0], in.Args[1], in.Args[2]
	if !hasOneIndex(a, indices) || !x.IsStatic() || !isSmall(update) || !isPointwise(combine) || replaces(combine) {
		return nil
	}
	block := slices.Repeat([]int{1}, x.Rank())
	for i, axis := range a.OperandWindowAxes(x.Rank()) {
		block[axis] = update.Shape[a.WindowAxes[i]]
	}
	old := b.reshape(b.window(a, x, indices, block), update.Shape)
	combined := b.filled(b.onTensors(combine, old, update)[0], update.Shape)
	return b.make(&ir.Instr{
		Op: ir.OpScatter, Attrs: a, Args: []*ir.Value{x, indices, combined}, Regions: []*ir.Region{replacing(x.DType)}, Loc: b.loc,
	})[0]
}

func replaces(combine *ir.Region) bool {
	return len(combine.Body) == 0 && len(combine.Results) == 1 && combine.Results[0] == combine.Params[1]
}

func replacing(dtype tensor.DType) *ir.Region {
	r := ir.NewRegion(ir.TensorOf(dtype), ir.TensorOf(dtype))
	r.Results = []*ir.Value{r.Params[1]}
	return r
}

// flattenScatter gives a scatter of many single elements one number for each index vector.
// Those are computed on all threads, with what feeds them, and leave the scatter a plain loop.
func flattenScatter(b *builder, in *ir.Instr) *ir.Value {
	if in.Op != ir.OpScatter {
		return nil
	}
	a, x, indices, updates := in.Attrs.(*ir.Indexing), in.Args[0], in.Args[1], in.Args[2]
	isFlat := len(a.IndexMap)+len(a.IndexBatch) <= 1
	if isFlat || len(a.WindowAxes) > 0 || !x.IsStatic() || isEmpty(x) || x.Len() > math.MaxInt32 || isSmall(updates) || isEmpty(updates) {
		return nil
	}
	strides := make([]int, x.Rank())
	for axis := range strides {
		strides[axis] = ir.Product(x.Shape[axis+1:])
	}
	flat, fits := b.number(tensor.I32, 0), b.scalar(tensor.Bool, 1)
	add := func(index *ir.Value, axis int) {
		flat = b.emit(ir.OpAdd, nil, flat, b.emit(ir.OpMul, nil, index, b.number(tensor.I32, strides[axis])))
	}
	// As an unsigned number, a negative index is beyond any size.
	unsigned := tensor.U32
	if indices.DType.Size() == 8 {
		unsigned = tensor.U64
	}
	for i, axis := range a.IndexMap {
		index := b.convert(b.component(a, indices, i), unsigned)
		fits = b.emit(ir.OpAnd, nil, fits, b.compare(ir.LT, index, b.number(unsigned, x.Shape[axis])))
		add(b.convert(index, tensor.I32), axis)
	}
	for i, axis := range a.IndexBatch {
		if axis > a.IndexAxis {
			axis--
		}
		add(b.emit(ir.OpIota, &ir.Iota{DType: tensor.I32, Shape: updates.Shape, Axis: axis}), a.OperandBatch[i])
	}
	flat = b.filled(b.emit(ir.OpSelect, nil, fits, flat, b.number(tensor.I32, -1)), updates.Shape)
	plain := &ir.Indexing{CollapsedAxes: []int{0}, IndexMap: []int{0}, IndexAxis: updates.Rank()}
	return b.reshape(b.again(in, plain, b.reshape(x, []int{x.Len()}), flat, updates), x.Shape)
}
