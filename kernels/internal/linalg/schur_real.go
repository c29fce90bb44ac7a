package linalg

import "math"

type (
	realWork   = work[float64]
	realMatrix = matrix[float64]
)

func realSchur(w realWork) bool {
	a := w.load(w.operand(0))
	exponent, finite := normalize(a.data)
	if !finite {
		return false
	}
	b := w.isolate(a)
	z, converged := quasiTriangularize(&w, a)
	w.unbalance(z, b, false)
	rescale(a.data, exponent)
	store(&w, w.result(0), a)
	store(&w, w.result(1), z)
	return converged
}

// A francis is the state of the double-shift QR iteration on the Hessenberg matrix a, whose basis is z.
type francis struct {
	realWork
	a, z  realMatrix
	spare []float64
}

// quasiTriangularize turns a into its real Schur form, and returns the basis.
func quasiTriangularize(w *realWork, a realMatrix) (z realMatrix, converged bool) {
	z = w.toHessenberg(a)
	f := francis{realWork: *w, a: a, z: z}
	f.spare = f.take(a.rows + 3)
	for last, sweeps := a.cols-1, 0; last > 0; {
		first := w.deflate(a, last)
		if last-first < 2 {
			if first < last {
				f.standardize(first)
			}
			last, sweeps = first-1, 0
			continue
		}
		if sweeps++; sweeps > sweepsPerValue*max(a.cols, 10) {
			return z, false
		}
		re, im := f.shift(first, last, sweeps)
		f.sweep(first, last, re, im)
	}
	return z, true
}

func (f *francis) size(i, j int) float64 { return math.Abs(*f.a.at(i, j)) }

// standardize makes the 2x2 block at k triangular, or else makes its diagonal elements equal.
func (f *francis) standardize(k int) {
	a := f.a
	p, q, r, s, _, _, _, _, cos, sin := lapack.Dlanv2(*a.at(k, k), *a.at(k, k+1), *a.at(k+1, k), *a.at(k+1, k+1))
	*a.at(k, k), *a.at(k, k+1), *a.at(k+1, k), *a.at(k+1, k+1) = p, q, r, s
	for j := k + 2; j < a.cols; j++ {
		rotate(a.col(j)[k:k+1], a.col(j)[k+1:], cos, sin)
	}
	rotate(a.col(k)[:k], a.col(k+1), cos, sin)
	rotate(f.z.col(k), f.z.col(k+1), cos, sin)
}

// shift returns the eigenvalues re ± im i of the last two rows or, if they are
// real, the one closer to the corner. Now and then it returns others, to break a cycle.
func (f *francis) shift(first, last, sweeps int) (re, im float64) {
	a := f.a
	if sweeps%10 == 0 {
		corner, size := *a.at(first, first), f.size(first+1, first)+f.size(first+2, first+1)
		if sweeps%20 == 0 {
			corner, size = *a.at(last, last), f.size(last, last-1)+f.size(last-1, last-2)
		}
		return corner + 0.75*size, math.Sqrt(0.4375) * size
	}
	scale := f.size(last-1, last-1) + f.size(last-1, last) + f.size(last, last-1) + f.size(last, last)
	corner := *a.at(last, last)
	mean := (*a.at(last-1, last-1) + corner) / 2
	half := (corner - mean) / scale
	square := half*half + *a.at(last-1, last)/scale*(*a.at(last, last-1)/scale)
	if square <= 0 {
		return mean, math.Sqrt(-square) * scale
	}
	return mean + math.Copysign(math.Sqrt(square)*scale, half), 0
}

// bulge sets v to the start of the shifted matrix's first column, and returns the last row from which a sweep can begin.
func (f *francis) bulge(v []float64, first, last int, re, im float64) int {
	for a, k := f.a, last-2; ; k-- {
		shifted := *a.at(k, k) - re
		scale := math.Abs(shifted) + im + f.size(k+1, k)
		below := *a.at(k+1, k) / scale
		v[0] = below**a.at(k, k+1) + shifted*(shifted/scale) + im*(im/scale)
		v[1], v[2] = below*(shifted+*a.at(k+1, k+1)-re), below**a.at(k+2, k+1)
		if length := math.Abs(v[0]) + math.Abs(v[1]) + math.Abs(v[2]); length > 0 {
			f.divide(v, length)
		}
		if k == first || f.size(k, k-1)*(math.Abs(v[1])+math.Abs(v[2])) <=
			2*f.epsilon*math.Abs(v[0])*(f.size(k-1, k-1)+f.size(k, k)+f.size(k+1, k+1)) {
			return k
		}
	}
}

func (f *francis) sweep(first, last int, re, im float64) {
	a, v, spare := f.a, f.spare[:3], f.spare[3:]
	start := f.bulge(v, first, last, re, im)
	for k := start; k < last; k++ {
		if k > start {
			v = a.col(k - 1)[k:min(k+3, last+1)]
		}
		scale := f.makeReflector(v)
		if k == start && k > first {
			*a.at(k, k-1) *= 1 - scale
		}
		if len(v) < 3 {
			f.reflectLeft(a.cut(k+2, a.cols).from(k, k), v, scale)
		} else {
			reflectThreeRows(a.from(k, k), v[1], v[2], scale)
		}
		f.reflectRight(a.cut(min(k+3, last)+1, k+len(v)).from(0, k), v, scale, spare)
		f.reflectRight(f.z.cut(f.z.rows, k+len(v)).from(0, k), v, scale, spare)
		clear(v[1:])
	}
}

// reflectThreeRows is reflectLeft on the first rows of a, without its cost for each column.
func reflectThreeRows(a realMatrix, second, third, scale float64) {
	for j := range a.cols {
		x := a.data[j*a.stride:][:3]
		along := scale * (x[0] + second*x[1] + third*x[2])
		x[0], x[1], x[2] = x[0]-along, x[1]-along*second, x[2]-along*third
	}
}
