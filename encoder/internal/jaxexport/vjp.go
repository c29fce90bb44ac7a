package jaxexport

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/amber/amber/internal/format/ir"
)

// numbered gives word, word2, word3 and so on.
func numbered(word string, order int) string {
	if order == 1 {
		return word
	}
	return word + strconv.Itoa(order)
}

func vjpName(order int) string { return numbered("vjp", order) }

// asVJP renames the main of m, which is the VJP of primal, and its other public functions, and returns the first.
// It takes the primal's arguments and a cotangent for each result, and gives a cotangent for each argument.
func asVJP(m *ir.Module, primal *ir.Func, order int) *ir.Func {
	vjp, prefix := m.Func("main"), vjpName(order)+"."
	for _, f := range m.Funcs {
		f.Name = prefix + f.Name
		for in := range f.Body.All() {
			if call, ok := in.Attrs.(*ir.CustomCall); ok && call.Name == ir.ParallelCall {
				call.Config = withPrefix(call.Config, prefix)
			}
		}
	}
	vjp.Name = vjpName(order)

	cotangents := func(names []string, count int) []string {
		list := make([]string, count)
		for i := range list {
			list[i] = numbered("d", order) + "_" + cmp.Or(ir.At(names, i), strconv.Itoa(i))
		}
		return list
	}
	params, results := len(primal.Body.Params), len(primal.Results)
	if len(vjp.Body.Params) == params+results && len(vjp.Results) == params {
		vjp.ParamNames = slices.Concat(primal.ParamNames, cotangents(primal.ResultNames, results))
		vjp.ResultNames = cotangents(primal.ParamNames, params)
	}
	return vjp
}

// withPrefix renames the functions that a grid runs.
func withPrefix(config, prefix string) string {
	p, err := ir.ParseParallel(config)
	if err != nil {
		return config // the runner reports it
	}
	for _, names := range [][]string{p.Programs, p.Infeed} {
		for i := range names {
			names[i] = prefix + names[i]
		}
	}
	return p.Config()
}
