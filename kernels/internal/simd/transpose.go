package simd

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/kernel"
)

// A Transpose sets dst[c*dstStride+r] to src[r*srcStride+c] for every r < rows
// and c < cols. Strides count elements and may be negative; dst and src do not
// overlap. The caller cuts a large matrix into blocks that fit the cache.
type Transpose func(dst, src unsafe.Pointer, rows, cols, dstStride, srcStride int)

// LookupTranspose returns the transpose of elements of 1, 2, 4 or 8 bytes, or else nil.
func LookupTranspose(isa kernel.ISA, size int) Transpose {
	i := slices.Index([]int{1, 2, 4, 8}, size)
	if i < 0 {
		return nil
	}
	t := tableOf(isa)
	if t == &tablePortable {
		return t.transposes[i]
	}
	narrower := kernel.Portable
	if isa == kernel.AVX512 {
		narrower = kernel.AVX2
	}
	side, bySquares, thin := t.bytes/max(size, 4), t.transposes[i], LookupTranspose(narrower, size)
	return func(dst, src unsafe.Pointer, rows, cols, dstStride, srcStride int) {
		if min(rows, cols) >= side {
			bySquares(dst, src, rows, cols, dstStride, srcStride)
		} else {
			thin(dst, src, rows, cols, dstStride, srcStride)
		}
	}
}

var portableTransposes = []Transpose{transpose[uint8], transpose[uint16], transpose[uint32], transpose[uint64]}

func transpose[T any](dst, src unsafe.Pointer, rows, cols, dstStride, srcStride int) {
	for c := range cols {
		for r := range rows {
			*at[T](dst, c*dstStride+r) = *at[T](src, r*srcStride+c)
		}
	}
}
