package simd

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// A Scatter combines rows of width elements of src into dst, one row after
// another. to and from point to an int for each row: the elements at which it starts.
type Scatter func(dst, src, to, from unsafe.Pointer, rows, width int)

// LookupScatter returns the scatter by add, max or min of f32, f64 or i32. For any other it returns nil.
func LookupScatter(isa kernel.ISA, op ir.Op, dtype tensor.DType) Scatter {
	i := slices.Index(scatterKeys, reductionKey{op, dtype})
	if i < 0 {
		return nil
	}
	return tableOf(isa).scatters[i]
}

var scatterKeys = slices.DeleteFunc(slices.Clone(reductionKeys), func(k reductionKey) bool { return k.op == OpDot })

var portableScatters = slices.Concat(scatters[float32](), scatters[float64](), scatters[int32]())

func scatters[T reducible]() (twins []Scatter) {
	for _, join := range []func(x, y T) T{sum[T], greater[T], lesser[T]} {
		twins = append(twins, func(dst, src, to, from unsafe.Pointer, rows, width int) {
			for row := range rows {
				target, source := *at[int](to, row), *at[int](from, row)
				for i := range width {
					*at[T](dst, target+i) = join(*at[T](dst, target+i), *at[T](src, source+i))
				}
			}
		})
	}
	return twins
}
