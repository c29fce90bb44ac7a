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
	// RowVectors is the width of a [Block] of one row, in vectors.
	RowVectors = 8
	// GroupBytes is the size of the lanes that [Set.Inner] sums in, on every CPU.
	GroupBytes = 64
)

// A Result says where a matrix of sums goes, and what is done to it on the way:
// each of the steps below whose pointer is set, in their order.
type Result struct {
	Dst       unsafe.Pointer
	DstStride int
	// Scale and Bias give sum*Scale[col] + Bias[col], rounded once. They are
	// for floats, and are read in whole vectors.
	Scale, Bias unsafe.Pointer
	// Addend is a matrix to add.
	Addend       unsafe.Pointer
	AddendStride int
	// Bounds holds two floats. A value below the first or above the second becomes that bound.
	Bounds unsafe.Pointer
}

// A Block is the work of one call of [Set.Multiply], [Set.Inner] or [Set.Channelwise].
type Block struct {
	Result
	Rows, Cols int
	// Resume, if not 0, starts the sums from Dst and not from zero.
	Resume int

	A, B             unsafe.Pointer
	AStride, BStride int
	// RowOffsets points to Rows offsets into A.
	RowOffsets *int
	// Segments points to SegmentCount offsets, at least one, or to as many pairs.
	Segments     *int
	SegmentCount int
	Depth        int

	// Ahead is an address to prefetch. It moves by AheadStep every four steps of a tile.
	Ahead     uintptr
	AheadStep int
}

// A Set holds the routines for one type of sum on one instruction set.
type Set struct {
	// Operand is the type that Multiply reads, and Sum the type that everything else has.
	Operand, Sum tensor.DType
	// Lanes is the number of sums in a vector, and Width the most columns that Multiply takes.
	Lanes, Width int

	multiply, inner, channelwise func(*Block)
	winograd                     map[int]transforms
}

// Lookup returns the routines that multiply operands into sums of f32, f64, i32,
// i64, c64 or c128. If their Operand is not that type, they take pairs of it.
func Lookup(isa kernel.ISA, operand, sum tensor.DType) *Set {
	if small := operand.Size() == 1 || operand == tensor.I16; small && sum == tensor.I32 {
		if set := assembled[isa][tensor.I16]; set != nil {
			return set
		}
	}
	if set := assembled[isa][sum]; set != nil {
		return set
	}
	return portable[sum]
}

// Step returns the number of products that Multiply adds to a sum at a time.
func (s *Set) Step() int { return s.Sum.Size() / s.Operand.Size() }

// Multiply adds to the sum at each row and col, in order and with one rounding each,
//
//	A[RowOffsets[row] + Segments[s]][k] * B[(s*Depth+k)*BStride][col]
//
// for every segment s and k < Depth. It reads B in whole vectors. Cols is at
// most Width, or RowVectors vectors if there is one row. Where Step is 2, the
// elements of A and B are pairs, and their product is the sum of two.
func (s *Set) Multiply(b *Block) { s.multiply(hidden(b)) }

// Inner sets Dst[col] to the sum of A[k] * B[col*BStride][k] for k < Depth, and
// uses no other field but Cols. It is for floats. Term k goes to a lane of a
// group, k modulo their number, and zeros fill the last group. Then the upper
// half of the lanes is added to the lower until one is left.
func (s *Set) Inner(b *Block) { s.inner(hidden(b)) }

// Channelwise adds to the sum at each row and col, in order and with one rounding each,
//
//	A[row*AStride + Segments[2*s]][col] * B[Segments[2*s+1]][col]
//
// for every segment s. It reads A and B in whole vectors.
func (s *Set) Channelwise(b *Block) { s.channelwise(hidden(b)) }

// hidden keeps what p points to on its caller's stack. Without it, the compiler
// must assume that a routine called through a variable keeps its argument.
func hidden[T any](p *T) *T {
	address := uintptr(unsafe.Pointer(p))
	return *(**T)(unsafe.Pointer(&address))
}
