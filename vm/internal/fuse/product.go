package fuse

import (
	"cmp"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
)

// A product is what a group finishes: a dot, a conv or attention, whose operands it reads through strides.
type product struct {
	instr    *ir.Instr
	result   *node
	operands []*node
}

func (f *fuser) product(in *ir.Instr) {
	demands := f.take(in.Results[0])
	n := f.firstConsumer(demands)
	// Attention can store its result in any order, but computes nothing more.
	canJoin := n != nil && len(demands) == 1 && (in.Op != ir.OpAttention || n == n.group.outputs[0].node)
	if !canJoin || len(n.group.shape) == 0 || !n.becomeEpilogue() {
		n = f.store(in)
		n.becomeEpilogue()
	}
	g := n.group
	g.product = &product{instr: in, result: n}
	g.step.Instr = in
	for _, arg := range in.Args {
		operand := f.group(takesStrided, arg.Shape)
		operand.time = g.time
		g.product.operands = append(g.product.operands, f.demand(operand, arg, f.dense(arg.Shape)))
	}
	n.compute(kernel.Accumulated)
}

// becomeEpilogue gives n's group the shape of the product n, if all its accesses can follow.
func (n *node) becomeEpilogue() bool {
	g, shape := n.group, n.value.Shape
	order := ir.Axes(len(g.shape))
	slices.SortStableFunc(order, func(a, b int) int { return g.compareStrides(n.access.strides[b], n.access.strides[a]) })
	sorted := ir.Pick(g.shape, order)
	isFree := g.product == nil && !g.gathers && g.rowAxes == 0 && len(g.outputs) == 1
	if !isFree || !n.coversOnce(len(g.shape)) || !g.isDense(n.access.pick(order), sorted) {
		return false
	}
	follows := true
	change := func(a access) access {
		a, _, ok := g.through(g.dense(shape), shape, sorted, a.pick(order))
		follows = follows && ok
		return a
	}
	change(g.outputs[0].access)
	for _, other := range g.nodes {
		if other.hasAccess() {
			change(other.access)
		}
	}
	if follows {
		g.reindex(shape, change)
	}
	return follows
}

// compareStrides orders the strides of a dense tensor, each of which is a multiple of the next.
func (z algebra) compareStrides(a, b int) int {
	if a == b || !ir.IsSymbolic(a) && !ir.IsSymbolic(b) {
		return cmp.Compare(a, b)
	}
	if _, isMultiple := z.Quotient(a, b); isMultiple {
		return 1
	}
	return -1
}

// noteTables finds the weights of a dot that a gather could share, as with tied embeddings.
func (f *fuser) noteTables(in *ir.Instr) {
	dot, isDot := in.Attrs.(*ir.Dot)
	if !isDot || len(dot.RhsContract) != 1 || in.Args[1].Rank() != 2 {
		return
	}
	weights, depth := in.Args[1], dot.RhsContract[0]
	if weights.Is(ir.OpTranspose) {
		depth = weights.Def.Attrs.(*ir.Transpose).Perm[depth]
		weights = weights.Def.Args[0]
	}
	if weights.Is(ir.OpConstant) && depth == 1 {
		f.tables[weights.Def.Literal()] = in.Args[0].DType
	}
}

// staticShape returns what the program knows of a shape.
func staticShape(shape []int) []int {
	static := slices.Clone(shape)
	for axis, size := range static {
		if ir.IsSymbolic(size) {
			static[axis] = ir.Dynamic
		}
	}
	return static
}
