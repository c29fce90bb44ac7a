package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// These operators read an image between its pixels.
var sampleOps = table{
	"grid_sampler grid_sampler_2d grid_sampler_3d": func(c *call) any {
		x, grid := c.pair(floats)
		return c.gridSampler(x, grid).read().Move(-1, 1)
	},
	"grid_sampler_2d_backward grid_sampler_3d_backward": gridSampleBackward,

	"affine_grid_generator": func(c *call) any {
		theta := c.inexact()
		return lower.Einsum("...k,nck->n...c", c.homogeneousGrid(theta), theta)
	},
	"affine_grid_generator_backward": func(c *call) any {
		gradient := c.inexact()
		return lower.Einsum("...k,n...c->nck", c.homogeneousGrid(gradient), gradient)
	},
}

// A tap is one neighbour of each sample on one axis. Its slope is the derivative of its weight by the coordinate.
type tap struct{ position, weight, slope array }

func linearTaps(at array) []tap {
	below := at.Floor()
	t := at.Sub(below)
	return []tap{{below, t.From(1), at.Like(-1)}, {below.Add(1), t, at.Like(1)}}
}

func cubicTaps(at array) []tap {
	const a = sharpCubic
	var taps []tap
	for offset := -1; offset <= 2; offset++ {
		position := at.Floor().Add(offset)
		d := at.Sub(position).Abs()
		slope := d.Mul(3 * a).Sub(10 * a).Mul(d).Add(8 * a)
		if offset == 0 || offset == 1 {
			slope = d.Mul(3 * (a + 2)).Sub(2 * (a + 3)).Mul(d)
		}
		taps = append(taps, tap{position, cubic(d, a), slope.Mul(either(offset > 0, -1, 1))})
	}
	return taps
}

// A sampler reads an image [leading..., spatial..., channel], which is zero outside. The positions
// on the leading axes and the taps of the spatial ones all broadcast together.
type sampler struct {
	image   array
	leading []array
	taps    [][]tap
}

// A corner is one choice of a tap on each spatial axis.
type corner struct {
	index lower.Index
	// inside and weight have a last axis of size 1, for the channels.
	inside, weight array
}

func (s sampler) corners() []corner {
	corners := []corner{{
		index:  lower.Index{Axes: ir.Axes(s.image.Rank() - 1), Positions: s.leading},
		inside: lower.Scalar(s.image.B, tensor.Bool, 1),
		weight: s.image.Like(1),
	}}
	for i, taps := range s.taps {
		var longer []corner
		for _, t := range taps {
			inside := t.position.Ge(0).And(t.position.Lt(s.image.Dim(len(s.leading) + i)))
			position := inside.Where(t.position, -1).To(tensor.I64)
			for _, k := range corners {
				k.index.Positions = append(slices.Clip(k.index.Positions), position)
				longer = append(longer, corner{k.index, k.inside.And(inside.Unsqueeze(-1)), k.weight.Mul(t.weight.Unsqueeze(-1))})
			}
		}
		corners = longer
	}
	return corners
}

// read returns the samples, with the channels last.
func (s sampler) read() array {
	sum := s.image.Like(0)
	for _, k := range s.corners() {
		pixels := s.image.Gather(k.index)
		if len(s.taps) == 2 { // PyTorch's kernel for planes gives NaN at a coordinate that is not finite
			sum = sum.Add(k.inside.Where(pixels, 0).Mul(k.weight))
		} else {
			sum = sum.Add(k.inside.Where(pixels.Mul(k.weight), 0))
		}
	}
	return sum
}

// The modes of grid_sampler.
const (
	bilinearMode, nearestMode, bicubicMode        = 0, 1, 2
	zeroPadding, borderPadding, reflectionPadding = 0, 1, 2
)

func (c *call) gridSampler(x, grid array) sampler {
	c.needRank(x, 4, 5)
	c.needRank(grid, x.Rank())
	n := x.Rank() - 2
	s := sampler{image: x.Move(1, -1), leading: []array{grid.At(-1, 0).Positions(0)}}
	for i := range n {
		c.needAtMost(one, x.Dim(2+i), "the image is empty")
		s.taps = append(s.taps, c.gridTaps(grid.At(-1, n-1-i), grid.Like(x.Dim(2+i))))
	}
	return s
}

// gridTaps returns the neighbours of coordinates in [-1, 1], on an axis of size n.
func (c *call) gridTaps(coordinate, n array) []tap {
	at := coordinate.Add(1).Mul(n).Sub(1).Div(2)
	low, span := n.Like(-0.5), n
	if c.flag("align_corners") {
		at, low, span = coordinate.Add(1).Div(2).Mul(n.Sub(1)), n.Like(0), n.Sub(1)
	}
	// padded moves coordinates into the image, and gives the derivative of that.
	padded := func(at array) (moved, slope array) {
		slope = at.Like(1)
		switch c.int("padding_mode") {
		case zeroPadding:
			return at, slope
		case reflectionPadding:
			phase := at.Sub(low).Abs().Rem(span.Mul(2))
			slope = at.Lt(low).Ne(phase.Ge(span)).Where(-1, slope)
			at = span.Eq(0).Where(0, phase.Min(span.Mul(2).Sub(phase)).Add(low))
		}
		last := n.Sub(1)
		edgeOfNaN := either(c.tensor("input").Rank() == 4, n.Like(0), last)
		return at.IsNaN().Where(edgeOfNaN, at.Clamp(0, last)), at.Gt(0).And(at.Lt(last)).Where(slope, 0)
	}
	if c.int("interpolation_mode") == bicubicMode {
		return each(cubicTaps(at), func(t tap) tap {
			position, _ := padded(t.position)
			return tap{position, t.weight, t.slope.Mul(span).Div(2)}
		})
	}
	at, slope := padded(at)
	if c.int("interpolation_mode") == nearestMode {
		return []tap{{at.Round(), at.Filled(1), at.Filled(0)}}
	}
	return each(linearTaps(at), func(t tap) tap { return tap{t.position, t.weight, t.slope.Mul(slope).Mul(span).Div(2)} })
}

func gridSampleBackward(c *call) any {
	gradient := c.inexact().Move(1, -1)
	s := c.gridSampler(c.like(gradient, "input"), c.like(gradient, "grid"))
	image := s.image.Filled(0)
	for _, k := range s.corners() {
		image = image.Scatter(k.index, gradient.Mul(k.weight), ir.OpAdd)
	}
	var slopes []array
	for axis, taps := range slices.Backward(s.taps) {
		derivative := s
		derivative.taps = slices.Clone(s.taps)
		derivative.taps[axis] = each(taps, func(t tap) tap { return tap{position: t.position, weight: t.slope} })
		slopes = append(slopes, derivative.read().Mul(gradient).Sum(-1))
	}
	return []array{image.Move(-1, 1), lower.Stack(-1, slopes...)}
}

// homogeneousGrid returns x, y, perhaps z, and 1 for each pixel of an image whose shape is in size.
func (c *call) homogeneousGrid(like array) array {
	sizes := c.sizes("size")
	c.Need(len(sizes) == 4 || len(sizes) == 5, "size: expected 4 or 5 entries, found %d", len(sizes))
	ones := like.Like(1).Expand(sizes[2:]...)
	coordinates := []array{ones}
	for axis, n := range sizes[2:] {
		extent := n
		if c.flag("align_corners") {
			extent = c.MaxSize(c.SubSize(n, one), one)
		}
		centered := ones.Positions(axis).Mul(2).Sub(c.SubSize(n, one)).To(like.DType)
		coordinates = append([]array{centered.Div(extent)}, coordinates...)
	}
	return lower.Stack(-1, coordinates...)
}
