package linalg

import (
	"math"

	job "gonum.org/v1/gonum/lapack"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
)

func realEig(w realWork) bool {
	wanted, t := w.in.Attrs.(*ir.Eig), w.load(w.operand(0))
	exponent, finite := normalize(t.data)
	if !finite {
		return false
	}
	b := w.balance(t)
	z, converged := quasiTriangularize(&w, t)
	if !converged {
		return false
	}
	values := raw.As[complex128](raw.Bytes(w.take(2 * t.cols)))
	for j := range values {
		if values[j] = complex(*t.at(j, j), 0); j > 0 && *t.at(j, j-1) != 0 {
			im := math.Sqrt(math.Abs(*t.at(j, j-1))) * math.Sqrt(math.Abs(*t.at(j-1, j)))
			values[j-1], values[j] = complex(*t.at(j, j), im), complex(*t.at(j, j), -im)
		}
	}
	t.transpose() // gonum's matrices are row-major
	if wanted.Left {
		storeVectors(&w, w.result(1), realEigenvectors(w, t, z, b, job.EVLeft), values)
	}
	if wanted.Right {
		storeVectors(&w, w.result(len(w.in.Results)-1), realEigenvectors(w, t, z, b, job.EVRight), values)
	}
	rescale(values, exponent)
	store(&w, w.result(0), column(values))
	return true
}

// realEigenvectors finds those of a transposed Schur form, and takes them back through z and the
// balancing. A conjugate pair is a real column and an imaginary one. They last until workspace is next taken.
func realEigenvectors(w realWork, t, z realMatrix, b balancing, side job.EVSide) realMatrix {
	const workBetweenPolls = 1 << 22
	n := t.cols
	vectors, x, spare, selected := w.zeros(n, n), w.zeros(n, n), w.take(3*n), raw.As[bool](raw.Bytes(w.take(n)))[:n]
	for first := 0; first < n; {
		w.t.Poll()
		clear(selected)
		for j := first; j < min(n, first+1+workBetweenPolls/n/n); j++ {
			selected[j] = true
		}
		first += lapack.Dtrevc3(side, job.EVSelected, selected, n, t.data, n, x.data[first:], n, x.data[first:], n, n-first, spare, len(spare))
	}
	x.transpose()
	w.negate(raw.Pointer(x.data), raw.Pointer(x.data), nil, nil, n*n)
	w.subtractProduct(product[float64]{c: vectors, a: z, b: x})
	w.unbalance(vectors, b, side == job.EVLeft)
	return vectors
}

// storeVectors gives each unit length and a real largest element.
func storeVectors(w *realWork, result *view, vectors realMatrix, values []complex128) {
	for j, value := range values {
		switch re := vectors.col(j); {
		case imag(value) == 0:
			w.divide(re, w.norm(re))
			for i, x := range re {
				w.set(result, i, j, complex(x, 0))
			}
		case imag(value) > 0:
			both, im, k := vectors.data[j*len(re):][:2*len(re)], vectors.col(j+1), 0
			w.divide(both, w.norm(both))
			for i := range re {
				if re[i]*re[i]+im[i]*im[i] > re[k]*re[k]+im[k]*im[k] {
					k = i
				}
			}
			cos, sin, _ := lapack.Dlartg(re[k], im[k])
			rotate(re, im, cos, sin)
			im[k] = 0
			for i := range re {
				w.set(result, i, j, complex(re[i], im[i]))
				w.set(result, i, j+1, complex(re[i], -im[i]))
			}
		}
	}
}
