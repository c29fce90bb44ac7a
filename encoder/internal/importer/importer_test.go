package importer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/internal/format/ir"
)

func TestFailureNamesTheOpThatOwnsARegion(t *testing.T) {
	f := importer.New("model", "test")
	_, _, err := f.Run(func() {
		f.At(&ir.Loc{File: "model", Op: "If"})
		f.Nested(func() { f.At(&ir.Loc{File: "model", Op: "Add"}) })
		f.Need(false, "expected %d results", 2)
	})
	assert.Equal(t, &importer.Error{Place: "model: If", Message: "expected 2 results"}, err)
}

func TestNestingIsBounded(t *testing.T) {
	f := importer.New("model", "test")
	var descend func()
	descend = func() { f.Nested(descend) }
	_, _, err := f.Run(descend)
	assert.ErrorContains(t, err, "model: regions are nested beyond the limit")
}

func TestWarningsAreDistinctAndBounded(t *testing.T) {
	f := importer.New("model", "test")
	_, warnings, err := f.Run(func() {
		for i := range 1000 {
			f.Warnf("cause %d", i/2)
		}
	})
	require.NoError(t, err)
	require.Len(t, warnings, 51)
	assert.Equal(t, []string{"model: cause 0", "model: cause 1"}, warnings[:2])
	assert.Contains(t, warnings[50], "left out")
}

func TestScopesSeeOutwards(t *testing.T) {
	var outer importer.Scope[string, int]
	outer.Define("a", 1)
	outer.Define("b", 2)
	inner := outer.Inner()
	inner.Define("b", 3)
	inner.Define("c", 4)
	for key, want := range map[string]int{"a": 1, "b": 3, "c": 4} {
		got, _ := inner.Lookup(key)
		assert.Equal(t, want, got, key)
	}
	_, found := outer.Lookup("c")
	assert.False(t, found)
}

func TestOneErrorListsWhatIsUnsupported(t *testing.T) {
	list := &importer.Unsupported{Advice: "export it again"}
	for i := range 5 {
		list.Add("Zip", fmt.Sprint("layer", i), "")
		list.Add(importer.Printable("Bad\x1b"), "main", "draft")
	}
	f := importer.New("model", "test")
	_, _, err := f.Run(func() { f.Refuse(list) })
	assert.EqualError(t, err, strings.Join([]string{
		"model: unsupported operators (2):",
		`  Bad\x1b, in main [draft]`,
		"  Zip, in layer0, layer1, layer2 and 2 more",
		"export it again",
	}, "\n"))
}
