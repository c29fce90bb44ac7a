package aten

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var functionOps = table{
	"reciprocal":                          unary(floats, array.Reciprocal),
	"sqrt":                                unary(floats, array.Sqrt),
	"rsqrt":                               unary(floats, array.Rsqrt),
	"exp":                                 unary(floats, array.Exp),
	"exp2 special_exp2":                   unary(floats, exp2),
	"expm1 special_expm1":                 unary(floats, array.Expm1),
	"log":                                 unary(floats, array.Log),
	"log2":                                unary(floats, func(x array) array { return logarithm(x, math.Ln2) }),
	"log10":                               unary(floats, func(x array) array { return logarithm(x, math.Ln10) }),
	"log1p special_log1p":                 unary(floats, array.Log1p),
	"sigmoid special_expit":               unary(floats, array.Logistic),
	"sin":                                 unary(floats, array.Sin),
	"cos":                                 unary(floats, array.Cos),
	"tan":                                 unary(floats, func(x array) array { return x.Unary(ir.OpTan) }),
	"tanh":                                unary(floats, array.Tanh),
	"sinh":                                special(lower.Sinh),
	"cosh":                                special(lower.Cosh),
	"asin arcsin":                         special(lower.Asin),
	"acos arccos":                         special(lower.Acos),
	"atan arctan":                         special(lower.Atan),
	"asinh arcsinh":                       special(lower.Asinh),
	"acosh arccosh":                       special(lower.Acosh),
	"atanh arctanh":                       special(lower.Atanh),
	"erf special_erf":                     unary(floats, func(x array) array { return x.Unary(ir.OpErf) }),
	"erfc special_erfc":                   special(lower.Erfc),
	"erfinv special_erfinv":               special(lower.ErfInv),
	"lgamma special_gammaln":              special(lower.Lgamma),
	"digamma special_digamma special_psi": unary(floats, digamma),
	"special_ndtr":                        unary(floats, func(x array) array { return x.Mul(-1 / math.Sqrt2).Through(lower.Erfc).Mul(0.5) }),
	"special_ndtri":                       unary(floats, normalQuantile),
	"special_erfcx":                       unary(floats, scaledErfc),
	"special_log_ndtr":                    unary(floats, logNormalDistribution),
	"frexp":                               splitExponent,
	"special_entr":                        unary(floats, func(x array) array { return x.Lt(0).Where(-inf, timesLog(x, x, x.Log()).Neg()) }),
	"special_zeta":                        func(c *call) any { return zeta(c.pair(floats)) },
	"igamma special_gammainc":             func(c *call) any { below, _ := c.incompleteGamma(c.pair(floats)); return below },
	"igammac special_gammaincc":           func(c *call) any { _, above := c.incompleteGamma(c.pair(floats)); return above },
	"polygamma special_polygamma":         polygamma,
	"mvlgamma special_multigammaln":       multivariateLgamma,
	"sinc special_sinc":                   unary(floats, sinc),
	"deg2rad":                             unary(floats, func(x array) array { return x.Mul(math.Pi / 180) }),
	"rad2deg":                             unary(floats, func(x array) array { return x.Mul(180 / math.Pi) }),
	"angle":                               unary(floats, angle),
	"conj_physical _conj_physical":        physicalConjugate,
	"polar":                               func(c *call) any { r, t := c.pair(floats); return r.Mul(t.Cos()).Binary(ir.OpComplex, r.Mul(t.Sin())) },
	"hypot":                               func(c *call) any { x, y := c.pair(floats); return x.Binary(ir.OpComplex, y).Abs() },
	"ldexp":                               func(c *call) any { x, n := c.scaling(floats); return x.Mul(exp2(n)) },
	"xlogy special_xlogy":                 func(c *call) any { x, y := c.pair(floats); return timesLog(x, y, y.Log()) },
	"special_xlog1py":                     func(c *call) any { x, y := c.pair(floats); return timesLog(x, y, y.Log1p()) },
	"logaddexp":                           func(c *call) any { return logAddExp(c.pair(floats)) },
	"logaddexp2": func(c *call) any {
		x, y := c.pair(floats)
		return logAddExp(x.Mul(math.Ln2), y.Mul(math.Ln2)).Div(math.Ln2)
	},
	"nextafter": func(c *call) any {
		return specialOfTwo(lower.NextAfter, c.typed(c.args[0], c.dtype()), c.typed(c.args[1], c.dtype()))
	},
	"logit special_logit": func(c *call) any {
		x := c.inexact()
		if eps := c.floatOr("eps", -1); eps >= 0 {
			x = x.Lt(eps).Where(eps, x.Min(1-eps))
		}
		return x.Div(x.From(1)).Log()
	},
}

func special(f func(*ir.Builder, *ir.Value) *ir.Value) lowering {
	return func(c *call) any { return c.inexact().Through(f) }
}

func specialOfTwo(f func(b *ir.Builder, x, y *ir.Value) *ir.Value, x, y array) array {
	p := lower.Broadcast(x, y)
	return lower.Of(x.B, f(x.B, p[0].Value, p[1].Value))
}

func sinc(x array) array { return x.Eq(0).Where(1, x.Mul(math.Pi).Sin().Div(x.Mul(math.Pi))) }

func exp2(x array) array { return x.Like(2).Pow(x) }

// logarithm divides in f64, so that the logarithm of a power of the base is an exact integer in f32.
func logarithm(x array, logOfBase float64) array {
	if x.DType == tensor.F32 {
		x = x.To(tensor.F64)
	}
	return x.Log().Div(logOfBase)
}

// timesLog returns x times a logarithm of y, which is 0 wherever x is, unless y is NaN.
func timesLog(x, y, log array) array { return x.Eq(0).And(y.Eq(y)).Where(0, x.Mul(log)) }

func logAddExp(x, y array) array {
	gap := x.Eq(y).Where(0, x.Min(y).Sub(x.Max(y))) // equal infinities would give NaN
	return x.Max(y).Add(gap.Exp().Log1p())
}

func angle(x array) array {
	if x.DType.IsComplex() {
		return x.Imag().Binary(ir.OpAtan2, x.Real())
	}
	return x.IsNaN().Where(x, x.Lt(0).To(x.DType).Mul(math.Pi))
}

func conjugate(x array) array {
	if !x.DType.IsComplex() {
		return x
	}
	return x.Through(lower.Conj)
}

// physicalConjugate returns a real tensor itself.
func physicalConjugate(c *call) any {
	if !c.self().DType.IsComplex() && c.operator.base == "conj_physical" {
		return c.args[0]
	}
	return conjugate(c.self())
}

// digamma has a pole at zero, where PyTorch takes the side from the sign.
func digamma(x array) array { return x.Eq(0).Where(x.Reciprocal().Neg(), x.Through(lower.Digamma)) }

// zeta is Hurwitz's. The terms at which q + k is negative mirror those of two series with a positive q.
func zeta(s, q array) array {
	series := func(q array) array { return specialOfTwo(lower.Zeta, s, q) }
	fraction := q.Sub(q.Floor())
	mirrored := s.Like(-1).Pow(s).Mul(series(fraction.From(1)).Sub(series(q.From(1))))
	negative := fraction.Eq(0).Where(inf, series(fraction).Add(mirrored))
	return s.Eq(1).Where(inf, s.Lt(1).Where(math.NaN(), q.Gt(0).Where(series(q), negative)))
}

func polygamma(c *call) any {
	x, n := c.operands(floats, c.arg("self"))[0], c.float("n")
	if n == 0 {
		return digamma(x)
	}
	order := x.Like(n + 1)
	return zeta(order, x).Mul(order.Through(lower.Lgamma).Exp().Round()).Mul(either(math.Mod(n, 2) == 1, 1, -1))
}

// scaledErfc returns exp(x x) erfc(x): in f64 until erfc nears underflow, and by the asymptotic series from there.
func scaledErfc(x array) array {
	x = x.To(tensor.F64)
	ratio, series := x.Square().Mul(-2).Reciprocal(), x.Like(1)
	for k := 13; k > 0; k -= 2 {
		series = series.Mul(ratio).Mul(k).Add(1)
	}
	return x.Gt(25).Where(series.Div(x.Mul(math.SqrtPi)), x.Square().Exp().Mul(x.Through(lower.Erfc)))
}

func logNormalDistribution(x array) array {
	t := x.To(tensor.F64).Div(math.Sqrt2)
	return x.Lt(-1).Where(scaledErfc(t.Neg()).Div(2).Log().Sub(t.Square()), t.Through(lower.Erfc).Div(-2).Log1p())
}

// normalQuantile inverts erf near the middle. In a tail, where 2 p - 1 has lost p's digits, it solves
// log(ndtr(x)) = log(p) by Newton's method, which converges from the leading terms of the tail's expansion.
func normalQuantile(p array) array {
	const steps, tail = 4, 0.01
	p = p.To(tensor.F64)
	smaller := p.Min(p.From(1))
	target := smaller.Log()
	x := target.Mul(-2).Sub(target.Mul(-4 * math.Pi).Log()).Sqrt()
	for range steps {
		t := x.Div(math.Sqrt2)
		ratio := scaledErfc(t)
		x = x.Add(ratio.Div(2).Log().Sub(t.Square()).Sub(target).Mul(ratio).Mul(math.SqrtPi / math.Sqrt2))
	}
	middle := p.Mul(2).Sub(1).Through(lower.ErfInv).Mul(math.Sqrt2)
	return smaller.Gt(0).And(smaller.Lt(tail)).Where(p.Lt(0.5).Where(x.Neg(), x), middle)
}

// splitExponent is frexp. It scales small numbers up first, so that none is subnormal.
func splitExponent(c *call) any {
	const fractionBits, bias = 52, 1022
	x := c.self().To(tensor.F64)
	small := x.Abs().Lt(1)
	bits := lower.Of(c.Builder, c.Bitcast(small.Where(x.Mul(0x1p64), x).Value, tensor.I64))
	exponent := bits.Binary(ir.OpShiftRightLogical, fractionBits).And(0x7ff).Sub(bias)
	mantissa := lower.Of(c.Builder, c.Bitcast(bits.Sub(exponent.Binary(ir.OpShiftLeft, fractionBits)).Value, tensor.F64))
	regular := x.Ne(0).And(x.Unary(ir.OpIsFinite))
	return []array{regular.Where(mantissa, x), regular.Where(small.Where(exponent.Sub(64), exponent), 0)}
}

func multivariateLgamma(c *call) any {
	x, p := c.inexact(), c.float("p")
	halves := c.count(c.size("p")).To(x.DType).Mul(0.5)
	return x.Unsqueeze(-1).Sub(halves).Through(lower.Lgamma).Sum(-1).Add(p * (p - 1) / 4 * math.Log(math.Pi))
}
