package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// mergeViews shortens chains of ops that only rearrange. It leaves a broadcast
// with an operand that has no axis of size 1, so that equal broadcasts look alike.
func mergeViews(b *builder, in *ir.Instr) *ir.Value {
	if len(in.Args) == 0 || isEmpty(in.Results[0]) {
		return nil
	}
	x, result := in.Args[0], in.Results[0].Type
	if in.Op.Has(ir.ViewCopy) && in.Op != ir.OpBroadcast && x.Is(ir.OpBroadcast) && x.Def.Args[0].Rank() == 0 {
		return b.filled(x.Def.Args[0], result.Shape)
	}
	switch in.Op {
	case ir.OpBroadcast:
		return b.mergeBroadcast(x, in.Attrs.(*ir.Broadcast))
	case ir.OpReshape:
		return b.mergeReshape(x, result.Shape)
	case ir.OpTranspose:
		return b.mergeTranspose(x, in.Attrs.(*ir.Transpose).Perm)
	case ir.OpSlice, ir.OpDynamicSlice, ir.OpConcat:
		if x.Equal(result) && (in.Op != ir.OpConcat || len(in.Args) == 1) {
			return x
		}
		if in.Op == ir.OpSlice && x.Is(ir.OpConcat) {
			return b.sliceOfConcat(in)
		}
	case ir.OpDynamicUpdateSlice:
		if in.Args[1].Equal(result) {
			return in.Args[1]
		}
	case ir.OpPad:
		if a := in.Attrs.(*ir.Pad); allAre(0, a.Low, a.High, a.Interior) {
			return x
		}
	case ir.OpConv:
		return b.mergePadding(in)
	}
	return nil
}

func (b *builder) mergeBroadcast(x *ir.Value, a *ir.Broadcast) *ir.Value {
	switch kept := ir.WideAxes(x.Shape); {
	case slices.Equal(x.Shape, a.Shape) && slices.IsSorted(a.Axes):
		return x
	case x.Is(ir.OpBroadcast):
		return b.broadcast(x.Def.Args[0], a.Shape, ir.Pick(a.Axes, x.Def.Attrs.(*ir.Broadcast).Axes))
	case len(kept) < x.Rank():
		return b.broadcast(b.reshape(x, ir.Pick(x.Shape, kept)), a.Shape, ir.Pick(a.Axes, kept))
	}
	return nil
}

func (b *builder) mergeReshape(x *ir.Value, shape []int) *ir.Value {
	switch from, to := ir.WideAxes(x.Shape), ir.WideAxes(shape); {
	case slices.Equal(x.Shape, shape):
		return x
	case x.Is(ir.OpReshape):
		return b.reshape(x.Def.Args[0], shape)
	case x.Is(ir.OpBroadcast) && slices.Equal(ir.Pick(x.Shape, from), ir.Pick(shape, to)):
		axes := slices.Clone(x.Def.Attrs.(*ir.Broadcast).Axes)
		for i, axis := range axes {
			axes[i] = to[slices.Index(from, axis)]
		}
		return b.broadcast(x.Def.Args[0], shape, axes)
	}
	return nil
}

func (b *builder) mergeTranspose(x *ir.Value, perm []int) *ir.Value {
	switch {
	case slices.IsSorted(perm):
		return x
	case x.Is(ir.OpTranspose):
		return b.transpose(x.Def.Args[0], ir.Pick(permOf(x), perm))
	case x.Is(ir.OpBroadcast):
		return b.broadcast(x.Def.Args[0], ir.Pick(x.Shape, perm), ir.Pick(ir.Inverse(perm), x.Def.Attrs.(*ir.Broadcast).Axes))
	}
	return nil
}

// mergePadding lets a convolution do the zero padding that comes before it.
func (b *builder) mergePadding(in *ir.Instr) *ir.Value {
	x, conv := in.Args[0], *in.Attrs.(*ir.Conv)
	if !x.Is(ir.OpPad) {
		return nil
	}
	pad, last := x.Def.Attrs.(*ir.Pad), x.Rank()-1
	mayCrop := func(size int) bool { return !b.z.Proves(0, size) }
	bits, constant := ir.SplatBits(x.Def.Args[1])
	if !constant || bits != 0 || x.DType.Size() == 1 && x.DType.IsFloat() || // zero bits are not zero in f8E8M0FNU
		!allAre(0, pad.Interior, []int{pad.Low[0], pad.High[0], pad.Low[last], pad.High[last]}) ||
		!allAre(1, conv.InputDilation) || slices.ContainsFunc(slices.Concat(pad.Low, pad.High), mayCrop) {
		return nil
	}
	conv.Low, conv.High = slices.Clone(conv.Low), slices.Clone(conv.High)
	for axis := range conv.Low {
		conv.Low[axis] = b.z.Add(conv.Low[axis], pad.Low[axis+1])
		conv.High[axis] = b.z.Add(conv.High[axis], pad.High[axis+1])
	}
	return b.again(in, &conv, x.Def.Args[0], in.Args[1])
}

func permOf(transposed *ir.Value) []int { return transposed.Def.Attrs.(*ir.Transpose).Perm }

func allAre(value int, lists ...[]int) bool {
	return !slices.ContainsFunc(slices.Concat(lists...), func(n int) bool { return n != value })
}

// sliceOfConcat takes a slice from the one part that it lies in, unless that would have to be joined by itself.
func (b *builder) sliceOfConcat(in *ir.Instr) *ir.Value {
	joined, slice := in.Args[0].Def, *in.Attrs.(*ir.Slice)
	axis, offset := joined.Attrs.(*ir.OnAxis).Axis, 0
	for _, part := range joined.Args {
		isWithin := b.z.Proves(offset, slice.Start[axis]) && b.z.Proves(slice.Limit[axis], b.z.Add(offset, part.Shape[axis]))
		if isWithin && !part.Is(ir.OpConcat) {
			slice.Start, slice.Limit = slices.Clone(slice.Start), slices.Clone(slice.Limit)
			slice.Start[axis] = b.z.Sub(slice.Start[axis], offset)
			slice.Limit[axis] = b.z.Sub(slice.Limit[axis], offset)
			return b.again(in, &slice, part)
		}
		offset = b.z.Add(offset, part.Shape[axis])
	}
	return nil
}
