package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// These operators read an image between its pixels.
var sampleOps = table{
	"grid_sampler grid_sampler_2d grid_sampler_3d": func(c *call) any {
		x, grid := c.pair(floats)
		return c.gridSampler(x, grid).Read().Move(-1, 1)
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

func (c *call) gridSampler(x, points array) lower.Sampler {
	c.needRank(x, 4, 5)
	c.needRank(points, x.Rank())
	for _, size := range x.Sizes()[2:] {
		c.needAtMost(one, size, "the image is empty")
	}
	grid := lower.Grid{
		Interpolation: lower.Interpolation(c.int("interpolation_mode")),
		Padding:       lower.Padding(c.int("padding_mode")),
		AlignCorners:  c.flag("align_corners"),
	}
	return grid.Sampler(x, points)
}

func gridSampleBackward(c *call) any {
	gradient := c.inexact().Move(1, -1)
	s := c.gridSampler(c.like(gradient, "input"), c.like(gradient, "grid"))
	image := s.Image.Filled(0)
	for _, k := range s.Corners() {
		image = image.Scatter(k.Index, gradient.Mul(k.Weight), ir.OpAdd)
	}
	var slopes []array
	for axis, taps := range slices.Backward(s.Taps) {
		derivative := s
		derivative.Taps = slices.Clone(s.Taps)
		derivative.Taps[axis] = each(taps, func(t lower.Tap) lower.Tap { return lower.Tap{Position: t.Position, Weight: t.Slope} })
		slopes = append(slopes, derivative.Read().Mul(gradient).Sum(-1))
	}
	return []array{image.Move(-1, 1), lower.Stack(-1, slopes...)}
}

// homogeneousGrid returns x, y, perhaps z, and 1 for each pixel of an image whose shape is in size.
func (c *call) homogeneousGrid(like array) array {
	sizes := c.sizes("size")
	c.Need(len(sizes) == 4 || len(sizes) == 5, "size: expected 4 or 5 entries, found %d", len(sizes))
	return lower.Grid{AlignCorners: c.flag("align_corners")}.Homogeneous(like, sizes[2:])
}
