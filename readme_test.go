package amber_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A block of commands may be followed by part of what they print.
var commandBlock = regexp.MustCompile("(?s)```sh\n(.*?)\n```(?:\n```text\n(.*?)\n```)?")

func TestReadmeCommands(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	scratch := t.TempDir()
	t.Setenv("GOBIN", scratch)
	t.Setenv("PATH", scratch+string(os.PathListSeparator)+os.Getenv("PATH"))
	blocks := commandBlock.FindAllStringSubmatch(string(readme), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		var printed []byte
		for command := range strings.Lines(block[1]) {
			words := strings.Fields(command)
			for i, word := range words {
				words[i] = strings.Replace(word, "/tmp", scratch, 1)
			}
			printed, err = exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput()
			require.NoError(t, err, "%s\n%s", command, printed)
		}
		require.Contains(t, string(printed), block[2])
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+)(?:#[\w-]+)?\)`)
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		page, err := os.ReadFile(path)
		for _, match := range link.FindAllSubmatch(page, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), string(match[1])))
			assert.NoError(t, err, "a link in %s", path)
		}
		return err
	}))
}
