package minifloat

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

var known = map[string]struct {
	bits          int
	max, smallest float64
}{
	"f4E2M1FN": {4, 6, 0.5}, "f6E2M3FN": {6, 7.5, 0.125}, "f6E3M2FN": {6, 28, 0.0625},
	"f8E3M4": {8, 15.5, 0x1p-6}, "f8E4M3": {8, 240, 0x1p-9}, "f8E4M3FN": {8, 448, 0x1p-9},
	"f8E4M3FNUZ": {8, 240, 0x1p-10}, "f8E4M3B11FNUZ": {8, 30, 0x1p-13},
	"f8E5M2": {8, 57344, 0x1p-16}, "f8E5M2FNUZ": {8, 57344, 0x1p-17},
	"bf16": {16, 0x1.fep127, 0x1p-133}, "f16": {16, 65504, 0x1p-24},
}

func TestEveryPattern(t *testing.T) {
	for name, want := range known {
		f := Named(name)
		require.Equal(t, want.max, f.Max(), name)
		require.Equal(t, want.smallest, f.Decode(1), name)
		for bits := range uint64(1) << want.bits {
			x := f.Decode(bits)
			if math.IsNaN(x) {
				require.True(t, math.IsNaN(f.Decode(f.Encode(x))), name)
				continue
			}
			if f.Encode(x) != bits {
				require.Fail(t, "no round trip", "%s %#x", name, bits)
			}
			if x < 0 || math.Signbit(x) || x >= want.max {
				continue
			}
			tie := (x + f.Decode(bits+1)) / 2
			if f.Encode(tie) != bits+bits&1 || f.Encode(math.Nextafter(tie, 0)) != bits || f.Encode(math.Nextafter(tie, math.Inf(1))) != bits+1 {
				require.Fail(t, "wrong rounding", "%s after %#x", name, bits)
			}
		}
	}
}

func TestOverflow(t *testing.T) {
	rounded := func(name string) float64 { return Named(name).Decode(Named(name).Encode(-1e6)) }
	require.Equal(t, math.Inf(-1), rounded("f16"))
	require.True(t, math.IsNaN(rounded("f8E4M3FN")))
	require.Equal(t, -6.0, rounded("f4E2M1FN"))
}

func TestPowersOfTwo(t *testing.T) {
	f := Named("f8E8M0FNU")
	require.Equal(t, 0x1p-127, f.Decode(0))
	require.Equal(t, uint64(130), f.Encode(8))
	require.True(t, math.IsNaN(f.Decode(f.Encode(-1))))
}
