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
// A key of names is a present name, or else "inputN" or "outputN".
func Rename(m *ir.Module, function string, names map[string]string) *ir.Module {
	m = ir.Clone(m)
	f := mustFind(m, function)
	params, results := make([]string, len(f.Body.Params)), make([]string, len(f.Results))
	copy(params, f.ParamNames)
	copy(results, f.ResultNames)
	slots := slotsOf(params, results)
	olds := slices.Sorted(maps.Keys(names))
	renamedAs := map[*string]string{}
	for _, old := range olds {
		slot := slots[old]
		if slot == nil {
			failf("%q has %s and %s, and none is %q", f.Name, count(len(params), "input"), count(len(results), "output"), old)
		}
		if other, found := renamedAs[slot]; found {
			failf("%q and %q are the same argument or result", other, old)
		}
		renamedAs[slot] = old
		*slot = names[old]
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

// slotsOf maps each way to refer to an argument or a result to where its name is held. A name hides a
// position, since the first input of many a model is called input1, and an argument hides a result.
func slotsOf(params, results []string) map[string]*string {
	slots := map[string]*string{}
	for i := range params {
		slots["input"+strconv.Itoa(i)] = &params[i]
	}
	for i := range results {
		slots["output"+strconv.Itoa(i)] = &results[i]
	}
	for _, list := range [][]string{results, params} {
		for i, name := range list {
			slots[cmp.Or(name, positional(i))] = &list[i]
		}
	}
	return slots
}

// RenameFuncs renames the public functions of m in place, and in the samples and grids that refer to them by name.
func RenameFuncs(m *ir.Module, newName func(old string) string) {
	for _, f := range entry.Public(m) {
		f.Name = newName(f.Name)
	}
	m.Samples = slices.Clone(m.Samples)
	for i := range m.Samples {
		m.Samples[i].Func = newName(m.Samples[i].Func)
	}
	eachLaunch(m, func(in *ir.Instr, config ir.Parallel) {
		for _, names := range [][]string{config.Programs, config.Infeed} {
			for i, name := range names {
				names[i] = newName(name)
			}
		}
		call := *in.Attrs.(*ir.CustomCall)
		call.Config = config.Config()
		in.Attrs = &call
	})
}
