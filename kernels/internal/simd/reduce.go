package simd

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// A Reduction reduces rows of n elements, which start stride elements apart, to
// consecutive elements of dst. Only [OpDot] reads b, which is laid out like a
// and may equal it. An empty row gives the op's identity, which for a sum is -0.
//
// The order depends on n alone. A group is 64 bytes of lanes. While four groups
// of elements remain, they go into four groups of accumulators, which are then
// joined as (0+2)+(1+3). What remains goes into that one group. Finally its upper
// half is joined to its lower half until one lane is left.
type Reduction func(dst, a, b unsafe.Pointer, rows, n, stride int)

const (
	groupBytes = 64
	groups     = 4
)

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

var portableReductions = slices.Concat(floatReductions(FMA32), floatReductions(math.FMA), []Reduction{
	reduction[int32](0, sum, nil),
	reduction[int32](math.MinInt32, greater, nil),
	reduction[int32](math.MaxInt32, lesser, nil),
})

func floatReductions[T float32 | float64](mulAdd func(a, b, acc T) T) []Reduction {
	minusZero, infinity := T(math.Copysign(0, -1)), T(math.Inf(1))
	return []Reduction{
		reduction(minusZero, sum, nil),
		reduction(-infinity, greater, nil),
		reduction(infinity, lesser, nil),
		reduction(minusZero, sum, mulAdd),
	}
}

type reducible interface{ float32 | float64 | int32 }

func sum[T reducible](x, y T) T     { return x + y }
func greater[T reducible](x, y T) T { return max(x, y) }
func lesser[T reducible](x, y T) T  { return min(x, y) }

// reduction returns a portable twin. Elements enter the accumulators through
// mulAdd, or through join if that is nil.
func reduction[T reducible](identity T, join func(x, y T) T, mulAdd func(a, b, acc T) T) Reduction {
	size := int(unsafe.Sizeof(identity))
	lanes := groupBytes / size
	return func(dst, a, b unsafe.Pointer, rows, n, stride int) {
		var acc [groups * groupBytes / 4]T
		for row := range rows {
			next, width := 0, lanes
			if n >= groups*lanes {
				width *= groups
			}
			take := func(end int) {
				for ; next < end; next++ {
					i, lane := row*stride+next, &acc[next&(width-1)]
					if mulAdd != nil {
						*lane = mulAdd(*at[T](a, i), *at[T](b, i), *lane)
					} else {
						*lane = join(*lane, *at[T](a, i))
					}
				}
			}
			halve := func(to int) {
				for ; width > to; width /= 2 {
					for i := range width / 2 {
						acc[i] = join(acc[i], acc[i+width/2])
					}
				}
			}
			for i := range width {
				acc[i] = identity
			}
			take(n - n%width)
			halve(lanes)
			take(n)
			halve(1)
			*at[T](dst, row) = acc[0]
		}
	}
}
