package quant

import (
	"fmt"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/tensor"
)

const (
	// blockBytes is how much of x a block of rows takes, so that it stays in L2 while the panels stream past.
	blockBytes = 256 << 10
	// minTask is the number of products, or of elements to round, that is worth a task.
	minTask = 16 << 10
	// vectorRows is the most rows for which it is quicker to make the floats of the weights again for each.
	vectorRows = 2
	// expandedDepth is how much of a panel is held as floats at a time.
	expandedDepth = 256
)

// dot is a bound quantized_dot. Its tasks are a matrix of the batch, a block of rows, and a run of panels.
type dot struct {
	*matrix
	*routines
	floats      *micro.Set
	batch, rows int

	// stride is the size of a row of x as the routines read it. If that is not how it comes, it is staged in Thread.Shared.
	stride     int
	isStaged   bool
	stagedRows int // for each task
	rowOffsets []int

	blockRows, blocks int
	runPanels, runs   int
	product           func(t *kernel.Thread, p *Panel, rows int, dst []float32, cols int)
}

// Dot binds a quantized_dot.
func Dot(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	m := newMatrix(op.Instr, 2)
	return bindDot(env, op, m, routinesFor(env.ISA, m.bits))
}

func bindDot(env *kernel.Env, op *kernel.Op, m *matrix, r *routines) kernel.Kernel {
	x := op.Instr.Args[0]
	d := &dot{matrix: m, routines: r, floats: micro.Lookup(env.ISA, tensor.F32, tensor.F32), batch: x.Shape[0], rows: x.Shape[1]}
	d.stride = m.groups * m.paddedGroup() * tensor.F32.Size()
	d.isStaged = m.Rounded || m.paddedGroup() != m.Group
	route := "expanded"
	d.product = d.multiplyExpanded
	switch {
	case m.Rounded:
		route = "integers"
		d.product = d.multiplyRounded
		d.stride = m.Depth / quantized.GroupSize * RecordBytes(r.levelBytes)
	case d.rows <= vectorRows:
		route = "vector"
		d.product = d.multiplyVectors
	}
	d.divide()

	k := kernel.Kernel{Name: fmt.Sprintf("quantized/%s/%s", m.Level, route), Forms: m.forms()}
	if d.isStaged {
		k.Shared = d.batch * d.rows * d.stride
	}
	stage, task := kernel.Task(d.stage), kernel.Task(d.task)
	k.Run = func(t *kernel.Thread) {
		if d.isStaged {
			t.Parallel(kernel.CeilDiv(d.batch*d.rows, d.stagedRows), stage)
		}
		t.Parallel(d.batch*d.blocks*d.runs, task)
	}
	return k
}

func (d *dot) divide() {
	d.stagedRows = kernel.CeilDiv(minTask, d.Depth)
	mostRows := max(blockBytes/d.stride, 8*TileRows) // fewer would not repay reading a panel
	if d.panels < 8 {
		mostRows = 8 * TileRows // or there would be too few tasks
	}
	even := kernel.CeilDiv(d.rows, kernel.CeilDiv(d.rows, mostRows))
	d.blockRows = min(kernel.CeilDiv(even, TileRows)*TileRows, d.rows)
	d.blocks = kernel.CeilDiv(d.rows, d.blockRows)
	d.runPanels = kernel.CeilDiv(minTask, d.blockRows*d.Depth*PanelWidth)
	d.runs = kernel.CeilDiv(d.panels, d.runPanels)
	for row := range d.blockRows {
		d.rowOffsets = append(d.rowOffsets, row*d.stride)
	}
}

// stage rounds some rows of x, or pads their groups with zeros.
func (d *dot) stage(t *kernel.Thread, task int) {
	first := task * d.stagedRows
	rows := min(d.stagedRows, d.batch*d.rows-first)
	x, staged := raw.As[float32](t.In[0])[first*d.Depth:], t.Shared[first*d.stride:][:rows*d.stride]
	if d.Rounded {
		d.round(raw.Pointer(staged), raw.Pointer(x), rows*d.Depth/quantized.GroupSize, d.routines.bias)
		return
	}
	clear(staged)
	for group := range rows * d.groups {
		copy(raw.As[float32](staged)[group*d.paddedGroup():], x[group*d.Group:][:d.Group])
	}
}

func (d *dot) task(t *kernel.Thread, task int) {
	run, block, batch := task%d.runs, task/d.runs%d.blocks, task/d.runs/d.blocks
	first, rows := batch*d.rows+block*d.blockRows, min(d.blockRows, d.rows-block*d.blockRows)
	number := int(min(max(raw.As[int64](t.In[1])[batch], 0), int64(d.Matrices-1)))
	x := t.In[0]
	if d.isStaged {
		x = t.Shared
	}
	scratch := raw.Pointer(t.Scratch((TileRows + 3) * UnitBytes))
	for panel := run * d.runPanels; panel < min((run+1)*d.runPanels, d.panels); panel++ {
		p := Panel{X: unsafe.Pointer(&x[first*d.stride]), XStride: d.stride, Dst: scratch, Spill: unsafe.Pointer(row(scratch, TileRows))}
		d.panel(t, &p, number*d.panels+panel)
		col := panel * PanelWidth
		d.product(t, micro.Hidden(&p), rows, raw.As[float32](t.Out[0])[first*d.Outputs+col:], min(PanelWidth, d.Outputs-col))
	}
}

// tiles runs a routine on as many whole tiles of that height as there are from a row on, and returns the row after them.
func (d *dot) tiles(r routine, height int, p Panel, from, rows int, dst []float32, cols int) int {
	x := p.X
	for ; from+height <= rows; from += height {
		p.X = unsafe.Add(x, from*d.stride)
		r.run(&p)
		for i := range height {
			copy(dst[(from+i)*d.Outputs:][:cols], row(p.Dst, i)[:])
		}
	}
	return from
}

func (d *dot) multiplyRounded(_ *kernel.Thread, p *Panel, rows int, dst []float32, cols int) {
	done := 0
	for i, height := range Heights {
		done = d.tiles(d.multiply[i], height, *p, done, rows, dst, cols)
	}
}

func (d *dot) multiplyVectors(_ *kernel.Thread, p *Panel, rows int, dst []float32, cols int) {
	d.tiles(d.vector, 1, *p, 0, rows, dst, cols)
}

// multiplyExpanded makes floats of a piece of the panel at a time: some whole groups, or a part of a long one.
func (d *dot) multiplyExpanded(t *kernel.Thread, whole *Panel, rows int, dst []float32, cols int) {
	defer t.Release(t.Mark())
	perUnit := 32 / d.bits
	pieceUnits := expandedDepth / perUnit
	floats := raw.Pointer(t.Scratch(expandedDepth*UnitBytes + micro.MaxWidth*tensor.F32.Size()))
	for unit := 0; unit < d.groups*d.units; {
		group := unit / d.units
		p := *whole
		p.Levels = unsafe.Add(p.Levels, unit*UnitBytes)
		p.Dst = floats
		for _, parameter := range [...]*Parameter{&p.Scales, &p.Zeros, &p.Offsets} {
			parameter.Data = unsafe.Add(parameter.Data, group*parameter.Step)
		}
		p.Groups = min(max(pieceUnits/d.units, 1), d.groups-group)
		p.Units = min(d.units-unit%d.units, pieceUnits)
		d.expand.run(&p)

		segment := unit * perUnit * tensor.F32.Size()
		b := micro.Block{
			Rows: rows, Resume: unit, A: p.X, RowOffsets: &d.rowOffsets[0], BStride: UnitBytes,
			Segments: micro.Hidden(&segment), SegmentCount: 1, Depth: p.Groups * p.Units * perUnit,
		}
		b.DstStride = d.Outputs * tensor.F32.Size()
		for col := 0; col < cols; col += d.floats.Width {
			b.Cols = min(d.floats.Width, cols-col)
			b.B = unsafe.Pointer(&row(floats, 0)[col])
			b.Dst = unsafe.Pointer(&dst[col])
			d.floats.Multiply.Run(&b)
		}
		unit += p.Groups * p.Units
	}
}
