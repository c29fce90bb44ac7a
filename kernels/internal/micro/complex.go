package micro

import (
	"unsafe"

	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// FusedComplex returns a set that has only Multiply, for c64 or c128. It runs at
// the speed of reals, by adding the four products of parts with one rounding each:
// first those of the real part of A, then those of its imaginary part.
func FusedComplex(isa kernel.ISA, dtype tensor.DType) *Set {
	parts := Lookup(isa, scalar.Part(dtype), scalar.Part(dtype))
	set := &Set{Operand: dtype, Sum: dtype, Lanes: max(parts.Lanes/2, 1), Width: parts.Width / 2}
	if dtype == tensor.C64 {
		set.Multiply = func(b *Block) { multiplyParts[float32](parts.Multiply, b) }
	} else {
		set.Multiply = func(b *Block) { multiplyParts[float64](parts.Multiply, b) }
	}
	return set
}

// multiplyParts follows each row of B with that row times i, which makes the product a real one.
func multiplyParts[P float32 | float64](multiply Routine, b *Block) {
	const rowsAtOnce = 32
	var rows [rowsAtOnce][2][MaxWidth]P
	parts, start := *b, 0
	parts.Cols = 2 * b.Cols
	parts.B = unsafe.Pointer(Hidden(&rows))
	parts.BStride = int(unsafe.Sizeof(rows[0][0]))
	parts.Segments, parts.SegmentCount = Hidden(&start), 1
	for s, segment := range unsafe.Slice(b.Segments, b.SegmentCount) {
		for k := 0; k < b.Depth; k += rowsAtOnce {
			n := min(rowsAtOnce, b.Depth-k)
			for i := range n {
				row := run[P](unsafe.Add(b.B, (s*b.Depth+k+i)*b.BStride), parts.Cols)
				turned := rows[i][1][:copy(rows[i][0][:], row)]
				for j := 1; j < len(turned); j += 2 {
					turned[j-1], turned[j] = -row[j], row[j-1]
				}
			}
			start, parts.Depth, parts.Addend = segment+2*k*int(unsafe.Sizeof(P(0))), 2*n, nil
			if s == b.SegmentCount-1 && k+n == b.Depth {
				parts.Addend = b.Addend
			}
			multiply.Run(&parts)
			parts.Resume = 1
		}
	}
}
