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
	"linalg_matrix_norm":      func(c *call) any { return c.reduce(c.normed(), c.matrixNorm(c.arg("ord"))) },
	"nuclear_norm":            func(c *call) any { return c.reduce(c.normed(), c.matrixNorm("nuc")) },
	"linalg_cond":             conditionNumber,
	"linalg_norm": func(c *call) any {
		if axes := len(c.list("dim")); c.has("ord") && (axes == 2 || axes == 0 && c.self().Rank() == 2) {
			return c.reduce(c.normed(), c.matrixNorm(c.arg("ord")))
		}
		return c.reduce(c.normed(), pNorm(c.floatOr("ord", 2)))
	},

	"cholesky linalg_cholesky linalg_cholesky_ex": cholesky,

	"cholesky_solve": func(c *call) any { b, factor := c.pair(floats); return c.choleskySolve(factor, b) },
	"cholesky_inverse": func(c *call) any {
		factor := c.inexact()
		c.require(c.diagonal(factor, 0, -2, -1).Ne(0), "the matrix is singular")
		return c.choleskySolve(factor, c.identity(factor))
	},
	"linalg_solve_triangular": func(c *call) any {
		a, b := c.pair(floats)
		return solveTriangular(a, b, ir.TriangularSolve{Left: c.flag("left"), Lower: !c.flag("upper"), UnitDiagonal: c.flag("unitriangular")})
	},

	"inverse linalg_inv linalg_inv_ex": func(c *call) any { return c.lu(c.inexact()).solve(c.identity(c.inexact())) },
	"linalg_solve linalg_solve_ex":     solve,
	"_linalg_solve_ex": func(c *call) any {
		results := solve(c).([]array)
		return slices.Insert(results, 1, c.savedLU(1)...)
	},
	"det linalg_det _linalg_det": func(c *call) any {
		f := c.lu(c.inexact())
		return append([]array{f.diagonal().Reduce(ir.OpMul, -1).Mul(f.parity())}, c.savedLU(1)...)
	},
	"slogdet linalg_slogdet _linalg_slogdet": func(c *call) any { return append(c.lu(c.inexact()).signAndLog(), c.savedLU(2)...) },
	"logdet": func(c *call) any {
		p := c.lu(c.inexact()).signAndLog()
		return p[0].Log().Add(p[1].To(p[0].DType))
	},
	"_linalg_check_errors": func(c *call) any {
		c.require(c.self().Eq(0), frame.Printable(c.text("api_name"))+": the matrix cannot be factored")
		return nil
	},

	"linalg_lu_factor linalg_lu_factor_ex _lu_with_info": func(c *call) any {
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
	"linalg_vander vander": func(c *call) any {
		x := c.accumulator().AtLeast(1)
		columns := x.Dim(-1)
		if c.has("N") {
			columns = c.size("N")
		}
		powers := x.Unsqueeze(-1).Tile(-1, columns).Cumulative(ir.OpMul, -1).Pad(-1, one, ir.Static(-1), 1)
		if c.takes("increasing") && !c.flag("increasing") {
			return powers.Flip(-1)
		}
		return powers
	},
	"svd": func(c *call) any {
		p := c.svd(c.inexact(), true, !c.flag("some") || !c.flag("compute_uv"))
		if !c.flag("compute_uv") {
			return []array{p[1].Filled(0), p[0], p[2].Filled(0)}
		}
		return []array{p[1], p[0], adjoint(p[2])}
	},
	"linalg_eig":                     func(c *call) any { return c.factorize(ir.OpEig, &ir.Eig{Right: true}, c.finite(c.inexact())) },
	"linalg_eigvals _linalg_eigvals": func(c *call) any { return c.factorize(ir.OpEig, &ir.Eig{}, c.finite(c.inexact())) },
	"linalg_qr qr":                   qr,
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

// matrixNorm returns the reducer for the matrix norm of an order, which is a number or a name.
func (c *call) matrixNorm(order value) reducer {
	return func(x array, axes ...int) array {
		c.Need(len(axes) == 2, "dim: expected two axes, found %v", axes)
		x = x.Permute(append(ir.Axes(x.Rank(), x.Axes(axes...)), axes...)...)
		switch order {
		case "fro":
			return pNorm(2)(x, -2, -1)
		case "nuc":
			return c.svd(x, false, false)[0].Sum(-1)
		}
		extreme := pNorm(math.Copysign(inf, c.floatOf(order)))
		switch math.Abs(c.floatOf(order)) {
		case 1:
			return extreme(x.Abs().Sum(-2), -1)
		case 2:
			return extreme(c.svd(x, false, false)[0], -1)
		}
		return extreme(x.Abs().Sum(-1), -1)
	}
}

func conditionNumber(c *call) any {
	a := c.inexact()
	if !c.has("p") || c.is("p", 2) || c.is("p", -2) {
		values := c.svd(a, false, false)[0]
		greatest, least := pNorm(inf)(values, -1), pNorm(-inf)(values, -1)
		return either(c.is("p", -2), least.Div(greatest), greatest.Div(least))
	}
	norm, f := c.matrixNorm(c.arg("p")), c.lu(a)
	singular := f.diagonal().Eq(0).Reduce(ir.OpOr, -1)
	inverse := singular.Unsqueeze(-2, -1).Where(0, f.divide(c.identity(a)))
	return singular.Where(inf, norm(a, -2, -1).Mul(norm(inverse, -2, -1)))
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
	a := turn(c.inexact())
	factor := c.factorize(ir.OpCholesky, nil, a)[0]
	info := c.status(c.diagonal(factor, 0, -2, -1).IsNaN(), "the matrix is not positive definite")
	if c.takes("check_errors") && !c.flag("check_errors") { // the op does not say where it failed
		results := c.Arrays(c.If(info.Ne(0).ReduceAll(ir.OpOr).Value,
			func([]*ir.Value) []*ir.Value { return lower.Values(c.partialCholesky(a)) },
			func([]*ir.Value) []*ir.Value { return []*ir.Value{factor.Value, info.Value} }))
		factor, info = info.Eq(0).Unsqueeze(-2, -1).Where(factor, results[0]), results[1]
	}
	return []array{turn(factor), info}
}

// partialCholesky eliminates columns until a pivot is not positive. It returns the matrix as it then is, and that pivot's number.
func (c *call) partialCholesky(a array) []array {
	rows, columns := a.Positions(-2), a.Positions(-1)
	none := rows.Like(0).Expand(a.Sizes()[:a.Rank()-2]...)
	state := lower.Repeat(c.Builder, a.Dim(-1), []array{a, none}, func(k array, state []array) []array {
		a, info := state[0], state[1]
		column := a.Take(-1, k).Unsqueeze(-1)
		pivot := column.Take(-2, k).Real().Squeeze(-1)
		info = info.Eq(0).And(pivot.Gt(0).Not()).Where(k.Add(1), info)
		column = column.Div(pivot.Sqrt().To(a.DType).Unsqueeze(-2, -1))
		next := columns.Gt(k).Where(a.Sub(column.Mul(adjoint(column))), columns.Eq(k).Where(column, a))
		return []array{info.Eq(0).Unsqueeze(-2, -1).Where(next, a), info}
	})

	return []array{rows.Ge(columns).Where(state[0], 0), state[1]}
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
	return []array{f.divide(b), f.c.status(f.diagonal().Eq(0), "the matrix is singular")}
}

// divide is solve without the check.
func (f lu) divide(b array) array {
	b = takeRows(b, f.order())
	b = solveTriangular(f.factors, b, ir.TriangularSolve{Left: true, Lower: true, UnitDiagonal: true})
	return solveTriangular(f.factors, b, ir.TriangularSolve{Left: true})
}

// order returns the row of the matrix that each row of the factors came from.
func (f lu) order() array {
	rows := f.factors.Like(0).Expand(f.factors.Sizes()[:f.factors.Axis(-1)]...).Positions(-1)
	return lower.Repeat(f.c.Builder, f.swaps.Dim(-1), []array{rows}, func(i array, state []array) []array {
		return []array{state[0].TakeAlong(-1, exchanged(rows, i, f.swaps.Take(-1, i).Unsqueeze(-1)))}
	})[0]
}

// exchanged returns positions with i and j in each other's place.
func exchanged(positions, i, j array) array {
	return positions.Eq(i).Where(j, positions.Eq(j).Where(i, positions))
}

// takeRows returns the rows of each matrix in the given order.
func takeRows(b, order array) array {
	order, b = sameBatch(order.Unsqueeze(-1), b)
	return b.TakeAlong(-2, order.Expand(b.Sizes()...))
}

// inverted returns the order that undoes one along the last axis.
func inverted(order array) array {
	return order.ScatterAlong(-1, order, order.Positions(-1), lower.Replace)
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

// reflectors returns r with the Householder vectors below it, and their scales.
func (c *call) reflectors(a array) []array {
	inOrder := c.array(true).Expand(slices.Delete(a.Sizes(), a.Axis(-2), a.Axis(-1))...)
	return c.factorize(ir.OpQR, nil, a, inOrder)[:2]
}

func qr(c *call) any {
	const reduced, complete, onlyR = 0, 1, 2
	a, mode := c.inexact(), either(c.flag("some"), reduced, complete)
	if c.takes("mode") {
		mode = c.choice("mode", "reduced", "complete", "r")
	}
	p := c.reflectors(a)
	width := either(mode == complete, a.Dim(-2), c.MinSize(a.Dim(-2), a.Dim(-1)))
	r := c.triangle(p[0].Slice(-2, zero, width), ir.GE, zero)
	if mode == onlyR {
		return []array{a.Like(0).Expand(zero), r}
	}
	return []array{c.factorize(ir.OpHouseholderProduct, nil, p[0].Pad(-1, zero, c.SubSize(width, a.Dim(-1)), 0), p[1])[0], r}
}

func (c *call) eigh() []array {
	a := either(c.choice("UPLO", "L", "U") == 1, adjoint, itself)(c.inexact())
	iterates := integer(c.Builder, a.Dim(-1)).Gt(2) // smaller ones have a formula, which gives NaN
	c.finite(iterates.Where(c.triangle(a, ir.LE, zero), 0))
	return c.factorize(ir.OpEigh, nil, a)
}

// finite returns a, and traps unless its elements are all finite.
func (c *call) finite(a array) array {
	c.require(isInf(a).Or(a.IsNaN()).Not(), "the matrix has an infinite or NaN element")
	return a
}

// svd returns the singular values then, if asked, u and the adjoint of v.
func (c *call) svd(a array, vectors, full bool) []array {
	c.require(a.IsNaN().Not(), "the matrix has a NaN element")
	return c.factorize(ir.OpSVD, &ir.SVD{Vectors: vectors, Full: full}, a)
}

func pseudoInverse(c *call) any {
	a := c.spectral()
	p := c.svd(a, true, false)
	kept := c.significant(a, p[0])
	return adjoint(p[2]).Mul(kept.Where(p[0].Reciprocal(), 0).To(p[2].DType).Unsqueeze(-2)).Matmul(adjoint(p[1]))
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
	return lower.Repeat(c.Builder, c.SizeOf(halvings.ReduceAll(ir.OpMax).Max(0).Value), []array{sum}, func(i array, state []array) []array {
		return []array{i.Lt(halvings).Where(state[0].Matmul(state[0]), state[0])}
	})

}
