package tosa

import (
	"fmt"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var (
	i32Limits = exactly(tensor.I32).limits()
	// scaledLimits holds every result of apply_scale_32 whose REQUIREs are met.
	scaledLimits = interval{-1<<30 - 1, 1<<30 + 1}
	unsignedOf   = map[int]tensor.DType{8: tensor.U8, 16: tensor.U16}
)

// rescaling is what a rescale's attributes and types ask for.
type rescaling struct {
	from, to             element // unsigned if the attributes say so
	scale32, doubleRound bool
}

func (c *site) rescaling() rescaling {
	rounding := c.enum("rounding_mode", "SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND")
	r := rescaling{c.signedness("input", c.source(0)), c.signedness("output", c.target()), c.flag("scale32"), rounding == "DOUBLE_ROUND"}
	c.expect(8 <= r.from.bits && r.from.bits <= 48, 0, "of 8 to 48 bits")
	c.Need(r.to.dtype.IsInteger() && 8 <= r.to.bits && r.to.bits <= 32, "expected a result of 8, 16 or 32-bit integers, found %s", r.to)
	c.Need(!r.scale32 || r.from.bits <= 32, "scale32 cannot be used with an input of %s", r.from)
	c.Need(r.scale32 || !r.doubleRound, "DOUBLE_ROUND cannot be used without scale32")
	if c.legacy { // MLIR did not hold programs to the rest
		return r
	}
	fromUnsigned, toUnsigned := r.from.dtype.IsUnsigned(), r.to.dtype.IsUnsigned()
	c.Need(!fromUnsigned || !toUnsigned, "the input and the output cannot both be unsigned")
	c.Need(!fromUnsigned && !toUnsigned || max(r.from.bits, r.to.bits) <= 16,
		"an unsigned rescale takes and gives 8 or 16 bits, found %s to %s", r.from, r.to)
	return r
}

// signedness returns the type that a rescale takes its input or output to have.
func (c *site) signedness(side string, e element) element {
	if !c.isSet(side+"_unsigned") && !e.dtype.IsUnsigned() {
		return e
	}
	dtype, ok := unsignedOf[e.bits]
	c.Need(ok && e.dtype.IsInteger(), "an unsigned %s has 8 or 16 bits, found %s", side, e)
	return exactly(dtype)
}

// rescaleZeroPoint returns operand i as a scalar of type e.
func (c *site) rescaleZeroPoint(i int, e element) array {
	c.expect(c.args[i].DType.IsInteger() && c.source(i).bits == e.bits, i, "of %d-bit integers", e.bits)
	zero := c.scalar(i)
	if bits, constant := ir.SplatBits(zero.Value); constant {
		zero = c.Array(c.Bits(e.dtype, bits))
	}
	switch zero = zero.To(e.dtype); {
	case c.legacy:
	case e.dtype == tensor.U16:
		c.restrictZeroPoint(i, zero, 32768)
	case e.bits != 8:
		c.restrictZeroPoint(i, zero, 0)
		return zero.Like(0)
	}
	return zero
}

// perChannel returns operand i as a scalar, or as a vector along the input's last axis.
func (c *site) perChannel(i int, dtype tensor.DType) array {
	if c.typed(i, dtype); !c.flag("per_channel") {
		return c.scalar(i)
	}
	c.expect(c.args[0].Rank() > 0, 0, "with a channel axis")
	c.relate(c.ranked(i, 1).Dim(0), ir.EQ, c.args[0].Dim(-1), "expected "+c.name(i)+" of {1} entries, one for each channel, found {0}")
	return c.args[i]
}

func rescale(c *site) array {
	r := c.rescaling()
	wide, factor := tensor.I32, tensor.I16
	if r.from.bits > 32 {
		wide = tensor.I64
	}
	if r.scale32 {
		factor = tensor.I32
	}
	inZero, outZero := c.rescaleZeroPoint(3, r.from), c.rescaleZeroPoint(4, r.to)
	multiplier := c.restricted("multiplier", c.perChannel(1, factor), interval{0, exactly(factor).limits().high})
	shift := c.restricted("shift", c.perChannel(2, tensor.I8), interval{2, 62})
	value := less(c.args[0].To(r.from.dtype), inZero, wide)
	if r.scale32 {
		value = c.belowShift(value, shift)
	}
	round := roundHalfUp
	if r.doubleRound && c.interval(shift).high > 31 {
		round = roundTwice
		if c.interval(value).low >= 0 || c.interval(outZero) == point(r.to.limits().low) { // as after a ReLU: negative values all saturate
			round = roundTwiceUp
		}
	}
	result := c.scaleNarrowly(value, multiplier, shift)
	if !result.Present() {
		result = c.composite("amber.apply_scale", fmt.Sprintf(`{"rounding":%q}`, round), []array{value, multiplier, shift}, func(args []array) array {
			return applyScale(args[0], args[1], args[2], round)
		})
	}
	if r.scale32 {
		result = c.bounded(result.Value, scaledLimits).To(tensor.I32)
	} else {
		result = c.within(result.To(tensor.I32), named{"(value * multiplier) >> shift", result}, i32Limits,
			named{"value", value}, named{"multiplier", multiplier}, named{"shift", shift})
	}
	return c.saturate(result, outZero, r.to).To(c.target().dtype)
}

// belowShift returns the i32 value, after a check that it has fewer bits than are to be shifted out.
func (im *translator) belowShift(value, shift array) array {
	half := int64(1) << max(im.interval(shift).low-1, 0)
	if im.interval(value).inside(interval{-half, half - 1}) {
		return value
	}
	beyond := value.Binary(ir.OpShiftRightArithmetic, shift.To(tensor.I32).Sub(1).Min(31))
	return im.require(value, beyond.Eq(value.Binary(ir.OpShiftRightArithmetic, 31)),
		"-(1 << (shift - 1)) <= value < 1 << (shift - 1)", named{"value", value}, named{"shift", shift})
}

// rounding says how a scaled value is rounded.
type rounding string

const (
	roundHalfUp rounding = "single"
	// For a shift over 31, roundTwice first moves the product away from zero by 2^30, and roundTwiceUp moves it up.
	roundTwice   rounding = "double"
	roundTwiceUp rounding = "double_up"
)

// applyScale returns value * multiplier / 2^shift as an i64.
func applyScale(value, multiplier, shift array, round rounding) array {
	shift = shift.To(tensor.I64)
	addend := shift.Like(1).Binary(ir.OpShiftLeft, shift.Sub(1))
	switch nudge := shift.Gt(31).Where(shift.Like(1<<30), 0); round {
	case roundTwice:
		addend = value.Lt(0).Where(addend.Sub(nudge), addend.Add(nudge))
	case roundTwiceUp:
		addend = addend.Add(nudge)
	}
	return value.To(tensor.I64).Mul(multiplier.To(tensor.I64)).Add(addend).Binary(ir.OpShiftRightArithmetic, shift)
}

// scaleNarrowly is applyScale without leaving i32, for small values, a known multiplier and a known shift of at most 31. If it cannot, its result is absent.
func (im *translator) scaleNarrowly(value, multiplier, shift array) array {
	multiplierBits, constantMultiplier := ir.SplatBits(multiplier.Value)
	shiftBits, constantShift := ir.SplatBits(shift.Value)
	if !constantMultiplier || !constantShift || shiftBits > 31 || value.DType != tensor.I32 {
		return array{}
	}
	m, s := int64(multiplierBits), int64(shiftBits)
	// The scale's whole part needs no rounding, and the rest of it has few bits.
	whole, fraction, half := m>>s, m&(1<<s-1), int64(1)<<(s-1)
	if values := im.interval(value); !values.mul(point(fraction)).add(point(half)).inside(i32Limits) || !values.mul(point(whole+1)).inside(i32Limits) {
		return array{}
	}
	if fraction == 0 {
		return value.Mul(whole)
	}
	rounded := value.Mul(fraction).Add(half).Binary(ir.OpShiftRightArithmetic, s)
	if whole == 0 {
		return rounded
	}
	return value.Mul(whole).Add(rounded)
}
