package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderFollowsOnlyLinksThatStayWithTheModel(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"blobs/model", "blobs/weights", "snapshot/plain.onnx", "other/file"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(name), 0o644))
	}
	for name, target := range map[string]string{"linked.onnx": "../blobs/model", "weights": "../blobs/weights", "stray": "../other/file"} {
		if err := os.Symlink(target, filepath.Join(root, "snapshot", name)); err != nil {
			t.Skip("this system has no symbolic links:", err)
		}
	}
	linked, plain := Folder(filepath.Join(root, "snapshot/linked.onnx")), Folder(filepath.Join(root, "snapshot/plain.onnx"))

	content, err := fs.ReadFile(linked, "weights")
	require.NoError(t, err)
	assert.Equal(t, "blobs/weights", string(content))
	_, err = fs.Stat(linked, "stray")
	assert.ErrorIs(t, err, errOutside)
	_, err = fs.ReadFile(plain, "weights")
	assert.ErrorIs(t, err, errOutside)
	_, err = fs.Stat(plain, "gone")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
