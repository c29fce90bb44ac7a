package prepare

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

func unroll(b *builder, in *ir.Instr) []*ir.Value {
	if in.Op != ir.OpWhile || !isPointwise(in.Regions[0]) {
		return nil
	}
	trips, known := b.trips(in)
	if !known || trips > maxUnrolledTrips || !fitsWithoutLoops(in.Regions[1], maxUnrolledInstructions/max(int(trips), 1)) {
		return nil
	}
	state := in.Args
	for range trips {
		state = b.inline(in.Regions[1], state)
	}
	return state
}

// trips returns the trip count of a loop that counts up by one between constants.
func (b *builder) trips(loop *ir.Instr) (trips uint64, known bool) {
	condition, body := loop.Regions[0], loop.Regions[1]
	test := condition.Results[0].Def
	if test == nil || test.Op != ir.OpCompare || test.Attrs.(*ir.Compare).Direction != ir.LT {
		return 0, false
	}
	counter, i := test.Args[0], test.Args[0].Index
	isState := i < len(condition.Params) && counter == condition.Params[i]
	if !isState || counter.DType != tensor.I32 && counter.DType != tensor.I64 {
		return 0, false
	}
	step := body.Results[i].Def
	if step == nil || step.Op != ir.OpAdd || step.Args[0] != body.Params[i] {
		return 0, false
	}
	start, startKnown := b.integer(loop.Args[i])
	limit, limitKnown := b.integer(test.Args[1])
	stride, strideKnown := b.integer(step.Args[1])
	return uint64(limit - start), startKnown && limitKnown && strideKnown && stride == 1 && start <= limit
}

func (b *builder) integer(v *ir.Value) (n int64, known bool) {
	bits, known := b.literal(v)
	return scalar.Int(v.DType, bits), known
}

func fitsWithoutLoops(r *ir.Region, instructions int) bool {
	for in := range r.All() {
		if instructions--; instructions < 0 || in.Op == ir.OpWhile {
			return false
		}
	}
	return true
}

// takeBranch replaces a case by the branch that a constant chooses.
func takeBranch(b *builder, in *ir.Instr) []*ir.Value {
	if in.Op != ir.OpCase {
		return nil
	}
	index, known := b.integer(in.Args[0])
	if !known {
		return nil
	}
	return append([]*ir.Value{}, b.inline(in.Regions[ir.Branch(index, len(in.Regions))], nil)...)
}
