package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/fuzz"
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
	os.Exit(cli.Main(rootCommand()))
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
		{[]string{"decoder", "--cases", "3000"}, []string{"refused", "ran", "trapped, or refused its inputs"}},
		{[]string{"sources", "--cases", "2000", "--corpus", "../.."}, []string{
			"refused", "ran", "decoded tensors", "read as stablehlo text", "read as tosa text", "read as bytecode", "read as jaxexport", "read as pt2", "read as assembly", "read as onnx",
			"decoded flax", "decoded CSV", "decoded JSON", "decoded shard index", "decoded saved session", "decoded HTTP request", "decoded gRPC request",
		}},
		{[]string{"compat", "--cases", "80", "--runner", os.Args[0]}, []string{
			"frozen artifact", "writer 1.0, reader 1.1: reads", "writer 1.1, reader 1.0: names the version", "runner " + os.Args[0] + ": agrees",
		}},
		{[]string{"differential", "--cases", "80"}, []string{"agree bit for bit", "agree within rounding"}},
	} {
		t.Run(c.args[0], func(t *testing.T) {
			t.Parallel()
			out := t.TempDir()
			stdout, stderr, status := amberFuzz(t, append(c.args, "--seed", "1", "--out", out)...)
			require.Zero(t, status, stderr)
			var summary fuzz.Summary
			require.NoError(t, json.Unmarshal([]byte(stdout), &summary))
			for _, outcome := range c.outcomes {
				assert.Positive(t, summary.Outcomes[outcome], outcome)
			}
			assert.FileExists(t, filepath.Join(out, "summary.json"))
		})
	}
}

// script returns a runner that tells its version, and otherwise runs the body, in which $REAL is amber-run.
func script(t *testing.T, body string) string {
	if runtime.GOOS == "windows" {
		t.Skip("the runner is a shell script")
	}
	path := filepath.Join(t.TempDir(), "my runner")
	text := fmt.Sprintf("#!/bin/sh\nREAL='%s'\n[ \"$1\" = --version ] && exec \"$REAL\" --version\n%s\n", os.Args[0], body)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o777))
	return path
}

func TestFaultyRunnersAreFound(t *testing.T) {
	for _, c := range []struct{ name, body, message string }{
		{"crashes when it optimizes", `case "$*" in *--no-opt*) exec "$REAL" "$@";; esac; kill -SEGV $$`, "signal"},
		{"always traps", `echo "trap: no" >&2; exit 1`, "trap: no"},
		{"gives its inputs back", `cat "$3"`, "expected"},
		{"lacks what is no op", `echo "lacks op everything" >&2; exit 1`, "lacks op everything"},
		{"lacks what every program has", `echo "lacks op constant" >&2; exit 1`, "lacks"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, stderr, status := amberFuzz(t, "compat", "--cases", "12", "--shrink-time", "0", "--runner", script(t, c.body))
			assert.Equal(t, 1, status)
			assert.Contains(t, stderr, "my runner")
			assert.Contains(t, stderr, c.message)
		})
	}
}

func TestARunnersFindingReplaysOnlyWithARunner(t *testing.T) {
	for _, shard := range []string{"1/100", "100/100"} { // a frozen artifact, and a generated program
		stdout, _, _ := amberFuzz(t, "compat", "--first", "--shard", shard, "--out", t.TempDir(), "--runner", script(t, "exit 3"))
		var summary fuzz.Summary
		require.NoError(t, json.Unmarshal([]byte(stdout), &summary))
		require.NotEmpty(t, summary.Findings)
		finding := summary.Findings[0]
		assert.FileExists(t, strings.TrimSuffix(finding.File, filepath.Ext(finding.File))+".inputs.npz")

		output, err := exec.CommandContext(t.Context(), "sh", "-c", finding.Replay).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), "exit status 3")

		_, stderr, status := amberFuzz(t, "compat", finding.File)
		assert.Equal(t, 1, status)
		assert.Contains(t, stderr, "needs --runner")

		_, stderr, status = amberFuzz(t, "compat", "--runner", os.Args[0], finding.File)
		assert.Zero(t, status, stderr)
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
		{"decoder --jobs 0", 2, "--jobs: expected"},
		{"decoder --cases 1000000000 --time 10ms", 1, "of the 1000000000 cases ran"},
		{"sources --cases 1 --corpus ../../examples --max-file 1KB", 0, "digits.mlir is left out"},
		{"sources --corpus missing", 1, "missing"},
		{"compat --runner ./missing", 1, "missing"},
		{"differential main.go", 1, "a valid program is refused"},
		{"differential --cases 1 --shrink-time 0 --xla ./missing", 1, "1 finding in 1 case"},
	} {
		_, stderr, status := amberFuzz(t, strings.Fields(c.args)...)
		assert.Equal(t, c.status, status, c.args)
		assert.Contains(t, stderr, c.message, c.args)
	}
}
