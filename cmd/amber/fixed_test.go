package main

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFlagsThatFixInputs(t *testing.T) {
	var cmd cobra.Command
	var fixed fixedFlags
	fixed.register(&cmd)
	require.NoError(t, cmd.ParseFlags([]string{"--size", "batch=1", "--shape", "x=?x3", "--shape", "s=", "--constant", "axes=2xi64=0,1"}))
	assert.Equal(t, map[string]int{"batch": 1}, fixed.Sizes)
	assert.Equal(t, map[string][]int{"x": {-1, 3}, "s": {}}, fixed.Shapes)
	assert.Equal(t, []int{2}, fixed.Constants["axes"].Shape())

	assert.ErrorContains(t, cmd.ParseFlags([]string{"--size", "batch"}), "expected NAME=VALUE")
	assert.ErrorContains(t, cmd.ParseFlags([]string{"--shape", "x=2x-1"}), `expected a size, found "-1"`)
}
