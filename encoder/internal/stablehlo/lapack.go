package stablehlo

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A routine is one of LAPACK's, in all four precisions.
type routine struct {
	operands int
	// lower returns the results that come before info, with nil for one that was not asked for.
	lower func(c *call, a *ir.Value) []*ir.Value
	info  infoRule // nil if the routine cannot fail
}

// routines is keyed by the real routine's name, and then the complex one's if that differs.
var routines = map[string]routine{
	"potrf":       {1, potrf, firstIndefiniteMinor},
	"getrf":       {1, getrf, firstZeroPivot},
	"trsm":        {2, trsm, nil},
	"geqrf":       {1, geqrf, nil},
	"geqp3":       {2, geqp3, nil},
	"orgqr ungqr": {2, orgqr, nil},
	"ormqr unmqr": {3, ormqr, nil},
	"syevd heevd": {1, syevd, failsWith(1, 1)},
	"gesdd gesvd": {1, gesdd, failsWith(-4, 1)},
	"geev":        {1, geev, failsWith(-4, 0)},
	"gehrd":       {1, gehrd, nil},
	"sytrd hetrd": {1, sytrd, nil},
	"gees":        {1, gees, failsWith(1, 2)},
	"gtsv":        {4, gtsv, firstZeroInElimination},
}

// lapackCalls maps JAX's bindings of LAPACK, today's and those of JAX 0.4, onto the factorization ops.
func lapackCalls() map[string]jaxCall {
	calls := map[string]jaxCall{}
	for names, r := range routines {
		for name := range strings.FieldsSeq(names) {
			for _, precision := range "sdcz" {
				target := string(precision) + name
				calls["lapack_"+target+"_ffi"] = r.run
				if old, ok := legacyRoutines[names]; ok {
					calls[old.library+"_"+target] = func(c *call) []*ir.Value { return old.run(c, r) }
				}
			}
		}
	}
	return calls
}

func (r routine) run(c *call) []*ir.Value { return c.filled(r.withInfo(c, 0)) }

// withInfo returns the routine's results and info. The call has extra workspaces before its info.
func (r routine) withInfo(c *call, extra int) []*ir.Value {
	c.needOperands(r.operands)
	matrices := c.args[0]
	if r.operands == 4 { // gtsv takes three diagonals first
		matrices = c.args[3]
	}
	c.Need(matrices.Rank() >= 2, "expected matrices, found %s", matrices.Type)
	results := r.lower(c, c.args[0])
	if r.info != nil && c.wantsInfo(len(results)+extra) {
		return append(results, r.info(c, results).Value)
	}
	return results
}

// filled completes results with zeros: for an info that reports no failure, for workspace, and for what was not asked for.
func (c *call) filled(results []*ir.Value) []*ir.Value {
	results = append(results, make([]*ir.Value, max(len(c.results)-len(results), 0))...)
	for i, result := range results {
		if result == nil {
			results[i] = c.zeros(i)
		}
	}
	return results
}

// option returns one of LAPACK's letters.
func (c *call) option(name, letters string) rune {
	letter := rune(c.config().int(name))
	c.Need(strings.ContainsRune(letters, letter), "option %s: expected one of the letters %s, found %q", name, letters, letter)
	return letter
}

func (c *call) factor(op ir.Op, attrs any, args ...*ir.Value) []*ir.Value {
	return c.Add(&ir.Instr{Op: op, Attrs: attrs, Args: args})
}

func (c *call) adjoint(a *ir.Value) *ir.Value {
	perm, n := ir.Axes(a.Rank()), a.Rank()
	perm[n-2], perm[n-1] = n-1, n-2
	return lower.Conj(c.Builder, c.Transpose(a, perm...))
}

// triangle reports, for each element of a, how its row compares with its column plus an offset.
func (c *call) triangle(a *ir.Value, d ir.Direction, offset int64) *ir.Value {
	rows, cols := c.Iota(tensor.I32, c.Shape(a), a.Rank()-2), c.Iota(tensor.I32, c.Shape(a), a.Rank()-1)
	return c.Compare(d, rows, c.Op(ir.OpAdd, cols, c.Int(tensor.I32, offset)))
}

// diagonal returns, for each column j, the element in row j + offset, or 0.
func (c *call) diagonal(a *ir.Value, offset int64) *ir.Value {
	zero := c.Int(a.DType, 0)
	return c.Reduce(ir.OpAdd, c.Select(c.triangle(a, ir.EQ, offset), a, zero), zero, a.Rank()-2)
}

func (c *call) fromOne(indices *ir.Value) *ir.Value {
	return c.Op(ir.OpAdd, indices, c.Int(indices.DType, 1))
}

// lowerTriangle returns a, turned if need be so that the triangle which the call reads is the lower one.
func (c *call) lowerTriangle(a *ir.Value) *ir.Value {
	if c.option("uplo", "LU") == 'U' {
		return c.adjoint(a)
	}
	return a
}

// potrf leaves the other triangle as it was.
func potrf(c *call, a *ir.Value) []*ir.Value {
	a = c.lowerTriangle(a)
	return []*ir.Value{c.lowerTriangle(c.Select(c.triangle(a, ir.GE, 0), c.Op(ir.OpCholesky, a), a))}
}

func getrf(c *call, a *ir.Value) []*ir.Value {
	f := c.factor(ir.OpLU, nil, a)
	return []*ir.Value{f[0], c.fromOne(f[1])}
}

func trsm(c *call, a *ir.Value) []*ir.Value {
	b, transpose := c.args[1], c.option("trans_x", "NTC")
	if len(c.args) > 2 { // earlier versions pass alpha
		b = c.Op(ir.OpMul, b, c.args[2])
	}
	return c.factor(ir.OpTriangularSolve, &ir.TriangularSolve{
		Left: c.option("side", "LR") == 'L', Lower: c.option("uplo", "LU") == 'L', UnitDiagonal: c.option("diag", "NU") == 'U',
		Transpose: transpose != 'N', Conjugate: transpose == 'C',
	}, a, b)
}

func geqrf(c *call, a *ir.Value) []*ir.Value {
	columns := slices.Delete(c.Shape(a), a.Rank()-2, a.Rank()-1)
	return c.factor(ir.OpQR, nil, a, c.Splat(c.Int(tensor.Bool, 1), columns))[:2]
}

func geqp3(c *call, a *ir.Value) []*ir.Value {
	f := c.factor(ir.OpQR, nil, a, c.Convert(c.args[1], tensor.Bool))
	return []*ir.Value{f[0], c.fromOne(f[2]), f[1]}
}

func orgqr(c *call, a *ir.Value) []*ir.Value {
	return c.factor(ir.OpHouseholderProduct, nil, a, c.args[1])
}

// ormqr multiplies by the whole of q, which it forms from a square matrix of reflectors.
func ormqr(c *call, a *ir.Value) []*ir.Value {
	rows, cols := a.Rank()-2, a.Rank()-1
	high := make([]ir.Size, a.Rank())
	high[cols] = c.SubSize(c.Dim(a, rows), c.Dim(a, cols))
	lhs, rhs := c.Op(ir.OpHouseholderProduct, c.Pad(a, c.Int(a.DType, 0), nil, high, nil), c.args[1]), c.args[2]
	if c.config().bool("transpose") {
		lhs = c.adjoint(lhs)
	}
	if !c.config().bool("left") {
		lhs, rhs = rhs, lhs
	}
	batch := ir.Axes(rows)
	return []*ir.Value{c.Dot(lhs, rhs, ir.Dot{LhsBatch: batch, RhsBatch: batch, LhsContract: []int{cols}, RhsContract: []int{rows}})}
}

func syevd(c *call, a *ir.Value) []*ir.Value {
	f := c.factor(ir.OpEigh, nil, c.lowerTriangle(a))
	return []*ir.Value{f[1], f[0]}
}

func gesdd(c *call, a *ir.Value) []*ir.Value {
	mode := c.option("mode", "ASN")
	f := append(c.factor(ir.OpSVD, &ir.SVD{Vectors: mode != 'N', Full: mode == 'A'}, a), nil, nil)
	return []*ir.Value{a, f[0], f[1], f[2]}
}

func geev(c *call, a *ir.Value) []*ir.Value {
	wanted := &ir.Eig{Left: c.option("compute_left", "VN") == 'V', Right: c.option("compute_right", "VN") == 'V'}
	f := c.factor(ir.OpEig, wanted, a)
	if !wanted.Left {
		f = slices.Insert(f, 1, nil)
	}
	if !wanted.Right {
		f = append(f, nil)
	}
	if a.DType.IsComplex() {
		return f
	}
	return append([]*ir.Value{c.Op(ir.OpReal, f[0]), c.Op(ir.OpImag, f[0])}, f[1:]...)
}

func gehrd(c *call, a *ir.Value) []*ir.Value {
	low, high := c.config().int("low"), c.config().int("high")
	c.Need(low == 1 && high == a.Shape[a.Rank()-1], "expected the whole of %s to be reduced, found rows %d to %d", a.Type, low, high)
	return c.factor(ir.OpHessenberg, nil, a)
}

// sytrd reduces a Hermitian matrix, whose Hessenberg form is tridiagonal.
// The form for the upper triangle is that for the lower one, turned half round.
func sytrd(c *call, a *ir.Value) []*ir.Value {
	upper, last := c.option("uplo", "LU") == 'U', a.Rank()-2
	turn := func(x *ir.Value) *ir.Value {
		if upper {
			return c.Reverse(x, ir.Axes(x.Rank())[last:]...)
		}
		return x
	}
	a = turn(a)
	below := c.triangle(a, ir.GE, 0)
	hermitian := c.Select(c.triangle(a, ir.EQ, 0), c.Convert(c.Op(ir.OpReal, a), a.DType), c.Select(below, a, c.adjoint(a)))
	f := c.factor(ir.OpHessenberg, nil, hermitian)
	beside := c.SliceAxis(c.diagonal(f[0], 1), last, ir.Static(0), c.Dim(f[1], last))
	return []*ir.Value{turn(c.Select(below, f[0], a)), turn(c.Op(ir.OpReal, c.diagonal(f[0], 0))), turn(c.Op(ir.OpReal, beside)), turn(f[1])}
}

// gees sorts nothing, so its last result, the number of eigenvalues that it moved to the front, is 0.
func gees(c *call, a *ir.Value) []*ir.Value {
	c.option("sort", "N")
	f := c.factor(ir.OpSchur, nil, a)
	t := f[0]
	if f = append(f, c.diagonal(t, 0)); a.DType.IsComplex() {
		return append(f, nil)
	}
	// A block [[x, p], [q, x]] has the eigenvalues x ± i sqrt(|p q|).
	root := c.Op(ir.OpSqrt, c.Op(ir.OpAbs, t))
	height := c.Op(ir.OpMul, root, c.adjoint(root))
	return append(f, c.Op(ir.OpSub, c.diagonal(height, 1), c.diagonal(height, -1)), nil)
}

func gtsv(c *call, _ *ir.Value) []*ir.Value {
	return append(c.args[:3:3], c.Op(ir.OpTridiagonalSolve, c.args...))
}

// perturbedTridiagonalSolve serves inverse iteration, whose matrices may be singular. Those get their diagonal moved by a rounding error.
func perturbedTridiagonalSolve(c *call) []*ir.Value {
	args := c.operands(4)
	x := c.Array(c.Op(ir.OpTridiagonalSolve, args...))
	bands := c.Arrays(args[:3])
	norm := lower.Concat(-1, bands...).Abs().Reduce(ir.OpMax, -1)
	epsilon := 0x1p-23
	if norm.DType == tensor.F64 {
		epsilon = 0x1p-52
	}
	nudge := norm.Eq(0).Where(1, norm).Mul(epsilon).To(x.DType)
	moved := c.Op(ir.OpTridiagonalSolve, args[0], bands[1].Add(nudge.Unsqueeze(-1)).Value, args[2], args[3])
	solved := x.Abs().Unary(ir.OpIsFinite).Reduce(ir.OpAnd, -2, -1)
	return []*ir.Value{solved.Across(x, -2, -1).Where(x, c.Array(moved)).Value}
}
