package gemm

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/tensor"
)

// A packing says when the panels of B are packed, if at all.
type packing uint8

const (
	inPlace    packing = iota // the operand is read where it lies, but for a ragged last panel
	perTask                   // each task packs what it needs
	prepacked                 // a constant is packed once
	alongDepth                // the operand is read where it lies, and transposed in registers
)

func (p packing) String() string {
	return [...]string{"in place", "packed", "prepacked", "transposed"}[p]
}

// panels is the operand B, cut into strips of columns. A packed panel holds one
// row after another, or for a Set whose Step is more than 1, so many rows interleaved.
type panels struct {
	Operand
	packing            packing
	batch, depth, cols walk
	// width is the columns of a panel, which fill whole vectors.
	width, lanes, step int
	// rowBytes is the size of a row of a panel as it is multiplied.
	rowBytes int
	reader   *reader
	// vector, if set, multiplies one row by whole panels as they are stored, or by columns that lie along the depth.
	vector micro.Routine

	// These are for a prepacked operand, which is stored in the narrower of its type and the one multiplied in.
	stored    tensor.DType
	widen     kernel.Loop
	count     int // of the panels of one matrix
	panelSize int // in bytes
}

func newPanels(isa kernel.ISA, c *Contraction, set *micro.Set, packsOnce bool) *panels {
	rows, cols, depth := count(c.Rows), count(c.Cols), count(c.Depth)
	b := &panels{
		Operand: c.Rhs, batch: inRhs(c.Batch), depth: inRhs(c.Depth), cols: inRhs(c.Cols),
		lanes: set.Lanes, step: set.Step(), stored: set.Operand,
	}
	b.width = panelWidth(set, cols)
	b.count, b.rowBytes = kernel.CeilDiv(cols, b.width), b.width*set.Operand.Size()

	const shortestRun = 3
	runs := b.depth.even() || b.depth.last().size >= shortestRun && rows <= fewVectors
	usable := b.DType == set.Operand && b.step == 1 && b.cols.adjacent() && runs
	switch {
	case packsOnce:
		b.packing = prepacked
		if b.DType.Size() < set.Operand.Size() {
			b.stored = b.DType
		}
		b.widen = Converter(isa, set.Operand, b.stored)
		b.panelSize = b.grouped(depth) * b.width * b.stored.Size()
	case c.liesAlongDepth() && set.Transposed[b.DType] != nil:
		b.packing = alongDepth
		b.vector = set.Transposed[b.DType]
		b.width = transposedWidth
		return b
	case usable && (rows <= rowsWorthPacking || depth*b.rowBytes <= smallPanel):
		b.packing = inPlace
	default:
		b.packing = perTask
	}
	if b.width == set.Width || b.width == set.NarrowWidth() {
		b.vector = set.Vector[b.stored]
	}
	b.reader = newReader(isa, b.stored, b.DType, b.depth, b.cols, b.width)
	return b
}

// panelWidth returns the widest panel, unless a narrower one leaves no thin panel at the end.
func panelWidth(set *micro.Set, cols int) int {
	const manyPanels = 16
	cols = RoundUp(cols, set.Lanes)
	if narrower := set.NarrowWidth(); cols%set.Width != 0 && cols%narrower == 0 && cols < manyPanels*set.Width {
		return min(narrower, cols)
	}
	return RoundUp(kernel.CeilDiv(cols, kernel.CeilDiv(cols, set.Width)), set.Lanes)
}

const (
	// rowsWorthPacking is the height of A up to which B is read too few times to repay a copy.
	rowsWorthPacking = 24
	// transposedWidth is the unit in which tasks share out columns that lie along the depth.
	transposedWidth = 32
	// smallPanel is the size up to which a panel stays in L1 whatever its stride.
	smallPanel = 16 << 10
	// stripe is the rows that are packed across all panels before the next ones, to read memory in order.
	stripe = 16
)

// grouped rounds a number of rows up to whole terms.
func (b *panels) grouped(rows int) int { return (rows + b.step - 1) &^ (b.step - 1) }

// scratch returns room for packed panels. It touches what follows them, since
// each prefetch from a page that was never touched walks the page table.
func (b *panels) scratch(t *kernel.Thread, size int) unsafe.Pointer {
	room := t.Scratch(size + micro.RowsAhead*b.step*b.rowBytes)
	room[len(room)-1] = 0
	return raw.Pointer(room)
}

// form returns the packed form of a constant. Its Pack needs no zeros, and allocates nothing.
func (b *panels) form(batches, cols, depth int) kernel.Form {
	const groupPanels, groupDepth = 8, 256
	key := NewFormKey("panels").With(int(b.DType), int(b.stored), b.Offset, b.width, b.step).withWalk(b.batch).withWalk(b.depth).withWalk(b.cols)
	across, down := kernel.CeilDiv(b.count, groupPanels), kernel.CeilDiv(depth, groupDepth)
	task := func(t *kernel.Thread, i int) {
		batch, panel := i/(down*across), i%across*groupPanels
		ks := span{0, depth}.part(i/across%down*groupDepth, groupDepth)
		first := unsafe.Pointer(&t.Out[0][b.storedAt(batch, panel, ks.first)])
		b.pack(t, first, b.panelSize, b.In(t.In[0], b.batch.offset(batch)), ks, span{0, cols}.part(panel*b.width, groupPanels*b.width))
	}
	pack := func(t *kernel.Thread, dst, src []byte) {
		in, out := t.In, t.Out
		t.In, t.Out = append(t.Buffers(1)[:0], src), append(t.Buffers(1)[:0], dst)
		t.Parallel(batches*down*across, task)
		t.In, t.Out = in, out
	}
	return kernel.Form{Input: b.Buffer, Layout: string(key), Size: batches * b.count * b.panelSize, Pack: pack}
}

// storedAt returns the place in the form of a row of a panel.
func (b *panels) storedAt(batch, panel, k int) int {
	return (batch*b.count+panel)*b.panelSize + k*b.width*b.stored.Size()
}

// pack writes some rows of the panels that hold cols, each panelStride bytes after the last.
func (b *panels) pack(t *kernel.Thread, dst unsafe.Pointer, panelStride int, matrix unsafe.Pointer, ks, cols span) {
	height, rowSize := ks.n, b.width*b.stored.Size()
	if b.cols.last().stride == 1 && cols.n > b.width {
		height = stripe
	}
	for k := ks.first; k < ks.end(); k += height {
		for panel := range kernel.CeilDiv(cols.n, b.width) {
			rows, strip := ks.part(k, height), cols.part(cols.first+panel*b.width, b.width)
			piece := unsafe.Slice((*byte)(unsafe.Add(dst, panel*panelStride+(k-ks.first)*rowSize)), b.grouped(rows.n)*rowSize)
			if strip.n < b.width || rows.n%b.step != 0 {
				clear(piece) // junk might be subnormal, and slow
			}
			b.reader.read(t, raw.Pointer(piece), matrix, rows, strip)
			// Each round doubles the size of the elements, and halves the rows.
			for group := 1; group < b.step; group *= 2 {
				if group*b.stored.Size() == 1 {
					interleave(piece, b.width)
				} else {
					interleave(raw.As[int16](piece), b.width)
				}
			}
		}
	}
}

// interleave shuffles each two rows into one row of pairs.
func interleave[T any](rows []T, width int) {
	var spare [micro.MaxWidth]T
	for ; len(rows) > 0; rows = rows[2*width:] {
		copy(spare[:], rows[:width])
		for j, x := range spare[:width] {
			rows[2*j], rows[2*j+1] = x, rows[width+j]
		}
	}
}

// A macroPanel is the panels that one task multiplies by, over one range of depth.
type macroPanel struct {
	first       unsafe.Pointer
	panelStride int
	rowStride   int
	// ragged, if set, is a packed copy of the last panel.
	ragged unsafe.Pointer
}

// macroPanel makes panels ready, in scratch memory if need be.
func (b *panels) macroPanel(t *kernel.Thread, batch int, ks, cols span) macroPanel {
	size := b.grouped(ks.n) * b.rowBytes
	switch b.packing {
	case prepacked:
		first := &t.In[b.Buffer][b.storedAt(batch, cols.first/b.width, ks.first)]
		return macroPanel{first: unsafe.Pointer(first), panelStride: b.panelSize, rowStride: b.step * b.rowBytes}
	case alongDepth:
		stride := b.cols[0].stride
		return macroPanel{first: b.At(t, b.batch.offset(batch)+cols.first*stride+ks.first), rowStride: stride * b.DType.Size()}
	case perTask:
		packed := b.scratch(t, kernel.CeilDiv(cols.n, b.width)*size)
		b.pack(t, packed, size, b.At(t, b.batch.offset(batch)), ks, cols)
		return macroPanel{first: packed, panelStride: size, rowStride: b.step * b.rowBytes}
	}
	matrix, stride, element := b.batch.offset(batch), b.depth.last().stride, b.DType.Size()
	start := matrix + b.depth.offset(ks.first) + cols.first
	m := macroPanel{first: b.At(t, start), panelStride: b.rowBytes, rowStride: stride * element}
	// Whole vectors reach past a ragged panel, which is harmless unless the buffer ends there.
	reach := start + max((ks.n-1)*stride, 0) + cols.n + b.lanes
	if cols.n&(b.lanes-1) != 0 && (b.Offset+reach)*element > len(b.buffer(t)) {
		last := cols.n % b.width
		m.ragged = b.scratch(t, size)
		b.pack(t, m.ragged, size, b.At(t, matrix), ks, span{cols.end() - last, last})
	}
	return m
}
