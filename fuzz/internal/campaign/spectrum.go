package campaign

import (
	"fmt"
	"math"
	"math/cmplx"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// checkSpectrum judges schur, eigh, eig and svd, which iterate and may be in f64 already. For each finite matrix
// their results must be finite, and the sum of the squared values must be what the matrix's elements say it is.
func checkSpectrum(op ir.Op, a *tensor.Tensor, results []*tensor.Tensor) error {
	part, shape := scalar.Part(a.DType()), a.Shape()
	if scalar.Narrow(part) != nil || a.Len() == 0 {
		return nil
	}
	rows, columns := shape[len(shape)-2], shape[len(shape)-1]
	count := a.Len() / (rows * columns)
	for k := range count {
		m := matrix{partOf(a, k, count), columns}
		if op == ir.OpEigh {
			m = m.hermitian()
		}
		scale := m.greatest()
		isSafe := scale < largest(part)/float64(4*rows*columns) && scale*epsilon(part) > unit(part, 0)/epsilon(part)
		if !isSafe {
			continue
		}
		for r, result := range results {
			if !isFinite(matrix{elements: partOf(result, k, count)}.greatest()) {
				return fmt.Errorf("matrix %d is finite, and result %d is not", k, r)
			}
		}
		want, got := m.sumOfSquaredValues(op, scale), complex(0, 0)
		if values := partOf(results[0], k, count); op == ir.OpSchur {
			got = matrix{values, columns}.sumOfSquaredValues(op, scale)
		} else {
			for _, value := range values {
				got += scaled(value, scale) * scaled(value, scale)
			}
		}
		tolerance := 30 * float64(max(rows, columns)*rows*columns) * epsilon(part)
		if cmplx.Abs(got-want) > tolerance {
			return fmt.Errorf("matrix %d, divided by %v: expected squared values that sum to %v, got %v", k, scale, want, got)
		}
	}
	return nil
}

// partOf returns part k of a tensor's elements, cut into count.
func partOf(t *tensor.Tensor, k, count int) []complex128 {
	elements := make([]complex128, t.Len()/count)
	for i := range elements {
		if at := k*len(elements) + i; t.DType().IsComplex() {
			elements[i] = complex(number(t, 2*at), number(t, 2*at+1))
		} else {
			elements[i] = complex(number(t, at), 0)
		}
	}
	return elements
}

func scaled(z complex128, scale float64) complex128 { return complex(real(z)/scale, imag(z)/scale) }

type matrix struct {
	elements []complex128
	columns  int
}

func (m matrix) greatest() (magnitude float64) {
	for _, z := range m.elements {
		magnitude = max(magnitude, math.Abs(real(z)), math.Abs(imag(z)))
	}
	return magnitude
}

// mirror returns the element that transposing a square matrix puts at i.
func (m matrix) mirror(i int) complex128 { return m.elements[i%m.columns*m.columns+i/m.columns] }

// hermitian returns the matrix that the lower triangle stands for.
func (m matrix) hermitian() matrix {
	for i, z := range m.elements {
		switch row, column := i/m.columns, i%m.columns; {
		case row < column:
			m.elements[i] = cmplx.Conj(m.mirror(i))
		case row == column:
			m.elements[i] = complex(real(z), 0*imag(z)) // a part that is not finite still counts
		}
	}
	return m
}

// sumOfSquaredValues is the trace of a a for eigenvalues, and of a a* for singular values, where a is m over scale.
func (m matrix) sumOfSquaredValues(op ir.Op, scale float64) (sum complex128) {
	for i, z := range m.elements {
		other := cmplx.Conj(z)
		if op != ir.OpSVD {
			other = m.mirror(i)
		}
		sum += scaled(z, scale) * scaled(other, scale)
	}
	return sum
}
