package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

func generate(dtype tensor.DType, n int, next func() float64) []byte {
	data := raw.Alloc(n * dtype.Size())
	for i := range n {
		scalar.Put(dtype, data, i, scalar.FromFloat(dtype, next()))
	}
	return data
}

func (k reductionKey) run(isa kernel.ISA, a, b []byte, rows, n, stride int) []byte {
	dst := raw.Alloc(rows * k.dtype.Size())
	LookupReduction(isa, k.op, k.dtype)(raw.Pointer(dst), raw.Pointer(a), raw.Pointer(b), rows, n, stride, stride)
	return dst
}

func TestReductionsEqualTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T, isa kernel.ISA) {
		r := rand.New(rand.NewPCG(1, 2))
		fenceA, fenceB := newFence(t), newFence(t)
		for kind, next := range map[string]func() float64{
			"ordinary":    func() float64 { return 1000 * r.NormFloat64() },
			"minus zeros": func() float64 { return math.Copysign(0, choose(r.IntN(50) == 0, 1.0, -1)) },
			"rare edges":  func() float64 { return choose(r.IntN(20) == 0, edges[r.IntN(len(edges))], r.NormFloat64()) },
		} {
			for _, k := range reductionKeys {
				for n := range 200 {
					const rows = 3
					stride := n + n%3
					a, b := fenceA.hold(generate(k.dtype, 2*stride+n, next)), fenceB.hold(generate(k.dtype, 2*stride+n, next))
					row := firstDifference(k.dtype, k.run(kernel.Portable, a, b, rows, n, stride), k.run(isa, a, b, rows, n, stride))
					require.Equal(t, -1, row, "%v of %d %v, %s", k.op, n, k.dtype, kind)
				}
			}
		}
	})
}

func TestReductionsOfIntegersAreExact(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	next := func() float64 { return float64(r.IntN(200) - 100) }
	for _, k := range reductionKeys {
		for _, n := range []int{1, 5, 16, 63, 64, 100, 777} {
			a, b := generate(k.dtype, n, next), generate(k.dtype, n, next)
			element := func(data []byte, i int) float64 { return scalar.Float(k.dtype, scalar.Get(k.dtype, data, i)) }
			want := map[ir.Op]float64{ir.OpMax: -100, ir.OpMin: 100}
			for i := range n {
				x := element(a, i)
				want[ir.OpAdd] += x
				want[OpDot] += x * element(b, i)
				want[ir.OpMax], want[ir.OpMin] = max(want[ir.OpMax], x), min(want[ir.OpMin], x)
			}
			assert.Equal(t, want[k.op], element(k.run(kernel.Portable, a, b, 1, n, 0), 0), "%v of %d %v", k.op, n, k.dtype)
		}
	}
	assert.Nil(t, LookupReduction(kernel.Portable, ir.OpMul, tensor.F32))
}

func BenchmarkReductions(b *testing.B) {
	const elements = 4096
	src, dst := raw.Pointer(generate(tensor.F32, elements, rand.NormFloat64)), raw.Pointer(raw.Alloc(4*elements))
	for name, op := range map[string]ir.Op{"sum": ir.OpAdd, "max": ir.OpMax, "dot": OpDot} {
		for _, n := range []int{8, 128, 1024} {
			eachBenchmarkISA(b, fmt.Sprint(name, "/", n), elements, func(isa kernel.ISA) func() {
				reduce := LookupReduction(isa, op, tensor.F32)
				return func() { reduce(dst, src, src, elements/n, n, n, n) }
			})
		}
	}
}
