package tile

import (
	"fmt"
	"math"
	"testing"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/tensor"
)

func (s *sketch) layerNorm(x int) int {
	length := float64(ir.Product(s.Shape[len(s.Shape)-s.RowAxes:]))
	mean := func(x int) int { return s.with(ir.OpDiv, s.reduce(ir.OpAdd, x, 0), length) }
	centred := s.apply(ir.OpSub, x, mean(x))
	return s.apply(ir.OpMul, centred, s.apply(ir.OpRsqrt, s.with(ir.OpAdd, mean(s.apply(ir.OpMul, centred, centred)), 1e-5)))
}

func (s *sketch) softmax(x int) int {
	e := s.apply(ir.OpExp, s.apply(ir.OpSub, x, s.reduce(ir.OpMax, x, math.Inf(-1))))
	return s.apply(ir.OpDiv, e, s.reduce(ir.OpAdd, e, 0))
}

func (s *sketch) gelu(x int) int {
	cubic := s.apply(ir.OpAdd, x, s.with(ir.OpMul, s.apply(ir.OpMul, x, s.apply(ir.OpMul, x, x)), 0.044715))
	return s.apply(ir.OpMul, x, s.with(ir.OpMul, s.with(ir.OpAdd, s.apply(ir.OpTanh, s.with(ir.OpMul, cubic, 0.79788)), 1), 0.5))
}

func (s *sketch) threefry(x, y int) int {
	for round := range 20 {
		turn := []float64{13, 15, 26, 6, 17, 29, 16, 24}[round%8]
		x = s.apply(ir.OpAdd, x, y)
		y = s.apply(ir.OpXor, x, s.apply(ir.OpOr, s.with(ir.OpShiftLeft, y, turn), s.with(ir.OpShiftRightLogical, y, 32-turn)))
	}
	return s.apply(ir.OpXor, x, y)
}

func (s *sketch) optionPrice() int {
	positive := func() int { return s.with(ir.OpAdd, s.load(tensor.F32), 7) }
	spot, strike, years := positive(), positive(), positive()
	spread := s.with(ir.OpMul, s.apply(ir.OpSqrt, years), 0.3)
	d := s.apply(ir.OpDiv, s.apply(ir.OpAdd, s.apply(ir.OpLog, s.apply(ir.OpDiv, spot, strike)), s.with(ir.OpMul, years, 0.065)), spread)
	cdf := func(z int) int {
		cubic := s.apply(ir.OpMul, s.with(ir.OpMul, z, 0.7988), s.with(ir.OpAdd, s.apply(ir.OpMul, s.with(ir.OpMul, z, 0.04417), z), 1))
		return s.with(ir.OpAdd, s.with(ir.OpMul, s.apply(ir.OpTanh, cubic), 0.5), 0.5)
	}
	discounted := s.apply(ir.OpMul, strike, s.apply(ir.OpExp, s.with(ir.OpMul, years, -0.02)))
	return s.apply(ir.OpSub, s.apply(ir.OpMul, spot, cdf(d)), s.apply(ir.OpMul, discounted, cdf(s.apply(ir.OpSub, d, spread))))
}

// transposedStrides returns the strides of a tensor whose last axis is stored first.
func (s *sketch) transposedStrides() []int {
	last := len(s.Shape) - 1
	return append(kernel.RowMajor(s.Shape[:last]), ir.Product(s.Shape[:last]))
}

// workloads are programs of a matrix shape. Those that reduce do so over its last axis.
var workloads = []struct {
	name   string
	write  func(s *sketch)
	shapes [][]int
}{
	{"add", func(s *sketch) { s.store(s.apply(ir.OpAdd, s.load(tensor.F32), s.load(tensor.F32))) }, [][]int{{1, 10}, {1, 512}, {1, 100_000}, {1024, 1024}}},
	{"bias", func(s *sketch) { s.store(s.apply(ir.OpAdd, s.load(tensor.F32), s.load(tensor.F32, 0, 1))) }, [][]int{{30_000, 3}, {10_000, 10}, {1500, 64}, {100, 1000}}},
	{"scale_rows", func(s *sketch) { s.store(s.apply(ir.OpMul, s.load(tensor.F32), s.load(tensor.F32, 1, 0))) }, [][]int{{30_000, 3}, {10_000, 10}, {2000, 49}}},
	{"transposed", func(s *sketch) {
		s.store(s.apply(ir.OpAdd, s.load(tensor.F32), s.load(tensor.F32, s.transposedStrides()...)))
	}, [][]int{{30_000, 3}, {3, 30_000}, {300, 300}, {1024, 1024}}},
	{"reversed", func(s *sketch) { s.store(s.apply(ir.OpNeg, s.load(tensor.F32, s.Shape[1], -1))) }, [][]int{{30_000, 3}, {300, 300}}},
	{"middle_broadcast", func(s *sketch) {
		s.store(s.apply(ir.OpAdd, s.load(tensor.F32), s.load(tensor.F32, s.Shape[2], 0, 1)))
	}, [][]int{{15_000, 2, 3}, {700, 4, 32}}},
	{"gelu", func(s *sketch) { s.store(s.gelu(s.load(tensor.F32))) }, [][]int{{1, 128}, {128, 1536}}},
	{"gelu_bf16", func(s *sketch) { s.store(s.gelu(s.load(tensor.BF16))) }, [][]int{{128, 1536}}},
	{"threefry", func(s *sketch) { s.store(s.threefry(s.load(tensor.U32), s.load(tensor.U32))) }, [][]int{{1, 100_000}}},
	{"rescale", func(s *sketch) {
		scaled := s.apply(ir.OpMul, s.convert(s.load(tensor.I32), tensor.I64), s.convert(s.load(tensor.I32, 0, 1), tensor.I64))
		shifted := s.convert(s.with(ir.OpShiftRightArithmetic, s.with(ir.OpAdd, scaled, 1<<29), 30), tensor.I32)
		s.store(s.convert(s.with(ir.OpMin, s.with(ir.OpMax, s.with(ir.OpAdd, shifted, 3), -128), 127), tensor.I8))
	}, [][]int{{1500, 64}}},
	{"divide_ints", func(s *sketch) { s.store(s.with(ir.OpDiv, s.load(tensor.I32), 7)) }, [][]int{{1, 100_000}}},
	{"sum", func(s *sketch) { s.storePerRow(s.reduce(ir.OpAdd, s.load(tensor.F32), 0)) }, [][]int{{1, 100}, {30_000, 3}, {10_000, 10}, {5000, 20}, {2000, 49}, {100, 1000}, {1, 100_000}, {1, 10_000_000}}},
	{"column_sum", func(s *sketch) {
		s.storePerRow(s.reduce(ir.OpAdd, s.load(tensor.F32, s.transposedStrides()...), 0))
	}, [][]int{{3, 30_000}, {512, 49}, {512, 256}, {30_000, 3}, {2048, 2048}}},
	{"any", func(s *sketch) { s.storePerRow(s.reduce(ir.OpOr, s.load(tensor.Bool), 0)) }, [][]int{{100, 1000}}},
	{"layer_norm", func(s *sketch) { s.store(s.layerNorm(s.load(tensor.F32))) }, [][]int{{1, 288}, {128, 384}}},
	{"softmax", func(s *sketch) { s.store(s.softmax(s.load(tensor.F32))) }, [][]int{{1, 10}, {30_000, 3}, {10_000, 10}, {5000, 20}, {1536, 128}, {4, 50_000}, {1, 1_000_000}}},
	{"softmax_of_layer_norm", func(s *sketch) { s.store(s.softmax(s.layerNorm(s.load(tensor.F32)))) }, [][]int{{32, 1000}, {2048, 1000}}},
	{"option_prices", func(s *sketch) { s.store(s.optionPrice()) }, [][]int{{1, 1 << 15}, {1, 1 << 20}}},
}

func BenchmarkPrograms(b *testing.B) {
	for _, w := range workloads {
		for _, shape := range w.shapes {
			b.Run(fmt.Sprint(w.name, shape), func(b *testing.B) {
				s := newSketch(1, shape...)
				w.write(s)
				kerneltest.Bench(b, s.bind, s.in, s.out...)
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*ir.Product(shape)), "ns/element")
			})
		}
	}
}

func BenchmarkArgmax(b *testing.B) {
	for _, shape := range [][]int{{1, 32_000}, {100, 1000}, {10_000, 10}} {
		b.Run(fmt.Sprint(shape), func(b *testing.B) {
			elements := raw.Alloc(4 * ir.Product(shape))
			bind := bindReduce(argBest(ir.GT), tensor.F32, tensor.I32, shape, []int{1})
			kerneltest.Bench(b, bind, [][]byte{elements, elements, elements, elements}, 4*shape[0], 4*shape[0])
		})
	}
}

func BenchmarkBind(b *testing.B) {
	s := newSketch(1, 128, 384)
	s.store(s.gelu(s.softmax(s.layerNorm(s.load(tensor.F32)))))
	for b.Loop() {
		s.bind(&kernel.Env{ISA: kernel.BestISA()})
	}
}

func BenchmarkLoops(b *testing.B) {
	const n = 1024
	for _, dtype := range []tensor.DType{tensor.F32, tensor.F64, tensor.C64, tensor.I32, tensor.F8E4M3FN} {
		part := scalar.Part(dtype)
		x, out := raw.Alloc(n*dtype.Size()), raw.Alloc(n*16)
		for i := range len(x) / part.Size() {
			scalar.Put(part, x, i, scalar.FromFloat(part, 1+float64(i%97)/10))
		}
		for _, op := range ir.Ops() {
			if !op.Has(ir.Pointwise) || op.Info().Attrs != nil {
				continue
			}
			if _, ok := resultType(op, nil, dtype); ok {
				b.Run(fmt.Sprint(op, "_", dtype), func(b *testing.B) {
					loop := Loop(kernel.BestISA(), op, nil, dtype)
					for b.Loop() {
						loop(raw.Pointer(out), raw.Pointer(x), raw.Pointer(x), nil, n)
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/element")
				})
			}
		}
	}
}
