package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinksNeitherImportersNorTools(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	packages := strings.Fields(string(out))
	require.Contains(t, packages, "github.com/amber/amber/vm")
	for _, name := range packages {
		assert.NotRegexp(t, `amber/(encoder|fuzz|internal/format/asm|internal/app/serve)|google/pprof|progressbar|grpc|prometheus|^net/http$`, name)
	}
}
