package linalg

import (
	"unsafe"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/raw"
	"github.com/amber/amber/kernels/internal/micro"
)

const (
	// panel is how many finished columns are applied together to the later ones.
	panel = 32
	// updatedAtOnce is how many of those are updated together.
	updatedAtOnce = 8 * micro.TileRows
)

// update subtracts l times the matrix whose elements u gives from c. l is at most a panel wide.
// If lower is set, elements above the diagonal of c may be left out.
func (w *work[T]) update(c, l matrix[T], u func(k, j int) T, lower bool) {
	for first := 0; first < c.cols && c.rows > 0; first += updatedAtOnce {
		w.t.Poll()
		top, count := 0, min(updatedAtOnce, c.cols-first)
		if lower {
			top = first
		}
		if isComplex[T]() {
			for j := first; j < first+count; j++ {
				for k := range l.cols {
					w.subtract(c.col(j)[top:], u(k, j), l.col(k)[top:])
				}
			}
			continue
		}

		// The rows of the vector routine are columns here. What it reads beyond those of l is still workspace.
		const size = int(unsafe.Sizeof(0.0))
		mark := w.t.Mark()
		factors, offsets := kernel.Scratch[T](w.t, count*l.cols), kernel.Scratch[int](w.t, count)
		for j := range count {
			offsets[j] = j * l.cols * size
			for k := range l.cols {
				factors[j*l.cols+k] = -u(k, first+j)
			}
		}
		block := micro.Block{
			Rows: count, Depth: l.cols, Resume: 1, A: raw.Pointer(factors), BStride: l.stride * size,
			RowOffsets: &offsets[0], Segments: &offsets[0], SegmentCount: 1,
		}
		for i := top; i < c.rows; i += w.products.Width {
			block.Dst, block.DstStride = unsafe.Pointer(c.at(i, first)), c.stride*size
			block.B, block.Cols = unsafe.Pointer(l.at(i, 0)), min(w.products.Width, c.rows-i)
			w.products.Multiply.Run(&block)
		}
		w.t.Release(mark)
	}
}

// substitute solves l x = b in place for the first rows of b, one for each column of the
// lower triangular l, and takes their part out of the rows below.
func (w *work[T]) substitute(l, b matrix[T], unitDiagonal bool) {
	for j := range b.cols {
		w.t.Poll()
		x := b.col(j)[:l.cols]
		for k := range x {
			if !unitDiagonal {
				x[k] /= *l.at(k, k)
			}
			w.subtract(x[k+1:], x[k], l.col(k)[k+1:])
		}
	}
	w.update(b.from(l.cols, 0), l.from(l.cols, 0), func(k, j int) T { return *b.at(k, j) }, false)
}
