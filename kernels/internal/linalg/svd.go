package linalg

import (
	"gonum.org/v1/gonum/blas"

	"github.com/amber/amber/internal/ir"
)

// svd factors a wide matrix through its adjoint, and a very tall one through its r.
func svd[T field](w work[T]) bool {
	wanted, operand := w.in.Attrs.(*ir.SVD), w.operand(0)
	wide := operand.rows < operand.cols
	if wide {
		operand = operand.adjoint()
	}
	a, n := w.load(operand), operand.cols
	exponent, finite := normalize(a.data)
	if !finite {
		return false
	}
	var u, v matrix[T]
	if wanted.Full {
		u, v = w.identity(a.rows, a.rows), w.identity(n, n)
	} else if wanted.Vectors {
		u, v = w.identity(a.rows, n), w.identity(n, n)
	}
	values, converged := w.reals(n), true
	switch {
	case n == 0:
	case a.rows > n && a.rows >= n*11/6:
		converged = w.decomposeTall(a, wide, values, u, v)
	default:
		converged = w.decompose(a, wide, values, u, v)
	}
	rescale(values, exponent)
	store(w.t, w.result(0), column(values))
	if wanted.Vectors {
		if wide {
			u, v = v, u
		}
		store(w.t, w.result(1), u)
		store(w.t, w.result(2).adjoint(), v)
	}
	return converged
}

// decomposeTall is decompose by way of a QR factorization.
func (w *work[T]) decomposeTall(a matrix[T], adjoint bool, values []float64, u, v matrix[T]) bool {
	n := a.cols
	scales, r := w.vector(n), w.zeros(n, n)
	for j := range n {
		scales[j] = w.eliminate(a, j)
		for i, element := range a.col(j)[:j+1] {
			if adjoint {
				*r.at(j, i) = conj(element)
			} else {
				*r.at(i, j) = element
			}
		}
	}
	left, right := matrix[T]{u.data, v.rows, v.cols, u.stride}, v
	if adjoint {
		left, right = right, left
	}
	converged := w.decompose(r, false, values, left, right)
	if u.cols > 0 {
		w.multiplyOut(u, a, scales, false)
	}
	return converged
}

// decompose turns the identities u and v, unless they are empty, into the singular vectors of a,
// which is not wide. If a is the adjoint of the operand, it iterates on the operand's bidiagonal, as LAPACK would.
func (w *work[T]) decompose(a matrix[T], adjoint bool, values []float64, u, v matrix[T]) bool {
	n := a.cols
	leftScales, rightScales, rightVectors, spare := w.vector(n), w.vector(n-1), w.zeros(n-1, n-1), w.vector(a.rows)
	b := bidiagonal{diagonal: w.reals(n), beside: w.reals(n), spare: w.reals(5 * n), side: blas.Upper}
	for k := range n {
		leftScales[k] = w.eliminate(a, k)
		b.diagonal[k] = real(widen(*a.at(k, k)))
		if k == n-1 {
			break
		}
		row := rightVectors.col(k)[k:]
		for j := range row {
			row[j] = conj(*a.at(k, k+1+j))
		}
		rightScales[k] = w.makeReflector(row)
		b.beside[k] = real(widen(row[0]))
		w.reflectRight(a.from(k+1, k+1), row, rightScales[k], spare)
	}
	if v.cols > 0 {
		w.multiplyOut(u, a, leftScales, true)
		w.multiplyOut(v.from(1, 1), rightVectors, rightScales, true)
	}
	if adjoint {
		u, v, b.side = v, u, blas.Lower
	}
	left, right := realColumns(u), realColumns(v)
	for top := 0; top == 0 || top < max(left.rows, right.rows); top += rowsAtOnce {
		w.t.Poll()
		if !b.diagonalize(values, left, right, top) {
			return false
		}
	}
	return true
}

// rowsAtOnce is how many rows of the singular vectors are rotated together. Repeating
// the iteration for each such band keeps it in the cache, and lets a call be cancelled.
const rowsAtOnce = 256

type bidiagonal struct {
	diagonal, beside, spare []float64
	side                    blas.Uplo
}

// diagonalize finds the singular values, and rotates a band of rows of the two bases.
// To gonum, whose matrices are row-major, the bases are their transposes.
func (b *bidiagonal) diagonalize(values []float64, left, right matrix[float64], top int) bool {
	n := copy(values, b.diagonal)
	beside, spare := b.spare[:n], b.spare[n:]
	copy(beside, b.beside)
	left, right = left.from(min(top, left.rows), 0), right.from(min(top, right.rows), 0)
	return lapack.Dbdsqr(b.side, n, min(right.rows, rowsAtOnce), 0, min(left.rows, rowsAtOnce), values, beside,
		right.data, max(right.stride, 1), nil, 1, left.data, max(left.stride, 1), spare)
}
