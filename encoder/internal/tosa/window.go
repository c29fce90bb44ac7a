package tosa

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// A window slides over the spatial axes of an input [N, spatial..., C].
// Its pad lists what comes before and after each axis in turn.
type window struct{ size, pad, stride, dilation []ir.Size }

// outputs checks a window against its input, and returns the number of its positions on each axis.
func (c *site) outputs(x array, w window) []ir.Size {
	c.atLeast(0, "pad", w.pad)
	c.atLeast(1, "stride", w.stride)
	c.atLeast(1, "dilation", w.dilation)
	counts := make([]ir.Size, len(w.size))
	for i, size := range w.size {
		span := c.AddSize(c.MulSize(c.SubSize(size, ir.Static(1)), w.dilation[i]), ir.Static(1))
		padded := c.AddSize(c.AddSize(x.Dim(1+i), w.pad[2*i]), w.pad[2*i+1])
		c.relate(padded, ir.GE, span, fmt.Sprintf("the kernel spans {1} on axis %d, where the padded input has only {0}", 1+i))
		travel := fmt.Sprintf("the padded input less the kernel on axis %d", 1+i)
		counts[i] = c.AddSize(c.steps(travel, c.SubSize(padded, span), w.stride[i]), ir.Static(1))
	}
	return counts
}

// steps returns how many strides make up a distance. Before TOSA 1.0, MLIR let some of the distance be left over.
func (c *site) steps(what string, distance, stride ir.Size) ir.Size {
	if c.legacy {
		return c.DivSize(distance, stride)
	}
	return c.divided(what, distance, stride)
}

// motion returns the window's steps over the spatial axes.
func (w window) motion() ir.Motion {
	m := ir.Motion{Strides: w.stride, WindowDilation: w.dilation}
	for pair := range slices.Chunk(w.pad, 2) {
		m.Low, m.High = append(m.Low, pair[0]), append(m.High, pair[1])
	}
	return m
}

func allZero(sizes []ir.Size) bool {
	return !slices.ContainsFunc(sizes, func(size ir.Size) bool { return size != ir.Static(0) })
}

// spatial extends a list over the spatial axes to all axes.
func spatial(sizes []ir.Size, others int) []ir.Size {
	return slices.Concat(ir.Statics(others), sizes, ir.Statics(others))
}

// padded returns x with the padding that a motion asks for, filled with a scalar.
func padded(x, fill array, m ir.Motion) array {
	if allZero(m.Low) && allZero(m.High) {
		return x
	}
	return lower.Of(x.B, x.B.Pad(x.Value, fill.Value, spatial(m.Low, 0), spatial(m.High, 0), nil))
}

// patches returns [N, outputs..., taps, C]: what the window covers at each of its positions, with zeros for padding.
func (c *site) patches(x array, w window) array {
	counts := c.outputs(x, w)
	x = padded(x, x.Like(0), w.motion())
	n := len(counts)
	for i, count := range slices.Backward(counts) {
		positions := lower.Range(c.Builder, count).Mul(w.stride[i]).Unsqueeze(1).Add(lower.Range(c.Builder, w.size[i]).Mul(w.dilation[i]))
		x = x.Take(1+i, positions)
	}
	perm := make([]int, 2*n+2)
	for i := range n {
		perm[1+i], perm[1+n+i] = 1+2*i, 2+2*i
	}
	perm[2*n+1] = 2*n + 1
	return x.Permute(perm...).Flatten(1+n, 2*n)
}
