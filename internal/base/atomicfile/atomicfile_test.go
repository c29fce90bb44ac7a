package atomicfile_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/atomicfile"
)

func writing(text string, then func() error) func(io.Writer) error {
	return func(w io.Writer) error {
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		return then()
	}
}

func succeed() error { return nil }

func TestFailureAndCancellationLeaveTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	require.NoError(t, atomicfile.Write(t.Context(), path, writing("old", succeed)))
	assert.ErrorIs(t, atomicfile.Write(t.Context(), path, writing("new", func() error { return io.ErrShortWrite })), io.ErrShortWrite)
	ctx, cancel := context.WithCancel(t.Context())
	assert.ErrorIs(t, atomicfile.Write(ctx, path, writing("new", func() error { cancel(); return nil })), context.Canceled)

	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "old", string(content))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestReplacingKeepsLinksAndPermissions(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "f"), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	before, err := os.Stat(path)
	require.NoError(t, err)
	if err := os.Symlink(path, link); err != nil {
		t.Skip("no symbolic links:", err)
	}
	require.NoError(t, atomicfile.Write(t.Context(), link, writing("new", succeed)))
	after, err := os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 3, after.Size())
	assert.Equal(t, before.Mode(), after.Mode())
}
