package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
)

// Hyperbolic and inverse functions, of real and complex arguments. As in XLA, a
// zero of either sign lies on the positive side of a branch cut.

// Sinh appends the hyperbolic sine.
func Sinh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, term.sinh, func(x, y term) (term, term) {
		return x.sinh().times(y.unary(ir.OpCos)), x.cosh().times(y.unary(ir.OpSin))
	})
}

// Cosh appends the hyperbolic cosine.
func Cosh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, term.cosh, func(x, y term) (term, term) {
		return x.cosh().times(y.unary(ir.OpCos)), x.sinh().times(y.unary(ir.OpSin))
	})
}

// times is mul, except that an overflowed x leaves a zero y alone.
func (x term) times(y term) term { return x.mul(y).unless(x.isInf().and(y.is(ir.EQ, 0)), y) }

// halfExp returns y, or exp(a) / 2 where exp(a) itself comes near overflow.
func (y term) halfExp(a term) term {
	root := a.mul(0.5).exp()
	return y.unless(a.is(ir.GT, 80), root.mul(0.5).mul(root))
}

func (x term) sinh() term {
	a := x.abs()
	e := a.unary(ir.OpExpm1)
	return e.add(e.div(e.add(1))).mul(0.5).halfExp(a).oddIn(x)
}

func (x term) cosh() term {
	a := x.abs()
	e := a.exp()
	return e.mul(0.5).add(e.under(0.5)).halfExp(a)
}

// Asin appends the inverse sine.
func Asin(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x term) term { return x.binary(ir.OpAtan2, x.otherLeg()) }, complexAsin)
}

// Acos appends the inverse cosine.
func Acos(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x term) term { return x.otherLeg().binary(ir.OpAtan2, x) }, func(x, y term) (term, term) {
		leg, height := ellipse(x, y)
		return leg.binary(ir.OpAtan2, x), height.signed(y).neg()
	})
}

// otherLeg returns sqrt(1 - x²) without cancellation.
func (x term) otherLeg() term { return x.from(1).mul(x.add(1)).sqrt() }

// Atan appends the inverse tangent.
func Atan(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x term) term { return x.binary(ir.OpAtan2, 1) }, mirrored(complexAtanh))
}

// negligibleOne is a magnitude beside whose square 1 is lost, even in f64.
const negligibleOne = 0x1p28

// Asinh appends the inverse hyperbolic sine.
func Asinh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x term) term {
		a := x.abs()
		square := a.mul(a)
		return a.logTwiceOr(a.add(square.div(square.add(1).sqrt().add(1)))).oddIn(x)
	}, mirrored(complexAsin))
}

// Acosh appends the inverse hyperbolic cosine.
func Acosh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x term) term {
		above := x.sub(1)
		return x.logTwiceOr(above.add(above.mul(x.add(1)).sqrt())).unless(x.is(ir.LT, 1), math.NaN())
	}, func(x, y term) (term, term) {
		leg, height := ellipse(x, y)
		return height, leg.binary(ir.OpAtan2, x).signed(y)
	})
}

// logTwiceOr returns log(2a) where a is huge, and log1p(near) elsewhere.
func (a term) logTwiceOr(near term) term {
	huge := a.is(ir.GT, negligibleOne)
	y := near.unless(huge, a).log1p()
	return y.unless(huge, a.log().add(math.Ln2))
}

// Atanh appends the inverse hyperbolic tangent.
func Atanh(b *ir.Builder, x *ir.Value) *ir.Value {
	return realOrComplex(b, x, func(x term) term {
		a := x.abs()
		return a.add(a).div(a.from(1)).log1p().mul(0.5).oddIn(x)
	}, complexAtanh)
}

// mirrored turns f into z -> f(iz) / i, for an odd f that commutes with conjugation.
func mirrored(f func(x, y term) (term, term)) func(x, y term) (term, term) {
	return func(x, y term) (term, term) {
		im, re := f(y, x)
		return re, im
	}
}

func complexAsin(x, y term) (term, term) {
	leg, height := ellipse(x, y)
	return x.binary(ir.OpAtan2, leg), height.signed(y)
}

// ellipse returns sqrt(a² - x²) and acosh(a), where a is the mean distance of
// x + iy from 1 and -1. The arrangement, after Hull, Fairgrieve and Tang (1997),
// never subtracts nearly equal numbers.
func ellipse(x, y term) (leg, height term) {
	x, y = x.abs(), y.abs()
	inside, gap := x.is(ir.LT, 1), x.sub(1).abs()
	far, near := x.add(1).hypot(y), gap.hypot(y)
	a := far.add(near).mul(0.5)
	farSum, nearSum := far.add(x.add(1)), near.add(gap)

	// Of a - 1 and a - x, one is y² times shrink, and the other is direct.
	shrink := farSum.under(0.5).add(nearSum.under(0.5))
	direct := y.mul(y).div(farSum).add(nearSum).mul(0.5)
	rootOf := func(factor, shrunk term) term {
		return direct.mul(factor).sqrt().unless(shrunk, shrink.mul(factor).sqrt().mul(y))
	}
	leg = rootOf(a.add(x), x.is(ir.GT, 1))
	height = direct.unless(inside, y.mul(y).mul(shrink)).add(rootOf(a.add(1), inside)).log1p()

	huge := x.binary(ir.OpMax, y).is(ir.GT, negligibleOne)
	return leg.unless(huge, y), height.unless(huge, x.mul(0.5).hypot(y.mul(0.5)).log().add(2*math.Ln2))
}

func complexAtanh(x, y term) (re, im term) {
	a, c := x.abs(), y.abs()
	gap := a.from(1)
	re = a.mul(4).div(gap.mul(gap).add(c.mul(c))).log1p().mul(0.25)
	im = c.add(c).binary(ir.OpAtan2, gap.mul(a.add(1)).sub(c.mul(c))).mul(0.5)

	atPole := a.is(ir.EQ, 1).and(c.is(ir.LT, 1.0/negligibleOne))
	re = re.unless(atPole, c.log().from(math.Ln2).mul(0.5))

	// Far out, the real part is that of 1 / z.
	huge := a.binary(ir.OpMax, c).is(ir.GT, negligibleOne*negligibleOne)
	half := a.mul(0.5).hypot(c.mul(0.5))
	re = re.unless(huge, a.mul(0.25).div(half).div(half).unless(half.isInf(), 0))
	return re.signed(x), im.unless(huge, math.Pi/2).signed(y)
}

// Square appends x², whose real part neither cancels nor overflows early when x is complex.
func Square(b *ir.Builder, v *ir.Value) *ir.Value {
	if !v.DType.IsComplex() {
		return b.Op(ir.OpMul, v, v)
	}
	x, y := term{b, v}.parts()
	level := x.abs().is(ir.EQ, y.abs()).and(x.unary(ir.OpIsFinite))
	return x.sub(y).mul(x.add(y)).unless(level, 0).plusI(x.mul(y).mul(2)).v
}

// Conj appends the complex conjugate. A real number is its own.
func Conj(b *ir.Builder, v *ir.Value) *ir.Value {
	if !v.DType.IsComplex() {
		return v
	}
	x, y := term{b, v}.parts()
	return x.plusI(y.neg()).v
}
