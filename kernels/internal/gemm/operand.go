package gemm

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// An Operand is a [kernel.View] with a type, and without its strides.
type Operand struct {
	DType          tensor.DType
	Buffer, Offset int
	Constant       bool
}

// These stand in Operand.Buffer for memory other than Thread.In.
const (
	InShared = -1 - iota
	inZeros
)

var zeros = raw.Alloc(4 * raw.CacheLine)

// OperandOf returns the operand that a view finds.
func OperandOf(dtype tensor.DType, v kernel.View) Operand {
	return Operand{dtype, v.Buffer, v.Offset, v.Constant}
}

// At returns the address of the element that lies offset elements from the first.
func (o *Operand) At(t *kernel.Thread, offset int) unsafe.Pointer { return o.In(o.buffer(t), offset) }

func (o *Operand) buffer(t *kernel.Thread) []byte {
	switch o.Buffer {
	case InShared:
		return t.Shared
	case inZeros:
		return zeros
	}
	return t.In[o.Buffer]
}

// In is At in the given buffer.
func (o *Operand) In(buffer []byte, offset int) unsafe.Pointer {
	return unsafe.Add(raw.Pointer(buffer), (o.Offset+offset)*o.DType.Size())
}

// A walk numbers the indices of some axes in row-major order, and finds their offsets.
// It has at least one dimension, and no two that could be one.
type walk []dimension

type dimension struct{ size, stride int }

// newWalk returns the walk over some axes of a view. It overwrites them.
func newWalk(axes []kernel.Axis, strides []int) walk {
	axes = kernel.MergeAxes(axes, strides)
	if len(axes) == 0 {
		return single
	}
	w := make(walk, len(axes))
	for i, a := range axes {
		w[i] = dimension{a.Size, strides[a.ID]}
	}
	return w
}

// single is the walk over no axes.
var single = walk{{1, 1}}

func walkOf(shape, strides, axes []int) walk {
	picked := make([]kernel.Axis, 0, 8)
	for _, axis := range axes {
		picked = append(picked, kernel.Axis{Size: shape[axis], ID: axis})
	}
	return newWalk(picked, strides)
}

// outer returns the walk over all dimensions but the last.
func (w walk) outer() walk {
	if w.even() {
		return single
	}
	return w[:len(w)-1]
}

// last returns the dimension that varies fastest.
func (w walk) last() dimension { return w[len(w)-1] }

// even reports whether the offsets are multiples of one stride.
func (w walk) even() bool { return len(w) == 1 }

// adjacent reports whether the offsets are the indices themselves.
func (w walk) adjacent() bool { return w.even() && w[0].stride == 1 }

// offset returns the offset of index i.
func (w walk) offset(i int) int {
	offset := 0
	for axis := len(w) - 1; axis > 0; axis-- {
		offset += i % w[axis].size * w[axis].stride
		i /= w[axis].size
	}
	return offset + i*w[0].stride
}

// run returns how many indices from i on, up to limit, are one stride of the last dimension apart.
func (w walk) run(i, limit int) int {
	if w.even() {
		return limit
	}
	return min(w.last().size-i%w.last().size, limit)
}

// list fills offsets with those of the indices from first on, in bytes.
func (w walk) list(offsets []int, first, elementSize int) {
	stride := w.last().stride * elementSize
	for len(offsets) > 0 {
		n, at := w.run(first, len(offsets)), w.offset(first)*elementSize
		for i := range offsets[:n] {
			offsets[i] = at
			at += stride
		}
		offsets, first = offsets[n:], first+n
	}
}

// Ints returns scratch memory for n ints.
func Ints(t *kernel.Thread, n int) []int {
	return raw.As[int](t.Scratch(n * int(unsafe.Sizeof(n))))
}
