package window

import (
	"bytes"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/kernels/internal/strided"
)

const (
	// longSuffix is the length beyond which suffixes are combined from their end.
	// Combining each in index order takes quadratic time.
	longSuffix = 64
	// scanLanes is the most lines that advance together.
	scanLanes = 256
)

// A scan computes windows that hold every prefix, or every suffix, of one axis: cumulative sums and the like.
type scan struct {
	// Combiner is on the type that sums are kept in. If that is not the op's, wide is set.
	*region.Combiner
	wide *region.Widened
	// sizes are those of the op's elements.
	sizes []int
	// The input is [outer, length, inner]. A task takes height by width of its lines.
	outer, length, inner int
	height, width        int
	backward             bool

	tasks int
	task  kernel.Task
}

// newScan returns nil unless the windows are those of a scan.
func newScan(isa kernel.ISA, axes []axis, c *region.Combiner, wide *region.Widened) *scan {
	s := &scan{Combiner: c, wide: wide, sizes: c.Sizes, outer: 1, inner: 1}
	if wide != nil {
		s.Combiner = wide.Combiner
	}
	for _, a := range axes {
		switch {
		case a.isPlain() && s.length == 0:
			s.outer = a.size
		case a.isPlain():
			s.inner = a.size
		case s.length > 0, a.positions != a.size, a.taps < a.size, a.stride != 1, a.inputDilation != 1, a.tapDilation != 1:
			return nil
		case a.low == a.taps-1, a.low == 0 && a.size > longSuffix:
			s.length, s.backward = a.size, a.low == 0
		default:
			return nil
		}
	}
	if s.length == 0 {
		return nil
	}
	s.width = min(s.inner, scanLanes)
	s.height = min(s.outer, scanLanes/s.width)
	scalar := region.Scalar(s.Combiner, scanRun[float32], scanRun[float64], scanRun[int32], scanRun[int64])
	if scalar != nil && s.inner < inPlaceRow {
		s.height = min(s.outer, kernel.CeilDiv(workPerTask, s.length*s.inner))
		s.task = s.lineByLine(isa, scalar)
	} else {
		s.task = s.inLockstep(isa)
	}
	s.tasks = kernel.CeilDiv(s.outer, s.height) * kernel.CeilDiv(s.inner, s.width)
	return s
}

// absorbsItself reports whether the initial values combine into themselves, so
// that it does not matter how much padding a window holds.
func absorbsItself(t *kernel.Thread, c *region.Combiner) bool {
	n := len(c.Sizes)
	params := c.Params(t, 1)
	for i, param := range params {
		copy(param, t.In[n+i%n])
	}
	c.Apply(t, 1, params, params[:n])
	for k := range n {
		if !bytes.Equal(params[k], t.In[n+k]) {
			return false
		}
	}
	return true
}

// lines returns the number of a task's lines on each axis, the element at which the first begins, and the step along it.
func (s *scan) lines(task int) (rows, cols, start, step int) {
	across := kernel.CeilDiv(s.inner, s.width)
	row, col := task/across*s.height, task%across*s.width
	start, step = row*s.length*s.inner+col, s.inner
	if s.backward {
		start, step = start+(s.length-1)*step, -step
	}
	return min(s.height, s.outer-row), min(s.width, s.inner-col), start, step
}

// A transfer moves rows of elements between the op's tensors and dense buffers of the type that sums are kept in.
type transfer struct {
	wide        *region.Widened
	size        int
	load, store strided.Block
	adjacent    bool
}

// newTransfer takes the strides between rows and between columns in the tensors. A dense row has that width.
func (s *scan) newTransfer(isa kernel.ISA, k, width int, spread [2]int) transfer {
	size, dense := s.sizes[k], [2]int{width, 1}
	return transfer{s.wide, size, strided.NewBlock(isa, size, dense, spread), strided.NewBlock(isa, size, spread, dense), spread[1] == 1}
}

// read uses spare, which has room for the elements.
func (x *transfer) read(t *kernel.Thread, dst, src, spare unsafe.Pointer, rows, cols int) {
	switch {
	case x.wide == nil:
		x.load(dst, src, rows, cols)
	case x.adjacent && rows == 1:
		x.wide.Up(t, dst, src, cols)
	default:
		x.load(spare, src, rows, cols)
		x.wide.Up(t, dst, spare, rows*cols)
	}
}

func (x *transfer) write(t *kernel.Thread, dst, src, spare unsafe.Pointer, rows, cols int) {
	switch {
	case x.wide == nil:
		x.store(dst, src, rows, cols)
	case x.adjacent && rows == 1:
		x.wide.Down(t, dst, src, cols)
	default:
		x.wide.Down(t, spare, src, rows*cols)
		x.store(dst, spare, rows, cols)
	}
}

// lineByLine takes each line alone, a run at a time. The element before a run holds the sum so far.
func (s *scan) lineByLine(isa kernel.ISA, scanRun func(op ir.Op, run []byte, n int)) kernel.Task {
	const runLength = 1024
	_, _, _, step := s.lines(0)
	x, size := s.newTransfer(isa, 0, runLength, [2]int{0, step}), s.Sizes[0]
	return func(t *kernel.Thread, task int) {
		rows, cols, start, _ := s.lines(task)
		initial, run, spare := t.Scratch(size), t.Scratch((runLength+1)*size), raw.Pointer(t.Scratch(runLength*x.size))
		x.read(t, raw.Pointer(initial), raw.Pointer(t.In[1]), spare, 1, 1)
		for r := range rows {
			for c := range cols {
				copy(run, initial)
				for done := 0; done < s.length; done += runLength {
					t.Poll()
					at, n := (start+r*s.length*s.inner+c+done*step)*x.size, min(runLength, s.length-done)
					x.read(t, strided.At(run, size), strided.At(t.In[0], at), spare, 1, n)
					scanRun(s.Op, run, n)
					x.write(t, strided.At(t.Out[0], at), strided.At(run, size), spare, 1, n)
				}
			}
		}
	}
}

// scanRun turns the n elements after the first into running sums, and leaves the last in the first.
func scanRun[T region.Number](op ir.Op, run []byte, n int) {
	x := raw.As[T](run)[:n+1]
	sum := x[0]
	for i := 1; i < len(x); i++ {
		sum = region.Combine(op, sum, x[i])
		x[i] = sum
	}
	x[0] = sum
}

func (s *scan) inLockstep(isa kernel.ISA) kernel.Task {
	n := len(s.Sizes)
	transfers := make([]transfer, n)
	for k := range transfers {
		transfers[k] = s.newTransfer(isa, k, s.width, [2]int{s.length * s.inner, 1})
	}
	return func(t *kernel.Thread, task int) {
		rows, cols, at, step := s.lines(task)
		params := s.Params(t, rows*cols) // several rows always have the whole width
		spare := raw.Pointer(t.Scratch(rows * cols * s.sizes[0]))
		sums, next := params[:n], params[n:]
		if s.backward {
			sums, next = next, sums
		}
		for k, sum := range sums {
			transfers[k].read(t, raw.Pointer(sum), raw.Pointer(t.In[n+k]), spare, 1, 1)
			strided.Fill(sum, sum[:s.Sizes[k]])
		}
		for range s.length {
			t.Poll()
			for k, size := range s.sizes {
				transfers[k].read(t, raw.Pointer(next[k]), strided.At(t.In[k], at*size), spare, rows, cols)
			}
			s.Apply(t, rows*cols, params, sums)
			for k, size := range s.sizes {
				transfers[k].write(t, strided.At(t.Out[k], at*size), raw.Pointer(sums[k]), spare, rows, cols)
			}
			at += step
		}
	}
}
