package linalg

import "github.com/amber/amber/internal/format/ir"

func isWide(a *ir.Value) bool { return a.Shape[a.Rank()-2] < a.Shape[a.Rank()-1] }

// svd factors a wide matrix through its adjoint, and a very tall one through its r.
func svd[T field](w work[T]) bool {
	wanted, wide := w.in.Attrs.(*ir.SVD), isWide(w.in.Args[0])
	a := w.load(w.operand(0))
	n := a.cols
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
	store(&w, w.result(0), column(values))
	if wanted.Vectors {
		if wide {
			u, v = v, u
		}
		store(&w, w.result(1), u)
		store(&w, w.result(2), v)
	}
	return converged
}

// decomposeTall is decompose by way of a QR factorization.
func (w *work[T]) decomposeTall(a matrix[T], adjoint bool, values []float64, u, v matrix[T]) bool {
	n := a.cols
	scales, r := w.vector(n), w.zeros(n, n)
	w.triangulate(a, scales, panel)
	for j := range n {
		for i, element := range a.col(j)[:j+1] {
			if adjoint {
				*r.at(j, i) = conj(element)
			} else {
				*r.at(i, j) = element
			}
		}
	}
	left, right := u.cut(v.rows, v.cols), v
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
	b := bidiagonal{diagonals: diagonals{values, w.reals(n), w.epsilon}}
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
		b.between[k+1] = real(widen(row[0]))
		w.reflectRight(a.from(k+1, k+1), row, rightScales[k], spare)
	}
	if v.cols > 0 {
		w.multiplyOut(u, a, leftScales, true)
		w.multiplyOut(v.from(1, 1), rightVectors, rightScales, true)
	}
	if b.left, b.right = w.rotor(u.cut(u.rows, v.cols)), w.rotor(v); adjoint {
		b.left, b.right = b.right, b.left
		b.fromLower()
	}
	converged := b.diagonalize()
	b.sort()
	return converged
}
