package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEditFollowsItsCode(t *testing.T) {
	e := edit{under: "vm", old: "if a[i] > 0 {", new: "OLD\nif BUG { return }"}
	s := sources{"vm/moved/here.go": "\t\tif a[i] >\n\t\t\t0 {\n}", "vmx/other.go": "if a[i] > 0 {"}
	path, err := s.apply(e, "on")
	require.NoError(t, err)
	assert.Equal(t, "\t\tif a[i] >\n\t\t\t0 {\nif on { return }\n}", s[path])

	s["vm/copy.go"] = "if a[i] > 0 {"
	_, err = s.apply(e, "on")
	require.ErrorContains(t, err, "found it 2 times")
	_, err = sources{}.apply(e, "on")
	require.ErrorContains(t, err, "found it 0 times")
}
