package simd

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/fmath"
	"github.com/amber/amber/tensor"
)

// nearAngle is the greatest magnitude that the generated sine, cosine and tangent reduce accurately.
const nearAngle = 1 << 20

// farFunction returns the op as a function of any angle, or nil if it takes no angle.
func farFunction(op ir.Op) func(float64) float64 {
	switch op {
	case ir.OpSin:
		return fmath.Sin
	case ir.OpCos:
		return fmath.Cos
	case ir.OpTan:
		return fmath.Tan
	}
	return nil
}

// anyAngle returns a loop that uses near for the elements within its range, and far for the others.
func anyAngle[T float32 | float64](isa kernel.ISA, dtype tensor.DType, near Loop, far func(float64) float64) Loop {
	greatest, least := LookupReduction(isa, ir.OpMax, dtype), LookupReduction(isa, ir.OpMin, dtype)
	return func(dst, a, _, _ unsafe.Pointer, n int) {
		if n == 0 {
			return
		}
		// A local would escape through the func value, so dst lends its first element.
		first := *at[T](a, 0)
		extreme := func(reduce Reduction) T {
			reduce(dst, a, nil, 1, n, 0, 0)
			found := *at[T](dst, 0)
			*at[T](dst, 0) = first
			return found
		}
		if extreme(greatest) <= nearAngle && extreme(least) >= -nearAngle {
			near(dst, a, nil, nil, n)
			return
		}
		for i := 0; i < n; i++ {
			start := i
			for i < n && math.Abs(float64(*at[T](a, i))) <= nearAngle {
				i++
			}
			if i > start {
				near(unsafe.Pointer(at[T](dst, start)), unsafe.Pointer(at[T](a, start)), nil, nil, i-start)
			}
			if i < n {
				*at[T](dst, i) = T(far(float64(*at[T](a, i))))
			}
		}
	}
}
