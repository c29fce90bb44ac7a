// Package micro holds the innermost loops of dot and conv: those that keep a
// small tile of sums in registers.
//
// Package gen describes each routine once and generates its AVX-512, AVX2 and
// NEON assembly. Each has a portable twin that gives the same bits. Strides and
// offsets count bytes, and no bounds are checked: the caller does.
package micro

//go:generate go run -tags purego ./gen

import (
	"unsafe"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

const (
	// TileRows is the height at which [Set.Multiply] is fastest.
	TileRows = 6
	// RowsAhead is how far down B it prefetches, even past the end.
	RowsAhead = 8
	// VectorPanels is the most panels that [Set.Vector] takes.
	VectorPanels = 4
	// MaxWidth is the greatest Set.Width.
	MaxWidth = 64
	// GroupBytes is the size of the widest vector.
	GroupBytes = 64
)

// A Result says where a matrix of sums goes, and what is done to it on the way:
// each of the steps below whose pointer is set, in their order.
type Result struct {
	Dst       unsafe.Pointer
	DstStride int
	// Shift is added. Scale and Bias then give sum*Scale + Bias, rounded once. They are for floats.
	Shift, Scale, Bias Column
	// Addend is a matrix to add.
	Addend       unsafe.Pointer
	AddendStride int
	// Bounds holds three floats. A value below the first or above the second becomes that bound, and then the third is added.
	Bounds unsafe.Pointer
}

// A Column is a value for each column. Step is the size of one, or 0 if First points to GroupBytes of the same one.
type Column struct {
	First unsafe.Pointer
	Step  int
}

func (c Column) at(col int) unsafe.Pointer { return unsafe.Add(c.First, col*c.Step) }

// A Block is the work of one call of a [Routine].
type Block struct {
	Result
	Rows, Cols int
	// Resume, if not 0, starts the sums from Dst and not from zero.
	Resume int

	A, B             unsafe.Pointer
	AStride, BStride int
	// PanelStride and PanelWidth, which is Set.Width or Set.NarrowWidth, describe the panels of B.
	PanelStride, PanelWidth int
	// RowOffsets points to Rows offsets into A.
	RowOffsets *int
	// Segments points to SegmentCount offsets, at least one, or to as many pairs.
	Segments     *int
	SegmentCount int
	Depth        int

	// Ahead is an address to prefetch. It moves by AheadStep every four steps of a tile, or for each line that Transposed reads.
	Ahead     uintptr
	AheadStep int
	// Unless LeadStep is 0, a tile of few rows prefetches from Lead, which moves by that at every step, and not down B.
	Lead     uintptr
	LeadStep int

	// Spill is for the routine's own use.
	Spill [MaxWidth]int32
}

// A Routine computes a block.
type Routine func(*Block)

// Run calls the routine without moving b to the heap.
func (r Routine) Run(b *Block) { r(Hidden(b)) }

// A Set holds the routines for one type of sum on one instruction set. Each adds
// the terms of a sum in order, with one rounding each, and reads B in whole vectors.
type Set struct {
	// Operand is the type that products are taken in. If it is narrower than
	// Sum, elements come in groups of that size, and each term is the sum of their products.
	Operand, Sum tensor.DType
	// Lanes is the number of sums in a vector, and Width the columns of a whole panel.
	Lanes, Width int

	// Multiply takes up to Width columns. For each segment s and k < Depth it adds
	//
	//	A[RowOffsets[row] + Segments[s]][k] * B[(s*Depth+k)*BStride][col]
	Multiply Routine

	// Vector takes one row and up to VectorPanels whole panels. It is indexed by
	// the type of B, which it widens, and may lack any. For each k < Depth it adds
	//
	//	A[k] * B[col/PanelWidth*PanelStride + k*BStride][col%PanelWidth]
	Vector map[tensor.DType]Routine

	// Transposed takes any number of rows and columns. It is indexed like Vector. B must have
	// Lanes elements up to the end of the depth, even if that is less. For each k < Depth it adds
	//
	//	A[RowOffsets[row]][k] * B[col*BStride][k]
	Transposed map[tensor.DType]Routine

	// Channelwise is indexed by the type of A, which it widens. B has the type of the sums.
	// Both are read in whole vectors, unless A has that type too. For each segment s it adds
	//
	//	A[row*AStride + Segments[2*s]][col] * B[Segments[2*s+1]][col]
	Channelwise map[tensor.DType]Routine

	winograd map[int]transforms
	rescale  func(*Rescaling)
}

// These are for the generated sets.
type byType = map[tensor.DType]Routine

const (
	i8, i16, i32        = tensor.I8, tensor.I16, tensor.I32
	bf16, f16, f32, f64 = tensor.BF16, tensor.F16, tensor.F32, tensor.F64
)

// Lookup returns the routines that multiply operands into sums of f32, f64, i32, i64, c64 or c128.
func Lookup(isa kernel.ISA, operand, sum tensor.DType) *Set {
	if set := assembled[isa][i8]; set != nil && operand == i8 && sum == i32 {
		return set
	}
	if small := operand.Size() == 1 || operand == i16; small && sum == i32 {
		if set := assembled[isa][i16]; set != nil {
			return set
		}
	}
	if set := assembled[isa][sum]; set != nil {
		return set
	}
	return portable[sum]
}

// NarrowWidth returns the other width of panel that is nearly as fast as Width, or Width if there is none.
func (s *Set) NarrowWidth() int { return (3*s.Width/s.Lanes + 3) / 4 * s.Lanes }

// Step returns the number of products in a term.
func (s *Set) Step() int { return s.Sum.Size() / s.Operand.Size() }

// Hidden keeps what p points to on its caller's stack. Without it, the compiler
// must assume that a routine called through a variable keeps its argument.
func Hidden[T any](p *T) *T {
	address := uintptr(unsafe.Pointer(p))
	return *(**T)(unsafe.Pointer(&address))
}
