package tile

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/kernels/internal/strided"
)

// A machine is the compiled form of a graph, for tiles of up to rows x cols.
//
// Its memory starts with the cursors: the address of that memory, of the literals,
// and of the tile in each port. They are integers, as the collector must not see
// scratch memory as pointers; the thread and the machine keep what they point to alive.
type machine struct {
	rows, cols int
	ports      []use
	literals   []element
	memory     int

	// once runs before a thread's first tile and each on every tile; begin and end surround a run of tiles.
	once, begin, each, end []step
	// work estimates the time of a tile, in elements of the simplest f32 vector loop.
	work int
}

// The cursors, and the bytes in one.
const (
	scratchCursor = iota
	literalCursor
	firstPort

	cursorSize = 8
)

// An extent says what a value varies along, within a tile.
type extent uint8

const (
	single    extent = 0
	perRow    extent = 1
	perColumn extent = 2
	full      extent = perRow | perColumn
	// rowByRow is full, for a loop whose operands do not each lie in one piece.
	rowByRow extent = 4
)

// An operand lies offset bytes after the cursor that is stored at byte cursor of the memory.
type operand struct {
	cursor, offset int
	// pitch is the bytes from one row to the next.
	pitch int
}

type stepKind uint8

const (
	applyLoop stepKind = iota
	copyBlock
	copyBox
	foldRows
	foldColumns
	prefetchLines
)

// A step is one loop, copy or reduction over a tile. Which of its functions is set depends on its kind.
type step struct {
	kind         stepKind
	extent       extent
	loop         kernel.Loop
	dst, a, b, c operand

	block strided.Block
	// boxes has a copy for each size of tile, indexed by the sides on which the tile is short.
	boxes *[full + 1]*strided.Copy
	// shuffle, if set, is a faster copy for tiles that are not short.
	shuffle  simd.Shuffle
	prefetch simd.Prefetch
	lines    int
	folder   *folder
}

// A frame is a machine at work on a thread.
type frame struct {
	memory unsafe.Pointer
	// counts holds the elements in each extent of this tile, or 0 if they must be taken row by row.
	counts [rowByRow + 1]int
	short  extent
}

// start gives f scratch memory, with room for some ints at its end.
func (m *machine) start(f *frame, t *kernel.Thread, ints int) {
	m.startIn(f, t.Scratch(m.memory+ints*cursorSize))
}

func (m *machine) startIn(f *frame, memory []byte) {
	f.memory = raw.Pointer(memory)
	*(*[firstPort]int64)(f.memory) = [...]int64{scratchCursor: address(memory), literalCursor: address(m.literals)}
	f.counts = [...]int{single: 1, perRow: m.rows, perColumn: m.cols, full: m.rows * m.cols, rowByRow: 0}
}

func address[T any](elements []T) int64 { return int64(uintptr(raw.Pointer(elements))) }

func (m *machine) cursors(f *frame) []int64 {
	return unsafe.Slice((*int64)(unsafe.Add(f.memory, firstPort*cursorSize)), len(m.ports))
}

// locate points each port at the first element of its view.
func (m *machine) locate(f *frame, t *kernel.Thread) {
	cursors := m.cursors(f)
	for i, port := range m.ports {
		var buffer []byte
		switch port.space {
		case inputs:
			buffer = t.In[port.buffer]
		case outputs:
			buffer = t.Out[port.buffer]
		case shared:
			buffer = t.Shared
		}
		cursors[i] = address(buffer) + int64(port.offset*port.size)
	}
}

func (m *machine) resize(f *frame, rows, cols int) {
	f.counts[perRow], f.counts[perColumn], f.counts[full], f.short = rows, cols, rows*cols, single
	if rows < m.rows {
		f.short |= perRow
	}
	if cols < m.cols {
		f.short |= perColumn
		if rows > 1 {
			f.counts[full] = 0
		}
	}
}

func (f *frame) at(o *operand) unsafe.Pointer {
	return unsafe.Add(*(*unsafe.Pointer)(unsafe.Add(f.memory, o.cursor)), o.offset)
}

func (f *frame) run(steps []step) {
	for i := range steps {
		s := &steps[i]
		switch n := f.counts[s.extent]; {
		case s.kind == applyLoop && n > 0:
			s.loop(f.at(&s.dst), f.at(&s.a), f.at(&s.b), f.at(&s.c), n)
		case s.kind == prefetchLines:
			s.prefetch(f.at(&s.a), s.b.offset, s.lines)
		case s.shuffle != nil && f.short&s.extent == 0:
			s.shuffle(f.at(&s.dst), f.at(&s.a))
		default:
			f.runMatrix(s)
		}
	}
}

// runMatrix runs a step that tells rows from columns.
func (f *frame) runMatrix(s *step) {
	rows, cols := f.counts[s.extent&perRow], f.counts[s.extent&perColumn]
	dst, a, b := f.at(&s.dst), f.at(&s.a), f.at(&s.b)
	switch s.kind {
	case applyLoop:
		c, loop := f.at(&s.c), s.loop
		dstPitch, aPitch, bPitch, cPitch := s.dst.pitch, s.a.pitch, s.b.pitch, s.c.pitch
		rows, cols = f.counts[perRow], f.counts[perColumn]
		for r := range rows {
			loop(unsafe.Add(dst, r*dstPitch), unsafe.Add(a, r*aPitch), unsafe.Add(b, r*bPitch), unsafe.Add(c, r*cPitch), cols)
		}
	case copyBlock:
		s.block(dst, a, rows, cols)
	case copyBox:
		s.boxes[f.short].Run(dst, a)
	case foldRows:
		s.folder.across(dst, matrix{a, s.a.pitch}, matrix{b, s.b.pitch}, f.at(&s.c), rows, cols)
	case foldColumns:
		s.folder.down(dst, matrix{a, s.a.pitch}, matrix{b, cols * s.folder.size}, rows, cols)
	}
}
