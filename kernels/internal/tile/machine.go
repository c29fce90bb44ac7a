package tile

import (
	"math"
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

// givenPitch stands for frame.pitch.
const givenPitch = math.MinInt

type stepKind uint8

const (
	applyLoop stepKind = iota
	copyBlock
	copyBox
	reduceRows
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
	shuffle   simd.Shuffle
	prefetch  simd.Prefetch
	reduction simd.Reduction
	// size is that of a reduced element, or the number of lines to prefetch.
	size int
}

// A frame is a machine at work on a thread.
type frame struct {
	memory unsafe.Pointer
	// counts holds the elements in each extent of this tile, or 0 if they must be taken row by row.
	counts [rowByRow + 1]int
	short  extent
	pitch  int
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
			s.prefetch(f.at(&s.a), s.b.offset, s.size)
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
		dstPitch, aPitch, bPitch, cPitch := s.dst.pitch, f.pitchOf(&s.a), f.pitchOf(&s.b), f.pitchOf(&s.c)
		rows, cols = f.counts[perRow], f.counts[perColumn]
		for r := range rows {
			loop(unsafe.Add(dst, r*dstPitch), unsafe.Add(a, r*aPitch), unsafe.Add(b, r*bPitch), unsafe.Add(c, r*cPitch), cols)
		}
	case copyBlock:
		s.block(dst, a, rows, cols)
	case copyBox:
		s.boxes[f.short].Run(dst, a)
	case reduceRows:
		s.reduction(dst, a, b, rows, cols, s.a.pitch/s.size)
	case foldRows:
		for r := range rows {
			row := matrix{unsafe.Add(a, r*s.a.pitch), s.size}
			fold(s, unsafe.Add(dst, r*s.size), row, matrix{b, s.size}, cols, 1)
		}
	case foldColumns:
		fold(s, dst, matrix{a, s.a.pitch}, matrix{b, cols * s.size}, rows, cols)
	}
}

func (f *frame) pitchOf(o *operand) int {
	if o.pitch == givenPitch {
		return f.pitch
	}
	return o.pitch
}

type matrix struct {
	first unsafe.Pointer
	pitch int
}

func (m matrix) row(r int) unsafe.Pointer { return unsafe.Add(m.first, r*m.pitch) }

// fold combines the rows of src into dst with the step's loop, halving their number each time.
// The dense matrix spare has room for half of them.
func fold(s *step, dst unsafe.Pointer, src, spare matrix, rows, cols int) {
	if rows == 1 {
		strided.Move(dst, src.first, cols*s.size)
	}
	for ; rows > 1; rows, src = rows/2, spare {
		half := rows / 2
		if half == 1 {
			spare.first = dst
		}
		if src.pitch == spare.pitch {
			s.loop(spare.first, src.first, src.row(half), nil, half*cols)
		} else {
			for r := range half {
				s.loop(spare.row(r), src.row(r), src.row(half+r), nil, cols)
			}
		}
		if rows%2 == 1 {
			s.loop(spare.first, spare.first, src.row(rows-1), nil, cols)
		}
	}
}
