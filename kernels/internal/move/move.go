// Package move holds the kernels that put elements elsewhere: pad, the dynamic
// slices, repack, gather and scatter.
package move

import (
	"unsafe"

	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/raw"
	"github.com/amber/amber/internal/scalar"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// carryOver returns a function that copies input i to output i, unless they are the same buffer.
func carryOver(env *kernel.Env, i int, operand ir.Type) func(*kernel.Thread) {
	whole := kernel.View{Buffer: i, Strides: []int{1}}
	k := strided.Bind(env, 1, []int{operand.ByteLen()}, whole, whole)
	return func(t *kernel.Thread) {
		if raw.Pointer(t.Out[i]) != raw.Pointer(t.In[i]) {
			k.Run(t)
		}
	}
}

// A start is an axis on which a scalar operand says where a block begins.
type start struct {
	operand int
	dtype   tensor.DType
	// limit is the last start at which the block fits, and step the bytes between two.
	limit, step int
}

type starts []start

// newStarts describes the last operands, which place a block of the given shape in the first.
func newStarts(in *ir.Instr, block []int) (s starts) {
	x := in.Args[0]
	for axis, stride := range kernel.RowMajor(x.Shape) {
		if operand, limit := len(in.Args)-x.Rank()+axis, x.Shape[axis]-block[axis]; limit > 0 {
			s = append(s, start{operand, in.Args[operand].DType, limit, stride * x.DType.Size()})
		}
	}
	return s
}

// offset returns the byte at which the block begins.
func (s starts) offset(t *kernel.Thread) (offset int) {
	for _, axis := range s {
		bits := scalar.Get(axis.dtype, t.In[axis.operand], 0)
		if !axis.dtype.IsSigned() || scalar.Int(axis.dtype, bits) > 0 {
			offset += int(min(bits, uint64(axis.limit))) * axis.step
		}
	}
	return offset
}

// DynamicSlice binds dynamic_slice.
func DynamicSlice(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	x, block := op.Instr.Args[0], op.Instr.Results[0].Shape
	starts := newStarts(op.Instr, block)
	c := strided.New(env.ISA, x.DType.Size(), block, kernel.RowMajor(block), kernel.RowMajor(x.Shape))
	return kernel.Kernel{Name: "dynamic_slice", Run: c.Parallel(func(t *kernel.Thread) (dst, src unsafe.Pointer) {
		return raw.Pointer(t.Out[0]), strided.At(t.In[0], starts.offset(t))
	})}
}

// DynamicUpdateSlice binds dynamic_update_slice.
func DynamicUpdateSlice(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	x, block := op.Instr.Args[0], op.Instr.Args[1].Shape
	starts, keep := newStarts(op.Instr, block), carryOver(env, 0, x.Type)
	c := strided.New(env.ISA, x.DType.Size(), block, kernel.RowMajor(x.Shape), kernel.RowMajor(block))
	update := c.Parallel(func(t *kernel.Thread) (dst, src unsafe.Pointer) {
		return strided.At(t.Out[0], starts.offset(t)), raw.Pointer(t.In[1])
	})
	return kernel.Kernel{Name: "dynamic_update_slice", Run: func(t *kernel.Thread) {
		keep(t)
		update(t)
	}}
}
