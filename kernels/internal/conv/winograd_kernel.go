package conv

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

const squareTaps = 9

// panelBytes returns the size of the transformed kernel at one point of one panel.
func (k *winograd) panelBytes() int { return k.inputs * k.width * f32 }

// weightOffset returns where a point of a panel starts. The points are followed by the taps as they were, for directSquare.
func (k *winograd) weightOffset(panel, point int) int {
	return (panel*(k.points+squareTaps) + point) * k.panelBytes()
}

func (k *winograd) weightsAt(t *kernel.Thread, panel, point int) unsafe.Pointer {
	return unsafe.Add(k.weights.At(t, 0), k.weightOffset(panel, point))
}

// transformKernel returns the step that turns w into an array by panel, point, input and column.
func (k *winograd) transformKernel(offset int) kernel.Kernel {
	strides := []int{k.wInput, k.axes[0].wStride, k.axes[1].wStride, k.wOutput}
	transform := k.newKernelTransform(strides)
	size, tasks := k.weightOffset(k.panels, 0), k.panels*k.inputs/channelUnit
	if !k.w.Constant {
		k.weights = gemm.Operand{DType: tensor.F32, Buffer: gemm.InShared, Offset: offset / f32}
		task := func(t *kernel.Thread, i int) { transform(t, t.Shared[offset:], t.In[k.w.Buffer], i) }
		return kernel.Kernel{Shared: offset + size, Run: func(t *kernel.Thread) { t.Parallel(tasks, task) }}
	}
	k.weights = gemm.Operand{DType: tensor.F32, Buffer: k.w.Buffer}
	key := gemm.NewFormKey("winograd").With(k.side, int(k.w.DType), k.w.Offset, k.inputs, k.outputs, k.width).With(strides...)
	pack := func(t *kernel.Thread, dst, src []byte) {
		t.Parallel(tasks, func(t *kernel.Thread, i int) { transform(t, dst, src, i) })
	}
	return kernel.Kernel{Forms: []kernel.Form{{Input: k.w.Buffer, Layout: string(key), Size: size, Pack: pack}}}
}

// newKernelTransform returns the task that transforms a few inputs of a panel.
// That is itself a product: of a matrix of points by taps, with one of taps by columns.
func (k *winograd) newKernelTransform(strides []int) func(t *kernel.Thread, dst, src []byte, task int) {
	var factors []float32
	var rows []int
	for _, y := range micro.KernelPoints[k.side] {
		for _, x := range micro.KernelPoints[k.side] {
			rows = append(rows, len(factors)*f32)
			for tap := range squareTaps {
				factors = append(factors, y[tap/3]*x[tap%3])
			}
		}
	}
	copies := map[int]*strided.Copy{}
	for _, cols := range []int{k.panelCols(0), k.panelCols(k.panels - 1)} {
		shape := []int{channelUnit, 3, 3, cols}
		copies[cols] = strided.New(k.env.ISA, k.w.DType.Size(), shape, kernel.RowMajor(shape), strides)
	}
	convert, groups := gemm.Converter(k.env.ISA, tensor.F32, k.w.DType), k.inputs/channelUnit

	return func(t *kernel.Thread, dst, src []byte, task int) {
		panel, input := task/groups, task%groups*channelUnit
		cols := k.panelCols(panel)
		n := channelUnit * squareTaps * cols
		dense := raw.Pointer(t.Scratch(n * k.w.DType.Size()))
		copies[cols].Run(dense, k.w.In(src, input*k.wInput+panel*k.width*k.wOutput))
		if convert != nil {
			narrow := dense
			dense = raw.Pointer(t.Scratch(n * f32))
			convert(dense, narrow, nil, nil, n)
		}
		block := micro.Block{
			Rows: k.points, Cols: cols, Depth: squareTaps, A: raw.Pointer(factors), RowOffsets: &rows[0],
			Segments: &rows[0], SegmentCount: 1, BStride: cols * f32,
		}
		for i := range channelUnit {
			block.B = unsafe.Add(dense, i*squareTaps*block.BStride)
			block.Dst, block.DstStride = unsafe.Pointer(&dst[k.weightOffset(panel, 0)+(input+i)*k.width*f32]), k.panelBytes()
			k.set.Multiply.Run(&block)
			for tap := range squareTaps {
				strided.Move(unsafe.Add(block.Dst, (k.points+tap)*block.DstStride), unsafe.Add(block.B, tap*block.BStride), block.BStride)
			}
		}
	}
}
