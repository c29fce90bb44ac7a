package gemm

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// A rescaler does in one pass the dozen steps with which a quantized network
// brings its sums back to bytes. See [micro.Rescaling].
type rescaler struct {
	set      *micro.Set
	cols     int
	operands [micro.RescaleOperands]column
	// bySign is 1 if negative sums have a rounding of their own.
	bySign int
	forms  []kernel.Form
	// limited lists the inputs whose forms end in a word that is not 0 if they are beyond the vector routine.
	limited []int
}

// run rescales a block of sums, some rows at a time so that they stay in L1. Strides count elements.
func (r *rescaler) run(t *kernel.Thread, dst, sums unsafe.Pointer, dstStride, stride, rows, col, cols int) {
	const fewestRows, stripSums = 8, 4 << 10
	height := max(stripSums/cols, fewestRows)
	job := micro.Rescaling{DstStride: dstStride, SumStride: 4 * stride, Cols: cols, BySign: r.bySign}
	for i := range job.Operands {
		job.Operands[i] = r.operands[i].from(t, col)
	}
	for _, input := range r.limited {
		job.Unusual = job.Unusual || raw.As[int32](t.In[input])[2*r.cols] != 0
	}
	for row := 0; row < rows; row += height {
		job.Dst, job.Sums = unsafe.Add(dst, row*dstStride), unsafe.Add(sums, row*job.SumStride)
		job.Rows = min(height, rows-row)
		r.set.Rescale(&job)
	}
}

func (r *rescaler) setLiteral(operand int, value int64) {
	r.operands[operand] = newColumn(tensor.I32, tile.Operand{Kind: kernel.Literal, Bits: uint64(uint32(value))})
}

// setHalves makes two operands of a literal or a constant of type i64. The vector
// routine needs it to be in [low, high]; it reports false for a literal that is not.
func (r *rescaler) setHalves(operand int, x tile.Operand, low, high int64) bool {
	if x.Kind == kernel.Literal {
		value := int64(x.Bits)
		r.setLiteral(operand, value)
		r.setLiteral(operand+1, value>>32)
		return low <= value && value <= high
	}
	input, offset, cols := x.View.Buffer, x.View.Offset, r.cols
	r.operands[operand] = column{buffer: input, size: 4}
	r.operands[operand+1] = column{buffer: input, offset: 4 * cols, size: 4}
	r.limited = append(r.limited, input)
	r.forms = append(r.forms, kernel.Form{
		Input: input, Layout: string(NewFormKey("halves").With(operand, offset, cols)), Size: 4 * (2*cols + 1),
		Pack: func(_ *kernel.Thread, dst, src []byte) {
			halves := raw.As[int32](dst)
			for col, value := range raw.As[int64](src)[offset:][:cols] {
				halves[col], halves[cols+col] = int32(value), int32(value>>32)
				if value < low || value > high {
					halves[2*cols] = 1
				}
			}
		},
	})
	return true
}
