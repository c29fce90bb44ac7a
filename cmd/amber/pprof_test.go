package main

import (
	"bytes"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
)

func TestPprofReadsTheProfile(t *testing.T) {
	loc := &ir.Loc{File: "m.py", Line: 3, Op: "dot", Scope: "layer"}
	var out bytes.Buffer
	require.NoError(t, toPprof(&cli.Profile{Steps: []*cli.StepTime{
		{Step: &settings.Step{Name: "gemm", Loc: loc, FLOPs: 10}, Runs: 2, Elapsed: 700},
		{Step: &settings.Step{Name: "tile"}, Runs: 1, Elapsed: 5},
	}}).Write(&out))
	p, err := profile.Parse(&out)
	require.NoError(t, err)
	require.Len(t, p.Sample, 2)
	assert.Equal(t, []int64{2, 20, 700}, p.Sample[0].Value)
	var stack []string
	for _, frame := range p.Sample[0].Location {
		stack = append(stack, frame.Line[0].Function.Name)
		assert.EqualValues(t, 3, frame.Line[0].Line)
	}
	assert.Equal(t, []string{"gemm", "dot", "layer"}, stack)
}
