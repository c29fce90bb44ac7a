package generate

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func TestProgramsAreValidAndCoverEveryOpAndType(t *testing.T) {
	ops, dtypes, dynamic := map[ir.Op]bool{}, map[tensor.DType]bool{}, false
	for seed := range uint64(1500) {
		m := Program(rand.New(rand.NewPCG(seed, 0)), Options{Small: seed > 100})
		require.NoError(t, ir.Verify(m), "seed %d", seed)
		for _, f := range m.Live() {
			for in := range f.Body.All() {
				ops[in.Op], dynamic = true, dynamic || len(in.Sizes) > 0
				for _, v := range in.Results {
					dtypes[v.DType] = true
				}
			}
		}
	}
	for _, op := range ir.Ops() {
		assert.True(t, ops[op], "no program has %s", op)
	}
	for dtype := tensor.Bool; dtype.Bits() > 0; dtype++ {
		assert.True(t, dtypes[dtype], "no program has %s", dtype)
	}
	assert.True(t, dynamic, "no program takes a size from a register")
}

func TestTheSeedDecidesTheProgram(t *testing.T) {
	text := func(seed uint64) string {
		return asm.String(Program(rand.New(rand.NewPCG(seed, 0)), Options{Small: true}))
	}
	for seed := range uint64(50) {
		require.Equal(t, text(seed), text(seed))
		require.NotEqual(t, text(seed), text(seed+1))
	}
}
