package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClassify(t *testing.T) {
	var out strings.Builder
	require.NoError(t, classify(t.Context(), &out))
	require.Contains(t, out.String(), "62 of 64 images classified correctly")
}
