package fft

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/tensor"
)

func transformOf(kind ir.FFTKind, x optest.Array, lengths ...int) optest.Case {
	return optest.Case{Bind: Bind, Op: ir.OpFFT, Attrs: &ir.FFT{Kind: kind, Lengths: lengths}, Args: []optest.Array{x}}
}

// naive sums the definition over all but the first axis of a c128 array.
func naive(x optest.Array, inverse bool) optest.Array {
	y, lengths, sign, scale := optest.Zeros(tensor.C128, x.Shape...), x.Shape[1:], -1.0, 1.0
	if inverse {
		sign, scale = 1, 1/float64(ir.Product(lengths))
	}
	points := slices.Collect(optest.Indices(lengths))
	in, out := raw.As[complex128](x.Data), raw.As[complex128](y.Data)
	for i := range out {
		k, row := points[i%len(points)], in[i-i%len(points):]
		for j, index := range points {
			turns := 0.0
			for axis, n := range lengths {
				turns += float64(k[axis]*index[axis]%n) / float64(n)
			}
			out[i] += row[j] * cmplx.Rect(scale, sign*2*math.Pi*turns)
		}
	}
	return y
}

// firstBins keeps the part of a c128 spectrum that a real signal needs.
func firstBins(x optest.Array) optest.Array {
	shape := slices.Clone(x.Shape)
	shape[len(shape)-1] = shape[len(shape)-1]/2 + 1
	y := optest.Zeros(x.DType, shape...)
	for index := range optest.Indices(shape) {
		copy(y.At(index...), x.At(index...))
	}
	return y
}

func TestEveryKindMatchesTheDefinition(t *testing.T) {
	shapes := [][]int{{2, 4, 6}, {1, 5, 37}, {2, 3, 2, 7}, {1, 37, 1}, {1, 256}, {1, 2 * 101}, {1, 3 * 5 * 7 * 2}, {1, 193}, {900, 6}, {11, 50}}
	for length := 1; length <= 40; length++ {
		shapes = append(shapes, []int{2, length})
	}
	for _, shape := range shapes {
		signal, samples := optest.Random(1, tensor.C128, -1, 1, shape...), optest.Random(2, tensor.F64, -1, 1, shape...)
		values := samples.Floats()
		bins := firstBins(naive(optest.Generate(tensor.C128, shape, func(i int) float64 { return values[i/2] * float64(1-i%2) }), false))
		for kind, pair := range [][2]optest.Array{
			ir.ForwardFFT: {signal, naive(signal, false)}, ir.InverseFFT: {signal, naive(signal, true)},
			ir.ForwardRealFFT: {samples, bins}, ir.InverseRealFFT: {bins, samples},
		} {
			x, want := pair[0], pair[1].Floats()
			require.InDeltaSlice(t, want, transformOf(ir.FFTKind(kind), x, shape[1:]...).Run(t)[0].Floats(), 1e-13, "%d %v", kind, shape)
			single := optest.Of(map[tensor.DType]tensor.DType{tensor.F64: tensor.F32, tensor.C128: tensor.C64}[x.DType], x.Shape, x.Floats()...)
			require.InDeltaSlice(t, want, transformOf(ir.FFTKind(kind), single, shape[1:]...).Run(t)[0].Floats(), 3e-6, "%d %v", kind, shape)
		}
	}
}

func TestRealSignalsIgnoreImpossibleParts(t *testing.T) {
	bins := optest.Of(tensor.C64, []int{3}, 4, 9, 0, 0, 8, 9)
	require.Equal(t, []float64{3, -1, 3, -1}, transformOf(ir.InverseRealFFT, bins, 4).Run(t)[0].Floats())
}

func TestLongPrimeLengthRoundTrips(t *testing.T) {
	const length = 70_001
	x := optest.Random(1, tensor.C128, -1, 1, 2, length)
	back := transformOf(ir.InverseFFT, transformOf(ir.ForwardFFT, x, length).Run(t)[0], length).Run(t)[0]
	for i, z := range raw.As[complex128](back.Data) {
		if miss := cmplx.Abs(z - raw.As[complex128](x.Data)[i]); !(miss < 1e-14) {
			t.Fatalf("element %d is off by %g", i, miss)
		}
	}
}

func BenchmarkFFT(b *testing.B) {
	for _, shape := range [][]int{{256, 1024}, {256, 1000}, {256, 1009}, {1, 1 << 18}} {
		transformOf(ir.ForwardFFT, optest.Random(1, tensor.C64, -1, 1, shape...), shape[1]).Bench(b, fmt.Sprint("complex", shape))
		transformOf(ir.ForwardRealFFT, optest.Random(1, tensor.F32, -1, 1, shape...), shape[1]).Bench(b, fmt.Sprint("real", shape))
	}
}
