package lower

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Convolution has channels first, in the input [batch, inputs, spatial...] and in the weight,
// which is [outputs, inputs / groups, spatial...], or [inputs, outputs / groups, spatial...] if transposed.
type Convolution struct {
	Stride, Low, High, Dilation []ir.Size
	Groups                      int
}

// Forward convolves x and adds the optional bias.
func (v Convolution) Forward(x, weight, bias Array) Array {
	return Correlate(x, weight, bias,
		ir.Motion{Strides: v.Stride, Low: v.Low, High: v.High, WindowDilation: v.Dilation}, v.Groups)
}

// Transposed is the transposed convolution, with extra elements at the end of each axis.
func (v Convolution) Transposed(x, weight, bias Array, extra []ir.Size) Array {
	if v.suitsOverlapAdd(weight) {
		y := v.overlapAdd(x.Wide(), weight.Wide(), extra)
		return y.Affine(Array{}, bias.Along(y, 1)).To(x.DType)
	}
	b := x.B
	m := ir.Motion{InputDilation: v.Stride, WindowDilation: v.Dilation}
	for i := range v.Stride {
		full := b.MulSize(b.SubSize(weight.Dim(2+i), ir.Static(1)), v.Dilation[i])
		m.Low = append(m.Low, b.SubSize(full, v.Low[i]))
		m.High = append(m.High, b.AddSize(b.SubSize(full, v.High[i]), extra[i]))
	}
	weight = v.InGroups(weight, 0).Swap(1, 2).Flatten(0, 1)
	return Correlate(x, weight.Flip(weight.LastAxes(len(v.Stride))...), bias, m, v.Groups)
}

// InGroups splits an axis of channels into the groups and the channels of each.
func (v Convolution) InGroups(x Array, axis int) Array {
	groups := ir.Static(v.Groups)
	return x.Unflatten(axis, groups, x.B.DivSize(x.Dim(axis), groups))
}

// Correlate emits the channels-last primitive between transposes, which the planner cancels along a chain.
// Floats keep their type. Integers narrower than i32 give their sums in i32.
func Correlate(x, weight, bias Array, m ir.Motion, groups int) Array {
	sums, result := x.DType, x.DType
	switch {
	case scalar.Narrow(x.DType) != nil:
		sums = tensor.F32
	case x.DType.IsInteger() && x.DType.Bits() < 32:
		sums, result = tensor.I32, tensor.I32
	}
	kernel := weight.Permute(append(ir.Axes(weight.Rank())[2:], 1, 0)...)
	y := x.of(x.B.Conv(x.Move(1, -1).Value, kernel.Value, m, groups, sums))
	return y.Affine(Array{}, bias).To(result).Move(-1, 1)
}
