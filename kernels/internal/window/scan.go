package window

import (
	"bytes"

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
	*region.Combiner
	// The input is [outer, length, inner]. A task takes height by width of its lines.
	outer, length, inner int
	height, width        int
	backward             bool

	tasks int
	task  kernel.Task
}

// newScan returns nil unless the windows are those of a scan.
func newScan(isa kernel.ISA, g *grid, c *region.Combiner) *scan {
	s := &scan{Combiner: c, outer: 1, inner: 1}
	for _, a := range g.axes {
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
	scalar := region.Scalar(c, scanLine[float32], scanLine[float64], scanLine[int32], scanLine[int64])
	if scalar != nil && s.inner < inPlaceRow {
		s.height = min(s.outer, kernel.CeilDiv(workPerTask, s.length*s.inner))
		s.task = s.lineByLine(scalar)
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

func (s *scan) lineByLine(line func(t *kernel.Thread, op ir.Op, at, step, length int)) kernel.Task {
	return func(t *kernel.Thread, task int) {
		rows, cols, start, step := s.lines(task)
		for r := range rows {
			for c := range cols {
				line(t, s.Op, start+r*s.length*s.inner+c, step, s.length)
			}
		}
	}
}

func scanLine[T region.Number](t *kernel.Thread, op ir.Op, at, step, length int) {
	x, out, sum := raw.As[T](t.In[0]), raw.As[T](t.Out[0]), raw.As[T](t.In[1])[0]
	for ; length > 0; length -= workPerTask {
		t.Poll()
		for range min(length, workPerTask) {
			sum = region.Combine(op, sum, x[at])
			out[at] = sum
			at += step
		}
	}
}

func (s *scan) inLockstep(isa kernel.ISA) kernel.Task {
	n := len(s.Sizes)
	loads, stores := make([]strided.Block, n), make([]strided.Block, n)
	packed, spread := [2]int{s.width, 1}, [2]int{s.length * s.inner, 1}
	for k, size := range s.Sizes {
		loads[k], stores[k] = strided.NewBlock(isa, size, packed, spread), strided.NewBlock(isa, size, spread, packed)
	}
	return func(t *kernel.Thread, task int) {
		rows, cols, at, step := s.lines(task)
		params := s.Params(t, rows*cols) // several rows always have the whole width
		sums, next := params[:n], params[n:]
		if s.backward {
			sums, next = next, sums
		}
		for k, sum := range sums {
			strided.Fill(sum, t.In[n+k])
		}
		for range s.length {
			t.Poll()
			for k, size := range s.Sizes {
				loads[k](raw.Pointer(next[k]), strided.At(t.In[k], at*size), rows, cols)
			}
			s.Apply(t, rows*cols, params, sums)
			for k, size := range s.Sizes {
				stores[k](strided.At(t.Out[k], at*size), raw.Pointer(sums[k]), rows, cols)
			}
			at += step
		}
	}
}
