package main

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/examples/internal/reference"
)

// In f32, each answer must be transformers' own. In int8, it must still name the right thing.
func TestAgreesWithTransformers(t *testing.T) {
	var turns []struct{ Question, Answer, Keyword string }
	folder := reference.Read(t, "chat", &turns)
	require.NotEmpty(t, turns)
	for _, artifact := range []string{"model.bc", "int8.bc"} {
		c, err := open(filepath.Join(folder, artifact))
		require.NoError(t, err)
		c.longest = 40
		c.sample = sampler(rand.New(rand.NewPCG(1, 0)), 0)
		for _, turn := range turns {
			var answer strings.Builder
			require.NoError(t, c.answer(t.Context(), &answer, turn.Question))
			if assert.Contains(t, answer.String(), turn.Keyword); artifact == "model.bc" {
				assert.Equal(t, turn.Answer+"\n", answer.String())
			}
		}
	}
}

func TestSamplerFollowsTheSoftmax(t *testing.T) {
	sample, counts := sampler(rand.New(rand.NewPCG(1, 0)), 0.5), [3]int{}
	for range 4000 {
		counts[sample([]float32{0, float32(0.5 * math.Log(3)), -2})]++
	}
	assert.InDelta(t, 3000, counts[1], 100)
	assert.Zero(t, counts[2], "it is too unlikely")
}

func TestControlCharactersAreDropped(t *testing.T) {
	assert.Equal(t, "[2Jé\n", printable("\x1b[2Jé\r\n"))
}
