package specialize

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A short loop is unrolled, so that its iterations fuse and what it looks up by
// its counter becomes constant. Every random number in JAX comes from such a loop.
const (
	maxUnrolledTrips        = 8
	maxUnrolledInstructions = 2048
)

// fewTrips returns the trip count of a loop that counts up between constants, if it is worth unrolling.
func (s *specializer) fewTrips(in *ir.Instr, initial []*ir.Value) (trips int, ok bool) {
	condition, body := in.Regions[0], in.Regions[1]
	test := condition.Results[0].Def
	if !s.Fold || test == nil || test.Op != ir.OpCompare || test.Attrs.(*ir.Compare).Direction != ir.LT || !isPointwise(condition) {
		return 0, false
	}
	counter := test.Args[0]
	if counter.Def != nil || counter.Index >= len(initial) || counter != condition.Params[counter.Index] || counter.DType != tensor.I32 && counter.DType != tensor.I64 {
		return 0, false
	}
	step := body.Results[counter.Index].Def
	if step == nil || step.Op != ir.OpAdd || step.Args[0] != body.Params[counter.Index] {
		return 0, false
	}
	start, startKnown := s.integer(initial[counter.Index])
	limit, limitKnown := literal(test.Args[1])
	stride, strideKnown := literal(step.Args[1])
	if !startKnown || !limitKnown || !strideKnown || stride != 1 || limit < start || uint64(limit-start) > maxUnrolledTrips {
		return 0, false
	}
	trips = int(limit - start)
	budget := maxUnrolledInstructions / max(trips, 1)
	return trips, fitsWithoutLoops(body, &budget)
}

func literal(v *ir.Value) (n int64, ok bool) {
	bits, ok := ir.SplatBits(v)
	return scalar.Int(v.DType, bits), ok
}

// fitsWithoutLoops takes a region's instructions, with those of its callees, out of a budget.
func fitsWithoutLoops(r *ir.Region, budget *int) bool {
	for in := range r.All() {
		if *budget--; *budget < 0 || in.Op == ir.OpWhile || in.Callee() != nil && !fitsWithoutLoops(in.Callee().Body, budget) {
			return false
		}
	}
	return true
}
