package linalg

import (
	"slices"
	"time"

	job "gonum.org/v1/gonum/lapack"

	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/internal/kernel"
)

// Gonum's matrices are row-major, so here they are loaded and stored transposed.

func realSchur(w work[float64]) bool {
	a := w.load(w.operand(0).transposed())
	exponent, finite := normalize(a.data)
	if !finite {
		return false
	}
	n, t := a.rows, slices.Clone(a.data)
	z := make([]float64, n*n)
	converged := interruptible(w.t, n, func(re, im, spare []float64) bool {
		scales := re[:n-1]
		lapack.Dgehrd(n, 0, n-1, t, n, scales, spare, len(spare))
		copy(z, t)
		lapack.Dorghr(n, 0, n-1, z, n, scales, spare, len(spare))
		return lapack.Dhseqr(job.EigenvaluesAndSchur, job.SchurOrig, n, 0, n-1, t, n, re, im, z, n, spare, len(spare)) == 0
	})
	rescale(t, exponent)
	store(w.t, w.result(0).transposed(), matrix[float64]{t, n, n, n})
	store(w.t, w.result(1).transposed(), matrix[float64]{z, n, n, n})
	return converged
}

func realEig(w work[float64]) bool {
	wanted, a := w.in.Attrs.(*ir.Eig), w.load(w.operand(0).transposed())
	if !isFinite(largestPart(a.data)) {
		return false
	}
	n, t := a.rows, slices.Clone(a.data)
	leftJob, rightJob := job.LeftEVNone, job.RightEVNone
	var left, right, re, im []float64
	if wanted.Left {
		leftJob, left = job.LeftEVCompute, make([]float64, n*n)
	}
	if wanted.Right {
		rightJob, right = job.RightEVCompute, make([]float64, n*n)
	}
	if !interruptible(w.t, n, func(x, y, spare []float64) bool {
		re, im = x, y
		return lapack.Dgeev(leftJob, rightJob, n, t, n, re, im, left, n, right, n, spare, len(spare)) == 0
	}) {
		return false
	}
	values := w.result(0)
	for j := range n {
		values.set(j, 0, complex(re[j], im[j]))
	}
	if wanted.Left {
		storeVectors(w.result(1), left, im)
	}
	if wanted.Right {
		storeVectors(w.result(len(w.in.Results)-1), right, im)
	}
	return true
}

// storeVectors unpacks eigenvectors, of which a conjugate pair is held as a real column and an imaginary one.
func storeVectors(result view, packed, im []float64) {
	for i := range im {
		row := packed[i*len(im):]
		for j, part := range im {
			switch {
			case part > 0:
				result.set(i, j, complex(row[j], row[j+1]))
			case part < 0:
				result.set(i, j, complex(row[j-1], -row[j]))
			default:
				result.set(i, j, complex(row[j], 0))
			}
		}
	}
}

// interruptible runs a gonum routine on a matrix of order n, with two vectors and
// a workspace. A cancelled call leaves the routine to finish alone, so it must use memory of its own.
func interruptible(t *kernel.Thread, n int, routine func(x, y, spare []float64) bool) bool {
	const quickOrder, sparePerRow = 48, 70
	x, y, spare := make([]float64, n), make([]float64, n), make([]float64, sparePerRow*n)
	if n <= quickOrder {
		return routine(x, y, spare)
	}
	var succeeded bool
	done := make(chan any, 1)
	go func() {
		defer func() { done <- recover() }()
		succeeded = routine(x, y, spare)
	}()
	for tick := time.Tick(5 * time.Millisecond); ; t.Poll() {
		select {
		case failure := <-done:
			if failure != nil {
				panic(failure)
			}
			return succeeded
		case <-tick:
		}
	}
}
