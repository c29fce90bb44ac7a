package prepare

import (
	"slices"
	"sync"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Function is a function's body with its calls inlined. It never changes, so calls may share it.
type Function struct {
	Body *ir.Region

	// LastUses is that of Body.
	LastUses func() map[*ir.Value]int

	// Few functions need these analyses, so each is made on first use.
	constants func() map[*ir.Value]bool
	sizing    func() map[*ir.Value]bool
}

// Function runs the passes that need no sizes.
func (i *Inliner) Function(source *ir.Func, options Options) *Function {
	body := i.inline(source, options)
	options.after(inlinePass, body, nil)
	removeInvariants(body)
	options.after(invariantsPass, body, nil)
	return &Function{
		Body:      body,
		LastUses:  sync.OnceValue(body.LastUses),
		constants: sync.OnceValue(func() map[*ir.Value]bool { return constantValues(body) }),
		sizing:    sync.OnceValue(func() map[*ir.Value]bool { return sizingValues(body) }),
	}
}

// maxFollowed bounds the chains of instructions that are followed back by recursion, since Go cannot recover from a full stack.
const maxFollowed = 10_000

// constantValues marks what depends on constants alone. A segment computes those again
// rather than take them as inputs, so that it can fold and pack them.
func constantValues(r *ir.Region) map[*ir.Value]bool {
	marked, depths := map[*ir.Value]bool{}, map[*ir.Value]int{}
	for in := range r.All() {
		isPlain := in.Op.Info().Effect == ir.Pure && in.Callee() == nil && !slices.ContainsFunc(in.Regions, isOpen)
		depth := 0
		for _, v := range slices.Concat(in.Args, in.Sizes) {
			isPlain = isPlain && marked[v]
			depth = max(depth, depths[v]+1)
		}
		if isPlain && depth < maxFollowed {
			for _, v := range in.Results {
				marked[v] = true
				depths[v] = depth
			}
		}
	}
	return marked
}

// isOpen reports whether a region may do more than compute its results from its parameters.
func isOpen(r *ir.Region) bool {
	isImpure := func(in *ir.Instr) bool {
		return in.Op.Info().Effect != ir.Pure || in.Callee() != nil || len(in.Regions) > 0
	}
	return slices.ContainsFunc(r.Body, isImpure) || len(r.Captures()) > 0
}

// sizingValues follows sizes back through small integers. Where one of those is a segment's input, its elements are symbols.
func sizingValues(r *ir.Region) map[*ir.Value]bool {
	marked := map[*ir.Value]bool{}
	mark := func(values []*ir.Value) {
		for _, v := range values {
			if (v.DType.IsInteger() || v.DType == tensor.Bool) && isShort(v.Type) {
				marked[v] = true
			}
		}
	}
	for _, in := range slices.Backward(slices.Collect(r.All())) {
		mark(in.Sizes)
		isFollowed := in.Op.Has(ir.Pointwise|ir.ViewCopy) || in.Op == ir.OpConcat
		if isFollowed && marked[in.Results[0]] {
			mark(in.Args)
		}
	}
	return marked
}

// isShort reports whether a tensor is no longer than a list of paddings can be.
func isShort(t ir.Type) bool { return t.IsStatic() && t.Len() <= 2*ir.MaxRank }
