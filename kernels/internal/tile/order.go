package tile

import (
	"math/bits"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/kernels/internal/strided"
)

// A sum or product of floats has one order for a row of a given length, whatever its strides
// and however many rows there are. The row is cut into blocks of blockLength elements. Within a
// block, element k joins lane k modulo the lanes of simd.ReductionBytes, and the upper half of
// the lanes then joins the lower until one is left. The results of the blocks are a row again.
const blockLength = 2048

// isOrdered reports whether n is a reduction whose bits depend on its order.
func (n *node) isOrdered() bool {
	inexact := n.dtype.IsFloat() || n.dtype.IsComplex()
	return n.kind == kernel.Reduce && inexact && (n.op == ir.OpAdd || n.op == ir.OpMul)
}

// lanes returns the number of partial results within a block.
func (n *node) lanes() int {
	if n.isOrdered() {
		return simd.ReductionBytes / n.dtype.Size()
	}
	return blockLength // which takes the fewest loops
}

// A folder reduces rows that lie in memory, in that order.
type folder struct {
	join kernel.Loop
	// rows, if set, reduces blocks of adjacent elements faster than join does.
	rows        simd.Reduction
	size, lanes int
}

func newFolder(isa kernel.ISA, n *node) *folder {
	return &folder{
		join: binaryLike(n, n.op).loop(isa, 0), rows: simd.LookupReduction(isa, n.op, n.dtype),
		size: n.dtype.Size(), lanes: n.lanes(),
	}
}

type matrix struct {
	first unsafe.Pointer
	pitch int
}

func (m matrix) row(r int) unsafe.Pointer { return unsafe.Add(m.first, r*m.pitch) }
func (m matrix) from(r int) matrix        { return matrix{m.row(r), m.pitch} }

// across reduces each row of a to an element of dst. Only a dot product reads b. spare has room for a row.
func (f *folder) across(dst unsafe.Pointer, a, b matrix, spare unsafe.Pointer, rows, length int) {
	if f.rows != nil && length <= blockLength {
		f.rows(dst, a.first, b.first, rows, length, a.pitch/f.size, b.pitch/f.size)
		return
	}
	room := matrix{spare, f.size}
	for r := range rows {
		result, x, y := unsafe.Add(dst, r*f.size), matrix{a.row(r), f.size}, matrix{b.row(r), f.size}
		if f.rows == nil {
			f.down(result, x, room, length, 1)
			continue
		}
		whole := length / blockLength
		f.rows(room.first, x.first, y.first, whole, blockLength, blockLength, blockLength)
		if done := whole * blockLength; done < length {
			f.rows(room.row(whole), x.row(done), y.row(done), 1, length-done, 0, 0)
		}
		blocks := kernel.CeilDiv(length, blockLength)
		f.down(result, room, room.from(blocks), blocks, 1)
	}
}

// down reduces each column of src to an element of dst. The dense matrix spare is as large as src.
// It may be src itself, if that has no more than a block of rows.
func (f *folder) down(dst unsafe.Pointer, src, spare matrix, rows, cols int) {
	if rows > blockLength {
		blocks := kernel.CeilDiv(rows, blockLength)
		for b := range blocks {
			f.down(spare.row(b), src.from(b*blockLength), spare.from(blocks), min(blockLength, rows-b*blockLength), cols)
		}
		src, spare, rows = spare, spare.from(blocks), blocks
	}
	if rows == 1 {
		strided.Move(dst, src.first, cols*f.size)
		return
	}
	for rows > 1 {
		// Lanes that would stay empty are left out, so the first round may already be a halving.
		lanes := min(1<<(bits.Len(uint(rows-1))-1), f.lanes)
		if lanes == 1 {
			spare.first = dst
		}
		paired := min(rows-lanes, lanes)
		f.joinRows(spare, src, src.from(lanes), paired, cols)
		if paired < lanes && src.first != spare.first {
			f.copyRows(spare.from(paired), src.from(paired), lanes-paired, cols)
		}
		for next := 2 * lanes; next < rows; next += lanes {
			f.joinRows(spare, spare, src.from(next), min(lanes, rows-next), cols)
		}
		src, rows = spare, lanes
	}
}

// joinRows sets the dense matrix dst to a joined with b.
func (f *folder) joinRows(dst, a, b matrix, rows, cols int) {
	if a.pitch == dst.pitch && b.pitch == dst.pitch {
		rows, cols = 1, rows*cols
	}
	for r := range rows {
		f.join(dst.row(r), a.row(r), b.row(r), nil, cols)
	}
}

func (f *folder) copyRows(dst, src matrix, rows, cols int) {
	if src.pitch == dst.pitch {
		rows, cols = 1, rows*cols
	}
	for r := range rows {
		strided.Move(dst.row(r), src.row(r), cols*f.size)
	}
}
