package tile

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/tensor"
)

func TestSoftmaxOfLayerNormOnEveryRoute(t *testing.T) {
	for _, shape := range [][]int{{1, 10}, {9000, 3}, {700, 20}, {33, 1000}, {2, 70_001}} {
		for _, transposed := range []bool{false, true} {
			t.Run(fmt.Sprint(shape, transposed), func(t *testing.T) {
				write := func(dtype tensor.DType) *sketch {
					s := newSketch(1, shape...)
					strides := kernel.RowMajor(shape)
					if transposed {
						strides = s.transposedStrides()
					}
					return s.store(s.softmax(s.layerNorm(s.load(dtype, strides...))))
				}
				s, exact := write(tensor.F32), write(tensor.F64)
				want := raw.As[float64](exact.naive(nil)[exact.Outputs[0].Node])
				for i, got := range raw.As[float32](kerneltest.Run(t, s.bind, s.in, s.out...)[0]) {
					if math.Abs(float64(got)/want[i]-1) > 1e-5 {
						t.Fatalf("element %d: got %g, want %g", i, got, want[i])
					}
				}
			})
		}
	}
}

func TestSumsOfManyRunsAndBlocks(t *testing.T) {
	for _, shape := range [][]int{{1, 600_001}, {3, 100_001}, {1100, 300}} {
		for _, transposed := range []bool{false, true} {
			s := newSketch(1, shape...)
			x := s.load(tensor.F32)
			if transposed {
				s.Nodes[x].View.Strides = s.transposedStrides()
			}
			s.storePerRow(s.reduce(ir.OpAdd, s.apply(ir.OpMul, x, x), 1)).storePerRow(s.reduce(ir.OpMin, x, 0)).check(t)
		}
	}
}

func TestLargePassesFetchAheadWithoutHarm(t *testing.T) {
	s := newSketch(0, 300_001)
	s.store(s.apply(ir.OpTanh, s.apply(ir.OpExp, s.load(tensor.F32)))).check(t)
}

func TestNarrowFloatsRoundAfterEachOp(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.BF16, tensor.F16, tensor.F8E4M3FN, tensor.F8E5M2FNUZ} {
		s := newSketch(0, 7, 30)
		x := s.with(ir.OpMul, s.load(dtype), 0.3)
		y := s.gelu(s.with(ir.OpMax, x, -0.25))
		s.store(s.apply(ir.OpSelect, s.less(x, y), x, s.apply(ir.OpAbs, y))).store(y).check(t)
	}
}

func TestNarrowSumsRoundOnce(t *testing.T) {
	s := newSketch(1, 1000)
	s.storePerRow(s.reduce(ir.OpAdd, s.literal(tensor.BF16, 1), 0))
	require.Equal(t, 1000.0, scalar.Float(tensor.BF16, scalar.Get(tensor.BF16, kerneltest.Run(t, s.bind, nil, s.out...)[0], 0)))
}

func TestEmptyRowsGiveTheInitialValue(t *testing.T) {
	s := newSketch(1, 3, 0)
	x := s.load(tensor.F32)
	s.storePerRow(s.with(ir.OpAdd, s.reduce(ir.OpMax, x, 2), 1)).store(s.apply(ir.OpNeg, x))
	s.in[0], s.out[1] = nil, 0
	require.Equal(t, []float32{3, 3, 3}, raw.As[float32](kerneltest.Run(t, s.bind, s.in, s.out...)[0]))
}

func TestPeepholesKeepTheirValues(t *testing.T) {
	edges := func(s *sketch, dtype tensor.DType) int {
		x := s.load(dtype)
		s.in[len(s.in)-1] = pack(dtype, samples(dtype))
		return x
	}
	for _, dtype := range []tensor.DType{tensor.I32, tensor.U32, tensor.I64, tensor.U64, tensor.I16, tensor.U8} {
		s := newSketch(0, len(samples(dtype)))
		x := edges(s, dtype)
		for _, divisor := range []float64{0, 1, 2, 3, 7, 10, 64, -5, 1000003, 1<<31 - 1, 1 << 31, 1<<32 - 1} {
			s.store(s.with(ir.OpDiv, x, divisor)).store(s.with(ir.OpRem, x, divisor))
		}
		s.store(s.threefry(x, x)).store(s.with(ir.OpMin, s.with(ir.OpMax, x, 2), 50)).check(t)
	}
	s := newSketch(0, 100)
	x := s.load(tensor.F32)
	s.store(s.with(ir.OpDiv, x, -8)).store(s.with(ir.OpDiv, x, 3))
	s.store(s.with(ir.OpPow, x, 1)).store(s.with(ir.OpPow, x, 2)).store(s.with(ir.OpPow, x, -1))
	s.store(s.apply(ir.OpSub, s.with(ir.OpMul, x, 3), x)).store(s.apply(ir.OpSub, x, s.with(ir.OpMul, x, 5))).check(t)
}

func TestCopiesOfImages(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.U8, tensor.BF16, tensor.F32, tensor.F64} {
		for _, colours := range []int{3, 10} {
			planar, packed := newSketch(0, colours, 20_001), newSketch(0, 20_001, colours)
			planar.store(planar.load(dtype, 1, colours)).check(t)
			packed.store(packed.load(dtype, packed.transposedStrides()...)).check(t)
		}
	}
}

func TestBooleanReductions(t *testing.T) {
	s := newSketch(1, 500, 5)
	x := s.load(tensor.Bool)
	s.storePerRow(s.reduce(ir.OpAnd, x, 1)).storePerRow(s.reduce(ir.OpXor, x, 0))
	s.storePerRow(s.reduce(ir.OpOr, s.apply(ir.OpNot, x), 0)).check(t)
}

func TestComplexReductions(t *testing.T) {
	for _, length := range []int{3, 100, 5001} {
		s := newSketch(1, 2, length)
		z := s.add(kernel.Node{Kind: kernel.Apply, Op: ir.OpComplex, DType: tensor.C64, Args: []int{s.load(tensor.F32), s.load(tensor.F32)}})
		zero := s.convert(s.literal(tensor.F32, 0), tensor.C64)
		for _, op := range []ir.Op{ir.OpAdd, ir.OpMax} {
			s.storePerRow(s.add(kernel.Node{Kind: kernel.Reduce, Op: op, DType: tensor.C64, Args: []int{z, zero}}))
		}
		sums, greatest := make([]complex64, 2), make([]complex64, 2)
		for i := range 2 * length {
			z, best := complex(raw.As[float32](s.in[0])[i], raw.As[float32](s.in[1])[i]), &greatest[i/length]
			if sums[i/length] += z; real(z) > real(*best) || real(z) == real(*best) && imag(z) > imag(*best) {
				*best = z
			}
		}
		require.Equal(t, [][]byte{raw.Bytes(sums), raw.Bytes(greatest)}, kerneltest.Run(t, s.bind, s.in, s.out...))
	}
}

func TestRunsAllocateNothing(t *testing.T) {
	for _, shape := range [][]int{{1, 10}, {100, 300}, {2, 100_000}} {
		s := newSketch(1, shape...)
		k := s.store(s.softmax(s.load(tensor.F32))).bind(&kernel.Env{ISA: kernel.BestISA()})
		thread := &kernel.Thread{}
		thread.In, thread.Out, thread.Shared = s.in, [][]byte{raw.Alloc(s.out[0])}, raw.Alloc(k.Shared)
		require.Zero(t, testing.AllocsPerRun(3, func() { thread.Run(&k) }))
	}
}

// inOrder reduces a row as order.go describes.
func inOrder(row []float32) float32 {
	var blocks []float32
	for block := range slices.Chunk(row, blockLength) {
		var lanes [32]float32
		for k, x := range block {
			lanes[k%len(lanes)] += x
		}
		for half := len(lanes) / 2; half > 0; half /= 2 {
			for i := range half {
				lanes[i] += lanes[i+half]
			}
		}
		blocks = append(blocks, lanes[0])
	}
	if len(blocks) == 1 {
		return blocks[0]
	}
	return inOrder(blocks)
}

func TestASumDependsOnItsRowAlone(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		shape := drawShape(r, 250_000)
		s := newSketch(rapid.IntRange(1, len(shape)).Draw(r, "row axes"), shape...)
		view := func() []int { return drawStrides(r, shape, len(shape), 1, 1, 1, 1, 1, 1, 0, 2) }
		x := s.with(ir.OpDiv, s.load(tensor.F32, view()...), 7)
		if rapid.Bool().Draw(r, "products") {
			x = s.apply(ir.OpMul, x, s.load(tensor.F32, view()...))
		}
		sum := s.reduce(ir.OpAdd, x, 0)
		s.storePerRow(sum)
		switch rapid.IntRange(0, 4).Draw(r, "company") {
		case 1:
			s.store(s.apply(ir.OpMax, x, sum))
		case 2:
			s.storePerRow(s.reduce(ir.OpAdd, s.convert(x, tensor.F64), 0))
		case 3:
			s.store(x)
		}
		got := raw.As[float32](kerneltest.Run(t, s.bind, s.in, s.out...)[0])
		terms := raw.As[float32](s.naive(nil)[x])
		for i, row := range slices.Collect(slices.Chunk(terms, len(terms)/len(got))) {
			if want := inOrder(row); got[i] != want {
				r.Fatalf("row %d: got %g, want %g", i, got[i], want)
			}
		}
	})
}

func TestHugeSumsKeepTheOrderInLittleMemory(t *testing.T) {
	write := func(length int) *sketch {
		s := newSketch(1, 2, length)
		k := s.add(kernel.Node{Kind: kernel.Index, DType: tensor.F32, View: kernel.View{Strides: []int{5, 1}}})
		return s.storePerRow(s.reduce(ir.OpAdd, s.apply(ir.OpSqrt, k), 0))
	}
	require.Less(t, write(3<<29).bind(&kernel.Env{}).Shared, 1<<16)

	s := write(blockLength*blockLength + 5000)
	want := kerneltest.Run(t, s.bind, nil, s.out...)
	defer func(old int) { mostPartials = old }(mostPartials)
	mostPartials = 1
	require.Equal(t, want, kerneltest.Run(t, s.bind, nil, s.out...))
}

func TestPowersByRootsAgreeWithPow(t *testing.T) {
	for _, exponent := range []float64{3, 0.5, -0.5, 1.5, -1.5} {
		s := newSketch(0, len(samples(tensor.F32)))
		x := s.load(tensor.F32)
		s.in[0] = pack(tensor.F32, samples(tensor.F32))
		s.store(s.with(ir.OpPow, x, exponent))
		k, thread := s.bind(&kernel.Env{}), &kernel.Thread{}
		thread.In, thread.Out = s.in, [][]byte{raw.Alloc(s.out[0])}
		thread.Run(&k)
		for i, got := range raw.As[float32](thread.Out[0]) {
			base := float64(raw.As[float32](s.in[0])[i])
			want := float32(math.Pow(base, exponent))
			if math.IsInf(base, -1) && exponent != 3 { // package math takes a square root
				want = float32(math.Pow(-base, exponent))
			} else if base == 0 && exponent != 3 {
				want = float32(math.Pow(0, exponent))
			}
			places := int64(math.Float32bits(got)) - int64(math.Float32bits(want))
			require.True(t, max(places, -places) <= 2 || math.IsNaN(float64(got)) && math.IsNaN(float64(want)), "%g^%g = %g", base, exponent, got)
		}
	}
}
