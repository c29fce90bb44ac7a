package shrink

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/internal/format/asm"
)

func TestProgramsShrinkToWhatFails(t *testing.T) {
	fails := func(text []byte) bool {
		_, err := asm.Parse("", text)
		require.NoError(t, err)
		return bytes.Contains(text, []byte("= dot "))
	}
	before, after := 0, 0
	for seed := range uint64(30) {
		if text := []byte(asm.String(generate.Program(rand.New(rand.NewPCG(seed, 0)), generate.Options{Small: true}))); fails(text) {
			shrunk := Program(t.Context(), text, fails)
			require.True(t, fails(shrunk))
			listing, err := asm.Parse("", shrunk)
			require.NoError(t, err)
			assert.LessOrEqual(t, len(listing.Funcs[0].Results), 1)
			before, after = before+bytes.Count(text, []byte("\n")), after+bytes.Count(shrunk, []byte("\n"))
		}
	}
	assert.Less(t, 4*after, before)
}

func TestTextShrinksToWhatFails(t *testing.T) {
	fails := func(text []byte) bool { return bytes.Contains(text, []byte("x")) && bytes.Contains(text, []byte("z")) }
	assert.Equal(t, "xz", string(Text([]byte("one\ntwo x\nthree\nfour z five\n"), fails)))
}

func TestUnusedCodeThatFailsIsKept(t *testing.T) {
	const text = `func @f(%x: f32) {
  %unused = tanh %x
  %y = exp %x
  return %y
}
public func @main(%x: f32) {
  %a = sin %x
  %b = call %a callee=@f
  %c = cos %b
  return %c
}`
	listing, err := asm.Parse("", []byte(text))
	require.NoError(t, err)
	listing.Funcs = listing.Live()
	shrunk := string(Program(t.Context(), []byte(asm.String(listing.Module)), func(text []byte) bool { return bytes.Contains(text, []byte("tanh")) }))
	assert.Contains(t, shrunk, "tanh")
	assert.NotRegexp(t, "sin|cos|exp", shrunk)
}
