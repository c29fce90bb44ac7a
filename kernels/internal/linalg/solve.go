package linalg

import (
	"math"

	"github.com/amber/amber/internal/ir"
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
	store(w.t, w.result(0), a)
	return true
}

func (w *work[T]) factorCholesky(a matrix[T]) bool {
	for a.cols > 0 {
		l := a.firstPanel()
		for j := range l.cols {
			col := l.col(j)[j:]
			for k := range j {
				w.subtract(col, conj(*l.at(j, k)), l.col(k)[j:])
			}
			square := real(widen(col[0]))
			if !(square > 0) {
				return false
			}
			col[0] = fromReal[T](math.Sqrt(square))
			divide(col[1:], col[0])
		}
		a, l = a.from(l.cols, l.cols), l.from(l.cols, 0)
		w.update(a, l, func(k, j int) T { return conj(*l.at(j, k)) }, true)
	}
	return true
}

func lu[T field](w work[T]) bool {
	a := w.load(w.operand(0))
	pivots := w.reals(min(a.rows, a.cols))
	swap := func(col []T, first, end int) {
		for k := first; k < end; k++ {
			col[k], col[int(pivots[k])] = col[int(pivots[k])], col[k]
		}
	}
	for first := 0; first < len(pivots); first += panel {
		end := min(first+panel, len(pivots))
		for j := first; j < end; j++ {
			w.t.Poll()
			col := a.col(j)
			swap(col, first, j)
			for k := first; k < j; k++ {
				w.subtract(col[k+1:], col[k], a.col(k)[k+1:])
			}
			pivots[j] = float64(j + largest(col[j:]))
			for k := first; k <= j; k++ {
				swap(a.col(k), j, j+1)
			}
			if col[j] != 0 {
				divide(col[j+1:], col[j])
			}
		}
		for j := range a.cols {
			if j < first || j >= end {
				swap(a.col(j), first, end)
			}
		}
		w.substitute(a.from(first, first).firstPanel(), a.from(first, end), true)
	}
	store(w.t, w.result(0), a)
	store(w.t, w.result(1), column(pivots))
	return true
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

// triangularSolve views every variant as a forward substitution from the left.
func triangularSolve[T field](w work[T]) bool {
	how, coefficients, sides, solution := w.in.Attrs.(*ir.TriangularSolve), w.operand(0), w.operand(1), w.result(0)
	coefficients.conjugate = how.Conjugate
	lower := how.Lower
	if how.Transpose == how.Left {
		coefficients, lower = coefficients.transposed(), !lower
	}
	if !how.Left {
		sides, solution = sides.transposed(), solution.transposed()
	}
	if !lower {
		coefficients = coefficients.upsideDown().transposed().upsideDown().transposed()
		sides, solution = sides.upsideDown(), solution.upsideDown()
	}
	a, b := w.load(coefficients), w.load(sides)
	for first := 0; first < a.cols; first += panel {
		w.substitute(a.from(first, first).firstPanel(), b.from(first, 0), how.UnitDiagonal)
	}
	store(w.t, solution, b)
	return true
}

func tridiagonalSolve[T field](w work[T]) bool {
	lower, diagonal, upper := w.load(w.operand(0)).data, w.load(w.operand(1)).data, w.load(w.operand(2)).data
	b, n := w.load(w.operand(3).transposed()), len(diagonal)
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
		divide(b.col(i), diagonal[i])
	}
	store(w.t, w.result(0).transposed(), b)
	return true
}
