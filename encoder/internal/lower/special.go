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
	a := x.abs().binary(ir.OpMin, underflow)
	t := a.add(2).under(2)
	// The rounding error of a² would be magnified by exp, so it is found and put back.
	head := a.mul(64).unary(ir.OpRoundEven).mul(1.0 / 64)
	square := a.mul(a)
	lost := head.mul(head).sub(square).add(a.sub(head).mul(a.add(head)))
	scaled := erfcFit.at(t).mul(t)
	y := scaled.sub(scaled.mul(lost)).mul(square.neg().exp())
	return y.unless(x.is(ir.LT, 0), y.from(2)).to(v.DType).v
}

// ErfInv appends the inverse of erf. It squares x as XLA does, so that JAX's
// normal samples keep their values far into the tails.
func ErfInv(b *ir.Builder, v *ir.Value) *ir.Value {
	x := widened(b, v)
	w := x.mul(x).neg().log1p().neg()
	root := w.sqrt()
	ratio := erfInvTail.at(root).unless(w.is(ir.LT, 5), erfInvCentre.at(w))
	if x.v.DType.Bits() == 64 { // an f32 below 1 has w < 16
		ratio = ratio.unless(w.is(ir.GT, 16), erfInvFarTail.at(root))
	}
	return ratio.unless(x.abs().is(ir.EQ, 1), math.Inf(1)).mul(x).to(v.DType).v
}

// asymptotic is where the gamma and Bessel functions change to their tails.
const asymptotic = 8

// Lgamma appends the logarithm of the magnitude of the gamma function.
func Lgamma(b *ir.Builder, x *ir.Value) *ir.Value { return widened(b, x).lgamma().to(x.DType).v }

func (x term) lgamma() term {
	reflected := x.is(ir.LT, 0.5)
	z := x.unless(reflected, x.from(1))
	log, inverse := z.log(), z.under(1)
	stirling := z.sub(0.5).mul(log.sub(1)).add(lgammaTail.at(inverse.mul(inverse)).mul(inverse).add(logRootTwoPiOverE))
	y := stirling.unless(z.is(ir.LT, asymptotic), z.sub(1).mul(z.sub(2)).mul(lgammaFit.at(log)))

	off := x.offInteger().abs()
	sine := off.mul(math.Pi).unary(ir.OpSin).mul(1/math.Pi).unless(off.is(ir.LT, 0x1p-30), off)
	y = y.unless(reflected, sine.log().add(y).neg())
	return y.unless(x.isPole(), math.Inf(1))
}

const logRootTwoPiOverE = 0.41893853320467274178

// isPole reports where x is 0, a negative integer or minus infinity.
func (x term) isPole() term { return x.is(ir.LE, 0).and(x.isInteger()) }

// Digamma appends the derivative of lgamma, which is NaN at the poles.
func Digamma(b *ir.Builder, x *ir.Value) *ir.Value { return widened(b, x).digamma().to(x.DType).v }

func (x term) digamma() term {
	const rootHead, rootRest = 1.4609375, 0.000694644968362341262659542
	reflected := x.is(ir.LT, 0.5)
	z := x.unless(reflected, x.from(1))
	log, inverse := z.log(), z.under(1)
	far := log.sub(digammaTail.at(inverse.mul(inverse)).mul(inverse).add(0.5).mul(inverse))
	y := far.unless(z.is(ir.LT, asymptotic), z.sub(rootHead).sub(rootRest).mul(digammaFit.at(log)).div(z))
	y = y.unless(reflected, y.sub(x.offInteger().mul(math.Pi).unary(ir.OpTan).under(math.Pi)))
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
	return s.zeta(a).to(x.DType).v
}

// zeta adds the first terms, and the rest by the Euler-Maclaurin formula.
func (s term) zeta(q term) term {
	const direct = 10
	power := func(k int) term { return q.add(k).binary(ir.OpPow, s.neg()) }
	a, last := q.add(direct), power(direct)
	step := a.mul(a).under(1)
	series := s.like(bernoulli[len(bernoulli)-1])
	for k := len(bernoulli) - 1; k > 0; k-- {
		series = series.mul(s.add(2*k - 1).mul(s.add(2 * k)).mul(step)).add(bernoulli[k-1])
	}
	// The integral has a power of its own: it may be in range when the last term is not.
	integral := a.binary(ir.OpPow, s.from(1)).div(s.sub(1))
	correction := series.mul(s).div(a).add(0.5).mul(last)
	sum := integral.add(correction.unless(correction.unary(ir.OpIsFinite).unary(ir.OpNot), 0))
	for k := direct - 1; k >= 0; k-- {
		sum = sum.add(power(k))
	}

	even := s.binary(ir.OpRem, 2).is(ir.EQ, 0)
	undefined := s.is(ir.LT, 1).or(q.is(ir.LE, 0).and(s.isInteger().unary(ir.OpNot))).or(q.isPole())
	infinite := s.is(ir.EQ, 1).or(q.isPole().and(even))
	return sum.unless(undefined, math.NaN()).unless(infinite, math.Inf(1))
}

// Polygamma appends derivative number n of digamma, which is NaN unless n is a natural number.
func Polygamma(b *ir.Builder, n, x *ir.Value) *ir.Value {
	order, z := widenedPair(b, n, x)
	s := order.add(1)
	sign := order.binary(ir.OpRem, 2).mul(2).sub(1)
	factorial := s.lgamma().exp().unary(ir.OpRoundEven)
	y := sign.mul(factorial).mul(s.zeta(z)).unless(order.is(ir.EQ, 0), z.digamma())
	return y.unless(order.is(ir.LT, 0).or(order.isInteger().unary(ir.OpNot)), math.NaN()).to(x.DType).v
}

// BesselI1e appends the modified Bessel function of order 1, scaled by exp(-|x|).
func BesselI1e(b *ir.Builder, v *ir.Value) *ir.Value {
	x := widened(b, v)
	a := x.abs()
	near := besselI1Fit.at(a.mul(a)).mul(a.neg().exp()).mul(a)
	far := besselI1Tail.at(a.under(1)).div(a.sqrt())
	return far.unless(a.is(ir.LT, asymptotic), near).oddIn(x).to(v.DType).v
}
