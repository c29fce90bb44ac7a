package linalg

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

type (
	complexWork   = work[complex128]
	complexMatrix = matrix[complex128]
)

func complexSchur(w complexWork) bool {
	a := w.load(w.operand(0))
	exponent, finite := normalize(a.data)
	if !finite {
		return false
	}
	b := w.isolate(a)
	z, converged := triangularize(&w, a)
	w.unbalance(z, b, false)
	rescale(a.data, exponent)
	store(&w, w.result(0), a)
	store(&w, w.result(1), z)
	return converged
}

// triangularize turns a into its Schur form by implicitly shifted QR sweeps, and returns the basis.
func triangularize(w *complexWork, a complexMatrix) (z complexMatrix, converged bool) {
	z = w.toHessenberg(a)
	for last, sweeps := a.cols-1, 0; last > 0; {
		first := w.deflate(a, last)
		if first == last {
			last, sweeps = last-1, 0
			continue
		}
		if sweeps++; sweeps > sweepsPerValue*max(a.cols, 10) {
			return z, false
		}
		sweep(w.t, a, z, first, last, shift(a, last, sweeps))
	}
	return z, true
}

// deflate returns where the block of a Hessenberg matrix that ends at last begins, and
// clears the element before that. The test for a negligible one is Ahues and Tisseur's.
func (w *work[T]) deflate(a matrix[T], last int) (first int) {
	const tiny = 0x1p-970
	size := func(i, j int) float64 { return magnitude(*a.at(i, j)) }
	for k := last; k > 0; k-- {
		below, above, beside := size(k, k-1), size(k-1, k), size(k-1, k-1)+size(k, k)
		if beside == 0 {
			beside = size(k-1, max(k-2, 0)) + size(min(k+1, a.rows-1), k)
		}
		corner, gap := size(k, k), magnitude(*a.at(k-1, k-1)-*a.at(k, k))
		scale := max(below, above) + max(corner, gap)
		if below <= tiny || below <= 2*w.epsilon*beside &&
			min(below, above)*(max(below, above)/scale) <= max(tiny, 2*w.epsilon*min(corner, gap)*(max(corner, gap)/scale)) {
			*a.at(k, k-1) = 0
			return k
		}
	}
	return 0
}

// shift returns the eigenvalue of the last two rows that is closer to the corner, and now and then something else, to break a cycle.
func shift(a complexMatrix, last, sweeps int) complex128 {
	corner, below := *a.at(last, last), *a.at(last, last-1)
	if sweeps%10 == 0 {
		return corner + complex(0.75*magnitude(below), 0)
	}
	// The product of the two elements off the diagonal could underflow, as could any square.
	mean, half := cmplx.Sqrt(below)*cmplx.Sqrt(*a.at(last-1, last)), (*a.at(last-1, last-1)-corner)/2
	if mean == 0 {
		return corner
	}
	scale := complex(max(magnitude(mean), magnitude(half)), 0)
	m, h := mean/scale, half/scale
	root := cmplx.Sqrt(h*h + m*m)
	if real(conj(h)*root) < 0 {
		root = -root
	}
	return corner - mean*(m/(h+root))
}

func sweep(t *kernel.Thread, a, z complexMatrix, first, last int, shift complex128) {
	x, y := *a.at(first, first)-shift, *a.at(first+1, first)
	for k := first; k < last; k++ {
		if t.Poll(); k > first {
			x, y = *a.at(k, k-1), *a.at(k+1, k-1)
		}
		length := complex(math.Hypot(cmplx.Abs(x), cmplx.Abs(y)), 0)
		if length == 0 {
			continue
		}
		cos, sin := x/length, y/length
		if k > first {
			*a.at(k, k-1), *a.at(k+1, k-1) = length, 0
		}
		for j := k; j < a.cols; j++ {
			p := a.col(j)[k:]
			p[0], p[1] = conj(cos)*p[0]+conj(sin)*p[1], cos*p[1]-sin*p[0]
		}
		rotateComplex(a.col(k)[:min(k+2, last)+1], a.col(k+1), cos, sin)
		rotateComplex(z.col(k), z.col(k+1), cos, sin)
	}
}

func rotateComplex(x, y []complex128, cos, sin complex128) {
	for i := range x {
		x[i], y[i] = cos*x[i]+sin*y[i], conj(cos)*y[i]-conj(sin)*x[i]
	}
}

func complexEig(w complexWork) bool {
	wanted, a := w.in.Attrs.(*ir.Eig), w.load(w.operand(0))
	exponent, finite := normalize(a.data)
	if !finite {
		return false
	}
	b := w.balance(a)
	z, converged := triangularize(&w, a)
	values := w.vector(a.cols)
	for j := range values {
		values[j] = *a.at(j, j)
	}
	rescale(values, exponent)
	store(&w, w.result(0), column(values))
	if wanted.Right {
		store(&w, w.result(len(w.in.Results)-1), eigenvectors(&w, a, z, b, false))
	}
	if wanted.Left {
		store(&w, w.result(1), eigenvectors(&w, a, z, b, true))
	}
	return converged
}

// eigenvectors finds those of the triangular t by substitution, and takes them back through z and the balancing.
func eigenvectors(w *complexWork, t, z complexMatrix, b balancing, left bool) complexMatrix {
	vectors, x := w.zeros(t.rows, t.cols), w.vector(t.rows)
	for j := range t.cols {
		w.t.Poll()
		triangularEigenvector(w, t, x, j, left)
		v := vectors.col(j)
		for k, element := range x {
			if element != 0 {
				w.subtract(v, -element, z.col(k))
			}
		}
		w.unbalance(column(v), b, left)
		greatest := slices.MaxFunc(v, func(a, b complex128) int { return cmp.Compare(cmplx.Abs(a), cmplx.Abs(b)) })
		i := max(slices.Index(v, greatest), 0)
		w.divide(v, greatest/complex(cmplx.Abs(greatest), 0)*complex(w.norm(v), 0))
		v[i] = complex(real(v[i]), 0)
	}
	return vectors
}

// triangularEigenvector sets x to eigenvector j of the upper triangular t. Equal eigenvalues are nudged apart.
func triangularEigenvector(w *complexWork, t complexMatrix, x []complex128, j int, left bool) {
	value := *t.at(j, j)
	solve := func(k int, residual complex128) {
		gap := value - *t.at(k, k)
		if least := max(2*epsilon*magnitude(value), 0x1p-880); magnitude(gap) < least {
			gap = complex(least, 0)
		}
		if x[k] = residual / gap; left {
			x[k] = conj(x[k])
		}
		if size := magnitude(x[k]); size > 0x1p100 {
			w.divide(x, complex(size, 0))
		}
	}
	clear(x)
	x[j] = 1
	if left {
		for k := j + 1; k < len(x); k++ {
			solve(k, w.inner(x[j:k], t.col(k)[j:k]))
		}
		return
	}
	for k := j; k > 0; k-- {
		w.subtract(x[:k], -x[k], t.col(k))
		solve(k-1, x[k-1])
	}
}
