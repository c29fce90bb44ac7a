package memory

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func copyStep(to, from int) Step { return Step{Reads: []int{from}, Writes: []int{to}, Copy: true} }

// plan lays out steps. A scope lists the ranges of its steps: one for a loop, whose body is all of it, or one for each branch.
func plan(buffers []Class, steps []Step, ranges ...[2]int) Layout {
	all := &Scope{End: len(steps)}
	for i := range steps {
		steps[i].Scope = all
	}
	scopes := make([]*Scope, len(ranges))
	for i, r := range ranges {
		scopes[i] = &Scope{Parent: all, Start: r[0], End: r[1], Exit: r[0]}
		if len(ranges) > 1 {
			scopes[i].Branches = scopes
		}
		for step := r[0]; step < r[1]; step++ {
			steps[step].Scope = scopes[i]
		}
	}
	return Plan(buffers, steps, all, func() {})
}

func TestCoalescing(t *testing.T) {
	const old, updated, result = 0, 1, 2
	fill, update := Step{Writes: []int{old}}, Step{Reads: []int{updated}, Writes: []int{updated}}
	for name, c := range map[string]struct {
		steps  []Step
		scopes [][2]int
		home   []int
	}{
		"an update in place, in the result": {
			[]Step{fill, copyStep(updated, old), update, copyStep(result, updated)}, nil, []int{result, result, result},
		},
		"the old value is read later": {
			[]Step{fill, copyStep(updated, old), update, {Reads: []int{old}}, copyStep(result, updated)}, nil, []int{old, result, result},
		},
		"the old value is read in the next iteration": {
			[]Step{fill, copyStep(updated, old), update, {}, copyStep(result, updated)}, [][2]int{{1, 4}}, []int{old, result, result},
		},
		"the old value is read only in the other branch": {
			[]Step{fill, copyStep(updated, old), update, copyStep(result, updated), copyStep(result, old)},
			[][2]int{{1, 4}, {4, 5}}, []int{result, result, result},
		},
	} {
		require.Equal(t, c.home, plan([]Class{Arena, Arena, Pinned}, c.steps, c.scopes...).Home, name)
	}
}

func TestLiveBuffersNeverOverlap(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 3))
		sizes, steps, lastRead := make([]int, 40), make([]Step, 40), make([]int, 40)
		total := int64(0)
		for i := range steps {
			sizes[i], steps[i].Writes, lastRead[i] = 1+r.IntN(500), []int{i}, i
			total += int64(sizes[i])
			for range min(i, 2) {
				read := i - 1 - r.IntN(min(i, 6))
				steps[i].Reads, lastRead[read] = append(steps[i].Reads, read), i
			}
		}
		layout := plan(make([]Class, len(sizes)), steps)
		offsets, arena := layout.Pack(sizes)
		require.Less(t, arena, total/2)
		end := func(b int) int64 { return offsets[b] + int64(sizes[b]) }
		for a := range sizes {
			require.LessOrEqual(t, end(a), arena)
			for b := a + 1; b <= lastRead[a]; b++ {
				require.True(t, end(a) <= offsets[b] || end(b) <= offsets[a], "seed %d: buffers %d and %d", seed, a, b)
			}
		}
	}
}
