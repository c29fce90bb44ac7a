package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// sweep removes the instructions whose results are unused, unless they are ordered.
func sweep(r *ir.Region) {
	keepUsed(r, make(map[*ir.Value]bool, len(r.Body)), ir.Effects{})
}

func keepUsed(r *ir.Region, used map[*ir.Value]bool, effects ir.Effects) {
	for _, v := range r.Results {
		used[v] = true
	}
	var kept []*ir.Instr
	for _, in := range slices.Backward(r.Body) {
		if !slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return used[v] }) && effects.Of(in) != ir.Ordered {
			continue
		}
		kept = append(kept, in)
		for _, v := range in.Args {
			used[v] = true
		}
		for _, nested := range in.Regions {
			keepUsed(nested, used, effects)
		}
	}
	slices.Reverse(kept)
	r.Body = kept
}

// hoist moves what is the same in every iteration out of loops. Only pure
// instructions move: the loop may not run at all, and nothing else may then happen.
func hoist(r *ir.Region) {
	var body []*ir.Instr
	for _, in := range r.Body {
		for _, nested := range in.Regions {
			hoist(nested)
			if in.Op == ir.OpWhile {
				body = append(body, takeInvariants(nested)...)
			}
		}
		body = append(body, in)
	}
	r.Body = body
}

func takeInvariants(r *ir.Region) (invariants []*ir.Instr) {
	varying, effects := map[*ir.Value]bool{}, ir.Effects{}
	for _, p := range r.Params {
		varying[p] = true
	}
	varies := func(in *ir.Instr) bool {
		for v := range in.Uses() {
			if varying[v] {
				return true
			}
		}
		return effects.Of(in) != ir.Pure
	}
	var rest []*ir.Instr
	for _, in := range r.Body {
		if !varies(in) {
			invariants = append(invariants, in)
			continue
		}
		rest = append(rest, in)
		for _, v := range in.Results {
			varying[v] = true
		}
	}
	r.Body = rest
	return invariants
}
