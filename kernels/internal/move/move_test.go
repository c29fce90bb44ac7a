package move

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/tensor"
)

func drawShape(t *rapid.T) []int { return rapid.SliceOfN(rapid.IntRange(0, 5), 0, 3).Draw(t, "shape") }

func TestPadMatchesItsDefinition(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		dtype, a := optest.DTypes.Draw(t, "dtype"), &ir.Pad{}
		x, value := optest.Random(1, dtype, 1, 99, drawShape(t)...), optest.Random(2, dtype, 100, 120)
		for _, size := range x.Shape {
			low, interior := rapid.IntRange(-3, 3).Draw(t, "low"), rapid.SampledFrom([]int{0, 0, 1, 2}).Draw(t, "interior")
			high := max(rapid.IntRange(-3, 3).Draw(t, "high"), -low-size)
			a.Low, a.High, a.Interior = append(a.Low, low), append(a.High, high), append(a.Interior, interior)
		}
		got := optest.Case{Bind: Pad, Op: ir.OpPad, Attrs: a, Args: []optest.Array{x, value}}.Run(tb)[0]
		want := optest.Zeros(dtype, got.Shape...)
		for index := range optest.Indices(want.Shape) {
			copy(want.At(index...), value.Data)
		}
		for index := range optest.Indices(x.Shape) {
			element := x.At(index...)
			for axis := range index {
				index[axis] = a.Low[axis] + index[axis]*(a.Interior[axis]+1)
			}
			copy(want.At(index...), element)
		}
		require.Equal(t, want.Floats(), got.Floats())
	})
}

func TestDynamicSlicesClampTheirStarts(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		x := optest.Random(1, optest.DTypes.Draw(t, "dtype"), 1, 99, drawShape(t)...)
		var block, corner []int
		var starts []optest.Array
		for _, size := range x.Shape {
			length := rapid.IntRange(0, size).Draw(t, "length")
			value := rapid.SampledFrom([]float64{0, 1, 2, -1, 1e30, -1e30}).Draw(t, "start")
			start := optest.Of(indexTypes.Draw(t, "type"), nil, value)
			block, starts = append(block, length), append(starts, start)
			corner = append(corner, int(max(min(start.Floats()[0], float64(size-length)), 0)))
		}
		update := optest.Random(2, x.DType, 100, 120, block...)
		wantSlice, wantUpdated := optest.Zeros(x.DType, block...), optest.Of(x.DType, x.Shape, x.Floats()...)
		for index := range optest.Indices(block) {
			moved := slices.Clone(index)
			for axis := range moved {
				moved[axis] += corner[axis]
			}
			copy(wantSlice.At(index...), x.At(moved...))
			copy(wantUpdated.At(moved...), update.At(index...))
		}
		slice := optest.Case{Bind: DynamicSlice, Op: ir.OpDynamicSlice, Attrs: &ir.Shaped{Shape: block}, Args: append([]optest.Array{x}, starts...)}
		require.Equal(t, wantSlice.Floats(), slice.Run(tb)[0].Floats())
		updated := optest.Case{Bind: DynamicUpdateSlice, Op: ir.OpDynamicUpdateSlice, Args: append([]optest.Array{x, update}, starts...)}
		require.Equal(t, wantUpdated.Floats(), updated.Run(tb)[0].Floats())
	})
}

// cacheUpdate writes one position of an attention cache, on a thread whose result is the cache itself.
func cacheUpdate() (cache optest.Array, run func()) {
	cache, zero := optest.Zeros(tensor.F32, 6, 256, 48), optest.Zeros(tensor.I32)
	args := []optest.Array{cache, optest.Random(1, tensor.F32, 1, 2, 6, 1, 48), zero, optest.Of(tensor.I32, nil, 7), zero}
	k := optest.Case{Bind: DynamicUpdateSlice, Op: ir.OpDynamicUpdateSlice, Args: args}.Kernel(&kernel.Env{})
	thread := &kernel.Thread{Shares: kernel.Shares{Out: [][]byte{cache.Data}}}
	for _, arg := range args {
		thread.In = append(thread.In, arg.Data)
	}
	return cache, func() { thread.Run(&k) }
}

func TestUpdateInPlaceAllocatesNothing(t *testing.T) {
	cache, run := cacheUpdate()
	require.Zero(t, testing.AllocsPerRun(3, run))
	for i, value := range cache.Floats() {
		require.Equal(t, i/48%256 == 7, value != 0)
	}
}

func BenchmarkUpdateInPlace(b *testing.B) {
	_, run := cacheUpdate()
	for b.Loop() {
		run()
	}
}

func TestRepackPutsLowBitsFirst(t *testing.T) {
	for _, c := range []struct{ wide, narrow optest.Array }{
		{optest.Of(tensor.U32, nil, 0x04030201), optest.Of(tensor.U8, []int{4}, 1, 2, 3, 4)},
		{optest.Of(tensor.U16, []int{2}, 0x8F21, 7), optest.Of(tensor.I4, []int{2, 4}, 1, 2, -1, -8, 7, 0, 0, 0)},
		{optest.Of(tensor.I4, []int{2}, -7, 6), optest.Of(tensor.U2, []int{2, 2}, 1, 2, 2, 1)},
		{optest.Of(tensor.I8, nil, -123), optest.Of(tensor.Bool, []int{8}, 1, 0, 1, 0, 0, 0, 0, 1)},
		{optest.Of(tensor.F6E2M3FN, nil, -1), optest.Of(tensor.I2, []int{3}, 0, -2, -2)},
	} {
		for _, pair := range [][2]optest.Array{{c.wide, c.narrow}, {c.narrow, c.wide}} {
			repack := optest.Case{Bind: Repack, Op: ir.OpRepack, Attrs: &ir.Cast{To: pair[1].DType}, Args: pair[:1]}
			require.Equal(t, pair[1].Data, repack.Run(t)[0].Data, "%s to %s", pair[0].Type, pair[1].Type)
		}
	}
}
