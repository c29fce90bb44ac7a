package stablehlo

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// lapackCalls maps JAX's bindings of LAPACK onto the factorization ops. Those
// report failure with NaN, which is all that JAX makes of info, so info is 0.
func lapackCalls() map[string]jaxCall {
	calls := map[string]jaxCall{}
	for names, routine := range map[string]struct {
		operands int
		lower    func(c *call, a *ir.Value) []*ir.Value
	}{
		"potrf": {1, potrf}, "getrf": {1, getrf}, "trsm": {2, trsm}, "geqrf": {1, geqrf}, "geqp3": {2, geqp3},
		"orgqr ungqr": {2, orgqr}, "ormqr unmqr": {3, ormqr}, "syevd heevd": {1, syevd}, "gesdd gesvd": {1, gesdd},
		"geev": {1, geev}, "gehrd": {1, gehrd}, "sytrd hetrd": {1, sytrd}, "gees": {1, gees}, "gtsv": {4, gtsv},
	} {
		for name := range strings.FieldsSeq(names) {
			for _, precision := range "sdcz" {
				calls["lapack_"+string(precision)+name+"_ffi"] = func(c *call) []*ir.Value {
					c.needOperands(routine.operands)
					a := c.args[0]
					c.Need(a.Rank() >= 2 || name == "gtsv", "expected matrices, found %s", a.Type)
					results := routine.lower(c, a)
					for i := len(results); i < len(c.results); i++ {
						results = append(results, nil)
					}
					for i, result := range results {
						if result == nil { // info, or something not asked for
							results[i] = c.zeros(i)
						}
					}
					return results
				}
			}
		}
	}
	return calls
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

func potrf(c *call, a *ir.Value) []*ir.Value {
	if c.option("uplo", "LU") == 'U' {
		return []*ir.Value{c.adjoint(c.Op(ir.OpCholesky, c.adjoint(a)))}
	}
	return c.factor(ir.OpCholesky, nil, a)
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
	if c.option("uplo", "LU") == 'U' {
		a = c.adjoint(a)
	}
	f := c.factor(ir.OpEigh, nil, a)
	return []*ir.Value{f[1], f[0]}
}

func gesdd(c *call, a *ir.Value) []*ir.Value {
	mode := c.option("mode", "ASN")
	return append([]*ir.Value{a}, c.factor(ir.OpSVD, &ir.SVD{Vectors: mode != 'N', Full: mode == 'A'}, a)...)
}

func geev(c *call, a *ir.Value) []*ir.Value {
	wanted := &ir.Eig{Left: c.option("compute_left", "VN") == 'V', Right: c.option("compute_right", "VN") == 'V'}
	f := c.factor(ir.OpEig, wanted, a)
	if !wanted.Left {
		f = slices.Insert(f, 1, nil)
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

func gees(c *call, a *ir.Value) []*ir.Value {
	c.option("sort", "N")
	f := c.factor(ir.OpSchur, nil, a)
	t := f[0]
	if f = append(f, c.diagonal(t, 0)); a.DType.IsComplex() {
		return f
	}
	// A block [[x, p], [q, x]] has the eigenvalues x ± i sqrt(|p q|).
	root := c.Op(ir.OpSqrt, c.Op(ir.OpAbs, t))
	height := c.Op(ir.OpMul, root, c.adjoint(root))
	return append(f, c.Op(ir.OpSub, c.diagonal(height, 1), c.diagonal(height, -1)))
}

func gtsv(c *call, _ *ir.Value) []*ir.Value {
	return append(c.args[:3:3], c.Op(ir.OpTridiagonalSolve, c.args...))
}
