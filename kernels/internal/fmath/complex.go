package fmath

import "math"

// ComplexMul multiplies part by part, rounding each product.
func ComplexMul(x, y complex128) complex128 {
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	return complex(float64(a*c)-float64(b*d), float64(a*d)+float64(b*c))
}

// ComplexDiv divides by Smith's method, with the infinities and zeros of C.
func ComplexDiv(x, y complex128) complex128 {
	a, b, c, d := real(x), imag(x), real(y), imag(y)
	if math.Abs(c) < math.Abs(d) {
		a, b, c, d = b, -a, d, -c
	}
	ratio := d / c
	scale := c + float64(d*ratio)
	re, im := (a+float64(b*ratio))/scale, (b-float64(a*ratio))/scale
	if math.IsNaN(re) && math.IsNaN(im) {
		return x / y // a zero, an infinity or NaN
	}
	return complex(re, im)
}

// ComplexAbs returns the magnitude.
func ComplexAbs(z complex128) float64 { return Hypot(real(z), imag(z)) }

// ComplexSign returns z / |z|, and keeps zeros.
func ComplexSign(z complex128) complex128 {
	if z == 0 {
		return z
	}
	size := ComplexAbs(z)
	return complex(real(z)/size, imag(z)/size)
}

// ComplexSqrt returns the principal square root.
func ComplexSqrt(z complex128) complex128 {
	x, y := real(z), imag(z)
	var larger, smaller float64
	switch {
	case z == 0:
		return complex(0, y)
	case isInf(y):
		return complex(math.Inf(1), y)
	case !isFinite(x) || !isFinite(y):
		larger, smaller = math.Abs(x), math.Abs(y*0)
		if !isInf(x) {
			larger, smaller = math.NaN(), math.NaN()
		}
	default:
		s, k := squares(exactly(x), y)
		twiceSquare := sqrt(s).add(exactly(math.Ldexp(math.Abs(x), -k)))
		larger = math.Ldexp(sqrt(twiceSquare.times(math.Ldexp(0.5, k&1))).hi, k>>1)
		smaller = math.Abs(y) / (larger + larger)
	}
	if x < 0 {
		return complex(smaller, math.Copysign(larger, y))
	}
	return complex(larger, math.Copysign(smaller, y))
}

// ComplexRsqrt returns the reciprocal of the principal square root.
func ComplexRsqrt(z complex128) complex128 {
	root, size := ComplexSqrt(z), ComplexAbs(z)
	if size < 0x1p-1000 || !isFinite(size) {
		return ComplexDiv(1, root)
	}
	return complex(real(root)/size, -imag(root)/size)
}

// ComplexCbrt returns the principal cube root.
func ComplexCbrt(z complex128) complex128 {
	if z == 0 {
		return complex(0, imag(z))
	}
	size := logHypot(exactly(real(z)), imag(z))
	if isFinite(size.hi) {
		size = size.mul(third)
	}
	return exp(size, atan2(imag(z), real(z)).mul(third))
}

// exp returns e to the power x + iy.
func exp(x, y wide) complex128 {
	if !isFinite(y.hi) {
		return complex(math.NaN(), math.NaN()) // as in XLA; C makes exceptions for an infinite x
	}
	if y.hi == 0 {
		return complex(timesExp(one, x), y.hi)
	}
	sin, cos := sincos(y.hi)
	if y.lo != 0 {
		turnSin, turnCos := sincos(y.lo)
		sin, cos = sin.mul(turnCos).add(cos.mul(turnSin)), cos.mul(turnCos).add(sin.mul(turnSin).neg())
	}
	return complex(timesExp(cos, x), timesExp(sin, x))
}

// ComplexExp returns e to the power z.
func ComplexExp(z complex128) complex128 { return exp(exactly(real(z)), exactly(imag(z))) }

// farOut is where exp(-x) is lost beside exp(x), and 1 nearly so.
const farOut = 40

// ComplexExpm1 returns exp(z) - 1.
func ComplexExpm1(z complex128) complex128 {
	x, y, power := real(z), imag(z), ComplexExp(z)
	if !(math.Abs(x) < farOut) {
		return power - 1
	}
	// exp(x) cos(y) - 1 = expm1(x) cos(y) - 2 sin(y/2)^2
	_, cos := sincos(y)
	half, _ := sincos(y / 2)
	return complex(expm1(exactly(x)).mul(cos).add(half.mul(half).times(-2)).hi, imag(power))
}

// ComplexLogistic returns 1 / (1 + exp(-z)).
func ComplexLogistic(z complex128) complex128 { return ComplexDiv(1, 1+ComplexExp(-z)) }

// logHypot returns the logarithm of the distance of a point from the origin.
func logHypot(x wide, y float64) wide {
	switch {
	case !isFinite(x.hi) || !isFinite(y):
		return exactly(Hypot(x.hi, y))
	case x.hi == 0 && y == 0:
		return exactly(math.Inf(-1))
	}
	s, k := squares(x, y)
	return log(s, 2*k).times(0.5)
}

// ComplexLog returns the principal logarithm.
func ComplexLog(z complex128) complex128 {
	return complex(logHypot(exactly(real(z)), imag(z)).hi, Atan2(imag(z), real(z)))
}

// ComplexLog1p returns log(1 + z).
func ComplexLog1p(z complex128) complex128 {
	x, y := real(z), imag(z)
	angle := Atan2(y, 1+x)
	// |1+z|^2 - 1, summed so that the terms that may cancel meet first.
	if f := product(y, y).add(exactly(x + x)).add(product(x, x)); nearOne(f) {
		return complex(logNearOne(f).hi/2, angle)
	}
	return complex(logHypot(sum(1, x), y).hi, angle)
}

// ComplexPow returns the principal value of x to the power y.
func ComplexPow(x, y complex128) complex128 {
	switch {
	case y == 0 || x == 1:
		return 1
	case x == 0 && real(y) > 0:
		return 0
	case x == 0 && imag(y) == 0, math.IsInf(real(x), 1) && imag(x) == 0 && imag(y) == 0:
		return complex(Pow(math.Abs(real(x)), real(y)), 0)
	}
	size, angle := logHypot(exactly(real(x)), imag(x)), atan2(imag(x), real(x))
	c, d := exactly(real(y)), exactly(imag(y))
	re, im := size.mul(c).add(angle.mul(d).neg()), size.mul(d).add(angle.mul(c))
	if math.IsNaN(re.hi) { // the wide products do not carry infinities
		return ComplexExp(ComplexMul(y, complex(size.hi, angle.hi)))
	}
	return exp(re, im)
}

// ComplexAtan2 returns -i log((x + iy) / sqrt(x^2 + y^2)).
func ComplexAtan2(y, x complex128) complex128 {
	return timesMinusI(ComplexLog(ComplexDiv(x+timesI(y), ComplexSqrt(ComplexMul(x, x)+ComplexMul(y, y)))))
}

func timesI(z complex128) complex128      { return complex(-imag(z), real(z)) }
func timesMinusI(z complex128) complex128 { return complex(imag(z), -real(z)) }

// hyperbolic is for |x| below farOut.
func hyperbolic(x float64) (sinh, cosh wide) {
	f := expm1(exactly(math.Abs(x)))
	sinh = f.add(f.div(one.add(f))).times(0.5)
	return sinh.times(math.Copysign(1, x)), one.add(f).add(sinh.neg())
}

// timesHyperbolic returns a*cosh(x) and b*sinh(x), with the sign of any zero.
func timesHyperbolic(a, b wide, x float64) (float64, float64) {
	size, sign := math.Abs(x), math.Copysign(1, x)
	switch {
	case x == 0 && math.IsNaN(b.hi):
		return a.hi, x
	case size < tiny:
		return a.hi, float64(b.hi * x)
	case size < farOut:
		sinh, cosh := hyperbolic(x)
		return math.Copysign(a.mul(cosh).hi, a.hi), math.Copysign(b.mul(sinh).hi, b.hi*x)
	}
	halved := exactly(min(size, expLimit)).add(ln2.neg())
	return timesExp(a, halved), timesExp(b.times(sign), halved)
}

// ComplexSin returns the sine.
func ComplexSin(z complex128) complex128 {
	sin, cos := sincos(real(z))
	return complex(timesHyperbolic(sin, cos, imag(z)))
}

// ComplexCos returns the cosine.
func ComplexCos(z complex128) complex128 {
	sin, cos := sincos(real(z))
	return complex(timesHyperbolic(cos, sin.neg(), imag(z)))
}

// ComplexTanh returns the hyperbolic tangent.
func ComplexTanh(z complex128) complex128 {
	x, y := real(z), imag(z)
	sin, cos := sincos(y)
	switch {
	case isInf(x) && !isFinite(y):
		return complex(math.Copysign(1, x), 0)
	case math.IsNaN(x):
		return complex(x, zeroOrNaN(y))
	case math.Abs(x) >= farOut && isFinite(y):
		return complex(math.Copysign(1, x), timesExp(sin.mul(cos).times(4), exactly(-2*math.Abs(x))))
	}
	sinh, cosh := hyperbolic(x)
	scale := sinh.mul(sinh).add(cos.mul(cos))
	return complex(math.Copysign(sinh.mul(cosh).div(scale).hi, x), math.Copysign(sin.mul(cos).div(scale).hi, sin.hi*cos.hi))
}

// zeroOrNaN keeps a zero, and makes anything else NaN.
func zeroOrNaN(y float64) float64 {
	if y == 0 {
		return y
	}
	return math.NaN()
}

// ComplexTan returns the tangent.
func ComplexTan(z complex128) complex128 { return timesMinusI(ComplexTanh(timesI(z))) }
