package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// maxScalarized is the length up to which the scalar machine beats starting a kernel.
const maxScalarized = 8

// sliceOfConcat takes a slice from the one part that it lies in.
func (b *builder) sliceOfConcat(in *ir.Instr) *ir.Value {
	joined, slice := in.Args[0].Def, *in.Attrs.(*ir.Slice)
	axis, offset := joined.Attrs.(*ir.OnAxis).Axis, 0
	for _, part := range joined.Args {
		if b.z.Proves(offset, slice.Start[axis]) && b.z.Proves(slice.Limit[axis], b.z.Add(offset, part.Shape[axis])) {
			slice.Start, slice.Limit = slices.Clone(slice.Start), slices.Clone(slice.Limit)
			slice.Start[axis] = b.z.Sub(slice.Start[axis], offset)
			slice.Limit[axis] = b.z.Sub(slice.Limit[axis], offset)
			return b.again(in, &slice, part)
		}
		offset = b.z.Add(offset, part.Shape[axis])
	}
	return nil
}

// scalarize does arithmetic element by element on a short vector that was just assembled
// from scalars. Such a vector, the state of an ODE say, is about to be taken apart again.
func (b *builder) scalarize(in *ir.Instr, result ir.Type) *ir.Value {
	isAssembled := func(v *ir.Value) bool { return v.Is(ir.OpConcat) && len(v.Def.Args) == v.Len() && !b.constant[v] }
	if result.Rank() != 1 || !result.IsStatic() || result.Len() > maxScalarized || result.DType != tensor.F32 && result.DType != tensor.F64 ||
		!slices.Contains([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpNeg}, in.Op) || !slices.ContainsFunc(in.Args, isAssembled) {
		return nil
	}
	parts := make([]*ir.Value, result.Len())
	for i := range parts {
		args := slices.Clone(in.Args)
		for k, arg := range args {
			if arg.Rank() > 0 {
				args[k] = b.reshape(b.emit(ir.OpSlice, &ir.Slice{Start: ir.Sizes{i}, Limit: ir.Sizes{i + 1}, Stride: ir.Sizes{1}}, arg), nil)
			}
		}
		parts[i] = b.reshape(b.again(in, nil, args...), []int{1})
	}
	return b.emit(ir.OpConcat, &ir.OnAxis{}, parts...)
}
