package stablehlo

import (
	"slices"

	"github.com/amber/amber/internal/ir"
)

// prune drops the pure instructions that lowering leaves unused, such as the
// constants that became attributes. It adds to used each value that r needs.
func prune(r *ir.Region, used map[*ir.Value]bool) {
	use := func(values []*ir.Value) {
		for _, v := range values {
			used[v] = true
		}
	}
	use(r.Results)
	for i, in := range slices.Backward(r.Body) {
		simple := in.Op.Info().Effect == ir.Pure && in.Callee() == nil && len(in.Regions) == 0
		if simple && !slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return used[v] }) {
			r.Body[i] = nil
			continue
		}
		use(in.Args)
		use(in.Sizes)
		for _, nested := range in.Regions {
			prune(nested, used)
		}
	}
	r.Body = slices.DeleteFunc(r.Body, func(in *ir.Instr) bool { return in == nil })
}
