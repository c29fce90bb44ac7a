package onnx

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var arithmeticOps = table{
	"Add": binary(array.Add),
	"Sub": binary(array.Sub),
	"Mul": orLayer(binary(array.Mul), findGELU, findRMSNorm),
	"Div": orLayer(binary(array.Div), findNorm),
	"Mod": func(c *call) any { return binary(either(c.flag("fmod"), array.Rem, modulus))(c) },
	"Pow": power,

	"Max":  folded(array.Max),
	"Min":  folded(array.Min),
	"Sum":  folded(array.Add),
	"Mean": func(c *call) any { return c.fold(array.Add).Div(len(c.inputs)) },

	"Equal":          binary(array.Eq),
	"Greater":        binary(array.Gt),
	"GreaterOrEqual": binary(array.Ge),
	"Less":           binary(array.Lt),
	"LessOrEqual":    binary(array.Le),
	"Where":          orLayer(choose, findPhase),

	"And BitwiseAnd": binary(array.And),
	"Or BitwiseOr":   binary(array.Or),
	"Xor BitwiseXor": binary(array.Xor),
	"Not BitwiseNot": primitive(ir.OpNot),
	"BitShift": func(c *call) any {
		op := either(c.in(0).DType.IsSigned(), ir.OpShiftRightArithmetic, ir.OpShiftRightLogical)
		op = either(c.choice("direction", "LEFT", "RIGHT") == "LEFT", ir.OpShiftLeft, op)
		p := c.broadcast(c.in(0), c.in(1))
		return p[0].Binary(op, p[1])
	},

	"Abs":        primitive(ir.OpAbs),
	"Neg":        primitive(ir.OpNeg),
	"Sign":       primitive(ir.OpSign),
	"Ceil":       primitive(ir.OpCeil),
	"Floor":      primitive(ir.OpFloor),
	"Round":      primitive(ir.OpRoundEven),
	"Sqrt":       primitive(ir.OpSqrt),
	"Exp":        primitive(ir.OpExp),
	"Expm1":      primitive(ir.OpExpm1),
	"Log":        primitive(ir.OpLog),
	"Log1p":      primitive(ir.OpLog1p),
	"Sin":        primitive(ir.OpSin),
	"Cos":        primitive(ir.OpCos),
	"Tan":        primitive(ir.OpTan),
	"Erf":        formula(func(x array) array { return x.Unary(ir.OpErf) }),
	"Reciprocal": formula(array.Reciprocal),
	"Sinh":       special(lower.Sinh),
	"Cosh":       special(lower.Cosh),
	"Asin":       special(lower.Asin),
	"Acos":       special(lower.Acos),
	"Atan":       special(lower.Atan),
	"Asinh":      special(lower.Asinh),
	"Acosh":      special(lower.Acosh),
	"Atanh":      special(lower.Atanh),

	"IsNaN": func(c *call) any { return c.in(0).IsNaN() },
	"IsInf": func(c *call) any {
		x := inexact(c.in(0))
		nothing := math.NaN()
		return x.Eq(either(c.flagOn("detect_positive"), inf,
			nothing)).Or(x.Eq(either(c.flagOn("detect_negative"), -inf, nothing)))
	},
	"Clip": clip,
}

// inexact returns x in the type that formulas are computed in: f32 for narrow floats, and f64 for integers.
func inexact(x array) array {
	if x.DType.IsInteger() {
		return x.To(tensor.F64)
	}
	return x.Wide()
}

func primitive(op ir.Op) lowering { return func(c *call) any { return c.in(0).Unary(op) } }

func formula(f func(array) array) lowering {
	return func(c *call) any { return f(inexact(c.in(0))).To(c.in(0).DType) }
}

func special(f func(*ir.Builder, *ir.Value) *ir.Value) lowering {
	return func(c *call) any { return c.in(0).Through(f) }
}

func binary(f func(array, lower.Operand) array) lowering {
	return func(c *call) any { return c.binary(c.in(0), f, c.secondOperand()) }
}

// secondOperand allows for opsets before 7, where an attribute says which axis the second operand starts at.
func (c *call) secondOperand() array {
	x, y := c.in(0), c.in(1)
	if c.version >= 7 || !c.has("axis") || y.Rank() == 0 {
		return y
	}
	rank := x.Rank() - x.Axis(c.int("axis", 0))
	return y.Unsqueeze(ir.Axes(rank, ir.Axes(y.Rank()))...)
}

func folded(f func(array, lower.Operand) array) lowering {
	return func(c *call) any { return c.fold(f) }
}

func (c *call) fold(f func(array, lower.Operand) array) array {
	operands := c.all()
	total := operands[0]
	for _, x := range operands[1:] {
		total = c.binary(total, f, x)
	}
	return total
}

// modulus has the sign of the divisor, even where it is a float's zero.
func modulus(x array, y lower.Operand) array {
	r := x.Mod(y)
	if !x.DType.IsFloat() {
		return r
	}
	return r.Eq(0).Where(x.Like(y).Unary(ir.OpSign).Mul(0), r)
}

func choose(c *call) any {
	p := c.broadcast(c.in(0), c.in(1), c.in(2))
	return p[0].Where(p[1], p[2])
}

func power(c *call) any {
	x, y := c.in(0), c.secondOperand()
	base := either(y.DType.IsFloat(), inexact, array.Wide)(x)
	switch exponent, _ := c.uniform(y); {
	case y.Rank() > x.Rank():
	case exponent == 2:
		return x.Square()
	case exponent == 3:
		return base.Square().Mul(base).To(x.DType)
	}
	return c.binary(base, array.Pow, y.To(base.DType)).To(x.DType)
}

func clip(c *call) any {
	x := c.in(0)
	if c.version < 11 {
		return x.Clamp(c.float("min", -math.MaxFloat32), c.float("max", math.MaxFloat32))
	}
	if low := c.scalar(1); low.Present() {
		x = x.Max(low)
	}
	if high := c.scalar(2); high.Present() {
		x = x.Min(high)
	}
	return x
}
