package tile

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// A staging reduces the blocks of rows whose tiles do not line up with blocks, as when a row spans
// axes that cannot be merged. A task computes the tiles that cover a few blocks into scratch
// memory, and reduces the blocks from there. A tile on the border of two tasks is computed by both.
type staging struct {
	*pass
	reduced side
	sums    []stagedSum
	// A row has so many elements. A task takes taskLength of them, and has room for pitch.
	length, taskLength, pitch int
	keptTiles                 int
}

// A stagedSum is one reduction, with the ports of its operand and of its blocks' results.
type stagedSum struct {
	*folder
	operand, results int
	// perBlock is the bytes between the results of two blocks.
	perBlock int
}

// newStaging makes each of partials take one result for each block.
func newStaging(isa kernel.ISA, j job, down bool, partials []store) *staging {
	const rowsAcross, tilesPerTask = 32, 8
	// The kept side has one axis in its box, along which the results are adjacent.
	kept := chunked(innermost(j.kept), 1)
	if down {
		kept = chunked(innermost(j.kept), rowsAcross)
	}
	kept.outer = j.kept[:max(len(j.kept)-1, 0)]
	s := &staging{reduced: cut(j.reduced, j.capacity()/kept.extent()), length: count(j.reduced), keptTiles: kept.tiles()}
	s.taskLength = kernel.CeilDiv(tilesPerTask*s.reduced.extent(), blockLength) * blockLength
	s.pitch = s.taskLength + 2*s.reduced.extent()

	rank := len(partials[0].view.strides)
	strides := denseStrides(j.reduced, rank)
	if len(j.kept) > 0 {
		strides[innermost(j.kept).ID] = s.pitch
	}
	stores := make([]store, len(partials))
	for i, partial := range partials {
		stores[i] = store{partial.node.args[0], &view{space: staged, strides: strides}}
	}
	t := tiling{rows: kept, cols: s.reduced}
	if down {
		t = tiling{rows: s.reduced, cols: kept, down: true}
	}
	c := compilePass(isa, t, stores, nil)
	for i, partial := range partials {
		operand := slices.IndexFunc(c.m.ports, func(u use) bool { return u.view == stores[i].view })
		size := partial.node.dtype.Size()
		s.sums = append(s.sums, stagedSum{newFolder(isa, partial.node), operand, len(c.m.ports), partial.view.strides[rank-1] * size})
		c.port(partial.view, size)
	}
	s.pass = c.pass()
	return s
}

func (s *staging) run() func(*kernel.Thread) {
	tasks, task := s.keptTiles*kernel.CeilDiv(s.length, s.taskLength), s.task
	return func(t *kernel.Thread) { t.Parallel(tasks, task) }
}

func (s *staging) task(t *kernel.Thread, i int) {
	rowTasks := kernel.CeilDiv(s.length, s.taskLength)
	first := i % rowTasks * s.taskLength
	end := min(first+s.taskLength, s.length)
	firstTile, skipped := s.reduced.tileAt(first)
	lastTile, _ := s.reduced.tileAt(end - 1)

	var f frame
	indices := s.enter(&f, t)
	s.seek(&f, indices, i/rowTasks*s.reduced.tiles()+firstTile)
	rows, cols := s.extents(indices)
	if s.down {
		rows = cols
	}
	cursors, operands := s.cursors(&f), t.Buffers(len(s.sums))
	for k, sum := range s.sums {
		operands[k] = t.Scratch(rows * s.pitch * sum.size)
		cursors[sum.operand] = address(operands[k])
	}
	s.walk(&f, indices, lastTile-firstTile+1)

	for k, sum := range s.sums {
		results := f.at(&operand{cursor: (firstPort + sum.results) * cursorSize})
		spare := raw.Pointer(t.Scratch(blockLength * sum.size))
		for at := first; at < end; at += blockLength {
			block := matrix{raw.Pointer(operands[k][(skipped+at-first)*sum.size:]), s.pitch * sum.size}
			sum.across(unsafe.Add(results, at/blockLength*sum.perBlock), block, block, spare, rows, min(blockLength, end-at))
		}
	}
}
