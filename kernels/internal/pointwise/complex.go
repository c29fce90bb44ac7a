package pointwise

import (
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/fmath"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/kernels/internal/strided"
)

// parts is a complex number. Go's own product may be fused, and its parts are out of a generic's reach.
type parts[T float] struct{ re, im T }

func (x parts[T]) less(y parts[T]) bool { return x.re < y.re || x.re == y.re && x.im < y.im }
func (x parts[T]) isNaN() bool          { return x != x }

func fromParts(op ir.Op) kernel.Loop {
	if op != ir.OpComplex {
		return nil
	}
	return func(dst, a, b, _ ptr, n int) {
		out, re, im := vectors[complex128, float64](dst, a, b, n)
		for i := range out {
			out[i] = complex(re[i], im[i])
		}
	}
}

// onParts returns the loops that round at most once in each real operation.
func onParts[T float](isa kernel.ISA, key simd.Key) kernel.Loop {
	switch key.Op {
	case ir.OpAdd, ir.OpSub, ir.OpNeg:
		key.Type = scalar.Part(key.Type)
		loop := simd.Lookup(isa, key)
		return func(dst, a, b, c ptr, n int) { loop(dst, a, b, c, 2*n) }
	case ir.OpMul:
		return multiply // c64 has a vector loop
	case ir.OpSelect:
		return choose[parts[T]]
	case ir.OpReal, ir.OpImag:
		size := int(unsafe.Sizeof(T(0)))
		offset, everyOther := int(key.Op-ir.OpReal)*size, strided.NewBlock(isa, size, [2]int{0, 1}, [2]int{0, 2})
		return func(dst, a, _, _ ptr, n int) { everyOther(dst, unsafe.Add(a, offset), 1, n) }
	case ir.OpMax, ir.OpMin:
		lesser := key.Op == ir.OpMin
		return binary(func(x, y parts[T]) parts[T] {
			if x.isNaN() || !y.isNaN() && x.less(y) == lesser {
				return x
			}
			return y
		})
	case ir.OpCompare:
		return binary(func(x, y parts[T]) bool {
			equal, less, greater := x == y, x.less(y), y.less(x)
			return [...]bool{ir.EQ: equal, ir.NE: !equal, ir.GE: greater || equal, ir.GT: greater, ir.LE: less || equal, ir.LT: less}[key.Direction]
		})
	}
	return nil
}

func multiply(dst, a, b, _ ptr, n int) {
	out, left, right := vectors[parts[float64], parts[float64]](dst, a, b, n)
	for i, x := range left {
		y := right[i]
		out[i] = parts[float64]{float64(x.re*y.re) - float64(x.im*y.im), float64(x.re*y.im) + float64(x.im*y.re)} // the conversions keep Go from fusing
	}
}

func choose[T any](dst, a, b, c ptr, n int) {
	out, x, y := vectors[T, T](dst, b, c, n)
	for i, holds := range unsafe.Slice((*bool)(a), n) {
		if holds {
			out[i] = x[i]
		} else {
			out[i] = y[i]
		}
	}
}

var complexFunctions = map[ir.Op]func(complex128) complex128{
	ir.OpSign: fmath.ComplexSign, ir.OpSqrt: fmath.ComplexSqrt, ir.OpRsqrt: fmath.ComplexRsqrt, ir.OpCbrt: fmath.ComplexCbrt,
	ir.OpExp: fmath.ComplexExp, ir.OpExpm1: fmath.ComplexExpm1, ir.OpLog: fmath.ComplexLog, ir.OpLog1p: fmath.ComplexLog1p,
	ir.OpLogistic: fmath.ComplexLogistic, ir.OpTanh: fmath.ComplexTanh,
	ir.OpSin: fmath.ComplexSin, ir.OpCos: fmath.ComplexCos, ir.OpTan: fmath.ComplexTan,
}

func complexTranscendental(op ir.Op) kernel.Loop {
	switch op {
	case ir.OpAbs:
		return unary(fmath.ComplexAbs)
	case ir.OpDiv:
		return binary(fmath.ComplexDiv)
	case ir.OpPow:
		return binary(fmath.ComplexPow)
	case ir.OpAtan2:
		return binary(fmath.ComplexAtan2)
	}
	if f := complexFunctions[op]; f != nil {
		return unary(f)
	}
	return nil
}
