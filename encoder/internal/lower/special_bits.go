package lower

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// IsInf appends a test for either infinity.
func IsInf(b *ir.Builder, x *ir.Value) *ir.Value { return widened(b, x).isInf().Value }

var unsignedOfWidth = map[int]tensor.DType{4: tensor.U4, 8: tensor.U8, 16: tensor.U16, 32: tensor.U32, 64: tensor.U64}

// NextAfter appends the neighbour of x in the direction of y, in their own type.
func NextAfter(b *ir.Builder, x, y *ir.Value) *ir.Value {
	from, toward := widenedPair(b, x, y)
	code, ok := unsignedOfWidth[x.DType.Bits()]
	if !ok {
		b.Failf("expected floats of 4, 8, 16, 32 or 64 bits, found %s", x.Type)
	}
	bits := Of(b, x).Bitcast(code)
	rising, zero := from.Lt(toward), from.Eq(0)
	outward := rising.Eq(from.Gt(0))
	least := Of(b, b.Bits(x.DType, 1))

	next := bits.Sub(1).unless(outward, bits.Add(1)).Bitcast(x.DType)
	// A type without -0 has NaN in its place, so that step is taken by value.
	next = next.unless(Of(b, x).Eq(least.Neg()).And(rising), math.Copysign(0, -1))
	next = next.unless(zero, least.Neg().unless(rising, least))
	unordered := from.Ne(from).Or(toward.Ne(toward))
	return next.unless(from.Eq(toward), Of(b, y)).unless(unordered, math.NaN()).Value
}

// MulHigh appends the upper half of the double-width product of two integers.
func MulHigh(b *ir.Builder, x, y *ir.Value) *ir.Value {
	if !x.DType.IsInteger() || x.DType != y.DType {
		b.Failf("expected operands of one integer type, found %s and %s", x.Type, y.Type)
	}
	down := func(t Array, bits int) Array { return t.Binary(ir.OpShiftRightLogical, bits) }
	p, q := Of(b, x).To(tensor.U64), Of(b, y).To(tensor.U64)
	if width := x.DType.Bits(); width < 64 {
		return down(p.Mul(q), width).To(x.DType).Value
	}
	low := func(t Array) Array { return t.And(float64(math.MaxUint32)) }
	first := down(p, 32).Mul(low(q)).Add(down(low(p).Mul(low(q)), 32))
	second := low(p).Mul(down(q, 32)).Add(low(first))
	high := down(p, 32).Mul(down(q, 32)).Add(down(first, 32)).Add(down(second, 32))
	if x.DType.IsSigned() { // a negative factor was read as 2^64 too great
		high = high.Sub(down(p, 63).Mul(q)).Sub(down(q, 63).Mul(p))
	}
	return high.To(x.DType).Value
}
