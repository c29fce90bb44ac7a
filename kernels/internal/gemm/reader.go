package gemm

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// A span is a range of indices.
type span struct{ first, n int }

func (s span) end() int { return s.first + s.n }

// part returns the at most n indices of s that start at first.
func (s span) part(first, n int) span { return span{first, min(n, s.end()-first)} }

// A reader copies blocks of a strided matrix into rows of adjacent elements of another type.
type reader struct {
	rows, cols       walk
	stride           int // of the copy, in elements
	fromSize, toSize int
	copy             strided.Block
	convert          kernel.Loop // nil if the types are the same
}

func newReader(isa kernel.ISA, to, from tensor.DType, rows, cols walk, stride int) *reader {
	return &reader{
		rows: rows, cols: cols, stride: stride, fromSize: from.Size(), toSize: to.Size(),
		copy:    strided.NewBlock(isa, from.Size(), [2]int{stride, 1}, [2]int{rows.last().stride, cols.last().stride}),
		convert: Converter(isa, to, from),
	}
}

// read may write anything between the rows of the copy.
func (r *reader) read(t *kernel.Thread, dst, matrix unsafe.Pointer, rows, cols span) {
	const longRun = 64
	switch {
	case r.convert == nil:
		r.gather(dst, matrix, rows, cols)
	case r.cols.adjacent() && r.rows.even() && r.rows[0].stride == r.stride && cols.n == r.stride:
		r.convert(dst, unsafe.Add(matrix, (rows.first*r.stride+cols.first)*r.fromSize), nil, nil, rows.n*r.stride)
	case r.cols.adjacent() && cols.n >= longRun:
		for i := range rows.n {
			src := unsafe.Add(matrix, (r.rows.offset(rows.first+i)+cols.first)*r.fromSize)
			r.convert(unsafe.Add(dst, i*r.stride*r.toSize), src, nil, nil, cols.n)
		}
	default:
		mark := t.Mark()
		same := t.Scratch(rows.n * r.stride * r.fromSize)
		if cols.n < r.stride {
			clear(same)
		}
		r.gather(raw.Pointer(same), matrix, rows, cols)
		r.convert(dst, raw.Pointer(same), nil, nil, rows.n*r.stride)
		t.Release(mark)
	}
}

func (r *reader) gather(dst, matrix unsafe.Pointer, rows, cols span) {
	for i := 0; i < rows.n; {
		height, rowOffset := r.rows.run(rows.first+i, rows.n-i), r.rows.offset(rows.first+i)
		for j := 0; j < cols.n; {
			width := r.cols.run(cols.first+j, cols.n-j)
			src := unsafe.Add(matrix, (rowOffset+r.cols.offset(cols.first+j))*r.fromSize)
			r.copy(unsafe.Add(dst, (i*r.stride+j)*r.fromSize), src, height, width)
			j += width
		}
		i += height
	}
}

// Converter returns the loop that converts elements, or nil if the types are the same.
func Converter(isa kernel.ISA, to, from tensor.DType) kernel.Loop {
	if to == from {
		return nil
	}
	return tile.Loop(isa, ir.OpConvert, &ir.Cast{To: to}, from)
}
