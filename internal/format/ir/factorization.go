package ir

import (
	"slices"

	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// The factorizations take a batch of matrices and follow LAPACK's conventions,
// except that indices start at 0 and failure fills a matrix's results with NaN.

// SVD says whether singular vectors are wanted, and if so whether they are completed to square matrices.
type SVD struct{ Vectors, Full bool }

// Eig says which eigenvectors are wanted.
type Eig struct{ Left, Right bool }

// each returns the type of a batch of tensors of the given shape.
func each(batch []int, dtype tensor.DType, shape ...int) Type {
	return Type{dtype, slices.Concat(batch, shape)}
}

func (in check) smaller(a, b int) int {
	if anyDynamic(a, b) {
		return Dynamic
	}
	if in.atMost(a, b) {
		return a
	}
	return b
}

func luRule(in check) []Type {
	a := in.Args[0].Type
	batch, rows, cols := matrices("an operand", a)
	return []Type{a, each(batch, tensor.I32, in.smaller(rows, cols))}
}

func qrRule(in check) []Type {
	a := in.Args[0].Type
	batch, rows, cols := matrices("an operand", a)
	in.needType("column flags", in.Args[1].Type, each(batch, tensor.Bool, cols))
	return []Type{a, each(batch, a.DType, in.smaller(rows, cols)), each(batch, tensor.I32, cols)}
}

func householderProductRule(in check) []Type {
	a, scales := in.Args[0].Type, in.Args[1].Type
	batch, rows, cols := matrices("reflectors", a)
	in.needType("scales", scales, each(batch, a.DType, Dynamic))
	count := scales.Shape[len(batch)]
	need(in.atMost(cols, rows), "expected no more columns than rows, found %s", a)
	need(in.atMost(count, cols), "expected at most %d scales, found %s", cols, scales)
	return []Type{a}
}

func hessenbergRule(in check) []Type {
	a := in.Args[0].Type
	batch, order := in.squareMatrices("an operand", a)
	if order != 0 && order != Dynamic {
		order = in.add(order, -1)
	}
	return []Type{a, each(batch, a.DType, order)}
}

func schurRule(in check) []Type {
	a := in.Args[0].Type
	in.squareMatrices("an operand", a)
	return []Type{a, a}
}

func eighRule(in check) []Type {
	a := in.Args[0].Type
	batch, order := in.squareMatrices("an operand", a)
	return []Type{each(batch, scalar.Part(a.DType), order), a}
}

func eigRule(in check) []Type {
	wanted, a := in.Attrs.(*Eig), in.Args[0].Type
	batch, order := in.squareMatrices("an operand", a)
	dtype := complexElements(scalar.Part(a.DType))
	results := []Type{each(batch, dtype, order)}
	for _, side := range []bool{wanted.Left, wanted.Right} {
		if side {
			results = append(results, a.With(dtype))
		}
	}
	return results
}

func svdRule(in check) []Type {
	wanted, a := in.Attrs.(*SVD), in.Args[0].Type
	batch, rows, cols := matrices("an operand", a)
	count := in.smaller(rows, cols)
	values := each(batch, scalar.Part(a.DType), count)
	switch {
	case !wanted.Vectors:
		need(!wanted.Full, "full is set without vectors")
		return []Type{values}
	case wanted.Full:
		return []Type{values, each(batch, a.DType, rows, rows), each(batch, a.DType, cols, cols)}
	}
	return []Type{values, each(batch, a.DType, rows, count), each(batch, a.DType, count, cols)}
}

func tridiagonalSolveRule(in check) []Type {
	b := in.Args[3].Type
	batch, rows, _ := matrices("right-hand sides", b)
	for _, diagonal := range in.Args[:3] {
		in.needType("a diagonal", diagonal.Type, each(batch, b.DType, rows))
	}
	return []Type{b}
}
