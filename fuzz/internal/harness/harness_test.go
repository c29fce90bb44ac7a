package harness

import (
	"bytes"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/fuzz/internal/shrink"
)

const caseTime = 300 * time.Millisecond

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "--"+ChildFlag) {
		if err := Serve(scripted{}, 4<<30, caseTime); err != nil {
			panic(err)
		}
		return
	}
	os.Exit(m.Run())
}

// scripted is a campaign whose cases say how they fail.
type scripted []string

func (s scripted) Generate(_ uint64, index int) []byte { return []byte(s[index]) }

func (scripted) Shrink(_ context.Context, data []byte, _ string, fails func([]byte) bool) []byte {
	return shrink.Bytes(data, fails)
}

var hoard []byte

func (scripted) Check(data []byte, report *Report) error {
	switch {
	case bytes.Contains(data, []byte("E")):
		return errors.New("wrong result\nwith details")
	case bytes.Contains(data, []byte("P")):
		panic("broken")
	case bytes.Contains(data, []byte("F")):
		go panic("beyond recovery")
		select {}
	case bytes.Contains(data, []byte("H")):
		for {
			runtime.Gosched()
		}
	case bytes.Contains(data, []byte("U")):
		report.Unjudged = "unclear"
		return nil
	case bytes.Contains(data, []byte("L")):
		hoard = append(hoard, 0)
		if len(hoard) == 3 {
			os.Exit(3)
		}
	case bytes.Contains(data, []byte("M")):
		gibibytes := 8
		hoard = make([]byte, gibibytes<<30)
	}
	report.Count("fine")
	return nil
}

func options(t *testing.T, cases int) Options {
	return Options{
		Shard: 1, Shards: 1, Jobs: 1, Cases: cases, CaseTime: time.Minute, ShrinkTime: time.Minute, Out: t.TempDir(),
		Replay: func(file string) string { return "replay " + file }, Log: func(string) {}, Progress: func(*Summary) {},
	}
}

func TestEveryFailureIsAFindingAndTheCampaignGoesOn(t *testing.T) {
	for script, want := range map[string]string{
		"E": "wrong result", "P": "panic: broken", "F": "crash: panic: beyond recovery", "H": "still running", "M": "out of memory",
	} {
		t.Run(want, func(t *testing.T) {
			if script == "M" && (runtime.GOOS != "linux" || ^uint(0)>>32 == 0) {
				t.Skip("the address space is limited only on 64-bit Linux")
			}
			summary, err := Run(t.Context(), scripted{"a", script, "b"}, options(t, 3))
			require.NoError(t, err)
			assert.Equal(t, map[string]int{"fine": 2}, summary.Outcomes)
			require.Len(t, summary.Findings, 1)
			assert.Contains(t, summary.Findings[0].Signature, want)
		})
	}
}

func TestFindingsAreMergedShrunkAndReplayed(t *testing.T) {
	o := options(t, 3)
	summary, err := Run(t.Context(), scripted{"some E here", "P", "and E there"}, o)
	require.NoError(t, err)
	require.Len(t, summary.Findings, 2)
	first := summary.Findings[0]
	assert.Equal(t, 2, first.Count)
	content, err := os.ReadFile(first.File)
	require.NoError(t, err)
	assert.Equal(t, "E", string(content))
	assert.Equal(t, "replay "+first.File, first.Replay)

	require.EqualError(t, Replay(t.Context(), []string{first.File}, o), "1 of 1 case failed")
	require.NoError(t, os.WriteFile(first.File, []byte("mended"), 0o666))
	require.NoError(t, Replay(t.Context(), []string{first.File}, o))
}

func TestShardsDivideTheCases(t *testing.T) {
	o := options(t, 2)
	o.Shard, o.Shards = 2, 3
	summary, err := Run(t.Context(), scripted{"P", "a", "P", "P", "E"}, o)
	require.NoError(t, err)
	require.Len(t, summary.Findings, 1)
	assert.Equal(t, 4, summary.Findings[0].Case)
}

func TestJobsRunEachCaseOnce(t *testing.T) {
	script := slices.Repeat(scripted{"a"}, 5000)
	script[4321] = "F"
	o := options(t, len(script))
	o.Jobs = 3
	summary, err := Run(t.Context(), script, o)
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"fine": 4999}, summary.Outcomes)
	require.Len(t, summary.Findings, 1)
	assert.Equal(t, 4321, summary.Findings[0].Case)
}

func TestACrashThatNoCaseRepeatsIsAFinding(t *testing.T) {
	c := &child{caseTime: time.Minute}
	defer c.close()
	late := []byte("L") // the third of these in one process ends it
	_, err := c.check(t.Context(), late)
	require.NoError(t, err)
	reports, err := c.checkAll(t.Context(), [][]byte{late, late})
	require.NoError(t, err)
	assert.Contains(t, reports[0].Failure, "none repeats by itself")
}

func TestARunThatProvesTooLittleFails(t *testing.T) {
	verdict := func(script scripted, o Options) error {
		summary, err := Run(t.Context(), script, o)
		require.NoError(t, err)
		return summary.Err()
	}
	script := slices.Concat(slices.Repeat(scripted{"a"}, 95), slices.Repeat(scripted{"U"}, 6))
	require.NoError(t, verdict(script, options(t, 100)))
	require.ErrorContains(t, verdict(script, options(t, 101)), "6 of 101 cases could not be judged")

	hurried := options(t, 100)
	hurried.Time = time.Nanosecond
	require.ErrorContains(t, verdict(script, hurried), "of the 100 cases ran")
}
