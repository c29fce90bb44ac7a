package main

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The end of each word depends on what came before, so this fails if the cache is not kept.
func TestCompletesWords(t *testing.T) {
	long := strings.Repeat("the Light of the Sun, ", 5) // more than the cache holds
	for prompt, rest := range map[string]string{"the Angle of Inci": "dence", "the Particles of Bod": "ies", long + "and the Experi": "ment"} {
		var text strings.Builder
		require.NoError(t, generate(t.Context(), &text, prompt, len(rest), sampler(rand.New(rand.NewPCG(0, 0)), 0)))
		require.Equal(t, prompt+rest, text.String())
	}
}

func TestRefusesOtherPrompts(t *testing.T) {
	for _, prompt := range []string{"", "lumière"} {
		require.ErrorContains(t, generate(t.Context(), &strings.Builder{}, prompt, 1, nil), "ASCII")
	}
}
