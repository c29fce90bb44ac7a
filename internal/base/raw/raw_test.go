package raw

import (
	"go/build"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyBigEndianBuildsGetTheTypeError(t *testing.T) {
	for arch, bigEndian := range map[string]bool{
		"s390x": true, "ppc64": true, "mips": true, "mips64": true,
		"amd64": false, "arm64": false, "386": false, "riscv64": false, "ppc64le": false, "wasm": false,
	} {
		target := build.Context{GOOS: "linux", GOARCH: arch, Compiler: "gc"}
		included, err := target.MatchFile(".", "big_endian.go")
		require.NoError(t, err)
		assert.Equal(t, bigEndian, included, arch)
	}
}
