package tile

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// An Epilogue finishes blocks of a product while they are hot. It sees the result as a matrix.
type Epilogue struct {
	*machine
	rowAxes, colAxes []axis
	accumulators     *view
	// stride is the elements between two rows of accumulators.
	stride int
}

// Blocks describes those that an epilogue is given.
type Blocks struct {
	// RowAxes and ColAxes list the axes of the result that number the rows and the columns, outermost first.
	RowAxes, ColAxes []int
	// A block is usually Width columns wide. Its rows of accumulators are Stride elements apart.
	Width, Stride int
}

// Compile binds what is left of a draft. Tiles are as wide as a block if they can be, since
// one loop then covers a whole tile wherever its rows are adjacent.
func (d *Draft) Compile(b Blocks) *Epilogue {
	axes, uses, room := axesOf(d.shape), usesOf(d.stores), capacity(d.stores)
	e := &Epilogue{rowAxes: merged(ir.Pick(axes, b.RowAxes), uses), colAxes: merged(ir.Pick(axes, b.ColAxes), uses), stride: b.Stride}
	row, col := innermost(e.rowAxes), innermost(e.colAxes)
	width := min(col.Size, b.Width)
	width = kernel.CeilDiv(width, kernel.CeilDiv(width, 2*room))
	if crosses := func(u use) bool { return abs(u.stride(col)) > 1 }; row.Size > 1 && slices.ContainsFunc(uses, crosses) {
		width = min(width, stripColumns) // a transposition needs many rows
	}

	strides := make([]int, len(d.shape))
	for i, a := range e.rowAxes {
		strides[a.ID] = b.Stride * count(e.rowAxes[i+1:])
	}
	if col != noAxis {
		strides[col.ID] = 1
	}
	e.accumulators = &view{space: staged, strides: strides}
	d.front.operation = operation{kind: kernel.Load, dtype: d.front.dtype, view: e.accumulators}

	// What is the same for all rows is computed once for each strip of columns. A tile may start at any row.
	t := tiling{rows: chunked(row, kernel.CeilDiv(room, width)), cols: whole([]axis{{Size: width, ID: col.ID}})}
	t.rows.outer = e.rowAxes
	c := newCompiler(d.isa, t, d.stores)
	c.hoists = width < fewColumns && row.Size > 1 || width <= stripColumns && t.rows.chunks >= manyTiles
	c.partial = true
	c.store(c.value(d.stores[0].node), d.stores[0].view)
	e.machine = c.finish()
	return e
}

// Finish stores the block of rows x cols results that starts at (row, col). Its
// accumulators start at acc. They may be the output itself, but not on the stack.
func (e *Epilogue) Finish(t *kernel.Thread, acc unsafe.Pointer, row, rows, col, cols int) {
	mark := t.Mark()
	var f frame
	e.start(&f, t, 0)
	cursors := e.cursors(&f)
	for c := 0; c < cols; {
		width := min(cols-c, e.cols, leftInAxis(e.colAxes, col+c))
		for r := 0; r < rows; {
			height := min(rows-r, e.rows, leftInAxis(e.rowAxes, row+r))
			e.locate(&f, t)
			for i, port := range e.ports {
				if port.view == e.accumulators {
					cursors[i] = int64(uintptr(acc)) + int64((r*e.stride+c)*port.size)
				} else {
					cursors[i] += int64((offsetOf(port.view, e.rowAxes, row+r) + offsetOf(port.view, e.colAxes, col+c)) * port.size)
				}
			}
			if r == 0 && len(e.once) > 0 {
				e.resize(&f, min(rows, e.rows), width)
				f.run(e.once)
			}
			e.resize(&f, height, width)
			f.run(e.each)
			r += height
		}
		c += width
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
