package linalg

import (
	"math"

	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/scalar"
	"github.com/amber/amber/tensor"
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
		for i := range j {
			*a.at(i, j) = conj(*a.at(j, i))
		}
	}
	exponent, finite := normalize(a.data)
	if !finite {
		return false
	}
	q := w.hessenbergBasis(a, w.reduceToHessenberg(a))
	s := tridiagonal{w.reals(a.cols), w.reals(a.cols), realColumns(q), epsilon}
	if scalar.Part(w.in.Args[0].DType) != tensor.F64 {
		s.negligible = singleEpsilon // each further sweep could flip a vector that LAPACK leaves alone
	}
	for j := range a.cols {
		s.diagonal[j] = real(widen(*a.at(j, j)))
		if j > 0 {
			s.between[j] = real(widen(*a.at(j, j-1)))
		}
	}
	if !s.diagonalize(w.t) {
		return false
	}
	s.sort()
	rescale(s.diagonal, exponent)
	store(w.t, w.result(0), column(s.diagonal))
	store(w.t, w.result(1), q)
	return true
}

// realColumns sees a complex matrix as a real one twice as tall, which is all that real rotations of its columns need.
func realColumns[T field](m matrix[T]) matrix[float64] {
	if isComplex[T]() {
		m.rows, m.stride = 2*m.rows, 2*m.stride
	}
	return matrix[float64]{parts(m.data), m.rows, m.cols, m.stride}
}

// A tridiagonal is a real symmetric matrix in some basis. Gonum's routine for it
// takes neither a complex basis nor cancellation, and rotates across the grain of memory.
type tridiagonal struct {
	// between[i] joins i-1 and i.
	diagonal, between []float64
	basis             matrix[float64]
	// negligible is the size, relative to its neighbours, at which a link counts as zero.
	negligible float64
}

// link returns the element that joins i and i+step, where step is 1 or -1.
func (s *tridiagonal) link(i, step int) *float64 { return &s.between[max(i, i+step)] }

// blockEnd goes from i towards limit, and stops before a negligible link, which it clears.
func (s *tridiagonal) blockEnd(i, limit, step int) int {
	for ; i != limit; i += step {
		if link := s.link(i, step); *link**link <= s.negligible*s.negligible*math.Abs(s.diagonal[i]*s.diagonal[i+step])+0x1p-1022 {
			*link = 0
			break
		}
	}
	return i
}

// diagonalize splits eigenvalues off the smaller end of each block, by implicitly shifted sweeps from the other.
func (s *tridiagonal) diagonalize(t *kernel.Thread) bool {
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
				rotate(s.basis.col(i), s.basis.col(i+1), cos, sin)
			case budget == 0:
				return false
			default:
				t.Poll()
				s.sweep(near, end, step)
				budget--
			}
		}
	}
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
		rotate(s.basis.col(i), s.basis.col(j), cos, -sin)
	}
	d[near] -= p
	*s.link(near, step) = g
}

func rotate(x, y []float64, cos, sin float64) {
	y = y[:len(x)]
	for i := range x {
		x[i], y[i] = cos*x[i]+sin*y[i], cos*y[i]-sin*x[i]
	}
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
