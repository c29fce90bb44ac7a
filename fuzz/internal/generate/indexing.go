package generate

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// These are gathers, scatters and stencils as programs use them: with the work before and after that they may fuse with.
func indexingMakers() []maker {
	return []maker{
		{weight: 3, make: single((*generator).lookup)},
		{weight: 3, make: single((*generator).sparseProduct)},
		{weight: 2, make: single((*generator).histogram)},
		{weight: 1, make: single((*generator).treeWalk)},
		{weight: 3, make: single((*generator).stencil)},
	}
}

// rowIndexing picks whole rows of a tensor of the given rank, by indices that are single numbers.
func rowIndexing(rank int, indices *ir.Value) ir.Indexing {
	window := ir.Axes(indices.Rank() + rank - 1)[indices.Rank():]
	return ir.Indexing{WindowAxes: window, CollapsedAxes: []int{0}, IndexMap: []int{0}, IndexAxis: indices.Rank()}
}

// take returns table[indices].
func (g *generator) take(table, indices *ir.Value) *ir.Value {
	window := slices.Concat(ir.Statics(1), g.Shape(table)[1:])
	return g.Gather(table, indices, rowIndexing(table.Rank(), indices), window)
}

// segmentSum adds each row of x to the row of the result that its segment names.
func (g *generator) segmentSum(x, segments *ir.Value, count int) *ir.Value {
	sums := g.zeros(x.DType, slices.Concat([]int{count}, x.Shape[1:])...)
	return g.Scatter(sums, segments, x, rowIndexing(x.Rank(), segments), g.Combiner(ir.OpAdd, x.DType))
}

// wrapped returns indices whose negative values count from the end, as NumPy's do.
func (g *generator) wrapped(size int, shape ...int) *ir.Value {
	indices := g.given(g.integers(ir.TensorOf(tensor.I32, shape...), -size-1, size))
	return g.Select(g.Compare(ir.LT, indices, g.index(0)), g.Op(ir.OpAdd, indices, g.index(size)), indices)
}

// lookup takes rows or elements, works on them, and may pool each bag of them.
func (g *generator) lookup(x *ir.Value) *ir.Value {
	if x.Rank() == 0 || x.Len() == 0 {
		return nil
	}
	bags := g.shapeOfRank(g.between(1, 2), g.limit/(x.Len()/x.Shape[0]))
	rows := g.take(x, g.wrapped(x.Shape[0], bags...))
	rows = g.formula(rows, g.twin(rows))
	if g.oneIn(2) {
		return rows
	}
	op, initial := g.associative(x.DType)
	return g.Reduce(op, rows, initial, g.axis(rows))
}

// sparseProduct multiplies a matrix of (row, column, value) triples, which may be sorted by row, with a vector or a matrix.
func (g *generator) sparseProduct(x *ir.Value) *ir.Value {
	if x.Rank() == 0 || x.Len() == 0 || x.DType == tensor.Bool {
		return nil
	}
	budget := g.limit / (x.Len() / x.Shape[0])
	entries, rows := g.between(1, budget), max(g.size(budget), 1)
	terms := g.take(x, g.wrapped(x.Shape[0], entries))
	terms = g.Op(ir.OpMul, terms, g.Broadcast(g.fresh(x.DType, entries), g.Shape(terms), []int{0}))
	segments := g.wrapped(rows, entries)
	if g.oneIn(2) {
		segments = g.Op(ir.OpDiv, g.Iota(tensor.I32, ir.Statics(entries), 0), g.index((entries+rows-1)/rows))
	}
	return g.formula(g.segmentSum(terms, segments, rows))
}

func (g *generator) histogram(x *ir.Value) *ir.Value {
	bins := max(g.size(300), 1)
	samples := g.Reshape(g.Convert(x, tensor.F32), ir.Statics(x.Len()))
	places := g.Op(ir.OpMul, g.Op(ir.OpAdd, samples, g.Float(tensor.F32, 2)), g.Float(tensor.F32, float64(bins)/4))
	indices := g.Convert(g.Op(ir.OpFloor, places), tensor.I32)
	if g.oneIn(2) {
		indices = g.Clamp(g.index(0), indices, g.index(bins-1))
	}
	ones := g.Splat(g.Float(choose(g, tensor.I32, tensor.F32), 1), g.Shape(samples))
	return g.segmentSum(choose(g, ones, ones, samples), indices, bins)
}

// treeWalk sends each element down a decision tree, one level on each trip.
func (g *generator) treeWalk(x *ir.Value) *ir.Value {
	depth := g.between(1, 5)
	features, thresholds := g.Convert(x, tensor.F32), g.fresh(tensor.F32, 2<<depth)
	nodes := g.counted(depth, []*ir.Value{g.zeros(tensor.I32, x.Shape...)}, func(p []*ir.Value) []*ir.Value {
		goesRight := g.Convert(g.Compare(ir.GT, features, g.take(thresholds, p[1])), tensor.I32)
		return []*ir.Value{g.Op(ir.OpAdd, g.successor(g.Op(ir.OpMul, p[1], g.index(2))), goesRight)}
	})[1]
	return g.take(g.fresh(tensor.F32, 2<<depth), nodes)
}

// stencil combines each element with its neighbours, once or in a loop.
func (g *generator) stencil(x *ir.Value) *ir.Value {
	if x.Rank() == 0 || x.Len() == 0 || x.DType == tensor.Bool {
		return nil
	}
	sweep := func(x *ir.Value) *ir.Value {
		sum := g.Op(ir.OpMul, x, g.Float(x.DType, -2))
		neighbours, isPeriodic := []*ir.Value{x}, g.oneIn(2)
		for range g.between(1, 6) {
			next := g.shifted(choose(g, neighbours...), g.axis(x), isPeriodic)
			neighbours = append(neighbours, next)
			sum = g.Op(ir.OpAdd, sum, next)
		}
		return g.formula(sum, x)
	}
	if g.oneIn(2) {
		return sweep(x)
	}
	return g.counted(g.between(1, 3), []*ir.Value{x}, func(p []*ir.Value) []*ir.Value { return []*ir.Value{sweep(p[1])} })[1]
}

// shifted moves x by one place along an axis: rolled around, with its edge repeated, or padded with zeros.
func (g *generator) shifted(x *ir.Value, axis int, isPeriodic bool) *ir.Value {
	size := x.Shape[axis]
	part := func(x *ir.Value, start, limit int) *ir.Value {
		return g.SliceAxis(x, axis, ir.Static(start), ir.Static(limit))
	}
	switch {
	case isPeriodic:
		cut := choose(g, 1, size-1)
		return g.Concat(axis, part(x, cut, size), part(x, 0, cut))
	case g.oneIn(2):
		return g.Concat(axis, part(x, 0, 1), part(x, 0, size-1))
	}
	padding := g.sizes(x.Rank(), 0)
	padding[axis] = ir.Static(1)
	start := choose(g, 0, 2)
	return part(g.Pad(x, g.Float(x.DType, 0), padding, padding, nil), start, start+size)
}
