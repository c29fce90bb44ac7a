package tile

import (
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/pointwise"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// A node is a kernel.Node whose op has a loop for its type, or is a bitcast that changes no byte.
// It carries what each stage of binding notes about it, since maps would take most of binding's time.
type node struct {
	operation

	// firstUser heads the list, linked by nextUser, of the nodes that are filed under this one.
	firstUser, nextUser *node
	// rounded is a narrower type that the values of an f32 node are known to fit.
	rounded tensor.DType
	seen    bool
	// uses is set by countUses, and depth, the longest chain of reductions that ends here, by measureDepths.
	uses, depth int32
	copied      *node
	value       *register
}

// An operation is comparable, so that equal nodes are found and merged.
type operation struct {
	kind      kernel.NodeKind
	dtype, to tensor.DType
	direction ir.Direction
	op        ir.Op
	args      [3]*node
	view      *view
	// bits holds a literal, or the numbers of exponent and mantissa bits for reduce_precision.
	bits element
}

func newNode(o operation) *node { return &node{operation: o} }

// An element holds the bytes of one value of any type.
type element [2]uint64

// A view is a kernel.View into any of a thread's memory. Its strides are indexed by axis.ID.
type view struct {
	space          space
	buffer, offset int
	strides        []int
}

type space uint8

const (
	inputs space = iota
	outputs
	shared
	// staged is scratch memory whose address the caller supplies.
	staged
	// numbers is no memory: the element numbers are the values.
	numbers
)

func (g *graph) viewIn(s space, v kernel.View) *view {
	return g.views.put(view{s, v.Buffer, v.Offset, v.Strides})
}

func (v *view) public() kernel.View {
	return kernel.View{Buffer: v.buffer, Offset: v.offset, Strides: v.strides}
}

// stride returns 0 for an axis that was made up after the view.
func (v *view) stride(a axis) int { return a.Stride(v.strides) }

type store struct {
	node *node
	view *view
}

func (n *operation) is(op ir.Op) bool { return n.kind == kernel.Apply && n.op == op }
func (n *operation) isLiteral() bool  { return n.kind == kernel.Literal }

func (n *operation) operands() []*node {
	count := 0
	for count < len(n.args) && n.args[count] != nil {
		count++
	}
	return n.args[:count]
}

// operandType is the type that names the node's loop.
func (n operation) operandType() tensor.DType {
	if n.op == ir.OpSelect {
		return n.dtype
	}
	return n.args[0].dtype
}

func (n operation) key() simd.Key {
	return simd.Key{Op: n.op, Type: n.operandType(), Direction: n.direction, To: n.to}
}

// fixedScalars returns the operands that every loop for the op takes as scalars.
func (n operation) fixedScalars() simd.Scalars {
	if n.op == simd.OpClamp {
		return simd.ScalarB | simd.ScalarC
	}
	return 0
}

// loop returns the loop of an Apply node with those operands as scalars, or nil.
func (n operation) loop(isa kernel.ISA, scalars simd.Scalars) kernel.Loop {
	key := n.key()
	if n.op == ir.OpReducePrecision && scalars == 0 && (n.dtype == tensor.F32 || n.dtype == tensor.F64) {
		return pointwise.ReducePrecision(n.dtype, ir.ReducePrecision{ExponentBits: int(n.bits[0]), MantissaBits: int(n.bits[1])})
	}
	key.Scalars = scalars
	return pointwise.Lookup(isa, key)
}

// A graph makes nodes.
type graph struct {
	isa      kernel.ISA
	nodes    slab[node]
	views    slab[view]
	literals map[literal]*node
}

type literal struct {
	bits  element
	dtype uint64
}

// newGraph returns a graph with room for about so many nodes.
func newGraph(isa kernel.ISA, nodes int) *graph {
	return &graph{isa: isa, nodes: make([]node, 0, nodes+1), views: make([]view, 0, min(nodes+1, 6))}
}

func (g *graph) add(o operation) *node { return g.nodes.put(node{operation: o}) }

// intern returns the one node for an operation on other nodes. It is filed under an argument that is not a literal.
func (g *graph) intern(o operation) *node {
	under := o.args[0]
	for _, arg := range o.operands() {
		if !arg.isLiteral() {
			under = arg
		}
	}
	for user := under.firstUser; user != nil; user = user.nextUser {
		if user.operation == o {
			return user
		}
	}
	n := g.add(o)
	n.nextUser = under.firstUser
	under.firstUser = n
	return n
}

func (g *graph) load(dtype tensor.DType, v *view) *node {
	return g.add(operation{kind: kernel.Load, dtype: dtype, view: v})
}

func (g *graph) literal(dtype tensor.DType, bits element) *node {
	key := literal{bits, uint64(dtype)}
	n := g.literals[key]
	if n == nil {
		if g.literals == nil {
			g.literals = map[literal]*node{}
		}
		n = g.add(operation{kind: kernel.Literal, dtype: dtype, bits: bits})
		g.literals[key] = n
	}
	return n
}

func (g *graph) integer(dtype tensor.DType, n int64) *node {
	return g.literal(dtype, element{scalar.FromInt(scalar.Part(dtype), n)})
}

// index counts in i32 if it can, since that has vector loops.
func (g *graph) index(dtype tensor.DType, v *view, shape []int) *node {
	reach := int64(abs(v.offset))
	for axis, size := range shape {
		reach += int64(abs(v.strides[axis])) * int64(size)
	}
	n := g.add(operation{kind: kernel.Index, dtype: tensor.I64, view: v})
	if reach < 1<<31 {
		n.dtype = tensor.I32
	}
	return g.convert(n, dtype)
}

// primitive returns the node, or its value if its operands are literals, or nil if it has no loop.
func (g *graph) primitive(n operation) *node {
	loop := n.loop(g.isa, n.fixedScalars())
	if loop == nil {
		return nil
	}
	var operands [3]unsafe.Pointer
	for i, arg := range n.operands() {
		if !arg.isLiteral() {
			return g.intern(n)
		}
		operands[i] = unsafe.Pointer(&arg.bits)
	}
	result := new(element)
	loop(unsafe.Pointer(result), operands[0], operands[1], operands[2], 1)
	return g.literal(n.dtype, *result)
}

// program adds the nodes of p, where accumulated stands for a product's accumulators.
func (g *graph) program(p *kernel.Program, accumulated *node) []store {
	nodes := make([]*node, len(p.Nodes))
	for i, n := range p.Nodes {
		args := make([]*node, 0, 3)
		for _, arg := range n.Args {
			args = append(args, nodes[arg])
		}
		switch n.Kind {
		case kernel.Load:
			nodes[i] = g.load(n.DType, g.viewIn(inputs, n.View))
		case kernel.Literal:
			nodes[i] = g.literal(n.DType, element{n.Bits})
		case kernel.Index:
			nodes[i] = g.index(n.DType, g.viewIn(numbers, n.View), p.Shape)
		case kernel.Apply:
			nodes[i] = g.instr(n.Op, n.Attrs, args)
		case kernel.Reduce:
			nodes[i] = g.reduce(n.Op, args[0], args[1])
		case kernel.Gather:
			nodes[i] = g.gather(n, args, p.Shape)
		case kernel.Accumulated:
			nodes[i] = g.convert(accumulated, n.DType)
		}
	}
	stores := make([]store, len(p.Outputs))
	for i, out := range p.Outputs {
		stores[i] = store{nodes[out.Node], g.viewIn(outputs, out.View)}
	}
	g.contract(stores)
	return stores
}

// reachable lists the nodes that the stores need, each after its arguments.
func reachable(stores []store) []*node {
	order := make([]*node, 0, 16)
	for _, s := range stores {
		order = s.node.appendUnseen(order)
	}
	for _, n := range order {
		n.seen = false
	}
	return order
}

func (n *node) appendUnseen(order []*node) []*node {
	if n.seen {
		return order
	}
	n.seen = true
	for _, arg := range n.operands() {
		order = arg.appendUnseen(order)
	}
	return append(order, n)
}

// countUses sets the uses of the nodes that the stores need, and lists them.
func countUses(stores []store) []*node {
	nodes := reachable(stores)
	for _, n := range nodes {
		n.uses = 0
		for _, arg := range n.operands() {
			arg.uses++
		}
	}
	for _, s := range stores {
		s.node.uses++
	}
	return nodes
}

// substitute returns the stores of a copy of the graph, in which replace has had its way with each node.
// It is given the original and the copy, whose arguments it has seen already.
func substitute(stores []store, replace func(original, copied *node) *node) []store {
	nodes := reachable(stores)
	copies := make(slab[node], 0, len(nodes))
	for _, n := range nodes {
		copied := copies.put(node{operation: n.operation})
		for i, arg := range n.operands() {
			copied.args[i] = arg.copied
		}
		n.copied = replace(n, copied)
	}
	result := make([]store, len(stores))
	for i, s := range stores {
		result[i] = store{s.node.copied, s.view}
	}
	return result
}

func abs(n int) int { return max(n, -n) }
