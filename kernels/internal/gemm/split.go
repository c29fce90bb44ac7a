package gemm

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/tile"
)

// inParts returns the Run of a product whose depth is split, and the size of
// Thread.Shared. Each part's sums go there, and are then added in order.
func (p *product) inParts(reserved int) (run func(*kernel.Thread), shared int) {
	size, sums := p.set.Sum.Size(), p.batches*p.rows*p.cols
	partBytes := raw.RoundUp(sums * size)
	at := func(t *kernel.Thread, part, sum int) unsafe.Pointer {
		return unsafe.Pointer(&t.Shared[reserved+part*partBytes+sum*size])
	}
	tasks, add := p.tasks(), tile.Loop(p.env.ISA, ir.OpAdd, nil, p.set.Sum)
	task := func(t *kernel.Thread, i int) {
		batches, rows, cols := p.share(i % tasks)
		for batch := batches.first; batch < batches.end(); batch++ {
			s := pass{batch: batch, rows: rows, cols: cols, sumStride: p.cols * size}
			s.sums = at(t, i/tasks, (batch*p.rows+rows.first)*p.cols+cols.first)
			p.passes(t, &s, span{0, p.depth}.part(i/tasks*p.partDepth, p.partDepth))
		}
	}
	return func(t *kernel.Thread) {
		t.Parallel(p.parts()*tasks, task)
		for part := 1; part < p.parts(); part++ {
			add(at(t, 0, 0), at(t, 0, 0), at(t, part, 0), nil, sums)
		}
		for batch := range p.batches {
			p.finisher.Finish(t, at(t, 0, batch*p.rows*p.cols), batch, 0, p.rows, 0, p.cols)
		}
	}, reserved + p.parts()*partBytes
}

func (p *product) parts() int { return kernel.CeilDiv(p.depth, p.partDepth) }
