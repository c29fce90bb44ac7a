package lower

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// suitsOverlapAdd reports whether a transposed convolution is better done as a product and a sum of shifted
// parts. The primitive computes each phase of the stride apart, with a vector lane for each output channel. That
// wastes most lanes where there are few of those, as in an inverse STFT or the last layer of an image decoder.
func (v Convolution) suitsOverlapAdd(weight Array) bool {
	const fewOutputs, mostParts = 4, 16
	if v.Groups != 1 || !weight.IsStatic() || !weight.DType.IsFloat() || weight.Len() == 0 {
		return false
	}
	spatial := len(v.Stride)
	if weight.Rank() != 2+spatial || weight.Shape[1] > fewOutputs {
		return false
	}
	for i, stride := range v.Stride {
		hop := stride.Known()
		if hop < 2 || v.Dilation[i] != ir.Static(1) || weight.Shape[2+i]/hop > mostParts {
			return false
		}
	}
	return spatial > 0
}

// overlapAdd is Transposed without a bias. Each place of x gives a frame of the kernel's size, a stride after the last.
func (v Convolution) overlapAdd(x, weight Array, extra []ir.Size) Array {
	b, spatial := x.B, len(v.Stride)
	products := weight.Flatten(1, -1).Swap(0, 1).Matmul(x.Flatten(2, -1))
	frames := products.Reshape(slices.Concat(x.Sizes()[:1], weight.Sizes()[1:], x.Sizes()[2:])...)
	interleaved := []int{0, 1}
	for i, stride := range v.Stride {
		frames = frames.foldFrames(2+i, 2+spatial+i, stride.Known())
		interleaved = append(interleaved, 2+spatial+i, 2+i)
	}
	y := frames.Permute(interleaved...)
	for i, stride := range v.Stride {
		y = y.Flatten(2+i, 3+i)
		covered := b.AddSize(b.MulSize(b.SubSize(x.Dim(2+i), ir.Static(1)), stride), weight.Dim(2+i))
		end := b.SubSize(b.AddSize(covered, extra[i]), v.High[i])
		y = y.Pad(2+i, b.SubSize(ir.Static(0), v.Low[i]), b.SubSize(end, y.Dim(2+i)), 0)
	}
	return y
}

// foldFrames cuts each frame into parts of one hop, and adds those that fall on the same place.
func (x Array) foldFrames(within, places, hop int) Array {
	length := x.Shape[within]
	count := (length + hop - 1) / hop
	var sum Array
	for i := range count {
		width := min(hop, length-i*hop)
		part := x.Narrow(within, ir.Static(i*hop), ir.Static(width))
		part = part.Pad(within, ir.Static(0), ir.Static(hop-width), 0).Pad(places, ir.Static(i), ir.Static(count-1-i), 0)
		if i > 0 {
			part = sum.Add(part)
		}
		sum = part
	}
	return sum
}
