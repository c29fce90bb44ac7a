package simplify

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// mergeAffine brings a chain of per-channel constants after a product, such as a
// bias and a batch norm, to the form product*scale + shift. The product's kernel
// then puts the scale into its packed weights.
func (b *Builder) mergeAffine(in *ir.Instr) *ir.Value {
	if !b.Fold || len(in.Args) != 2 || in.Args[0].DType != tensor.F32 && in.Args[0].DType != tensor.F64 {
		return nil
	}
	x, c := in.Args[0], in.Args[1]
	if b.isPerChannel(x) && b.isAffine(c) && (in.Op == ir.OpAdd || in.Op == ir.OpMul) {
		return b.emit(in.Op, nil, c, x)
	}
	if !b.isPerChannel(c) || !b.isAffine(x) {
		return nil
	}
	switch inner := x.Def; {
	case in.Op == ir.OpSub:
		return b.emit(ir.OpAdd, nil, x, b.emit(ir.OpNeg, nil, c))
	case (in.Op == ir.OpDiv || in.Op == ir.OpMul && !isProduct(x)) && !b.isModerate(c, in.Op == ir.OpMul):
	case in.Op == ir.OpDiv:
		return b.emit(ir.OpMul, nil, x, b.emit(ir.OpDiv, nil, b.scalar(c.DType, scalar.FromInt(c.DType, 1)), c))
	case in.Op != ir.OpAdd && in.Op != ir.OpMul:
	case inner.Op == in.Op:
		return b.emit(inner.Op, nil, inner.Args[0], b.emit(in.Op, nil, inner.Args[1], c))
	case inner.Op == ir.OpAdd:
		return b.emit(ir.OpAdd, nil, b.emit(in.Op, nil, inner.Args[0], c), b.emit(in.Op, nil, inner.Args[1], c))
	}
	return nil
}

// isAffine reports whether v is a product with constant weights, times a scale, plus a shift; either may be missing.
func (b *Builder) isAffine(v *ir.Value) bool {
	for _, op := range []ir.Op{ir.OpAdd, ir.OpMul} {
		if v.Is(op) && b.isPerChannel(v.Def.Args[1]) {
			v = v.Def.Args[0]
		}
	}
	return isProduct(v) && !b.closed[v] && b.closed[v.Def.Args[1]]
}

func isProduct(v *ir.Value) bool { return v.Is(ir.OpConv) || v.Is(ir.OpDot) }

// isModerate reports whether a per-channel scale can be spread over terms, none of which then overflows
// by itself. (x + y) / 0 is infinite, but x/0 + y/0 may be NaN.
func (b *Builder) isModerate(scale *ir.Value, mayBeZero bool) bool {
	const small, large = 0x1p-32, 0x1p32
	vector := scale.Def.Args[0]
	data := kernel.Bytes(b.Value(vector))
	for i := range vector.Len() {
		x := math.Abs(scalar.Float(vector.DType, scalar.Get(vector.DType, data, i)))
		if moderate := small < x && x < large || x == 0 && mayBeZero; !moderate {
			return false
		}
	}
	return true
}

// isPerChannel reports whether v is a constant vector repeated along the last axis.
func (b *Builder) isPerChannel(v *ir.Value) bool {
	if !b.closed[v] || !v.Is(ir.OpBroadcast) {
		return false
	}
	axes := v.Def.Attrs.(*ir.Broadcast).Axes
	return len(axes) == 1 && axes[0] == v.Rank()-1
}
