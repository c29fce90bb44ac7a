//go:build unix

package atomicfile_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/atomicfile"
)

func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestDescriptorIsAppendedTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.Create(path)
	require.NoError(t, err)
	defer log.Close()
	fmt.Fprint(log, "one ")
	require.NoError(t, atomicfile.Write(t.Context(), fmt.Sprintf("/dev/fd/%d", log.Fd()), writing("two ", succeed)))
	fmt.Fprint(log, "three")
	assert.Equal(t, "one two three", content(t, path))
}

func TestLinkToNewFileIsFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink("v2", "current"))
	require.NoError(t, atomicfile.Write(t.Context(), "current", writing("new", succeed)))
	assert.Equal(t, "new", content(t, "v2"))
}

func TestWriteProtectedFileStays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o444))
	assert.ErrorIs(t, atomicfile.Write(t.Context(), path, writing("new", succeed)), fs.ErrPermission)
	assert.Equal(t, "old", content(t, path))
}

func TestDraftIsPrivateAndDoesNotOutliveTheNextWrite(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("f", nil, 0o600))
	var draft fs.FileInfo
	require.NoError(t, atomicfile.Write(t.Context(), "f", func(w io.Writer) (err error) {
		draft, err = w.(*os.File).Stat()
		return err
	}))
	assert.EqualValues(t, 0o600, draft.Mode())

	require.NoError(t, os.WriteFile(draft.Name(), []byte("as a killed process leaves it"), 0o600))
	require.NoError(t, atomicfile.Write(t.Context(), "f", writing("new", succeed)))
	assert.NoFileExists(t, draft.Name())
}

func TestWritersOfOneFileDoNotMix(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	var writers sync.WaitGroup
	for _, letter := range strings.Split("abcdefgh", "") {
		writers.Go(func() {
			for range 10 {
				assert.NoError(t, atomicfile.Write(t.Context(), path, writing(strings.Repeat(letter, 1000), succeed)))
				found := content(t, path)
				assert.Equal(t, strings.Repeat(found[:1], 1000), found)
			}
		})
	}
	writers.Wait()
}
