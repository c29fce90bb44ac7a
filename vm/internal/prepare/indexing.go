package prepare

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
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
	shape := slices.Delete(slices.Clone(indices.Shape), a.IndexAxis, a.IndexAxis+1)
	return b.reshape(b.section(indices, a.IndexAxis, i, i+1), shape)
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

// maxFlattenedWindow is the size of the largest window that is quicker to scatter element by element, such as a vector in space.
const maxFlattenedWindow = 4

// flattenScatter gives a scatter of many tiny windows one number for each element.
// Those are computed on all threads, with what feeds them, and leave the scatter a plain loop.
func flattenScatter(b *builder, in *ir.Instr) *ir.Value {
	if in.Op != ir.OpScatter {
		return nil
	}
	a, x, indices, updates := in.Attrs.(*ir.Indexing), in.Args[0], in.Args[1], in.Args[2]
	window, batchAxes := ir.TensorOf(x.DType, ir.Pick(updates.Shape, a.WindowAxes)...), ir.Axes(updates.Rank(), a.WindowAxes)
	if !x.IsStatic() || isEmpty(x) || x.Len() > math.MaxInt32 || !window.IsStatic() || isSmall(updates) || isEmpty(updates) {
		return nil
	}
	isFlat := len(a.IndexMap)+len(a.IndexBatch) <= 1 && window.Len() == 1
	keepsOrder := slices.Equal(batchAxes, ir.Axes(len(batchAxes)))
	if isFlat || !keepsOrder || window.Len() > maxFlattenedWindow {
		return nil
	}

	strides, starts := kernel.RowMajor(x.Shape), slices.Clone(x.Shape)
	place, first := b.number(tensor.I32, 0), b.number(tensor.I32, 0)
	plus := func(offset, index *ir.Value, axis int) *ir.Value {
		return b.emit(ir.OpAdd, nil, offset, b.emit(ir.OpMul, nil, index, b.number(tensor.I32, strides[axis])))
	}
	iota := func(shape []int, axis int) *ir.Value {
		return b.emit(ir.OpIota, &ir.Iota{DType: tensor.I32, Shape: shape, Axis: axis})
	}
	for i, axis := range a.OperandWindowAxes(x.Rank()) {
		starts[axis] -= window.Shape[i] - 1
		place = plus(place, iota(window.Shape, i), axis)
	}
	// As an unsigned number, a negative index is beyond any size.
	fits, unsigned := b.scalar(tensor.Bool, 1), tensor.U32
	if indices.DType.Size() == 8 {
		unsigned = tensor.U64
	}
	for i, axis := range a.IndexMap {
		index := b.convert(b.component(a, indices, i), unsigned)
		fits = b.emit(ir.OpAnd, nil, fits, b.compare(ir.LT, index, b.number(unsigned, starts[axis])))
		first = plus(first, b.convert(index, tensor.I32), axis)
	}
	batch := updates.Shape[:len(batchAxes)]
	for i, axis := range a.IndexBatch {
		if axis > a.IndexAxis {
			axis--
		}
		first = plus(first, iota(batch, axis), a.OperandBatch[i])
	}
	// A window that does not fit starts so far before the first element that all of it is dropped.
	first = b.filled(b.emit(ir.OpSelect, nil, fits, first, b.number(tensor.I32, math.MinInt32)), batch)
	place = b.broadcast(b.filled(place, window.Shape), updates.Shape, a.WindowAxes)
	flat := b.emit(ir.OpAdd, nil, b.broadcast(first, updates.Shape, batchAxes), place)
	plain := &ir.Indexing{CollapsedAxes: []int{0}, IndexMap: []int{0}, IndexAxis: updates.Rank()}
	return b.reshape(b.again(in, plain, b.reshape(x, []int{x.Len()}), flat, updates), x.Shape)
}
