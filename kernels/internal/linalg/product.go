package linalg

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
)

const (
	// A task of a product packs packedDepth reals of a strip of rows at a time, and uses them for up to colsPerTask columns.
	packedDepth, colsPerTask = 128, 40 * micro.TileRows
	// parallelProduct is the number of terms from which a product is worth a fork.
	parallelProduct = 1 << 17
)

// A product is the update c -= a b. It runs on the real routine of dot, to which a complex
// element of a is the 2x2 matrix that multiplies by it. Each sum is one chain, however it is divided.
type product[T field] struct {
	c, a, b matrix[T]
	// adjoint uses that of a.
	adjoint bool
	// lower lets elements above the diagonal of c be left out.
	lower bool
}

func (w *work[T]) subtractProduct(p product[T]) {
	if p.c.rows == 0 || p.c.cols == 0 {
		return
	}
	height := w.products.Width / partsOf[T]()
	strips, width := kernel.CeilDiv(p.c.rows, height), colsPerTask
	if float64(p.c.rows)*float64(p.c.cols)*float64(p.b.rows) < parallelProduct {
		for strip := range strips {
			w.subtractStrip(&p, strip*height, 0, p.c.cols)
		}
		return
	}
	if shares := w.t.Threads() / strips; shares > 1 {
		width = min(width, kernel.CeilDiv(p.c.cols, shares*micro.TileRows)*micro.TileRows)
	}
	shared := p
	w.parallel(strips*kernel.CeilDiv(p.c.cols, width), func(w work[T], i int) {
		first := i / strips * width
		w.subtractStrip(&shared, i%strips*height, first, min(width, shared.c.cols-first))
	})
}

// subtractStrip updates count columns of the rows from top on that fill the routine's width. Its rows are columns here.
func (w *work[T]) subtractStrip(p *product[T], top, first, count int) {
	size, reals := int(unsafe.Sizeof(*new(T))), partsOf[T]()
	height := w.products.Width / reals
	rows := min(height, p.c.rows-top)
	if p.lower {
		count = min(count, top+rows-first)
	}
	if count <= 0 {
		return
	}
	mark := w.t.Mark()
	packed, offsets := kernel.Scratch[T](w.t, height*min(packedDepth, p.b.rows*reals)), kernel.Scratch[int](w.t, count)
	for j := range offsets {
		offsets[j] = j * p.b.stride * size
	}
	if rows < height {
		clear(packed)
	}
	block := micro.Block{
		Result: micro.Result{Dst: unsafe.Pointer(p.c.at(top, first)), DstStride: p.c.stride * size},
		Rows:   count, Cols: rows * reals, Resume: 1, B: raw.Pointer(packed), BStride: height * size,
		RowOffsets: &offsets[0], Segments: &offsets[0], SegmentCount: 1,
	}
	for k := 0; k < p.b.rows; k += packedDepth / reals {
		depth := min(packedDepth/reals, p.b.rows-k)
		w.pack(matrix[T]{packed, rows, depth, height * reals}, p, top, k)
		block.A, block.Depth = unsafe.Pointer(p.b.at(k, first)), depth*reals
		w.products.Multiply.Run(&block)
	}
	w.t.Release(mark)
}

// pack sets m to minus the part of the product's a from (top, left) on. Halfway to
// the next, each complex column is followed by its product with i.
func (w *work[T]) pack(m matrix[T], p *product[T], top, left int) {
	switch {
	case !p.adjoint:
		for k := range m.cols {
			w.negate(unsafe.Pointer(m.at(0, k)), unsafe.Pointer(p.a.at(top, left+k)), nil, nil, m.rows*partsOf[T]())
		}
	case isComplex[T]():
		for i := range m.rows {
			for k, x := range p.a.col(top + i)[left:][:m.cols] {
				*m.at(i, k) = -conj(x)
			}
		}
	default:
		w.transpose(raw.Pointer(m.data), unsafe.Pointer(p.a.at(left, top)), m.rows, m.cols, m.stride, p.a.stride)
		w.negate(raw.Pointer(m.data), raw.Pointer(m.data), nil, nil, m.cols*m.stride)
	}
	for k := 0; k < m.cols && isComplex[T](); k++ {
		for i, x := range m.col(k) {
			*m.at(i+m.stride/2, k) = narrow[T](complex(-imag(widen(x)), real(widen(x))))
		}
	}
}
