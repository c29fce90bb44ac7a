package move

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

// Pad binds pad.
func Pad(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	a, x, shape := op.Instr.Attrs.(*ir.Pad), op.Instr.Args[0], op.Instr.Results[0].Shape
	size, strides := x.DType.Size(), kernel.RowMajor(shape)

	// The kept elements of x form a box, which starts at corner in the result.
	kept, corner := make([]int, len(shape)), make([]int, len(shape))
	dst, src := kernel.View{Strides: slices.Clone(strides)}, kernel.View{Strides: kernel.RowMajor(x.Shape)}
	spread := false
	for axis, low := range a.Low {
		step := a.Interior[axis] + 1
		first, end := kernel.CeilDiv(max(-low, 0), step), min(x.Shape[axis], kernel.CeilDiv(max(shape[axis]-low, 0), step))
		kept[axis], corner[axis] = max(end-first, 0), low+first*step
		src.Offset += first * src.Strides[axis]
		dst.Offset += corner[axis] * strides[axis]
		dst.Strides[axis] *= step
		spread = spread || step > 1 && kept[axis] > 1
	}

	var copies []kernel.Kernel
	fill := func(box []int, offset int) {
		if ir.Product(box) > 0 {
			value := kernel.View{Buffer: 1, Strides: make([]int, len(box))}
			copies = append(copies, strided.Bind(env, size, box, kernel.View{Offset: offset, Strides: strides}, value))
		}
	}
	if spread || ir.Product(kept) == 0 {
		fill(shape, 0)
	} else {
		box, offset := slices.Clone(shape), 0
		for axis, stride := range strides {
			box[axis] = corner[axis]
			fill(box, offset)
			offset += corner[axis] * stride
			box[axis] = shape[axis] - corner[axis] - kept[axis]
			fill(box, offset+kept[axis]*stride)
			box[axis] = kept[axis]
		}
	}
	copies = append(copies, strided.Bind(env, size, kept, dst, src))
	return kernel.Kernel{Name: "pad", Run: func(t *kernel.Thread) {
		for i := range copies {
			copies[i].Run(t)
		}
	}}
}
