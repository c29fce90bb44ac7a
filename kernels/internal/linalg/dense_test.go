package linalg

import (
	"math/cmplx"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/optest"
)

// dense is a matrix for checking results with.
type dense struct {
	rows, cols int
	at         func(i, j int) complex128
}

// last returns the last item of a batch. A vector is a column.
func last(a optest.Array) dense {
	values, rows, cols := a.Floats(), a.Shape[1], ir.Product(a.Shape[2:])
	return dense{rows, cols, func(i, j int) complex128 {
		at := a.Len() - rows*cols + i*cols + j
		if a.DType.IsComplex() {
			return complex(values[2*at], values[2*at+1])
		}
		return complex(values[at], 0)
	}}
}

func (a dense) times(b dense) dense {
	product := make([]complex128, a.rows*b.cols)
	for i := range product {
		for k := range a.cols {
			product[i] += a.at(i/b.cols, k) * b.at(k, i%b.cols)
		}
	}
	return dense{a.rows, b.cols, func(i, j int) complex128 { return product[i*b.cols+j] }}
}

func (a dense) conjugate() dense {
	return dense{a.rows, a.cols, func(i, j int) complex128 { return cmplx.Conj(a.at(i, j)) }}
}

func (a dense) transposed() dense {
	return dense{a.cols, a.rows, func(i, j int) complex128 { return a.at(j, i) }}
}

func (a dense) adjoint() dense           { return a.conjugate().transposed() }
func (a dense) cut(rows, cols int) dense { return dense{rows, cols, a.at} }
func (a dense) pickCols(order []int) dense {
	return dense{a.rows, a.cols, func(i, j int) complex128 { return a.at(i, order[j]) }}
}

// band keeps the diagonals from low to high, where those above the main one are positive.
func (a dense) band(low, high int) dense {
	return dense{a.rows, a.cols, func(i, j int) complex128 {
		if j-i < low || j-i > high {
			return 0
		}
		return a.at(i, j)
	}}
}

func (a dense) upper() dense { return a.band(0, a.cols) }
func (a dense) lower() dense { return a.band(-a.rows, 0) }

func (a dense) withUnitDiagonal() dense {
	return dense{a.rows, a.cols, func(i, j int) complex128 {
		if i == j {
			return 1
		}
		return a.at(i, j)
	}}
}

// hermitian mirrors the lower triangle.
func (a dense) hermitian() dense {
	return dense{a.rows, a.cols, func(i, j int) complex128 {
		switch {
		case i == j:
			return complex(real(a.at(i, j)), 0)
		case i < j:
			return cmplx.Conj(a.at(j, i))
		}
		return a.at(i, j)
	}}
}

// diagonal makes a square matrix of a column.
func (a dense) diagonal() dense {
	return dense{a.rows, a.rows, func(i, _ int) complex128 { return a.at(i, 0) }}.band(0, 0)
}

func (a dense) ints() (values []int) {
	for i := range a.rows {
		values = append(values, int(real(a.at(i, 0))))
	}
	return values
}

// requireClose compares relative to the largest element.
func requireClose(tb testing.TB, want, got dense) {
	tb.Helper()
	require.Equal(tb, []int{want.rows, want.cols}, []int{got.rows, got.cols})
	var largest, worst float64
	for i := range want.rows {
		for j := range want.cols {
			largest, worst = max(largest, cmplx.Abs(want.at(i, j))), max(worst, cmplx.Abs(want.at(i, j)-got.at(i, j)))
		}
	}
	require.True(tb, worst <= 1e-11*largest, "off by %g in %g", worst, largest)
}

func requireOrthonormal(tb testing.TB, q dense) {
	tb.Helper()
	requireClose(tb, q.cut(q.cols, q.cols).band(0, 0).withUnitDiagonal(), q.adjoint().times(q))
}
