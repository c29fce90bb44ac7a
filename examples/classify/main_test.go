package main

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/examples/internal/reference"
)

func TestAgreesWithTransformers(t *testing.T) {
	var answers map[string]struct {
		Label string
		Score float64
	}
	folder := reference.Read(t, "classify", &answers)
	require.NotEmpty(t, answers)
	for name, want := range answers {
		guesses, err := classify(t.Context(), filepath.Join(folder, "model.bc"), filepath.Join(folder, name))
		require.NoError(t, err)
		assert.Equal(t, want.Label, guesses[0].label)
		// JPEG decoders may differ in the last bits of each pixel.
		assert.InDelta(t, want.Score, guesses[0].probability, map[string]float64{".jpg": 0.02, ".png": 0.001}[filepath.Ext(name)], name)
	}
}

func TestRank(t *testing.T) {
	guesses := rank([]string{"cat", "dog"}, []float64{1000, 1000 + math.Log(3)})
	assert.Equal(t, "dog", guesses[0].label)
	assert.InDelta(t, 0.75, guesses[0].probability, 1e-9)
}
