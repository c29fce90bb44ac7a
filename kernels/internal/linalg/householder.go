package linalg

import (
	"math"

	"github.com/amber/amber/internal/kernel"
)

const (
	// panel is the most reflectors that are applied together.
	panel = 32
	// A pass over a matrix of more than parallelPass elements is divided into tasks of so many rows or columns.
	parallelPass, rowsPerPass, colsPerPass = 1 << 15, 256, 16
)

// A reflector is I - scale v v*. The first element of v counts as 1 whatever it holds.

// makeReflector finds the reflector whose adjoint takes x to a real multiple of
// the first axis. It leaves that multiple in x[0], and v in the rest.
func (w *work[T]) makeReflector(x []T) (scale T) {
	first, rest := widen(x[0]), w.norm(x[1:])
	if rest == 0 && imag(first) == 0 {
		return 0
	}
	length := math.Hypot(math.Hypot(real(first), imag(first)), rest)
	if length < 0x1p-970 { // subnormal numbers have too few digits to keep it orthogonal
		const lift = 600
		rescale(x, lift)
		scale = w.makeReflector(x)
		rescale(x[:1], -lift)
		return scale
	}
	image := fromReal[T](-math.Copysign(length, real(first)))
	w.divide(x[1:], x[0]-image)
	scale, x[0] = (image-x[0])/image, image
	return scale
}

// reflectLeft multiplies a by the reflector from the left.
func (w *work[T]) reflectLeft(a matrix[T], v []T, scale T) {
	if scale == 0 {
		return
	}
	if w.t.Poll(); a.cols > colsPerPass && a.rows*a.cols > parallelPass {
		w.parallel(kernel.CeilDiv(a.cols, colsPerPass), func(w work[T], i int) {
			w.reflectLeft(a.cut(a.rows, min(a.cols, (i+1)*colsPerPass)).from(0, i*colsPerPass), v, scale)
		})
		return
	}
	for j := range a.cols {
		col := a.col(j)
		along := scale * (col[0] + w.inner(v[1:], col[1:]))
		col[0] -= along
		w.subtract(col[1:], along, v[1:])
	}
}

// reflectRight multiplies a by the reflector from the right. spare is as long as a column.
func (w *work[T]) reflectRight(a matrix[T], v []T, scale T, spare []T) {
	if scale == 0 || a.rows == 0 {
		return
	}
	if w.t.Poll(); a.rows > rowsPerPass && a.rows*a.cols > parallelPass {
		tasks := kernel.CeilDiv(a.rows, rowsPerPass)
		height := kernel.CeilDiv(a.rows, tasks)
		w.parallel(tasks, func(w work[T], i int) {
			w.reflectRight(a.cut(min(a.rows, (i+1)*height), a.cols).from(i*height, 0), v, scale, spare[i*height:])
		})
		return
	}
	along := spare[:a.rows]
	copy(along, a.col(0))
	for j := 1; j < a.cols; j++ {
		w.subtract(along, -v[j], a.col(j))
	}
	w.subtract(a.col(0), scale, along)
	for j := 1; j < a.cols; j++ {
		w.subtract(a.col(j), scale*conj(v[j]), along)
	}
}

// reflectAll multiplies a from the left by the product of a panel of reflectors, which are below
// the diagonal of vectors, or by its adjoint. That product is I - v t v* for a triangular t.
func (w work[T]) reflectAll(a, vectors matrix[T], scales []T, adjoint bool) {
	n := len(scales)
	if n < leaf || a.cols < 2*leaf {
		for k := range n {
			if adjoint {
				w.reflectLeft(a.from(k, 0), vectors.col(k)[k:], conj(scales[k]))
			} else {
				w.reflectLeft(a.from(n-1-k, 0), vectors.col(n - 1 - k)[n-1-k:], scales[n-1-k])
			}
		}
		return
	}
	v, overlaps, t := w.identity(a.rows, n), w.zeros(n, n), w.zeros(n, n)
	for k := range n {
		copy(v.col(k)[k+1:], vectors.col(k)[k+1:])
	}
	w.subtractProduct(product[T]{c: overlaps, a: v, b: v, adjoint: true})
	for j, scale := range scales {
		for k := range j {
			w.subtract(t.col(j)[:k+1], -scale**overlaps.at(k, j), t.col(k))
		}
		*t.at(j, j) = scale
	}
	along, weights := w.zeros(n, a.cols), w.zeros(n, a.cols)
	w.subtractProduct(product[T]{c: along, a: v, b: a, adjoint: true})
	w.subtractProduct(product[T]{c: weights, a: t, b: along, adjoint: adjoint})
	w.subtractProduct(product[T]{c: a, a: v, b: weights})
}

// multiplyOut multiplies q from the left by the product of the reflectors below the
// diagonal of vectors. If q is the identity, the columns that cannot change are skipped.
func (w *work[T]) multiplyOut(q, vectors matrix[T], scales []T, identity bool) {
	width := panel
	if len(scales) < 2*leaf {
		width = 1
	}
	for end := len(scales); end > 0; end -= width {
		k, skipped := max(end-width, 0), 0
		if identity {
			skipped = k
		}
		w.reflectAll(q.from(k, skipped), vectors.from(k, k), scales[k:end], false)
	}
}

// triangulate eliminates a column for each scale, width of them at a time.
func (w *work[T]) triangulate(a matrix[T], scales []T, width int) {
	if a.cols < 3*leaf || width < leaf {
		for k := range scales {
			scales[k] = w.eliminate(a, k)
		}
		return
	}
	for k := 0; k < len(scales); k += width {
		end := min(k+width, len(scales))
		w.triangulate(a.cut(a.rows, end).from(k, k), scales[k:end], width/4)
		w.reflectAll(a.from(k, end), a.from(k, k), scales[k:end], true)
	}
}

// eliminate reflects column k to zero below the diagonal, and the later columns with it.
func (w *work[T]) eliminate(a matrix[T], k int) (scale T) {
	v := a.col(k)[k:]
	scale = w.makeReflector(v)
	w.reflectLeft(a.from(k, k+1), v, conj(scale))
	return scale
}

func qr[T field](w work[T]) bool {
	a, flags := w.load(w.operand(0)), w.operand(1)
	scales, order := w.vector(min(a.rows, a.cols)), w.reals(a.cols)
	swap := func(i, j int) {
		a.swapCols(i, j)
		order[i], order[j] = order[j], order[i]
	}
	leading := 0
	for j := range order {
		if order[j] = float64(j); w.get(flags, j, 0) != 0 {
			swap(leading, j)
			leading++
		}
	}
	w.triangulate(a, scales[:min(leading, len(scales))], panel)
	for k := leading; k < len(scales); k++ {
		pivot, longest := k, 0.0
		for j := k; j < a.cols; j++ {
			if length := w.norm(a.col(j)[k:]); length > longest {
				pivot, longest = j, length
			}
		}
		swap(k, pivot)
		scales[k] = w.eliminate(a, k)
	}
	store(&w, w.result(0), a)
	store(&w, w.result(1), column(scales))
	store(&w, w.result(2), column(order))
	return true
}

func householderProduct[T field](w work[T]) bool {
	vectors, scales := w.load(w.operand(0)), w.load(w.operand(1)).data
	q := w.identity(vectors.rows, vectors.cols)
	w.multiplyOut(q, vectors, scales, true)
	store(&w, w.result(0), q)
	return true
}

func hessenberg[T field](w work[T]) bool {
	a := w.load(w.operand(0))
	scales := w.reduceToHessenberg(a)
	store(&w, w.result(0), a)
	store(&w, w.result(1), column(scales))
	return true
}

// reduceToHessenberg leaves a real subdiagonal, and the reflectors below it.
func (w *work[T]) reduceToHessenberg(a matrix[T]) (scales []T) {
	scales, spare := w.vector(a.cols-1), w.vector(a.rows)
	for k := range scales {
		scales[k] = w.eliminate(a.from(1, 0), k)
		w.reflectRight(a.from(0, k+1), a.col(k)[k+1:], scales[k], spare)
	}
	return scales
}

// hessenbergBasis returns the q of a matrix that has been reduced.
func (w *work[T]) hessenbergBasis(a matrix[T], scales []T) matrix[T] {
	q := w.identity(a.rows, a.cols)
	w.multiplyOut(q.from(1, 1), a.from(1, 0), scales, true)
	return q
}

// toHessenberg reduces a, and returns its basis instead of leaving reflectors in it.
func (w *work[T]) toHessenberg(a matrix[T]) matrix[T] {
	q := w.hessenbergBasis(a, w.reduceToHessenberg(a))
	for j := range a.cols - 1 {
		clear(a.col(j)[j+2:])
	}
	return q
}
