package edit

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
)

// Rename gives new names to the arguments and results of a public function.
// A key of names is a present name, or "inputN" or "outputN".
func Rename(m *ir.Module, function string, names map[string]string) *ir.Module {
	m = ir.Clone(m)
	f := mustFind(m, function)
	params, results := make([]string, len(f.Body.Params)), make([]string, len(f.Results))
	copy(params, f.ParamNames)
	copy(results, f.ResultNames)
	slots := map[string]*string{}
	addSlots := func(prefix string, list []string) {
		for i, name := range list {
			slots[cmp.Or(name, positional(i))] = &list[i]
			slots[prefix+strconv.Itoa(i)] = &list[i]
		}
	}
	addSlots("output", results)
	addSlots("input", params)
	olds := slices.Sorted(maps.Keys(names))
	for _, old := range olds {
		if slots[old] == nil {
			failf("%q has %s and %s, and none is %q", f.Name, count(len(params), "input"), count(len(results), "output"), old)
		}
		*slots[old] = names[old]
	}
	for _, list := range [][]string{params, results} {
		uses := map[string]int{}
		for _, name := range list {
			uses[name]++
		}
		for _, old := range olds {
			if name := names[old]; name != "" && uses[name] > 1 {
				failf("two would be named %q", name)
			}
		}
	}
	f.ParamNames, f.ResultNames = params, results
	return m
}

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
