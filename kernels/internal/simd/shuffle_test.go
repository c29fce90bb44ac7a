package simd

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/raw"
)

func TestShuffle(t *testing.T) {
	const n = 111
	for name, c := range map[string]struct {
		place  func(i int) WordCopy
		exists bool
	}{
		"repeat":    {func(i int) WordCopy { return WordCopy{i, i / 3} }, true},
		"reverse":   {func(i int) WordCopy { return WordCopy{i, n - i} }, true},
		"two runs":  {func(i int) WordCopy { return WordCopy{i + i/60*7, i + 1} }, true},
		"scattered": {func(i int) WordCopy { return WordCopy{2 * i, i} }, false},
		"far apart": {func(i int) WordCopy { return WordCopy{i, 16 * i} }, false},
		"one word":  {func(i int) WordCopy { return WordCopy{i, 0} }, false},
	} {
		for _, isa := range kernel.ISAs[1:] {
			if !isa.Available() || tableOf(isa) == &tablePortable {
				continue
			}
			src, got, want := make([]int32, 16*n), make([]int32, 2*n), make([]int32, 2*n)
			var copies []WordCopy
			for i := range n {
				word := c.place(i)
				src[word.From] = int32(word.From + 1)
				want[word.To], copies = src[word.From], append(copies, word)
			}
			shuffle := NewShuffle(isa, copies)
			if require.Equal(t, c.exists, shuffle != nil, "%s on %s", name, isa); c.exists {
				shuffle(raw.Pointer(got), raw.Pointer(src))
				require.Equal(t, want, got, "%s on %s", name, isa)
			}
		}
	}
}
