package machine

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/kernel/cell"
)

// Window moves a buffer by the sum of its Terms.
type Window struct {
	Terms []Term
	// Drops says that a write does nothing if an index had to be clamped.
	Drops bool
}

// Term is an integer cell, clamped to [0, Limit] and multiplied by Stride. A negative one has Wrap added first.
type Term struct {
	Index               Integer
	Limit, Stride, Wrap int
}

// Integer says how to read a cell that holds an integer or a boolean.
type Integer struct {
	Cell int32
	// Unused counts the bits of a word that are above its value.
	Unused uint8
	Signed bool
}

// Mask returns the bits of a word that hold the value.
func (i Integer) Mask() uint64 { return math.MaxUint64 >> i.Unused }

// read saturates at the greatest int64.
func (i Integer) read(cells unsafe.Pointer) int64 {
	bits := *at[uint64](cells, i.Cell) << (i.Unused & 63)
	if i.Signed {
		return int64(bits) >> (i.Unused & 63)
	}
	return int64(min(bits>>(i.Unused&63), math.MaxInt64))
}

// ForHandlers returns the term for indices that need neither wrapping nor clamping.
func (t Term) ForHandlers() cell.Term {
	greatest := t.Index.Mask()
	if t.Index.Signed {
		greatest >>= 1
	}
	return cell.Term{Mask: t.Index.Mask(), Limit: min(uint64(t.Limit), greatest), Stride: uint64(t.Stride)}
}

func (w *Window) offset(cells unsafe.Pointer) (offset int, fits bool) {
	fits = true
	for i := range w.Terms {
		term := &w.Terms[i]
		index := term.Index.read(cells)
		if index < 0 {
			index += int64(term.Wrap)
		}
		clamped := min(max(index, 0), int64(term.Limit))
		fits = fits && clamped == index
		offset += int(clamped) * term.Stride
	}
	return offset, fits
}
