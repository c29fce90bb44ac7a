package prepare

import (
	"math"
	"math/bits"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// simplifyIntegers shortens the tests and corrections with which NumPy's conditions, // and % are written, and JAX's random counters.
// It may return a scalar that stands for all the result.
func (b *builder) simplifyIntegers(in *ir.Instr) *ir.Value {
	switch in.Op {
	case ir.OpCompare:
		return b.truthOf(in)
	case ir.OpAnd:
		return b.negativeRemainder(in.Args[0], in.Args[1])
	case ir.OpSelect:
		condition, yes, no := in.Args[0], in.Args[1], in.Args[2]
		if condition.Is(ir.OpNot) {
			return b.emit(ir.OpSelect, nil, condition.Def.Args[0], no, yes)
		}
		return b.flooredByPowerOfTwo(condition, yes, no)
	case ir.OpShiftRightLogical, ir.OpConvert:
		return b.halfOfCounter(in)
	}
	return nil
}

// halfOfCounter matches the words of the u64 with which JAX numbers its random bits. If that fits in one, the other is 0.
func (b *builder) halfOfCounter(in *ir.Instr) *ir.Value {
	const deepest = 6 // enough for five axes
	x := in.Args[0]
	if x.DType != tensor.U64 || b.greatestCount(x, deepest) > math.MaxUint32 {
		return nil
	}
	switch {
	case in.Op == ir.OpShiftRightLogical && b.isNumber(in.Args[1], 32):
		return b.number(tensor.U64, 0)
	case in.Results[0].DType != tensor.U32:
	case x.Is(ir.OpIota):
		narrow := *x.Def.Attrs.(*ir.Iota)
		narrow.DType = tensor.U32
		return b.emit(ir.OpIota, &narrow)
	case x.Is(ir.OpAdd) || x.Is(ir.OpMul):
		return b.emit(x.Def.Op, nil, b.convert(x.Def.Args[0], tensor.U32), b.convert(x.Def.Args[1], tensor.U32))
	}
	return nil
}

// greatestCount bounds a sum of multiples of iotas, up to some depth. For anything else it is infinite.
func (b *builder) greatestCount(v *ir.Value, depth int) float64 {
	if n, known := b.integer(v); known {
		return float64(uint64(n))
	}
	switch {
	case depth == 0 || !v.IsStatic():
	case v.Is(ir.OpIota):
		return float64(v.Shape[v.Def.Attrs.(*ir.Iota).Axis])
	case v.Is(ir.OpAdd):
		return b.greatestCount(v.Def.Args[0], depth-1) + b.greatestCount(v.Def.Args[1], depth-1)
	case v.Is(ir.OpMul):
		return max(b.greatestCount(v.Def.Args[0], depth-1), 1) * max(b.greatestCount(v.Def.Args[1], depth-1), 1)
	}
	return math.Inf(1)
}

// isNumber reports whether v is that integer everywhere.
func (b *builder) isNumber(v *ir.Value, n int64) bool {
	if !v.DType.IsInteger() && v.DType != tensor.Bool {
		return false
	}
	found, known := b.integer(v)
	return known && found == n
}

// compared returns x if v compares x with the integer n in that direction, and otherwise nil.
func (b *builder) compared(v *ir.Value, direction ir.Direction, n int64) *ir.Value {
	if !v.Is(ir.OpCompare) || v.Def.Attrs.(*ir.Compare).Direction != direction || !b.isNumber(v.Def.Args[1], n) {
		return nil
	}
	return v.Def.Args[0]
}

// truthOf matches a boolean, perhaps as an integer, that is compared with 0.
func (b *builder) truthOf(in *ir.Instr) *ir.Value {
	x, direction := in.Args[0], in.Attrs.(*ir.Compare).Direction
	if x.Is(ir.OpConvert) && x.Def.Args[0].DType == tensor.Bool {
		x = x.Def.Args[0]
	}
	switch {
	case x.DType != tensor.Bool || !b.isNumber(in.Args[1], 0):
	case direction == ir.NE:
		return x
	case direction == ir.EQ:
		return b.emit(ir.OpNot, nil, x)
	}
	return nil
}

// negativeRemainder matches r < 0 && r != 0, and sign(x) != 1 && r != 0, where r is x rem some number. Both say that r < 0.
func (b *builder) negativeRemainder(first, second *ir.Value) *ir.Value {
	r := b.compared(second, ir.NE, 0)
	if r == nil || !r.Is(ir.OpRem) || !r.DType.IsSigned() {
		return nil
	}
	sign := b.compared(first, ir.NE, 1)
	isOfDividend := sign != nil && sign.Is(ir.OpSign) && sign.Def.Args[0] == r.Def.Args[0]
	if b.compared(first, ir.LT, 0) != r && !isOfDividend {
		return nil
	}
	return b.compare(ir.LT, r, b.number(r.DType, 0))
}

// flooredByPowerOfTwo matches r < 0 ? r + n : r, which is a mask, and r < 0 ? x/n - 1 : x/n, which is a shift.
// In both, r is x rem n.
func (b *builder) flooredByPowerOfTwo(condition, yes, no *ir.Value) *ir.Value {
	r := b.compared(condition, ir.LT, 0)
	if r == nil || !r.Is(ir.OpRem) || !r.DType.IsSigned() || yes.Def == nil || !slices.Contains(yes.Def.Args, no) {
		return nil
	}
	x := r.Def.Args[0]
	n, known := b.integer(r.Def.Args[1])
	if !known || n <= 0 || n > 1<<30 || n&(n-1) != 0 {
		return nil
	}
	isWith := func(v *ir.Value, op ir.Op, first *ir.Value, second int64) bool {
		return v.Is(op) && v.Def.Args[0] == first && b.isNumber(v.Def.Args[1], second)
	}
	switch {
	case no == r && isWith(yes, ir.OpAdd, r, n):
		return b.emit(ir.OpAnd, nil, x, b.number(x.DType, int(n-1)))
	case isWith(no, ir.OpDiv, x, n) && isWith(yes, ir.OpSub, no, 1):
		return b.emit(ir.OpShiftRightArithmetic, nil, x, b.number(x.DType, bits.TrailingZeros64(uint64(n))))
	}
	return nil
}
