package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/tensor"
)

// TestManualPages runs the commands on a page, in a folder that holds its first listing, and compares what they print.
func TestManualPages(t *testing.T) {
	for page, program := range map[string]string{
		"cli.md": "layer.mlir", "assembly.md": "sums.amber", "collectives.md": "sum.mlir",
		"stablehlo.md": "scale.mlir", "tosa.md": "divide.mlir",
	} {
		text, err := os.ReadFile(filepath.Join("../../docs", page))
		require.NoError(t, err)
		blocks := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(strings.ReplaceAll(string(text), "\r\n", "\n"), -1)
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, program), []byte(blocks[0][2]), 0o666))
		require.NoError(t, tensor.WriteFile(filepath.Join(dir, "inputs.npz"),
			tensor.Member{Name: "x", Tensor: tensor.FromSlice([]float32{1, 4})}, tensor.Member{Name: "w", Tensor: tensor.FromSlice([]float32{4, 4})}))
		for name, w := range map[string][]float32{"first.safetensors": {4, 4}, "tuned.safetensors": {9, 4}} {
			require.NoError(t, tensor.WriteFile(filepath.Join(dir, name), tensor.Member{Name: "w", Tensor: tensor.FromSlice(w)}))
		}

		ran := 0
		for _, block := range blocks {
			if block[1] != "console" {
				continue
			}
			for _, session := range strings.Split(block[2], "$ ")[1:] {
				line, want, _ := strings.Cut(session, "\n")
				args := strings.Fields(line)
				cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
				cmd.Dir = dir
				got, err := cmd.CombinedOutput()
				assert.Equal(t, want, string(got), line)
				assert.Equal(t, strings.Contains("\n"+want, "\namber: "), err != nil, line)
				ran++
			}
		}
		assert.NotZero(t, ran, page)
	}
}
