package generate

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

func (g *generator) factorization(x *ir.Value) []*ir.Value {
	dtype := x.DType
	if isInexact := dtype.IsFloat() || dtype.IsComplex(); !isInexact || g.Portable {
		dtype = choose(g, tensor.F32, tensor.F64, tensor.C64, tensor.C128)
	}
	n, m := g.size(70), g.size(70)
	batch := g.shapeOfRank(g.IntN(3), min(g.limit/max(n*n, m*m, 1), 20))
	operand := func(dtype tensor.DType, shape ...int) *ir.Value {
		t := ir.TensorOf(dtype, slices.Concat(batch, shape)...)
		if g.Portable && dtype != tensor.Bool {
			return g.given(g.wellConditioned(t, len(shape) == 2))
		}
		return g.like(dtype, t.Shape...)
	}
	flag := func() bool { return g.oneIn(2) }
	in := &ir.Instr{Op: ir.OpCholesky + ir.Op(g.IntN(int(ir.OpSVD-ir.OpCholesky)+1))}
	switch in.Op {
	case ir.OpCholesky:
		a, axes := operand(dtype, n, n), ir.Axes(len(batch))
		columns := []int{len(batch) + 1}
		in.Args = append(in.Args, g.Dot(a, a, ir.Dot{LhsBatch: axes, RhsBatch: axes, LhsContract: columns, RhsContract: columns}))
	case ir.OpTriangularSolve:
		a := &ir.TriangularSolve{Left: flag(), Lower: flag(), UnitDiagonal: flag(), Transpose: flag(), Conjugate: flag()}
		sides := []int{m, n}
		if a.Left {
			slices.Reverse(sides)
		}
		in.Attrs, in.Args = a, append(in.Args, operand(dtype, n, n), operand(dtype, sides...))
	case ir.OpTridiagonalSolve:
		in.Args = append(in.Args, operand(dtype, n), operand(dtype, n), operand(dtype, n), operand(dtype, n, m))
	case ir.OpLU:
		in.Args = append(in.Args, operand(dtype, m, n))
	case ir.OpQR:
		in.Args = append(in.Args, operand(dtype, m, n), operand(tensor.Bool, n))
	case ir.OpHouseholderProduct:
		in.Args = append(in.Args, operand(dtype, max(m, n), n), operand(dtype, g.part(n)))
	case ir.OpSVD:
		vectors := flag()
		in.Attrs, in.Args = &ir.SVD{Vectors: vectors, Full: vectors && flag()}, append(in.Args, operand(dtype, m, n))
	case ir.OpEig:
		in.Attrs = &ir.Eig{Left: flag(), Right: flag()}
		fallthrough
	default:
		in.Args = append(in.Args, operand(dtype, n, n))
	}
	if results := g.Add(in); g.Portable {
		return g.invariants(in, results)
	}
	return slices.Clone(in.Results)
}

// wellConditioned returns vectors, or matrices with a heavy diagonal. SPEC.md promises no accuracy for a matrix that is nearly singular.
func (s *source) wellConditioned(t ir.Type, matrices bool) *tensor.Tensor {
	if !matrices {
		return s.normal(t, 1)
	}
	rows, columns := t.Shape[t.Rank()-2], t.Shape[t.Rank()-1]
	parts := t.DType.Size() / scalar.Part(t.DType).Size()
	return floats(t, func(i int) float64 {
		if element := i / parts; i%parts == 0 && element/columns%rows == element%columns {
			return 1 + 2*s.Float64()
		}
		return s.NormFloat64() / float64(2*max(rows, columns))
	})
}

// invariants replaces the results whose signs or order are open by values that do not depend on them.
func (g *generator) invariants(in *ir.Instr, results []*ir.Value) []*ir.Value {
	switch in.Op {
	case ir.OpSchur:
		t, z := results[0], results[1]
		return []*ir.Value{g.matmul(g.matmul(z, t), g.adjoint(z))}
	case ir.OpEigh:
		values, vectors := results[0], results[1]
		return []*ir.Value{values, g.matmul(g.scaleColumns(vectors, values), g.adjoint(vectors))}
	case ir.OpEig:
		return g.eigInvariants(in, results)
	case ir.OpSVD:
		if len(results) == 1 {
			return results
		}
		values := results[0]
		last, count := values.Rank(), ir.Static(values.Shape[values.Rank()-1])
		u := g.SliceAxis(results[1], last, ir.Static(0), count)
		v := g.SliceAxis(results[2], last-1, ir.Static(0), count)
		return []*ir.Value{values, g.matmul(g.scaleColumns(u, values), v)}
	}
	return results
}

// eigInvariants returns the sum of the squared eigenvalues, and by how much the vectors miss their equations.
// That is added to the matrix, since later ops would make anything of rounding errors alone.
func (g *generator) eigInvariants(in *ir.Instr, results []*ir.Value) []*ir.Value {
	values, wanted := results[0], in.Attrs.(*ir.Eig)
	a := g.Convert(in.Args[0], values.DType)
	miss := func(a, vectors, values *ir.Value) *ir.Value {
		return g.Op(ir.OpAdd, a, g.Op(ir.OpSub, g.matmul(a, vectors), g.scaleColumns(vectors, values)))
	}
	invariants := []*ir.Value{g.Reduce(ir.OpAdd, g.Op(ir.OpMul, values, values), g.Float(values.DType, 0), values.Rank()-1)}
	if wanted.Left {
		invariants = append(invariants, miss(g.adjoint(a), results[1], g.conjugate(values)))
	}
	if wanted.Right {
		invariants = append(invariants, miss(a, results[len(results)-1], values))
	}
	return invariants
}

// matmul multiplies the matrices in the last two axes.
func (g *generator) matmul(a, b *ir.Value) *ir.Value {
	batch := ir.Axes(a.Rank() - 2)
	return g.Dot(a, b, ir.Dot{LhsBatch: batch, RhsBatch: batch, LhsContract: []int{len(batch) + 1}, RhsContract: []int{len(batch)}})
}

func (g *generator) scaleColumns(a, scales *ir.Value) *ir.Value {
	axes := ir.Axes(a.Rank(), []int{a.Rank() - 2})
	return g.Op(ir.OpMul, a, g.Broadcast(g.Convert(scales, a.DType), g.Shape(a), axes))
}

func (g *generator) conjugate(x *ir.Value) *ir.Value {
	if !x.DType.IsComplex() {
		return x
	}
	return g.Op(ir.OpComplex, g.Op(ir.OpReal, x), g.Op(ir.OpNeg, g.Op(ir.OpImag, x)))
}

func (g *generator) adjoint(a *ir.Value) *ir.Value {
	rank := a.Rank()
	return g.conjugate(g.Transpose(a, append(ir.Axes(rank-2), rank-1, rank-2)...))
}
