package linalg

import (
	"math"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// A view is a matrix among the elements that an operand or a result has for each item of the batch.
// Views are made once, at binding, since a small matrix takes less time to factor than to describe.
type view struct {
	buffer                   int
	isResult, conjugate      bool
	dtype                    tensor.DType
	rows, cols               int
	offset, rowStep, colStep int
}

// viewsOf sees a vector as a column.
func viewsOf(values []*ir.Value, batchRank int, areResults bool) (views []view) {
	for i, v := range values {
		rows, cols := v.Shape[batchRank], ir.Product(v.Shape[batchRank+1:])
		views = append(views, view{buffer: i, isResult: areResults, dtype: v.DType, rows: rows, cols: cols, rowStep: cols, colStep: 1})
	}
	return views
}

func (v *view) transpose() {
	v.rows, v.cols, v.rowStep, v.colStep = v.cols, v.rows, v.colStep, v.rowStep
}

func (v *view) takeAdjoint() {
	v.conjugate = !v.conjugate
	v.transpose()
}

func (v *view) reverseRows() {
	v.offset, v.rowStep = v.offset+(v.rows-1)*v.rowStep, -v.rowStep
}

func (v *view) reverseCols() {
	v.offset, v.colStep = v.offset+(v.cols-1)*v.colStep, -v.colStep
}

// A place is the item of a batch that a thread is at.
type place struct {
	*plan
	t    *kernel.Thread
	item int
}

func (p *place) operand(i int) *view { return &p.operands[i] }
func (p *place) result(i int) *view  { return &p.results[i] }

// locate returns the buffer of a view, and the index there of its element (i, j).
func (p *place) locate(v *view, i, j int) (data []byte, at int) {
	buffers := p.t.In
	if v.isResult {
		buffers = p.t.Out
	}
	return buffers[v.buffer], p.item*v.rows*v.cols + v.offset + i*v.rowStep + j*v.colStep
}

func (p *place) get(v *view, i, j int) (z complex128) {
	switch data, at := p.locate(v, i, j); v.dtype {
	case tensor.C64:
		z = complex128(raw.As[complex64](data)[at])
	case tensor.C128:
		z = raw.As[complex128](data)[at]
	default:
		return complex(scalar.Float(v.dtype, scalar.Get(v.dtype, data, at)), 0)
	}
	if v.conjugate {
		return conj(z)
	}
	return z
}

func (p *place) set(v *view, i, j int, z complex128) {
	if v.conjugate {
		z = conj(z)
	}
	switch data, at := p.locate(v, i, j); v.dtype {
	case tensor.C64:
		raw.As[complex64](data)[at] = complex64(z)
	case tensor.C128:
		raw.As[complex128](data)[at] = z
	case tensor.I32:
		raw.As[int32](data)[at] = int32(real(z))
	default:
		scalar.Put(v.dtype, data, at, scalar.FromFloat(v.dtype, real(z)))
	}
}

var nan = complex(math.NaN(), math.NaN())

func (p *place) fillNaN(v *view) {
	for i := range v.rows {
		for j := range v.cols {
			p.set(v, i, j, nan)
		}
	}
}

func (w *work[T]) load(v *view) matrix[T] {
	data := w.take(v.rows * v.cols)
	transfer(&w.place, v, data, v.rows, false)
	return matrix[T]{data, v.rows, v.cols, v.rows}
}

// store is no method because a result may be real when the work is complex, or the reverse.
func store[T, E field](w *work[T], v *view, m matrix[E]) {
	transfer(&w.place, v, m.data, m.stride, true)
}

// transfer copies between a view and the columns of a matrix that is at least as large.
func transfer[T field](p *place, v *view, columns []T, stride int, storing bool) {
	switch {
	case v.dtype == tensor.F32 && !isComplex[T]() && v.rows < shortVector:
		p.transferShort(v, parts(columns), stride, storing)
	case (v.dtype == tensor.F32 || v.dtype == tensor.F64) && !isComplex[T]():
		p.transferBands(v, parts(columns), stride, storing)
	default:
		for i := range v.rows {
			p.t.Poll()
			for j := range v.cols {
				if element := &columns[j*stride+i]; storing {
					p.set(v, i, j, widen(*element))
				} else {
					*element = narrow[T](p.get(v, i, j))
				}
			}
		}
	}
}

// transferShort is for columns of f32 that are too short for a vector loop to convert.
func (p *place) transferShort(v *view, columns []float64, stride int, storing bool) {
	data, start := p.locate(v, 0, 0)
	elements := raw.As[float32](data)
	for j := range v.cols {
		col, at := columns[j*stride:][:v.rows], start+j*v.colStep
		for i := range col {
			if storing {
				elements[at+i*v.rowStep] = float32(col[i])
			} else {
				col[i] = float64(elements[at+i*v.rowStep])
			}
		}
	}
}

// transferBands takes a few rows at a time, so that neither side thrashes the cache.
func (p *place) transferBands(v *view, columns []float64, stride int, storing bool) {
	const band = 32
	mark := p.t.Mark()
	room := kernel.Scratch[float32](p.t, band)
	for top := 0; top < v.rows; top += band {
		p.t.Poll()
		singles := room[:min(band, v.rows-top)]
		for j := range v.cols {
			data, start := p.locate(v, top, j)
			switch col := columns[j*stride+top:][:len(singles)]; {
			case v.dtype == tensor.F64:
				move(raw.As[float64](data), start, v.rowStep, col, storing)
			case storing:
				p.toSingle(raw.Pointer(singles), raw.Pointer(col), nil, nil, len(col))
				move(raw.As[float32](data), start, v.rowStep, singles, true)
			default:
				move(raw.As[float32](data), start, v.rowStep, singles, false)
				p.fromSingle(raw.Pointer(col), raw.Pointer(singles), nil, nil, len(col))
			}
		}
	}
	p.t.Release(mark)
}

// move copies x to or from the elements that are step apart from start on.
func move[S float32 | float64](elements []S, start, step int, x []S, storing bool) {
	if storing {
		for i, value := range x {
			elements[start+i*step] = value
		}
		return
	}
	for i := range x {
		x[i] = elements[start+i*step]
	}
}
