package aten

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var besselOps = table{
	"special_i1e":                              special(lower.BesselI1e),
	"special_i1 special_modified_bessel_i1":    unary(floats, func(x array) array { return x.Through(lower.BesselI1e).Mul(x.Abs().Exp()) }),
	"i0 special_i0 special_modified_bessel_i0": func(c *call) any { x := c.inexact(); return c.besselI0e(x).Mul(x.Abs().Exp()) },
	"special_i0e":                              func(c *call) any { return c.besselI0e(c.inexact()) },

	"special_bessel_j0": inDouble(func(c *call, x array) array { j, _ := c.bessel(0, x.Abs()); return j }),
	"special_bessel_j1": inDouble(func(c *call, x array) array { j, _ := c.bessel(1, x.Abs()); return j.Mul(sign(x)) }),
	"special_bessel_y0": inDouble(func(c *call, x array) array { _, y := c.bessel(0, x); return y }),
	"special_bessel_y1": inDouble(func(c *call, x array) array { _, y := c.bessel(1, x); return y }),

	"special_scaled_modified_bessel_k0": inDouble(func(c *call, x array) array { return c.scaledBesselK(0, x) }),
	"special_scaled_modified_bessel_k1": inDouble(func(c *call, x array) array { return c.scaledBesselK(1, x) }),
	"special_modified_bessel_k0":        inDouble(func(c *call, x array) array { return c.scaledBesselK(0, x).Mul(x.Neg().Exp()) }),
	"special_modified_bessel_k1":        inDouble(func(c *call, x array) array { return c.scaledBesselK(1, x).Mul(x.Neg().Exp()) }),

	"special_spherical_bessel_j0": unary(floats, func(x array) array { return x.Eq(0).Where(1, isInf(x).Where(0, x.Sin().Div(x))) }),
	"special_airy_ai":             inDouble(airy),
}

func inDouble(f func(c *call, x array) array) lowering {
	return func(c *call) any { return f(c, c.self().To(tensor.F64)) }
}

// Power series serve up to seriesLimit, where seriesTerms of them reach f64's precision.
const seriesLimit, seriesTerms = 2.2, 16

// horner evaluates the polynomial with these coefficients, lowest power first.
func horner(x array, coefficients []float64) array {
	sum := x.Like(0)
	for _, coefficient := range slices.Backward(coefficients) {
		sum = sum.Mul(x).Add(coefficient)
	}
	return sum
}

// besselSeries returns, for the order 0 or 1, J and Y times pi / 2 if sign is -1.
// If sign is 1 it returns I, and K for the order 1 or -K for the order 0.
func besselSeries(order int, x array, sign float64) (regular, singular array) {
	const eulerGamma = 0.57721566490153286061
	var plain, harmonic []float64
	coefficient, digammas := 1.0, float64(order)-2*eulerGamma // 1 / (k! (k+order)!), and psi(k+1) + psi(k+order+1)
	for k := 1; k <= seriesTerms; k++ {
		plain = append(plain, coefficient)
		harmonic = append(harmonic, coefficient*digammas/2)
		coefficient /= float64(k * (k + order))
		digammas += 1/float64(k) + 1/float64(k+order)
	}
	half := x.Div(2)
	t, leading := half.Square().Mul(sign), either(order == 0, x.Like(1), half)
	regular = horner(t, plain).Mul(leading)
	singular = half.Log().Mul(regular).Sub(horner(t, harmonic).Mul(leading))
	if order == 1 {
		singular = x.Eq(0).Where(sign*inf, singular.Add(x.Reciprocal().Mul(sign)))
	}
	return regular, singular
}

// besselRatio returns K(z) over its limit sqrt(pi / 2z) exp(-z), where z is real or imaginary and beyond
// seriesLimit. That is the mean of (1 + t / 2z)^(order - 1/2) over t with the gamma distribution of shape
// order + 1/2. With t = exp(s - exp(-s)), the trapezoid rule in s converges geometrically.
func (c *call) besselRatio(order float64, z array) array {
	const points, first, spacing = 44, -4.6, 0.2
	s := c.count(ir.Static(points)).To(tensor.F64).Mul(spacing).Add(first)
	logT := s.Sub(s.Neg().Exp())
	t := logT.Exp()
	weights := logT.Mul(order + 0.5).Sub(t).Exp().Mul(s.Neg().Exp().Add(1))
	weights = weights.Div(weights.Sum(0)).To(z.DType)
	terms := t.To(z.DType).Div(z.Unsqueeze(-1)).Mul(0.5).Add(1)
	return raise(terms, order-0.5).Mul(weights).Sum(-1)
}

// wave returns exp(-i (x - phase)) besselRatio(order, i x). The phase is apart, since x less it would be rounded.
func (c *call) wave(order float64, x array, phase float64) array {
	turn := x.Cos().Binary(ir.OpComplex, x.Sin().Neg()).Mul(c.typed(cmplx.Rect(1, phase), tensor.C128))
	return turn.Mul(c.besselRatio(order, x.Like(0).Binary(ir.OpComplex, x)))
}

// bessel returns J and Y of the order 0 or 1.
func (c *call) bessel(order int, x array) (j, y array) {
	j, y = besselSeries(order, x, -1)
	hankel, size := c.wave(float64(order), x, float64(2*order+1)*math.Pi/4), x.Mul(math.Pi/2).Rsqrt()
	near := x.Le(seriesLimit)
	return near.Where(j, hankel.Real().Mul(size)), near.Where(y.Mul(2/math.Pi), hankel.Imag().Mul(size).Neg())
}

// scaledBesselK returns exp(x) K(x) of the order 0 or 1.
func (c *call) scaledBesselK(order int, x array) array {
	_, series := besselSeries(order, x, 1)
	far := c.besselRatio(float64(order), x).Mul(x.Mul(2 / math.Pi).Rsqrt())
	return x.Le(seriesLimit).Where(series.Mul(2*order-1).Mul(x.Exp()), far)
}

// airy is Maclaurin's series near 0, and elsewhere a Bessel function of the order 1/3.
func airy(c *call, x array) array {
	const valueAtZero, slopeAtZero = 0.35502805388781723926, -0.25881940379280679841
	even, odd := []float64{valueAtZero}, []float64{slopeAtZero}
	for k := 1; k < seriesTerms; k++ {
		even = append(even, even[k-1]/float64(3*k*(3*k-1)))
		odd = append(odd, odd[k-1]/float64(3*k*(3*k+1)))
	}
	cube := x.Square().Mul(x)
	series := horner(cube, even).Add(horner(cube, odd).Mul(x))

	root := x.Abs().Sqrt()
	zeta := x.Abs().Mul(root).Mul(2.0 / 3)
	decaying := c.besselRatio(1.0/3, zeta).Mul(zeta.Neg().Exp()).Div(2)
	far := x.Gt(0).Where(decaying, c.wave(1.0/3, zeta, math.Pi/4).Real()).Mul(root.Mul(math.Pi).Rsqrt())
	return zeta.Le(seriesLimit).Where(series, isInf(x).Where(math.NaN(), far))
}

// besselI0e returns exp(-|x|) I0(x), which is the mean of exp(|x| (cos t - 1)) over [0, pi]. The midpoint
// rule converges geometrically on it, once the range is cut to where the integrand is above 1e-20.
func (c *call) besselI0e(x array) array {
	const points, negligible = 32, 46.0
	size := x.Abs().Unsqueeze(-1)
	share := size.Reciprocal().Mul(negligible / 2).Min(1).Sqrt().Through(lower.Asin).Mul(2 / math.Pi)
	halfAngles := c.count(ir.Static(points)).To(x.DType).Add(0.5).Mul(math.Pi / 2 / points).Mul(share)
	mean := halfAngles.Sin().Square().Mul(size).Mul(-2).Exp().Mul(share).Mean(-1)
	return isInf(x).Where(0, mean)
}
