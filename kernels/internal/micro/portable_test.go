package micro

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/kernels/internal/simd"
)

func productOf(dst, a, b []float32, rows, cols, depth int) *Block {
	offsets := make([]int, rows)
	for i := range offsets {
		offsets[i] = 4 * i * depth
	}
	return &Block{
		Result: Result{Dst: raw.Pointer(dst), DstStride: 4 * cols}, Rows: rows, Cols: cols, Depth: depth,
		A: raw.Pointer(a), B: raw.Pointer(b), BStride: 4 * cols, RowOffsets: &offsets[0], Segments: new(0), SegmentCount: 1,
	}
}

func filled(n int, next func() float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(next())
	}
	return values
}

func TestThePortableProductIsAChainOfFusedMultiplyAdds(t *testing.T) {
	const rows, cols, depth = 40, 29, 70
	r := rand.New(rand.NewPCG(1, 2))
	for name, next := range map[string]func() float64{
		"ordinary":  r.NormFloat64,
		"ties":      func() float64 { return math.Ldexp(float64(r.IntN(9)-4), -12*r.IntN(4)) },
		"near ties": func() float64 { return math.Ldexp(1+float64(r.IntN(3)-1)*0x1p-23, -12*r.IntN(3)) },
		"underflow": func() float64 { return math.Ldexp(r.NormFloat64(), -66-r.IntN(8)) },
		"faint":     func() float64 { return math.Ldexp(1+r.Float64(), -51) * float64(r.IntN(3)-1) },
		"overflow":  func() float64 { return math.Ldexp(r.NormFloat64(), 62+r.IntN(3)) },
	} {
		got, a, b := make([]float32, rows*cols), filled(rows*depth, next), filled(depth*cols, next)
		multiplyFloat32(productOf(got, a, b, rows, cols, depth))
		for i := range got {
			var want float32
			for k := range depth {
				want = simd.FMA32(a[i/cols*depth+k], b[k*cols+i%cols], want)
			}
			if math.Float32bits(got[i]) != math.Float32bits(want) {
				t.Fatalf("%s: sum %d is %g, expected %g", name, i, got[i], want)
			}
		}
	}
}

func BenchmarkPortableProduct(b *testing.B) {
	const rows, cols, depth = 64, portableWidth, 256
	block := productOf(make([]float32, rows*cols), filled(rows*depth, rand.NormFloat64), filled(depth*cols, rand.NormFloat64), rows, cols, depth)
	for b.Loop() {
		portable[f32].Multiply.Run(block)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows*cols*depth), "ns/product")
}
