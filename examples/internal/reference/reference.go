// Package reference gives the examples' tests the models and answers that examples/reference.py writes.
package reference

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Read fills answers with those of the Python reference for an example, and returns the folder of its files.
// It skips the test unless AMBER_REFERENCES names the folder that they were written to.
func Read(t *testing.T, example string, answers any) (folder string) {
	t.Helper()
	if os.Getenv("AMBER_REFERENCES") == "" {
		t.Skip("needs pretrained models and AMBER_REFERENCES: see .ci/examples")
	}
	folder = filepath.Join(os.Getenv("AMBER_REFERENCES"), example)
	content, err := os.ReadFile(filepath.Join(folder, "answers.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, answers))
	return folder
}
