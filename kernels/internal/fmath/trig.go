package fmath

import (
	"math"
	"math/bits"
)

// halfPi and halfPiRest give pi/2 to 160 bits.
var halfPi, halfPiRest = wide{1.5707963267948966, 6.123233995736766e-17}, -1.4973849048591698e-33

// twoOverPi holds the bits of 2/pi, from 64 places before the point.
var twoOverPi = [...]uint64{
	0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
	0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
	0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
	0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
	0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
	0xf0cfbc209af4361d,
}

// reduce returns r in about [-pi/4, pi/4] and q for which x = r + q*pi/2, modulo 2 pi. x is finite and positive.
func reduce(x float64) (r wide, q uint) {
	if x < 1<<28 {
		turns := math.RoundToEven(x * (2 / math.Pi))
		r = exactly(math.FMA(-turns, halfPi.hi, x)).add(product(-turns, halfPi.lo))
		return r.add(product(-turns, halfPiRest)), uint(turns)
	}
	// Of 2/pi, only the 192 bits matter that make the last two of the product's integer part, and its fraction.
	mantissa := math.Float64bits(x)&(1<<52-1) | 1<<52
	first := uint(math.Float64bits(x)>>52) - 1075 + 62
	window := func(i uint) uint64 {
		return twoOverPi[first/64+i]<<(first%64) | twoOverPi[first/64+i+1]>>(64-first%64)
	}
	carry, low := bits.Mul64(mantissa, window(2))
	high, middle := bits.Mul64(mantissa, window(1))
	middle, carry = bits.Add64(middle, carry, 0)
	high += mantissa*window(0) + carry
	upper, lower := high<<2|middle>>62, middle<<2|low>>62
	fraction := sum(float64(float64(int64(upper)>>11)*0x1p-53), float64(float64(upper&(1<<11-1)<<42|lower>>22)*0x1p-106))
	fraction = fraction.add(product(float64(lower&(1<<22-1)), 0x1p-128))
	return fraction.mul(halfPi), uint((high + 1<<61) >> 62)
}

var (
	// sinSeries is (sin(r)/r - 1 + r^2/6) / r^4, in r^2.
	sinSeries = []float64{
		1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000, 1.0 / 355687428096000,
	}
	// cosSeries is (cos(r) - 1 + r^2/2) / r^4, in r^2.
	cosSeries = []float64{
		1.0 / 24, -1.0 / 720, 1.0 / 40320, -1.0 / 3628800, 1.0 / 479001600, -1.0 / 87178291200,
		1.0 / 20922789888000, -1.0 / 6402373705728000,
	}
)

// sine returns sin(r + q*pi/2) for a reduced r.
func sine(r wide, q uint) wide {
	z := r.mul(r)
	var y wide
	if q&1 == 0 {
		y = r.add(r.mul(z).mul(third.times(-0.5).add(product(z.hi, polynomial(z.hi, sinSeries)))))
	} else {
		y = one.add(z.mul(sum(-0.5, float64(z.hi*polynomial(z.hi, cosSeries)))))
	}
	if q&2 != 0 {
		return y.neg()
	}
	return y
}

// tiny is where sin(x) and tan(x) round to x, and cos(x) to 1, with bits to spare.
const tiny = 0x1p-40

func sincos(x float64) (sin, cos wide) {
	switch {
	case math.Abs(x) < tiny:
		return exactly(x), one
	case !isFinite(x):
		return exactly(math.NaN()), exactly(math.NaN())
	}
	r, q := reduce(math.Abs(x))
	return sine(r, q).times(math.Copysign(1, x)), sine(r, q+1)
}

// Sin returns the sine.
func Sin(x float64) float64 {
	if math.Abs(x) < tiny || !isFinite(x) {
		sin, _ := sincos(x)
		return sin.hi
	}
	return sine(reduce(math.Abs(x))).hi * math.Copysign(1, x)
}

// Cos returns the cosine.
func Cos(x float64) float64 {
	if !isFinite(x) {
		return math.NaN()
	}
	r, q := reduce(math.Abs(x))
	return sine(r, q+1).hi
}

// Tan returns the tangent.
func Tan(x float64) float64 {
	if math.Abs(x) < tiny {
		return x
	}
	sin, cos := sincos(x)
	return sin.div(cos).hi
}

// atanOfEighths holds atan(k/8).
var atanOfEighths = [...]wide{
	{0.0, 0.0},
	{0.12435499454676144, -3.1253241424539383e-18},
	{0.24497866312686414, 1.0698755618734451e-17},
	{0.35877067027057225, -2.4623815582638635e-17},
	{0.4636476090008061, 2.2698777452961687e-17},
	{0.5585993153435624, -5.4556305485916264e-18},
	{0.6435011087932844, 1.5834785051444286e-17},
	{0.7188299996216245, -2.1478388444456983e-17},
	{0.7853981633974483, 3.061616997868383e-17},
}

// atanSeries is (atan(t) - t) / t^3, in t^2.
var atanSeries = []float64{-1.0 / 3, 1.0 / 5, -1.0 / 7, 1.0 / 9, -1.0 / 11, 1.0 / 13, -1.0 / 15}

// atanOfRatio returns atan(y/x), where 0 <= y <= x.
func atanOfRatio(y, x float64) wide {
	if y == 0 || y/x < tiny {
		return exactly(y / max(x, math.SmallestNonzeroFloat64))
	}
	if x > 0x1p500 || x < 0x1p-500 {
		_, exponent := math.Frexp(x)
		y, x = math.Ldexp(y, -exponent), math.Ldexp(x, -exponent)
	}
	k := math.RoundToEven(y / x * 8)
	t := exactly(y).add(product(-k/8, x)).div(exactly(x).add(product(k/8, y)))
	z := float64(t.hi * t.hi)
	return atanOfEighths[int(k)].add(t.add(product(t.hi*z, polynomial(z, atanSeries))))
}

func atan2(y, x float64) wide {
	if math.IsNaN(x) || math.IsNaN(y) {
		return exactly(math.NaN())
	}
	up, across := math.Abs(y), math.Abs(x)
	if isInf(up) && isInf(across) {
		up, across = 1, 1
	}
	angle := atanOfRatio(min(up, across), max(up, across))
	if up > across {
		angle = halfPi.add(angle.neg())
	}
	if math.Signbit(x) {
		angle = halfPi.times(2).add(angle.neg())
	}
	return angle.times(math.Copysign(1, y))
}

// Atan2 returns the angle of the point (x, y), with the special cases of C.
func Atan2(y, x float64) float64 { return atan2(y, x).hi }
