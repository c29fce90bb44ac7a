package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/examples/internal/reference"
)

func TestAgreesWithTransformers(t *testing.T) {
	var want string
	folder := reference.Read(t, "transcribe", &want)
	samples, err := readWAV(filepath.Join(folder, "speech.wav"))
	require.NoError(t, err)
	w, err := open(filepath.Join(folder, "model.bc"), "en")
	require.NoError(t, err)
	found, err := w.transcribe(t.Context(), samples)
	require.NoError(t, err)
	assert.Equal(t, want, found)
}

func TestResample(t *testing.T) {
	assert.Equal(t, []float32{1, 2, 3}, resample([]float32{1, 2, 3}, 1))
	assert.Equal(t, []float32{0, 2, 4, 4}, resample([]float32{0, 4}, 0.5))
	assert.Equal(t, float32(0), resample([]float32{1, -1, 1, -1, 1, -1}, 2)[1], "a tone above the new range must go")
}

func TestOtherFilesAreRefused(t *testing.T) {
	_, err := readWAV("main.go")
	assert.ErrorContains(t, err, "expected a WAV file")
}
