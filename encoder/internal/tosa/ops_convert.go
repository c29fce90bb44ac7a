package tosa

import (
	"fmt"
	"iter"

	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/tensor"
)

var convertOps = opTable{
	"cast":    elementwise(ir.Pure, "input", 0, "convert, after round_even from floats to integers", cast),
	"rescale": elementwise(ir.MayTrap, "input multiplier shift input_zp output_zp", integers, "require, then the composite amber.apply_scale and a clamp", rescale),
	"table":   row(ir.MayTrap, "input1 table", integers, "gather, and for i16 an interpolation", lookUp),
}

func cast(c *site) array {
	x, to := c.args[0], c.target()
	if !x.DType.IsFloat() || !to.dtype.IsInteger() {
		return wrapped(x.To(to.dtype), to)
	}
	return c.saturate(x.Wide().Round().To(to.dtype), c.array(c.Int(to.dtype, 0)), to)
}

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
	c.need(r.to.dtype.IsInteger() && 8 <= r.to.bits && r.to.bits <= 32, "expected a result of 8, 16 or 32-bit integers, found %s", r.to)
	c.need(!r.scale32 || r.from.bits <= 32, "scale32 cannot be used with an input of %s", r.from)
	c.need(r.scale32 || !r.doubleRound, "DOUBLE_ROUND cannot be used without scale32")
	fromUnsigned, toUnsigned := r.from.dtype.IsUnsigned(), r.to.dtype.IsUnsigned()
	c.need(!fromUnsigned || !toUnsigned, "the input and the output cannot both be unsigned")
	c.need(!fromUnsigned && !toUnsigned || max(r.from.bits, r.to.bits) <= 16, "an unsigned rescale takes and gives 8 or 16 bits, found %s to %s", r.from, r.to)
	return r
}

// signedness returns the type that a rescale takes its input or output to have.
func (c *site) signedness(side string, e element) element {
	if !c.flag(side+"_unsigned") && !e.dtype.IsUnsigned() {
		return e
	}
	dtype, ok := unsignedOf[e.bits]
	c.need(ok && e.dtype.IsInteger(), "an unsigned %s has 8 or 16 bits, found %s", side, e)
	return exactly(dtype)
}

// rescaleZeroPoint returns operand i as a scalar of type e.
func (c *site) rescaleZeroPoint(i int, e element) array {
	c.expect(c.args[i].DType.IsInteger() && c.source(i).bits == e.bits, i, "of %d-bit integers", e.bits)
	zero := c.scalar(i)
	if bits, constant := ir.SplatBits(zero.Value); constant {
		zero = c.array(c.Bits(e.dtype, bits))
	}
	switch zero = zero.To(e.dtype); {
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
	attributes := fmt.Sprintf(`{"double_round":%t}`, r.doubleRound)
	result := c.composite("amber.apply_scale", attributes, []array{value, multiplier, shift}, func(args []array) array {
		return c.applyScale(args[0], args[1], args[2], r.doubleRound)
	})
	if r.scale32 {
		result = c.bounded(result.Value, scaledLimits).To(tensor.I32)
	} else {
		result = c.within(result.To(tensor.I32), named{"(value * multiplier) >> shift", result}, i32Limits,
			named{"value", value}, named{"multiplier", multiplier}, named{"shift", shift})
	}
	return c.saturate(result, outZero, r.to).To(c.target().dtype)
}

// belowShift returns the i32 value, after a check that it has fewer bits than are to be shifted out.
func (im *importer) belowShift(value, shift array) array {
	half := int64(1) << max(im.interval(shift).low-1, 0)
	if im.interval(value).inside(interval{-half, half - 1}) {
		return value
	}
	beyond := value.Binary(ir.OpShiftRightArithmetic, shift.To(tensor.I32).Sub(1).Min(31))
	return im.require(value, beyond.Eq(value.Binary(ir.OpShiftRightArithmetic, 31)),
		"-(1 << (shift - 1)) <= value < 1 << (shift - 1)", named{"value", value}, named{"shift", shift})
}

// applyScale returns value * multiplier / 2^shift as an i64, with halves rounded up.
// Double rounding moves that boundary toward zero by 2^30, for a shift over 31.
func (im *importer) applyScale(value, multiplier, shift array, doubleRound bool) array {
	shift = shift.To(tensor.I64)
	round := shift.Like(1).Binary(ir.OpShiftLeft, shift.Sub(1))
	if doubleRound && im.interval(shift).high > 31 {
		nudge := shift.Gt(31).Where(shift.Like(1<<30), 0)
		round = value.Lt(0).Where(round.Sub(nudge), round.Add(nudge))
	}
	return value.To(tensor.I64).Mul(multiplier.To(tensor.I64)).Add(round).Binary(ir.OpShiftRightArithmetic, shift)
}

func lookUp(c *site) array {
	x, table := c.args[0], c.ranked(1, 1)
	size, ok := map[tensor.DType]int{tensor.I8: 256, tensor.I16: 513}[x.DType]
	c.expect(ok, 0, "of i8 or i16 elements")
	c.typed(1, x.DType)
	if table.Shape[0] != size {
		length := c.array(c.SizeValue(table.Dim(0)))
		table = c.restricted("length(table)", length, point(int64(size))).Eq(size).Where(table, 0)
		table = table.Pad(0, ir.Static(0), c.SubSize(ir.Static(size), table.Dim(0)), 0)
	}
	value := x.To(tensor.I32)
	if x.DType == tensor.I8 {
		return table.Take(0, value.Add(128))
	}
	entries := table.To(tensor.I32)
	slopes := entries.Slice(0, ir.Static(1), ir.Static(size)).Sub(entries.Slice(0, ir.Static(0), ir.Static(size-1)))
	if table.Is(ir.OpConstant) {
		c.bounded(slopes.Value, hull(differences(table.Value)))
	}
	index := value.Add(32768).Binary(ir.OpShiftRightArithmetic, 7)
	slope := slopes.Take(0, index)
	slope = c.within(slope, named{"slope", slope}, exactly(tensor.I16).limits(), named{"slope", slope}, named{"value", x})
	return entries.Take(0, index).Binary(ir.OpShiftLeft, 7).Add(slope.Mul(value.And(127)))
}

// differences yields each element of a constant less the one before it.
func differences(constant *ir.Value) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		var previous int64
		for i, n := range elements(constant) {
			if i > 0 && !yield(i-1, n-previous) {
				return
			}
			previous = n
		}
	}
}
