package ir

import (
	"slices"

	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// needProduct checks the element types of dot and conv.
func needProduct(args []*Value, result tensor.DType) {
	operands := sharedElements(args, anyElements)
	need(classOf(operands) == classOf(result), "a product of %s cannot accumulate in %s", operands, result)
}

// paired checks that two lists of axes have equal sizes, and returns them.
func (in check) paired(what string, lhs, rhs Type, lhsAxes, rhsAxes []int) []int {
	left, right := Type{Shape: Pick(lhs.Shape, lhsAxes)}, Type{Shape: Pick(rhs.Shape, rhsAxes)}
	need(in.compatible(left, right), "%s axes %v of %s do not match axes %v of %s", what, lhsAxes, lhs, rhsAxes, rhs)
	return left.Refined(right).Shape
}

func dotRule(in check) []Type {
	a, lhs, rhs := in.Attrs.(*Dot), in.Args[0].Type, in.Args[1].Type
	needProduct(in.Args, a.Result)
	needAxes("lhs", lhs.Rank(), a.LhsBatch, a.LhsContract)
	needAxes("rhs", rhs.Rank(), a.RhsBatch, a.RhsContract)
	in.paired("contracted", lhs, rhs, a.LhsContract, a.RhsContract)
	return one(a.Result, slices.Concat(
		in.paired("batch", lhs, rhs, a.LhsBatch, a.RhsBatch),
		Pick(lhs.Shape, Axes(lhs.Rank(), a.LhsBatch, a.LhsContract)),
		Pick(rhs.Shape, Axes(rhs.Rank(), a.RhsBatch, a.RhsContract))))
}

func convRule(in check) []Type {
	a, x, kernel := in.Attrs.(*Conv), in.Args[0].Type, in.Args[1].Type
	needProduct(in.Args, a.Result)
	need(x.Rank() >= 2 && x.Rank() == kernel.Rank(), "expected an input and a kernel of one rank, at least 2, found %s and %s", x, kernel)
	need(1 <= a.Groups && a.Groups <= MaxElements, "expected at least 1 group, found %d", a.Groups)
	spatial := x.Rank() - 2
	inputs, groupInputs, outputs := x.Shape[spatial+1], kernel.Shape[spatial], kernel.Shape[spatial+1]
	need(anyDynamic(inputs, groupInputs) || in.agree(inputs, in.mul(groupInputs, a.Groups)),
		"the input has %d channels, but the kernel takes %d in each of %d groups", inputs, groupInputs, a.Groups)
	need(outputs == Dynamic || in.agree(outputs, in.mul(in.div(outputs, a.Groups), a.Groups)),
		"%d output channels do not divide into %d groups", outputs, a.Groups)
	return one(a.Result, slices.Concat(x.Shape[:1], a.positions(in, x.Shape[1:spatial+1], kernel.Shape[:spatial]), []int{outputs}))
}

func fftRule(in check) []Type {
	a, x := in.Attrs.(*FFT), in.Args[0].Type
	batch := x.Rank() - len(a.Lengths)
	need(len(a.Lengths) >= 1 && batch >= 0, "expected from 1 to %d lengths for %s, found %d", x.Rank(), x, len(a.Lengths))
	in.needAtLeast("a length", 0, a.Lengths...)
	part := scalar.Part(x.DType)
	signal := Type{complexElements(part), slices.Concat(x.Shape[:batch], a.Lengths)}
	spectrum := Type{signal.DType, slices.Clone(signal.Shape)}
	if a.Kind == ForwardRealFFT || a.Kind == InverseRealFFT {
		signal.DType = part
		if last := &spectrum.Shape[x.Rank()-1]; *last != 0 && *last != Dynamic {
			*last = in.add(in.div(*last, 2), 1)
		}
	}
	if a.Kind == ForwardFFT || a.Kind == ForwardRealFFT {
		in.needType("a signal", x, signal)
		return []Type{spectrum}
	}
	in.needType("a spectrum", x, spectrum)
	return []Type{signal}
}

func rngBitsRule(in check) []Type {
	a, state := in.Attrs.(*RNGBits), in.Args[0].Type
	if a.Algorithm != Philox || !in.compatible(state, TensorOf(tensor.U64, 3)) {
		in.needType("a state", state, TensorOf(tensor.U64, 2))
	}
	bits := Type{a.DType, a.Shape}
	needClass("a result", bits, integers|floats)
	return []Type{state, bits}
}

func seedRule(check) []Type { return one(tensor.U64, []int{2}) }

// matrices checks a batch of matrices, and returns the batch's shape, the rows and the columns.
func matrices(what string, t Type) (batch []int, rows, cols int) {
	needClass(what, t, inexact)
	need(t.Rank() >= 2, "expected %s of rank 2 or more, found %s", what, t)
	n := t.Rank() - 2
	return t.Shape[:n:n], t.Shape[n], t.Shape[n+1]
}

// squareMatrices is matrices for square ones.
func (in check) squareMatrices(what string, t Type) (batch []int, order int) {
	batch, rows, cols := matrices(what, t)
	need(in.agree(rows, cols), "expected square matrices, found %s", t)
	return batch, known(rows, cols)
}

func choleskyRule(in check) []Type {
	in.squareMatrices("an operand", in.Args[0].Type)
	return Types(in.Args)
}

func triangularSolveRule(in check) []Type {
	a, b := in.Args[0].Type, in.Args[1].Type
	batch, order := in.squareMatrices("coefficients", a)
	sides := []int{Dynamic, order}
	if in.Attrs.(*TriangularSolve).Left {
		slices.Reverse(sides)
	}
	in.needType("right-hand sides", b, Type{a.DType, slices.Concat(batch, sides)})
	return []Type{b}
}
