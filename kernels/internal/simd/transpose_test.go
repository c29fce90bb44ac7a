package simd

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

func TestTranspose(t *testing.T) {
	eachISA(t, func(t *testing.T, isa kernel.ISA) {
		r := rand.New(rand.NewPCG(1, 2))
		srcFence, dstFence := newFence(t), newFence(t)
		for _, size := range []int{1, 2, 4, 8} {
			for range 200 {
				rows, cols := 1+r.IntN(40), 1+r.IntN(40)
				srcStride, dstStride := cols+r.IntN(3), rows+r.IntN(3)
				src := srcFence.hold(sample(r, unsignedOfSize[size], (rows-1)*srcStride+cols))
				dst := dstFence.hold(sample(r, unsignedOfSize[size], (cols-1)*dstStride+rows))
				first := 0
				if r.IntN(2) == 0 {
					first, srcStride = (rows-1)*srcStride, -srcStride
				}
				want := slices.Clone(dst)
				for i := range rows * cols {
					row, col := i/cols, i%cols
					copy(want[(col*dstStride+row)*size:][:size], src[(first+row*srcStride+col)*size:])
				}
				LookupTranspose(isa, size)(raw.Pointer(dst), raw.Pointer(src[first*size:]), rows, cols, dstStride, srcStride)
				require.Equal(t, want, dst, "%dx%d of %d bytes", rows, cols, size)
			}
		}
		require.Nil(t, LookupTranspose(isa, 16))
	})
}

func BenchmarkTranspose(b *testing.B) {
	const side = 48
	for _, size := range []int{1, 2, 4, 8} {
		src, dst := raw.Pointer(raw.Alloc(side*side*size)), raw.Pointer(raw.Alloc(side*side*size))
		eachBenchmarkISA(b, fmt.Sprint(size), side*side, func(isa kernel.ISA) func() {
			transpose := LookupTranspose(isa, size)
			return func() { transpose(dst, src, side, side, side, side) }
		})
	}
}
