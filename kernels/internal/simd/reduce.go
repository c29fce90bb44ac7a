package simd

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// A Reduction reduces rows of n elements to consecutive elements of dst. The rows of a start
// aStride elements apart. Only [OpDot] reads b, and it rounds each product before adding it.
// An empty row gives the op's identity, which for a sum is -0.
//
// Element k joins lane k modulo the lanes of ReductionBytes. Then the upper
// half of the lanes joins the lower half until one is left.
type Reduction func(dst, a, b unsafe.Pointer, rows, n, aStride, bStride int)

// ReductionBytes is the size of the accumulators of a Reduction, on every CPU.
const ReductionBytes = 128

type reductionKey struct {
	op    ir.Op
	dtype tensor.DType
}

// LookupReduction returns the reduction by add, max or min of f32, f64 or i32,
// or by [OpDot] of f32 or f64. For any other it returns nil.
func LookupReduction(isa kernel.ISA, op ir.Op, dtype tensor.DType) Reduction {
	i := slices.Index(reductionKeys, reductionKey{op, dtype})
	if i < 0 {
		return nil
	}
	return tableOf(isa).reductions[i]
}

var reductionKeys = []reductionKey{
	{ir.OpAdd, tensor.F32}, {ir.OpMax, tensor.F32}, {ir.OpMin, tensor.F32}, {OpDot, tensor.F32},
	{ir.OpAdd, tensor.F64}, {ir.OpMax, tensor.F64}, {ir.OpMin, tensor.F64}, {OpDot, tensor.F64},
	{ir.OpAdd, tensor.I32}, {ir.OpMax, tensor.I32}, {ir.OpMin, tensor.I32},
}

var portableReductions = slices.Concat(floatReductions[float32](), floatReductions[float64](), []Reduction{
	reduction[int32](0, sum, false),
	reduction[int32](math.MinInt32, greater, false),
	reduction[int32](math.MaxInt32, lesser, false),
})

func floatReductions[T float32 | float64]() []Reduction {
	minusZero, infinity := T(math.Copysign(0, -1)), T(math.Inf(1))
	return []Reduction{
		reduction(minusZero, sum, false),
		reduction(-infinity, greater, false),
		reduction(infinity, lesser, false),
		reduction(minusZero, sum, true),
	}
}

type reducible interface{ float32 | float64 | int32 }

func sum[T reducible](x, y T) T     { return x + y }
func greater[T reducible](x, y T) T { return max(x, y) }
func lesser[T reducible](x, y T) T  { return min(x, y) }

// reduction returns a portable twin, of the elements of a or of their products with those of b.
func reduction[T reducible](identity T, join func(x, y T) T, products bool) Reduction {
	lanes := ReductionBytes / int(unsafe.Sizeof(identity))
	return func(dst, a, b unsafe.Pointer, rows, n, aStride, bStride int) {
		var acc [ReductionBytes / 4]T
		for row := range rows {
			acc[0] = identity
			for k := range n {
				x := *at[T](a, row*aStride+k)
				if products {
					x = T(x * *at[T](b, row*bStride+k)) //nolint:unconvert // it keeps the product from fusing with the sum
				}
				if k >= lanes {
					x = join(acc[k&(lanes-1)], x)
				}
				acc[k&(lanes-1)] = x
			}
			for live, half := min(n, lanes), lanes/2; half > 0; live, half = min(live, half), half/2 {
				for i := half; i < live; i++ {
					acc[i-half] = join(acc[i-half], acc[i])
				}
			}
			*at[T](dst, row) = acc[0]
		}
	}
}
