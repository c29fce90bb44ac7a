package simd

import (
	"unsafe"

	"github.com/amber/amber/internal/kernel"
)

// A Transpose sets dst[c*dstStride+r] to src[r*srcStride+c] for every r < rows
// and c < cols. Strides count elements and may be negative; dst and src do not
// overlap. The caller cuts a large matrix into blocks that fit the cache.
type Transpose func(dst, src unsafe.Pointer, rows, cols, dstStride, srcStride int)

// LookupTranspose returns the transpose of elements of 1, 2, 4 or 8 bytes, or else nil.
func LookupTranspose(isa kernel.ISA, size int) Transpose {
	return portableTransposes[size]
}

var portableTransposes = map[int]Transpose{
	1: transpose[uint8], 2: transpose[uint16], 4: transpose[uint32], 8: transpose[uint64],
}

func transpose[T any](dst, src unsafe.Pointer, rows, cols, dstStride, srcStride int) {
	for c := range cols {
		for r := range rows {
			*at[T](dst, c*dstStride+r) = *at[T](src, r*srcStride+c)
		}
	}
}
