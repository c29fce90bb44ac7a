package aten

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// incompleteGamma returns the shares of the gamma distribution of shape a that are below and above x.
func (c *call) incompleteGamma(a, x array) (below, above array) {
	// The sums take about sqrt(a) terms. Beyond this shape, the cube root of x is normal to within 1e-9.
	const largeShape = 1e7
	p := lower.Broadcast(a.To(tensor.F64), x.To(tensor.F64))
	a, x = p[0], p[1]
	ordinary := a.Gt(0).And(a.Le(largeShape)).And(x.Gt(0)).And(x.Lt(inf))
	bySeries := x.Lt(a.Add(1))
	density := a.Mul(x.Log()).Sub(x).Sub(a.Through(lower.Lgamma)).Exp()
	below = c.gammaSeries(a, ordinary.And(bySeries).Where(x, 0)).Mul(density)
	above = c.gammaFraction(a, x, ordinary.And(bySeries.Not())).Mul(density)
	below, above = bySeries.Where(below, above.From(1)), bySeries.Where(below.From(1), above)

	variance := a.Mul(9).Reciprocal()
	score := x.Div(a).Unary(ir.OpCbrt).Sub(variance.From(1)).Mul(variance.Mul(2).Rsqrt())
	score = x.Eq(0).Or(a.Eq(inf)).Where(-inf, x.Eq(inf).Or(a.Eq(0)).Where(inf, score))
	undefined := a.Ge(0).And(x.Ge(0)).Not().Or(a.Eq(x).And(a.Eq(0).Or(a.Eq(inf))))
	score = undefined.Where(math.NaN(), score)
	tail := func(score array) array { return score.Through(lower.Erfc).Mul(0.5) }
	return ordinary.Where(below, tail(score.Neg())), ordinary.Where(above, tail(score))
}

// gammaSeries sums x^k / (a (a+1) ... (a+k)).
func (c *call) gammaSeries(a, x array) array {
	const term, sum, divisor = 0, 1, 2
	return lower.While([]array{a.Reciprocal(), a.Reciprocal(), a},
		func(s []array) array { return s[term].Gt(s[sum].Mul(0x1p-54)).And(x.Gt(0)).ReduceAll(ir.OpOr) },
		func(s []array) []array {
			next := s[term].Mul(x).Div(s[divisor].Add(1))
			return []array{next, s[sum].Add(next), s[divisor].Add(1)}
		})[sum]
}

// gammaFraction evaluates Legendre's continued fraction by Lentz's method, for the active elements.
func (c *call) gammaFraction(a, x, active array) array {
	const step, numerators, denominators, fraction, changing = 0, 1, 2, 3, 4
	const maxSteps = 100_000 // rounding may keep a ratio from settling
	first := x.Sub(a).Add(1).Reciprocal()
	return lower.While([]array{a.Like(1), a.Filled(inf), first, first, active},
		func(s []array) array { return s[changing].ReduceAll(ir.OpOr).And(s[step].Lt(maxSteps)) },
		func(s []array) []array {
			k := s[step]
			top, bottom := a.Sub(k).Mul(k), x.Sub(a).Add(k.Mul(2).Add(1))
			up, down := top.Div(s[numerators]).Add(bottom), top.Mul(s[denominators]).Add(bottom).Reciprocal()
			ratio := s[changing].Where(up.Mul(down), 1)
			return []array{k.Add(1), up, down, s[fraction].Mul(ratio), ratio.Sub(1).Abs().Gt(0x1p-51)}
		})[fraction]
}
