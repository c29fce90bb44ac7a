package tile

import (
	"math/bits"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// quotient divides integers by a positive literal with shifts and products, which
// unlike division have vector loops. It returns nil if it knows no way.
func (g *graph) quotient(x, y *node) *node {
	dtype := x.dtype
	if !y.isLiteral() || !dtype.IsInteger() || dtype.Size() < 4 || scalar.Int(dtype, y.bits[0]) <= 0 {
		return nil
	}
	divisor := uint64(scalar.Int(dtype, y.bits[0]))
	log := bits.Len64(divisor - 1)
	shift := func(op ir.Op, x *node, by int) *node { return g.apply(op, x, g.integer(x.dtype, int64(by))) }
	timesHigh := func(wide tensor.DType, factor uint64, op ir.Op, by int) *node {
		return shift(op, g.apply(ir.OpMul, g.convert(x, wide), g.literal(wide, element{factor})), by)
	}
	switch sign := shift(ir.OpShiftRightArithmetic, x, dtype.Bits()-1); {
	case divisor == 1<<log && dtype.IsUnsigned():
		return shift(ir.OpShiftRightLogical, x, log)
	case divisor == 1<<log:
		return shift(ir.OpShiftRightArithmetic, g.apply(ir.OpAdd, x, shift(ir.OpShiftRightLogical, sign, dtype.Bits()-log)), log)
	case dtype == tensor.I32:
		floor := timesHigh(tensor.I64, 1<<(31+log)/divisor+1, ir.OpShiftRightArithmetic, 31+log)
		return g.apply(ir.OpSub, g.convert(floor, dtype), sign)
	case dtype == tensor.U32:
		// The reciprocal has 33 bits, of which the top one is added by itself.
		low := timesHigh(tensor.U64, (1<<log-divisor)<<32/divisor+1, ir.OpShiftRightLogical, 32)
		return g.convert(shift(ir.OpShiftRightLogical, g.apply(ir.OpAdd, low, g.convert(x, tensor.U64)), log), dtype)
	}
	return nil
}
