package simplify

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// unchecked turns trapping arithmetic into plain ops, which fuse, and a require.
// It drops a require that constants satisfy. For any other instruction it returns nil.
func (b *Builder) unchecked(in *ir.Instr) *ir.Value {
	switch in.Op {
	case ir.OpAddV2:
		return b.arithmetic(in, ir.OpAdd, "+")
	case ir.OpSubV2:
		return b.arithmetic(in, ir.OpSub, "-")
	case ir.OpRequire:
		condition := in.Args[1]
		if condition.Len() == 0 {
			return in.Args[0]
		}
		if b.Fold && condition.ByteLen() <= alwaysWorthKeeping {
			if known := b.Value(condition); known != nil && bytes.IndexByte(kernel.Bytes(known), 0) < 0 {
				return in.Args[0]
			}
		}
	}
	return nil
}

func (b *Builder) arithmetic(in *ir.Instr, op ir.Op, symbol string) *ir.Value {
	x, y := in.Args[0], in.Args[1]
	result := b.emit(op, nil, x, y)
	if in.Attrs.(*ir.Arithmetic).Overflow == ir.Wrap {
		return result
	}
	// A difference fits exactly when adding y back to it does.
	sum, addend := result, x
	if op == ir.OpSub {
		sum, addend = x, result
	}
	atLeast := &ir.Compare{Direction: ir.GE}
	var fits *ir.Value
	if x.DType.IsSigned() {
		signChanged := b.emit(ir.OpAnd, nil, b.emit(ir.OpXor, nil, sum, addend), b.emit(ir.OpXor, nil, sum, y))
		fits = b.emit(ir.OpCompare, atLeast, signChanged, b.scalar(x.DType, 0))
	} else {
		fits = b.emit(ir.OpCompare, atLeast, sum, y)
	}
	message := fmt.Sprintf("{0} %s {1} does not fit in %s", symbol, x.DType)
	return b.emit(ir.OpRequire, &ir.Require{Message: message}, result, fits, unbroadcast(x), unbroadcast(y))
}

// unbroadcast returns what v repeats, if require can repeat it instead.
func unbroadcast(v *ir.Value) *ir.Value {
	if v.Is(ir.OpBroadcast) {
		if source := v.Def.Args[0]; source.Rank() == 0 || slices.Equal(v.Def.Attrs.(*ir.Broadcast).Axes, ir.Axes(v.Rank())) {
			return source
		}
	}
	return v
}
