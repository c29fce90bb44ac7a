package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// splitTaps turns a convolution whose windows hold much padding, as the widely dilated ones of segmentation
// networks do, into a sum of one for each tap along an axis. Each takes only the outputs at which its tap meets the input.
func splitTaps(b *builder, in *ir.Instr) *ir.Value {
	// A sum must be long enough to pay for storing and adding its parts.
	const fewestInputs, mostTaps = 64, 7
	if in.Op != ir.OpConv || in.Results[0].DType != tensor.F32 {
		return nil
	}
	conv, x, w := in.Attrs.(*ir.Conv), in.Args[0], in.Args[1]
	if !w.IsStatic() || w.Shape[w.Rank()-2] < fewestInputs {
		return nil
	}
	for axis := range conv.Strides {
		a := tapAxis{
			in: x.Shape[axis+1], out: in.Results[0].Shape[axis+1],
			taps: w.Shape[axis], dilation: conv.WindowDilation[axis], low: conv.Low[axis],
		}
		isFixed := !slices.ContainsFunc([]int{a.in, a.out, a.dilation, a.low}, ir.IsSymbolic)
		isDense := conv.Strides[axis] == 1 && conv.InputDilation[axis] == 1
		if isFixed && isDense && a.taps <= mostTaps && a.isMuchPadded() {
			return b.sumOfTaps(in, axis, a)
		}
	}
	return nil
}

// A tapAxis is a spatial axis with a stride of 1. Tap k of output i meets the input at i + k*dilation - low.
type tapAxis struct{ in, out, taps, dilation, low int }

// reach returns the outputs at which a tap meets the input, and how far on from each it does.
func (a tapAxis) reach(tap int) (first, end, shift int) {
	shift = tap*a.dilation - a.low
	first = max(-shift, 0)
	return first, max(min(a.out, a.in-shift), first), shift
}

// isMuchPadded reports whether over a fifth of the products are with padding, but not all.
func (a tapAxis) isMuchPadded() bool {
	useful := 0.0
	for tap := range a.taps {
		first, end, _ := a.reach(tap)
		useful += float64(end - first)
	}
	return useful > 0 && useful < 0.8*float64(a.taps)*float64(a.out)
}

func (b *builder) sumOfTaps(in *ir.Instr, axis int, a tapAxis) (sum *ir.Value) {
	x, w := in.Args[0], in.Args[1]
	unpadded := *in.Attrs.(*ir.Conv)
	unpadded.Low, unpadded.High = slices.Clone(unpadded.Low), slices.Clone(unpadded.High)
	unpadded.Low[axis], unpadded.High[axis] = 0, 0
	for tap := range a.taps {
		first, end, shift := a.reach(tap)
		if first == end {
			continue
		}
		part := b.again(in, &unpadded, b.section(x, axis+1, first+shift, end+shift), b.section(w, axis, tap, tap+1))
		pad := &ir.Pad{Low: make([]int, x.Rank()), High: make([]int, x.Rank()), Interior: make([]int, x.Rank())}
		pad.Low[axis+1], pad.High[axis+1] = first, a.out-end
		part = b.emit(ir.OpPad, pad, part, b.number(tensor.F32, 0))
		if sum != nil {
			part = b.emit(ir.OpAdd, nil, sum, part)
		}
		sum = part
	}
	return sum
}
