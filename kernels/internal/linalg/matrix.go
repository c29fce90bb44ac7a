package linalg

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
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

// A view is a matrix among the elements of an operand or a result.
type view struct {
	data                     []byte
	dtype                    tensor.DType
	rows, cols               int
	offset, rowStep, colStep int
	conjugate                bool
}

func (v view) transposed() view {
	v.rows, v.cols, v.rowStep, v.colStep = v.cols, v.rows, v.colStep, v.rowStep
	return v
}

func (v view) adjoint() view {
	v.conjugate = !v.conjugate
	return v.transposed()
}

func (v view) upsideDown() view {
	v.offset, v.rowStep = v.offset+(v.rows-1)*v.rowStep, -v.rowStep
	return v
}

func (v *view) get(i, j int) (z complex128) {
	switch at := v.offset + i*v.rowStep + j*v.colStep; v.dtype {
	case tensor.F32:
		return complex(float64(raw.As[float32](v.data)[at]), 0)
	case tensor.F64:
		return complex(raw.As[float64](v.data)[at], 0)
	case tensor.C64:
		z = complex128(raw.As[complex64](v.data)[at])
	case tensor.C128:
		z = raw.As[complex128](v.data)[at]
	default:
		return complex(scalar.Float(v.dtype, scalar.Get(v.dtype, v.data, at)), 0)
	}
	if v.conjugate {
		return conj(z)
	}
	return z
}

func (v *view) set(i, j int, z complex128) {
	if v.conjugate {
		z = conj(z)
	}
	switch at := v.offset + i*v.rowStep + j*v.colStep; v.dtype {
	case tensor.F32:
		raw.As[float32](v.data)[at] = float32(real(z))
	case tensor.F64:
		raw.As[float64](v.data)[at] = real(z)
	case tensor.C64:
		raw.As[complex64](v.data)[at] = complex64(z)
	case tensor.C128:
		raw.As[complex128](v.data)[at] = z
	default:
		scalar.Put(v.dtype, v.data, at, scalar.FromFloat(v.dtype, real(z)))
	}
}

var nan = complex(math.NaN(), math.NaN())

func (v view) fillNaN() {
	for i := range v.rows {
		for j := range v.cols {
			v.set(i, j, nan)
		}
	}
}

// band is how many rows are loaded or stored together, so that neither side thrashes the cache.
const band = 32

// store is no method because a result may be real when the work is complex, or the reverse.
func store[T, E field](w *work[T], v view, m matrix[E]) {
	(&work[E]{plan: w.plan, t: w.t}).transfer(&v, m, true)
}

// transfer copies between a view and a matrix that is at least as large.
func (w *work[T]) transfer(v *view, m matrix[T], storing bool) {
	mark := w.t.Mark()
	for top := 0; top < v.rows; top += band {
		w.t.Poll()
		rows, step := m.cut(min(top+band, v.rows), v.cols).from(top, 0), v.rowStep
		switch start := v.offset + top*step; {
		case v.dtype == tensor.F64 && !isComplex[T]():
			for j := range rows.cols {
				move(raw.As[float64](v.data), start+j*v.colStep, step, parts(rows.col(j)), storing)
			}
		case v.dtype == tensor.F32 && !isComplex[T]() && rows.rows >= shortVector:
			singles := kernel.Scratch[float32](w.t, rows.rows)
			for j := range rows.cols {
				if storing {
					w.toSingle(raw.Pointer(singles), raw.Pointer(rows.col(j)), nil, nil, len(singles))
				}
				if move(raw.As[float32](v.data), start+j*v.colStep, step, singles, storing); !storing {
					w.fromSingle(raw.Pointer(rows.col(j)), raw.Pointer(singles), nil, nil, len(singles))
				}
			}
			w.t.Release(mark)
		case v.dtype == tensor.F32 && !isComplex[T]():
			moveSmall(raw.As[float32](v.data), start, step, v.colStep, matrix[float64]{parts(rows.data), rows.rows, rows.cols, rows.stride}, storing)
		default:
			for j := range rows.cols {
				for i, x := range rows.col(j) {
					if storing {
						v.set(top+i, j, widen(x))
					} else {
						*rows.at(i, j) = narrow[T](v.get(top+i, j))
					}
				}
			}
		}
	}
}

// move copies x to or from the elements that are step apart from start on.
func move[S float32 | float64](elements []S, start, step int, x []S, storing bool) {
	if storing {
		for i, value := range x {
			elements[start+i*step] = value
		}
		return
	}
	for i := range x {
		x[i] = elements[start+i*step]
	}
}

// moveSmall is move for all the columns of a matrix, which are too short for a vector loop to convert.
func moveSmall(elements []float32, start, rowStep, colStep int, m matrix[float64], storing bool) {
	for j := range m.cols {
		col, at := m.col(j), start+j*colStep
		if storing {
			for i, x := range col {
				elements[at+i*rowStep] = float32(x)
			}
			continue
		}
		for i := range col {
			col[i] = float64(elements[at+i*rowStep])
		}
	}
}

// work is the state of one item of a batch.
type work[T field] struct {
	*plan
	t    *kernel.Thread
	item int
	// slot holds a vector loop's scalar operand, which would otherwise escape to the heap.
	slot *T
	free []T
}

func (w *work[T]) operand(i int) view { return w.view(w.t.In[i], w.in.Args[i]) }
func (w *work[T]) result(i int) view  { return w.view(w.t.Out[i], w.in.Results[i]) }

func (w *work[T]) view(data []byte, v *ir.Value) view {
	rows, cols := w.sides(v)
	return view{data: data, dtype: v.DType, rows: rows, cols: cols, offset: w.item * rows * cols, rowStep: cols, colStep: 1}
}

// parallel runs tasks that take no workspace. It allocates, so it is for large pieces of work.
func (w *work[T]) parallel(n int, task func(w work[T], i int)) {
	p := w.plan
	w.t.Parallel(n, func(t *kernel.Thread, i int) { task(work[T]{plan: p, t: t, slot: &kernel.Scratch[T](t, 1)[0]}, i) })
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

func (w *work[T]) load(v view) matrix[T] {
	m := matrix[T]{w.take(v.rows * v.cols), v.rows, v.cols, v.rows}
	w.transfer(&v, m, false)
	return m
}
