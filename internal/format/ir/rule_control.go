package ir

import (
	"slices"

	"github.com/amber/amber/tensor"
)

func callRule(in check) []Type {
	callee := in.Callee()
	need(callee != nil && callee.Body != nil, "expected a callee")
	in.needTypes("arguments", Types(in.Args), Types(callee.Body.Params))
	return callee.Results
}

func whileRule(in check) []Type {
	condition, body := in.Regions[0], in.Regions[1]
	state := Types(body.Params)
	in.needTypes("initial values", Types(in.Args), state)
	in.needRegion("condition", condition, state, one(tensor.Bool, nil))
	in.needRegion("body", body, state, state)
	return state
}

// caseRule gives the results only those sizes on which all branches agree.
func caseRule(in check) []Type {
	index := in.Args[0].Type
	need(index.Rank() == 0 && (index.DType == tensor.Bool || index.DType == tensor.I32), "expected an index of type i1 or i32, found %s", index)
	results := Types(in.Regions[0].Results)
	for i := range results {
		results[i].Shape = slices.Clone(results[i].Shape)
	}
	for _, branch := range in.Regions {
		need(len(branch.Params) == 0, "expected branches without parameters, found %d", len(branch.Params))
		need(len(branch.Results) == len(results), "expected %d results from each branch, found %d", len(results), len(branch.Results))
		for i, v := range branch.Results {
			need(v.DType == results[i].DType && v.Rank() == results[i].Rank(), "branches give result %d as %s and as %s", i, results[i], v.Type)
			for axis, size := range v.Shape {
				if anyDynamic(size, results[i].Shape[axis]) || !in.agree(size, results[i].Shape[axis]) {
					results[i].Shape[axis] = Dynamic
				}
			}
		}
	}
	return results
}

func assertRule(in check) []Type {
	in.needType("a condition", in.Args[0].Type, TensorOf(tensor.Bool))
	for _, v := range in.Args[1:] {
		needClass("a value", v.Type, booleans|integers|floats)
		in.needType("a value", v.Type, TensorOf(v.DType))
	}
	return nil
}

func unreachableRule(in check) []Type { return in.Attrs.(*Unreachable).Results }

func customCallRule(in check) []Type { return in.Attrs.(*CustomCall).Results }

func loadRule(in check) []Type {
	variable := in.Attrs.(*Access).Variable
	need(variable != nil, "expected a variable")
	return []Type{variable.Type}
}

func storeRule(in check) []Type {
	in.needTypes("a value", Types(in.Args), loadRule(in))
	return nil
}

// Branch returns which of so many branches a case index selects.
func Branch(index int64, branches int) int {
	return int(min(uint64(index), uint64(branches-1)))
}
