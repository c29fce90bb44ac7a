package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/examples/internal/reference"
)

func TestAgreesWithSentenceTransformers(t *testing.T) {
	var vectors map[string][]float32
	reference.Read(t, "embed", &vectors)
	require.NotEmpty(t, vectors)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	e, err := openEmbedder(t.Context(), "")
	require.NoError(t, err)
	defer e.program.Close()
	for text, want := range vectors {
		found, err := e.embed(t.Context(), text)
		require.NoError(t, err)
		assert.Greater(t, dot(found, want), float32(0.9999), text)
	}
}

func TestPassagesAreParagraphs(t *testing.T) {
	folder := t.TempDir()
	_, err := readPassages(folder)
	require.ErrorContains(t, err, "no .txt or .md files")
	path := filepath.Join(folder, "notes.txt")
	require.NoError(t, os.WriteFile(path, []byte("One\r\nline.\r\n\r\nTwo.\r\n"), 0o666))
	passages, err := readPassages(folder)
	require.NoError(t, err)
	assert.Equal(t, []passage{{path: path, text: "One line."}, {path: path, text: "Two."}}, passages)
}
