package linalg

import (
	"math"

	"gonum.org/v1/gonum/lapack/gonum"
)

var lapack gonum.Implementation

const (
	epsilon, singleEpsilon = 0x1p-53, 0x1p-24
	// sweepsPerValue bounds the QR iterations, which take two or three for each eigenvalue.
	sweepsPerValue = 30
)

func eigh[T field](w work[T]) bool {
	a := w.load(w.operand(0))
	for j := range a.cols {
		*a.at(j, j) = fromReal[T](real(widen(*a.at(j, j))))
		clear(a.col(j)[:j])
	}
	exponent, finite := normalize(a.data)
	if !finite {
		return false
	}
	links := w.diagonals(a.cols)
	q := w.hessenbergBasis(a, w.reduceToTridiagonal(a, links))
	s := tridiagonal{links, w.rotor(q)}
	if !s.diagonalize() {
		return false
	}
	s.sort()
	rescale(s.diagonal, exponent)
	store(&w, w.result(0), column(s.diagonal))
	store(&w, w.result(1), q)
	return true
}

// shares is how many tasks a large step of reduceToTridiagonal is divided into.
const shares = 8

// A hermitianStep is one pass over a lower triangle. It subtracts u z* + z u*, which
// completes the reflection before, and subtracts the matrix times v from the columns of sums.
type hermitianStep[T field] struct {
	a, sums matrix[T]
	u, z, v []T
	first   int
}

func (w *work[T]) complete(s *hermitianStep[T], j int) (col []T) {
	col = s.a.col(j)[j:]
	w.subtract(col, conj(s.z[j]), s.u[j:])
	w.subtract(col, conj(s.u[j]), s.z[j:])
	col[0] = fromReal[T](real(widen(col[0])))
	return col
}

// pass does one share of the columns, the same from step to step.
func (w *work[T]) pass(s *hermitianStep[T], share int) {
	sum := s.sums.col(share)
	clear(sum)
	for j := s.a.cols - 1 - share; j >= s.first; j -= s.sums.cols {
		col := w.complete(s, j)
		sum[j] -= w.inner(col, s.v[j:])
		w.subtract(sum[j+1:], s.v[j], col[1:])
	}
}

// reduceToTridiagonal is reduceToHessenberg for the lower triangle of a Hermitian matrix.
func (w *work[T]) reduceToTridiagonal(a matrix[T], result diagonals) (scales []T) {
	n := a.cols
	scales = w.vector(n - 1)
	s := hermitianStep[T]{a: a, sums: matrix[T]{w.take(shares * n), n, 1, n}, u: w.vector(n), z: w.vector(n), v: w.vector(n)}
	for k := range n {
		w.t.Poll()
		col := w.complete(&s, k)
		if result.diagonal[k] = real(widen(col[0])); k == n-1 {
			break
		}
		scales[k] = w.makeReflector(col[1:])
		result.between[k+1] = real(widen(col[1]))
		v, z := s.v[k+1:], s.z[k+1:]
		copy(v, col[1:])
		v[0], s.first, s.sums.cols = 1, k+1, 1
		if len(v)*len(v) > 2*parallelPass {
			s.sums.cols = shares
			shared := s
			w.parallel(shares, func(w work[T], i int) { w.pass(&shared, i) })
		} else {
			w.pass(&s, 0)
		}
		clear(z)
		for share := range s.sums.cols {
			w.subtract(z, scales[k], s.sums.col(share)[k+1:])
		}
		w.subtract(z, scales[k]*w.inner(z, v)/2, v)
		s.u, s.v = s.v, s.u
	}
	return scales
}

// diagonals holds a real diagonal and the links between its neighbours.
type diagonals struct {
	// between[i] joins i-1 and i.
	diagonal, between []float64
	// epsilon is that of the operand's type. Each sweep beyond its precision could flip a vector that LAPACK leaves alone.
	epsilon float64
}

func (w *work[T]) diagonals(n int) diagonals { return diagonals{w.reals(n), w.reals(n), w.epsilon} }

// link returns the element that joins i and i+step, where step is 1 or -1.
func (d *diagonals) link(i, step int) *float64 { return &d.between[max(i, i+step)] }

// A tridiagonal is a real symmetric matrix in some basis.
type tridiagonal struct {
	diagonals
	rotor
}

// blockEnd goes from i towards limit, and stops before a negligible link, which it clears.
func (s *tridiagonal) blockEnd(i, limit, step int) int {
	for ; i != limit; i += step {
		if link := s.link(i, step); *link**link <= s.epsilon*s.epsilon*math.Abs(s.diagonal[i]*s.diagonal[i+step])+0x1p-1022 {
			*link = 0
			break
		}
	}
	return i
}

// diagonalize splits eigenvalues off the smaller end of each block, by implicitly shifted sweeps from the other.
func (s *tridiagonal) diagonalize() bool {
	d := s.diagonal
	budget := sweepsPerValue * len(d)
	for next := 0; next < len(d); {
		near, far, step := next, s.blockEnd(next, len(d)-1, 1), 1
		if next = far + 1; math.Abs(d[far]) < math.Abs(d[near]) {
			near, far, step = far, near, -1
		}
		for near != far {
			switch end := s.blockEnd(near, far, step); {
			case end == near:
				near += step
			case end == near+step:
				i := min(near, end)
				var cos, sin float64
				d[i], d[i+1], cos, sin = lapack.Dlaev2(d[i], s.between[i+1], d[i+1])
				s.between[i+1] = 0
				s.rotate(i, i+1, cos, sin)
			case budget == 0:
				return false
			default:
				s.t.Poll()
				s.sweep(near, end, step)
				budget--
			}
		}
	}
	s.flush()
	return true
}

// sweep chases a bulge from end to near, shifted by the eigenvalue of the last two rows that is closer to the corner.
func (s *tridiagonal) sweep(near, end, step int) {
	d, corner := s.diagonal, *s.link(near, step)
	g := (d[near+step] - d[near]) / (2 * corner)
	g = d[end] - d[near] + corner/(g+math.Copysign(math.Hypot(g, 1), g))
	cos, sin, p := 1.0, 1.0, 0.0
	for j := end; j != near; j -= step {
		i := j - step
		link := *s.link(i, step)
		b := cos * link
		var r float64
		if cos, sin, r = lapack.Dlartg(g, sin*link); j != end {
			*s.link(j, step) = r
		}
		g = d[j] - p
		r = (d[i]-g)*sin + 2*cos*b
		p = sin * r
		d[j], g = g+p, cos*r-b
		s.rotate(j, i, cos, sin)
	}
	d[near] -= p
	*s.link(near, step) = g
}

// sort selects, so as to move each column once.
func (s *tridiagonal) sort() {
	d := s.diagonal
	for i := range d {
		least := i
		for j := i + 1; j < len(d); j++ {
			if d[j] < d[least] {
				least = j
			}
		}
		d[i], d[least] = d[least], d[i]
		s.basis.swapCols(i, least)
	}
}
