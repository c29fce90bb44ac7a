package gemm

import (
	"strconv"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
)

// A product is a contraction made ready to run, with Lhs as A and Rhs as B.
type product struct {
	env                        *kernel.Env
	set                        *micro.Set
	batches, rows, cols, depth int
	// partDepth is less than depth if the product is summed in parts.
	partDepth int
	a         strips
	b         *panels
	finisher  *Finisher
	blocking
}

// strips is the operand A: rows that each consist of segments of adjacent elements.
type strips struct {
	Operand
	batch, rows walk
	// segments finds the starts of a row's segments, each of that many elements.
	segments walk
	segment  int
	// copied is set if the rows must go through reader. Then they have one segment.
	copied bool
	reader *reader
}

func newProduct(env *kernel.Env, c *Contraction) *product {
	p := &product{
		env: env, set: c.routines(env.ISA),
		batches: count(c.Batch), rows: count(c.Rows), cols: count(c.Cols), depth: count(c.Depth),
		a: strips{Operand: c.Lhs, batch: inLhs(c.Batch), rows: inLhs(c.Rows)},
	}
	p.b = newPanels(env.ISA, c, p.set, c.packsOnce())
	if p.partDepth = p.depth; c.inParts {
		p.partDepth = partDepth
	}
	p.finisher = NewFinisher(env, c.Epilogue, c.Sum, Layout{inResult(c.Batch), inResult(c.Rows), inResult(c.Cols)}, !c.inParts)

	depth := inLhs(c.Depth)
	p.a.segments, p.a.segment = depth, 1
	if depth.last().stride == 1 {
		p.a.segments, p.a.segment = depth.outer(), depth.last().size
	}
	// Short segments slow every panel a little, and a copy costs the same for any number of them.
	scattered := p.a.segment < p.depth && (p.b.packing == alongDepth || p.a.segment < 3 && p.b.count > 2)
	if p.a.copied = scattered || p.a.DType != p.set.Operand || p.a.segment%p.b.step != 0; p.a.copied {
		p.a.segment = p.depth
	}
	p.blocking = p.chooseBlocking()
	if c.inParts {
		p.finisher.Bind(p.cols)
	} else {
		p.finisher.Bind(p.taskCols)
	}
	if p.a.copied {
		p.a.reader = newReader(env.ISA, p.set.Operand, p.a.DType, p.a.rows, depth, p.copyStride())
	}
	return p
}

// copyStride returns the stride of a copy of A. Whole rows are adjacent, so that they
// convert in one run, unless that would put them all in a few sets of the cache.
func (p *product) copyStride() int {
	size := p.set.Operand.Size()
	if p.passDepth == p.depth && p.depth*size%(8*raw.CacheLine) != 0 {
		return p.b.grouped(p.depth)
	}
	return OddLines(p.passDepth*size) / size
}

// OddLines rounds a size up to an odd number of cache lines: rows that far apart fall in different sets.
func OddLines(size int) int { return (kernel.CeilDiv(size, raw.CacheLine) | 1) * raw.CacheLine }

func (p *product) kernel(c *Contraction) kernel.Kernel {
	k := kernel.Kernel{Name: c.name(p.b.packing.String()), Forms: p.finisher.Forms()}
	if p.b.packing == prepacked {
		k.Forms = append(k.Forms, p.b.form(p.batches, p.cols, p.depth))
	}
	switch tasks := p.tasks(); {
	case p.partDepth < p.depth:
		k.Name += ", in " + strconv.Itoa(p.parts()) + " parts"
		k.Run, k.Shared = p.inParts(c.Reserved)
	case tasks > 1:
		task := func(t *kernel.Thread, i int) {
			batches, rows, cols := p.share(i)
			p.run(t, batches, rows, cols)
		}
		k.Run = func(t *kernel.Thread) { t.Parallel(tasks, task) }
	default:
		k.Run = func(t *kernel.Thread) { p.run(t, span{0, p.batches}, span{0, p.rows}, span{0, p.cols}) }
	}
	return k
}

// share returns the part of the result that is a task's.
func (p *product) share(task int) (batches, rows, cols span) {
	grid := p.rowTasks * p.colTasks
	batch, cell := task/grid, task%grid
	row, col := cell%p.rowTasks, cell/p.rowTasks
	if p.rowsOuter {
		row, col = cell/p.colTasks, cell%p.colTasks
	}
	return span{0, p.batches}.part(batch*p.taskBatches, p.taskBatches), span{0, p.rows}.part(row*p.taskRows, p.taskRows),
		span{0, p.cols}.part(col*p.taskCols, p.taskCols)
}
