package tile

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

// A staging reduces the blocks of rows whose tiles do not line up with blocks, as when a row spans
// axes that cannot be merged. A task computes the tiles that cover a few blocks into scratch
// memory, and reduces the blocks from there. A tile on the border of two tasks is computed by both.
//
// It also serves rows so long that the results of their blocks would take much memory. A task
// then goes through a whole block of blocks, a window at a time, and reduces their results.
type staging struct {
	*pass
	reduced side
	sums    []stagedSum
	// A row has so many elements. A task takes taskLength of them, and stages a window of them in room for pitch.
	length, taskLength, window, pitch int
	deep                              bool
	keptTiles                         int
}

// A stagedSum is one reduction, with the ports of its operand and of its blocks' results.
type stagedSum struct {
	*folder
	operand, results int
	// perBlock is the bytes between the results of two parts.
	perPart int
}

// newStaging makes each of partials take one result for each block, or if deep is set for each block of blocks.
func newStaging(isa kernel.ISA, j job, down, deep bool, partials []store) *staging {
	const rowsAcross, tilesPerWindow = 32, 8
	// The kept side has one axis in its box, along which the results are adjacent.
	kept := chunked(innermost(j.kept), 1)
	if down {
		kept = chunked(innermost(j.kept), rowsAcross)
	}
	kept.outer = j.kept[:max(len(j.kept)-1, 0)]
	s := &staging{reduced: cut(j.reduced, j.capacity()/kept.extent()), length: count(j.reduced), keptTiles: kept.tiles()}
	s.window = kernel.CeilDiv(tilesPerWindow*s.reduced.extent(), blockLength) * blockLength
	s.pitch = s.window + 2*s.reduced.extent()
	s.taskLength = s.window
	s.deep = deep
	if deep {
		s.taskLength = blockLength * blockLength
	}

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
	keptTile, first := i/rowTasks, i%rowTasks*s.taskLength
	end := min(first+s.taskLength, s.length)

	var f frame
	indices := s.enter(&f, t)
	s.seek(&f, indices, keptTile*s.reduced.tiles())
	rows, cols := s.extents(indices)
	if s.down {
		rows = cols
	}
	blocks := kernel.CeilDiv(end-first, blockLength)
	operands, totals := t.Buffers(len(s.sums)), t.Buffers(len(s.sums))
	for k, sum := range s.sums {
		operands[k] = t.Scratch(rows * s.pitch * sum.size)
		totals[k] = t.Scratch(blocks * rows * sum.size)
	}
	spare := raw.Pointer(t.Scratch(blockLength * len(raw.Bytes([]element{{}}))))
	for start := first; start < end; start += s.window {
		t.Poll()
		stop := min(start+s.window, end)
		skipped := s.stage(t, &f, indices, operands, keptTile, start, stop)
		for k, sum := range s.sums {
			for at := start; at < stop; at += blockLength {
				block := matrix{raw.Pointer(operands[k][(skipped+at-start)*sum.size:]), s.pitch * sum.size}
				total := raw.Pointer(totals[k][(at-first)/blockLength*rows*sum.size:])
				sum.across(total, block, block, spare, rows, min(blockLength, stop-at))
			}
		}
	}

	for k, sum := range s.sums {
		results := matrix{f.at(&operand{cursor: (firstPort + sum.results) * cursorSize}), sum.perPart}
		byBlock := matrix{raw.Pointer(totals[k]), rows * sum.size}
		if s.deep {
			sum.down(results.row(first/s.taskLength), byBlock, byBlock, blocks, rows)
			continue
		}
		for b := range blocks {
			strided.Move(results.row(first/blockLength+b), byBlock.row(b), byBlock.pitch)
		}
	}
}

// stage computes the tiles that cover a range of each row, and returns the number of elements that come before it.
func (s *staging) stage(t *kernel.Thread, f *frame, indices []int, operands [][]byte, keptTile, start, stop int) (skipped int) {
	firstTile, skipped := s.reduced.tileAt(start)
	lastTile, _ := s.reduced.tileAt(stop - 1)
	s.locate(f, t)
	s.seek(f, indices, keptTile*s.reduced.tiles()+firstTile)
	for k, sum := range s.sums {
		s.cursors(f)[sum.operand] = address(operands[k])
	}
	s.walk(f, indices, lastTile-firstTile+1)
	return skipped
}
