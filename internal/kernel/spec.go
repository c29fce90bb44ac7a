package kernel

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Spec is a *Program, a *Product or an *Op. Every shape in it is static and has
// passed its rule, and some output has elements; an input may have none.
// Buffers are aligned for their elements only, and inputs are read-only.
type Spec interface{ spec() }

func (*Program) spec() {}
func (*Product) spec() {}
func (*Op) spec()      {}

// View finds a tensor in a buffer: the element at an index is number
// Offset + sum(index[axis] * Strides[axis]). Strides may be zero or negative.
type View struct {
	// Buffer indexes Thread.In, or for an output Thread.Out.
	Buffer  int
	Offset  int
	Strides []int
	// Constant is set if the buffer holds a weight and no other view reads it, so that a Form may replace it.
	Constant bool
}

// RowMajor returns the strides of a dense tensor.
func RowMajor(shape []int) []int {
	strides, step := make([]int, len(shape)), 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		strides[axis] = step
		step *= shape[axis]
	}
	return strides
}

// Program is a fused group: it computes each node at each index of Shape, and
// stores some of them. No output overlaps an input.
type Program struct {
	Shape []int
	// RowAxes counts the last axes of Shape, which together form the rows that reductions run over.
	// Rows may be empty, and need not be adjacent in memory: a sum of columns is a transposed view.
	RowAxes int
	// Nodes come after their arguments.
	Nodes   []Node
	Outputs []Output
}

// NodeKind says how a node gets its value.
type NodeKind uint8

// The kinds of node.
const (
	// Load reads through View.
	Load NodeKind = iota
	// Literal is Bits everywhere. It is never complex.
	Literal
	// Index is the element number that View gives, converted from i64.
	Index
	// Apply is the pointwise Op, with its Attrs, on Args.
	Apply
	// Reduce combines the row of Args[0], and Args[1] once, with Op: add, mul,
	// max, min, and, or, or xor. It has that value all along the row.
	Reduce
	// Accumulated is the result of the Product that the program finishes.
	Accumulated
	// Gather reads through View, moved by each of Args as its Term says. No epilogue has one.
	Gather
)

// A Term turns an index into a number of elements: it is clamped to [0, Limit] and multiplied
// by Stride. A negative one has Wrap added first, so that it may count from the end.
type Term struct{ Limit, Stride, Wrap int }

// Node is one value of a Program. It is rounded to DType like the op it came from.
type Node struct {
	Kind  NodeKind
	DType tensor.DType
	Op    ir.Op
	Attrs any
	Args  []int
	View  View
	Bits  uint64
	Terms []Term
}

// Output stores a node through a view. The view has stride 0 only on axes of
// size 1 and, for a node that is the same all along its row, on the row axes.
type Output struct {
	Node int
	View View
}

// Product is a dot, a conv or attention, which reads its operands through views.
type Product struct {
	// Instr gives the attributes, and the types of the operands and the result.
	Instr    *ir.Instr
	Lhs, Rhs View
	// Others are the operands after the first two, for a private op that has more.
	Others []View
	// Epilogue has the result's shape, no reductions, one Accumulated node, which
	// comes first, and one output. With nothing fused, as always for attention, that node is the output.
	Epilogue *Program
	// StaticShape is the result's shape as the program knows it: ir.Dynamic on each axis whose size is
	// not a constant of the program, or is that of an input's leading axis. With the depth and a
	// conv's geometry, it alone decides the order of a sum, so a row has the same bits in any batch.
	// A block of attention keeps that of the whole product. Nil stands for the shape of Epilogue.
	StaticShape []int
}

// Static returns StaticShape, or what it stands for.
func (p *Product) Static() []int {
	if p.StaticShape == nil {
		return p.Epilogue.Shape
	}
	return p.StaticShape
}

// Op is any other instruction. Thread.In holds its operands and Thread.Out its
// results, dense and in order. They do not overlap, except that for an op tagged
// InplaceView a result may be the very buffer of the operand it updates.
type Op struct {
	Instr *ir.Instr
	// Regions evaluates each of the instruction's regions. A kernel may instead
	// recognize one in Instr.Regions, where calls are inlined and constants are local.
	Regions []Lanes
	// Gather may be set for a scatter into one tensor, if it makes the updates from an
	// operand that has elements. They are then never stored: Thread.In holds the
	// gather's two operands in their place, and neither overlaps the result.
	Gather *ir.Instr
	// TiedFactor may be set for a gather from a constant matrix whose last axis a dot contracts, as with tied
	// embeddings. It is the type of the dot's other operand. The gather then asks for the dot's Form.
	TiedFactor tensor.DType
}
