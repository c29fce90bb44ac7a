package gemm

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// A column finds an operand of an epilogue that has a value for each column at most.
type column struct {
	// repeated fills a vector with a literal. If it is nil, the values start offset bytes into an input.
	repeated             *[micro.GroupBytes]byte
	buffer, offset, size int
}

// isColumn reports whether x is a literal, or is adjacent elements that every row shares.
func (l Layout) isColumn(shape []int, x tile.Operand) bool {
	if x.Kind != kernel.Load {
		return x.Kind == kernel.Literal
	}
	varies := func(axis int) bool { return shape[axis] > 1 && x.View.Strides[axis] != 0 }
	return !slices.ContainsFunc(l.Batch, varies) && !slices.ContainsFunc(l.Rows, varies) &&
		walkOf(shape, x.View.Strides, l.Cols).adjacent()
}

func newColumn(dtype tensor.DType, x tile.Operand) column {
	if x.Kind == kernel.Load {
		return column{buffer: x.View.Buffer, offset: x.View.Offset * dtype.Size(), size: dtype.Size()}
	}
	repeated := raw.Alloc(micro.GroupBytes)
	scalar.Put(dtype, repeated, 0, x.Bits)
	for filled := dtype.Size(); filled < len(repeated); filled *= 2 {
		copy(repeated[filled:], repeated[:filled])
	}
	return column{repeated: (*[micro.GroupBytes]byte)(repeated)}
}

// from returns the values from a column on.
func (c *column) from(t *kernel.Thread, col int) micro.Column {
	if c.repeated != nil {
		return micro.Column{First: unsafe.Pointer(c.repeated)}
	}
	return micro.Column{First: unsafe.Add(raw.Pointer(t.In[c.buffer]), c.offset+col*c.size), Step: c.size}
}
