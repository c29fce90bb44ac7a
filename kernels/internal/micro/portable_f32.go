package micro

import (
	"math"
	"unsafe"

	"github.com/amber/amber/kernels/internal/simd"
)

// Go has no fused multiply-add of f32, and simd.FMA32 is slow for want of knowing its operands.
// The product of two f32 is exact as an f64. If no sum can overflow or lose a bit by underflow, then
// rounding the f64 sum is an addition and a mask, and only a tie needs a closer look.
const (
	// chunkDepth is the depth for which operands are widened, and their ranges found, at once.
	chunkDepth = 64
	// Within these bounds each product is a multiple of the least f32, and a chunk's sums stay finite.
	leastProduct, greatestProduct, greatestSum = 0x1p-102, 0x1p115, 0x1p126

	droppedBits = 29
	dropped     = 1<<droppedBits - 1
	unrolled    = 8
)

// A magnitudes is the range of some f32, as bits. least is one less than that of the smallest that is not zero.
type magnitudes struct{ least, greatest uint32 }

var noMagnitudes = magnitudes{least: math.MaxUint32}

func (m magnitudes) widen(dst []float64, src []float32) magnitudes {
	for i, x := range src {
		dst[i] = float64(x)
		bits := math.Float32bits(x) &^ (1 << 31)
		if bits-1 < m.least {
			m.least = bits - 1
		}
		if bits > m.greatest {
			m.greatest = bits
		}
	}
	return m
}

func (m magnitudes) bounds() (least, greatest float64) {
	return float64(math.Float32frombits(min(m.least, math.Float32bits(math.MaxFloat32)))), float64(math.Float32frombits(m.greatest))
}

// multiplyFloat32 is Set.Multiply.
func multiplyFloat32(b *Block) {
	rows := unsafe.Slice(b.RowOffsets, b.Rows)
	for row := 0; row < b.Rows && b.Resume == 0; row++ {
		clear(run[float32](unsafe.Add(b.Dst, row*b.DstStride), b.Cols))
	}
	var panel [chunkDepth][portableWidth]float64
	for s, segment := range unsafe.Slice(b.Segments, b.SegmentCount) {
		for first := 0; first < b.Depth; first += chunkDepth {
			depth, ofB := min(chunkDepth, b.Depth-first), noMagnitudes
			for k := range depth {
				ofB = ofB.widen(panel[k][:], run[float32](unsafe.Add(b.B, (s*b.Depth+first+k)*b.BStride), b.Cols))
			}
			for row, offset := range rows {
				a := run[float32](element[float32](unsafe.Add(b.A, offset+segment), first), depth)
				multiplyRow(run[float32](unsafe.Add(b.Dst, row*b.DstStride), b.Cols), a, panel[:depth], ofB)
			}
		}
	}
	for row := range b.Rows {
		twin32.finishRow(b, row, 0, b.Cols)
	}
}

// multiplyRow adds to sums the products of a with the rows of a panel.
func multiplyRow(sums, a []float32, panel [][portableWidth]float64, ofB magnitudes) {
	var factors [chunkDepth]float64
	var wide [portableWidth]float64
	leastA, greatestA := noMagnitudes.widen(factors[:], a).bounds()
	leastB, greatestB := ofB.bounds()
	_, greatest := noMagnitudes.widen(wide[:], sums).bounds()
	if leastA*leastB >= leastProduct && greatestA*greatestB <= greatestProduct && greatest <= greatestSum {
		for k := range panel {
			accumulate(&wide, factors[k], &panel[k], len(sums))
		}
		for i := range sums {
			sums[i] = float32(wide[i])
		}
		return
	}
	for k, x := range a {
		for i := range sums {
			sums[i] = simd.FMA32(x, float32(panel[k][i]), sums[i])
		}
	}
}

// accumulate is unrolled by hand, since the compiler inlines no function that calls another.
func accumulate(sums *[portableWidth]float64, a float64, row *[portableWidth]float64, cols int) {
	for col := 0; col < cols; col += unrolled {
		s, b := (*[unrolled]float64)(unsafe.Add(unsafe.Pointer(sums), 8*col)), (*[unrolled]float64)(unsafe.Add(unsafe.Pointer(row), 8*col))
		r0, r1, r2, r3 := halfUp(a*b[0]+s[0]), halfUp(a*b[1]+s[1]), halfUp(a*b[2]+s[2]), halfUp(a*b[3]+s[3])
		if r0&dropped == 0 || r1&dropped == 0 || r2&dropped == 0 || r3&dropped == 0 {
			breakTies(s[:4], a, b[:4])
		} else {
			s[0], s[1], s[2], s[3] = truncated(r0), truncated(r1), truncated(r2), truncated(r3)
		}
		r0, r1, r2, r3 = halfUp(a*b[4]+s[4]), halfUp(a*b[5]+s[5]), halfUp(a*b[6]+s[6]), halfUp(a*b[7]+s[7])
		if r0&dropped == 0 || r1&dropped == 0 || r2&dropped == 0 || r3&dropped == 0 {
			breakTies(s[4:], a, b[4:])
		} else {
			s[4], s[5], s[6], s[7] = truncated(r0), truncated(r1), truncated(r2), truncated(r3)
		}
	}
}

// halfUp adds half the last place of an f32 to the magnitude. If the dropped bits are then zero, x was a tie.
func halfUp(x float64) uint64       { return math.Float64bits(x) + 1<<(droppedBits-1) }
func truncated(bits uint64) float64 { return math.Float64frombits(bits &^ dropped) }

//go:noinline
func breakTies(sums []float64, a float64, b []float64) {
	for i := range sums {
		sums[i] = float64(simd.FMA32(float32(a), float32(b[i]), float32(sums[i])))
	}
}
