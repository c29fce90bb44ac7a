package aten

import (
	"math"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var resizeOps = table{
	"upsample_nearest1d upsample_nearest2d upsample_nearest3d":                      resizing(nearest(0)),
	"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d": resizing(nearest(0.5)),
	"upsample_linear1d upsample_bilinear2d upsample_trilinear3d":                    resizing(linearStencil),

	"upsample_bicubic2d":      resizing(cubicStencil),
	"_upsample_bilinear2d_aa": resizing(antialiased(2, triangleFilter)),
	"_upsample_bicubic2d_aa":  resizing(antialiased(4, keysFilter)),
	"_upsample_lanczos2d_aa":  resizing(antialiased(6, lanczosFilter)),

	"upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward":                      resizingBackward(nearest(0)),
	"_upsample_nearest_exact1d_backward _upsample_nearest_exact2d_backward _upsample_nearest_exact3d_backward": resizingBackward(nearest(0.5)),
	"upsample_linear1d_backward upsample_bilinear2d_backward upsample_trilinear3d_backward":                    resizingBackward(linearStencil),

	"upsample_bicubic2d_backward":      resizingBackward(cubicStencil),
	"_upsample_bilinear2d_aa_backward": resizingBackward(antialiased(2, triangleFilter)),
	"_upsample_bicubic2d_aa_backward":  resizingBackward(antialiased(4, keysFilter)),
	"_upsample_lanczos2d_aa_backward":  resizingBackward(antialiased(6, lanczosFilter)),
}

// An axisResize takes one axis of an image from one size to another.
type axisResize struct {
	*call
	axis     int
	from, to ir.Size
	// factor is the scale that the caller gave, or 0.
	factor float64
	// float is the type in which PyTorch finds positions and weights.
	float tensor.DType
	// byPixel is 1 where PyTorch uses its kernel for small or channels-last images, and else 0.
	byPixel ir.Size
}

// axisResizes returns the steps from an image with the given sizes, in PyTorch's order: width first.
func (c *call) axisResizes(sizes []ir.Size) []axisResize {
	c.Need(len(sizes) >= 3 && len(sizes) <= 5, "expected 3 to 5 axes, found %d", len(sizes))
	c.needAtMost(one, sizes[1], "cannot resize an image without channels")
	n := len(sizes) - 2
	factors := c.list("scale_factors")
	if len(factors) == 0 {
		factors = []value{c.arg("scales_d"), c.arg("scales_h"), c.arg("scales_w", "scales")}[3-n:]
	}
	c.Need(len(factors) == n, "scale_factors: expected %d, found %d", n, len(factors))
	var steps []axisResize
	for i, factor := range slices.Backward(factors) {
		r := axisResize{call: c, axis: 2 + i, from: sizes[2+i], float: promote(tensor.F32, c.dtype()), byPixel: one}
		if c.dtype().IsInteger() {
			r.float = tensor.F64
		}
		if factor != nil {
			r.factor = c.floatOf(factor)
		}
		switch recorded := c.result(0); {
		case c.has("output_size"):
			r.to = c.perAxis("output_size", n)[i]
		case recorded.Rank() == len(sizes) && recorded.Shape[r.axis] != ir.Dynamic:
			r.to = ir.Static(recorded.Shape[r.axis])
		default:
			r.to = c.SizeOf(integer(c.Builder, r.from).To(tensor.F64).Mul(r.factor).To(tensor.I64).Value)
		}
		c.needAtMost(one, c.MinSize(r.from, r.to), "cannot resize from or to a size of 0")
		steps = append(steps, r)
	}
	return steps
}

func resizing(stencilOf func(axisResize) stencil) lowering {
	return func(c *call) any {
		x := c.self()
		steps := c.axisResizes(x.Sizes())
		if x.DType.IsFloat() && strings.HasSuffix(c.operator.base, "_aa") {
			slices.Reverse(steps) // it usually shrinks, and the height is the cheaper axis
		}
		for _, r := range steps {
			if strings.Contains(c.operator.base, "nearest") {
				r.byPixel = c.resizesByPixel(steps)
			}
			x = stencilOf(r).apply(x, r.axis)
		}
		return x
	}
}

// resizesByPixel makes PyTorch's choice of kernel, which matters since the two pick different pixels.
func (c *call) resizesByPixel(steps []axisResize) ir.Size {
	const manyChannels, smallOutline = 4, 128
	if len(steps) == 1 {
		return zero
	}
	atLeast := func(x, y ir.Size) ir.Size { return c.SubSize(one, differs(c.Builder, c.MinSize(x, y), y)) }
	l := c.alias(0).layout()
	chosen := c.MulSize(l.isDense(channelsLastOrder(len(l.sizes))), atLeast(l.sizes[1], ir.Static(manyChannels)))
	if len(steps) == 2 {
		chosen = c.MaxSize(chosen, atLeast(ir.Static(smallOutline), c.AddSize(steps[0].to, steps[1].to)))
	}
	return chosen
}

func resizingBackward(stencilOf func(axisResize) stencil) lowering {
	return func(c *call) any {
		gradient := c.inexact()
		for _, r := range c.axisResizes(c.sizes("input_size")) {
			gradient = stencilOf(r).transposed(gradient, r.axis, r.from)
		}
		return gradient
	}
}

// step returns the distance in the source between two elements of the result.
func (r axisResize) step() array {
	from := lower.Scalar(r.Builder, r.float, r.from)
	switch {
	case r.flag("align_corners"):
		gaps := from.Like(r.SubSize(r.to, one))
		return gaps.Gt(0).Where(from.Sub(1).Div(gaps), 0)
	case r.factor > 0:
		return from.Like(1 / r.factor)
	}
	return from.Div(r.to)
}

// elements returns the positions in the result, as a column.
func (r axisResize) elements() array { return r.count(r.to).Unsqueeze(1) }

// centers returns, as a column, the coordinate in the source of each element of the result.
func (r axisResize) centers() array {
	i := r.elements().To(r.float)
	if r.flag("align_corners") {
		return i.Mul(r.step())
	}
	return i.Add(0.5).Mul(r.step()).Sub(0.5)
}

// copyingIfUnchanged makes a stencil copy an axis that keeps its size, whatever the factor says.
func (r axisResize) copyingIfUnchanged(s stencil) stencil {
	switch changed := differs(r.Builder, r.from, r.to); changed {
	case zero:
		return stencil{positions: r.elements(), repeats: 1}
	case one:
		return s
	default:
		resized, first := integer(r.Builder, changed).Ne(0), s.positions.Positions(1).Eq(0)
		if !s.inside.Present() {
			s.inside = first.Filled(1)
		}
		return stencil{
			positions: resized.Where(s.positions, r.elements()),
			weights:   resized.Where(s.weights, first.To(s.weights.DType)),
			inside:    resized.Where(s.inside, first),
		}
	}
}

// nearest finds each source in f32, where 41 * (2 / 82) is just below 1.
func nearest(offset float64) func(axisResize) stencil {
	return func(r axisResize) stencil {
		byPixel := integer(r.Builder, r.byPixel).Ne(0)
		single := r
		single.float = tensor.F32
		step := single.step().To(tensor.F64)
		if r.dtype() == tensor.F64 {
			step = byPixel.Where(step, r.step())
		}
		if offset == 0 {
			ratio := step.Like(r.from).Div(r.to)
			step = byPixel.And(ratio.Eq(1).Or(ratio.Eq(0.5))).Where(ratio, step)
		}
		at := r.elements().To(tensor.F64).Add(offset).Mul(step)
		if offset != 0 && r.dtype() != tensor.F64 { // the other kernel rounds the pixel's edge, and then finds its center
			at = byPixel.Where(at, at.Sub(offset).To(tensor.F32).To(tensor.F64).Add(offset))
		}
		positions := at.To(tensor.F32).To(tensor.I64)
		return stencil{positions: positions.Min(r.SubSize(r.from, one)), repeats: r.wholeFactor(offset)}
	}
}

// wholeFactor returns how often each element repeats, or 0 unless it is known that rounding cannot change that.
func (r axisResize) wholeFactor(offset float64) int {
	const exactInF32 = 1 << 21
	from, to := r.from.Known(), r.to.Known()
	if from <= 0 || to <= 0 || to%from != 0 || to > exactInF32 {
		return 0
	}
	factor := to / from
	fallsShort := offset == 0 && float64(1/float32(factor))*float64(factor) < 1
	if fallsShort || r.factor != 0 && r.factor != float64(factor) {
		return 0
	}
	return factor
}

// neighbours returns the stencil of count taps around each coordinate. Those beyond the edge read the edge.
func (r axisResize) neighbours(at array, count int, filter func(distance array) array) stencil {
	last := r.SubSize(r.from, one)
	below := at.Floor().Min(last)
	offsets := r.count(ir.Static(count)).Sub(count/2 - 1)
	distances := offsets.To(at.DType).Sub(at.Sub(below).Clamp(0, 1)).Abs()
	return stencil{positions: below.To(tensor.I64).Add(offsets).Clamp(0, last), weights: filter(distances)}
}

func linearStencil(r axisResize) stencil {
	return r.copyingIfUnchanged(r.neighbours(r.centers().Max(0), 2, triangleFilter))
}

func cubicStencil(r axisResize) stencil {
	s := r.neighbours(r.centers(), 4, func(d array) array { return lower.Cubic(d, lower.SharpCubic) })
	if r.dtype().IsInteger() {
		return r.copyingIfUnchanged(s)
	}
	return s
}

// antialiased widens a filter of the given width by the step when shrinking, and normalizes it over what lies inside.
func antialiased(width int, filter func(distance array) array) func(axisResize) stencil {
	return func(r axisResize) stencil {
		stretch := r.step().Max(1)
		centers, radius := r.elements().To(r.float).Add(0.5).Mul(r.step()), stretch.Mul(float64(width)/2)
		first := centers.Sub(radius).Add(0.5).To(tensor.I64).Max(0)
		end := centers.Add(radius).Add(0.5).To(tensor.I64).Min(r.from)
		positions := first.Add(r.count(r.widestWindow(width)))
		inside := positions.Lt(end)
		weights := inside.Where(filter(positions.To(r.float).Sub(centers).Add(0.5).Div(stretch).Abs()), 0)
		total := weights.Sum(1).Unsqueeze(1)
		weights = weights.Div(total.Eq(0).Where(1, total))
		return r.copyingIfUnchanged(stencil{positions: positions.Min(r.SubSize(r.from, one)), weights: weights, inside: inside})
	}
}

// widestWindow returns how many elements a filter of that width can cover.
func (r axisResize) widestWindow(width int) ir.Size {
	covered := r.DivSize(r.MulSize(ir.Static(width), r.from), r.to)
	switch {
	case r.flag("align_corners"):
		covered = r.DivSize(r.MulSize(ir.Static(width), r.from), r.MaxSize(r.SubSize(r.to, one), one))
	case r.factor > 0:
		covered = limited(int64(min(float64(width)/r.factor, math.MaxInt32)))
	}
	return r.MinSize(r.AddSize(r.MaxSize(covered, ir.Static(width)), one), r.from)
}

func triangleFilter(d array) array { return d.From(1).Max(0) }
func keysFilter(d array) array     { return lower.Cubic(d, -0.5) }
func lanczosFilter(d array) array  { return d.Lt(3).Where(sinc(d).Mul(sinc(d.Div(3))), 0) }
