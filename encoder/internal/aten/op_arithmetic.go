package aten

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

var inf = math.Inf(1)

var arithmeticOps = table{
	"add":                           scaled(array.Add),
	"sub subtract":                  scaled(array.Sub),
	"rsub":                          func(c *call) any { x, y := c.pair(booleans); return y.Sub(c.timesAlpha(x)) },
	"mul multiply":                  func(c *call) any { x, y := c.scaling(booleans); return x.Mul(y) },
	"div divide":                    func(c *call) any { return c.divide(c.text("rounding_mode")) },
	"true_divide":                   func(c *call) any { return c.divide("") },
	"floor_divide":                  func(c *call) any { return c.divide("floor") },
	"remainder":                     func(c *call) any { x, y := c.dividing(c.pair(integers)); return x.Mod(y) },
	"fmod":                          func(c *call) any { x, y := c.dividing(c.pair(integers)); return x.Rem(y) },
	"pow":                           power,
	"float_power":                   func(c *call) any { return c.typed(c.args[0], c.dtype()).Pow(c.typed(c.args[1], c.dtype())) },
	"maximum":                       binary(booleans, array.Max),
	"minimum":                       binary(booleans, array.Min),
	"fmax":                          ignoringNaN(ir.OpMax),
	"fmin":                          ignoringNaN(ir.OpMin),
	"atan2 arctan2":                 binary(floats, primitive(ir.OpAtan2)),
	"complex":                       binary(floats, primitive(ir.OpComplex)),
	"gcd":                           func(c *call) any { return c.gcd(c.pair(booleans)) },
	"lcm":                           func(c *call) any { x, y := c.pair(booleans); return x.Div(c.gcd(x, y).Max(1)).Mul(y).Abs() },
	"neg negative":                  unary(booleans, array.Neg),
	"abs absolute":                  unary(booleans, array.Abs),
	"square":                        unary(integers, array.Square),
	"sign sgn":                      unary(booleans, sign),
	"signbit":                       unary(booleans, signBit),
	"ceil":                          onFloats(array.Ceil),
	"floor":                         onFloats(array.Floor),
	"trunc fix":                     onFloats(array.Trunc),
	"frac":                          unary(floats, func(x array) array { return x.Sub(x.Trunc()) }),
	"round special_round":           round,
	"clamp clip":                    clamp,
	"clamp_min":                     clamp,
	"clamp_max":                     clamp,
	"nan_to_num":                    nanToNum,
	"lerp":                          lerp,
	"addcmul":                       accumulating(booleans, array.Mul),
	"addcdiv":                       accumulating(floats, array.Div),
	"where":                         where,
	"masked_fill":                   func(c *call) any { x := c.self(); return c.tensor("mask").To(tensor.Bool).Where(c.like(x, "value"), x) },
	"eq":                            comparison(ir.EQ),
	"ne not_equal":                  comparison(ir.NE),
	"lt less":                       comparison(ir.LT),
	"le less_equal":                 comparison(ir.LE),
	"gt greater":                    comparison(ir.GT),
	"ge greater_equal":              comparison(ir.GE),
	"isclose":                       isClose,
	"isnan":                         unary(booleans, array.IsNaN),
	"isinf":                         unary(booleans, isInf),
	"isfinite":                      unary(booleans, func(x array) array { return isInf(x).Or(x.IsNaN()).Not() }),
	"isposinf":                      unary(floats, func(x array) array { return x.Eq(inf) }),
	"isneginf":                      unary(floats, func(x array) array { return x.Eq(-inf) }),
	"isreal":                        unary(floats, func(x array) array { return x.Imag().Eq(0) }),
	"logical_not":                   func(c *call) any { return c.self().To(tensor.Bool).Not() },
	"logical_and":                   logical(ir.OpAnd),
	"logical_or":                    logical(ir.OpOr),
	"logical_xor":                   logical(ir.OpXor),
	"bitwise_not":                   unary(booleans, array.Not),
	"bitwise_and __and__":           binary(booleans, array.And),
	"bitwise_or __or__":             binary(booleans, array.Or),
	"bitwise_xor __xor__":           binary(booleans, array.Xor),
	"bitwise_left_shift __lshift__": binary(booleans, primitive(ir.OpShiftLeft)),
	"bitwise_right_shift __rshift__": func(c *call) any {
		x, y := c.pair(booleans)
		if x.DType.IsUnsigned() {
			return x.Binary(ir.OpShiftRightLogical, y)
		}
		return x.Binary(ir.OpShiftRightArithmetic, y)
	},
	"copysign":  func(c *call) any { x, y := c.pair(floats); return signBit(y).Where(x.Abs().Neg(), x.Abs()) },
	"heaviside": func(c *call) any { x, y := c.pair(booleans); return x.Eq(0).Where(y, x.Gt(0).To(x.DType)) },
}

// pair returns the first two arguments, promoted.
func (c *call) pair(least category) (x, y array) {
	operands := c.operands(least, c.args[0], c.args[1])
	return operands[0], operands[1]
}

func unary(least category, f func(array) array) lowering {
	return func(c *call) any { return f(c.operands(least, c.args[0])[0]) }
}

func binary(least category, f func(array, lower.Operand) array) lowering {
	return func(c *call) any { return f(c.pair(least)) }
}

// onFloats is unary for a function that leaves integers as they are.
func onFloats(f func(array) array) lowering {
	return unary(booleans, func(x array) array {
		if !x.DType.IsFloat() {
			return x
		}
		return f(x)
	})
}

// times multiplies x by an argument that is usually 1.
func (c *call) times(x array, factor string) array {
	if !c.has(factor) || c.is(factor, 1) {
		return x
	}
	return x.Mul(c.like(x, factor))
}

// timesAlpha is times for a sum or a difference, whose alpha is rounded as the operands are.
func (c *call) timesAlpha(x array) array {
	if !c.has("alpha") || c.is("alpha", 1) {
		return x
	}
	return x.Mul(c.widened(c.arg("alpha"), c.commonType(c.args[:2]...)))
}

func scaled(f func(array, lower.Operand) array) lowering {
	return func(c *call) any {
		x, y := c.pair(booleans)
		return f(x, c.timesAlpha(y))
	}
}

func accumulating(least category, f func(array, lower.Operand) array) lowering {
	return func(c *call) any {
		p := c.operands(least, c.args[:3]...)
		return p[0].Add(f(c.times(p[1], "value"), p[2]))
	}
}

func comparison(direction ir.Direction) lowering {
	return func(c *call) any {
		common := c.commonType(c.args[:2]...)
		return c.typed(c.args[0], common).Compare(direction, c.typed(c.args[1], common))
	}
}

func logical(op ir.Op) lowering {
	return func(c *call) any { return c.typed(c.args[0], tensor.Bool).Binary(op, c.typed(c.args[1], tensor.Bool)) }
}

func ignoringNaN(op ir.Op) lowering {
	return func(c *call) any {
		x, y := c.pair(booleans)
		return x.IsNaN().Where(y, y.IsNaN().Where(x, x.Binary(op, y)))
	}
}

// dividing returns the operands of a division, and traps on an integer divisor of zero.
func (c *call) dividing(x, y array) (array, array) {
	divisor, known := c.args[1].(int64)
	wrapsToZero := divisor<<(64-min(y.DType.Bits(), 64)) == 0
	if y.DType.IsInteger() && (!known || wrapsToZero) {
		c.require(y.Ne(0), "integer division by zero")
	}
	return x, y
}

func (c *call) divide(rounding string) array {
	if rounding == "" {
		x, y := c.scaling(floats)
		return x.Div(y)
	}
	x, y := c.dividing(c.scaling(integers))
	// Unless the divisor is one number, PyTorch rounds each step to a narrow type.
	divisor, isTensor := c.args[1].(*alias)
	common := c.commonType(c.args[:2]...)
	stepwise := isTensor && wide(common) != common && !divisor.isOneNumber()
	if stepwise {
		x, y = x.To(common), y.To(common)
	}
	switch {
	case rounding == "floor":
		return x.FloorDiv(y)
	case rounding != "trunc":
		c.Failf(`rounding_mode: expected "floor" or "trunc", found %.40q`, rounding)
	case x.DType.IsFloat():
		return x.Div(y).Trunc()
	}
	return x.Div(y)
}

func power(c *call) any {
	x, y := c.pair(integers)
	if exponent, known := realNumber(c.args[1]); known && (x.DType.IsFloat() || x.DType.IsComplex() || exponent <= 3) {
		return raise(x, rounded(exponent, c.commonType(c.args[:2]...)))
	}
	return x.Pow(y)
}

// raise has PyTorch's short cuts for small exponents, which differ from pow at -0 and -inf.
func raise(x array, exponent float64) array {
	switch exponent {
	case 1:
		return x
	case 2:
		return x.Square()
	case 3:
		return x.Square().Mul(x)
	case 0.5:
		return x.Sqrt()
	case -0.5:
		return x.Rsqrt()
	case -1:
		return x.Reciprocal()
	case -2:
		return x.Square().Reciprocal()
	}
	return x.Pow(exponent)
}

// gcd is Euclid's algorithm, run until every element is done.
func (c *call) gcd(x, y array) array {
	return lower.While(lower.Broadcast(x.Abs(), y.Abs()),
		func(p []array) array { return p[1].Ne(0).ReduceAll(ir.OpOr) },
		func(p []array) []array {
			done := p[1].Eq(0)
			return []array{done.Where(p[0], p[1]), done.Where(0, p[0].Rem(p[1]))}
		})[0]
}

func sign(x array) array {
	switch {
	case x.DType == tensor.Bool:
		return x
	case x.DType.IsFloat():
		return x.Gt(0).To(x.DType).Sub(x.Lt(0).To(x.DType))
	}
	return x.Unary(ir.OpSign)
}

func signBit(x array) array {
	switch x.DType {
	case tensor.F32:
		x.Value = x.B.Bitcast(x.Value, tensor.I32)
	case tensor.F64:
		x.Value = x.B.Bitcast(x.Value, tensor.I64)
	}
	return x.Lt(0)
}

func isInf(x array) array {
	switch {
	case x.DType.IsComplex():
		return isInf(x.Real()).Or(isInf(x.Imag()))
	case x.DType.IsFloat():
		return x.Abs().Eq(inf)
	}
	return x.Ne(x)
}

func round(c *call) any {
	x := c.self().Wide()
	switch decimals := c.floatOr("decimals", 0); {
	case !x.DType.IsFloat():
		return x
	case decimals > 0:
		return x.Mul(math.Pow10(int(decimals))).Round().Div(math.Pow10(int(decimals)))
	case decimals < 0:
		return x.Div(math.Pow10(int(-decimals))).Round().Mul(math.Pow10(int(-decimals)))
	}
	return x.Round()
}

func clamp(c *call) any {
	p := c.operands(booleans, c.args[0], c.arg("min"), c.arg("max"))
	x := p[0]
	if p[1].Present() {
		x = x.Max(p[1])
	}
	if p[2].Present() {
		x = x.Min(p[2])
	}
	return x
}

func nanToNum(c *call) any {
	x := c.self()
	if categoryOf(x.DType) < floats {
		return x
	}
	largest := lower.Largest(scalar.Part(x.DType))
	replace := func(x array) array {
		x = x.Eq(inf).Where(c.floatOr("posinf", largest), x.Eq(-inf).Where(c.floatOr("neginf", -largest), x))
		return x.IsNaN().Where(c.floatOr("nan", 0), x)
	}
	if x.DType.IsComplex() {
		return replace(x.Real()).Binary(ir.OpComplex, replace(x.Imag()))
	}
	return replace(x)
}

func lerp(c *call) any {
	p := c.operands(floats, c.args[:3]...)
	if _, isTensor := c.args[2].(*alias); !isTensor { // a number is not rounded to a narrow type
		p[2] = c.typed(c.args[2], p[0].DType)
	}
	return interpolate(p[0], p[1], p[2])
}

// interpolate starts from the nearer end, so that it reaches both exactly.
func interpolate(start, end, weight array) array {
	span := end.Sub(start)
	return weight.Abs().Lt(0.5).Where(start.Add(weight.Mul(span)), end.Sub(span.Mul(weight.From(1))))
}

func where(c *call) any {
	if len(c.args) == 1 {
		return c.nonzero(c.self())
	}
	common := c.commonType(c.args[1:3]...)
	return c.self().To(tensor.Bool).Where(c.typed(c.args[1], common), c.typed(c.args[2], common))
}

func isClose(c *call) any {
	x, y := c.pair(floats)
	distance := x.Sub(y).Abs()
	near := distance.Le(y.Abs().Mul(c.float("rtol")).Add(c.float("atol"))).And(distance.Unary(ir.OpIsFinite)).Or(x.Eq(y))
	if c.flag("equal_nan") {
		return near.Or(x.IsNaN().And(y.IsNaN()))
	}
	return near
}
