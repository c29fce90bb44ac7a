package campaign

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/fuzz/internal/harness"
)

// BenchmarkDecoderCases makes and judges cases in one process, where they can be profiled.
func BenchmarkDecoderCases(b *testing.B) {
	c := new(damagedArtifacts)
	require.NoError(b, c.Prepare(nil))
	for index := 0; b.Loop(); index++ {
		require.NoError(b, c.Check(c.Generate(1, index), new(harness.Report)))
	}
}
