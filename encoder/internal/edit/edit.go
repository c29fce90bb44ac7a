// Package edit changes modules: it binds, names, merges and quantizes.
//
// Each edit returns a new module and leaves its argument as it was, but for those that finish an import:
// HideFolders, SettleWeights and RenameFuncs. Like an ir.Builder, an edit reports bad input by a panic with an *ir.Error.
package edit

import (
	"fmt"
	"strconv"

	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
)

func failf(format string, args ...any) { panic(&ir.Error{Message: fmt.Sprintf(format, args...)}) }

// positional returns what argument or result i is called if it has no name.
func positional(i int) string { return "arr_" + strconv.Itoa(i) }

func mustFind(m *ir.Module, function string) *ir.Func {
	f, err := entry.Find(m, function)
	if err != nil {
		failf("%v", err)
	}
	return f
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
