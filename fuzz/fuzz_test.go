package fuzz_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/fuzz"
	"github.com/amber/amber/fuzz/internal/harness"
	"github.com/amber/amber/internal/app/cli"
)

// TestMain lets the test binary stand in for the commands, told apart by their first argument.
func TestMain(m *testing.M) {
	switch first := append(os.Args, "-test.")[1]; {
	case strings.HasPrefix(first, "-test."):
		os.Exit(m.Run())
	case strings.HasPrefix(first, "--") || strings.HasSuffix(first, ".bc"):
		os.Exit(cli.Main(cli.RunnerCommand()))
	}
	os.Exit(fuzz.Main())
}

func amberFuzz(t *testing.T, args ...string) (stdout, stderr string, status int) {
	var out, messages strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Stdout, cmd.Stderr = &out, &messages
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the status says the same
	return out.String(), messages.String(), cmd.ProcessState.ExitCode()
}

func TestCampaignsFindNothing(t *testing.T) {
	for _, c := range []struct{ args, outcomes []string }{
		{[]string{"decoder", "--cases", "600"}, []string{"refused", "ran", "trapped, or refused its inputs"}},
		{[]string{"sources", "--cases", "1000", "--corpus", ".."}, []string{
			"refused", "ran", "decoded", "read as stablehlo text", "read as tosa text", "read as bytecode", "read as jaxexport", "read as pt2", "read as assembly",
		}},
		{[]string{"compat", "--cases", "80", "--runner", os.Args[0]}, []string{
			"frozen artifact", "writer 1.0, reader 1.1: reads", "writer 1.1, reader 1.0: names the version", "runner 1.1 agrees",
		}},
		{[]string{"differential", "--cases", "80"}, []string{"agree bit for bit", "agree within rounding"}},
	} {
		t.Run(c.args[0], func(t *testing.T) {
			t.Parallel()
			out := t.TempDir()
			stdout, stderr, status := amberFuzz(t, append(c.args, "--seed", "1", "--time", "1h", "--out", out)...)
			require.Zero(t, status, stderr)
			var summary harness.Summary
			require.NoError(t, json.Unmarshal([]byte(stdout), &summary))
			for _, outcome := range c.outcomes {
				assert.Positive(t, summary.Outcomes[outcome], outcome)
			}
			assert.FileExists(t, filepath.Join(out, "summary.json"))
		})
	}
}

func TestPastFindingsStayFixed(t *testing.T) {
	campaigns, err := os.ReadDir("testdata/findings")
	require.NoError(t, err)
	require.NotEmpty(t, campaigns)
	for _, c := range campaigns {
		files, err := filepath.Glob(filepath.Join("testdata/findings", c.Name(), "*"))
		require.NoError(t, err)
		_, stderr, status := amberFuzz(t, append([]string{c.Name()}, files...)...)
		assert.Zero(t, status, stderr)
		assert.Equal(t, len(files), strings.Count(stderr, "PASS "))
	}
}

func TestExitStatus(t *testing.T) {
	for _, c := range []struct {
		args    string
		status  int
		message string
	}{
		{"nonsense", 2, "unknown command"},
		{"decoder --shard 3/2", 2, "--shard: expected i/n"},
		{"sources --corpus missing", 1, "missing"},
		{"compat --runner ./missing", 1, "missing"},
		{"differential fuzz.go", 1, "a valid program is refused"},
		{"differential --cases 1 --xla ./missing", 1, "1 finding in 1 case"},
	} {
		_, stderr, status := amberFuzz(t, strings.Fields(c.args)...)
		assert.Equal(t, c.status, status, c.args)
		assert.Contains(t, stderr, c.message, c.args)
	}
}
