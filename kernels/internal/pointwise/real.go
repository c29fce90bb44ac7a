package pointwise

import (
	"math/bits"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/fmath"
	"github.com/amber/amber/tensor"
)

type (
	signedInt   interface{ int32 | int64 }
	unsignedInt interface{ uint32 | uint64 }
	float       interface{ float32 | float64 }
)

// integer returns the integer loops that have no vector form.
func integer[T signedInt | unsignedInt, U unsignedInt](op ir.Op) kernel.Loop {
	switch op {
	case ir.OpDiv:
		return divide[T]
	case ir.OpRem:
		return remainder[T]
	case ir.OpPow:
		return binary(power[T])
	case ir.OpPopcount:
		return unary(func(x U) U { return U(bits.OnesCount64(uint64(x))) })
	case ir.OpLeadingZeros:
		return unary(func(x U) U { return U(8*int(unsafe.Sizeof(x)) - bits.Len64(uint64(x))) })
	}
	return nil
}

func divide[T signedInt | unsignedInt](dst, a, b, _ ptr, n int) {
	out, x, y := vectors[T, T](dst, a, b, n)
	for i, divisor := range y {
		if divisor == 0 {
			out[i] = ^divisor
		} else {
			out[i] = x[i] / divisor
		}
	}
}

func remainder[T signedInt | unsignedInt](dst, a, b, _ ptr, n int) {
	out, x, y := vectors[T, T](dst, a, b, n)
	for i, divisor := range y {
		if divisor == 0 {
			out[i] = x[i]
		} else {
			out[i] = x[i] % divisor
		}
	}
}

func power[T signedInt | unsignedInt](x, y T) T {
	if y < 0 {
		if x != 1 && x+1 != 0 {
			return 0
		}
		y &= 1
	}
	result := T(1)
	for ; y != 0; x, y = x*x, y>>1 {
		if y&1 != 0 {
			result *= x
		}
	}
	return result
}

func transcendental(op ir.Op) kernel.Loop {
	switch op {
	case ir.OpRem:
		return binary(fmath.Rem)
	case ir.OpAtan2:
		return binary(fmath.Atan2)
	case ir.OpCbrt:
		return unary(fmath.Cbrt)
	}
	return nil
}

// ReducePrecision returns the loop of that op on f32 or f64.
func ReducePrecision(dtype tensor.DType, to ir.ReducePrecision) kernel.Loop {
	if dtype == tensor.F32 {
		return reducePrecision[uint32](ir.ReducePrecision{ExponentBits: 8, MantissaBits: 23}, to)
	}
	return reducePrecision[uint64](ir.ReducePrecision{ExponentBits: 11, MantissaBits: 52}, to)
}

func reducePrecision[U unsignedInt](from, to ir.ReducePrecision) kernel.Loop {
	signBit := U(1) << (from.ExponentBits + from.MantissaBits)
	infinity := signBit - U(1)<<from.MantissaBits
	dropped := U(1)<<max(from.MantissaBits-to.MantissaBits, 0) - 1
	least, limit := U(0), infinity
	if to.ExponentBits < from.ExponentBits {
		bias, reach := U(1)<<(from.ExponentBits-1)-1, U(1)<<(to.ExponentBits-1)-1
		least, limit = (bias-reach+1)<<from.MantissaBits, (bias+reach+1)<<from.MantissaBits
	}
	return unary(func(x U) U {
		size := x &^ signBit
		if size > infinity {
			if to.MantissaBits == 0 {
				return infinity // a NaN needs a bit
			}
			return x
		}
		if size&(dropped+1) != 0 {
			size += dropped & 1 // so that a tie goes up, to even
		}
		switch size = (size + dropped>>1) &^ dropped; {
		case size >= limit:
			size = infinity
		case size < least:
			size = 0
		}
		return x&signBit | size
	})
}
