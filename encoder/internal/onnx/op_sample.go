package onnx

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var samplingOps = table{
	"GridSample": sampleGrid,
	"AffineGrid": func(c *call) any {
		theta, sizes := c.ranked(0, 3), c.integers(c.in(1))
		c.Need(len(sizes) == 4 || len(sizes) == 5, "expected 4 or 5 sizes, found %d", len(sizes))
		grid := lower.Grid{AlignCorners: c.flag("align_corners")}
		points := grid.Homogeneous(theta.Wide(), symbolic.Sizes(sizes[2:]))
		return lower.Einsum("...k,nck->n...c", points, theta.Wide()).To(theta.DType)
	},
	"RoiAlign":   alignRegions,
	"MaxRoiPool": poolRegions,
}

func sampleGrid(c *call) any {
	interpolations := map[string]lower.Interpolation{
		"nearest": lower.NearestInterpolation, "cubic": lower.CubicInterpolation, "bicubic": lower.CubicInterpolation,
	}
	paddings := map[string]lower.Padding{"border": lower.BorderPadding, "reflection": lower.ReflectionPadding}
	grid := lower.Grid{
		Interpolation: interpolations[c.choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic")],
		Padding:       paddings[c.choice("padding_mode", "zeros", "border", "reflection")],
		AlignCorners:  c.flag("align_corners"),
	}
	x := inexact(c.ranked(0, 3, 4, 5, 6))
	return grid.Sampler(x, c.ranked(1, x.Rank()).To(x.DType)).Read().Move(-1, 1).To(c.in(0).DType)
}

// A regionAxis divides each region into bins along one axis of the image. The arrays are [regions, rows, columns].
type regionAxis struct {
	// start and width are those of each bin, which has samples evenly within it.
	start, width, samples array
	size                  ir.Size
}

// taps returns the neighbours of sample i of each bin, and whether the bin has that many samples.
func (a regionAxis) taps(i array) ([]lower.Tap, array) {
	i = i.To(a.start.DType)
	at := a.start.Add(i.Add(0.5).Mul(a.width).Div(a.samples))
	near := at.Ge(-1).And(at.Le(a.size))
	taps := lower.LinearTaps(at.Clamp(0, at.Like(a.size).Sub(1)))
	for k, t := range taps {
		taps[k].Weight = near.Where(t.Weight, 0)
	}
	return taps, a.samples.Gt(i)
}

// alignRegions loops over the samples of a bin, taking all bins at once. Their number may differ between regions.
func alignRegions(c *call) any {
	x, boxes := c.ranked(0, 4).Wide(), c.ranked(1, 2).Wide()
	bins := []int{c.positive("output_height", 1), c.positive("output_width", 1)}
	grid := c.full(x.Like(0), c.dim(boxes, 0), c.number(bins[0]), c.number(bins[1]))
	images := c.ranked(2, 1).Checked(x.Dim(0)).To(tensor.I64).Along(grid, 0)
	centred := c.version >= 16 &&
		c.choice("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel"
	corners := boxes.Mul(c.float("spatial_scale", 1)).Sub(either(centred, 0.5, 0))

	var axes [2]regionAxis
	var most [2]array
	for i := range axes {
		start := corners.At(1, 1-i).Along(grid, 0) // a box has x before y
		extent := corners.At(1, 3-i).Along(grid, 0).Sub(start)
		if !centred {
			extent = extent.Max(1)
		}
		width := extent.Div(bins[i])
		samples := width.Ceil().Max(0)
		if ratio := c.int("sampling_ratio", 0); ratio > 0 {
			samples = width.Filled(ratio)
		}
		axes[i] = regionAxis{start.Add(grid.Positions(1 + i).To(x.DType).Mul(width)), width, samples, x.Dim(2 + i)}
		most[i] = samples.ReduceAll(ir.OpMax).Max(0).To(tensor.I64)
	}

	op := either(c.choice("mode", "avg", "max") == "avg", ir.OpAdd, ir.OpMax)
	initial := c.full(x.Identity(op), append(c.dims(grid), c.dim(x, 1))...)
	total := c.repeat(c.SizeOf(most[0].Mul(most[1]).Value), []array{initial}, func(i array, state []array) []array {
		rows, hasRow := axes[0].taps(i.Div(most[1]))
		columns, hasColumn := axes[1].taps(i.Rem(most[1]))
		next := state[0]
		for _, row := range rows { // the maximum is over the weighted neighbours, not over their sums
			for _, column := range columns {
				taps := [][]lower.Tap{{row}, {column}}
				neighbour := lower.Sampler{Image: x.Move(1, -1), Leading: []array{images}, Taps: taps}.Read()
				next = next.Binary(op, neighbour)
			}
		}
		return []array{hasRow.And(hasColumn).Unsqueeze(-1).Where(next, state[0])}
	})[0]
	count := axes[0].samples.Mul(axes[1].samples).Unsqueeze(-1)
	if op == ir.OpAdd {
		total = total.Div(count)
	}
	return count.Gt(0).Where(total, 0).Move(-1, 1).To(c.in(0).DType)
}

// poolRegions loops over the elements of the largest bin, taking all bins at once. A smaller one repeats its last element.
func poolRegions(c *call) any {
	x, regions := c.ranked(0, 4).Wide(), c.ranked(1, 2).Wide()
	c.attribute("pooled_shape")
	bins := c.perAxis("pooled_shape", 2, 1)
	grid := c.full(x.Like(0), c.dim(regions, 0), c.number(bins[0]), c.number(bins[1]))
	images := regions.At(1, 0).To(tensor.I64).Checked(x.Dim(0)).Along(grid, 0)
	corners := regions.Mul(c.float("spatial_scale", 1)).Unary(ir.OpRoundAway)

	var first, end, most [2]array
	for i, count := range bins {
		start := corners.At(1, 2-i).Along(grid, 0) // a box has x before y
		width := corners.At(1, 4-i).Along(grid, 0).Sub(start).Add(1).Max(1).Div(count)
		bin := grid.Positions(1 + i).To(x.DType)
		inImage := func(offset array) array { return start.Add(offset).To(tensor.I64).Max(0).Min(x.Dim(2 + i)) }
		first[i] = inImage(bin.Mul(width).Floor())
		end[i] = inImage(bin.Add(1).Mul(width).Ceil())
		most[i] = end[i].Sub(first[i]).ReduceAll(ir.OpMax).Max(0)
	}

	initial := c.full(x.Identity(ir.OpMax), append(c.dims(grid), c.dim(x, 1))...)
	greatest := c.repeat(c.SizeOf(most[0].Mul(most[1]).Value), []array{initial}, func(i array, state []array) []array {
		row := first[0].Add(i.Div(most[1])).Min(end[0].Sub(1))
		column := first[1].Add(i.Rem(most[1])).Min(end[1].Sub(1))
		pixels := x.Move(1, -1).Gather(lower.Index{Axes: ir.Axes(3), Positions: []array{images, row, column}})
		return []array{state[0].Max(pixels)}
	})[0]
	filled := first[0].Lt(end[0]).And(first[1].Lt(end[1]))
	return filled.Unsqueeze(-1).Where(greatest, 0).Move(-1, 1).To(c.in(0).DType)
}
