package fuzz

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/fuzz/internal/harness"
)

func TestPastFindingsStayFixed(t *testing.T) {
	compat, err := Compat(nil)
	require.NoError(t, err)
	campaigns := map[string]Campaign{"decoder": Decoder(nil), "sources": Sources(nil, 0), "compat": compat, "differential": Differential("")}
	files, err := filepath.Glob("testdata/findings/*/*")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			var report harness.Report
			require.NoError(t, campaigns[filepath.Base(filepath.Dir(file))].Check(data, &report))
			require.Empty(t, report.Unjudged)
		})
	}
}
