package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// requireKernel tests a require. Its inputs are the condition and the values: the plan passes x on by itself.
func requireKernel(in *ir.Instr) kernel.Kernel {
	return kernel.Kernel{Name: in.Op.String(), Run: func(t *kernel.Thread) {
		if first := bytes.IndexByte(t.In[0], 0); first >= 0 {
			kernel.Fail(in, "%s", violation(in, first, t.In[1:]))
		}
	}}
}

// violation describes element number n of a require's condition.
func violation(in *ir.Instr, n int, values [][]byte) string {
	shape := in.Args[1].Shape
	index := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		index[axis], n = n%size, n/size
	}
	elements := make([]*tensor.Tensor, len(values))
	for i, v := range in.Args[2:] {
		offset := 0
		for axis, size := range v.Shape {
			offset = offset*size + index[axis]%size
		}
		elements[i] = view(ir.TensorOf(v.DType), values[i][offset*v.DType.Size():][:v.DType.Size()])
	}
	message := interpolate(in.Attrs.(*ir.Require).Message, elements)
	if len(shape) == 0 {
		return message
	}
	return message + " at element " + strings.ReplaceAll(fmt.Sprint(index), " ", ", ")
}
