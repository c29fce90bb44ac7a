package aten

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The operators of torchvision.
var visionOps = table{
	"nms":           suppressNonMaxima,
	"roi_align":     func(c *call) any { return c.regions(false).align(c.flag("aligned")) },
	"ps_roi_align":  func(c *call) any { return c.regions(true).align(true) },
	"roi_pool":      func(c *call) any { return c.regions(false).pool(ir.OpMax) },
	"ps_roi_pool":   func(c *call) any { return c.regions(true).pool(ir.OpAdd) },
	"deform_conv2d": deformedConvolution,
}

// suppressNonMaxima keeps the best box that is left, and drops those that overlap it too much, until none is left.
func suppressNonMaxima(c *call) any {
	c.needRank(c.self(), 2)
	c.waiveAssumedMinimum()
	_, order := c.tensor("scores").Sort(0, true)
	n := order.Dim(0)
	// A box of no area stands at the end, so that there is always a next one.
	boxes := c.inexact().Take(0, order).Pad(0, zero, one, 0)
	left, top, right, bottom := boxes.At(1, 0), boxes.At(1, 1), boxes.At(1, 2), boxes.At(1, 3)
	areas, ranks := right.Sub(left).Mul(bottom.Sub(top)), left.Positions(0)
	state := lower.While([]array{integer(c.Builder, 0), ranks.Lt(n)},
		func(state []array) array { return state[0].Lt(n) },
		func(state []array) []array {
			best, alive := state[0], state[1]
			overlap := func(low, high array) array {
				return high.Min(high.Take(0, best)).Sub(low.Max(low.Take(0, best))).Max(0)
			}
			shared := overlap(left, right).Mul(overlap(top, bottom))
			ratio := shared.Div(areas.Take(0, best).Add(areas).Sub(shared))
			later := ranks.Gt(best)
			alive = alive.And(later.And(ratio.To(tensor.F64).Gt(c.float("iou_threshold"))).Not())
			return []array{alive.And(later).Where(ranks, n).Reduce(ir.OpMin, 0), alive}
		})

	return order.Take(0, state[1].Selected())
}

// waiveAssumedMinimum drops the claim that torchvision makes during export, that nms keeps at least two boxes.
func (c *call) waiveAssumedMinimum() {
	if meta := c.resultMeta(0); meta != nil && len(meta.Sizes) == 1 && meta.Sizes[0].Expr != nil {
		c.waived = append(c.waived, fmt.Sprintf("expression %s >= %d on", c.parse(meta.Sizes[0].Expr.Text), assumedMinimum))
	}
}

// regions are boxes in images, each cut into a grid of bins. Their arrays broadcast to [box, row, column].
type regions struct {
	*call
	// image and leading are as in a sampler.
	image   array
	leading []array
	// The rest have an entry for the height and one for the width.
	start, end [2]array
	bins       [2]ir.Size
	bin        [2]array
}

// regions reads the boxes. If they are position-sensitive, each bin has channels of its own.
func (c *call) regions(sensitive bool) regions {
	x, boxes := c.pair(floats)
	c.needRank(x, 4)
	c.needRank(boxes, 2)
	column := func(i int) array { return boxes.At(1, i).Unsqueeze(1, 2) }
	r := regions{call: c, bins: [2]ir.Size{c.size("pooled_height"), c.size("pooled_width")}}
	r.bin = [2]array{c.count(r.bins[0]).Unsqueeze(1), c.count(r.bins[1])}
	for i := range 2 {
		r.start[i] = column(2 - i).Mul(c.float("spatial_scale"))
		r.end[i] = column(4 - i).Mul(c.float("spatial_scale"))
	}
	r.leading = []array{column(0).To(tensor.I64).Checked(x.Dim(0))}
	if sensitive {
		x = x.Unflatten(1, c.DivSize(x.Dim(1), c.MulSize(r.bins[:]...)), r.bins[0], r.bins[1])
		r.leading = append(r.leading, r.bin[:]...)
	}
	r.image = x.Move(1, -1)
	return r
}

// over reduces the terms for each point of a grid that is as large as any of the counts. It takes one point
// at a time, since boxes may be as large as the image. The result is [box, row, column, channel].
func (r regions) over(counts [2]array, op ir.Op, term func(point [2]array) array) array {
	most := func(i int) ir.Size { return r.SizeOf(counts[i].ReduceAll(ir.OpMax).Max(0).Value) }
	rows, columns := most(0), most(1)
	initial := r.image.Identity(op).Expand(r.leading[0].Dim(0), r.bins[0], r.bins[1], r.image.Dim(-1))
	return lower.Repeat(r.Builder, r.MulSize(rows, columns), []array{initial}, func(i array, state []array) []array {
		point := [2]array{i.Div(columns), i.Rem(columns)}
		counted := point[0].Lt(counts[0]).And(point[1].Lt(counts[1])).Unsqueeze(-1)
		return []array{counted.Where(state[0].Binary(op, term(point)), state[0])}
	})[0]
}

// extent returns the image's height or width.
func (r regions) extent(i int) ir.Size { return r.image.Dim(len(r.leading) + i) }

// align averages a grid of bilinear samples in each bin.
func (r regions) align(centered bool) array {
	var sizes, counts [2]array
	for i := range 2 {
		size := r.end[i].Sub(r.start[i])
		if centered {
			r.start[i] = r.start[i].Sub(0.5)
		} else {
			size = size.Max(1)
		}
		sizes[i] = size.Div(r.bins[i])
		counts[i] = integer(r.Builder, r.size("sampling_ratio"))
		if r.int("sampling_ratio") <= 0 {
			r.require(sizes[i].Lt(1<<24), "a box is too large, or NaN")
			counts[i] = sizes[i].Ceil().To(tensor.I64)
		}
	}
	sums := r.over(counts, ir.OpAdd, func(point [2]array) array {
		s := lower.Sampler{Image: r.image, Leading: r.leading}
		for i, size := range sizes {
			inBin := point[i].To(size.DType).Add(0.5).Mul(size).Div(counts[i].To(size.DType))
			at := r.start[i].Add(r.bin[i].To(size.DType).Mul(size)).Add(inBin)
			outside := at.Lt(-1).Or(at.Gt(r.extent(i)))
			s.Taps = append(s.Taps, lower.LinearTaps(outside.Where(-2, at.Clamp(0, r.SubSize(r.extent(i), one)))))
		}
		return s.Read()
	})
	return sums.Div(counts[0].Mul(counts[1]).Max(1).To(sums.DType).Unsqueeze(-1)).Move(-1, 1)
}

// pool gives the greatest or the mean of the pixels in each bin, or 0 if there are none. The first counts a box's last pixel in.
func (r regions) pool(op ir.Op) array {
	last := either(op == ir.OpMax, 1, 0)
	var first, counts [2]array
	for i := range 2 {
		start := r.start[i].Unary(ir.OpRoundAway)
		size := r.end[i].Unary(ir.OpRoundAway).Sub(start).Add(last).Max(1).Div(r.bins[i])
		edge := func(offset array) array {
			return offset.Add(start).To(tensor.I64).Clamp(0, r.AddSize(r.extent(i), ir.Static(last-1)))
		}
		bin := r.bin[i].To(size.DType)
		first[i] = edge(bin.Mul(size).Floor())
		counts[i] = edge(bin.Add(1).Mul(size).Ceil()).Sub(first[i])
	}
	pooled := r.over(counts, op, func(point [2]array) array {
		positions := append(slices.Clone(r.leading), first[0].Add(point[0]), first[1].Add(point[1]))
		return r.image.Gather(lower.Index{Axes: ir.Axes(len(positions)), Positions: positions})
	})
	area := counts[0].Mul(counts[1]).To(pooled.DType).Unsqueeze(-1)
	if op == ir.OpAdd {
		pooled = pooled.Div(area)
	}
	return area.Gt(0).Where(pooled, 0).Move(-1, 1)
}

// deformedConvolution samples the image at each place of each window, moved by its offset, and multiplies by the weight.
func deformedConvolution(c *call) any {
	x, weight, offsets := c.inexact(), c.wide("weight"), c.wide("offset")
	for _, operand := range []array{x, weight, offsets} {
		c.needRank(operand, 4)
	}
	groups, offsetGroups := c.size("groups"), c.size("offset_groups")
	inGroups := func(y array, axis int, count ir.Size) array {
		return y.Unflatten(axis, count, c.DivSize(y.Dim(axis), count))
	}
	// Samples are [batch, offset group, kernel row, kernel column, row, column].
	offsets = offsets.Unflatten(1, offsetGroups, weight.Dim(2), weight.Dim(3), two)
	places := offsets.At(4, 0)
	s := lower.Sampler{Image: inGroups(x, 1, offsetGroups).Move(2, -1), Leading: []array{places.Positions(0), places.Positions(1)}}
	for i, suffix := range []string{"_h", "_w"} {
		start := places.Positions(4 + i).Mul(c.size("stride" + suffix)).Sub(c.size("pad" + suffix))
		regular := start.Add(places.Positions(2 + i).Mul(c.size("dilation" + suffix)))
		s.Taps = append(s.Taps, lower.LinearTaps(regular.To(x.DType).Add(offsets.At(4, i))))
	}
	samples := s.Read()
	if c.flag("use_mask") {
		samples = samples.Mul(c.like(x, "mask").Reshape(places.Sizes()...).Unsqueeze(-1))
	}
	samples = inGroups(samples.Move(1, -2).Flatten(-2, -1), -1, groups)
	y := lower.Einsum("nijhwgc,gocij->ngohw", samples, inGroups(weight, 0, groups)).Flatten(1, 2)
	return y.Affine(array{}, c.tensor("bias").Along(y, 1))
}
