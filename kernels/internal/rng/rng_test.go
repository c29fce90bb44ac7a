package rng

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/tensor"
)

func draw(algorithm ir.RNGAlgorithm, state []uint64, dtype tensor.DType, shape ...int) optest.Case {
	return optest.Case{
		Bind: Bits, Op: ir.OpRNGBits, Attrs: &ir.RNGBits{Algorithm: algorithm, DType: dtype, Shape: shape},
		Args: []optest.Array{{Type: ir.TensorOf(tensor.U64, len(state)), Data: raw.Bytes(state)}},
	}
}

const key = 0x0123456789abcdef

// The expected bits are those of XLA:CPU. The counter wraps on the way.
func TestBitsMatchXLA(t *testing.T) {
	for _, c := range []struct {
		algorithm ir.RNGAlgorithm
		dtype     tensor.DType
		shape     []int
		counter   uint64
		bits      []byte
	}{
		{ir.ThreeFry, tensor.U32, nil, math.MaxUint64, raw.Bytes([]uint32{0xb0f4215b})},
		{ir.ThreeFry, tensor.U32, []int{3, 2}, 1, raw.Bytes([]uint32{0xb0f4215b, 0xe19a60b4, 0xb3d7494, 0xacf8c4dc, 0xaaa4d889, 0x6b35c4f4})},
		{ir.ThreeFry, tensor.U32, []int{1, 3, 3}, 4, raw.Bytes([]uint32{
			0xb0f4215b, 0xb3d7494, 0xaaa4d889, 0xe19a60b4, 0xacf8c4dc, 0x6b35c4f4, 0x75a52907, 0x35d0e5f1, 0x7c2f19d8,
		})},
		{ir.ThreeFry, tensor.U8, []int{5}, 1, []byte{0x5b, 0xb4, 0x94, 0xdc, 0x89}},
		{ir.ThreeFry, tensor.U64, []int{3}, 1, raw.Bytes([]uint64{0xe19a60b4b0f4215b, 0xacf8c4dc0b3d7494, 0x6b35c4f4aaa4d889})},
		{ir.Philox, tensor.U32, nil, math.MaxUint64, raw.Bytes([]uint32{0xa485194})},
		{ir.Philox, tensor.U32, []int{1, 3, 3}, 1, raw.Bytes([]uint32{
			0xa485194, 0x41c5f806, 0xd6822fee, 0x3885a3d4, 0x41eb59f3, 0x307385e0, 0x5b8b3389, 0xa262f67c, 0x7006d264,
		})},
		{ir.Philox, tensor.U8, []int{5}, 0, []byte{0x94, 0x6, 0xee, 0xd4, 0xf3}},
		{ir.Philox, tensor.U64, []int{3}, 0, raw.Bytes([]uint64{0x41c5f8060a485194, 0x3885a3d4d6822fee, 0x307385e041eb59f3})},
	} {
		got := draw(c.algorithm, []uint64{key, math.MaxUint64 - 1}, c.dtype, c.shape...).Run(t)
		require.Equal(t, []uint64{key, c.counter}, raw.As[uint64](got[0].Data))
		require.Equal(t, c.bits, got[1].Data, "%v", c)
	}
}

func TestPhiloxCarriesIntoAThirdWord(t *testing.T) {
	got := draw(ir.Philox, []uint64{key, math.MaxUint64, 7}, tensor.U32, 8).Run(t)
	require.Equal(t, []uint64{key, 1, 8}, raw.As[uint64](got[0].Data))
	require.Equal(t, philox(key, 0, 8), [4]uint32(raw.As[uint32](got[1].Data)[4:]))
}

func TestNarrowAndEmptyResults(t *testing.T) {
	state := []uint64{key, math.MaxUint64 - 1}
	require.Equal(t, []float64{-5, 4, 4, -4, -7}, draw(ir.ThreeFry, state, tensor.I4, 5).Run(t)[1].Floats())
	require.Equal(t, raw.Bytes(state), draw(ir.ThreeFry, state, tensor.U32, 3, 0).Run(t)[0].Data)
}

func TestTasksResumeWithinAnOddAxis(t *testing.T) {
	got := draw(ir.ThreeFry, []uint64{key, 0}, tensor.U32, 3, 1001, 7).Run(t)[1]
	for i := range optest.Indices(got.Shape) {
		x, y := threeFry(key, uint64((i[0]*501+i[1]/2)*7+i[2]))
		require.Equal(t, []uint32{x, y}[i[1]%2], raw.As[uint32](got.At(i...))[0])
	}
}

func BenchmarkBits(b *testing.B) {
	for algorithm, name := range ir.ThreeFry.Names() {
		draw(ir.RNGAlgorithm(algorithm), []uint64{key, 0}, tensor.U32, 1<<20).Bench(b, name)
	}
}
