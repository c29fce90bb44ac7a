package prepare

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// mergeAffine brings the per-channel constants after a product, such as a batch norm, to the form
// (product + shift) * scale + bias, which the product's kernel finishes in its registers.
//
// It never moves a scale across a shift, nor joins two shifts. Where a shift cancels most
// of the product, as a mean does, either would leave the rounding error in place of the answer.
func mergeAffine(b *builder, in *ir.Instr) *ir.Value {
	if !in.Op.Has(ir.Pointwise) || len(in.Args) != 2 || in.Args[0].DType != tensor.F32 && in.Args[0].DType != tensor.F64 {
		return nil
	}
	x, c := in.Args[0], in.Args[1]
	if b.isPerChannel(x) && b.isAffine(c) && (in.Op == ir.OpAdd || in.Op == ir.OpMul) {
		return b.emit(in.Op, nil, c, x)
	}
	if !b.isPerChannel(c) || !b.isAffine(x) {
		return nil
	}
	switch {
	case in.Op == ir.OpSub:
		return b.emit(ir.OpAdd, nil, x, b.emit(ir.OpNeg, nil, c))
	case in.Op == ir.OpDiv && b.isModerate(c):
		return b.emit(ir.OpMul, nil, x, b.emit(ir.OpDiv, nil, b.scalar(c.DType, scalar.FromInt(c.DType, 1)), c))
	case in.Op == ir.OpMul && x.Is(ir.OpMul) && b.isModerate(c) && b.isModerate(x.Def.Args[1]):
		return b.emit(ir.OpMul, nil, x.Def.Args[0], b.emit(ir.OpMul, nil, x.Def.Args[1], c))
	}
	return nil
}

// isAffine reports whether v is a product with constant weights, with at most a bias and a batch norm applied.
func (b *builder) isAffine(v *ir.Value) bool {
	for _, op := range []ir.Op{ir.OpAdd, ir.OpMul, ir.OpAdd, ir.OpAdd} {
		if v.Is(op) && b.isPerChannel(v.Def.Args[1]) {
			v = v.Def.Args[0]
		}
	}
	return (v.Is(ir.OpConv) || v.Is(ir.OpDot)) && !b.constant[v] && b.constant[v.Def.Args[1]]
}

// isModerate reports whether a per-channel scale can be inverted, or joined to another, without leaving the normal range.
func (b *builder) isModerate(scale *ir.Value) bool {
	const small, large = 0x1p-32, 0x1p32
	vector := scale.Def.Args[0]
	data := b.peek(vector)
	if data == nil {
		return false
	}
	for i := range vector.Len() {
		x := math.Abs(scalar.Float(vector.DType, scalar.Get(vector.DType, data, i)))
		if isNormal := small < x && x < large; !isNormal {
			return false
		}
	}
	return true
}

// isPerChannel reports whether v is a constant vector repeated along the last axis.
func (b *builder) isPerChannel(v *ir.Value) bool {
	if b.KeepConstants || !v.Is(ir.OpBroadcast) || !b.constant[v.Def.Args[0]] {
		return false
	}
	axes := v.Def.Attrs.(*ir.Broadcast).Axes
	return len(axes) == 1 && axes[0] == v.Rank()-1
}
