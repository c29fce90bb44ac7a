package format_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/format/ir"
)

// lock returns all that a file of version v may hold. Tags are left out: they advise a runner, and change no meaning.
func lock(v ir.Version) string {
	text := fmt.Sprintf("Format %s is frozen. Nothing here may change: see \"Versions\" in SPEC.md.\n\n", v)
	for _, dtype := range dtypesIn(v) {
		text += fmt.Sprintf("type %d %s: %d bits\n", uint8(dtype), dtype, dtype.Bits())
	}
	for _, op := range ir.Ops() {
		if op.In(v) {
			text += fmt.Sprintf("op %d %s; %s\n", uint16(op), signature(op, v), op.Info().Effect)
		}
	}
	return text
}

func TestFrozenVersionsHaveNotChanged(t *testing.T) {
	for _, v := range ir.Versions {
		path := filepath.Join("testdata", v.String()+".lock")
		if _, err := os.Stat(path); err != nil && *update {
			require.NoError(t, os.WriteFile(path, []byte(lock(v)), 0o666))
		}
		assert.Equal(t, readText(t, path), lock(v), "a change to format %s needs a new version", v)
	}
	locks, err := filepath.Glob("testdata/*.lock")
	require.NoError(t, err)
	assert.Len(t, locks, len(ir.Versions), "a version has been dropped")
}

func TestEveryRetiredOpHasASuccessor(t *testing.T) {
	successor := map[ir.Op]ir.Op{}
	for i, s := range ir.Successions {
		successor[s.Old] = s.New
		assert.Greater(t, s.New.Since(), s.Old.Since(), s.New)
		assert.LessOrEqual(t, s.New.Since(), ir.Successions[max(i-1, 0)].New.Since(), "newest first")
		assert.Equal(t, [2]string{s.Old.Info().Operands, s.Old.Info().Regions}, [2]string{s.New.Info().Operands, s.New.Info().Regions})
	}
	for _, op := range ir.Ops() {
		assert.Contains(t, ir.Versions, op.Since(), op)
		assert.True(t, op.In(ir.Current()) || successor[op] != 0, op)
	}
}

func TestVersionsParseAndOrder(t *testing.T) {
	last := format.Version(0)
	for _, text := range []string{"1.0", "1.2", "1.10", "2.0"} {
		v, err := format.ParseVersion(text)
		require.NoError(t, err)
		assert.Equal(t, text, v.String())
		assert.Greater(t, v, last)
		last = v
	}
	for _, text := range []string{"", "1", "0.9", "1.0.0", "v1.0", "1.70000"} {
		_, err := format.ParseVersion(text)
		assert.ErrorContains(t, err, "expected a version such as")
	}
	assert.Equal(t, format.Current(), format.Versions()[len(format.Versions())-1])
}
