package scalar

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
)

func TestFromFloat(t *testing.T) {
	for _, c := range []struct {
		dtype   tensor.DType
		x, want float64
	}{
		{tensor.I8, -2.9, -2}, {tensor.I8, 300, 127}, {tensor.U8, -1, 0}, {tensor.I4, math.Inf(-1), -8}, {tensor.I32, math.NaN(), 0},
		{tensor.U64, 1e30, math.MaxUint64}, {tensor.Bool, -0.5, 1}, {tensor.BF16, 257, 256}, {tensor.F32, 0.1, float64(float32(0.1))},
	} {
		data := make([]byte, 2*c.dtype.Size())
		Put(c.dtype, data, 1, FromFloat(c.dtype, c.x))
		require.Equal(t, c.want, Float(c.dtype, Get(c.dtype, data, 1)), "%v as %s", c.x, c.dtype)
	}
}

func TestIntegersWrapAndExtend(t *testing.T) {
	require.Equal(t, uint64(0xF9), FromInt(tensor.I4, 9))
	require.Equal(t, uint64(1), FromInt(tensor.U2, -3))
	require.Equal(t, int64(-1), Int(tensor.I16, 0xFFFF))
}
