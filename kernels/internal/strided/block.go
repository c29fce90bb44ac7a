package strided

import (
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// A Block copies a matrix of any size, even an empty one, between the strides it was made for.
type Block func(dst, src unsafe.Pointer, rows, cols int)

// NewBlock returns the copy of elements of size bytes between matrices with the
// given strides, which count elements: first between rows, then between columns.
func NewBlock(isa kernel.ISA, size int, dst, src [2]int) Block {
	return newBlock(isa, size, step{dst[0] * size, src[0] * size}, step{dst[1] * size, src[1] * size})
}

// A step is how many bytes each side of a copy moves along one axis.
type step struct{ dst, src int }

func (s step) times(n int) step { return step{s.dst * n, s.src * n} }

func newBlock(isa kernel.ISA, size int, row, col step) Block {
	typed := &elementLoops[size]
	switch {
	case col == step{size, size}:
		return func(dst, src unsafe.Pointer, rows, cols int) { copyRows(dst, src, rows, cols*size, row) }
	case col == step{size, 0}:
		return func(dst, src unsafe.Pointer, rows, cols int) { typed.fill(dst, src, rows, cols, row) }
	case col == step{size, 2 * size} && size == 4 && abs(row.src) > col.src:
		return everyOther(isa, row)
	case row.dst == size && col.dst != size:
		turned := newBlock(isa, size, col, row)
		return func(dst, src unsafe.Pointer, rows, cols int) { turned(dst, src, cols, rows) }
	}
	plain := func(dst, src unsafe.Pointer, rows, cols int) {
		if cols < fewColumns && rows > cols {
			typed.copy(dst, src, cols, rows, col, row)
		} else {
			typed.copy(dst, src, rows, cols, row, col)
		}
	}
	if row.src == 0 || abs(row.src) >= abs(col.src) {
		return plain
	}
	if size == 4 && col.dst == size && row == (step{2 * size, size}) {
		return intoPairs(isa, col.src, plain)
	}
	transpose := simd.LookupTranspose(isa, size)
	if transpose == nil || col.dst != size || row.src != size || row.dst%size != 0 || col.src%size != 0 {
		return tiled(plain, size, row, col)
	}
	dstStride, srcStride := row.dst/size, col.src/size
	return tiled(func(dst, src unsafe.Pointer, rows, cols int) {
		if min(rows, cols) < fewColumns {
			plain(dst, src, rows, cols)
		} else {
			transpose(dst, src, cols, rows, dstStride, srcStride)
		}
	}, size, row, col)
}

// everyOther copies the even elements of rows of 4-byte elements, as strided pooling
// and slicing do. They are the low halves of 8-byte integers, but for the last, which has no other half.
func everyOther(isa kernel.ISA, row step) Block {
	const size, fewest = 4, 8
	lowHalves := simd.Lookup(isa, simd.Key{Op: ir.OpConvert, Type: tensor.U64, To: tensor.U32})
	return func(dst, src unsafe.Pointer, rows, cols int) {
		done := 0
		if cols >= fewest && rows > 0 {
			done = cols - 1
			for r := range rows {
				lowHalves(unsafe.Add(dst, r*row.dst), unsafe.Add(src, r*row.src), nil, nil, done)
			}
		}
		copyElements[[size]byte](unsafe.Add(dst, done*size), unsafe.Add(src, 2*done*size), cols-done, rows, step{size, 2 * size}, row)
	}
}

// intoPairs interleaves two runs of 4-byte elements that lie apart by some bytes, as the parts of complex numbers are joined.
func intoPairs(isa kernel.ISA, apart int, oneColumn Block) Block {
	join := simd.Lookup(isa, simd.Key{Op: ir.OpComplex, Type: tensor.F32})
	return func(dst, src unsafe.Pointer, rows, cols int) {
		if cols == 2 {
			join(dst, src, unsafe.Add(src, apart), nil, rows)
		} else {
			oneColumn(dst, src, rows, cols)
		}
	}
}

const (
	// fewColumns is the length below which a loop costs more to start than to run.
	fewColumns = 4
	// tileSide is the bytes that a transpose takes from each row and column at a time.
	tileSide = 128
)

// tiled applies a block that crosses the grain of its source to pieces that stay in the cache.
func tiled(block Block, size int, row, col step) Block {
	side := max(tileSide/size, 16)
	return func(dst, src unsafe.Pointer, rows, cols int) {
		height, width := side, side
		if cols < fewColumns {
			height *= side / fewColumns
		} else if rows < fewColumns {
			width *= side / fewColumns
		}
		for r := 0; r < rows; r += height {
			for c := 0; c < cols; c += width {
				block(unsafe.Add(dst, r*row.dst+c*col.dst), unsafe.Add(src, r*row.src+c*col.src), min(height, rows-r), min(width, cols-c))
			}
		}
	}
}

// elementLoops is indexed by the element's size. Arrays of bytes need no
// alignment, so that a few adjacent elements can move as one.
var elementLoops = [...]loops{
	1: loopsOf[[1]byte](), 2: loopsOf[[2]byte](), 4: loopsOf[[4]byte](), 8: loopsOf[[8]byte](), 16: loopsOf[[16]byte](),
}

type loops struct {
	copy     func(dst, src unsafe.Pointer, rows, cols int, row, col step)
	fill     func(dst, src unsafe.Pointer, rows, cols int, row step)
	take     func(dst, src unsafe.Pointer, offsets []int, size int)
	takeEnds func(dst, src unsafe.Pointer, offsets []int, size, width int)
	transfer func(dst, src unsafe.Pointer, to, from []int, size int)
}

func loopsOf[T any]() loops {
	return loops{copyElements[T], fillRows[T], take[T], takeEnds[T], transfer[T]}
}

func isElementSize(size int) bool { return size < len(elementLoops) && elementLoops[size].copy != nil }

func copyElements[T any](dst, src unsafe.Pointer, rows, cols int, row, col step) {
	if cols == 0 {
		return
	}
	for r := range rows {
		copyLine[T](unsafe.Add(dst, r*row.dst), unsafe.Add(src, r*row.src), cols, col)
	}
}

// copyLine copies at least one element. No pointer steps past the last.
func copyLine[T any](dst, src unsafe.Pointer, count int, s step) {
	for ; count > 2; count -= 2 {
		*(*T)(dst), *(*T)(unsafe.Add(dst, s.dst)) = *(*T)(src), *(*T)(unsafe.Add(src, s.src))
		dst, src = unsafe.Add(dst, 2*s.dst), unsafe.Add(src, 2*s.src)
	}
	if *(*T)(dst) = *(*T)(src); count == 2 {
		*(*T)(unsafe.Add(dst, s.dst)) = *(*T)(unsafe.Add(src, s.src))
	}
}

func fillRows[T any](dst, src unsafe.Pointer, rows, cols int, row step) {
	type pattern = [32]byte
	const patternSize = len(pattern{})
	if cols == 0 {
		return
	}
	for r := range rows {
		to, value := unsafe.Add(dst, r*row.dst), *(*T)(unsafe.Add(src, r*row.src))
		size := int(unsafe.Sizeof(value))
		head, last := cols, cols*size-patternSize
		if last >= 2*patternSize {
			head = patternSize / size
		}
		for c := range head {
			*(*T)(unsafe.Add(to, c*size)) = value
		}
		if head < cols {
			repeated := *(*pattern)(to)
			for at := patternSize; at < last; at += patternSize {
				*(*pattern)(unsafe.Add(to, at)) = repeated
			}
			*(*pattern)(unsafe.Add(to, last)) = repeated
		}
	}
}

// copyRows copies rows of width adjacent bytes.
func copyRows(dst, src unsafe.Pointer, rows, width int, row step) {
	switch {
	case row == step{width, width}:
		Move(dst, src, rows*width)
	case width > 128:
		for r := range rows {
			Move(unsafe.Add(dst, r*row.dst), unsafe.Add(src, r*row.src), width)
		}
	case width > 32:
		copyPieces(dst, src, rows, width, row)
	case width >= 16:
		copyEnds[[16]byte](dst, src, rows, width, row)
	case width >= 8:
		copyEnds[[8]byte](dst, src, rows, width, row)
	case width >= 4:
		copyEnds[[4]byte](dst, src, rows, width, row)
	case width >= 2:
		copyEnds[[2]byte](dst, src, rows, width, row)
	case width == 1:
		copyEnds[[1]byte](dst, src, rows, width, row)
	}
}

// copyPieces copies rows of over 32 bytes. Go would call memmove to assign an array of more than 16.
func copyPieces(dst, src unsafe.Pointer, rows, width int, row step) {
	type piece = [16]byte
	pair := func(to, from unsafe.Pointer) {
		*(*piece)(to) = *(*piece)(from)
		*(*piece)(unsafe.Add(to, 16)) = *(*piece)(unsafe.Add(from, 16))
	}
	last := width - 32
	for r := range rows {
		to, from := unsafe.Add(dst, r*row.dst), unsafe.Add(src, r*row.src)
		for at := 0; at < last; at += 32 {
			pair(unsafe.Add(to, at), unsafe.Add(from, at))
		}
		pair(unsafe.Add(to, last), unsafe.Add(from, last))
	}
}

// copyEnds copies rows that two Ts cover, one from each end.
func copyEnds[T any](dst, src unsafe.Pointer, rows, width int, row step) {
	last := width - int(unsafe.Sizeof(*new(T)))
	for r := range rows {
		to, from := unsafe.Add(dst, r*row.dst), unsafe.Add(src, r*row.src)
		*(*T)(to) = *(*T)(from)
		*(*T)(unsafe.Add(to, last)) = *(*T)(unsafe.Add(from, last))
	}
}

// Move copies size adjacent bytes.
func Move(dst, src unsafe.Pointer, size int) {
	copy(unsafe.Slice((*byte)(dst), size), unsafe.Slice((*byte)(src), size))
}

// Fill sets every element of dst to value, which is one element.
func Fill(dst, value []byte) {
	elementLoops[len(value)].fill(unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(&value[0]), 1, len(dst)/len(value), step{})
}

func abs(n int) int { return max(n, -n) }
