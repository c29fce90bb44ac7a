package aten

import (
	"math"
	"slices"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var linalgOps = table{
	"linalg_vector_norm norm": func(c *call) any { return c.reduce(c.normed(), pNorm(c.floatOr("ord", c.floatOr("p", 2)))) },
	"frobenius_norm":          func(c *call) any { return c.reduce(c.normed(), pNorm(2)) },
	"linalg_matrix_norm":      func(c *call) any { return c.reduce(c.normed(), c.matrixNorm) },
	"linalg_norm": func(c *call) any {
		if axes := len(c.list("dim")); c.has("ord") && (axes == 2 || axes == 0 && c.self().Rank() == 2) {
			return c.reduce(c.normed(), c.matrixNorm)
		}
		return c.reduce(c.normed(), pNorm(c.floatOr("ord", 2)))
	},

	"cholesky linalg_cholesky linalg_cholesky_ex": cholesky,

	"cholesky_solve":   func(c *call) any { b, factor := c.pair(floats); return c.choleskySolve(factor, b) },
	"cholesky_inverse": func(c *call) any { return c.choleskySolve(c.inexact(), c.identity(c.inexact())) },
	"linalg_solve_triangular": func(c *call) any {
		a, b := c.pair(floats)
		return solveTriangular(a, b, ir.TriangularSolve{Left: c.flag("left"), Lower: !c.flag("upper"), UnitDiagonal: c.flag("unitriangular")})
	},

	"inverse linalg_inv linalg_inv_ex":       func(c *call) any { return c.lu(c.inexact()).solve(c.identity(c.inexact())) },
	"linalg_solve linalg_solve_ex":           solve,
	"_linalg_solve_ex":                       func(c *call) any { results := solve(c).([]array); return []array{results[0], {}, {}, results[1]} },
	"det linalg_det _linalg_det":             func(c *call) any { f := c.lu(c.inexact()); return f.diagonal().Reduce(ir.OpMul, -1).Mul(f.parity()) },
	"slogdet linalg_slogdet _linalg_slogdet": func(c *call) any { return c.lu(c.inexact()).signAndLog() },
	"logdet": func(c *call) any {
		p := c.lu(c.inexact()).signAndLog()
		return p[0].Log().Add(p[1].To(p[0].DType))
	},
	"_linalg_check_errors": func(c *call) any {
		c.require(c.self().Eq(0), frame.Printable(c.text("api_name"))+": the matrix cannot be factored")
		return nil
	},

	"linalg_lu_factor linalg_lu_factor_ex": func(c *call) any {
		f := c.lu(c.inexact())
		return []array{f.factors, f.swaps.Add(1), c.status(f.diagonal().Eq(0), "the matrix is singular")}
	},
	"triangular_solve": func(c *call) any {
		b, a := c.pair(floats)
		how := ir.TriangularSolve{Left: true, Lower: !c.flag("upper"), UnitDiagonal: c.flag("unitriangular"), Transpose: c.flag("transpose")}
		a, _ = sameBatch(a, b)
		return []array{solveTriangular(a, b, how), a}
	},
	"linalg_matrix_rank": func(c *call) any {
		a := c.spectral()
		return c.significant(a, c.svd(a, false, false)[0]).To(tensor.I64).Sum(-1)
	},
	"linalg_vander": func(c *call) any {
		x := c.accumulator().AtLeast(1)
		columns := x.Dim(-1)
		if c.has("N") {
			columns = c.size("N")
		}
		return x.Unsqueeze(-1).Tile(-1, c.SubSize(columns, one)).Cumulative(ir.OpMul, -1).Pad(-1, one, zero, 1)
	},
	"svd": func(c *call) any {
		p := c.svd(c.inexact(), true, !c.flag("some") || !c.flag("compute_uv"))
		if !c.flag("compute_uv") {
			return []array{p[1].Filled(0), p[0], p[2].Filled(0)}
		}
		return []array{p[1], p[0], adjoint(p[2])}
	},
	"linalg_eig":                     func(c *call) any { return c.factorize(ir.OpEig, &ir.Eig{Right: true}, c.inexact()) },
	"linalg_eigvals _linalg_eigvals": func(c *call) any { return c.factorize(ir.OpEig, &ir.Eig{}, c.inexact()) },
	"linalg_qr":                      qr,
	"linalg_eigh _linalg_eigh":       func(c *call) any { return c.eigh() },
	"linalg_eigvalsh":                func(c *call) any { return c.eigh()[0] },
	"linalg_svd _linalg_svd": func(c *call) any {
		p := c.svd(c.inexact(), true, c.flag("full_matrices"))
		return []array{p[1], p[0], p[2]}
	},
	"linalg_svdvals":                   func(c *call) any { return c.svd(c.inexact(), false, false) },
	"linalg_pinv pinverse":             pseudoInverse,
	"matrix_power linalg_matrix_power": matrixPower,
	"matrix_exp linalg_matrix_exp":     matrixExponential,
}

// normed returns self in the type that its norm is computed in.
func (c *call) normed() array { return c.self().To(promote(c.self().DType, c.dtype())).Wide() }

func (c *call) matrixNorm(x array, axes ...int) array {
	if len(axes) != 2 {
		c.Failf("dim: expected two axes, found %v", axes)
	}
	x = x.Permute(append(ir.Axes(x.Rank(), x.Axes(axes...)), axes...)...)
	if name, named := c.arg("ord").(string); named && name == "fro" {
		return pNorm(2)(x, -2, -1)
	} else if named {
		return c.svd(x, false, false)[0].Sum(-1)
	}
	order := c.float("ord")
	extreme := pNorm(math.Copysign(inf, order))
	switch math.Abs(order) {
	case 1:
		return extreme(x.Abs().Sum(-2), -1)
	case 2:
		return extreme(c.svd(x, false, false)[0], -1)
	}
	return extreme(x.Abs().Sum(-1), -1)
}

func (c *call) factorize(op ir.Op, attrs any, args ...array) []array {
	return lower.Arrays(c.Builder, c.Add(&ir.Instr{Op: op, Attrs: attrs, Args: lower.Values(args)}))
}

func adjoint(x array) array { return conjugate(x).Swap(-1, -2) }

func (c *call) identity(like array) array {
	return c.side(like.Dim(-2), like.Dim(-1), ir.EQ, zero).To(like.DType).Expand(like.Sizes()...)
}

// status returns, for each matrix, 0 or the number from 1 of its first bad pivot. It traps on one unless the caller asked for the numbers.
func (c *call) status(bad array, message string) array {
	if !c.takes("check_errors") || c.flag("check_errors") {
		c.require(bad.Not(), message)
	}
	return bad.Where(bad.Positions(-1).Add(1), inf).Reduce(ir.OpMin, -1).Mul(bad.Reduce(ir.OpOr, -1).To(tensor.I64))
}

func cholesky(c *call) any {
	turn := either(c.flag("upper"), adjoint, itself)
	factor := c.factorize(ir.OpCholesky, nil, turn(c.inexact()))[0]
	return []array{turn(factor), c.status(c.diagonal(factor, 0, -2, -1).IsNaN(), "the matrix is not positive definite")}
}

// sameBatch broadcasts all but the last two axes.
func sameBatch(a, b array) (array, array) {
	batch := func(x array) array { return x.Like(0).Expand(x.Sizes()[:x.Axis(-2)]...) }
	sizes := lower.BroadcastSizes(batch(a), batch(b))
	return a.Expand(append(slices.Clone(sizes), a.Dim(-2), a.Dim(-1))...), b.Expand(append(sizes, b.Dim(-2), b.Dim(-1))...)
}

func solveTriangular(a, b array, how ir.TriangularSolve) array {
	a, b = sameBatch(a, b)
	return lower.Of(a.B, a.B.Emit(ir.OpTriangularSolve, &how, a.Value, b.Value))
}

func (c *call) choleskySolve(factor, b array) array {
	factor = either(c.flag("upper"), adjoint, itself)(factor)
	return solveTriangular(adjoint(factor), solveTriangular(factor, b, ir.TriangularSolve{Left: true, Lower: true}), ir.TriangularSolve{Left: true})
}

// lu holds both triangles of a square matrix, and the row that each row was swapped with.
type lu struct {
	c              *call
	factors, swaps array
}

func (c *call) lu(a array) lu {
	p := c.factorize(ir.OpLU, nil, a)
	return lu{c, p[0], p[1].To(tensor.I64)}
}

func (f lu) diagonal() array { return f.c.diagonal(f.factors, 0, -2, -1) }

func (f lu) parity() array {
	return f.swaps.Ne(f.swaps.Positions(-1)).Where(f.factors.Like(-1), 1).Reduce(ir.OpMul, -1)
}

func (f lu) signAndLog() []array {
	return []array{sign(f.diagonal()).Reduce(ir.OpMul, -1).Mul(f.parity()), f.diagonal().Abs().Log().Sum(-1)}
}

// solve returns the x with a x = b, and the status.
func (f lu) solve(b array) []array {
	status := f.c.status(f.diagonal().Eq(0), "the matrix is singular")
	rows := f.swaps.Positions(-1)
	order := f.c.repeat(rows.Dim(-1), []array{rows}, func(i array, state []array) []array {
		j := f.swaps.Block(-1, i, one)
		return []array{state[0].TakeAlong(-1, rows.Eq(i).Where(j, rows.Eq(j).Where(i, rows)))}
	})[0]
	order, b = sameBatch(order.Unsqueeze(-1), b)
	b = b.TakeAlong(-2, order.Expand(b.Sizes()...))
	b = solveTriangular(f.factors, b, ir.TriangularSolve{Left: true, Lower: true, UnitDiagonal: true})
	return []array{solveTriangular(f.factors, b, ir.TriangularSolve{Left: true}), status}
}

func solve(c *call) any {
	a, b := c.pair(floats)
	vectors := b.Rank() == 1 || a.Rank() > 0 && slices.EqualFunc(b.Shape, a.Shape[:a.Rank()-1], ir.SizesAgree)
	if vectors {
		b = b.Unsqueeze(-1)
	}
	turn := either(c.flag("left"), itself, adjoint)
	results := c.lu(turn(a)).solve(turn(b))
	if results[0] = turn(results[0]); vectors {
		results[0] = results[0].Squeeze(-1)
	}
	return results
}

func qr(c *call) any {
	const complete, onlyR = 1, 2
	a, mode := c.inexact(), c.choice("mode", "reduced", "complete", "r")
	inOrder := c.array(true).Expand(slices.Delete(a.Sizes(), a.Axis(-2), a.Axis(-1))...)
	p := c.factorize(ir.OpQR, nil, a, inOrder)
	width := either(mode == complete, a.Dim(-2), c.MinSize(a.Dim(-2), a.Dim(-1)))
	r := c.triangle(p[0].Slice(-2, zero, width), ir.GE, zero)
	if mode == onlyR {
		return []array{a.Like(0).Expand(zero), r}
	}
	return []array{c.factorize(ir.OpHouseholderProduct, nil, p[0].Pad(-1, zero, c.SubSize(width, a.Dim(-1)), 0), p[1])[0], r}
}

func (c *call) eigh() []array {
	return c.factorize(ir.OpEigh, nil, either(c.choice("UPLO", "L", "U") == 1, adjoint, itself)(c.inexact()))
}

// svd returns the singular values then, if asked, u and the adjoint of v.
func (c *call) svd(a array, vectors, full bool) []array {
	return c.factorize(ir.OpSVD, &ir.SVD{Vectors: vectors, Full: full}, a)
}

func pseudoInverse(c *call) any {
	a := c.spectral()
	p := c.svd(a, true, false)
	return adjoint(p[2]).Mul(c.significant(a, p[0]).Where(p[0].Reciprocal(), 0).To(a.DType).Unsqueeze(-2)).Matmul(adjoint(p[1]))
}

// spectral returns self or, if hermitian is set, the matrix that its lower triangle stands for.
func (c *call) spectral() array {
	a := c.inexact()
	if c.flag("hermitian") {
		return c.triangle(a, ir.LE, zero).Add(adjoint(c.triangle(a, ir.LT, zero)))
	}
	return a
}

// significant marks the singular values of a that are above the tolerances.
func (c *call) significant(a, values array) array {
	tolerance := func(names ...string) array { return c.like(values, names...).Unsqueeze(-1) }
	absolute := values.Like(0)
	if c.arg("atol", "tol") != nil {
		absolute = tolerance("atol", "tol")
	}
	relative := values.Like(c.MaxSize(a.Dim(-2), a.Dim(-1))).Mul(either(values.DType == tensor.F64, 0x1p-52, 0x1p-23))
	if relative = absolute.Gt(0).Where(0, relative); c.arg("rtol", "rcond") != nil {
		relative = tolerance("rtol", "rcond")
	}
	return values.Gt(values.Reduce(ir.OpMax, -1).Unsqueeze(-1).Mul(relative).Max(absolute))
}

func matrixPower(c *call) any {
	a, n := c.self().Wide(), c.int("n")
	result := c.identity(a)
	if n < 0 {
		a, n = c.lu(a).solve(result)[0], -n
	}
	for ; n > 0; n, a = n/2, a.Matmul(a) {
		if n%2 == 1 {
			result = result.Matmul(a)
		}
	}
	return result
}

// matrixExponential halves the matrices until their norms are below 1, sums Taylor's series in double precision, and squares.
func matrixExponential(c *call) any {
	const terms, maxHalvings = 18, 1100 // 1/19! is below f64's precision, and 2^1100 above its range
	a := c.self().To(promote(c.self().DType, tensor.F64))
	norm := a.Abs().Sum(-1).Reduce(ir.OpMax, -1).Max(1)
	halvings := norm.Log().Div(math.Ln2).Ceil().To(tensor.I64).Min(maxHalvings).Unsqueeze(-2, -1)
	a = a.Mul(exp2(halvings.Neg().To(tensor.F64)).To(a.DType))
	sum := c.identity(a)
	for k := terms; k > 0; k-- {
		sum = c.identity(a).Add(a.Matmul(sum).Div(k))
	}
	return c.repeat(c.SizeOf(halvings.ReduceAll(ir.OpMax).Max(0).Value), []array{sum}, func(i array, state []array) []array {
		return []array{i.Lt(halvings).Where(state[0].Matmul(state[0]), state[0])}
	})
}
