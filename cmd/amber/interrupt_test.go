//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInterruptEndsCleanly(t *testing.T) {
	// Blanks beyond what a pipe holds: once they are written, the command is reading, and so is handling signals.
	forever := `public func @main() {
		%one = constant 1 : u64
		%end = while %one (%i: u64) {
			%go = compare %i, %one direction=ge
			return %go
		} (%i: u64) {
			%next = add %i, %one
			return %next
		}
		return %end
	}` + strings.Repeat(" ", 2<<20)
	for name, closeInput := range map[string]bool{"while running": true, "while reading": false} {
		dir := t.TempDir()
		cmd := exec.CommandContext(t.Context(), "amber", "run", "-", "-o", filepath.Join(dir, "out.npz"))
		var stderr strings.Builder
		cmd.Stderr = &stderr
		input, err := cmd.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		_, err = input.Write([]byte(forever))
		require.NoError(t, err)
		if closeInput {
			require.NoError(t, input.Close())
		}
		require.NoError(t, cmd.Process.Signal(os.Interrupt))

		assert.EqualError(t, cmd.Wait(), "exit status 1", name)
		assert.Equal(t, "amber: interrupted\n", stderr.String(), name)
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left, name)
	}
}
