package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
)

// Hyperbolic and inverse functions, of real and complex arguments. As in XLA, a
// zero of either sign lies on the positive side of a branch cut.

// Sinh appends the hyperbolic sine.
func Sinh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, Array.sinh, func(x, y Array) (Array, Array) {
		return x.sinh().times(y.Cos()), x.cosh().times(y.Sin())
	})
}

// Cosh appends the hyperbolic cosine.
func Cosh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, Array.cosh, func(x, y Array) (Array, Array) {
		return x.cosh().times(y.Cos()), x.sinh().times(y.Sin())
	})
}

// times is mul, except that an overflowed x leaves a zero y alone.
func (x Array) times(y Array) Array { return x.Mul(y).unless(x.isInf().And(y.Eq(0)), y) }

// halfExp returns y, or exp(a) / 2 where exp(a) itself comes near overflow.
func (y Array) halfExp(a Array) Array {
	root := a.Mul(0.5).Exp()
	return y.unless(a.Gt(80), root.Mul(0.5).Mul(root))
}

func (x Array) sinh() Array {
	a := x.Abs()
	e := a.Expm1()
	return e.Add(e.Div(e.Add(1))).Mul(0.5).halfExp(a).oddIn(x)
}

func (x Array) cosh() Array {
	a := x.Abs()
	e := a.Exp()
	return e.Mul(0.5).Add(e.under(0.5)).halfExp(a)
}

// Asin appends the inverse sine.
func Asin(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x Array) Array { return x.Binary(ir.OpAtan2, x.otherLeg()) }, complexAsin)
}

// Acos appends the inverse cosine.
func Acos(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x Array) Array { return x.otherLeg().Binary(ir.OpAtan2, x) }, func(x, y Array) (Array, Array) {
		leg, height := ellipse(x, y)
		return leg.Binary(ir.OpAtan2, x), height.signed(y).Neg()
	})
}

// otherLeg returns sqrt(1 - x²) without cancellation.
func (x Array) otherLeg() Array { return x.From(1).Mul(x.Add(1)).Sqrt() }

// Atan appends the inverse tangent.
func Atan(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x Array) Array { return x.Binary(ir.OpAtan2, 1) }, mirrored(complexAtanh))
}

// negligibleOne is a magnitude beside whose square 1 is lost, even in f64.
const negligibleOne = 0x1p28

// Asinh appends the inverse hyperbolic sine.
func Asinh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x Array) Array {
		a := x.Abs()
		square := a.Mul(a)
		return a.logTwiceOr(a.Add(square.Div(square.Add(1).Sqrt().Add(1)))).oddIn(x)
	}, mirrored(complexAsin))
}

// Acosh appends the inverse hyperbolic cosine.
func Acosh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x Array) Array {
		above := x.Sub(1)
		return x.logTwiceOr(above.Add(above.Mul(x.Add(1)).Sqrt())).unless(x.Lt(1), math.NaN())
	}, func(x, y Array) (Array, Array) {
		leg, height := ellipse(x, y)
		return height, leg.Binary(ir.OpAtan2, x).signed(y)
	})
}

// logTwiceOr returns log(2a) where a is huge, and log1p(near) elsewhere.
func (a Array) logTwiceOr(near Array) Array {
	huge := a.Gt(negligibleOne)
	y := near.unless(huge, a).Log1p()
	return y.unless(huge, a.Log().Add(math.Ln2))
}

// Atanh appends the inverse hyperbolic tangent.
func Atanh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x Array) Array {
		a := x.Abs()
		return a.Add(a).Div(a.From(1)).Log1p().Mul(0.5).oddIn(x)
	}, complexAtanh)
}

// mirrored turns f into z -> f(iz) / i, for an odd f that commutes with conjugation.
func mirrored(f func(x, y Array) (Array, Array)) func(x, y Array) (Array, Array) {
	return func(x, y Array) (Array, Array) {
		im, re := f(y, x)
		return re, im
	}
}

func complexAsin(x, y Array) (Array, Array) {
	leg, height := ellipse(x, y)
	return x.Binary(ir.OpAtan2, leg), height.signed(y)
}

// ellipse returns sqrt(a² - x²) and acosh(a), where a is the mean distance of
// x + iy from 1 and -1. The arrangement, after Hull, Fairgrieve and Tang (1997),
// never subtracts nearly equal numbers.
func ellipse(x, y Array) (leg, height Array) {
	x, y = x.Abs(), y.Abs()
	inside, gap := x.Lt(1), x.Sub(1).Abs()
	far, near := x.Add(1).hypot(y), gap.hypot(y)
	a := far.Add(near).Mul(0.5)
	farSum, nearSum := far.Add(x.Add(1)), near.Add(gap)

	// Of a - 1 and a - x, one is y² times shrink, and the other is direct.
	shrink := farSum.under(0.5).Add(nearSum.under(0.5))
	direct := y.Mul(y).Div(farSum).Add(nearSum).Mul(0.5)
	rootOf := func(factor, shrunk Array) Array {
		return direct.Mul(factor).Sqrt().unless(shrunk, shrink.Mul(factor).Sqrt().Mul(y))
	}
	leg = rootOf(a.Add(x), x.Gt(1))
	height = direct.unless(inside, y.Mul(y).Mul(shrink)).Add(rootOf(a.Add(1), inside)).Log1p()

	huge := x.Max(y).Gt(negligibleOne)
	return leg.unless(huge, y), height.unless(huge, x.Mul(0.5).hypot(y.Mul(0.5)).Log().Add(2*math.Ln2))
}

func complexAtanh(x, y Array) (re, im Array) {
	a, c := x.Abs(), y.Abs()
	gap := a.From(1)
	re = a.Mul(4).Div(gap.Mul(gap).Add(c.Mul(c))).Log1p().Mul(0.25)
	im = c.Add(c).Binary(ir.OpAtan2, gap.Mul(a.Add(1)).Sub(c.Mul(c))).Mul(0.5)

	atPole := a.Eq(1).And(c.Lt(1.0 / negligibleOne))
	re = re.unless(atPole, c.Log().From(math.Ln2).Mul(0.5))

	// Far out, the real part is that of 1 / z.
	huge := a.Max(c).Gt(negligibleOne * negligibleOne)
	half := a.Mul(0.5).hypot(c.Mul(0.5))
	re = re.unless(huge, a.Mul(0.25).Div(half).Div(half).unless(half.isInf(), 0))
	return re.signed(x), im.unless(huge, math.Pi/2).signed(y)
}

// Square appends x², whose real part neither cancels nor overflows early when x is complex.
func Square(b *ir.Builder, v *ir.Value) *ir.Value {
	if !v.DType.IsComplex() {
		return b.Op(ir.OpMul, v, v)
	}
	x, y := Of(b, v).parts()
	level := x.Abs().Eq(y.Abs()).And(x.Unary(ir.OpIsFinite))
	return x.Sub(y).Mul(x.Add(y)).unless(level, 0).plusI(x.Mul(y).Mul(2)).Value
}

// Conj appends the complex conjugate. A real number is its own.
func Conj(b *ir.Builder, v *ir.Value) *ir.Value {
	if !v.DType.IsComplex() {
		return v
	}
	x, y := Of(b, v).parts()
	return x.plusI(y.Neg()).Value
}
