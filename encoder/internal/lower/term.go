package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// term is a value with the builder that extends it, so that formulas read left to right.
type term struct {
	b *ir.Builder
	v *ir.Value
}

// operand is a term, or an int or float64 that takes the type of the term beside it.
type operand any

func (x term) like(y operand) term {
	switch y := y.(type) {
	case int:
		return term{x.b, x.b.Int(x.v.DType, int64(y))}
	case float64:
		return term{x.b, x.b.Float(x.v.DType, y)}
	}
	return y.(term)
}

func (x term) unary(op ir.Op) term             { return term{x.b, x.b.Op(op, x.v)} }
func (x term) binary(op ir.Op, y operand) term { return term{x.b, x.b.Op(op, x.v, x.like(y).v)} }
func (x term) is(d ir.Direction, y operand) term {
	return term{x.b, x.b.Compare(d, x.v, x.like(y).v)}
}

func (x term) add(y operand) term { return x.binary(ir.OpAdd, y) }
func (x term) sub(y operand) term { return x.binary(ir.OpSub, y) }
func (x term) mul(y operand) term { return x.binary(ir.OpMul, y) }
func (x term) div(y operand) term { return x.binary(ir.OpDiv, y) }
func (x term) and(y operand) term { return x.binary(ir.OpAnd, y) }
func (x term) or(y operand) term  { return x.binary(ir.OpOr, y) }

// from returns y - x, and under y / x.
func (x term) from(y operand) term  { return x.like(y).sub(x) }
func (x term) under(y operand) term { return x.like(y).div(x) }

func (x term) abs() term   { return x.unary(ir.OpAbs) }
func (x term) neg() term   { return x.unary(ir.OpNeg) }
func (x term) sqrt() term  { return x.unary(ir.OpSqrt) }
func (x term) exp() term   { return x.unary(ir.OpExp) }
func (x term) log() term   { return x.unary(ir.OpLog) }
func (x term) log1p() term { return x.unary(ir.OpLog1p) }

func (x term) to(dtype tensor.DType) term { return term{x.b, x.b.Convert(x.v, dtype)} }
func (x term) as(dtype tensor.DType) term { return term{x.b, x.b.Bitcast(x.v, dtype)} }

// unless returns y where the condition holds, and x elsewhere.
func (x term) unless(condition term, y operand) term {
	return term{x.b, x.b.Select(condition.v, x.like(y).v, x.v)}
}

// signed returns x, negated where sign is negative.
func (x term) signed(sign term) term { return x.unless(sign.is(ir.LT, 0), x.neg()) }

// oddIn returns f(arg) for an odd function, given x = f(|arg|). It keeps the sign of a zero.
func (x term) oddIn(arg term) term { return x.mul(arg.unary(ir.OpSign)) }

func (x term) isInteger() term { return x.is(ir.EQ, x.unary(ir.OpFloor)) }
func (x term) isInf() term     { return x.abs().is(ir.EQ, math.Inf(1)) }

// offInteger returns the exact distance of x from the nearest integer, with its sign.
func (x term) offInteger() term { return x.sub(x.unary(ir.OpRoundEven)) }

func (x term) parts() (re, im term) { return x.unary(ir.OpReal), x.unary(ir.OpImag) }
func (x term) plusI(y term) term    { return x.binary(ir.OpComplex, y) }
func (x term) hypot(y term) term    { return x.plusI(y).abs() }

// fit is a polynomial in t - centre for f32 and one for f64, highest power first.
type fit struct {
	centre         float64
	single, double []float64
}

func (f fit) at(t term) term {
	coefficients := f.single
	if t.v.DType == tensor.F64 {
		coefficients = f.double
	}
	if f.centre != 0 {
		t = t.sub(f.centre)
	}
	sum := t.like(coefficients[0])
	for _, c := range coefficients[1:] {
		sum = sum.mul(t).add(c)
	}
	return sum
}

// widened returns a float operand in a type that formulas are written for: f32 or f64.
func widened(b *ir.Builder, x *ir.Value) term {
	if !x.DType.IsFloat() {
		b.Failf("expected an operand of float elements, found %s", x.Type)
	}
	if x.DType == tensor.F64 {
		return term{b, x}
	}
	return term{b, x}.to(tensor.F32)
}

// widenedPair is widened for two operands, which must have one element type.
func widenedPair(b *ir.Builder, x, y *ir.Value) (term, term) {
	if x.DType != y.DType {
		b.Failf("expected operands of one element type, found %s and %s", x.Type, y.Type)
	}
	return widened(b, x), widened(b, y)
}

// realOrComplex applies the form of a function that suits x. Complex forms see f64 parts.
func realOrComplex(b *ir.Builder, x *ir.Value, ofReal func(term) term, ofParts func(re, im term) (term, term)) *ir.Value {
	if !x.DType.IsComplex() {
		return ofReal(widened(b, x)).to(x.DType).v
	}
	re, im := ofParts(term{b, x}.to(tensor.C128).parts())
	return re.plusI(im).to(x.DType).v
}
