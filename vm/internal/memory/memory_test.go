package memory

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func copyStep(to, from int) Step { return Step{Reads: []int{from}, Writes: []int{to}, Copy: true} }

func TestCoalescing(t *testing.T) {
	const old, updated, result = 0, 1, 2
	buffers := []Buffer{{Arena, 64}, {Arena, 64}, {Pinned, 64}}
	fill, update := Step{Writes: []int{old}}, Step{Reads: []int{updated}, Writes: []int{updated}}
	for name, c := range map[string]struct {
		steps []Step
		home  []int
	}{
		"an update in place, in the result": {
			[]Step{fill, copyStep(updated, old), update, copyStep(result, updated)}, []int{result, result, result},
		},
		"the old value is read later": {
			[]Step{fill, copyStep(updated, old), update, {Reads: []int{old}}, copyStep(result, updated)}, []int{old, result, result},
		},
		"the old value is read in the next iteration": {
			[]Step{fill, copyStep(updated, old), update, {Jumps: []int{1}}, copyStep(result, updated)}, []int{old, result, result},
		},
		"the old value is read only in the other branch": {
			[]Step{
				fill, {Jumps: []int{6}},
				copyStep(updated, old), update, copyStep(result, updated), {Jumps: []int{7}, Always: true},
				copyStep(result, old),
			},
			[]int{result, result, result},
		},
	} {
		require.Equal(t, c.home, Plan(buffers, c.steps).Home, name)
	}
}

func TestLiveBuffersNeverOverlap(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 3))
		buffers, steps, lastRead := make([]Buffer, 40), make([]Step, 40), make([]int, 40)
		total := int64(0)
		for i := range steps {
			buffers[i].Size, steps[i].Writes, lastRead[i] = 1+r.IntN(500), []int{i}, i
			total += int64(buffers[i].Size)
			for range min(i, 2) {
				read := i - 1 - r.IntN(min(i, 6))
				steps[i].Reads, lastRead[read] = append(steps[i].Reads, read), i
			}
		}
		layout := Plan(buffers, steps)
		require.Less(t, layout.Arena, total/2)
		end := func(b int) int64 { return layout.Offset[b] + int64(buffers[b].Size) }
		for a := range buffers {
			require.LessOrEqual(t, end(a), layout.Arena)
			for b := a + 1; b <= lastRead[a]; b++ {
				require.True(t, end(a) <= layout.Offset[b] || end(b) <= layout.Offset[a], "seed %d: buffers %d and %d", seed, a, b)
			}
		}
	}
}
