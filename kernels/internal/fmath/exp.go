package fmath

import "math"

var ln2 = wide{0.6931471805599453, 2.3190468138462996e-17}

// expSeries is (exp(r) - 1 - r - r^2/2) / r^3.
var expSeries = []float64{
	1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320, 1.0 / 362880, 1.0 / 3628800,
	1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800, 1.0 / 87178291200,
}

// expLimit is beyond where exp(x) times any nonzero float64 overflows.
const expLimit = 1500

// expParts returns the small f and the k for which exp(x) = (1+f) * 2^k. x is not NaN.
func expParts(x wide) (f wide, k int) {
	if math.Abs(x.hi) > expLimit {
		x = exactly(math.Copysign(expLimit, x.hi))
	}
	turns := math.RoundToEven(x.hi * math.Log2E)
	r := x.add(ln2.mul(exactly(-turns)))
	square := r.mul(r)
	rest := float64(square.hi * r.hi * polynomial(r.hi, expSeries))
	return r.add(square.times(0.5).add(exactly(rest))), int(turns)
}

// timesExp returns factor * exp(x), even where exp(x) alone would overflow.
func timesExp(factor, x wide) float64 {
	if math.IsNaN(x.hi) {
		return x.hi
	}
	if factor.hi == 0 {
		return factor.hi
	}
	f, k := expParts(x)
	fraction, exponent := math.Frexp(factor.hi)
	scaled := wide{fraction, math.Ldexp(factor.lo, -exponent)}
	return math.Ldexp(one.add(f).mul(scaled).hi, k+exponent)
}

// expm1 is for x below 700.
func expm1(x wide) wide {
	f, k := expParts(x)
	if k == 0 {
		return f
	}
	return one.add(f).times(math.Ldexp(1, k)).add(one.neg())
}

// atanhSeries is (atanh(s)/s - 1 - s^2/3 - s^4/5) / s^6.
var atanhSeries = []float64{
	1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17, 1.0 / 19, 1.0 / 21, 1.0 / 23, 1.0 / 25, 1.0 / 27,
}

var third, fifth = one.div(exactly(3)), one.div(exactly(5))

// nearOne reports whether 1+f is within the range of logNearOne.
func nearOne(f wide) bool { return -0.3 < f.hi && f.hi < 0.42 }

// logNearOne returns log(1+f), which is 2 atanh(f / (2+f)).
func logNearOne(f wide) wide {
	if math.Abs(f.hi) < 0x1p-110 {
		return f
	}
	s := f.div(f.add(exactly(2)))
	z := s.mul(s)
	series := fifth.add(product(z.hi, polynomial(z.hi, atanhSeries))).mul(z).add(third).mul(z)
	return s.add(s.mul(series)).times(2)
}

// log returns the logarithm of x * 2^k, for a positive finite x.
func log(x wide, k int) wide {
	fraction, exponent := math.Frexp(x.hi)
	if fraction < math.Sqrt2/2 {
		fraction, exponent = fraction+fraction, exponent-1
	}
	f := sum(fraction-1, math.Ldexp(x.lo, -exponent))
	return ln2.mul(exactly(float64(exponent + k))).add(logNearOne(f))
}

// Pow returns x to the power y, with the special cases of C.
func Pow(x, y float64) float64 {
	if x == 0 || !isFinite(x) || !isFinite(y) {
		return math.Pow(x, y) // a zero, a one, an infinity or NaN
	}
	sign := 1.0
	if x < 0 {
		if y != math.Trunc(y) {
			return math.NaN()
		}
		if half := y / 2; half != math.Trunc(half) {
			sign = -1
		}
	}
	const saturating = 0x1p80 // keeps the product finite
	y = max(-saturating, min(y, saturating))
	return timesExp(exactly(sign), log(exactly(math.Abs(x)), 0).mul(exactly(y)))
}

// Cbrt returns the real cube root.
func Cbrt(x float64) float64 {
	if x == 0 || !isFinite(x) {
		return x
	}
	fraction, exponent := math.Frexp(math.Abs(x))
	k := (exponent+3000)/3 - 1000
	m := math.Ldexp(fraction, exponent-3*k) // in [0.5, 4)
	root := math.FMA(m, 0.23, 0.72)
	for range 2 { // Halley's method triples the digits
		cube := float64(root * root * root)
		root *= (cube + m + m) / (cube + cube + m)
	}
	excess := product(root, root).mul(exactly(root)).add(exactly(-m))
	root -= excess.hi / (3 * root * root)
	return math.Copysign(math.Ldexp(root, k), x)
}

// Rem returns the exact remainder of x / y, with the sign of x.
func Rem(x, y float64) float64 {
	a, b := math.Abs(x), math.Abs(y)
	quotient := math.Trunc(a / b)
	if !(quotient < 1<<52) || isInf(b) {
		return math.Mod(x, y)
	}
	rest := math.FMA(-quotient, b, a)
	if rest < 0 { // the division rounded up to an integer
		rest += b
	}
	return math.Copysign(rest, x)
}

// squares returns s and k for which x^2 + y^2 = s * 4^k, and s is far from overflow and underflow.
func squares(x wide, y float64) (s wide, k int) {
	if larger := max(math.Abs(x.hi), math.Abs(y)); larger > 0x1p400 || larger < 0x1p-400 {
		_, k = math.Frexp(larger)
		x, y = wide{math.Ldexp(x.hi, -k), math.Ldexp(x.lo, -k)}, math.Ldexp(y, -k)
	}
	return x.mul(x).add(product(y, y)), k
}

func sqrt(x wide) wide {
	root := math.Sqrt(x.hi)
	return orderedSum(root, (math.FMA(-root, root, x.hi)+x.lo)/(root+root))
}

// Hypot returns the distance of a point from the origin.
func Hypot(x, y float64) float64 {
	if x == 0 && y == 0 || !isFinite(x) || !isFinite(y) {
		if isInf(x) || isInf(y) {
			return math.Inf(1)
		}
		return math.Abs(x + y)
	}
	s, k := squares(exactly(x), y)
	return math.Ldexp(sqrt(s).hi, k)
}
