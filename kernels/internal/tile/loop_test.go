package tile

import (
	"fmt"
	"math"
	"math/bits"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

func dtypes(holds func(tensor.DType) bool) (list []tensor.DType) {
	for d := tensor.Bool; d <= tensor.C128; d++ {
		if holds(d) {
			list = append(list, d)
		}
	}
	return list
}

func isReal(d tensor.DType) bool { return !d.IsComplex() }

// samples returns edge cases and random elements of a real type.
func samples(dtype tensor.DType) (elements []uint64) {
	random := rand.New(rand.NewPCG(1, uint64(dtype)))
	for _, x := range []float64{
		0, math.Copysign(0, -1), 1, -1, 2, 3, -3, 0.5, -0.5, 1.5, 2.5, 7, 8, 31, 32, 64, 100, -129, 1e-7, 1e-40, 65520,
		1 << 31, 1 << 32, 1 << 63, 1e30, -1e30, math.Inf(1), math.Inf(-1), math.NaN(),
	} {
		elements = append(elements, scalar.FromFloat(dtype, x))
	}
	for range 12 {
		if dtype.IsInteger() {
			elements = append(elements, scalar.FromInt(dtype, int64(random.Uint64())))
		} else {
			elements = append(elements, scalar.FromFloat(dtype, 3*random.NormFloat64()))
		}
	}
	return elements
}

func pack(dtype tensor.DType, elements []uint64) []byte {
	data := raw.Alloc(len(elements) * dtype.Size())
	for i, e := range elements {
		scalar.Put(dtype, data, i, e)
	}
	return data
}

// pairs returns every pair of samples.
func pairs(dtype tensor.DType) (xs, ys []uint64) {
	list := samples(dtype)
	for _, x := range list {
		for _, y := range list {
			xs, ys = append(xs, x), append(ys, y)
		}
	}
	return xs, ys
}

// resultType asks the op table, and reports whether it allows the operands.
func resultType(op ir.Op, attrs any, operand tensor.DType) (tensor.DType, bool) {
	in := &ir.Instr{Op: op, Attrs: attrs}
	arity, _ := ir.Arity(op.Info().Operands)
	for range arity {
		in.Args = append(in.Args, &ir.Value{Type: ir.TensorOf(operand)})
	}
	types, err := ir.Infer(in)
	if err != nil {
		return 0, false
	}
	return types[0].DType, true
}

// checkLoop compares an op with want on all pairs of samples, unless the type does not have it. Floats may be ulps apart.
func checkLoop(t *testing.T, op ir.Op, attrs any, dtype tensor.DType, ulps uint64, want func(x, y uint64) uint64) {
	t.Helper()
	result, ok := resultType(op, attrs, dtype)
	if !ok {
		return
	}
	xs, ys := pairs(dtype)
	out := raw.Alloc(len(xs) * result.Size())
	Loop(kernel.BestISA(), op, attrs, dtype)(raw.Pointer(out), raw.Pointer(pack(dtype, xs)), raw.Pointer(pack(dtype, ys)), nil, len(xs))
	for i := range xs {
		got, want := scalar.Get(result, out, i), want(xs[i], ys[i])
		if max(got, want)-min(got, want) > ulps && !(math.IsNaN(scalar.Float(result, got)) && math.IsNaN(scalar.Float(result, want))) {
			require.Failf(t, "wrong value", "%s %v of %s %v (%#x), %v (%#x): got %#x, want %#x",
				op, attrs, dtype, scalar.Float(dtype, xs[i]), xs[i], scalar.Float(dtype, ys[i]), ys[i], got, want)
		}
	}
}

func flag(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func TestIntegerOps(t *testing.T) {
	for _, dtype := range dtypes(func(d tensor.DType) bool { return d.IsInteger() }) {
		width := dtype.Bits()
		zeroExtended := func(x int64) uint64 { return uint64(x) << (64 - width) >> (64 - width) }
		less := func(x, y int64) bool { return dtype.IsSigned() && x < y || dtype.IsUnsigned() && uint64(x) < uint64(y) }
		quotient := func(x, y int64) int64 {
			switch {
			case y == 0:
				return -1
			case dtype.IsUnsigned():
				return int64(uint64(x) / uint64(y))
			}
			return x / y
		}
		var power func(x, y int64) int64
		power = func(x, y int64) int64 {
			if less(y, 0) {
				return int64(flag(x == 1 || x == -1)) * power(x, y&1)
			}
			if y == 0 {
				return 1
			}
			return power(x*x, int64(uint64(y)/2)) * [...]int64{1, x}[y&1]
		}
		for op, f := range map[ir.Op]func(x, y int64) int64{
			ir.OpAdd: func(x, y int64) int64 { return x + y },
			ir.OpSub: func(x, y int64) int64 { return x - y },
			ir.OpMul: func(x, y int64) int64 { return x * y },
			ir.OpDiv: quotient,
			ir.OpRem: func(x, y int64) int64 { return x - quotient(x, y)*y },
			ir.OpPow: power,
			ir.OpMax: func(x, y int64) int64 { return [...]int64{x, y}[flag(less(x, y))] },
			ir.OpMin: func(x, y int64) int64 { return [...]int64{y, x}[flag(less(x, y))] },
			ir.OpAnd: func(x, y int64) int64 { return x & y },
			ir.OpOr:  func(x, y int64) int64 { return x | y },
			ir.OpXor: func(x, y int64) int64 { return x ^ y },
			ir.OpNot: func(x, _ int64) int64 { return ^x },
			ir.OpNeg: func(x, _ int64) int64 { return -x },
			ir.OpAbs: func(x, _ int64) int64 { return [...]int64{x, -x}[flag(less(x, 0))] },

			ir.OpSign:                 func(x, _ int64) int64 { return int64(flag(less(0, x)) - flag(less(x, 0))) },
			ir.OpShiftLeft:            func(x, y int64) int64 { return x << zeroExtended(y) },
			ir.OpShiftRightLogical:    func(x, y int64) int64 { return int64(zeroExtended(x) >> zeroExtended(y)) },
			ir.OpShiftRightArithmetic: func(x, y int64) int64 { return x << (64 - width) >> (64 - width) >> zeroExtended(y) },
			ir.OpPopcount:             func(x, _ int64) int64 { return int64(bits.OnesCount64(zeroExtended(x))) },
			ir.OpLeadingZeros:         func(x, _ int64) int64 { return int64(width - bits.Len64(zeroExtended(x))) },
		} {
			checkLoop(t, op, nil, dtype, 0, func(x, y uint64) uint64 {
				return scalar.FromInt(dtype, f(scalar.Int(dtype, x), scalar.Int(dtype, y)))
			})
		}
		checkLoop(t, ir.OpCompare, &ir.Compare{Direction: ir.GT}, dtype, 0, func(x, y uint64) uint64 {
			return flag(less(scalar.Int(dtype, y), scalar.Int(dtype, x)))
		})
	}
}

func TestBooleanOps(t *testing.T) {
	for op, table := range map[ir.Op]uint64{
		ir.OpAdd: 0b1110, ir.OpOr: 0b1110, ir.OpMax: 0b1110, ir.OpMul: 0b1000, ir.OpAnd: 0b1000, ir.OpMin: 0b1000, ir.OpXor: 0b0110, ir.OpNot: 0b0011,
	} {
		checkLoop(t, op, nil, tensor.Bool, 0, func(x, y uint64) uint64 { return table >> (2*x + y) & 1 })
	}
	checkLoop(t, ir.OpCompare, &ir.Compare{Direction: ir.LT}, tensor.Bool, 0, func(x, y uint64) uint64 { return flag(x < y) })
}

func TestFloatOps(t *testing.T) {
	of := func(f func(float64) float64) func(x, _ float64) float64 {
		return func(x, _ float64) float64 { return f(x) }
	}
	type ops = map[ir.Op]func(x, y float64) float64
	exact := ops{
		ir.OpAdd: func(x, y float64) float64 { return x + y }, ir.OpSub: func(x, y float64) float64 { return x - y },
		ir.OpMul: func(x, y float64) float64 { return x * y }, ir.OpDiv: func(x, y float64) float64 { return x / y },
		ir.OpMax: func(x, y float64) float64 { return max(x, y) }, ir.OpMin: func(x, y float64) float64 { return min(x, y) },
		ir.OpRem: math.Mod, ir.OpAbs: of(math.Abs), ir.OpNeg: func(x, _ float64) float64 { return -x },
		ir.OpCeil: of(math.Ceil), ir.OpFloor: of(math.Floor), ir.OpRoundAway: of(math.Round), ir.OpRoundEven: of(math.RoundToEven),
		ir.OpSqrt: of(math.Sqrt), ir.OpReal: func(x, _ float64) float64 { return x }, ir.OpImag: func(_, _ float64) float64 { return 0 },
		ir.OpSign: func(x, _ float64) float64 { return max(-1, min(x*0x1p600, 1)) },
	}
	inexact := ops{
		ir.OpPow: math.Pow, ir.OpAtan2: math.Atan2, ir.OpCbrt: of(math.Cbrt), ir.OpExp: of(math.Exp), ir.OpExpm1: of(math.Expm1),
		ir.OpLog: of(math.Log), ir.OpLog1p: of(math.Log1p), ir.OpTanh: of(math.Tanh), ir.OpErf: of(math.Erf),
		ir.OpSin: of(math.Sin), ir.OpCos: of(math.Cos), ir.OpTan: of(math.Tan),
		ir.OpRsqrt:    func(x, _ float64) float64 { return 1 / math.Sqrt(x) },
		ir.OpLogistic: func(x, _ float64) float64 { return 1 / (1 + math.Exp(-x)) },
	}
	for _, dtype := range dtypes(tensor.DType.IsFloat) {
		ulps := uint64(3)
		if dtype == tensor.F64 {
			ulps = 1 << 10 // package math is the looser one; fmath has the tight tests
		} else if dtype != tensor.F32 {
			ulps = 1
		}
		for ulps, functions := range map[uint64]ops{0: exact, ulps: inexact} {
			for op, f := range functions {
				checkLoop(t, op, nil, dtype, ulps, func(x, y uint64) uint64 {
					want := f(scalar.Float(dtype, x), scalar.Float(dtype, y))
					if dtype != tensor.F64 {
						want = float64(float32(want))
					}
					return scalar.FromFloat(dtype, want)
				})
			}
		}
		checkLoop(t, ir.OpIsFinite, nil, dtype, 0, func(x, _ uint64) uint64 { return flag(math.Abs(scalar.Float(dtype, x)) < math.Inf(1)) })
		checkLoop(t, ir.OpCompare, &ir.Compare{Direction: ir.LE}, dtype, 0, func(x, y uint64) uint64 {
			return flag(scalar.Float(dtype, x) <= scalar.Float(dtype, y))
		})
		checkLoop(t, ir.OpCompare, &ir.Compare{Direction: ir.LT, Total: true}, dtype, 0, func(x, y uint64) uint64 {
			rank := func(bits uint64) int64 {
				r := int64(math.Float64bits(scalar.Float(dtype, bits)))
				return r ^ r>>63&math.MaxInt64
			}
			return flag(rank(x) < rank(y))
		})
	}
}

func TestEveryConversion(t *testing.T) {
	for _, from := range dtypes(isReal) {
		for _, to := range dtypes(isReal) {
			checkLoop(t, ir.OpConvert, &ir.Cast{To: to}, from, 0, func(x, _ uint64) uint64 {
				switch {
				case from.IsFloat():
					return scalar.FromFloat(to, scalar.Float(from, x))
				case to.IsInteger():
					return scalar.FromInt(to, scalar.Int(from, x))
				case to == tensor.F64:
					return math.Float64bits(scalar.Float(from, x))
				}
				return scalar.FromFloat(to, float64(float32(scalar.Float(from, x))))
			})
			checkLoop(t, ir.OpBitcast, &ir.Cast{To: to}, from, 0, func(x, _ uint64) uint64 {
				if to.IsSigned() {
					return scalar.FromInt(to, int64(x))
				}
				return x << (64 - to.Bits()) >> (64 - to.Bits())
			})
		}
	}
}

func TestEveryBF16RoundsToEachFloatOfOneByte(t *testing.T) {
	in, got := make([]uint16, 1<<16), make([]byte, 1<<16)
	for i := range in {
		in[i] = uint16(i)
	}
	for _, to := range dtypes(func(d tensor.DType) bool { return d.IsFloat() && d.Size() == 1 }) {
		Loop(kernel.BestISA(), ir.OpConvert, &ir.Cast{To: to}, tensor.BF16)(raw.Pointer(got), raw.Pointer(in), nil, nil, len(in))
		for i, bits := range got {
			if x := scalar.Float(tensor.BF16, uint64(i)); uint64(bits) != scalar.FromFloat(to, x) {
				t.Fatalf("%g as %s: got %#x, want %#x", x, to, bits, scalar.FromFloat(to, x))
			}
		}
	}
}

func TestReducePrecisionMatchesANarrowType(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.F32, tensor.F64, tensor.BF16} {
		checkLoop(t, ir.OpReducePrecision, &ir.ReducePrecision{ExponentBits: 5, MantissaBits: 2}, dtype, 0, func(x, _ uint64) uint64 {
			rounded := scalar.Float(tensor.F8E5M2, scalar.FromFloat(tensor.F8E5M2, scalar.Float(dtype, x)))
			if math.Abs(rounded) < 0x1p-14 {
				rounded = math.Copysign(0, rounded)
			}
			return scalar.FromFloat(dtype, rounded)
		})
		checkLoop(t, ir.OpReducePrecision, &ir.ReducePrecision{ExponentBits: 11, MantissaBits: 52}, dtype, 0, func(x, _ uint64) uint64 { return x })
	}
}

func TestComplexOps(t *testing.T) {
	x, y := complex(0.75, -1.25), complex(-2, 0.5)
	for _, c := range []struct {
		op    ir.Op
		attrs any
		want  complex128
	}{
		{op: ir.OpAdd, want: x + y}, {op: ir.OpSub, want: x - y}, {op: ir.OpMul, want: x * y}, {op: ir.OpDiv, want: x / y},
		{op: ir.OpPow, want: cmplx.Pow(x, y)}, {op: ir.OpMax, want: x}, {op: ir.OpMin, want: y}, {op: ir.OpNeg, want: -x},
		{op: ir.OpAtan2, want: -1i * cmplx.Log((y+1i*x)/cmplx.Sqrt(x*x+y*y))},
		{op: ir.OpAbs, want: complex(cmplx.Abs(x), 0)}, {op: ir.OpSign, want: x / complex(cmplx.Abs(x), 0)},
		{op: ir.OpReal, want: 0.75}, {op: ir.OpImag, want: -1.25},
		{op: ir.OpSqrt, want: cmplx.Sqrt(x)}, {op: ir.OpRsqrt, want: 1 / cmplx.Sqrt(x)}, {op: ir.OpCbrt, want: cmplx.Pow(x, 1.0/3)},
		{op: ir.OpExp, want: cmplx.Exp(x)}, {op: ir.OpExpm1, want: cmplx.Exp(x) - 1},
		{op: ir.OpLog, want: cmplx.Log(x)}, {op: ir.OpLog1p, want: cmplx.Log(1 + x)},
		{op: ir.OpLogistic, want: 1 / (1 + cmplx.Exp(-x))}, {op: ir.OpTanh, want: cmplx.Tanh(x)},
		{op: ir.OpSin, want: cmplx.Sin(x)}, {op: ir.OpCos, want: cmplx.Cos(x)}, {op: ir.OpTan, want: cmplx.Tan(x)},
		{ir.OpCompare, &ir.Compare{Direction: ir.GT}, 1}, {ir.OpCompare, &ir.Compare{Direction: ir.EQ}, 0},
		{ir.OpConvert, &ir.Cast{To: tensor.F16}, 0.75}, {ir.OpConvert, &ir.Cast{To: tensor.C64}, x}, {ir.OpConvert, &ir.Cast{To: tensor.C128}, x},
	} {
		for _, dtype := range dtypes(tensor.DType.IsComplex) {
			t.Run(fmt.Sprint(c.op, dtype), func(t *testing.T) {
				part := scalar.Part(dtype)
				operand := func(z complex128) []byte {
					return pack(part, []uint64{scalar.FromFloat(part, real(z)), scalar.FromFloat(part, imag(z))})
				}
				result, _ := resultType(c.op, c.attrs, dtype)
				out := raw.Alloc(16)
				Loop(kernel.BestISA(), c.op, c.attrs, dtype)(raw.Pointer(out), raw.Pointer(operand(x)), raw.Pointer(operand(y)), nil, 1)
				for i, want := range []float64{real(c.want), imag(c.want)} {
					require.InDelta(t, want, scalar.Float(scalar.Part(result), scalar.Get(scalar.Part(result), out, i)), 1e-6)
				}
			})
		}
	}
}

func TestSelectCopiesElementsOfEverySize(t *testing.T) {
	for _, dtype := range dtypes(func(tensor.DType) bool { return true }) {
		size := dtype.Size()
		x, y, out := raw.Alloc(2*size), raw.Alloc(2*size), raw.Alloc(2*size)
		x[0], y[2*size-1] = 1, 1
		Loop(kernel.BestISA(), ir.OpSelect, nil, dtype)(raw.Pointer(out), raw.Pointer([]bool{true, false}), raw.Pointer(x), raw.Pointer(y), 2)
		require.Equal(t, append(x[:size:size], y[size:]...), out, dtype)
	}
}
