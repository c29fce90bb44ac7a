package simd

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

func TestScattersEqualTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T, isa kernel.ISA) {
		r := rand.New(rand.NewPCG(1, 2))
		next := func() float64 { return choose(r.IntN(50) == 0, edges[r.IntN(len(edges))], 100*r.NormFloat64()) }
		fences := []fence{newFence(t), newFence(t), newFence(t)}
		for _, k := range scatterKeys {
			for width := range 40 {
				const rows = 20
				want := generate(k.dtype, rows+width-1, next)
				got, src := fences[0].hold(bytes.Clone(want)), raw.Pointer(fences[1].hold(generate(k.dtype, rows+width-1, next)))
				to, from := raw.Pointer(fences[2].hold(raw.Bytes(r.Perm(rows)))), raw.Pointer(r.Perm(rows))
				LookupScatter(kernel.Portable, k.op, k.dtype)(raw.Pointer(want), src, to, from, rows, width)
				LookupScatter(isa, k.op, k.dtype)(raw.Pointer(got), src, to, from, rows, width)
				require.Equal(t, -1, firstDifference(k.dtype, want, got), "%v of %d %v", k.op, width, k.dtype)
			}
		}
	})
}
