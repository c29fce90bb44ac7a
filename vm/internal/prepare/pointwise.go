package prepare

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

func simplifyPointwise(b *builder, in *ir.Instr) *ir.Value {
	if !in.Op.Has(ir.Pointwise) {
		return nil
	}
	result := in.Results[0].Type
	args := slices.Clone(in.Args)
	for i, arg := range args {
		if arg.Is(ir.OpBroadcast) && arg.Def.Args[0].Rank() == 0 {
			args[i] = arg.Def.Args[0]
		}
	}
	if !slices.Equal(args, in.Args) {
		return b.filled(b.again(in, in.Attrs, args...), result.Shape)
	}
	if v := b.identity(in, result); v != nil {
		return b.filled(v, result.Shape)
	}
	if v := b.logistic(in); v != nil {
		return v
	}
	if v := b.simplifyIntegers(in); v != nil {
		return b.filled(v, result.Shape)
	}
	return b.beforeBroadcast(in)
}

// identity applies the rules that are exact for every value, signed zeros included.
func (b *builder) identity(in *ir.Instr, result ir.Type) *ir.Value {
	x := in.Args[0]
	switch in.Op {
	case ir.OpConvert, ir.OpBitcast:
		if x.DType == result.DType {
			return x
		}
	case ir.OpSelect:
		if condition, ok := b.literal(x); ok {
			return in.Args[2-condition&1]
		}
		if in.Args[1] == in.Args[2] {
			return in.Args[1]
		}
	}
	if len(in.Args) != 2 || x.DType != result.DType {
		return nil
	}
	y := in.Args[1]
	switch {
	case in.Op == ir.OpAdd && y.Is(ir.OpNeg):
		return b.emit(ir.OpSub, nil, x, y.Def.Args[0])
	case in.Op == ir.OpAdd && x.Is(ir.OpNeg):
		return b.emit(ir.OpSub, nil, y, x.Def.Args[0])
	}
	if bits, ok := b.literal(y); ok {
		if isNeutral(in.Op, y.DType, bits, true) {
			return x
		}
		if in.Op == ir.OpDiv && (y.DType == tensor.F32 || y.DType == tensor.F64) {
			if fraction, exponent := math.Frexp(scalar.Float(y.DType, bits)); math.Abs(fraction) == 0.5 && -100 < exponent && exponent < 100 {
				return b.emit(ir.OpMul, nil, x, b.scalar(y.DType, scalar.FromFloat(y.DType, 1/scalar.Float(y.DType, bits))))
			}
		}
	}
	if bits, ok := b.literal(x); ok && isNeutral(in.Op, x.DType, bits, false) {
		return y
	}
	return nil
}

// logistic recognizes 1 / (1 + exp(-x)), which is how JAX exports it.
func (b *builder) logistic(in *ir.Instr) *ir.Value {
	isOne := func(v *ir.Value) bool {
		bits, ok := b.literal(v)
		return ok && (v.DType == tensor.F32 || v.DType == tensor.F64) && scalar.Float(v.DType, bits) == 1
	}
	if in.Op != ir.OpDiv || !isOne(in.Args[0]) || !in.Args[1].Is(ir.OpAdd) {
		return nil
	}
	terms := in.Args[1].Def.Args
	for i, power := range terms {
		if isOne(terms[1-i]) && power.Is(ir.OpExp) && power.Def.Args[0].Is(ir.OpNeg) {
			return b.emit(ir.OpLogistic, nil, power.Def.Args[0].Def.Args[0])
		}
	}
	return nil
}

// literal returns the bits of a constant scalar, unless constants are to be kept.
func (b *builder) literal(v *ir.Value) (bits uint64, ok bool) {
	if b.KeepConstants {
		return 0, false
	}
	return ir.SplatBits(v)
}

// isNeutral reports whether op returns its other operand, given these bits on the right or the left.
func isNeutral(op ir.Op, dtype tensor.DType, bits uint64, onRight bool) bool {
	value := scalar.Float(dtype, bits)
	switch op {
	case ir.OpAdd:
		return value == 0 && (!dtype.IsFloat() || math.Signbit(value))
	case ir.OpSub, ir.OpShiftLeft, ir.OpShiftRightArithmetic, ir.OpShiftRightLogical:
		return onRight && value == 0 && !math.Signbit(value)
	case ir.OpOr, ir.OpXor:
		return value == 0
	case ir.OpAnd:
		return dtype == tensor.Bool && value == 1
	case ir.OpMul:
		return value == 1
	case ir.OpDiv, ir.OpPow:
		return onRight && value == 1
	case ir.OpMax:
		return math.IsInf(value, -1)
	case ir.OpMin:
		return math.IsInf(value, 1)
	}
	return false
}

// beforeBroadcast computes on the small operands, if all are broadcast alike.
func (b *builder) beforeBroadcast(in *ir.Instr) *ir.Value {
	var shared *ir.Broadcast
	args := slices.Clone(in.Args)
	for i, arg := range args {
		if arg.Rank() == 0 {
			continue
		}
		if !arg.Is(ir.OpBroadcast) {
			return nil
		}
		a := arg.Def.Attrs.(*ir.Broadcast)
		if shared != nil && !slices.Equal(a.Axes, shared.Axes) {
			return nil
		}
		shared, args[i] = a, arg.Def.Args[0]
	}
	if shared == nil {
		return nil
	}
	return b.emit(ir.OpBroadcast, shared, b.again(in, in.Attrs, args...))
}
