package linalg

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

func cholesky[T field](w work[T]) bool {
	a := w.load(w.operand(0))
	definite := w.factorCholesky(a)
	for j := range a.cols {
		col := a.col(j)
		clear(col[:j])
		for i := j; i < a.rows && !definite; i++ {
			col[i] = narrow[T](nan)
		}
	}
	store(&w, w.result(0), a)
	return true
}

// Cholesky, LU and substitution halve their columns until a leaf is left, so that products do nearly all the work.
const leaf = 8

func half(n int) int { return kernel.CeilDiv(n/2, leaf) * leaf }

// factorCholesky factors the first columns of a matrix. It spoils what is above the diagonal.
func (w *work[T]) factorCholesky(a matrix[T]) bool {
	if a.cols > leaf {
		h := half(a.cols)
		if !w.factorCholesky(a.cut(a.rows, h)) {
			return false
		}
		l, adjoint := a.cut(a.rows, h).from(h, 0), a.cut(h, a.cols).from(0, h)
		for j := range adjoint.cols {
			for k := range h {
				*adjoint.at(k, j) = conj(*l.at(j, k))
			}
		}
		w.subtractProduct(product[T]{c: a.from(h, h), a: l, b: adjoint, lower: true})
		return w.factorCholesky(a.from(h, h))
	}
	for j := range a.cols {
		col := a.col(j)[j:]
		for k := range j {
			w.subtract(col, conj(*a.at(j, k)), a.col(k)[j:])
		}
		square := real(widen(col[0]))
		if !(square > 0) {
			return false
		}
		col[0] = fromReal[T](math.Sqrt(square))
		w.divide(col[1:], col[0])
	}
	return true
}

func lu[T field](w work[T]) bool {
	a := w.load(w.operand(0))
	n := min(a.rows, a.cols)
	pivots := w.ints(n)
	w.factorLU(a.cut(a.rows, n), pivots)
	w.swapRows(a.from(0, n), pivots)
	w.substitute(a.cut(n, n), a.cut(n, a.cols).from(0, n), true)
	store(&w, w.result(0), a)
	for i, pivot := range pivots {
		w.set(w.result(1), i, 0, complex(float64(pivot), 0))
	}
	return true
}

// factorLU factors a matrix that is not wide.
func (w *work[T]) factorLU(a matrix[T], pivots []int) {
	if a.cols > leaf {
		h := half(a.cols)
		l, u := a.cut(a.rows, h).from(h, 0), a.cut(h, a.cols).from(0, h)
		w.factorLU(a.cut(a.rows, h), pivots[:h])
		w.swapRows(a.from(0, h), pivots[:h])
		w.substitute(a.cut(h, h), u, true)
		w.subtractProduct(product[T]{c: a.from(h, h), a: l, b: u})
		w.factorLU(a.from(h, h), pivots[h:])
		w.swapRows(l, pivots[h:])
		for i := h; i < a.cols; i++ {
			pivots[i] += h
		}
		return
	}
	for j := range a.cols {
		col := a.col(j)
		for k := range j {
			w.subtract(col[k+1:], col[k], a.col(k)[k+1:])
		}
		pivots[j] = j + largest(col[j:])
		if a.swapRows(j, pivots[j]); col[j] != 0 {
			w.divide(col[j+1:], col[j])
		}
	}
}

// swapRows swaps each row in turn with its pivot.
func (w *work[T]) swapRows(a matrix[T], pivots []int) {
	for j := 0; j < a.cols && len(pivots) > 0; j++ {
		w.t.Poll()
		col := a.col(j)
		for i, pivot := range pivots {
			col[i], col[pivot] = col[pivot], col[i]
		}
	}
}

// substitute solves l x = b in place, for a lower triangular l.
func (w *work[T]) substitute(l, b matrix[T], unitDiagonal bool) {
	switch {
	case l.cols == 0 || b.cols == 0:
	case b.cols > sidesPerTask:
		w.substituteInParallel(l, b, unitDiagonal)
	case l.cols > leaf:
		h := half(l.cols)
		w.t.Poll()
		w.substitute(l.cut(h, h), b.cut(h, b.cols), unitDiagonal)
		w.subtractProduct(product[T]{c: b.from(h, 0), a: l.from(h, 0), b: b.cut(h, b.cols)})
		w.substitute(l.from(h, h), b.from(h, 0), unitDiagonal)
	default:
		for k := range l.cols { // outermost, so that the steps within do not wait for each other
			col := l.col(k)[k:]
			for j := range b.cols {
				x := b.data[j*b.stride+k:][:len(col)]
				if !unitDiagonal {
					x[0] /= col[0]
				}
				for i, known := 1, x[0]; i < len(col); i++ {
					x[i] -= known * col[i]
				}
			}
		}
	}
}

const sidesPerTask = colsPerTask / 2

// substituteInParallel stands apart so that only a large system pays for what its closure captures.
//
//go:noinline
func (w *work[T]) substituteInParallel(l, b matrix[T], unitDiagonal bool) {
	w.parallel(kernel.CeilDiv(b.cols, sidesPerTask), func(w work[T], i int) {
		w.substitute(l, b.cut(b.rows, min(b.cols, (i+1)*sidesPerTask)).from(0, i*sidesPerTask), unitDiagonal)
	})
}

// largest returns the index of the first element of greatest magnitude.
func largest[T field](x []T) (index int) {
	best := magnitude(x[0])
	for i, element := range x {
		if m := magnitude(element); m > best {
			index, best = i, m
		}
	}
	return index
}

// orientSolve makes every variant of triangular_solve a forward substitution from the left.
func orientSolve(how *ir.TriangularSolve, coefficients, sides, solution *view) {
	coefficients.conjugate = how.Conjugate
	lower := how.Lower
	if how.Transpose == how.Left {
		coefficients.transpose()
		lower = !lower
	}
	if !how.Left {
		sides.transpose()
		solution.transpose()
	}
	if !lower {
		coefficients.reverseRows()
		coefficients.reverseCols()
		sides.reverseRows()
		solution.reverseRows()
	}
}

func triangularSolve[T field](w work[T]) bool {
	a, b := w.load(w.operand(0)), w.load(w.operand(1))
	w.substitute(a, b, w.in.Attrs.(*ir.TriangularSolve).UnitDiagonal)
	store(&w, w.result(0), b)
	return true
}

func tridiagonalSolve[T field](w work[T]) bool {
	lower, diagonal, upper := w.load(w.operand(0)).data, w.load(w.operand(1)).data, w.load(w.operand(2)).data
	b, n := w.load(w.operand(3)), len(diagonal)
	// Row i is eliminated with, and swapping rows fills in, a second superdiagonal. It takes the place of lower[i].
	second := lower
	upper[n-1] = 0
	for i := range n - 1 {
		w.t.Poll()
		below := lower[i+1]
		second[i] = 0
		if magnitude(diagonal[i]) < magnitude(below) {
			diagonal[i], below = below, diagonal[i]
			upper[i], diagonal[i+1] = diagonal[i+1], upper[i]
			second[i], upper[i+1] = upper[i+1], 0
			b.swapCols(i, i+1)
		}
		factor := below / diagonal[i]
		diagonal[i+1] -= factor * upper[i]
		upper[i+1] -= factor * second[i]
		w.subtract(b.col(i+1), factor, b.col(i))
	}
	for i := n - 1; i >= 0; i-- {
		if diagonal[i] == 0 {
			return false
		}
		if i+1 < n {
			w.subtract(b.col(i), upper[i], b.col(i+1))
		}
		if i+2 < n {
			w.subtract(b.col(i), second[i], b.col(i+2))
		}
		w.divide(b.col(i), diagonal[i])
	}
	store(&w, w.result(0), b)
	return true
}
