package tile

import (
	"cmp"
	"math"
	"slices"

	"github.com/amber/amber/internal/kernel"
)

type axis = kernel.Axis

// noAxis is one that no view moves along.
var noAxis = axis{Size: 1, ID: -1}

func axesOf(shape []int) []axis { return kernel.AppendAxes(make([]axis, 0, len(shape)), shape) }

func count(axes []axis) int {
	n := 1
	for _, a := range axes {
		n *= a.Size
	}
	return n
}

func innermost(axes []axis) axis {
	if len(axes) == 0 {
		return noAxis
	}
	return axes[len(axes)-1]
}

// A use is a view, with the size of its elements.
type use struct {
	*view
	size int
}

// usesOf lists the views that are stored to, and then those that are read.
func usesOf(stores []store) []use {
	uses := make([]use, 0, 8)
	for _, s := range stores {
		uses = append(uses, use{s.view, s.node.dtype.Size()})
	}
	for _, n := range reachable(stores) {
		if n.view != nil {
			uses = append(uses, use{n.view, n.dtype.Size()})
		}
	}
	return uses
}

// footprint returns the bytes of memory that the view touches.
func (u use) footprint(axes []axis) int {
	if u.space == numbers {
		return 0
	}
	bytes := u.size
	for _, a := range axes {
		if u.stride(a) != 0 {
			bytes *= a.Size
		}
	}
	return bytes
}

// heaviest returns the first of the views that touch the most memory.
func heaviest(uses []use, axes []axis) use {
	return slices.MaxFunc(uses, func(a, b use) int { return cmp.Compare(a.footprint(axes), b.footprint(axes)) })
}

// spread orders axes by how far apart their elements lie; one that the view ignores comes last.
func (v *view) spread(a axis) int {
	if v.stride(a) == 0 {
		return math.MaxInt
	}
	return abs(v.stride(a))
}

// inOrderOf returns the axes in the order in which v has them in memory.
func inOrderOf(v *view, axes []axis) []axis {
	axes = slices.Clone(axes)
	slices.SortStableFunc(axes, func(a, b axis) int { return cmp.Compare(v.spread(b), v.spread(a)) })
	return axes
}

// merged returns the fewest axes that describe every use, in the place of the given ones.
func merged(axes []axis, uses []use) []axis {
	views := make([][]int, 0, 16)
	for _, u := range uses {
		views = append(views, u.strides)
	}
	return kernel.MergeAxes(axes, views...)
}

// A side is the rows or the columns of a tiling. A tile takes one index of each
// outer axis, and a box: a chunk of the next axis, and the whole of those after it.
type side struct {
	outer, box []axis
	// chunks counts those of box[0], of which the last has size rest.
	chunks, rest int
}

// whole returns the side whose box is everything.
func whole(axes []axis) side {
	if len(axes) == 0 {
		axes = []axis{noAxis}
	}
	return side{box: axes, chunks: 1, rest: axes[0].Size}
}

// cut returns a side whose box has about want elements. A box of several axes
// makes some view irregular, which costs a copy, so it settles for a quarter.
func cut(axes []axis, want int) side {
	if len(axes) == 0 {
		return whole(nil)
	}
	first := len(axes) - 1
	for first > 0 && count(axes[first:])*4 < want {
		first--
	}
	size, chunk := axes[first].Size, max(want/count(axes[first+1:]), 1)
	if size <= chunk+chunk/4 {
		chunk = size
	}
	s := chunked(axes[first], chunk)
	s.outer = axes[:first]
	s.box = append(s.box, axes[first+1:]...)
	return s
}

// chunked returns the side whose box is exactly so many indices of an axis, or all if it has fewer.
func chunked(a axis, chunk int) side {
	chunk = min(chunk, a.Size)
	chunks := kernel.CeilDiv(a.Size, chunk)
	return side{box: []axis{{Size: chunk, ID: a.ID}}, chunks: chunks, rest: a.Size - (chunks-1)*chunk}
}

// tileAt returns the tile that holds element k, in row-major order, and the number of elements before it in that tile.
func (s side) tileAt(k int) (tile, within int) {
	extent := s.extent()
	perOuter := (s.chunks-1)*extent + s.lastExtent()
	return k/perOuter*s.chunks + k%perOuter/extent, k % perOuter % extent
}

func (s side) lastExtent() int { return s.rest * count(s.box[1:]) }

func (s side) extent() int { return count(s.box) }
func (s side) tiles() int  { return count(s.outer) * s.chunks }

// lastBox returns the box of the last chunk.
func (s side) lastBox() []axis {
	return append([]axis{{Size: s.rest, ID: s.box[0].ID}}, s.box[1:]...)
}

// A tiling sees an index space as a grid of matrices.
type tiling struct {
	rows, cols side
	// down says that reductions run over the rows of a tile, rather than across its columns.
	down bool
	// runTiles is the number of tiles that go into one partial result of a long row.
	runTiles int
}

const (
	// slotBytes is the size of a value's tile. Half a dozen fit in the smallest L1 cache.
	slotBytes = 4 << 10
	// fewColumns is the width below which a loop for each row costs more than spreading values out to whole tiles.
	fewColumns = 8
	// stripColumns is the width of a tile that needs many rows.
	stripColumns = 64
	// manyTiles is the number over which it pays to plan a copy element by element.
	manyTiles = 8
)

// capacity returns the number of elements in a tile.
func capacity(stores []store) int {
	size := 1
	for _, n := range reachable(stores) {
		if n.kind != kernel.Literal {
			size = max(size, n.dtype.Size())
		}
	}
	return slotBytes / size
}

// pointwiseTiling follows the heaviest view, and makes tiles tall if another runs across it.
func pointwiseTiling(axes []axis, stores []store) tiling {
	uses := usesOf(stores)
	axes = merged(inOrderOf(heaviest(uses, axes).view, axes), uses)
	room := capacity(stores)
	if len(axes) < 2 {
		return tiling{rows: whole(nil), cols: cut(axes, room)}
	}
	rows, columns, width := axes[:len(axes)-1], innermost(axes), room
	for _, u := range uses {
		if densest := innermost(inOrderOf(u.view, axes)); u.space != numbers && densest != columns && u.stride(columns) != 0 {
			at := slices.Index(rows, densest)
			rows = append(slices.Concat(rows[:at], rows[at+1:]), densest)
			width = max(stripColumns, room/densest.Size)
			break
		}
	}
	cols := cut([]axis{columns}, width)
	return tiling{rows: cut(rows, room/cols.extent()), cols: cols}
}
