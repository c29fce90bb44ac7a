package ir

import (
	"slices"

	"github.com/amber/amber/tensor"
)

func constantRule(in check) []Type {
	a := in.Attrs.(*Constant)
	t := Type{a.DType, a.Shape}
	in.checkType(t)
	need(t.IsStatic(), "expected a static shape, found %s", t)
	need(a.Data != nil, "expected data")
	need(a.Data.Len() == t.ByteLen(), "expected %d bytes for %s, found %d", t.ByteLen(), t, a.Data.Len())
	return []Type{t}
}

func iotaRule(in check) []Type {
	a := in.Attrs.(*Iota)
	needAxes("axis", len(a.Shape), []int{a.Axis})
	needClass("a result", TensorOf(a.DType), numbers)
	return one(a.DType, a.Shape)
}

func dimRule(in check) []Type {
	needAxes("axis", in.Args[0].Rank(), []int{in.Attrs.(*OnAxis).Axis})
	return one(tensor.I64, nil)
}

func broadcastRule(in check) []Type {
	a, x := in.Attrs.(*Broadcast), in.Args[0]
	needLen("axes", a.Axes, x.Rank())
	needAxes("axes", len(a.Shape), a.Axes)
	for i, size := range x.Shape {
		target := a.Shape[a.Axes[i]]
		need(in.stretches(size, target), "axis %d of %s cannot be broadcast to size %d", i, x.Type, target)
	}
	return one(x.DType, a.Shape)
}

func reshapeRule(in check) []Type {
	x := in.Args[0]
	result := Type{x.DType, in.Attrs.(*Shaped).Shape}
	in.checkType(result)
	if from, to := in.count(x.Shape), in.count(result.Shape); !in.agree(from, to) {
		failf("%s has %d elements, but %s has %d", x.Type, from, result, to)
	}
	return []Type{result}
}

func transposeRule(in check) []Type {
	perm, x := in.Attrs.(*Transpose).Perm, in.Args[0]
	needLen("perm", perm, x.Rank())
	needAxes("perm", x.Rank(), perm)
	return one(x.DType, Pick(x.Shape, perm))
}

func reverseRule(in check) []Type {
	needAxes("axes", in.Args[0].Rank(), in.Attrs.(*OnAxes).Axes)
	return Types(in.Args)
}

func sliceRule(in check) []Type {
	a, x := in.Attrs.(*Slice), in.Args[0]
	in.needFits("start", a.Start, x.Shape)
	in.needFits("limit", a.Limit, x.Shape)
	needLen("stride", a.Stride, x.Rank())
	in.needAtLeast("a stride", 1, a.Stride...)
	shape := make([]int, x.Rank())
	for axis := range shape {
		start, limit, stride := a.Start[axis], a.Limit[axis], a.Stride[axis]
		shape[axis] = Dynamic
		if !anyDynamic(start, limit, stride) {
			need(in.atMost(start, limit), "start %d is past limit %d on axis %d", start, limit, axis)
			shape[axis] = in.div(in.add(in.sub(limit, start), stride, -1), stride)
		}
	}
	return one(x.DType, shape)
}

func padRule(in check) []Type {
	a, x := in.Attrs.(*Pad), in.Args[0]
	in.needType("a padding value", in.Args[1].Type, TensorOf(x.DType))
	needLen("low", a.Low, x.Rank())
	needLen("high", a.High, x.Rank())
	needLen("interior", a.Interior, x.Rank())
	in.needAtLeast("interior padding", 0, a.Interior...)
	shape := make([]int, x.Rank())
	for axis, size := range x.Shape {
		shape[axis] = Dynamic
		if !anyDynamic(size, a.Low[axis], a.High[axis], a.Interior[axis]) {
			shape[axis] = in.add(in.dilated(size, in.add(a.Interior[axis], 1)), a.Low[axis], a.High[axis])
		}
	}
	return one(x.DType, shape)
}

func concatRule(in check) []Type {
	axis, first := in.Attrs.(*OnAxis).Axis, in.Args[0]
	needAxes("axis", first.Rank(), []int{axis})
	result := Type{first.DType, slices.Clone(first.Shape)}
	total := 0
	for _, x := range in.Args {
		result.Shape[axis] = Dynamic
		in.needType("an operand", x.Type, result)
		result = result.Refined(x.Type)
		if anyDynamic(total, x.Shape[axis]) {
			total = Dynamic
		} else {
			total = in.mul(in.add(total, x.Shape[axis]), 1)
		}
	}
	result.Shape[axis] = total
	return []Type{result}
}

func dynamicSliceRule(in check) []Type {
	shape, x := in.Attrs.(*Shaped).Shape, in.Args[0]
	in.needStarts(in.Args[1:], x.Rank())
	in.needFits("the slice's size", shape, x.Shape)
	return one(x.DType, shape)
}

func dynamicUpdateSliceRule(in check) []Type {
	x, update := in.Args[0], in.Args[1]
	sharedElements(in.Args[:2], anyElements)
	in.needStarts(in.Args[2:], x.Rank())
	in.needFits("the update's size", update.Shape, x.Shape)
	return []Type{x.Type}
}

func (in check) needStarts(starts []*Value, rank int) {
	need(len(starts) == rank, "expected %d start indices, found %d", rank, len(starts))
	for _, start := range starts {
		needClass("a start index", start.Type, integers)
		in.needType("a start index", start.Type, TensorOf(start.DType))
	}
}

func repackRule(in check) []Type {
	x, to := in.Args[0], in.Attrs.(*Cast).To
	needClass("an operand", x.Type, anyElements)
	wide, narrow := max(x.DType.Bits(), to.Bits()), min(x.DType.Bits(), to.Bits())
	need(wide > narrow && wide%narrow == 0, "expected one width to be a multiple of the other, found %s and %s", x.DType, to)
	if to.Bits() == narrow {
		return one(to, slices.Concat(x.Shape, []int{wide / narrow}))
	}
	need(x.Rank() > 0 && in.agree(x.Shape[x.Rank()-1], wide/narrow), "expected a last axis of size %d, found %s", wide/narrow, x.Type)
	return one(to, x.Shape[:x.Rank()-1])
}
