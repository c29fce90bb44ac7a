package conv

import (
	"slices"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

// mostPhases bounds the kernels that one convolution becomes. Beyond it, a copy of the input holds the holes as zeros.
const mostPhases = 256

// phases splits a convolution of a dilated input, such as a transposed one.
// Outputs that are a period apart meet the input with the same taps, so they
// are a plain convolution with those taps alone.
func (c convolution) phases() []convolution {
	phases := []convolution{c}
	for i, a := range c.axes {
		period := a.spacing / strided.GCD(a.stride, a.spacing)
		if a.spacing == 1 || min(period, a.out) > mostPhases/len(phases) {
			continue
		}
		var split []convolution
		for _, whole := range phases {
			for first := range min(period, a.out) {
				split = append(split, whole.phase(i, first, period))
			}
		}
		phases = split
	}
	if len(phases) == 1 {
		return phases[0].undilated()
	}
	return phases
}

// undilated splits a convolution with a dilated window, if Winograd's algorithm then pays. Outputs that
// are a dilation apart meet only inputs that are as far apart, so they are a plain convolution of those.
func (c convolution) undilated() []convolution {
	whole, parts := []convolution{c}, []convolution{c}
	for i, a := range c.axes {
		if a.dilation == 1 {
			continue
		}
		if a.stride != 1 || a.spacing != 1 || a.dilation > min(a.out, a.in, mostPhases/len(parts)) {
			return whole
		}
		var split []convolution
		for _, part := range parts {
			for first := range a.dilation {
				split = append(split, part.everyDilation(i, first))
			}
		}
		parts = split
	}
	if len(parts) == 1 {
		return whole
	}
	// One side for all lets them share the transformed kernel.
	side := parts[len(parts)-1].winogradSide()
	if side == 0 || slices.ContainsFunc(parts, func(part convolution) bool { return part.winogradSide() != side }) {
		return whole
	}
	return parts
}

// everyDilation returns the convolution for the outputs first, first+dilation, ... along axis i.
func (c convolution) everyDilation(i, first int) convolution {
	a := c.axes[i]
	start := first - a.low
	skipped := (start%a.dilation + a.dilation) % a.dilation
	c.x.Offset += skipped * a.xStride
	c.axes = slices.Clone(c.axes)
	c.axes[i] = axis{
		in: every(a.dilation, skipped, a.in), taps: a.taps, out: every(a.dilation, first, a.out),
		stride: 1, dilation: 1, low: (skipped - start) / a.dilation, spacing: 1,
		xStride: a.xStride * a.dilation, wStride: a.wStride,
	}
	c.keepOutputs(i, first, a.dilation)
	return c
}

// phase returns the convolution for the outputs first, first+period, ... along axis i.
func (c convolution) phase(i, first, period int) convolution {
	a := c.axes[i]
	start, tapPeriod := first*a.stride-a.low, a.spacing/strided.GCD(a.dilation, a.spacing)
	tap := 0
	for tap < a.taps && (start+tap*a.dilation)%a.spacing != 0 {
		tap++
	}
	c.w.Offset += tap * a.wStride
	c.axes = slices.Clone(c.axes)
	c.axes[i] = axis{
		in: a.in, taps: every(tapPeriod, tap, a.taps), out: every(period, first, a.out),
		stride: a.stride / strided.GCD(a.stride, a.spacing), dilation: a.dilation / strided.GCD(a.dilation, a.spacing),
		low: -(start + tap*a.dilation) / a.spacing, spacing: 1,
		xStride: a.xStride, wStride: a.wStride * tapPeriod,
	}
	c.keepOutputs(i, first, period)
	return c
}

// keepOutputs restricts the epilogue to the outputs first, first+period, ... along axis i.
func (c *convolution) keepOutputs(i, first, period int) {
	shape := slices.Clone(c.epilogue.Shape)
	shape[i+1] = c.axes[i].out
	c.epilogue = reviewed(c.epilogue, shape, func(v *kernel.View) {
		v.Offset += first * v.Strides[i+1]
		v.Strides[i+1] *= period
	})
}

// every counts first, first+period, ... below end.
func every(period, first, end int) int {
	if period == 1 { // usual, and worth saving a division for
		return max(end-first, 0)
	}
	return max(end-first+period-1, 0) / period
}
