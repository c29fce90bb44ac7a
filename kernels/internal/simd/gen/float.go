package main

import (
	"math"

	"github.com/amber/amber/kernels/internal/vasm"
)

// byType returns the first for an f32 and the second for an f64.
func byType[T any](x *node, f32, f64 T) T {
	if x.t == vasm.F32 {
		return f32
	}
	return f64
}

func (x *node) mantissaBits() int { return byType(x, 23, 52) }
func (x *node) bias() int         { return byType(x, 127, 1023) }
func (x *node) signBit() uint64   { return 1 << (x.t.Bits() - 1) }

// shifter is a number whose last place is 1. Adding it to a smaller one rounds
// that to an integer, and leaves the integer in the low bits.
func (x *node) shifter() float64 { return math.Ldexp(1.5, x.mantissaBits()) }

func (x *node) neg() *node {
	if x.t.IsFloat() {
		return x.bits().xor(x.signBit()).as(x.t)
	}
	return x.like(0).sub(x)
}

func (x *node) abs() *node {
	if x.t.IsFloat() {
		return x.bits().and(^x.signBit()).as(x.t)
	}
	return x.max(x.neg())
}

// withSignOf returns x with its sign bit set if y's is.
func (x *node) withSignOf(y *node) *node {
	sign := y.bits().like(y.signBit())
	shortcut := x.step("", func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return f.OrAnd(v[0], v[1], v[2]) }, y, sign)
	return x.bits().or(y.bits().and(sign)).as(x.t).orOnAVX512(shortcut)
}

func (x *node) sign() *node  { return x.abs().is(vasm.GT, 0).choose(x.like(1).withSignOf(x), x) }
func (x *node) rsqrt() *node { return x.like(1).div(x.sqrt()) }

// roundAway adds the number just below a half, since a half would carry that very number up to 1.
func (x *node) roundAway() *node {
	return x.abs().add(0.5 - math.Ldexp(0.25, -x.mantissaBits())).floor().withSignOf(x)
}

func (x *node) isFinite() *node { return x.abs().is(vasm.LT, math.Inf(1)).boolean() }

// boolean turns a comparison into a byte, 0 or 1.
func (x *node) boolean() *node {
	t := x.t.Unsigned()
	return x.choose(constant(t, 1), constant(t, 0)).to(vasm.U8)
}

// polynomial evaluates at x by Horner's rule. The constant term comes first.
func (x *node) polynomial(coefficients ...float64) *node {
	if len(coefficients) == 1 {
		return x.like(coefficients[0])
	}
	return x.polynomial(coefficients[1:]...).mulAdd(x, coefficients[0])
}

// scale returns x·2ⁿ, rounded once, for an integer n within twice the range of
// exponents. Only an x in (0, 2) may underflow.
func (x *node) scale(n *node) *node {
	shortcut := x.step("", func(f *vasm.Func, v []vasm.Vec) vasm.Vec {
		return f.Scale(x.t, v[0], v[1], v[2])
	}, n, -x.bias()-x.mantissaBits())
	both := n.add(x.shifter() + float64(2*x.bias())).bits()
	half := both.shiftRight(1)
	return x.mul(powerOfTwo(x.t, half)).mul(powerOfTwo(x.t, both.sub(half))).orOnAVX512(shortcut)
}

// powerOfTwo returns the float whose biased exponent is in the low bits of n.
func powerOfTwo(t vasm.Type, n *node) *node {
	return n.shiftLeft(constant(t, 0).mantissaBits()).as(t)
}

// split returns m in [3/4, 3/2) and e such that x = m·2ᵉ. For zero and infinity
// e is -∞ and +∞. For any other x without a logarithm, m or e is NaN.
func (x *node) split() (m, e *node) {
	width, threeQuarters := x.mantissaBits(), vasm.FloatBits(x.t, 0.75)
	unit := math.Ldexp(1, width)
	subnormal := x.is(vasm.LT, math.Ldexp(1, 1-x.bias()))
	shifted := subnormal.choose(x.mul(unit), x).bits().add(vasm.FloatBits(x.t, 1) - threeQuarters)
	m = shifted.and(uint64(1)<<width - 1).add(threeQuarters).as(x.t)

	offset := unit + float64(x.bias())
	e = shifted.shiftRight(width).or(vasm.FloatBits(x.t, unit)).as(x.t).sub(subnormal.choose(offset+float64(width), offset))
	e = x.is(vasm.LT, math.Inf(1)).choose(e, x)
	e = x.is(vasm.GT, 0).choose(e, x.is(vasm.EQ, 0).choose(math.Inf(-1), math.NaN()))

	mantissa := x.unary("", (*vasm.Func).Mantissa)
	exponent := x.unary("", (*vasm.Func).Exponent).sub(mantissa.unary("", (*vasm.Func).Exponent))
	return m.orOnAVX512(mantissa), e.orOnAVX512(exponent)
}
