// Package prepare improves a function once for all sizes. It is a table of passes, IR to IR.
//
// The first passes need no sizes, and make a [Function]. The others make a [Segment]: as much of
// that function as can run before a size depends on data, which is nearly always all of it.
// A segment's sizes are expressions (see package symbolic), and it serves every call in their class.
//
// What the passes do depends on the program alone, so rewrites that move bits move them alike
// on every machine and in every batch. No rewrite may move more than the last bits.
package prepare

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/vm/internal/symbolic"
)

// The passes that come before the table, since they change the kind of IR.
const (
	inlinePass     = "inline"     // calls become their bodies
	invariantsPass = "invariants" // state that a loop never changes leaves it, so that weights are seen to be constants
	sizesPass      = "sizes"      // every size becomes a number or an expression
)

// A pass changes a segment's code in place. What it leaves unused is then swept away.
type pass struct {
	name string
	run  func(b *builder)
}

// passes are in the order that they run.
var passes = []pass{
	// First, so that no other pass meets an empty tensor, a map or an op that traps by itself.
	{"expand", expand},
	{"simplify", applying(basics...)},
	// A trip count is found only once it has been folded. What the counter selects then folds too.
	{"unroll", applying(after(unroll)...)},
	// Raising comes before layout, which would move transposes into the patterns, and before their weights fold.
	{"quantized", raiseQuantized},
	{"attention", raiseAttention},
	{"layout", applying(after(one(sinkTranspose))...)},
	// After layout, which may have taken transposes from between the rolls of one tensor.
	{"stencils", shareHalos},
	{"pooling", onlyWith([]ir.Op{ir.OpReduceWindow}, one(separatePool))},
	// A batch norm stands next to its convolution once the transposes between them have gone.
	{"affine", applying(after(one(mergeAffine))...)},
	// After affine, which looks for whole convolutions.
	{"taps", onlyWith([]ir.Op{ir.OpConv}, one(splitTaps))},
	// After raising, which looks for gathers as the sources write them.
	{"indexing", onlyWith(
		[]ir.Op{ir.OpGather, ir.OpScatter, ir.OpCase}, one(gatherOne), one(scatterOne), one(flattenScatter), chooseWithoutBranching,
	)},
	// Before fission, which can then see a recurrence in the least of a few scalars.
	{"columns", onlyWith([]ir.Op{ir.OpConcat}, one(reduceStack), splitColumns)},
	// Before folding, since what a loop computes from its counter alone becomes a constant.
	{"fission", onlyWith([]ir.Op{ir.OpWhile}, splitLoop)},
	// After fission, which needs a counter that steps by one.
	{"alternate", onlyWith([]ir.Op{ir.OpWhile}, alternate)},
	// Late, since most passes make constants of their own.
	{"fold", fold},
	// After folding, so that a loop holds only what that could not remove.
	{"hoist", func(b *builder) { hoist(b.root) }},
	// Last, since it leaves no tensors for other passes to recognize, and only what stays in a loop is worth it.
	{"elements", unrollElements},
}

// Options is what preparing needs from its caller.
type Options struct {
	// KeepConstants folds only what sizes depend on.
	KeepConstants bool
	// Evaluate gives the one result of a region that has no parameters.
	// The blob must be readable if it has at most SmallConstant bytes.
	Evaluate func(recipe *ir.Region) *ir.Blob
	// Spend is called for each instruction that is made. It panics if time or memory has run out.
	Spend func()
	// Poll panics if the work has been cancelled.
	Poll func()
	// After, if set, sees the code after each pass. Sizes is nil until there are any.
	After func(pass string, code *ir.Region, sizes *symbolic.Algebra)
}

func (o *Options) after(pass string, code *ir.Region, sizes *symbolic.Algebra) {
	if o.After != nil {
		o.After(pass, code, sizes)
	}
}

// RefusesSizes reports whether the sizes of a function's inputs are enough to make it trap.
func (f *Function) RefusesSizes(request Request, options Options) bool {
	request.Fixed = true
	return assignSizes(f, request, options).RefusesSizes()
}

// Segment prepares the instructions of a region of f, from the one at request.Start on.
// It panics with symbolic.ErrTooComplex if it must be asked again, for fixed sizes.
func (f *Function) Segment(request Request, options Options) *Segment {
	s := assignSizes(f, request, options)
	sweep(s.Code)
	options.after(sizesPass, s.Code, s.Sizes)
	b := newBuilder(s.Code, s.Sizes, options)
	for _, p := range passes {
		p.run(b)
		sweep(s.Code)
		options.after(p.name, s.Code, s.Sizes)
	}
	return s
}
