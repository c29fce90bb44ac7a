package campaign

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/fuzz/internal/harness"
)

func TestProgramsSurviveStableHLO(t *testing.T) {
	c := Differential("python")
	for index := range 150 {
		original, err := assemble(c.Generate(1, index), new(harness.Report))
		require.NoError(t, err)
		_, _, _, err = original.throughStableHLO()
		require.NoError(t, err, "case %d", index)
	}
}
