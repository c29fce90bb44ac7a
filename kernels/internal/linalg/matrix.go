package linalg

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

type field interface{ float64 | complex128 }

// Generic code cannot use real, imag or complex, so it goes through widen and narrow.

func isComplex[T field]() bool { return unsafe.Sizeof(*new(T)) == 16 }

func partsOf[T field]() int { return int(unsafe.Sizeof(*new(T))) / 8 }

func widen[T field](x T) complex128 {
	if isComplex[T]() {
		return *(*complex128)(unsafe.Pointer(&x))
	}
	return complex(*(*float64)(unsafe.Pointer(&x)), 0)
}

// narrow keeps the real part alone if T is real.
func narrow[T field](z complex128) T { return *(*T)(unsafe.Pointer(&z)) }

func fromReal[T field](x float64) T { return narrow[T](complex(x, 0)) }

func conj[T field](x T) T {
	z := widen(x)
	return narrow[T](complex(real(z), -imag(z)))
}

// magnitude is the cheap norm that LAPACK pivots by.
func magnitude[T field](x T) float64 {
	z := widen(x)
	return math.Abs(real(z)) + math.Abs(imag(z))
}

// parts sees elements as their real and imaginary parts.
func parts[T field](x []T) []float64 { return raw.As[float64](raw.Bytes(x)) }

// A matrix is column-major.
type matrix[T field] struct {
	data               []T
	rows, cols, stride int
}

func (m *matrix[T]) col(j int) []T  { return m.data[j*m.stride:][:m.rows] }
func (m *matrix[T]) at(i, j int) *T { return &m.data[j*m.stride+i] }

// from returns the part from element (i, j) on.
//
//go:noinline // which would swell the runner
func (m matrix[T]) from(i, j int) matrix[T] {
	return matrix[T]{m.data[min(j*m.stride+i, len(m.data)):], m.rows - i, m.cols - j, m.stride}
}

// cut returns the first rows and columns.
func (m matrix[T]) cut(rows, cols int) matrix[T] { return matrix[T]{m.data, rows, cols, m.stride} }

func (m *matrix[T]) swapRows(i, k int) {
	for j := range m.cols {
		*m.at(i, j), *m.at(k, j) = *m.at(k, j), *m.at(i, j)
	}
}

func (m matrix[T]) swapCols(i, j int) {
	a, b := m.col(i), m.col(j)
	for k := range a {
		a[k], b[k] = b[k], a[k]
	}
}

// transpose is for a square matrix.
func (m matrix[T]) transpose() {
	for j := range m.cols {
		for i := range j {
			*m.at(i, j), *m.at(j, i) = *m.at(j, i), *m.at(i, j)
		}
	}
}

func column[T field](x []T) matrix[T] { return matrix[T]{x, len(x), 1, len(x)} }

// work is the state of one item of a batch.
type work[T field] struct {
	place
	// slot holds a vector loop's scalar operand, which would otherwise escape to the heap.
	slot *T
	free []T
}

// parallel runs tasks that take no workspace. It allocates, so it is for large pieces of work.
func (w *work[T]) parallel(n int, task func(w work[T], i int)) {
	p := w.plan
	w.t.Parallel(n, func(t *kernel.Thread, i int) {
		task(work[T]{place: place{plan: p, t: t}, slot: &kernel.Scratch[T](t, 1)[0]}, i)
	})
}

// take returns n uninitialized elements. Those taken from a copy of w are free again once it is dropped.
func (w *work[T]) take(n int) []T {
	x := w.free[:n:n]
	w.free = w.free[n:]
	return x
}

// vector returns n zeros.
func (w *work[T]) vector(n int) []T {
	x := w.take(n)
	const piece = 1 << 18 // fresh pages are slow to touch
	for first := 0; first < n; first += piece {
		w.t.Poll()
		clear(x[first:min(first+piece, n)])
	}
	return x
}

func (w *work[T]) reals(n int) []float64 { return parts(w.vector(n))[:n] }

func (w *work[T]) ints(n int) []int { return raw.As[int](raw.Bytes(w.vector(n)))[:n] }

func (w *work[T]) zeros(rows, cols int) matrix[T] {
	return matrix[T]{w.vector(rows * cols), rows, cols, rows}
}

func (w *work[T]) identity(rows, cols int) matrix[T] {
	m := w.zeros(rows, cols)
	for i := range min(rows, cols) {
		*m.at(i, i) = 1
	}
	return m
}
