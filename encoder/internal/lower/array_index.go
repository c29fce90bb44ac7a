package lower

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// Index selects elements as NumPy's integer arrays do. A read clamps an index
// that is out of range, and a write drops it.
type Index struct {
	// Axes are distinct axes of the indexed Array, and Positions hold an integer Array for each. Positions broadcast together.
	Axes      []int
	Positions []Array
	// Place is where the axes of Positions stand in the selection, among the axes that are not indexed.
	Place int
}

// OnAxis returns the Index whose positions take the place of one axis of x.
func (x Array) OnAxis(axis int, positions Array) Index {
	return Index{[]int{x.Axis(axis)}, []Array{positions}, x.Axis(axis)}
}

// scheme returns the index vectors, and how gather and scatter use them.
func (i Index) scheme(x Array) (Array, ir.Indexing) {
	vectors, rank := i.Positions[0], i.Positions[0].Rank()
	if len(i.Positions) > 1 {
		vectors = Stack(-1, Broadcast(i.Positions...)...)
		rank = vectors.Rank() - 1
	}
	collapsed := x.Axes(i.Axes...)
	windows := slices.Delete(ir.Axes(x.Rank()-len(collapsed)+rank), i.Place, i.Place+rank)
	return vectors, ir.Indexing{WindowAxes: windows, CollapsedAxes: collapsed, IndexMap: i.Axes, IndexAxis: rank}
}

// Selection returns the shape of what the index selects.
func (x Array) Selection(i Index) []ir.Size {
	return slices.Insert(ir.Pick(x.Sizes(), ir.Axes(x.Rank(), i.Axes)), i.Place, BroadcastSizes(i.Positions...)...)
}

// Gather reads the selection.
func (x Array) Gather(i Index) Array {
	vectors, scheme := i.scheme(x)
	return x.gather(vectors, scheme)
}

func (x Array) gather(vectors Array, scheme ir.Indexing) Array {
	window := x.Sizes()
	for _, axis := range slices.Concat(scheme.CollapsedAxes, scheme.OperandBatch) {
		window[axis] = x.B.MinSize(window[axis], ir.Static(1))
	}
	return x.of(x.B.Gather(x.Value, vectors.Value, scheme, window))
}

// Take reads the positions on one axis.
func (x Array) Take(axis int, positions Array) Array { return x.Gather(x.OnAxis(axis, positions)) }

// Replace is the way of combining in which an update takes the place of what was there.
const Replace = ir.OpConstant

// Scatter combines updates, broadcast, into the selection by a binary op or Replace.
func (x Array) Scatter(i Index, updates Array, combine ir.Op) Array {
	vectors, scheme := i.scheme(x)
	return x.scatter(vectors, scheme, updates.Expand(x.Selection(i)...), combine)
}

func (x Array) scatter(vectors Array, scheme ir.Indexing, updates Array, combine ir.Op) Array {
	element := ir.TensorOf(x.DType)
	region := x.B.Region([]ir.Type{element, element}, func(p []*ir.Value) []*ir.Value {
		if combine == Replace {
			return p[1:2:2]
		}
		return []*ir.Value{x.B.Op(combine, p...)}
	})
	return x.of(x.B.Scatter(x.Value, vectors.Value, updates.Value, scheme, region))
}

// alongScheme pairs each element of positions with the same place of x, but for one axis.
func (x Array) alongScheme(axis int) ir.Indexing {
	indexed := x.Axes(axis)
	others := ir.Axes(x.Rank(), indexed)
	return ir.Indexing{CollapsedAxes: indexed, OperandBatch: others, IndexBatch: others, IndexMap: indexed, IndexAxis: x.Rank()}
}

// TakeAlong reads an element for each of positions, whose shape is x's on the other axes.
func (x Array) TakeAlong(axis int, positions Array) Array {
	return x.gather(positions, x.alongScheme(axis))
}

// ScatterAlong combines updates into the elements that TakeAlong would read.
func (x Array) ScatterAlong(axis int, positions, updates Array, combine ir.Op) Array {
	return x.scatter(positions, x.alongScheme(axis), updates, combine)
}
