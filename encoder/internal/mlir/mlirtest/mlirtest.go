// Package mlirtest reads the files of small programs that test the MLIR parser and the importers.
package mlirtest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Chunk is one of the programs that "// -----" separates in a file.
type Chunk struct {
	Name string // the file and the line where the chunk starts
	Text string // with blank lines before it, so that its lines keep their numbers
}

// Chunks returns the programs in a file.
func Chunks(t testing.TB, path string) []Chunk {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var chunks []Chunk
	lines := 0
	for part := range strings.SplitSeq(string(text), "// -----") {
		chunks = append(chunks, Chunk{path + ":" + strconv.Itoa(lines+1), strings.Repeat("\n", lines) + part})
		lines += strings.Count(part, "\n")
	}
	return chunks
}

// Refusals checks that each program in a file fails on the line that ends in "// error: " and part of the message.
func Refusals(t *testing.T, path string, read func(text []byte) error) {
	t.Helper()
	for _, chunk := range Chunks(t, path) {
		t.Run(chunk.Name, func(t *testing.T) {
			before, after, marked := strings.Cut(chunk.Text, "// error: ")
			require.True(t, marked, "the program expects no error")
			message, _, _ := strings.Cut(after, "\n")

			err := read([]byte(chunk.Text))
			require.ErrorContains(t, err, strings.TrimSpace(message))
			line := strings.Count(before, "\n") + 1
			require.Regexp(t, fmt.Sprintf(`^[^:]*:%d:\d+: `, line), err.Error())
		})
	}
}
