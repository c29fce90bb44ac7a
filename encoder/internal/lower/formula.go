package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The vocabulary of the special functions' formulas, beyond Array's own.

// under returns y / x.
func (x Array) under(y Operand) Array { return x.operand(y).Div(x) }

// unless returns y where the condition holds, and x elsewhere.
func (x Array) unless(condition Array, y Operand) Array { return condition.Where(y, x) }

// signed returns x, negated where sign is negative.
func (x Array) signed(sign Array) Array { return x.unless(sign.Lt(0), x.Neg()) }

// oddIn returns f(arg) for an odd function, given x = f(|arg|). It keeps the sign of a zero.
func (x Array) oddIn(arg Array) Array { return x.Mul(arg.Unary(ir.OpSign)) }

func (x Array) isInteger() Array { return x.Eq(x.Floor()) }
func (x Array) isInf() Array     { return x.Abs().Eq(math.Inf(1)) }

// offInteger returns the exact distance of x from the nearest integer, with its sign.
func (x Array) offInteger() Array { return x.Sub(x.Round()) }

func (x Array) parts() (re, im Array) { return x.Real(), x.Imag() }
func (x Array) plusI(y Array) Array   { return x.Binary(ir.OpComplex, y) }
func (x Array) hypot(y Array) Array   { return x.plusI(y).Abs() }

// fit is a polynomial in t - centre for f32 and one for f64, highest power first.
type fit struct {
	centre         float64
	single, double []float64
}

func (f fit) at(t Array) Array {
	coefficients := f.single
	if t.DType == tensor.F64 {
		coefficients = f.double
	}
	if f.centre != 0 {
		t = t.Sub(f.centre)
	}
	sum := t.Like(coefficients[0])
	for _, c := range coefficients[1:] {
		sum = sum.Mul(t).Add(c)
	}
	return sum
}

// widened returns a float operand in a type that formulas are written for: f32 or f64.
func widened(b *ir.Builder, x *ir.Value) Array {
	if !x.DType.IsFloat() {
		b.Failf("expected an operand of float elements, found %s", x.Type)
	}
	if x.DType == tensor.F64 {
		return Of(b, x)
	}
	return Of(b, x).To(tensor.F32)
}

// widenedPair is widened for two operands, which must have one element type.
func widenedPair(b *ir.Builder, x, y *ir.Value) (Array, Array) {
	if x.DType != y.DType {
		b.Failf("expected operands of one element type, found %s and %s", x.Type, y.Type)
	}
	return widened(b, x), widened(b, y)
}

// realOrComplex applies the form of a function that suits x. Complex forms see f64 parts.
func realOrComplex(b *ir.Builder, x *ir.Value, ofReal func(Array) Array, ofParts func(re, im Array) (Array, Array)) *ir.Value {
	if !x.DType.IsComplex() {
		return ofReal(widened(b, x)).To(x.DType).Value
	}
	re, im := ofParts(Of(b, x).To(tensor.C128).parts())
	return re.plusI(im).To(x.DType).Value
}
