package main

import (
	"math"

	"github.com/amber/amber/kernels/internal/vasm"
)

// Each polynomial minimizes the greatest relative error of its function on the
// reduced range. It was found by Remez exchange, with the coefficients rounded one
// at a time from the lowest and the rest fitted again.

// ln2 returns two positive parts whose sum is ln 2.
func ln2(x *node) (high, low float64) {
	const high32, high64 = 0x1.62e42ep-1, 0x1.62e42fefa39efp-1
	return byType(x, high32, high64), byType(x, math.Ln2-high32, math.Ln2-high64)
}

// beyondExp is a magnitude at which exp has long overflowed or reached zero.
func beyondExp(x *node) float64 { return byType(x, 150.0, 1100.0) }

// vanishing returns the argument whose n is minus a bias, and so makes a power of two whose bits are zero.
// The masked scores of a softmax then give 0 without underflowing, which is many times slower.
func vanishing(bias int) float64 { return -float64(bias) * math.Ln2 }

// reduceExp returns the integer n and the r, at most ln(2)/2, such that x = n·ln 2 + r.
func reduceExp(x *node) (n, r *node) {
	high, low := ln2(x)
	n = x.mulAdd(math.Log2E, x.shifter()).sub(x.shifter())
	return n, n.mulAdd(-low, n.mulAdd(-high, x))
}

func exp(x *node) *node { return expBelowOverflow(x.atMost(beyondExp(x))) }

func expBelowOverflow(x *node) *node {
	// On AVX-512, scale gives 0 for any very low n, and so needs no bound.
	n, r := reduceExp(x.atLeast(vanishing(2 * x.bias())).orOnAVX512(x))
	return expReduced(r).scale(n)
}

func expReduced(r *node) *node {
	return r.polynomial(byType(r,
		[]float64{1, 1, 0.49999994, 0.16666523, 0.04166819, 0.008368664, 0.0013831278},
		[]float64{
			1, 1, 0.5000000000000011, 0.16666666666666474, 0.04166666666652998, 0.008333333333474852,
			0.0013888888943659865, 0.00019841269634335388, 2.4801492790116458e-05, 2.7557381678932574e-06,
			2.763046541633888e-07, 2.5089184220552897e-08,
		})...)
}

// expm1 is 2ⁿ·(expm1(r) + 1 - 2⁻ⁿ). Below -40 it is -1.
func expm1(x *node) *node {
	n, r := reduceExp(x.atLeast(-40).atMost(beyondExp(x)))
	reduced := r.polynomial(byType(x,
		[]float64{0.5, 0.16666666, 0.041666497, 0.008333531, 0.0013932539, 0.00019791553},
		[]float64{
			0.5, 0.16666666666666677, 0.04166666666666669, 0.008333333333321815, 0.0013888888888883072,
			0.0001984126988452445, 2.4801587222446645e-05, 2.7557247013711993e-06, 2.755752350516314e-07,
			2.5107835085754528e-08, 2.0779238434557715e-09,
		})...).mulAdd(r.mul(r), r)
	return reduced.add(x.like(1).sub(x.like(1).scale(n.neg()))).scale(n).withSignOf(x)
}

// logistic is 1 / (1 + exp(-x)), with both terms and the numerator made smaller by a power of two.
// The exponential then overflows only once the result is 0. From 40 on the result is 1.
func logistic(x *node) *node {
	const drop = 64
	high, low := ln2(x)
	x = x.atLeast(vanishing(x.bias() + 1 + drop)).atMost(40)
	shifter := x.shifter() + float64(x.bias()-drop)
	shifted := x.mulAdd(-math.Log2E, shifter)
	n := shifted.sub(shifter)
	one := x.like(math.Ldexp(1, -drop))
	return one.div(expReduced(n.mulAdd(-low, n.mulSub(-high, x))).mulAdd(powerOfTwo(x.t, shifted.bits()), one))
}

// tanh writes |x| as n·ln(2)/2 + r and uses the addition theorem, in which the
// tanh of the first term is (2ⁿ-1)/(2ⁿ+1). From 20 on it is 1.
func tanh(x *node) *node {
	magnitude, shifter := x.abs().atMost(20), x.shifter()+float64(x.bias())
	shifted := magnitude.mulAdd(2*math.Log2E, shifter)
	r := shifted.sub(shifter).mulAdd(-math.Ln2/2, magnitude)
	square := r.mul(r)
	t := square.polynomial(byType(x,
		[]float64{-0.33333322, 0.1333114, -0.05271447},
		[]float64{
			-0.3333333333333249, 0.1333333333278496, -0.053968252783666515, 0.021869370809623444,
			-0.008857311172477839, 0.003444859663677708,
		})...).mul(square).mulAdd(r, r)
	power := powerOfTwo(x.t, shifted.bits())
	below, above := power.sub(1), power.add(1)
	return above.mulAdd(t, below).div(below.mulAdd(t, above)).withSignOf(x)
}

func log(x *node) *node { return logPlus(x, nil) }

// log1p corrects for what rounding took from 1+x.
func log1p(x *node) *node {
	sum := x.add(1)
	lost := x.sub(sum.sub(1)).div(sum)
	return logPlus(sum, lost.isNumber().choose(lost, 0)).withSignOf(x)
}

// logPlus returns the logarithm of x plus a small correction, if there is one.
// With s = f/(2+f), log(1+f) is 2·atanh(s), whose first term 2s equals f - s·f.
func logPlus(x, correction *node) *node {
	m, e := x.split()
	f := m.sub(1)
	s := f.div(m.add(1))
	square := s.mul(s)
	series := square.polynomial(byType(x,
		[]float64{0.6666695, 0.39957672, 0.30363435},
		[]float64{
			0.666666666666666, 0.4000000000005664, 0.2857142855584126, 0.2222222429473292,
			0.18181665989846382, 0.15391108005193743, 0.13173667908262876, 0.13842565021257194,
		})...).mulSub(square, f)
	high, low := ln2(x)
	small := e.mul(low)
	if correction != nil {
		small = small.add(correction)
	}
	return e.mulAdd(high, series.mulAdd(s, small).add(f))
}

// erf is an odd polynomial below 1. From there to 4, where it reaches 1, the
// fourth root of 1 - erf is flat enough for another.
func erf(x *node) *node {
	a := x.abs().atMost(4)
	near := a.mul(a).polynomial(0.12837912, -0.3761232, 0.112801135, -0.026709218, 0.004914908, -0.0005619864).mulAdd(a, a)
	root := a.sub(1).polynomial(0.6297695, -0.4154854, 0.004324209, 0.050810043, -0.003729012,
		-0.005491717, 0.001327767, 2.196398e-05, -2.502846e-05)
	square := root.mul(root)
	far := square.negMulAdd(square, 1)
	return a.is(vasm.LT, 1).choose(near, far).withSignOf(x)
}

// wideErf is erf for f64. From 1 to 6, (1 - erf)·exp(x²) is nearly linear in 1/(x+1.5). Its polynomials are Chebyshev fits.
func wideErf(x *node) *node {
	a := x.abs().atMost(6)
	square := a.mul(a)
	near := square.polynomial(
		0.1283791670955126, -0.3761263890318375, 0.11283791670954879, -0.026866170645076792, 0.0052239776248180145,
		-0.000854832698083379, 0.0001205533111164271, -1.4925595266831182e-05, 1.6461000484121368e-06, -1.6350312701054695e-07,
		1.4659775274047436e-08, -1.1372848856791674e-09, 5.957176147748911e-11,
	).mulAdd(a, a)
	scaled := x.like(1).div(a.add(1.5)).sub(0.3125).polynomial(
		0.29166329707534344, 1.4000533200828928, 1.730814519139379, 0.3765088395437751, -1.5060467740517827,
		-0.17013387712876663, 2.3483481198231986, -1.459522822435357, -3.1533198684815935, 6.73712822284869,
		-1.6799935146003788, -13.917176459362752, 26.053997575641343, -11.545334980714784, -43.951516368615565,
		322.3335608536922, 435.71971543662943,
	)
	far := scaled.negMulAdd(expBelowOverflow(square.neg()), 1)
	return a.is(vasm.LT, 1).choose(near, far).withSignOf(x)
}
