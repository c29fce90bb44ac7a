package gemm

import (
	"math"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/pool"
	"github.com/amber/amber/kernels/internal/micro"
)

// Nothing in this file moves a bit: a sum that is cut into blocks resumes where it stopped.

// Sizes in bytes, for an L2 of 512 KiB or more.
const (
	// depthBytes is the most of a row of A that one pass takes.
	depthBytes = 4 << 10
	// chunkBytes bounds the rows of A that meet every panel of a task before the next rows do.
	// A task with no more than twice that many has one chunk.
	chunkBytes = 112 << 10
	// macroPanelBytes bounds the panels that several chunks share.
	macroPanelBytes = 512 << 10
	// sumBytes bounds the sums that wait in scratch memory for the epilogue.
	sumBytes = 256 << 10
)

const (
	// streamDepth is the rows of a wide B that are read in place at once: about as many streams as a CPU prefetches.
	streamDepth = 8
	// A B whose rows have up to narrowBytes is narrow, and is read narrowDepth rows at once.
	narrowBytes, narrowDepth = 1 << 10, 32
	// longestTerm is the greatest micro.Set.Step.
	longestTerm = 4
	// mostRowsAtOnce is the tallest A that is worth shallow passes to keep in one chunk.
	mostRowsAtOnce = 224
	// These are the fixed costs of a product of a batch, of a task, and of using other threads.
	productCycles, taskCycles, forkCycles = 150, 300, 4000
)

// blocking says how a product is cut into tasks, and a task into passes over the depth and chunks of rows.
type blocking struct {
	taskBatches, taskRows, taskCols int
	batchTasks, rowTasks, colTasks  int
	// rowsOuter makes adjacent tasks, which one thread tends to get, share their rows and not their columns.
	rowsOuter bool
	passDepth int
	chunkRows int
}

func (b *blocking) tasks() int { return b.batchTasks * b.rowTasks * b.colTasks }

// balanced returns the multiple of unit, near limit or below, that cuts n into equal parts.
func balanced(n, limit, unit int) int {
	return min(n, RoundUp(kernel.CeilDiv(n, kernel.CeilDiv(n, max(limit, 1))), unit))
}

// severalPasses reports whether sums must outlast the chunk that started them.
func (p *product) severalPasses() bool {
	return p.passDepth < p.depth || p.partDepth < p.depth || p.b.packing == inPlace && !p.b.depth.even()
}

func (p *product) isNarrow() bool { return p.cols*p.set.Operand.Size() <= narrowBytes }

// choosePassDepth returns the depth of a pass. If A is read in segments, it is whole ones or a part of one.
func (p *product) choosePassDepth() int {
	limit := depthBytes / p.set.Operand.Size()
	switch {
	case p.b.packing == alongDepth:
		limit *= 4
	case p.b.packing == inPlace && p.b.count > 1 && p.depth*p.b.rowBytes > smallPanel:
		limit = streamDepth * min(p.rows, 4)
		oneCallTakesRow := p.b.vector != nil && p.b.count <= micro.VectorPanels && p.cols%p.b.width == 0
		if p.rows == 1 && oneCallTakesRow {
			limit = p.depth
		} else if p.isNarrow() {
			limit = narrowDepth
		}
	case p.b.packing == prepacked && p.rows == 1 && p.b.vector != nil:
		limit *= 4
	case p.b.widen != nil && p.rows <= rowsWorthPacking:
		limit = 4 * smallPanel / p.b.rowBytes
	case p.b.packing == prepacked && p.b.count*p.b.panelSize > chunkBytes && p.rows <= mostRowsAtOnce:
		limit = min(limit, 2*chunkBytes/p.set.Operand.Size()/p.rows) // one chunk prefetches weights at an even pace
	}
	if segment := p.a.segment; segment <= limit {
		return balanced(p.depth, limit, segment)
	}
	return balanced(p.a.segment, limit, longestTerm)
}

// chooseBlocking tries grids of tasks, and keeps the one that it expects to end first.
func (p *product) chooseBlocking() blocking {
	const plenty = 6 // tasks for each thread
	threads := kernel.CeilDiv(pool.Cores(), p.parts())
	best, least := blocking{}, math.Inf(1)
	p.passDepth = p.choosePassDepth()
	b := blocking{passDepth: p.passDepth, rowsOuter: p.rows*(p.depth+p.cols/2) > p.depth*p.cols}
	for colTasks := 1; b.taskCols != min(p.b.width, p.cols); colTasks = nextCount(colTasks) {
		b.taskCols = min(RoundUp(kernel.CeilDiv(p.cols, colTasks), p.b.width), p.cols)
		b.colTasks, b.taskRows = kernel.CeilDiv(p.cols, b.taskCols), 0
		for rowTasks := 1; b.taskRows != min(micro.TileRows, p.rows); rowTasks = nextCount(rowTasks) {
			b.taskRows = min(RoundUp(kernel.CeilDiv(p.rows, rowTasks), micro.TileRows), p.rows)
			b.rowTasks = kernel.CeilDiv(p.rows, b.taskRows)
			b.chunkRows = p.chooseChunkRows(&b)
			if smallest := b.taskCols <= p.b.width && b.taskRows <= micro.TileRows; !smallest && !p.fits(&b) {
				continue
			}
			if cycles := p.batchUp(&b, threads); cycles < least {
				best, least = b, cycles
			}
			if b.tasks() >= plenty*threads {
				if rowTasks == 1 {
					return best
				}
				break
			}
		}
	}
	return best
}

func (p *product) chooseChunkRows(b *blocking) int {
	passBytes := b.passDepth * p.set.Operand.Size()
	rows := b.taskRows
	if rows > 2*chunkBytes/passBytes {
		rows = chunkBytes / passBytes
	}
	return balanced(b.taskRows, min(rows, sumBytes/p.set.Sum.Size()/b.taskCols), micro.TileRows)
}

// nextCount counts 1, 2, 3, 4, 6, 8, 12, 16, ...
func nextCount(n int) int {
	if n&(n-1) == 0 {
		return n + max(n/2, 1)
	}
	return n / 3 * 4
}

// fits reports whether what a task keeps stays in its cache.
func (p *product) fits(b *blocking) bool {
	size := p.set.Sum.Size()
	keepsPanels := p.b.packing == perTask || b.chunkRows < b.taskRows
	if keepsPanels && p.b.packing != alongDepth && b.taskCols > max(p.b.width, macroPanelBytes/size/b.passDepth) {
		return false
	}
	waiting := b.chunkRows
	if p.severalPasses() && !p.finisher.Direct() {
		waiting = b.taskRows
	}
	return b.taskCols <= 2*sumBytes/size/waiting
}

// batchUp gives tasks as many products of the batch as is best, and returns the cycles that they all take.
func (p *product) batchUp(b *blocking, threads int) float64 {
	one := p.blockCycles(b.taskRows, b.taskCols)
	b.taskBatches = 1
	if whole := one * float64(p.batches); b.rowTasks*b.colTasks == 1 {
		if whole < 2*forkCycles || threads == 1 && whole < 1e6 {
			b.taskBatches, b.batchTasks = p.batches, 1
			return whole
		}
		b.taskBatches = balanced(p.batches, min(int(20*taskCycles/one), p.batches/threads), 1)
	}
	b.batchTasks = kernel.CeilDiv(p.batches, b.taskBatches)
	task := one*float64(b.taskBatches) + taskCycles
	if b.tasks() == 1 {
		return task
	}
	// A thread may start late or be slowed, and the others then wait for a part of its last task.
	const lag = 0.15
	return task*(float64(kernel.CeilDiv(b.tasks(), threads))+lag) + forkCycles
}

// blockCycles estimates the time of one block of one product.
func (p *product) blockCycles(rows, cols int) float64 {
	// Cycles per vector: to fetch from L2 or from beyond, which is partly hidden, and to pack.
	const near, far, pack = 1., 5., 10.
	// Cycles per step of the depth: of one chain, and to start reading a row of B that is not prefetched.
	const latency, newRow = 4., 60.
	perA, perB, perStep, perSum := near, 2*near, 0., 2*near
	if p.a.copied {
		perA = pack
	} else if p.rows*p.depth > macroPanelBytes/p.set.Operand.Size() {
		perA = far
	}
	if p.b.packing == perTask {
		perB = pack
	}
	if (p.b.packing == inPlace || p.b.packing == perTask) && cols < p.cols && p.b.cols.adjacent() {
		perStep = newRow
	} else if p.b.packing == prepacked {
		perStep = latency
	}
	if cols < p.cols {
		perSum = far // whoever reads the result is likely to divide it by rows
	}
	height, vectors, lanes := float64(rows), float64(cols)/float64(p.set.Lanes), float64(p.set.Lanes)
	return float64(p.partDepth)*(height*max(vectors, 1)/2+height/lanes*perA+vectors*perB+perStep) + height*vectors*perSum + productCycles
}
