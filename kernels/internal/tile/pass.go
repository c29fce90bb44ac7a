package tile

import (
	"unsafe"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
)

const (
	// longestRun is the tiling.runTiles of reductions that may go in any order, unless that leaves fewer than fewestRuns.
	longestRun, fewestRuns = 32, 16
	// A task has at least leastWork, and at most mostWork unless one run has more. See machine.work for the unit.
	leastWork, mostWork = 100_000, 10_000_000
	// manyTasks is enough to balance the threads.
	manyTasks = 128
)

// reducedSide returns the side that reductions run over.
func (t tiling) reducedSide() side {
	if t.down {
		return t.rows
	}
	return t.cols
}

// runs returns the number of runs in a row.
func (t tiling) runs() int { return kernel.CeilDiv(t.reducedSide().tiles(), t.runTiles) }

// A pass walks a machine over a grid of tiles, in row-major order. The reduced side is the inner one.
type pass struct {
	*machine
	grid []dial
	// rowDial and colDial are the dials that count chunks, and lastRows and lastCols the extents of the last.
	rowDial, colDial   int
	lastRows, lastCols int
	down               bool

	// Each task takes perTask of the units: runs, if rows have any, or else tiles.
	units, perTask           int
	runs, runTiles, rowTiles int
	// perRun is the bytes between the partial results of two runs, for each port.
	perRun []int64
}

// A dial is an axis of the grid.
type dial struct {
	count int
	// step moves each port to the next index, and carry does so while the later dials return to 0.
	step, carry []int64
}

// newPass compiles the stores. Each of partials takes, from a reduction, one result for each run of tiles.
func newPass(isa kernel.ISA, t tiling, stores, partials []store) *pass {
	p := compilePass(isa, t, stores, partials).pass()
	work := int64(p.work)
	if len(partials) > 0 {
		p.runs = t.runs()
		p.runTiles = t.runTiles
		p.rowTiles = t.reducedSide().tiles()
		p.units = p.units / p.rowTiles * p.runs
		work *= int64(min(p.runTiles, p.rowTiles))
		p.perRun = make([]int64, len(p.ports))
		p.steps(p.perRun, axis{ID: len(partials[0].view.strides) - 1}, 1)
	}
	total := work * int64(p.units)
	if p.perTask = p.units; total > 3*leastWork {
		p.perTask = int(min(max(total/manyTasks, leastWork), mostWork)/work) + 1
	}
	return p
}

func compilePass(isa kernel.ISA, t tiling, stores, partials []store) *compiler {
	c := newCompiler(isa, t, append(stores[:len(stores):len(stores)], partials...))
	c.hoists = t.rows.tiles()*t.cols.tiles() > 1
	for _, s := range stores {
		c.store(c.value(s.node), s.view)
	}
	for _, s := range partials {
		c.accumulate(s.node, s.view)
	}
	return c
}

// pass finishes the machine, and lays the grid out. Each tile is a unit.
func (c *compiler) pass() *pass {
	t, isa := c.tiling, c.isa
	p := &pass{machine: c.finish(), down: t.down, units: t.rows.tiles() * t.cols.tiles()}
	p.lastRows, p.lastCols = t.rows.lastExtent(), t.cols.lastExtent()
	p.grid = make([]dial, 0, len(t.rows.outer)+len(t.cols.outer)+2)
	if t.down {
		p.colDial = p.addDials(t.cols)
		p.rowDial = p.addDials(t.rows)
	} else {
		p.rowDial = p.addDials(t.rows)
		p.colDial = p.addDials(t.cols)
	}
	p.fetchAhead(simd.LookupPrefetch(isa), p.units)
	return p
}

// steps gives the bytes that each port moves for n indices of an axis.
func (m *machine) steps(steps []int64, a axis, n int) {
	for i, port := range m.ports {
		steps[i] = int64(port.stride(a) * n * port.size)
	}
}

// addDials returns the position of the side's last dial, which counts its chunks.
func (p *pass) addDials(s side) int {
	for _, a := range s.outer {
		p.addDial(a.Size, a, 1)
	}
	p.addDial(s.chunks, s.box[0], s.box[0].Size)
	return len(p.grid) - 1
}

// addDial adds a dial that takes count steps, each of n indices of an axis.
func (p *pass) addDial(count int, a axis, n int) {
	moves := make([]int64, 2*len(p.ports))
	d := dial{count, moves[:len(p.ports)], moves[len(p.ports):]}
	p.steps(d.step, a, n)
	copy(d.carry, d.step)
	for _, outer := range p.grid {
		move(outer.carry, d.step, 1-count)
	}
	p.grid = append(p.grid, d)
}

func (p *pass) bind() func(*kernel.Thread) {
	switch tasks := (p.units + p.perTask - 1) / p.perTask; {
	case p.units == 1 && p.runs == 0:
		return p.runOnly
	case tasks == 1:
		return func(t *kernel.Thread) { p.task(t, 0) }
	default:
		task := p.task
		return func(t *kernel.Thread) { t.Parallel(tasks, task) }
	}
}

// runOnly runs a grid of one tile.
func (p *pass) runOnly(t *kernel.Thread) {
	var f frame
	p.start(&f, t, 0)
	p.locate(&f, t)
	f.run(p.each)
}

// enter readies a frame at the first tile, and returns room for the indices of the dials.
func (p *pass) enter(f *frame, t *kernel.Thread) (indices []int) {
	p.start(f, t, len(p.grid))
	p.locate(f, t)
	f.run(p.once)
	return unsafe.Slice((*int)(unsafe.Add(f.memory, p.memory)), len(p.grid))
}

func (p *pass) task(t *kernel.Thread, i int) {
	var f frame
	indices := p.enter(&f, t)
	first, end := i*p.perTask, min((i+1)*p.perTask, p.units)
	if p.runs == 0 {
		p.seek(&f, indices, first)
		p.walk(&f, indices, end-first)
		return
	}
	for unit := first; unit < end; unit++ {
		run := unit % p.runs
		p.locate(&f, t)
		move(p.cursors(&f), p.perRun, run)
		p.seek(&f, indices, unit/p.runs*p.rowTiles+run*p.runTiles)
		p.fitAccumulators(&f, indices)
		f.run(p.begin)
		p.walk(&f, indices, min(p.runTiles, p.rowTiles-run*p.runTiles))
		p.fitAccumulators(&f, indices)
		f.run(p.end)
	}
}

// seek moves from the first tile to the one with that number.
func (p *pass) seek(f *frame, indices []int, tile int) {
	clear(indices)
	for k := len(p.grid) - 1; tile > 0; k-- {
		if d := &p.grid[k]; d.count > 1 {
			tile, indices[k] = tile/d.count, tile%d.count
			move(p.cursors(f), d.step, indices[k])
		}
	}
}

// walk runs n tiles, and stays on the last.
func (p *pass) walk(f *frame, indices []int, n int) {
	cursors := p.cursors(f)
	for {
		rows, cols := p.extents(indices)
		p.resize(f, rows, cols)
		f.run(p.each)
		if n--; n == 0 {
			return
		}
		k := len(indices) - 1
		for ; indices[k] == p.grid[k].count-1; k-- {
			indices[k] = 0
		}
		indices[k]++
		move(cursors, p.grid[k].carry, 1)
	}
}

func (p *pass) extents(indices []int) (rows, cols int) {
	rows, cols = p.rows, p.cols
	if indices[p.rowDial] == p.grid[p.rowDial].count-1 {
		rows = p.lastRows
	}
	if indices[p.colDial] == p.grid[p.colDial].count-1 {
		cols = p.lastCols
	}
	return rows, cols
}

// fitAccumulators sizes the frame for every tile of a run.
func (p *pass) fitAccumulators(f *frame, indices []int) {
	if rows, cols := p.extents(indices); p.down {
		p.resize(f, p.rows, cols)
	} else {
		p.resize(f, rows, p.cols)
	}
}

func move(cursors, steps []int64, times int) {
	for i, step := range steps[:len(cursors)] {
		cursors[i] += step * int64(times)
	}
}
