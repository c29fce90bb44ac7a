// Package pointwise has a loop for every pointwise op on the types that programs
// compute in. It takes the vector loop if there is one, and else plain Go.
//
// Integers compute in 32 or 64 bits, floats in f32 or f64, and complex numbers in
// c64 or c128. Other types have conversions, and little else. Where a loop is
// missing the caller widens: an op on f32 or c64 that has none has one on f64 or c128.
package pointwise

import (
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// Lookup returns the loop for key, or nil. Which loops exist does not depend on isa.
// As with a vector loop, dst may equal an operand whose elements have the same size.
func Lookup(isa kernel.ISA, key simd.Key) kernel.Loop {
	if loop := simd.Lookup(isa, key); loop != nil {
		return kernel.Loop(loop)
	}
	switch {
	case key.Scalars != 0:
		return nil
	case key.Op == ir.OpConvert:
		return conversion(key.Type, key.To)
	}
	switch key.Type {
	case tensor.I32:
		return integer[int32, uint32](key.Op)
	case tensor.I64:
		return integer[int64, uint64](key.Op)
	case tensor.U32:
		return integer[uint32, uint32](key.Op)
	case tensor.U64:
		return integer[uint64, uint64](key.Op)
	case tensor.F64:
		return either(fromParts(key.Op), transcendental(key.Op))
	case tensor.C64:
		return onParts[float32](isa, key)
	case tensor.C128:
		return either(onParts[float64](isa, key), complexTranscendental(key.Op))
	}
	return nil
}

func either(first, second kernel.Loop) kernel.Loop {
	if first != nil {
		return first
	}
	return second
}

type ptr = unsafe.Pointer

// vectors views the result and the first two operands of a loop. Those of a unary op are the same.
func vectors[R, T any](dst, a, b ptr, n int) ([]R, []T, []T) {
	return unsafe.Slice((*R)(dst), n), unsafe.Slice((*T)(a), n), unsafe.Slice((*T)(b), n)
}

// unary and binary make a loop of a function that is worth a call per element.
func unary[R, T any](f func(x T) R) kernel.Loop {
	return func(dst, a, _, _ ptr, n int) {
		out, x, _ := vectors[R, T](dst, a, a, n)
		for i := range out {
			out[i] = f(x[i])
		}
	}
}

func binary[R, T any](f func(x, y T) R) kernel.Loop {
	return func(dst, a, b, _ ptr, n int) {
		out, x, y := vectors[R, T](dst, a, b, n)
		for i := range out {
			out[i] = f(x[i], y[i])
		}
	}
}
