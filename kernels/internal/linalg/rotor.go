package linalg

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
)

// A rotor rotates the columns of a basis. Unless that is small it queues the
// rotations, and applies many to one strip of rows while the strip is in the cache.
type rotor struct {
	// A complex basis is a real one twice as tall.
	basis matrix[float64]
	queue []simd.Rotation
	t     *kernel.Thread
	loop  simd.Rotate
}

func (w *work[T]) rotor(m matrix[T]) rotor {
	const queuedPerColumn, fewestRows, fewestCols = 32, 12, 4
	r := rotor{basis: matrix[float64]{parts(m.data), m.rows * partsOf[T](), m.cols, m.stride * partsOf[T]()}, t: w.t, loop: w.rotateStrip}
	if r.basis.rows >= fewestRows && m.cols >= fewestCols {
		r.queue = kernel.Scratch[simd.Rotation](w.t, queuedPerColumn*m.cols)[:0]
	}
	return r
}

// rotate is fastest if i is the j of the call before.
func (r *rotor) rotate(i, j int, cos, sin float64) {
	if r.queue == nil {
		if r.basis.rows > 0 {
			rotate(r.basis.col(i), r.basis.col(j), cos, sin)
		}
		return
	}
	if r.queue = append(r.queue, simd.Rotation{X: int64(i), Y: int64(j), Cos: cos, Sin: sin}); len(r.queue) == cap(r.queue) {
		r.flush()
	}
}

func rotate(x, y []float64, cos, sin float64) {
	y = y[:len(x)]
	for i := range x {
		x[i], y[i] = cos*x[i]+sin*y[i], cos*y[i]-sin*x[i]
	}
}

// flush brings the basis up to date.
func (r *rotor) flush() {
	switch {
	case len(r.queue) == 0:
	case r.basis.rows <= simd.StripRows:
		r.flushStrip(r.t, 0)
	default:
		shared := *r
		r.t.Parallel(kernel.CeilDiv(r.basis.rows, simd.StripRows), shared.flushStrip)
	}
	r.queue = r.queue[:0]
}

func (r *rotor) flushStrip(t *kernel.Thread, i int) {
	mark, home := t.Mark(), r.basis.from(i*simd.StripRows, 0)
	home.rows = min(home.rows, simd.StripRows)
	strip := matrix[float64]{kernel.Scratch[float64](t, simd.StripRows*home.cols), simd.StripRows, home.cols, simd.StripRows}
	for j := range home.cols {
		clear(strip.col(j)[copy(strip.col(j), home.col(j)):])
	}
	r.loop(raw.Pointer(strip.data), raw.Pointer(r.queue), len(r.queue))
	for j := range home.cols {
		copy(home.col(j), strip.col(j))
	}
	t.Release(mark)
}
