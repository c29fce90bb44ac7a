package aten

import (
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// These operators give or take factors in LAPACK's packed forms, or solve with them.
var factorOps = table{
	"linalg_lu": func(c *call) any { return c.lu(c.inexact()).unpacked() },
	"lu_unpack": func(c *call) any {
		results := c.givenLU(c.inexact()).unpacked()
		for i, name := range []string{"unpack_pivots", "unpack_data", "unpack_data"} {
			if !c.flag(name) {
				results[i] = results[i].Like(0).Expand(zero)
			}
		}
		return results
	},
	"lu_solve":        func(c *call) any { b, factors := c.pair(floats); return c.givenLU(factors).divide(b) },
	"linalg_lu_solve": solveByLU,

	"geqrf": func(c *call) any { return c.reflectors(c.inexact()) },
	"linalg_householder_product orgqr": func(c *call) any {
		return c.factorize(ir.OpHouseholderProduct, nil, c.operands(floats, c.args[:2]...)...)
	},
	"ormqr": multiplyByQ,

	"linalg_ldl_factor linalg_ldl_factor_ex": factorIndefinite,
	"linalg_ldl_solve":                       solveIndefinite,

	"linalg_tensorsolve": solveTensor,
	"linalg_tensorinv": func(c *call) any {
		x, cut := c.inexact(), c.int("ind")
		c.Need(cut > 0 && cut <= x.Rank(), "ind: expected 1 to %d, found %d", x.Rank(), cut)
		rows, columns := x.Sizes()[:cut], x.Sizes()[cut:]
		a := x.Reshape(c.MulSize(rows...), c.MulSize(columns...))
		return c.lu(a).solve(c.identity(a))[0].Reshape(slices.Concat(columns, rows)...)
	},
	"linalg_polar": func(c *call) any {
		p := c.svd(c.inexact(), true, false)
		return []array{p[1].Matmul(p[2]), adjoint(p[2]).Mul(p[0].To(p[2].DType).Unsqueeze(-2)).Matmul(p[2])}
	},
	"linalg_matrix_sqrth": func(c *call) any {
		p := c.factorize(ir.OpEigh, nil, c.inexact())
		return p[1].Mul(p[0].Sqrt().To(p[1].DType).Unsqueeze(-2)).Matmul(adjoint(p[1]))
	},
}

// givenLU returns the factors with the pivots that the caller gave, which count from 1.
func (c *call) givenLU(factors array) lu {
	swaps := c.tensor("LU_pivots", "pivots").To(tensor.I64).Sub(1)
	return lu{c, factors, swaps.Checked(factors.Dim(-2))}
}

// unpacked returns p, l and u, whose product is the matrix.
func (f lu) unpacked() []array {
	c, a := f.c, f.factors
	rank := c.MinSize(a.Dim(-2), a.Dim(-1))
	l := a.Slice(-1, zero, rank)
	p := c.count(a.Dim(-2)).Unsqueeze(1).Eq(f.order().Unsqueeze(-2))
	return []array{p, c.triangle(l, ir.LT, zero).Add(c.identity(l)), c.triangle(a.Slice(-2, zero, rank), ir.GE, zero)}
}

func solveByLU(c *call) any {
	f := c.givenLU(c.inexact())
	turn := either(c.flag("left"), itself, adjoint)
	b := turn(c.like(f.factors, "B"))
	if c.flag("left") != c.flag("adjoint") {
		return turn(f.divide(b))
	}
	b = solveTriangular(adjoint(f.factors), b, ir.TriangularSolve{Left: true, Lower: true})
	b = solveTriangular(adjoint(f.factors), b, ir.TriangularSolve{Left: true, UnitDiagonal: true})
	return turn(takeRows(b, inverted(f.order())))
}

func multiplyByQ(c *call) any {
	p := c.operands(floats, c.args[:3]...)
	square := p[0].Pad(-1, zero, c.SubSize(p[0].Dim(-2), p[0].Dim(-1)), 0)
	q := either(c.flag("transpose"), adjoint, itself)(c.factorize(ir.OpHouseholderProduct, nil, square, p[1])[0])
	if c.flag("left") {
		return q.Matmul(p[2])
	}
	return p[2].Matmul(q)
}

// mirror returns what takes one triangle of the matrix to the other.
func (c *call) mirror() func(array) array {
	return either(c.flag("hermitian"), adjoint, func(x array) array { return x.Swap(-1, -2) })
}

// factorIndefinite is Bunch and Kaufman's factorization l d l', where d has blocks of one or two rows. It takes a
// step for each column, and passes over the second column of a block. Numbers for each matrix are kept as 1x1 matrices.
func factorIndefinite(c *call) any {
	const rest, factors, pivots, passOver = 0, 1, 2, 3
	a, mirror := c.inexact(), c.mirror()
	a = c.triangle(a, ir.LE, zero).Add(mirror(c.triangle(a, ir.LT, zero)))
	n, batch := a.Dim(-1), a.Sizes()[:a.Rank()-2]
	rows := integer(c.Builder, 0).Expand(append(slices.Clone(batch), n, one)...).Positions(-2)
	columns := rows.Swap(-1, -2)
	initial := []array{a, a.Filled(0), rows, c.array(false).Expand(append(batch, one, one)...)}
	state := lower.Repeat(c.Builder, n, initial, func(k array, s []array) []array {
		next := k.Add(1)
		partner, isPair := choosePivot(s[rest], k, rows)
		order := exchanged(rows, isPair.Where(next, k), partner).Squeeze(-1)
		a := takeRows(takeRows(s[rest], order).Swap(-1, -2), order).Swap(-1, -2)

		first, second := a.Take(-1, k).Unsqueeze(-1), isPair.Where(a.Take(-1, next).Unsqueeze(-1), 0)
		top, off := first.Take(-2, k).Unsqueeze(-1), isPair.Where(first.Take(-2, next).Unsqueeze(-1), 0)
		bottom := isPair.Where(second.Take(-2, next).Unsqueeze(-1), 1)
		determinant := top.Mul(bottom).Sub(off.Mul(mirror(off)))
		below := rows.Gt(isPair.Where(next, k))
		multipliers := func(x array) array { return below.And(determinant.Ne(0)).Where(x.Div(determinant), 0) }
		l1 := multipliers(first.Mul(bottom).Sub(second.Mul(off)))
		l2 := multipliers(second.Mul(top).Sub(first.Mul(mirror(off))))

		stored := columns.Eq(k).Where(below.Where(l1, first), s[factors])
		stored = columns.Eq(next).Where(below.Where(l2, second), stored)
		numbered := rows.Ge(k).Where(isPair.Where(partner.Add(1).Neg(), partner.Add(1)), s[pivots])
		results := []array{a.Sub(l1.Mul(mirror(first))).Sub(l2.Mul(mirror(second))), stored, numbered, isPair}
		for i, result := range results[:passOver] {
			results[i] = s[passOver].Where(s[i], result)
		}
		results[passOver] = isPair.And(s[passOver].Not())
		return results
	})

	ld, numbers := c.triangle(state[factors], ir.LE, zero), state[pivots].Squeeze(-1)
	return []array{ld, numbers, c.status(c.diagonal(ld, 0, -2, -1).Eq(0).And(numbers.Gt(0)), "the matrix is singular")}
}

// choosePivot returns the row to bring forward at step k, and whether it joins row k in a block.
func choosePivot(a, k, rows array) (partner, isPair array) {
	growth := (1 + math.Sqrt(17)) / 8
	sizes := a.Real().Abs().Add(a.Imag().Abs())
	column := sizes.Take(-1, k).Unsqueeze(-1)
	diagonal := column.Take(-2, k).Unsqueeze(-1)
	greatest, row := rows.Gt(k).Where(column, 0).Extreme(ir.OpMax, -2)
	greatest, row = greatest.Unsqueeze(-1), row.Unsqueeze(-1)
	rival := sizes.TakeAlong(-1, row.Expand(rows.Sizes()...))
	rivalGreatest := rows.Ge(k).And(rows.Ne(row)).Where(rival, 0).Reduce(ir.OpMax, -2).Unsqueeze(-1)
	enough := greatest.Mul(growth)
	small := diagonal.Lt(enough).And(diagonal.Lt(enough.Mul(greatest.Div(rivalGreatest))))
	return small.Where(row, k), small.And(rival.TakeAlong(-2, row).Lt(rivalGreatest.Mul(growth)))
}

// solveIndefinite first applies each swap to the columns before it, which LAPACK does not, to get one triangle.
func solveIndefinite(c *call) any {
	ld, mirror := c.inexact(), c.mirror()
	pivots := c.tensor("pivots").To(tensor.I64)
	inPair := pivots.Lt(0)
	opens := inPair.And(inPair.To(tensor.I64).Cumulative(ir.OpAdd, -1).Rem(2).Eq(1))
	places := pivots.Positions(-1)
	f := lu{c, ld, opens.Where(places, pivots.Abs().Sub(1).Checked(ld.Dim(-1)))}
	blockStarts := places.Sub(inPair.And(opens.Not()).To(tensor.I64))

	rows, columns := ld.Positions(-2), ld.Positions(-1)
	inBlock := rows.Eq(columns.Add(1)).And(opens.Unsqueeze(-2))
	d := inBlock.Or(rows.Eq(columns)).Where(ld, mirror(inBlock.Where(ld, 0)))
	l := lower.Repeat(c.Builder, ld.Dim(-1), []array{inBlock.Where(0, ld)}, func(k array, state []array) []array {
		swapped := takeRows(state[0], exchanged(places, k, f.swaps.Take(-1, k).Unsqueeze(-1)))
		return []array{columns.Lt(blockStarts.Take(-1, k).Unsqueeze(-2, -1)).Where(swapped, state[0])}
	})[0]
	x := solveTriangular(l, takeRows(c.like(ld, "B"), f.order()), ir.TriangularSolve{Left: true, Lower: true, UnitDiagonal: true})
	x = solveTriangular(mirror(l), c.lu(d).divide(x), ir.TriangularSolve{Left: true, UnitDiagonal: true})
	return takeRows(x, inverted(f.order()))
}

func solveTensor(c *call) any {
	a, b := c.pair(floats)
	last := each(c.ints("dims"), a.Axis)
	a = a.Permute(append(ir.Axes(a.Rank(), a.Axes(last...)), last...)...)
	sizes := each(a.LastAxes(a.Rank()-b.Rank()), a.Dim)
	return c.lu(a.Reshape(b.Elements(), c.MulSize(sizes...))).solve(b.Flat().Unsqueeze(1))[0].Reshape(sizes...)
}

// savedLU returns the factors and pivots that an operator keeps for its gradient, as two results from first on.
// They are those of the transpose if the matrix is real and contiguous, but in solve that changed between PyTorch 2.10 and 2.14.
func (c *call) savedLU(first int) []array {
	if !c.wanted(first) && !c.wanted(first+1) {
		return []array{{}, {}}
	}
	a := c.inexact()
	transposes := !a.DType.IsComplex()
	if c.operator.base == "_linalg_solve_ex" {
		var minor int
		_, err := fmt.Sscanf(c.archive.Program.TorchVersion, "2.%d", &minor)
		c.Need(err == nil && (minor <= 10 || minor >= 14), "the gradient of solve needs PyTorch 2.9, 2.10, or 2.14 or later")
		transposes = transposes && minor <= 10
	}
	if transposes {
		contiguous := c.alias(0).layout().isDense(ir.Axes(a.Rank()))
		a = integer(c.Builder, contiguous).Ne(0).Where(a.Swap(-1, -2), a)
	}
	f := c.lu(a)
	return []array{f.factors, f.swaps.Add(1)}
}
