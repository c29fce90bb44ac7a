package strided

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
)

// drawView returns a permuted, stepped and reversed view, and the elements its buffer needs.
func drawView(t *rapid.T, shape []int, steps []int) (kernel.View, int) {
	view, span := kernel.View{Strides: make([]int, len(shape))}, 1
	order := ir.Axes(len(shape))
	if rapid.Bool().Draw(t, "permuted") {
		order = rapid.Permutation(order).Draw(t, "order")
	}
	for i := range order {
		axis := order[len(order)-1-i]
		step := rapid.SampledFrom(steps).Draw(t, "step")
		view.Strides[axis] = step * span
		if step < 0 {
			view.Offset -= max(shape[axis]-1, 0) * view.Strides[axis]
		}
		span *= max(abs(step)*shape[axis], 1)
	}
	return view, span
}

func naive(size int, shape []int, dst, src []byte, to, from kernel.View) {
	for i := range ir.Product(shape) {
		d, s := to.Offset, from.Offset
		for axis := len(shape) - 1; axis >= 0; axis-- {
			d += i % shape[axis] * to.Strides[axis]
			s += i % shape[axis] * from.Strides[axis]
			i /= shape[axis]
		}
		copy(dst[d*size:(d+1)*size], src[s*size:])
	}
}

func noise(size int) []byte {
	b := raw.Alloc(size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func TestEveryRouteMatchesANaiveCopy(t *testing.T) {
	counts := rapid.SampledFrom([]int{2, 3, 1, 4, 5, 8, 17, 33, 70, 300, 5000, 0})
	shapes := rapid.SliceOfN(counts, 0, 4).Filter(func(shape []int) bool {
		total := 1.0
		for _, count := range shape {
			total *= float64(max(count, 1))
		}
		return total < 1e5
	})
	rapid.Check(t, func(t *rapid.T) {
		size, shape := 1<<rapid.IntRange(0, 4).Draw(t, "size"), shapes.Draw(t, "shape")
		to, dstLen := drawView(t, shape, []int{1, 1, 1, 1, 2, -1})
		from, srcLen := drawView(t, shape, []int{1, 1, 1, 0, 2, -1})
		src, want := noise(srcLen*size), raw.Alloc(dstLen*size)
		naive(size, shape, want, src, to, from)
		c, source := New(kernel.BestISA(), size, shape, to.Strides, from.Strides), At(src, from.Offset*size)
		routes := map[string]func(dst []byte){
			"whole": func(dst []byte) { c.Run(At(dst, to.Offset*size), source) },
			"parts": func(dst []byte) {
				for i := range c.Parts() {
					c.Part(At(dst, to.Offset*size), source, i)
				}
			},
		}
		if len(shape) == 2 {
			routes["block"] = func(dst []byte) {
				NewBlock(kernel.BestISA(), size, [2]int(to.Strides), [2]int(from.Strides))(At(dst, to.Offset*size), source, shape[0], shape[1])
			}
		}
		for name, route := range routes {
			got := raw.Alloc(len(want))
			route(got)
			require.True(t, string(want) == string(got), name)
		}
	})
}

func transposition(size int, shape, perm []int) (func(*kernel.Env) kernel.Kernel, kernel.View, kernel.View) {
	result := ir.Pick(shape, perm)
	to, from := kernel.View{Strides: kernel.RowMajor(result)}, kernel.View{Strides: ir.Pick(kernel.RowMajor(shape), perm)}
	return func(env *kernel.Env) kernel.Kernel { return Bind(env, size, result, to, from) }, to, from
}

func TestKernelTransposesOnEveryThreadCount(t *testing.T) {
	shape, perm := []int{3, 301, 207}, []int{2, 0, 1}
	bind, to, from := transposition(4, shape, perm)
	src := noise(4 * ir.Product(shape))
	want := raw.Alloc(len(src))
	naive(4, ir.Pick(shape, perm), want, src, to, from)
	require.Equal(t, want, kerneltest.Run(t, bind, [][]byte{src}, len(src))[0])
}

func BenchmarkTranspose(b *testing.B) {
	for _, c := range [][2][]int{
		{{1024, 1024}, {1, 0}}, {{1000, 1000}, {1, 0}}, {{128, 12, 32}, {1, 0, 2}},
		{{224, 224, 3}, {2, 0, 1}}, {{3, 224, 224}, {1, 2, 0}}, {{64, 56, 56}, {1, 2, 0}},
	} {
		b.Run(fmt.Sprint(c), func(b *testing.B) {
			bind, _, _ := transposition(4, c[0], c[1])
			src := noise(4 * ir.Product(c[0]))
			b.SetBytes(int64(len(src)))
			kerneltest.Bench(b, bind, [][]byte{src}, len(src))
		})
	}
}
