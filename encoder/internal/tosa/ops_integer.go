package tosa

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// integerOps are the elementwise ops that can trap on integers.
var integerOps = opTable{
	"add": elementwise(ir.MayTrap, "input1 input2", numbers, "add_v2", func(c *site) array {
		x, y := c.pair()
		return c.add(c.source(0), x, y)
	}),
	"sub": elementwise(ir.MayTrap, "input1 input2", numbers, "sub_v2", func(c *site) array {
		x, y := c.pair()
		return c.sub(c.source(0), x, y)
	}),
	"abs":    elementwise(ir.MayTrap, "input1", numbers, "require and abs", absolute),
	"negate": elementwise(ir.MayTrap, "input1 input1_zp output_zp", numbers, "neg, or sub_v2 and a clamp", negate),
	"intdiv": elementwise(ir.MayTrap, "input1 input2", integers, "require and div", divide),
	"mul":    elementwise(ir.MayTrap, "input1 input2 shift", numbers, "mul, then a rounding shift and require", multiply),

	"logical_left_shift":     elementwise(ir.MayTrap, "input1 input2", integers, "require and shift_left", shifter(ir.OpShiftLeft)),
	"logical_right_shift":    elementwise(ir.MayTrap, "input1 input2", integers, "require and shift_right_logical", shifter(ir.OpShiftRightLogical)),
	"arithmetic_right_shift": elementwise(ir.MayTrap, "input1 input2", integers, "require and shift_right_arithmetic", arithmeticShift),
}

func absolute(c *site) array {
	x := c.args[0]
	if !x.DType.IsSigned() {
		return x.Abs()
	}
	greatest := c.source(0).limits().high
	x = c.restricted("value", x, interval{-greatest, greatest})
	found := c.interval(x)
	return c.bounded(x.Abs().Value, interval{0, max(found.high, -max(found.low, -greatest))})
}

func negate(c *site) array {
	in, out := c.zeroPoint(1, 0), c.zeroPoint(2, 0)
	x, acc := c.args[0], c.source(0)
	if x.DType.IsFloat() {
		return x.Neg()
	}
	if acc.bits < 32 {
		acc = exactly(tensor.I32)
	}
	return c.saturate(c.sub(acc, in.To(acc.dtype), x.To(acc.dtype)), out, c.source(0))
}

func divide(c *site) array {
	x, y := c.pair()
	dividends, divisors, least := c.interval(x), c.interval(y), c.source(0).limits().low
	quotient, shown := x.Div(y), []named{{"dividend", c.args[0]}, {"divisor", c.args[1]}}
	if divisors.low >= 1 {
		return c.bounded(quotient.Value, dividends.union(point(0)))
	}
	if point(0).inside(divisors) || divisors == everything {
		quotient = c.require(quotient, y.Ne(0), "divisor != 0", shown...)
	}
	if least < 0 && dividends.low == least && divisors.high >= -1 {
		quotient = c.require(quotient, x.Ne(least).Or(y.Ne(-1)), "a quotient that fits in "+c.source(0).String(), shown...)
	}
	return quotient
}

func multiply(c *site) array {
	c.typed(2, tensor.I8)
	x, y := c.pair()
	shift, to := c.scalar(2), c.target()
	c.Need(to == c.source(0) || x.DType.IsInteger() && to.dtype.IsInteger() && to.bits > c.source(0).bits,
		"expected a result of %s elements, or of wider integers, found %s", c.source(0), to)
	if x.DType != tensor.I32 || to.dtype != tensor.I32 || isZero(shift) {
		return c.within(wrapped(x.To(to.dtype).Mul(y.To(to.dtype)), to), named{"shift", shift}, point(0))
	}
	shift = c.restricted("shift", shift, interval{0, 63}).To(tensor.I64)
	// Halving last rounds as adding 1 << (shift - 1) first would, and cannot overflow.
	product := x.To(tensor.I64).Mul(y.To(tensor.I64))
	product = product.Binary(ir.OpShiftRightArithmetic, shift.Max(1).Sub(1)).Add(1).Binary(ir.OpShiftRightArithmetic, 1)
	if c.interval(shift).low == 0 {
		product = shift.Eq(0).Where(x.Mul(y).To(tensor.I64), product)
	}
	return c.within(product.To(tensor.I32), named{"(value1 * value2) >> shift", product}, to.limits(),
		named{"value1", c.args[0]}, named{"value2", c.args[1]}, named{"shift", shift})
}

// wrapped drops the bits that an element type lacks although its holder has them.
func wrapped(x array, e element) array {
	spare := e.dtype.Bits() - e.bits
	if spare == 0 {
		return x
	}
	return x.Binary(ir.OpShiftLeft, spare).Binary(ir.OpShiftRightArithmetic, spare)
}

// shiftOperands returns the operands of a shift, broadcast after the amounts are checked.
func (c *site) shiftOperands() (x, amount array) {
	c.expect(c.source(0) == exactly(c.args[0].DType), 0, "of 8, 16, 32 or 64 bits")
	c.args[1] = c.restricted("shift", c.typed(1, c.args[0].DType), interval{0, int64(c.source(0).bits - 1)})
	return c.pair()
}

func shifter(op ir.Op) func(c *site) array {
	return func(c *site) array {
		x, amount := c.shiftOperands()
		return x.Binary(op, amount)
	}
}

func arithmeticShift(c *site) array {
	x, amount := c.shiftOperands()
	result := x.Binary(ir.OpShiftRightArithmetic, amount)
	if !c.flag("round") {
		return result
	}
	// The last bit shifted out. Doubling x first makes it 0 for an amount of 0.
	return result.Add(x.Add(x).Binary(ir.OpShiftRightArithmetic, amount).And(1))
}
