package generate

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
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
		m := Program(rand.New(rand.NewPCG(seed, 0)), Options{Small: seed > 100, Portable: seed%4 == 1, Hard: seed%16 == 2})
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

func TestProgramsWithOpenSizesAreValid(t *testing.T) {
	for seed := range uint64(60) {
		m := Rows(rand.New(rand.NewPCG(seed, 0)), Options{Hard: seed%2 == 0})
		require.NoError(t, ir.Verify(m), "seed %d", seed)
		assert.Equal(t, ir.Dynamic, m.Funcs[0].Results[0].Shape[0])
		require.NoError(t, ir.Verify(AnySizes(rand.New(rand.NewPCG(seed, 0)))), "seed %d", seed)
	}
}

// A maker that always breaks a rule would leave no trace in any campaign.
func TestEveryMakerSucceeds(t *testing.T) {
	succeeds := func(m *maker, seed uint64) (made bool) {
		g := newGenerator(rand.New(rand.NewPCG(seed, 0)), Options{Hard: true})
		g.Fill(g.main.Body, func([]*ir.Value) []*ir.Value {
			g.pool = []*ir.Value{g.input(g.normal(ir.TensorOf(tensor.F32, 4, 6), 1))}
			results := attempt(func() []*ir.Value { return m.make(g, g.pool[0]) })
			made = len(results) > 0 && results[0] != nil
			return nil
		})
		return made
	}
	for _, m := range slices.Compact(newGenerator(nil, Options{Hard: true}).lots) {
		successes := 0
		for seed := range uint64(12) {
			if succeeds(m, seed) {
				successes++
			}
		}
		assert.GreaterOrEqual(t, successes, 6, runtime.FuncForPC(reflect.ValueOf(m.make).Pointer()).Name())
	}
}

func TestAnEmptyTensorCountsAsWhatItsReductionHolds(t *testing.T) {
	listing, err := asm.Parse("", []byte("public func @main(%x: f32) {\n%y = broadcast %x shape=[0, 30000, 30000]\nreturn %y\n}"))
	require.NoError(t, err)
	assert.True(t, hasHugeValue(listing.Module))
}
