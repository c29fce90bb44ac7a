package linalg

import "math"

// A reflector is I - scale v v*. The first element of v counts as 1 whatever it holds.

// makeReflector finds the reflector whose adjoint takes x to a real multiple of
// the first axis. It leaves that multiple in x[0], and v in the rest.
func (w *work[T]) makeReflector(x []T) (scale T) {
	first, rest := widen(x[0]), w.norm(x[1:])
	if rest == 0 && imag(first) == 0 {
		return 0
	}
	image := fromReal[T](-math.Copysign(math.Hypot(math.Hypot(real(first), imag(first)), rest), real(first)))
	divide(x[1:], x[0]-image)
	scale, x[0] = (image-x[0])/image, image
	return scale
}

// reflectLeft multiplies a by the reflector from the left.
func (w *work[T]) reflectLeft(a matrix[T], v []T, scale T) {
	if scale == 0 {
		return
	}
	w.t.Poll()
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
	w.t.Poll()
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

// multiplyOut multiplies q from the left by the product of the reflectors below the
// diagonal of vectors. If q is the identity, the columns that cannot change are skipped.
func (w *work[T]) multiplyOut(q, vectors matrix[T], scales []T, identity bool) {
	for k := len(scales) - 1; k >= 0; k-- {
		skipped := 0
		if identity {
			skipped = k
		}
		w.reflectLeft(q.from(k, skipped), vectors.col(k)[k:], scales[k])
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
		if order[j] = float64(j); flags.get(j, 0) != 0 {
			swap(leading, j)
			leading++
		}
	}
	for k := range scales {
		if k >= leading {
			pivot, longest := k, 0.0
			for j := k; j < a.cols; j++ {
				if length := w.norm(a.col(j)[k:]); length > longest {
					pivot, longest = j, length
				}
			}
			swap(k, pivot)
		}
		scales[k] = w.eliminate(a, k)
	}
	store(w.t, w.result(0), a)
	store(w.t, w.result(1), column(scales))
	store(w.t, w.result(2), column(order))
	return true
}

func householderProduct[T field](w work[T]) bool {
	vectors, scales := w.load(w.operand(0)), w.load(w.operand(1)).data
	q := w.identity(vectors.rows, vectors.cols)
	w.multiplyOut(q, vectors, scales, true)
	store(w.t, w.result(0), q)
	return true
}

func hessenberg[T field](w work[T]) bool {
	a := w.load(w.operand(0))
	scales := w.reduceToHessenberg(a)
	store(w.t, w.result(0), a)
	store(w.t, w.result(1), column(scales))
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
