package move

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/format/ir"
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
