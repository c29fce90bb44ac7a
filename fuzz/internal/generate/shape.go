package generate

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func shapeMakers() []maker {
	return []maker{
		{weight: 4, make: single(func(g *generator, _ *ir.Value) *ir.Value { return g.fresh(g.dtype(), g.shape()...) })},
		{weight: 3, make: single(func(g *generator, x *ir.Value) *ir.Value { return g.Iota(x.DType, g.Shape(x), g.axis(x)) })},
		{weight: 9, make: single(func(g *generator, x *ir.Value) *ir.Value { return g.Transpose(x, g.Perm(x.Rank())...) })},
		{weight: 4, make: single(func(g *generator, x *ir.Value) *ir.Value { return g.Reverse(x, g.someAxes(x.Rank())...) })},
		{weight: 6, make: single((*generator).broadcast)},
		{weight: 8, make: single((*generator).reshape)},
		{weight: 7, make: single((*generator).slice)},
		{weight: 5, make: single((*generator).pad)},
		{weight: 5, make: single((*generator).concat)},
		{weight: 4, make: single((*generator).dynamicSlice)},
		{weight: 6, make: single((*generator).dynamicUpdateSlice)},
		{weight: 5, make: single((*generator).gather)},
		{weight: 5, make: (*generator).scatter},
	}
}

func (g *generator) axis(x *ir.Value) int { return g.IntN(max(x.Rank(), 1)) }

func (g *generator) broadcast(x *ir.Value) *ir.Value {
	shape := g.shapeOfRank(x.Rank()+g.IntN(3), g.limit/max(x.Len(), 1))
	axes := g.Perm(len(shape))[:x.Rank()]
	if !g.oneIn(4) {
		slices.Sort(axes)
	}
	for i, size := range x.Shape {
		if size != 1 {
			shape[axes[i]] = size
		}
	}
	return g.Broadcast(x, ir.Statics(shape...), axes)
}

func (g *generator) reshape(x *ir.Value) *ir.Value {
	shape, rest := []int{}, x.Len()
	for range g.IntN(4) {
		factor := g.between(1, 16)
		for rest%factor != 0 {
			factor--
		}
		shape, rest = append(shape, factor), rest/factor
	}
	if rest != 1 {
		shape = slices.Insert(shape, g.IntN(len(shape)+1), rest)
	}
	return g.Reshape(x, ir.Statics(shape...))
}

// part returns a size that fits in the given one.
func (g *generator) part(size int) int {
	if size == 0 || g.empties && g.oneIn(8) {
		return 0
	}
	return choose(g, 1, size, size, g.between(1, size))
}

func (g *generator) slice(x *ir.Value) *ir.Value {
	var start, limit, stride []int
	for _, size := range x.Shape {
		length := g.part(size)
		first := g.IntN(size - length + 1)
		start, limit, stride = append(start, first), append(limit, first+length), append(stride, choose(g, 1, 1, 1, 2, 3))
	}
	return g.Slice(x, ir.Statics(start...), ir.Statics(limit...), ir.Statics(stride...))
}

// sizes returns so many of the choices.
func (g *generator) sizes(count int, choices ...int) []ir.Size {
	sizes := make([]ir.Size, count)
	for i := range sizes {
		sizes[i] = ir.Static(choose(g, choices...))
	}
	return sizes
}

func (g *generator) pad(x *ir.Value) *ir.Value {
	n := x.Rank()
	return g.Pad(x, g.like(x.DType), g.sizes(n, 0, 0, 1, 2, -1), g.sizes(n, 0, 0, 1, 3, -1), g.sizes(n, 0, 0, 0, 0, 1, 2))
}

func (g *generator) concat(x *ir.Value) *ir.Value {
	if x.Rank() == 0 {
		return nil
	}
	axis, parts := g.axis(x), []*ir.Value{x}
	for range g.IntN(4) {
		shape := slices.Clone(x.Shape)
		shape[axis] = g.part(shape[axis])
		parts = slices.Insert(parts, g.IntN(len(parts)+1), g.like(x.DType, shape...))
	}
	return g.Concat(axis, parts...)
}

// indices returns integers that mostly lie within size.
func (g *generator) indices(dtype tensor.DType, size int, shape ...int) *ir.Value {
	if g.oneIn(3) {
		return g.like(dtype, shape...)
	}
	return g.given(g.integers(ir.TensorOf(dtype, shape...), -g.IntN(2), size))
}

func (g *generator) indexType() tensor.DType {
	if g.StableHLO { // XLA computes bounds in the type of the indices, where they may not fit
		return choose(g, tensor.I32, tensor.I64)
	}
	return g.dtypeWhere(tensor.DType.IsInteger)
}

func (g *generator) block(x *ir.Value) (starts []*ir.Value, shape []int) {
	dtype := g.indexType()
	for _, size := range x.Shape {
		starts, shape = append(starts, g.indices(dtype, size)), append(shape, g.part(size))
	}
	return starts, shape
}

func (g *generator) dynamicSlice(x *ir.Value) *ir.Value {
	starts, shape := g.block(x)
	return g.DynamicSlice(x, starts, ir.Statics(shape...))
}

func (g *generator) dynamicUpdateSlice(x *ir.Value) *ir.Value {
	starts, shape := g.block(x)
	return g.DynamicUpdateSlice(x, g.like(x.DType, shape...), starts)
}

func (g *generator) gather(x *ir.Value) *ir.Value {
	var a ir.Indexing
	window, reach := make([]int, x.Rank()), 0
	for axis, size := range x.Shape {
		switch window[axis] = min(size, 1); g.IntN(7) {
		case 0:
			a.OperandBatch = append(a.OperandBatch, axis)
			continue
		case 1, 2, 3:
			a.CollapsedAxes = append(a.CollapsedAxes, axis)
		default:
			window[axis] = g.part(size)
		}
		if window[axis] < size || g.oneIn(4) {
			a.IndexMap, reach = slices.Insert(a.IndexMap, g.IntN(len(a.IndexMap)+1), axis), max(reach, size-window[axis])
		}
	}
	// The axes of the indices: the operand's batch, some of their own, and last the vector, all then shuffled.
	shape := ir.Pick(x.Shape, a.OperandBatch)
	shape = append(shape, g.shapeOfRank(g.IntN(3), g.limit/max(ir.Product(shape)*ir.Product(window), 1))...)
	batchRank := len(shape)
	if len(a.IndexMap) != 1 || g.oneIn(2) {
		shape = append(shape, len(a.IndexMap))
	}
	perm := g.Perm(len(shape))
	places := append(ir.Inverse(perm), len(shape))
	a.IndexBatch, a.IndexAxis = places[:len(a.OperandBatch)], places[batchRank]
	windowRank := x.Rank() - len(a.CollapsedAxes) - len(a.OperandBatch)
	a.WindowAxes = slices.Sorted(slices.Values(g.Perm(batchRank + windowRank)[:windowRank]))
	return g.Gather(x, g.indices(g.indexType(), reach+g.IntN(2), ir.Pick(shape, perm)...), a, ir.Statics(window...))
}

// scatter takes its scheme from a gather, which may then be its updates too.
func (g *generator) scatter(x *ir.Value) []*ir.Value {
	updates := g.gather(g.twin(x))
	indices, a := updates.Def.Args[1], updates.Def.Attrs.(*ir.Gather).Indexing
	if !g.oneIn(3) {
		updates = g.twin(updates)
	}
	if !g.oneIn(6) {
		return []*ir.Value{g.Scatter(x, indices, updates, a, g.orderedCombiner(x.DType))}
	}
	other := g.dtype()
	combine := g.Region([]ir.Type{{DType: x.DType}, {DType: other}, {DType: x.DType}, {DType: other}}, func(p []*ir.Value) []*ir.Value {
		return []*ir.Value{p[2], g.Op(ir.OpMax, p[1], p[3])}
	})
	args := []*ir.Value{x, g.like(other, x.Shape...), indices, updates, g.like(other, updates.Shape...)}
	return g.Add(&ir.Instr{Op: ir.OpScatter, Attrs: &a, Args: args, Regions: []*ir.Region{combine}})
}
