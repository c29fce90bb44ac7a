package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
)

// Special functions of real arguments. Each evaluates all its ranges and selects,
// so that it fuses into one pointwise loop. fit.py derives the polynomials.

// Erfc appends 1 - erf(x), which keeps its relative accuracy until it underflows.
func Erfc(b *ir.Builder, v *ir.Value) *ir.Value {
	const underflow = 28
	x := widened(b, v)
	a := x.Abs().Min(underflow)
	t := a.Add(2).under(2)
	// The rounding error of a² would be magnified by exp, so it is found and put back.
	head := a.Mul(64).Round().Mul(1.0 / 64)
	square := a.Mul(a)
	lost := head.Mul(head).Sub(square).Add(a.Sub(head).Mul(a.Add(head)))
	scaled := erfcFit.at(t).Mul(t)
	y := scaled.Sub(scaled.Mul(lost)).Mul(square.Neg().Exp())
	return y.unless(x.Lt(0), y.From(2)).To(v.DType).Value
}

// ErfInv appends the inverse of erf. It squares x as XLA does, so that JAX's
// normal samples keep their values far into the tails.
func ErfInv(b *ir.Builder, v *ir.Value) *ir.Value {
	x := widened(b, v)
	w := x.Mul(x).Neg().Log1p().Neg()
	root := w.Sqrt()
	ratio := erfInvTail.at(root).unless(w.Lt(5), erfInvCentre.at(w))
	if x.DType.Bits() == 64 { // an f32 below 1 has w < 16
		ratio = ratio.unless(w.Gt(16), erfInvFarTail.at(root))
	}
	return ratio.unless(x.Abs().Eq(1), math.Inf(1)).Mul(x).To(v.DType).Value
}

// asymptotic is where the gamma and Bessel functions change to their tails.
const asymptotic = 8

// Lgamma appends the logarithm of the magnitude of the gamma function.
func Lgamma(b *ir.Builder, x *ir.Value) *ir.Value { return widened(b, x).lgamma().To(x.DType).Value }

func (x Array) lgamma() Array {
	reflected := x.Lt(0.5)
	z := x.unless(reflected, x.From(1))
	log, inverse := z.Log(), z.under(1)
	stirling := z.Sub(0.5).Mul(log.Sub(1)).Add(lgammaTail.at(inverse.Mul(inverse)).Mul(inverse).Add(logRootTwoPiOverE))
	y := stirling.unless(z.Lt(asymptotic), z.Sub(1).Mul(z.Sub(2)).Mul(lgammaFit.at(log)))

	off := x.offInteger().Abs()
	sine := off.Mul(math.Pi).Sin().Mul(1/math.Pi).unless(off.Lt(0x1p-30), off)
	y = y.unless(reflected, sine.Log().Add(y).Neg())
	return y.unless(x.isPole(), math.Inf(1))
}

const logRootTwoPiOverE = 0.41893853320467274178

// isPole reports where x is 0, a negative integer or minus infinity.
func (x Array) isPole() Array { return x.Le(0).And(x.isInteger()) }

// Digamma appends the derivative of lgamma, which is NaN at the poles.
func Digamma(b *ir.Builder, x *ir.Value) *ir.Value { return widened(b, x).digamma().To(x.DType).Value }

func (x Array) digamma() Array {
	const rootHead, rootRest = 1.4609375, 0.000694644968362341262659542
	reflected := x.Lt(0.5)
	z := x.unless(reflected, x.From(1))
	log, inverse := z.Log(), z.under(1)
	far := log.Sub(digammaTail.at(inverse.Mul(inverse)).Mul(inverse).Add(0.5).Mul(inverse))
	y := far.unless(z.Lt(asymptotic), z.Sub(rootHead).Sub(rootRest).Mul(digammaFit.at(log)).Div(z))
	y = y.unless(reflected, y.Sub(x.offInteger().Mul(math.Pi).Unary(ir.OpTan).under(math.Pi)))
	return y.unless(x.isPole(), math.NaN())
}

// bernoulli holds B(2k) / (2k)! from k = 1.
var bernoulli = [...]float64{
	1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000,
	1.0 / 74724249600, -3617.0 / 10670622842880000, 43867.0 / 5109094217170944000, -174611.0 / 802857662698291200000,
}

// Zeta appends the Hurwitz zeta function: the sum of (q + k)^-x over k >= 0.
func Zeta(b *ir.Builder, x, q *ir.Value) *ir.Value {
	s, a := widenedPair(b, x, q)
	return s.zeta(a).To(x.DType).Value
}

// zeta adds the first terms, and the rest by the Euler-Maclaurin formula.
func (s Array) zeta(q Array) Array {
	const direct = 10
	power := func(k int) Array { return q.Add(k).Pow(s.Neg()) }
	a, last := q.Add(direct), power(direct)
	step := a.Mul(a).under(1)
	series := s.Like(bernoulli[len(bernoulli)-1])
	for k := len(bernoulli) - 1; k > 0; k-- {
		series = series.Mul(s.Add(2*k - 1).Mul(s.Add(2 * k)).Mul(step)).Add(bernoulli[k-1])
	}
	// The integral has a power of its own: it may be in range when the last term is not.
	integral := a.Pow(s.From(1)).Div(s.Sub(1))
	correction := series.Mul(s).Div(a).Add(0.5).Mul(last)
	sum := integral.Add(correction.unless(correction.Unary(ir.OpIsFinite).Not(), 0))
	for k := direct - 1; k >= 0; k-- {
		sum = sum.Add(power(k))
	}

	even := s.Rem(2).Eq(0)
	undefined := s.Lt(1).Or(q.Le(0).And(s.isInteger().Not())).Or(q.isPole())
	infinite := s.Eq(1).Or(q.isPole().And(even))
	return sum.unless(undefined, math.NaN()).unless(infinite, math.Inf(1))
}

// Polygamma appends derivative number n of digamma, which is NaN unless n is a natural number.
func Polygamma(b *ir.Builder, n, x *ir.Value) *ir.Value {
	order, z := widenedPair(b, n, x)
	s := order.Add(1)
	sign := order.Rem(2).Mul(2).Sub(1)
	factorial := s.lgamma().Exp().Round()
	y := sign.Mul(factorial).Mul(s.zeta(z)).unless(order.Eq(0), z.digamma())
	return y.unless(order.Lt(0).Or(order.isInteger().Not()), math.NaN()).To(x.DType).Value
}

// BesselI1e appends the modified Bessel function of order 1, scaled by exp(-|x|).
func BesselI1e(b *ir.Builder, v *ir.Value) *ir.Value {
	x := widened(b, v)
	a := x.Abs()
	near := besselI1Fit.at(a.Mul(a)).Mul(a.Neg().Exp()).Mul(a)
	far := besselI1Tail.at(a.under(1)).Div(a.Sqrt())
	return far.unless(a.Lt(asymptotic), near).oddIn(x).To(v.DType).Value
}
