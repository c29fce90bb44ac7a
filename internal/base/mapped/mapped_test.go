package mapped

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEvictionChangesNoMemory(t *testing.T) {
	content, path := bytes.Repeat([]byte("amber"), 1<<16), filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	f, err := Open(path)
	require.NoError(t, err)
	unmapped := bytes.Clone(content)
	Evict(f.Data[1001:])
	Evict(unmapped)
	require.True(t, bytes.Equal(content, f.Data) && bytes.Equal(content, unmapped))
	require.NoError(t, f.Close())
	require.NoError(t, f.Close())
}
