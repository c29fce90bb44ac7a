package micro

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/kernels/internal/simd"
)

// Go has no fused multiply-add of f32, and simd.FMA32 is slow for want of knowing its operands. The product of
// two f32 is exact as an f64. Unless it underflows, rounding the f64 sum again goes wrong only from a tie.
const (
	// chunkDepth is the depth for which operands are widened at once.
	chunkDepth = 64
	// From leastProduct on, a product is a multiple of the least f32.
	leastProduct = 0x1p-102
	// tie is the 29 bits that an f32 lacks, moved to the top of a word, of an f64 that is halfway between two.
	tie      = 1 << 31
	unrolled = 8
)

// A wideRow is a row of a panel, as f64.
type wideRow = [portableWidth]float64

// widen converts src, and returns the lesser of least and its least magnitude that is not zero.
func widen(dst []float64, src []float32, least float32) float32 {
	// Doubling drops the sign, and zero then wraps round to the greatest number.
	below := math.Float32bits(least)<<1 - 1
	dst = dst[:len(src)]
	for i, bits := range raw.As[uint32](raw.Bytes(src)) {
		dst[i] = float64(src[i])
		below = min(below, bits<<1-1)
	}
	return math.Float32frombits((below + 1) >> 1)
}

// multiplyFloat32 is Set.Multiply.
func multiplyFloat32(b *Block) {
	sums := func(row int) []float32 { return run[float32](unsafe.Add(b.Dst, row*b.DstStride), b.Cols) }
	for row := 0; row < b.Rows && b.Resume == 0; row++ {
		clear(sums(row))
	}
	var panel [chunkDepth]wideRow
	var factors [chunkDepth]float64
	for s, segment := range unsafe.Slice(b.Segments, b.SegmentCount) {
		for first := 0; first < b.Depth; first += chunkDepth {
			depth, leastB := min(chunkDepth, b.Depth-first), float32(math.MaxFloat32)
			for k := range depth {
				leastB = widen(panel[k][:], run[float32](unsafe.Add(b.B, (s*b.Depth+first+k)*b.BStride), b.Cols), leastB)
			}
			for row, offset := range unsafe.Slice(b.RowOffsets, b.Rows) {
				a := run[float32](element[float32](unsafe.Add(b.A, offset+segment), first), depth)
				leastA := widen(factors[:], a, math.MaxFloat32)
				multiplyRow(sums(row), factors[:depth], panel[:depth], float64(leastA)*float64(leastB) < leastProduct)
			}
		}
	}
	for row := range b.Rows {
		twin32.finishRow(b, row, 0, b.Cols)
	}
}

// multiplyRow adds to sums each factor times its row of a panel.
func multiplyRow(sums []float32, factors []float64, panel []wideRow, mayUnderflow bool) {
	for col := 0; col < len(sums); col += unrolled {
		var part [unrolled]float32
		n := copy(part[:], sums[col:])
		for k := 0; k < len(factors); k++ {
			lane := 0
			if !mayUnderflow {
				var steps int
				steps, lane = accumulate(&part, factors[k:], unsafe.Pointer(&panel[k][col]))
				k += steps
			}
			for ; k < len(factors) && lane < n; lane++ {
				part[lane] = simd.FMA32(float32(factors[k]), float32(panel[k][col+lane]), part[lane])
			}
		}
		copy(sums[col:], part[:])
	}
}

// accumulate does multiplyRow's work on a few columns until it meets a tie, and returns the step and lane of that. It
// is unrolled, and its loop has no call and no branch that joins again, since those would put the sums in memory.
func accumulate(sums *[unrolled]float32, factors []float64, panel unsafe.Pointer) (step, lane int) {
	s0, s1, s2, s3 := float64(sums[0]), float64(sums[1]), float64(sums[2]), float64(sums[3])
	s4, s5, s6, s7 := float64(sums[4]), float64(sums[5]), float64(sums[6]), float64(sums[7])
	for ; step < len(factors); step++ {
		var r float64
		a, b := factors[step], (*[unrolled]float64)(unsafe.Add(panel, step*int(unsafe.Sizeof(wideRow{}))))
		if r = a*b[0] + s0; uint32(math.Float64bits(r))<<3 == tie {
			lane = 0
			break
		}
		s0 = float64(float32(r))
		if r = a*b[1] + s1; uint32(math.Float64bits(r))<<3 == tie {
			lane = 1
			break
		}
		s1 = float64(float32(r))
		if r = a*b[2] + s2; uint32(math.Float64bits(r))<<3 == tie {
			lane = 2
			break
		}
		s2 = float64(float32(r))
		if r = a*b[3] + s3; uint32(math.Float64bits(r))<<3 == tie {
			lane = 3
			break
		}
		s3 = float64(float32(r))
		if r = a*b[4] + s4; uint32(math.Float64bits(r))<<3 == tie {
			lane = 4
			break
		}
		s4 = float64(float32(r))
		if r = a*b[5] + s5; uint32(math.Float64bits(r))<<3 == tie {
			lane = 5
			break
		}
		s5 = float64(float32(r))
		if r = a*b[6] + s6; uint32(math.Float64bits(r))<<3 == tie {
			lane = 6
			break
		}
		s6 = float64(float32(r))
		if r = a*b[7] + s7; uint32(math.Float64bits(r))<<3 == tie {
			lane = 7
			break
		}
		s7 = float64(float32(r))
	}
	*sums = [...]float32{float32(s0), float32(s1), float32(s2), float32(s3), float32(s4), float32(s5), float32(s6), float32(s7)}
	return step, lane
}
