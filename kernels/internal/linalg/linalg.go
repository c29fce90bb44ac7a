// Package linalg holds the kernels that factor matrices and solve linear systems.
//
// They compute in f64 or c128 whatever the type, on column-major copies, with one
// generic source for real and complex matrices, and they make LAPACK's choices of
// pivot, reflector and shift, so that signs and orders come out as JAX's do.
// Gonum supplies the 2x2 cases and the eigenvectors of a real Schur form. The
// matrices of a batch are done in parallel, and so are the steps on one large one.
package linalg

import (
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/batch"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// A routine does one op for the item of a batch that w is at. It reports false if the results are NaN.
type routine struct {
	real    func(w work[float64]) bool
	complex func(w work[complex128]) bool
	// extra is how many temporaries as large as the first operand it makes, beyond one for each operand and result.
	extra int
	// reflects says whether it needs room for reflectAll.
	reflects bool
}

var routines = map[ir.Op]routine{
	ir.OpCholesky:           {cholesky[float64], cholesky[complex128], 0, false},
	ir.OpTriangularSolve:    {triangularSolve[float64], triangularSolve[complex128], 0, false},
	ir.OpTridiagonalSolve:   {tridiagonalSolve[float64], tridiagonalSolve[complex128], 0, false},
	ir.OpLU:                 {lu[float64], lu[complex128], 0, false},
	ir.OpQR:                 {qr[float64], qr[complex128], 0, true},
	ir.OpHouseholderProduct: {householderProduct[float64], householderProduct[complex128], 0, true},
	ir.OpHessenberg:         {hessenberg[float64], hessenberg[complex128], 0, false},
	ir.OpEigh:               {eigh[float64], eigh[complex128], 0, true},
	ir.OpSVD:                {svd[float64], svd[complex128], 2, true},
	ir.OpSchur:              {realSchur, complexSchur, 0, true},
	ir.OpEig:                {realEig, complexEig, 2, true},
}

// A plan is what all the items of a batch share.
type plan struct {
	in                *ir.Instr
	operands, results []view
	epsilon           float64 // of the first operand's type, if that is not narrower than f32
	// These are the vector routines for f64.
	products                         *micro.Set
	subtractScaled, negate, quotient simd.Loop
	dot                              simd.Reduction
	toSingle, fromSingle             simd.Loop
	transpose                        simd.Transpose
	rotateStrip                      simd.Rotate
}

// Bind binds any of the ops.
func Bind(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	in, r := op.Instr, routines[op.Instr.Op]
	a := in.Args[0]
	p := &plan{
		in: in, epsilon: singleEpsilon,
		products:       micro.Lookup(env.ISA, tensor.F64, tensor.F64),
		subtractScaled: simd.Lookup(env.ISA, simd.Key{Op: simd.OpNegMulAdd, Type: tensor.F64, Scalars: simd.ScalarB}),
		dot:            simd.LookupReduction(env.ISA, simd.OpDot, tensor.F64),
		negate:         simd.Lookup(env.ISA, simd.Key{Op: ir.OpNeg, Type: tensor.F64}),
		quotient:       simd.Lookup(env.ISA, simd.Key{Op: ir.OpDiv, Type: tensor.F64, Scalars: simd.ScalarB}),
		toSingle:       simd.Lookup(env.ISA, simd.Key{Op: ir.OpConvert, Type: tensor.F64, To: tensor.F32}),
		fromSingle:     simd.Lookup(env.ISA, simd.Key{Op: ir.OpConvert, Type: tensor.F32, To: tensor.F64}),
		transpose:      simd.LookupTranspose(env.ISA, tensor.F64.Size()),
		rotateStrip:    simd.LookupRotate(env.ISA),
	}
	if scalar.Part(a.DType) == tensor.F64 {
		p.epsilon = epsilon
	}
	batchRank := a.Rank() - 2
	if in.Op == ir.OpTridiagonalSolve {
		batchRank++
	}
	p.operands, p.results = viewsOf(in.Args, batchRank, false), viewsOf(in.Results, batchRank, true)
	p.orient()
	const vectors = 24 // temporaries as long as a side, at most
	side, longest, elements := 1, 1, r.extra*ir.Product(a.Shape[batchRank:])
	for _, v := range slices.Concat(p.operands, p.results) {
		side, longest = max(side, min(v.rows, v.cols)), max(longest, v.rows, v.cols)
		elements += v.rows*v.cols + v.rows + v.cols
	}
	if reflectors := min(side, panel); r.reflects && reflectors >= leaf {
		elements += reflectors * (3*longest + 2*reflectors)
	}
	job := batch.Job{Items: ir.Product(a.Shape[:batchRank]), Cost: elements * min(side, 1<<10), Workspace: 8 * (elements + vectors*side)}
	if a.DType.IsComplex() {
		job.Workspace, job.Do = 2*job.Workspace, doer(p, r.complex)
	} else {
		job.Do = doer(p, r.real)
	}
	run, shared := job.Bind(0)
	return kernel.Kernel{Name: in.Op.String(), Shared: shared, Run: run}
}

// orient turns the views, so that each routine has one variant of its op to do.
func (p *plan) orient() {
	switch p.in.Op {
	case ir.OpTriangularSolve:
		orientSolve(p.in.Attrs.(*ir.TriangularSolve), &p.operands[0], &p.operands[1], &p.results[0])
	case ir.OpTridiagonalSolve:
		p.operands[3].transpose()
		p.results[0].transpose()
	case ir.OpSVD:
		if isWide(p.in.Args[0]) {
			p.operands[0].takeAdjoint()
		}
		if len(p.results) > 1 {
			p.results[2].takeAdjoint()
		}
	}
}

func doer[T field](p *plan, do func(work[T]) bool) func(*kernel.Thread, int, []byte) {
	return func(t *kernel.Thread, item int, workspace []byte) {
		t.Poll()
		mark, free := t.Mark(), raw.As[T](workspace)
		w := work[T]{place: place{p, t, item}, slot: &free[0], free: free[1:]}
		if !do(w) {
			for i := range p.in.Results {
				w.fillNaN(w.result(i))
			}
		}
		t.Release(mark)
	}
}
