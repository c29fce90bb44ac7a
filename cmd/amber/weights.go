package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// weight is a member of a file given to --bind.
type weight struct {
	tensor.Member
	path string
	used bool
}

// bindWeights turns into constants the arguments, of any public function, that
// the files name. Members called arr_N stand for arguments of the entry, which may be nil.
func bindWeights(m *ir.Module, entry *ir.Func, paths []string) (err error) {
	defer ir.Catch(&err)
	byKey := map[string]*weight{}
	files := make([][]*weight, len(paths))
	for i, path := range paths {
		members, err := cli.ReadTensors(path)
		if err != nil {
			return err
		}
		for _, member := range members {
			w, key := &weight{Member: member, path: cli.Name(path)}, pathKey(member.Name)
			if other := byKey[key]; other != nil {
				return fmt.Errorf("%q in %s and %q in %s name the same argument", other.Name, other.path, w.Name, w.path)
			}
			byKey[key], files[i] = w, append(files[i], w)
		}
	}
	delete(byKey, "")
	for _, f := range publicFuncs(m) {
		weights := make([]*weight, len(f.Body.Params))
		for i := range weights {
			if weights[i] = byKey[pathKey(nameAt(f.ParamNames, i))]; weights[i] == nil && f == entry {
				weights[i] = byKey["arr_"+strconv.Itoa(i)]
			}
		}
		if slices.ContainsFunc(weights, func(w *weight) bool { return w != nil }) {
			bindFunc(m, f, weights)
		}
	}
	for i, weights := range files {
		unused := slices.DeleteFunc(slices.Clone(weights), func(w *weight) bool { return w.used })
		if len(unused) == len(weights) {
			return fmt.Errorf("%s: no tensor in it is named after an argument: see amber inspect, and --name", cli.Name(paths[i]))
		}
		if len(unused) > 0 {
			cli.Warnf("%s: no argument is named after %s, such as %q", unused[0].path, cli.Count(len(unused), "tensor"), unused[0].Name)
		}
	}
	return nil
}

// pathKey is the same for params['dense'][0], params.dense.0 and params/dense/0.
func pathKey(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(`[]'"./`, r) }), ".")
}

func nameAt(names []string, i int) string {
	if i < len(names) {
		return names[i]
	}
	return ""
}

// bindFunc puts in f's place a function that calls it with the weights. Other callers of f see no change.
func bindFunc(m *ir.Module, f *ir.Func, weights []*weight) {
	bound := &ir.Func{Name: f.Name, Public: true, Results: f.Results, ResultNames: f.ResultNames, Loc: f.Loc}
	var free []ir.Type
	for i, w := range weights {
		if w != nil {
			continue
		}
		if slices.Contains(f.Donated, i) {
			bound.Donated = append(bound.Donated, len(free))
		}
		free, bound.ParamNames = append(free, f.Body.Params[i].Type), append(bound.ParamNames, nameAt(f.ParamNames, i))
	}
	b := &ir.Builder{Module: m}
	bound.Body = b.Region(free, func(params []*ir.Value) []*ir.Value {
		args := make([]*ir.Value, len(weights))
		for i, w := range weights {
			if w == nil {
				args[i], params = params[0], params[1:]
				continue
			}
			expected := f.Body.Params[i].Type
			t := w.As(expected.DType)
			found := ir.TensorOf(t.DType(), t.Shape()...)
			if !found.Compatible(expected) {
				b.Failf("%s: member %q: expected %s for argument %d of %q, found %s", w.path, w.Name, expected, i, f.Name, found)
			}
			args[i], w.used = b.Constant(found, t.Bytes()), true
		}
		return b.Call(f, args...)
	})
	m.Funcs[slices.Index(m.Funcs, f)] = bound
	f.Public, f.Donated, m.Funcs = false, nil, append(m.Funcs, f)
}
