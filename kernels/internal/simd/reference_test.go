package simd

import (
	"cmp"
	"math"
	"math/big"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd/formula"
	"github.com/amber/amber/tensor"
)

// reference computes one element of an exact op, without the generator's help.
func reference(k Key, x [3]uint64) uint64 {
	switch {
	case k.Op >= OpFormula:
		return evaluate(formula.All[k.Op-OpFormula].Term, k.Type, x)
	case k.Op == OpFill:
		return x[0]
	case k.Op == ir.OpSelect:
		return choose(x[0] == 1, x[1], x[2])
	case k.Op == ir.OpConvert:
		return converted(k.Type, k.To, x[0])
	case k.Op == OpRoundTo:
		return converted(k.To, k.Type, converted(k.Type, k.To, x[0]))
	case k.Op == OpClamp:
		x[0], x[1] = reference(Key{Op: ir.OpMax, Type: k.Type}, x), x[2]
		return reference(Key{Op: ir.OpMin, Type: k.Type}, x)
	case k.Op == ir.OpComplex:
		return x[0] | x[1]<<32
	case k.Type == tensor.C64:
		return complexReference(k.Op, x[0], x[1])
	case k.Type.IsFloat():
		return floatReference(k, scalar.Float(k.Type, x[0]), scalar.Float(k.Type, x[1]), scalar.Float(k.Type, x[2]))
	case k.Type.IsSigned():
		return integerReference(k, scalar.Int(k.Type, x[0]), scalar.Int(k.Type, x[1]))
	}
	return integerReference(k, x[0], x[1])
}

// evaluate computes a formula by the loop of each of its ops.
func evaluate(t formula.Term, dtype tensor.DType, operands [3]uint64) uint64 {
	switch {
	case t.Operand > 0:
		return operands[t.Operand-1]
	case len(t.Args) == 0:
		return scalar.FromFloat(dtype, t.Number)
	}
	var result uint64
	var args [2]uint64
	for i, arg := range t.Args {
		args[i] = evaluate(arg, dtype, operands)
	}
	if t.Op == formula.Rotate {
		t.Op = OpRotateLeft
	}
	Lookup(kernel.Portable, Key{Op: t.Op, Type: dtype})(unsafe.Pointer(&result), unsafe.Pointer(&args[0]), unsafe.Pointer(&args[1]), nil, 1)
	return result
}

func complexReference(op ir.Op, x, y uint64) uint64 {
	part := func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }
	a, b, c, d := part(x), part(x>>32), part(y), part(y>>32)
	result := map[ir.Op][2]float32{
		ir.OpAbs: {float32(math.Hypot(float64(a), float64(b)))}, ir.OpReal: {a}, ir.OpImag: {b},
		ir.OpAdd: {a + c, b + d}, ir.OpSub: {a - c, b - d}, ir.OpMul: {float32(a*c) - float32(b*d), float32(a*d) + float32(b*c)},
	}[op]
	return uint64(math.Float32bits(result[0])) | uint64(math.Float32bits(result[1]))<<32
}

func converted(from, to tensor.DType, x uint64) uint64 {
	if from.IsFloat() {
		return scalar.FromFloat(to, scalar.Float(from, x))
	}
	return scalar.FromInt(to, scalar.Int(from, x))
}

func holds[T cmp.Ordered](d ir.Direction, a, b T) uint64 {
	return choose[uint64]([...]bool{ir.EQ: a == b, ir.NE: a != b, ir.GE: a >= b, ir.GT: a > b, ir.LE: a <= b, ir.LT: a < b}[d], 1, 0)
}

func floatReference(k Key, a, b, c float64) uint64 {
	round := func(x float64) float64 { return scalar.Float(k.Type, scalar.FromFloat(k.Type, x)) }
	switch k.Op {
	case ir.OpCompare:
		return holds(k.Direction, a, b)
	case ir.OpIsFinite:
		return holds(ir.LE, math.Abs(a), math.MaxFloat64)
	case OpMulAdd, OpMulSub, OpNegMulAdd:
		return scalar.FromFloat(k.Type, exactFMA(k.Type, choose(k.Op == OpNegMulAdd, -a, a), b, choose(k.Op == OpMulSub, -c, c)))
	}
	return scalar.FromFloat(k.Type, map[ir.Op]float64{
		ir.OpAdd: a + b, ir.OpSub: a - b, ir.OpMul: a * b, ir.OpDiv: a / b, ir.OpMax: max(a, b), ir.OpMin: min(a, b),
		ir.OpNeg: -a, ir.OpAbs: math.Abs(a), ir.OpSign: choose(a < 0, -1, choose(a > 0, 1, a)),
		ir.OpSqrt: math.Sqrt(a), ir.OpRsqrt: 1 / round(math.Sqrt(a)),
		ir.OpFloor: math.Floor(a), ir.OpCeil: math.Ceil(a), ir.OpRoundEven: math.RoundToEven(a), ir.OpRoundAway: math.Round(a),
	}[k.Op])
}

func exactFMA(dtype tensor.DType, a, b, c float64) float64 {
	wide := math.FMA(a, b, c)
	if dtype == tensor.F64 || math.IsNaN(wide) || math.IsInf(wide, 0) || wide == 0 {
		return wide
	}
	exact := new(big.Float).SetPrec(1000).SetFloat64(a * b)
	narrow, _ := exact.Add(exact, big.NewFloat(c)).Float32()
	return float64(narrow)
}

func integerReference[T int64 | uint64](k Key, a, b T) uint64 {
	if k.Op == ir.OpCompare {
		return holds(k.Direction, a, b)
	}
	width := uint64(k.Type.Bits())
	mask := uint64(math.MaxUint64) >> (64 - width)
	bits, count := uint64(a)&mask, uint64(b)&mask
	return mask & uint64(map[ir.Op]T{
		ir.OpAdd: a + b, ir.OpSub: a - b, ir.OpMul: a * b, ir.OpMax: max(a, b), ir.OpMin: min(a, b),
		ir.OpAnd: a & b, ir.OpOr: a | b, ir.OpXor: a ^ b, ir.OpNot: ^a, ir.OpNeg: -a, ir.OpAbs: max(a, -a),
		ir.OpShiftLeft:            a << count,
		ir.OpShiftRightLogical:    T(bits >> count),
		ir.OpShiftRightArithmetic: T(int64(bits<<(64-width)) >> (64 - width) >> count),
		OpRotateLeft:              T(bits<<(count%width) | bits>>(width-count%width)),
	}[k.Op])
}
