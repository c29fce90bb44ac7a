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

// A node is a kernel.Node whose op has a loop for its type, or is a bitcast that
// changes no byte. It is comparable, so that equal nodes are found and merged.
type node struct {
	kind  kernel.NodeKind
	dtype tensor.DType
	op    ir.Op
	args  [3]*node
	view  *view
	bits  element

	direction ir.Direction
	to        tensor.DType
	precision ir.ReducePrecision
}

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
	// numbers is no memory: the element numbers are the values.
	numbers
)

func viewIn(s space, v kernel.View) *view { return &view{s, v.Buffer, v.Offset, v.Strides} }

// stride returns 0 for an axis that was made up after the view.
func (v *view) stride(a axis) int { return a.Stride(v.strides) }

type store struct {
	node *node
	view *view
}

func (n *node) is(op ir.Op) bool { return n.kind == kernel.Apply && n.op == op }
func (n *node) isLiteral() bool  { return n.kind == kernel.Literal }

func (n *node) operands() []*node {
	count := 0
	for count < len(n.args) && n.args[count] != nil {
		count++
	}
	return n.args[:count]
}

// operandType is the type that names the node's loop.
func (n *node) operandType() tensor.DType {
	if n.op == ir.OpSelect {
		return n.dtype
	}
	return n.args[0].dtype
}

func (n *node) key() simd.Key {
	return simd.Key{Op: n.op, Type: n.operandType(), Direction: n.direction, To: n.to}
}

// loop returns the loop of an Apply node with those operands as scalars, or nil.
func (n *node) loop(isa kernel.ISA, scalars simd.Scalars) kernel.Loop {
	key := n.key()
	if n.op == ir.OpReducePrecision && scalars == 0 && (n.dtype == tensor.F32 || n.dtype == tensor.F64) {
		return pointwise.ReducePrecision(n.dtype, n.precision)
	}
	key.Scalars = scalars
	return pointwise.Lookup(isa, key)
}

// A graph makes nodes.
type graph struct {
	isa   kernel.ISA
	nodes map[node]*node
	// rounded holds the f32 nodes whose values are known to fit a narrower type.
	rounded map[*node]tensor.DType
}

func newGraph(isa kernel.ISA) *graph {
	return &graph{isa, map[node]*node{}, map[*node]tensor.DType{}}
}

func (g *graph) intern(n node) *node {
	found := g.nodes[n]
	if found == nil {
		found = new(node)
		*found, g.nodes[n] = n, found
	}
	return found
}

func (g *graph) load(dtype tensor.DType, v *view) *node {
	return &node{kind: kernel.Load, dtype: dtype, view: v}
}

func (g *graph) literal(dtype tensor.DType, bits element) *node {
	return g.intern(node{kind: kernel.Literal, dtype: dtype, bits: bits})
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
	n := &node{kind: kernel.Index, dtype: tensor.I64, view: v}
	if reach < 1<<31 {
		n.dtype = tensor.I32
	}
	return g.convert(n, dtype)
}

// primitive returns the node, or its value if its operands are literals, or nil if it has no loop.
func (g *graph) primitive(n node) *node {
	var scalars simd.Scalars
	if n.op == simd.OpClamp {
		scalars = simd.ScalarB | simd.ScalarC
	}
	loop := n.loop(g.isa, scalars)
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
	var result element
	loop(unsafe.Pointer(&result), operands[0], operands[1], operands[2], 1)
	return g.literal(n.dtype, result)
}

// program adds the nodes of p, where accumulated stands for a product's accumulators.
func (g *graph) program(p *kernel.Program, accumulated *node) []store {
	nodes := make([]*node, len(p.Nodes))
	for i, n := range p.Nodes {
		args := ir.Pick(nodes, n.Args)
		switch n.Kind {
		case kernel.Load:
			nodes[i] = g.load(n.DType, viewIn(inputs, n.View))
		case kernel.Literal:
			nodes[i] = g.literal(n.DType, element{n.Bits})
		case kernel.Index:
			nodes[i] = g.index(n.DType, viewIn(numbers, n.View), p.Shape)
		case kernel.Apply:
			nodes[i] = g.instr(n.Op, n.Attrs, args)
		case kernel.Reduce:
			nodes[i] = g.reduce(n.Op, args[0], args[1])
		case kernel.Accumulated:
			nodes[i] = g.convert(accumulated, n.DType)
		}
	}
	stores := make([]store, len(p.Outputs))
	for i, out := range p.Outputs {
		stores[i] = store{nodes[out.Node], viewIn(outputs, out.View)}
	}
	g.contract(stores)
	return stores
}

// reachable lists the nodes that the stores need, each after its arguments.
func reachable(stores []store) []*node {
	var order []*node
	seen := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if !seen[n] {
			seen[n] = true
			for _, arg := range n.operands() {
				visit(arg)
			}
			order = append(order, n)
		}
	}
	for _, s := range stores {
		visit(s.node)
	}
	return order
}

func countUses(stores []store) map[*node]int {
	uses := map[*node]int{}
	for _, s := range stores {
		uses[s.node]++
	}
	for _, n := range reachable(stores) {
		for _, arg := range n.operands() {
			uses[arg]++
		}
	}
	return uses
}

// substitute returns the stores of a copy of the graph, in which replace has had its way with each node.
// It is given the original and the copy, whose arguments it has seen already.
func substitute(stores []store, replace func(original, copied *node) *node) []store {
	copies := map[*node]*node{}
	for _, n := range reachable(stores) {
		copied := *n
		for i, arg := range n.operands() {
			copied.args[i] = copies[arg]
		}
		copies[n] = replace(n, &copied)
	}
	result := make([]store, len(stores))
	for i, s := range stores {
		result[i] = store{copies[s.node], s.view}
	}
	return result
}

func abs(n int) int { return max(n, -n) }
