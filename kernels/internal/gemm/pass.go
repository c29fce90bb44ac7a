package gemm

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
)

// A pass is the work of a task over one range of the depth.
type pass struct {
	batch          int
	rows, cols, ks span
	// first is set if the sums start from zero, and last if the epilogue follows.
	first, last bool
	// sums is where the sums wait for the epilogue, unless the finisher is direct.
	sums      unsafe.Pointer
	sumStride int
}

// run computes a part of the result over the whole depth.
func (p *product) run(t *kernel.Thread, batches, rows, cols span) {
	s := pass{rows: rows, cols: cols}
	if !p.finisher.Direct() {
		waiting := p.chunkRows
		if p.severalPasses() {
			waiting = rows.n
		}
		s.sumStride = p.taskCols * p.set.Sum.Size()
		s.sums = raw.Pointer(t.Scratch(waiting * s.sumStride))
	}
	for s.batch = batches.first; s.batch < batches.end(); s.batch++ {
		p.passes(t, &s, span{0, p.depth})
	}
}

// passes cuts a range of the depth into passes, each over whole segments of A or within one.
func (p *product) passes(t *kernel.Thread, s *pass, depth span) {
	mark := t.Mark()
	for k := depth.first; k < depth.end(); k = s.ks.end() {
		s.ks = depth.part(k, p.passDepth)
		if p.b.packing == inPlace {
			s.ks.n = p.b.depth.run(k, s.ks.n)
		}
		if segment := p.a.segment; segment < p.depth {
			if into := k % segment; into > 0 || s.ks.n < segment {
				s.ks.n = min(s.ks.n, segment-into)
			} else {
				s.ks.n -= s.ks.n % segment
			}
		}
		s.first, s.last = k == depth.first, s.ks.n == p.depth-k && depth.first == 0
		p.pass(t, s)
		t.Release(mark)
	}
}

func (p *product) pass(t *kernel.Thread, s *pass) {
	panels := p.b.macroPanel(t, s.batch, s.ks, s.cols)
	mark := t.Mark()
	for row := s.rows.first; row < s.rows.end(); row += p.chunkRows {
		chunk, sums := s.rows.part(row, p.chunkRows), s.sums
		if p.severalPasses() {
			sums = unsafe.Add(sums, (row-s.rows.first)*s.sumStride)
		}
		var block micro.Block
		p.aimA(t, &block, s, chunk)
		if sums != nil {
			block.Dst, block.DstStride = sums, s.sumStride
		} else {
			p.finisher.Output(t, &block.Result, s.batch, row, s.cols.first)
		}
		p.multiply(t, &block, s, row, &panels)
		if s.last {
			p.finisher.Finish(t, sums, s.batch, row, chunk.n, s.cols.first, s.cols.n)
		}
		t.Release(mark)
	}
}

// aimA points a block at a chunk of A.
func (p *product) aimA(t *kernel.Thread, block *micro.Block, s *pass, chunk span) {
	a, size := &p.a, p.set.Operand.Size()
	block.A, block.Rows = a.At(t, a.batch.offset(s.batch)), chunk.n
	block.Depth, block.SegmentCount = s.ks.n, 1
	if s.ks.n > a.segment {
		block.Depth, block.SegmentCount = a.segment, s.ks.n/a.segment
	}
	offsets := Ints(t, chunk.n+block.SegmentCount)
	rows, segments := offsets[:chunk.n], offsets[chunk.n:]
	block.RowOffsets, block.Segments = &rows[0], &segments[0]
	switch {
	case a.copied:
		copied := raw.Pointer(t.Scratch(chunk.n * a.reader.stride * size))
		a.reader.read(t, copied, block.A, chunk, s.ks)
		walk{{chunk.n, a.reader.stride}}.list(rows, 0, size)
		block.A, segments[0] = copied, 0
	case a.segment == p.depth:
		a.rows.list(rows, chunk.first, size)
		segments[0] = s.ks.first * size
	default:
		a.rows.list(rows, chunk.first, size)
		a.segments.list(segments, s.ks.first/a.segment, size)
		segments[0] += s.ks.first % a.segment * size
	}
	if p.b.step > 1 {
		block.Depth = kernel.CeilDiv(block.Depth, p.b.step)
	}
}

// byVectors reports whether so few rows are best taken one by one: a tile would need its panel widened first.
func (p *product) byVectors(rows int) bool {
	return p.b.vector != nil && (rows == 1 || rows == 2 && p.b.widen != nil)
}

// multiplyVectors takes each row of a block through the whole panels, and returns their number.
func (p *product) multiplyVectors(t *kernel.Thread, block *micro.Block, s *pass, row int, panels *macroPanel) int {
	b, a, dst, whole := p.b, block.A, block.Dst, s.cols.n/p.b.width
	block.BStride, block.PanelStride, block.PanelWidth = b.step*b.width*b.stored.Size(), panels.panelStride, b.width
	if b.packing == inPlace {
		block.BStride = panels.rowStride
	}
	for panel := 0; panel < whole; {
		t.Poll()
		n, col := min(whole-panel, micro.VectorPanels), panel*b.width
		if whole-panel == micro.VectorPanels+1 {
			n-- // one panel alone is slow
		}
		block.Cols, block.B = n*b.width, unsafe.Add(panels.first, panel*panels.panelStride)
		for i, offset := range unsafe.Slice(block.RowOffsets, block.Rows) {
			block.A, block.Dst = unsafe.Add(a, offset+*block.Segments), unsafe.Add(dst, i*block.DstStride+col*p.set.Sum.Size())
			if s.last {
				p.finisher.Fuse(t, &block.Result, s.batch, row+i, s.cols.first+col)
			}
			b.vector.Run(block)
		}
		panel += n
	}
	block.A = a
	return whole
}

// multiplyTransposed takes a block through columns of B that lie along the depth.
func (p *product) multiplyTransposed(t *kernel.Thread, block *micro.Block, s *pass, row int, panels *macroPanel) {
	dst := block.Dst
	block.A = unsafe.Add(block.A, *block.Segments)
	block.BStride = panels.rowStride
	// Short columns are read across, which a CPU cannot predict. If they are adjacent, they are prefetched in order.
	if block.BStride == s.ks.n*p.b.DType.Size() && block.BStride <= 2*narrowBytes {
		block.AheadStep = raw.CacheLine
	}
	width := RoundUp(kernel.CeilDiv(chunkBytes, s.ks.n*p.set.Sum.Size()), p.b.width) // which stays in L2 for the next rows
	for col := 0; col < s.cols.n; col += width {
		t.Poll()
		block.Cols = min(width, s.cols.n-col)
		block.B = unsafe.Add(panels.first, col*panels.rowStride)
		block.Dst = unsafe.Add(dst, col*p.set.Sum.Size())
		block.Ahead = uintptr(block.B) + uintptr(transposedWidth*block.BStride)
		if s.last {
			p.finisher.Fuse(t, &block.Result, s.batch, row, s.cols.first+col)
		}
		p.b.vector.Run(block)
	}
}

// multiply takes a chunk of A through the panels.
func (p *product) multiply(t *kernel.Thread, block *micro.Block, s *pass, row int, panels *macroPanel) {
	b, dst, size, i := p.b, block.Dst, p.set.Sum.Size(), 0
	if !s.first {
		block.Resume = 1
	}
	if b.packing == alongDepth {
		p.multiplyTransposed(t, block, s, row, panels)
		return
	}
	if p.byVectors(block.Rows) && block.SegmentCount == 1 {
		i = p.multiplyVectors(t, block, s, row, panels)
	}
	col := i * b.width
	var wide unsafe.Pointer
	if b.widen != nil && col < s.cols.n {
		wide = b.scratch(t, b.grouped(s.ks.n)*b.rowBytes)
	}
	for ; col < s.cols.n; i, col = i+1, col+b.width {
		t.Poll()
		block.Cols, block.Dst = min(b.width, s.cols.n-col), unsafe.Add(dst, col*size)
		block.B, block.BStride = unsafe.Add(panels.first, i*panels.panelStride), panels.rowStride
		if panels.ragged != nil && col+b.width > s.cols.n {
			block.B, block.BStride = panels.ragged, b.rowBytes
		}
		block.Ahead, block.AheadStep = uintptr(block.A), 0
		if b.packing == prepacked && row == s.rows.first && block.Rows > micro.TileRows {
			p.fetchNext(block, s, col+b.width >= s.cols.n, panels)
		}
		if b.packing == inPlace && p.isNarrow() && panels.rowStride == s.cols.n*size {
			// Each panel fetches a part of the next pass, in the order of memory, which is the fastest.
			block.Lead, block.LeadStep = uintptr(panels.first)+uintptr(s.ks.n*(panels.rowStride+i*b.rowBytes)), b.rowBytes
		}
		if wide != nil {
			b.widen(wide, block.B, nil, nil, b.grouped(s.ks.n)*b.width)
			block.B = wide
		}
		if s.last {
			p.finisher.Fuse(t, &block.Result, s.batch, row, s.cols.first+col)
		}
		p.set.Multiply.Run(block)
	}
}

// fetchNext has a block prefetch the weights that its thread is likely to need next.
func (p *product) fetchNext(block *micro.Block, s *pass, lastPanel bool, panels *macroPanel) {
	storedRow := p.b.width * p.b.stored.Size()
	switch {
	case !lastPanel:
		block.Ahead = uintptr(block.B) + uintptr(panels.panelStride)
	case !s.last:
		block.Ahead = uintptr(panels.first) + uintptr(s.ks.n*storedRow)
	default:
		block.Ahead = uintptr(block.B) + uintptr(panels.panelStride-s.ks.first*storedRow)
	}
	block.AheadStep = min(kernel.CeilDiv(4*p.b.step*storedRow, kernel.CeilDiv(block.Rows, micro.TileRows)), raw.CacheLine)
}
