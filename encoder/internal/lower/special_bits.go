package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// IsInf appends a test for either infinity.
func IsInf(b *ir.Builder, x *ir.Value) *ir.Value { return widened(b, x).isInf().v }

var unsignedOfWidth = map[int]tensor.DType{4: tensor.U4, 8: tensor.U8, 16: tensor.U16, 32: tensor.U32, 64: tensor.U64}

// NextAfter appends the neighbour of x in the direction of y, in their own type.
func NextAfter(b *ir.Builder, x, y *ir.Value) *ir.Value {
	from, toward := widenedPair(b, x, y)
	code, ok := unsignedOfWidth[x.DType.Bits()]
	if !ok {
		b.Failf("expected floats of 4, 8, 16, 32 or 64 bits, found %s", x.Type)
	}
	bits := term{b, x}.as(code)
	rising, zero := from.is(ir.LT, toward), from.is(ir.EQ, 0)
	outward := rising.is(ir.EQ, from.is(ir.GT, 0))
	least := term{b, b.Bits(x.DType, 1)}

	next := bits.sub(1).unless(outward, bits.add(1)).as(x.DType)
	// A type without -0 has NaN in its place, so that step is taken by value.
	next = next.unless(term{b, x}.is(ir.EQ, least.neg()).and(rising), math.Copysign(0, -1))
	next = next.unless(zero, least.neg().unless(rising, least))
	unordered := from.is(ir.NE, from).or(toward.is(ir.NE, toward))
	return next.unless(from.is(ir.EQ, toward), term{b, y}).unless(unordered, math.NaN()).v
}

// MulHigh appends the upper half of the double-width product of two integers.
func MulHigh(b *ir.Builder, x, y *ir.Value) *ir.Value {
	if !x.DType.IsInteger() || x.DType != y.DType {
		b.Failf("expected operands of one integer type, found %s and %s", x.Type, y.Type)
	}
	down := func(t term, bits int) term { return t.binary(ir.OpShiftRightLogical, bits) }
	p, q := term{b, x}.to(tensor.U64), term{b, y}.to(tensor.U64)
	if width := x.DType.Bits(); width < 64 {
		return down(p.mul(q), width).to(x.DType).v
	}
	low := func(t term) term { return t.and(float64(math.MaxUint32)) }
	first := down(p, 32).mul(low(q)).add(down(low(p).mul(low(q)), 32))
	second := low(p).mul(down(q, 32)).add(low(first))
	high := down(p, 32).mul(down(q, 32)).add(down(first, 32)).add(down(second, 32))
	if x.DType.IsSigned() { // a negative factor was read as 2^64 too great
		high = high.sub(down(p, 63).mul(q)).sub(down(q, 63).mul(p))
	}
	return high.to(x.DType).v
}
