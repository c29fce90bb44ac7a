// Package window holds the kernels of reduce_window and select_and_scatter.
//
// Both work on a tile of window positions at a time. For each tap, which is a
// place within the window, what those positions see is a strided box of the
// input. Taking the taps in order keeps each window's order, with vectors across windows.
package window

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

const (
	// tileLen is the most positions in a tile, whose buffers should stay in the first-level cache.
	tileLen = 2048
	// tileAxes is the most axes that a tile extends along.
	tileAxes = 3
	// workPerTask is the least number of elements that a task combines.
	workPerTask = 1 << 15
)

// An axis describes the sliding along one axis of the input.
type axis struct {
	size, positions, taps                   int
	stride, low, inputDilation, tapDilation int
	// inputStride and tileStride are the elements between two indices of the input, and of a tile.
	inputStride, tileStride int
	// The positions at which a tap sees an element are period apart, and see elements advance apart.
	period, advance int
	// chunk is a tile's extent, and slot says which of the tile's axes this is, or is -1.
	chunk, slot int
}

// isPlain reports whether each window holds just the element at its own index.
func (a *axis) isPlain() bool {
	return a.taps == 1 && a.stride == 1 && a.low == 0 && a.inputDilation == 1 && a.positions == a.size
}

// see returns the first of the positions in [from, end) where the tap is on an element, their number, and that element's index.
func (a *axis) see(tap, from, end int) (first, count, index int) {
	origin := tap*a.tapDilation - a.low
	span := (a.size-1)*a.inputDilation - origin
	if a.size == 0 || span < 0 {
		return 0, 0, 0
	}
	first, end = max(from, kernel.CeilDiv(max(-origin, 0), a.stride)), min(end, span/a.stride+1)
	for ; first < end; first++ {
		if at := origin + first*a.stride; at%a.inputDilation == 0 {
			return first, kernel.CeilDiv(end-first, a.period), at / a.inputDilation
		}
	}
	return 0, 0, 0
}

// A grid divides the positions of a window into tiles, each of which is adjacent in the result.
type grid struct {
	axes []axis
	// tileStep and inputStep are the elements between neighbours on each axis of a box.
	tileStep, inputStep [tileAxes]int
	tileLen, tiles      int
	tilesPerTask        int
}

// axesOf describes a window's axes. Plain neighbours are one.
func axesOf(w *ir.Window, input, positions []int) (axes []axis) {
	for i, inputStride := range kernel.RowMajor(input) {
		common := strided.GCD(w.Strides[i], w.InputDilation[i])
		a := axis{
			size: input[i], positions: positions[i], taps: w.Shape[i], inputStride: inputStride,
			stride: w.Strides[i], low: w.Low[i], inputDilation: w.InputDilation[i], tapDilation: w.WindowDilation[i],
			period: w.InputDilation[i] / common, advance: w.Strides[i] / common, chunk: 1, slot: -1,
		}
		if last := len(axes) - 1; last >= 0 && a.isPlain() && axes[last].isPlain() {
			a.size *= axes[last].size
			a.positions = a.size
			axes = axes[:last]
		}
		axes = append(axes, a)
	}
	return axes
}

// withLongRows joins a short plain last axis, such as an image's colours, to one before it that slides
// by single steps. That is one axis whose taps are as far apart as the short one is long.
func withLongRows(axes []axis) []axis {
	const short = 32
	if len(axes) < 2 {
		return axes
	}
	a, last := axes[len(axes)-2], axes[len(axes)-1]
	inRange := a.tapDilation <= a.size && -a.size <= a.low && a.low <= a.size && a.taps <= a.size // so that nothing overflows
	lastIsShort := last.isPlain() && last.size != 0 && last.size < short
	isDense := a.stride == 1 && a.inputDilation == 1
	if !lastIsShort || !isDense || !inRange {
		return axes
	}
	a.size *= last.size
	a.positions *= last.size
	a.low *= last.size
	a.tapDilation *= last.size
	a.inputStride = 1
	return append(slices.Clone(axes[:len(axes)-2]), a)
}

func newGrid(w *ir.Window, axes []axis) *grid {
	g := &grid{axes: withLongRows(axes), tileLen: 1, tiles: 1}
	slot := tileAxes - 1
	for i := len(g.axes) - 1; i >= 0; i-- {
		a := &g.axes[i]
		if a.positions > 1 && slot >= 0 && g.tiles == 1 {
			pieces := kernel.CeilDiv(a.positions, tileLen/g.tileLen)
			a.chunk, a.slot, a.tileStride = kernel.CeilDiv(a.positions, pieces), slot, g.tileLen
			g.tileStep[slot], g.inputStep[slot] = g.tileLen*a.period, a.inputStride*a.advance
			g.tileLen *= a.chunk
			slot--
		}
		g.tiles *= kernel.CeilDiv(a.positions, a.chunk)
	}
	g.tilesPerTask = max(workPerTask/g.tileLen/ir.Product(w.Shape), 1)
	return g
}

// A tile is a run of count positions, from number first on. Its corner holds their least index on each axis.
type tile struct {
	first, count int
	corner       [ir.MaxRank]int
}

func (g *grid) tasks() int { return kernel.CeilDiv(g.tiles, g.tilesPerTask) }

// eachTile visits the tiles of a task.
func (g *grid) eachTile(task int, visit func(tile)) {
	var tl tile
	for number := task * g.tilesPerTask; number < min(g.tiles, (task+1)*g.tilesPerTask); number++ {
		tl.first, tl.count = 0, 1
		for i, rest, step := len(g.axes)-1, number, 1; i >= 0; i-- {
			a := &g.axes[i]
			pieces := kernel.CeilDiv(a.positions, a.chunk)
			tl.corner[i], rest = rest%pieces*a.chunk, rest/pieces
			tl.first += tl.corner[i] * step
			tl.count *= min(a.chunk, a.positions-tl.corner[i])
			step *= a.positions
		}
		visit(tl)
	}
}

// A box is the part of a tile where one tap is on an element of the input. It may be empty.
type box struct {
	inTile, inInput int
	counts          [tileAxes]int
}

func (b box) len() int { return b.counts[0] * b.counts[1] * b.counts[2] }

// eachTap visits the box of every tap in row-major order.
func (g *grid) eachTap(t *kernel.Thread, tl *tile, visit func(box)) {
	g.descend(t, tl, 0, box{counts: [tileAxes]int{1, 1, 1}}, visit)
}

func (g *grid) descend(t *kernel.Thread, tl *tile, depth int, outer box, visit func(box)) {
	if depth == len(g.axes) {
		t.Poll()
		visit(outer)
		return
	}
	a, from := &g.axes[depth], tl.corner[depth]
	for tap := range a.taps {
		first, count, index := a.see(tap, from, min(from+a.chunk, a.positions))
		b := outer
		b.inInput += index * a.inputStride
		b.inTile += (first - from) * a.tileStride
		b.counts[max(a.slot, 0)] *= count
		g.descend(t, tl, depth+1, b, visit)
	}
}

// A stager copies a box of an input to its place in a buffer the size of a tile.
type stager func(buffer, input []byte, b box)

func (g *grid) stager(isa kernel.ISA, size int) stager {
	block := strided.NewBlock(isa, size, [2]int(g.tileStep[1:]), [2]int(g.inputStep[1:]))
	return func(buffer, input []byte, b box) {
		if b.len() == 0 {
			return
		}
		dst, src := strided.At(buffer, b.inTile*size), strided.At(input, b.inInput*size)
		for i := range b.counts[0] {
			block(unsafe.Add(dst, i*g.tileStep[0]*size), unsafe.Add(src, i*g.inputStep[0]*size), b.counts[1], b.counts[2])
		}
	}
}

// eachRow visits the starts, in the tile and in the input, of the rows along a box's last axis.
func (g *grid) eachRow(b box, visit func(inTile, inInput int)) {
	if b.len() == 0 {
		return
	}
	for i := range b.counts[0] {
		for j := range b.counts[1] {
			visit(b.inTile+i*g.tileStep[0]+j*g.tileStep[1], b.inInput+i*g.inputStep[0]+j*g.inputStep[1])
		}
	}
}
