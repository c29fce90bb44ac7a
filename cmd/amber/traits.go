package main

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// traits are what an embedder should know about a module before running it.
type traits struct {
	Seeded          bool     `json:"seeded"`
	DataDependent   bool     `json:"data_dependent_shapes"`
	BitReproducible bool     `json:"bit_reproducible"`
	HostFuncs       []string `json:"host_functions,omitempty"`
}

func traitsOf(m *ir.Module) traits {
	t := traits{BitReproducible: true}
	fromData := dependOnData(m)
	for _, f := range m.Funcs {
		for in := range f.Body.All() {
			t.Seeded = t.Seeded || in.Op.Has(ir.NondeterministicSeeded)
			t.BitReproducible = t.BitReproducible && !in.Op.Has(ir.NondeterministicBitwise)
			t.DataDependent = t.DataDependent || slices.ContainsFunc(in.Sizes, func(v *ir.Value) bool { return fromData[v] }) ||
				in.Op.Has(ir.DataDependentOutput) && slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return !v.IsStatic() })
			if call, ok := in.Attrs.(*ir.CustomCall); ok {
				t.HostFuncs = append(t.HostFuncs, call.Name)
			}
		}
	}
	slices.Sort(t.HostFuncs)
	t.HostFuncs = slices.Compact(t.HostFuncs)
	return t
}

// dependOnData returns the values, among other nodes, that the elements of the inputs or the state can reach. Shapes alone do not count.
func dependOnData(m *ir.Module) map[any]bool {
	const data = "data"
	flows := map[any][]any{}
	into := func(node any, values []*ir.Value) {
		for _, v := range values {
			flows[v] = append(flows[v], node)
		}
	}
	from := func(node any, values []*ir.Value) {
		for _, v := range values {
			flows[node] = append(flows[node], v)
		}
	}
	pairwise := func(sources, targets []*ir.Value) {
		for i, v := range sources {
			flows[v] = append(flows[v], targets[i])
		}
	}
	for _, f := range m.Funcs {
		if f.Public {
			from(data, f.Body.Params)
		}
		for in := range f.Body.All() {
			switch callee := in.Callee(); {
			case in.Op == ir.OpDim:
			case callee != nil:
				pairwise(in.Args, callee.Body.Params)
				pairwise(callee.Body.Results, in.Results)
			case in.Op == ir.OpWhile:
				condition, body := in.Regions[0], in.Regions[1]
				pairwise(in.Args, body.Params)
				pairwise(body.Results, body.Params)
				pairwise(body.Params, condition.Params)
				pairwise(body.Params, in.Results)
				into(in, condition.Results)
				from(in, in.Results)
			case in.Op.Info().Effect == ir.Ordered:
				from(data, in.Results)
			default:
				into(in, in.Args)
				from(in, in.Results)
				for _, r := range in.Regions {
					into(in, r.Results)
				}
			}
		}
	}
	reached := map[any]bool{}
	for pending := flows[data]; len(pending) > 0; pending = pending[1:] {
		if node := pending[0]; !reached[node] {
			reached[node], pending = true, append(pending, flows[node]...)
		}
	}
	return reached
}
