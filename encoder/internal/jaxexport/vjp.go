package jaxexport

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/amber/amber/encoder/internal/edit"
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
	vjp := m.Func("main")
	prefix := vjpName(order) + "."
	edit.RenameFuncs(m, func(old string) string { return prefix + old })
	for _, f := range m.Funcs {
		if !f.Public {
			f.Name = prefix + f.Name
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
