package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUsesOnlyThePublicAPI(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{join .Imports " "}}`, "../../internal/app/serve/...").Output()
	require.NoError(t, err)
	imports := strings.Fields(string(out))
	require.Contains(t, imports, "github.com/amber/amber/vm")
	for _, path := range imports {
		if own, isOwn := strings.CutPrefix(path, "github.com/amber/amber/"); isOwn {
			assert.Regexp(t, `^(vm|tensor|internal/app/.*)$`, own)
		}
	}
}
