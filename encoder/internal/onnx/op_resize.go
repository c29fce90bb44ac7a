package onnx

import (
	"math"
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var resizeOps = table{"Resize Upsample": resize}

// A resizing takes one axis to a new size. Coordinates are computed in f32, as ONNX Runtime computes them.
type resizing struct {
	*call
	axis             int
	old, size, scale term
	// from and to bound the region of interest, as fractions of the axis.
	from, to array
}

func resize(c *call) any {
	x := c.in(0)
	mode := c.choice("mode", "nearest", "linear", "bilinear", "cubic")
	if mode != "nearest" && x.DType != tensor.F64 {
		x = x.To(tensor.F32)
	}
	resizings := c.resizings(x)
	for _, r := range slices.Backward(resizings) {
		switch {
		case r.scale.Is(1) && r.size == r.old && r.coordinateMode() != "tf_crop_and_resize":
		case mode == "nearest":
			x = r.nearest(x)
		case c.flag("antialias"):
			x = r.antialiased(x, mode == "cubic")
		default:
			x = r.interpolated(x, mode == "cubic")
		}
	}
	for _, r := range resizings {
		if r.coordinateMode() == "tf_crop_and_resize" {
			at := r.sources()
			outside := at.Lt(0).Or(at.Gt(r.old.Sub(1).Size()))
			x = outside.Along(x, r.axis).Where(c.float("extrapolation_value", 0), x)
		}
	}
	if dtype := c.in(0).DType; dtype.IsInteger() && x.DType.IsFloat() {
		return x.Round().To(dtype)
	}
	return x.To(c.in(0).DType)
}

// listInput returns the terms of an input that may be left out or empty.
func (c *call) listInput(i int) []term {
	if !c.given(i) {
		return nil
	}
	return c.elements(c.in(i))
}

// resizings works out the size and the scale of each axis from whichever of the two is given.
func (c *call) resizings(x array) []resizing {
	scales, sizes := c.listInput(either(c.version < 11, 1, 2)), c.listInput(3)
	if c.has("scales") {
		scales = each(c.floats("scales"), func(scale float64) term { return c.sym.Float(tensor.F32, scale) })
	}
	axes := c.ints("axes")
	axes = c.axesOr(axes, x, either(len(axes) > 0, len(axes), x.Rank()))
	c.Need(len(sizes) == len(axes) || len(sizes) == 0 && len(scales) == len(axes),
		"expected %d scales or sizes, found %d and %d", len(axes), len(scales), len(sizes))
	list := make([]resizing, len(axes))
	for i, axis := range axes {
		r := resizing{call: c, axis: axis, old: c.dim(x, axis)}
		if len(sizes) > 0 {
			r.size = sizes[i].To(tensor.I64)
			r.scale = ratio(r.size, r.old)
		} else {
			r.scale = scales[i].To(tensor.F32)
			r.size = scaledSize(r.old, r.scale)
		}
		if r.coordinateMode() == "tf_crop_and_resize" {
			region := c.in(1).To(tensor.F32).Reshape(ir.Static(2 * len(axes)))
			r.from, r.to = region.At(0, i), region.At(0, len(axes)+i)
		}
		list[i] = r
	}
	policy := c.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	if policy != "stretch" && len(sizes) > 0 {
		scale := list[0].scale
		for _, r := range list {
			scale = either(policy == "not_larger", term.Min, term.Max)(scale, r.scale)
		}
		for i, r := range list {
			list[i].scale = scale
			list[i].size = r.old.To(tensor.F32).Mul(scale).Add(0.5).To(tensor.I64)
		}
	}
	return list
}

// ratio returns size / old in f32, as a constant if one is a multiple of the other.
func ratio(size, old term) term {
	if factor := size.Div(old); size.Rem(old).Is(0) && !factor.FromData() {
		return factor.To(tensor.F32)
	}
	return size.To(tensor.F32).Div(old.To(tensor.F32))
}

// wholeFactor returns a scale that is a known whole number, or 0.
func wholeFactor(scale term) int {
	if factor, known := scale.Float(); known && factor >= 1 && factor <= math.MaxInt32 && factor == math.Floor(factor) {
		return int(factor)
	}
	return 0
}

func scaledSize(old, scale term) term {
	if factor := wholeFactor(scale); factor > 0 {
		return old.Mul(factor)
	}
	return old.To(tensor.F32).Mul(scale).To(tensor.I64).Max(0)
}

func (r resizing) coordinateMode() string {
	if r.version < 11 {
		return "asymmetric"
	}
	return r.choice("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
		"align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize")
}

// sources returns the coordinate in the input of each element of the result.
func (r resizing) sources() array {
	at, scale := r.iota(tensor.F32, r.size), r.scale.Scalar()
	old, size := at.Like(r.old.Size()), at.Like(r.size.Size())
	centred := at.Add(0.5).Div(scale).Sub(0.5)
	switch r.coordinateMode() {
	case "asymmetric":
		return at.Div(scale)
	case "tf_half_pixel_for_nn":
		return at.Add(0.5).Div(scale)
	case "pytorch_half_pixel":
		return size.Gt(1).Where(centred, 0)
	case "half_pixel_symmetric":
		return centred.Add(old.Div(2).Mul(size.Div(scale.Mul(old)).From(1)))
	case "align_corners":
		return at.Mul(old.Sub(1)).Div(size.Sub(1).Max(1))
	case "tf_crop_and_resize":
		spread := r.from.Mul(old.Sub(1)).Add(at.Mul(r.to.Sub(r.from)).Mul(old.Sub(1)).Div(size.Sub(1)))
		return size.Gt(1).Where(spread, r.from.Add(r.to).Mul(0.5).Mul(old.Sub(1)))
	}
	return centred
}

func (r resizing) nearest(x array) array {
	rounding := r.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	if r.version < 11 {
		rounding = "floor"
	}
	centred := r.coordinateMode() == "half_pixel" || r.coordinateMode() == "pytorch_half_pixel"
	repeats := r.coordinateMode() == "asymmetric" && rounding == "floor" || centred && strings.HasPrefix(rounding, "round")
	if factor := wholeFactor(r.scale); factor > 0 && repeats && r.size == r.old.Mul(factor) {
		return x.Repeat(r.axis, ir.Static(factor))
	}
	at := r.sources()
	switch {
	case r.version < 11:
		at = r.scale.Scalar().Lt(1).Where(at.Ceil(), at.Floor())
	case rounding == "floor":
		at = at.Floor()
	case rounding == "ceil":
		at = at.Ceil()
	default:
		const slack = 1e-6 // so that the rounding of a scale such as 4/7 does not decide a tie
		middle := either(rounding == "round_prefer_floor", 0.5+slack, 0.5-slack)
		at = at.Floor().Add(at.Sub(at.Floor()).Gt(middle).To(at.DType))
	}
	return x.Take(r.axis, at.To(tensor.I64))
}

func (r resizing) inside(position array) array { return position.Ge(0).And(position.Lt(r.old.Size())) }

func (r resizing) interpolated(x array, cubic bool) array {
	at := r.sources().To(x.DType)
	if !cubic {
		return x.Interpolate(r.axis, lower.LinearTaps(at.Clamp(0, r.old.Sub(1).Size())))
	}
	taps := lower.CubicTaps(at, r.float("cubic_coeff_a", lower.SharpCubic))
	if r.flag("exclude_outside") {
		total := at.Like(0)
		for i, t := range taps {
			taps[i].Weight = r.inside(t.Position).Where(t.Weight, 0)
			total = total.Add(taps[i].Weight)
		}
		for i, t := range taps {
			taps[i].Weight = t.Weight.Div(total)
		}
	}
	return x.Interpolate(r.axis, taps)
}

// antialiased widens the filter when shrinking, so that every element of the input counts.
func (r resizing) antialiased(x array, cubic bool) array {
	narrowing := r.scale.Min(1)
	reach := r.sym.Float(tensor.F32, either(cubic, 2.0, 1.0)).Div(narrowing).Ceil().To(tensor.I64)
	at := r.sources().To(x.DType).Unsqueeze(1)
	positions := at.Floor().Add(r.iota(x.DType, reach.Mul(2)).Sub(reach.Sub(1).Size()))
	distance := positions.Sub(at).Mul(narrowing.Scalar().To(x.DType)).Abs()
	weights := distance.From(1).Max(0)
	if cubic {
		weights = lower.Cubic(distance, r.float("cubic_coeff_a", lower.SharpCubic))
	}
	if r.flag("exclude_outside") {
		weights = r.inside(positions).Where(weights, 0)
	}
	weights = weights.Div(weights.Sum(1).Across(weights, 1))
	neighbours := x.Take(r.axis, positions.To(tensor.I64))
	return neighbours.Mul(weights.Along(neighbours, r.axis, r.axis+1)).Sum(r.axis + 1)
}
