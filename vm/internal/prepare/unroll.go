package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A short loop is unrolled, so that its iterations fuse and what it looks up by
// its counter becomes constant. Every random number in JAX comes from such a loop.
const (
	maxUnrolledTrips        = 8
	maxUnrolledInstructions = 2048
	// A longer one is unrolled if all its iterations could be one kernel, as in a binary search for many keys.
	maxFusedTrips        = 32
	maxFusedInstructions = 768
)

func unroll(b *builder, in *ir.Instr) []*ir.Value {
	trips, known := b.trips(in)
	if !known {
		return nil
	}
	body, times := in.Regions[1], max(int(min(trips, maxFusedTrips)), 1)
	isShort := trips <= maxUnrolledTrips && fitsWithoutLoops(body, maxUnrolledInstructions/times)
	isOneKernel := trips <= maxFusedTrips && fitsWithoutLoops(body, maxFusedInstructions/times) && fusesWhole(body)
	if !isShort && !isOneKernel {
		return nil
	}
	state := in.Args
	for range trips {
		state = b.inline(in.Regions[1], state)
	}
	return state
}

// alternate makes one iteration of two, if a short body computes a large state from the old one, as a stencil does.
// The state then goes back and forth between two buffers, and is never copied.
func alternate(b *builder, loop *ir.Instr) []*ir.Value {
	const leastBytes, mostInstructions = 4 << 10, 128
	trips, known := b.trips(loop)
	if !known || trips <= maxUnrolledTrips || !fitsWithoutLoops(loop.Regions[1], mostInstructions) {
		return nil
	}
	condition, body := loop.Regions[0], loop.Regions[1]
	isCopied := func(next *ir.Value) bool {
		return next.IsStatic() && next.ByteLen() >= leastBytes && next.Def != nil && !next.Def.Op.Has(ir.InplaceView)
	}
	if !slices.ContainsFunc(body.Results, isCopied) {
		return nil
	}
	state := loop.Args
	if trips%2 == 1 {
		state = b.inline(body, state)
	}
	twice := b.newRegion(ir.Types(state), func(state []*ir.Value) []*ir.Value { return b.inline(body, b.inline(body, state)) })
	return b.make(&ir.Instr{Op: ir.OpWhile, Args: state, Regions: []*ir.Region{condition, twice}, Loc: loop.Loc})
}

// fusesWhole reports whether a loop's body works element by element on tensors too large for cells.
func fusesWhole(body *ir.Region) bool {
	isLarge := func(v *ir.Value) bool { return !v.IsStatic() || v.Len() > maxUnrolledElements }
	fuses := func(in *ir.Instr) bool {
		looksUp := in.Op == ir.OpGather && !slices.Contains(body.Params, in.Args[0])
		return in.Op.Has(ir.Pointwise) || looksUp || in.Op == ir.OpConstant || in.Op == ir.OpBroadcast || in.Op == ir.OpReshape
	}
	needsKernel := func(in *ir.Instr) bool { return !fuses(in) }
	return slices.ContainsFunc(body.Params, isLarge) && !slices.ContainsFunc(body.Body, needsKernel)
}

// trips returns the trip count of a loop that counts up by one between constants.
func (b *builder) trips(loop *ir.Instr) (trips uint64, known bool) {
	if loop.Op != ir.OpWhile || !isPointwise(loop.Regions[0]) {
		return 0, false
	}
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
	if !known || v.DType.IsFloat() || v.DType.IsComplex() {
		return 0, false
	}
	return scalar.Int(v.DType, bits), true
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

// maxChosenWork bounds the instructions of a case whose branches all run.
const maxChosenWork = 12

// chooseWithoutBranching runs every branch of a short case on scalars, and selects among their results.
// A jump that depends on data is often mispredicted, which costs more.
func chooseWithoutBranching(b *builder, in *ir.Instr) []*ir.Value {
	if in.Op != ir.OpCase || b.effects.Of(in) != ir.Pure || slices.ContainsFunc(in.Results, isTensor) {
		return nil
	}
	work := len(in.Results) * (len(in.Regions) - 1)
	for _, r := range in.Regions {
		if !isPointwise(r) {
			return nil
		}
		for _, step := range r.Body {
			work += pointwiseCost(step)
		}
	}
	if work > maxChosenWork {
		return nil
	}
	index, last := b.convert(in.Args[0], tensor.I32), len(in.Regions)-1
	results := append([]*ir.Value{}, b.inline(in.Regions[last], nil)...)
	for branch, r := range in.Regions[:last] {
		isTaken := b.compare(ir.EQ, index, b.number(tensor.I32, branch))
		for i, v := range b.inline(r, nil) {
			results[i] = b.emit(ir.OpSelect, nil, isTaken, v, results[i])
		}
	}
	return results
}

func isTensor(v *ir.Value) bool { return v.Rank() > 0 || v.DType.Size() == 0 }
