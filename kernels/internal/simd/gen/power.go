package main

import (
	"math"

	"github.com/amber/amber/kernels/internal/vasm"
)

// pow works in f64, which for an f32 has digits enough for exp(y·log|x|).
func pow(base *node, exponent operand) *node {
	x, y := base.to(vasm.F64), base.like(exponent).to(vasm.F64)
	magnitude := x.abs()
	power := byType(base, shortExp2(y.mul(shortLog2(magnitude))), widePow(magnitude, y))
	power = magnitude.is(vasm.EQ, 1).choose(1, power)
	power = y.is(vasm.EQ, 0).choose(1, power)

	half := y.mul(0.5)
	signed := half.sub(half.floor()).is(vasm.EQ, 0.5).choose(power.withSignOf(x), power)
	ofFraction := x.is(vasm.LT, 0).choose(x.is(vasm.GT, math.Inf(-1)).choose(math.NaN(), power), power)
	return y.floor().is(vasm.EQ, y).choose(signed, ofFraction).to(base.t)
}

// cbrt takes an f32, and works in f64.
func cbrt(x *node) *node {
	return shortExp2(shortLog2(x.abs().to(vasm.F64)).mul(1.0 / 3)).to(vasm.F32).withSignOf(x)
}

// shortLog2 gives 39 bits of the logarithm of an f32 that is not negative. As an f64, that is never subnormal.
func shortLog2(x *node) *node {
	const width, bias = 52, 1023
	least := vasm.FloatBits(vasm.F64, math.Sqrt2/2)
	shifted := x.bits().add(vasm.FloatBits(vasm.F64, 1) - least)
	m := shifted.and(uint64(1)<<width - 1).add(least).as(vasm.F64)
	e := shifted.shiftRight(width).or(vasm.FloatBits(vasm.F64, 1<<width)).as(vasm.F64).sub(float64(1<<width + bias))
	e = x.is(vasm.EQ, 0).choose(math.Inf(-1), x.is(vasm.LT, math.Inf(1)).choose(e, x))

	var taylor []float64
	for k := 1.0; k <= 13; k += 2 {
		taylor = append(taylor, 2*math.Log2E/k)
	}
	s := m.sub(1).div(m.add(1))
	return s.mul(s).polynomial(taylor...).mulAdd(s, e)
}

// shortExp2 gives 36 bits of a power of two, as far as the range of an f32 goes.
func shortExp2(x *node) *node {
	x = x.atLeast(-200).atMost(200)
	shifter := x.shifter() + float64(x.bias())
	shifted := x.add(shifter)
	taylor := []float64{1}
	for k := 1.0; k <= 9; k++ {
		taylor = append(taylor, taylor[len(taylor)-1]*math.Ln2/k)
	}
	return x.sub(shifted.sub(shifter)).polynomial(taylor...).mul(powerOfTwo(x.t, shifted.bits()))
}

// ln2High is short enough for its product with any exponent to be exact.
const ln2High, ln2Low = 0x1.62e42fefap-1, math.Ln2 - 0x1.62e42fefap-1

// exactSum and exactProduct return a rounded result and its error. In a sum, x is zero or the greater.
func exactSum(x, y *node) (high, low *node) {
	high = x.add(y)
	return high, y.sub(high.sub(x))
}

func exactProduct(x, y *node) (high, low *node) {
	high = x.mul(y)
	return high, x.mulSub(y, high)
}

// widePow raises an f64 that is not negative to a power. It carries each leading
// term with its rounding error, so a power that is an f64 comes out exactly.
func widePow(x, y *node) *node {
	logHigh, logLow, rough := wideLog(x)
	p, pLow := exactProduct(y, logHigh.after(logLow).after(rough))
	n := p.mulAdd(math.Log2E, p.shifter()).sub(p.shifter())
	r, rLow := exactSum(n.mulAdd(-ln2High, p), n.mulAdd(-ln2Low, y.mulAdd(logLow, pLow)))

	taylor := []float64{1.0 / 2}
	for k := 3.0; k <= 13; k++ {
		taylor = append(taylor, taylor[len(taylor)-1]/k)
	}
	linear, linearLow := exactSum(r.like(1), r)
	power := linear.add(r.polynomial(taylor...).mulAdd(r.mul(r), rLow.mulAdd(linear, linearLow))).scale(n)

	reach := y.mul(rough)
	return reach.abs().is(vasm.LT, 800).choose(power, reach.is(vasm.LT, 0).choose(0, reach.add(math.Inf(1))))
}

// wideLog returns the logarithm to 63 bits, by the series of logPlus, and a rough one that also serves for 0 and infinity.
func wideLog(x *node) (high, low, rough *node) {
	m, e := x.split()
	f, d := m.sub(1), m.add(1)
	inverse := d.like(1).div(d)
	s := f.mul(inverse)
	sLow := s.negMulAdd(m.sub(d.sub(1)), s.negMulAdd(d, f)).mul(inverse)

	square, squareLow := exactProduct(s, s)
	cube, cubeLow := exactProduct(square, s)
	cubeLow = square.mul(3).mulAdd(sLow, squareLow.mulAdd(s, cubeLow))
	var taylor []float64
	for k := 5.0; k <= 27; k += 2 {
		taylor = append(taylor, 2/k)
	}
	const twoThirds = 0x1.5555555555555p-1
	factor, factorLow := exactSum(s.like(twoThirds), square.polynomial(taylor...).mul(square))
	term, termLow := exactProduct(cube.after(cubeLow), factor)
	termLow = cube.mulAdd(factorLow.add(2.0/3-twoThirds), cubeLow.mulAdd(factor, termLow))

	twice, whole := s.add(s), e.mul(ln2High)
	series, seriesLow := exactSum(twice, term)
	high, low = exactSum(whole, series)
	return high, e.mulAdd(ln2Low, sLow.mulAdd(2, termLow).add(seriesLow).add(low)), whole.add(twice)
}
