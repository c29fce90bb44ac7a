package simd

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

func TestShuffle(t *testing.T) {
	const n = 111
	for name, c := range map[string]struct {
		place  func(i int) Route
		exists bool
	}{
		"repeat":     {func(i int) Route { return Route{i, i / 3} }, true},
		"reverse":    {func(i int) Route { return Route{i, n - i} }, true},
		"two runs":   {func(i int) Route { return Route{i + i/60*7, i + 1} }, true},
		"scattered":  {func(i int) Route { return Route{2 * i, i} }, false},
		"far apart":  {func(i int) Route { return Route{i, 16 * i} }, false},
		"one source": {func(i int) Route { return Route{i, 0} }, false},
	} {
		for _, isa := range kernel.ISAs[1:] {
			if !isa.Available() || tableOf(isa) == &tablePortable {
				continue
			}
			for _, size := range []int{1, 2, 4} {
				src, got, want := make([]byte, 16*n*size), make([]byte, 2*n*size), make([]byte, 2*n*size)
				for i := range src {
					src[i] = byte(i%251 + 1)
				}
				routes := make([]Route, n)
				for i := range routes {
					routes[i] = c.place(i)
					copy(want[routes[i].To*size:][:size], src[routes[i].From*size:])
				}
				shuffle := NewShuffle(isa, size, routes)
				if require.Equal(t, c.exists, shuffle != nil, "%s of %d bytes on %s", name, size, isa); c.exists {
					shuffle(raw.Pointer(got), raw.Pointer(src))
					require.Equal(t, want, got, "%s of %d bytes on %s", name, size, isa)
				}
			}
		}
	}
}
