package tile

import (
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// An Epilogue finishes blocks of a product while they are hot. It sees the result as a matrix.
type Epilogue struct {
	rows, cols []axis
	size       int
	// Blocks of many rows go through tall in strips, and others through wide.
	tall, wide *machine
}

// Compile binds what is left of a draft. rowAxes and colAxes list the axes of
// the result that number the rows and the columns, outermost first.
func (d *Draft) Compile(rowAxes, colAxes []int) *Epilogue {
	stores := d.stores
	axes, uses, room := axesOf(d.shape), usesOf(stores), capacity(stores)
	e := &Epilogue{rows: merged(ir.Pick(axes, rowAxes), uses), cols: merged(ir.Pick(axes, colAxes), uses), size: d.front.dtype.Size()}
	compile := func(width int) *machine {
		rows, cols := innermost(e.rows), innermost(e.cols)
		cols.Size = min(cols.Size, width)
		rows.Size = min(rows.Size, room/cols.Size)
		c := newCompiler(d.isa, tiling{rows: whole([]axis{rows}), cols: whole([]axis{cols})}, stores)
		c.store(c.value(stores[0].node), stores[0].view)
		return c.finish()
	}
	e.wide = compile(room)
	if e.tall = e.wide; e.wide.cols > stripColumns && len(e.rows) > 0 {
		e.tall = compile(stripColumns)
	}
	return e
}

// accumulatorPort is the view of the port that Finish points at the accumulators.
var accumulatorPort = &view{space: numbers}

func (c *compiler) accumulators(n *node) *register {
	r, _ := c.port(accumulatorPort, n.dtype.Size())
	if r.extent = c.varying; r.extent&perRow != 0 {
		r.pitch = givenPitch
	}
	if r.extent == perRow { // its rows are not adjacent
		r = c.emit(instr{step: step{loop: mover(r.size), extent: perRow}, dst: c.newSlot(perRow, r.size), args: arguments{r},
			complete: func(s *step) { s.extent = rowByRow }}, 1)
	}
	return r
}

// Finish stores the block of rows x cols results that starts at (row, col). Its accumulators start at acc,
// with stride elements from row to row. They are only read, and may lie in the output itself, but not on the stack.
func (e *Epilogue) Finish(t *kernel.Thread, acc unsafe.Pointer, stride, row, rows, col, cols int) {
	m := e.wide
	if rows >= fewColumns && cols < 4*stripColumns {
		m = e.tall
	}
	mark := t.Mark()
	var f frame
	m.start(&f, t, 0)
	f.pitch = stride * e.size
	cursors := m.cursors(&f)
	for r := 0; r < rows; {
		height := min(rows-r, m.rows, leftInAxis(e.rows, row+r))
		for c := 0; c < cols; {
			width := min(cols-c, m.cols, leftInAxis(e.cols, col+c))
			m.locate(&f, t)
			for i, port := range m.ports {
				if port.view == accumulatorPort {
					cursors[i] = int64(uintptr(acc)) + int64((r*stride+c)*e.size)
				} else {
					cursors[i] += int64((offsetOf(port.view, e.rows, row+r) + offsetOf(port.view, e.cols, col+c)) * port.size)
				}
			}
			m.resize(&f, height, width)
			f.run(m.each)
			c += width
		}
		r += height
	}
	t.Release(mark)
}

// leftInAxis counts the indices from k on that differ in the innermost axis alone.
func leftInAxis(axes []axis, k int) int {
	size := innermost(axes).Size
	if k >= size {
		k %= size
	}
	return size - k
}
