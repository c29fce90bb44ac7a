package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var sliceOps = table{
	"Slice": slice,
	"Split": func(c *call) any {
		x := c.in(0)
		axis := c.int("axis", 0)
		lengths := c.sizeList("split", 1)
		if len(lengths) == 0 {
			lengths = equalParts(c.dim(x, axis), len(c.node.Outputs))
		}
		c.Need(len(lengths) == len(c.node.Outputs),
			"expected a length for each of %d outputs, found %d", len(c.node.Outputs), len(lengths))
		return c.split(x, axis, lengths)
	},
	"Pad": pad,
	"CenterCropPad": func(c *call) any {
		x, sizes := c.in(0), c.integers(c.in(1))
		for i, axis := range c.axesOr(c.ints("axes"), x, len(sizes)) {
			change := sizes[i].Sub(c.dim(x, axis))
			low := change.Div(2)
			x = x.Pad(axis, low.Size(), change.Sub(low).Size(), 0)
		}
		return x
	},
}

// axesOr returns count distinct axes of x: those that are given, or else the first ones.
func (c *call) axesOr(axes []int, x array, count int) []int {
	if len(axes) == 0 {
		axes = ir.Axes(min(count, ir.MaxRank))
	}
	c.Need(len(axes) == count, "expected %d axes, found %d", count, len(axes))
	x.Axes(axes...)
	return each(axes, x.Axis)
}

func slice(c *call) any {
	x := c.in(0)
	starts, ends, steps := c.sizeList("starts", 1), c.sizeList("ends", 2), c.sizeList("steps", 4)
	if len(steps) == 0 {
		steps = slices.Repeat([]term{c.number(1)}, len(starts))
	}
	c.Need(len(ends) == len(starts) && len(steps) == len(starts),
		"expected as many starts, ends and steps, found %d, %d and %d", len(starts), len(ends), len(steps))
	for i, axis := range c.axesOr(c.axisList("axes", 3), x, len(starts)) {
		x = c.sliceAxis(x, axis, starts[i], ends[i], steps[i])
	}
	return x
}

// fromFront counts a position from the front of an axis of size n. What
// exporters write for "to the end" becomes just past it.
func (im *importer) fromFront(position, n term) term {
	switch p, known := position.Int(); {
	case known && p >= ir.MaxElements:
		return n
	case known && p <= -ir.MaxElements:
		return im.number(-1)
	}
	return position.Lt(0).Where(position.Add(n), position)
}

func (c *call) sliceAxis(x array, axis int, start, end, step term) array {
	n := c.dim(x, axis)
	c.Need(!step.Is(0), "the step on axis %d is 0", axis)
	step = step.Min(ir.MaxElements).Max(-ir.MaxElements)
	backward := step.Lt(0)
	start, end = c.fromFront(start, n).Max(0), c.fromFront(end, n)
	if backward.Is(0) {
		return c.strided(x, axis, start.Min(n), end.Min(n).Sub(start).Max(0), step)
	}
	last := start.Min(n.Sub(1))
	span := last.Sub(end.Max(-1)).Max(0)
	if backward.Is(1) {
		return c.strided(x.Flip(axis), axis, n.Sub(1).Sub(last), span, step.Neg())
	}
	// Even the direction is data.
	c.check(step.Eq(0).Not(), "the step of a slice is 0")
	count := backward.Where(span.CeilDiv(step.Neg()), end.Min(n).Sub(start).Max(0).CeilDiv(step))
	return x.Take(axis, c.iota(tensor.I64, count).Mul(step.Scalar()).Add(last.Scalar()))
}

func (im *importer) strided(x array, axis int, start, span, step term) array {
	if span == im.dim(x, axis) && step.Is(1) {
		return x
	}
	return x.Strided(axis, start.Size(), start.Add(span).Size(), step.Size())
}

// equalParts divides n into count lengths, of which the last may be shorter.
func equalParts(n term, count int) []term {
	lengths, rest := make([]term, count), n
	for i := range lengths {
		if n.Rem(count).Is(0) {
			lengths[i] = n.Div(count)
		} else {
			lengths[i] = n.CeilDiv(count).Min(rest)
		}
		rest = rest.Sub(lengths[i])
	}
	return lengths
}

func (im *importer) split(x array, axis int, lengths []term) []array {
	start := im.number(0)
	parts := each(lengths, func(length term) array {
		part := im.strided(x, axis, start, length, im.number(1))
		start = start.Add(length)
		return part
	})
	n := im.dim(x, axis)
	im.check(start.Eq(n), "the lengths of a split add up to {0}, but the axis has size {1}", start, n)
	return parts
}

func pad(c *call) any {
	x, counts := c.in(0), c.sizeList(either(c.version < 2, "paddings", "pads"), 1)
	axes := c.axisList("axes", 3)
	axes = c.axesOr(axes, x, either(len(axes) > 0, len(axes), x.Rank()))
	c.Need(len(counts) == 2*len(axes), "expected two counts for each of %d axes, found %d", len(axes), len(counts))
	filler := x.Like(c.float("value", 0))
	if given := c.opt(2); given.Present() && !slices.Contains(given.Shape, 0) {
		filler = given.Reshape()
	}
	mode := c.choice("mode", "constant", "reflect", "edge", "wrap")
	for i, axis := range axes {
		low, high := counts[i], counts[len(axes)+i]
		if mode == "constant" {
			x = x.Pad(axis, low.Size(), high.Size(), filler)
			continue
		}
		x = x.Pad(axis, low.Min(0).Size(), high.Min(0).Size(), 0)
		x = c.extend(x, axis, low.Max(0), high.Max(0), mode)
	}
	return x
}

// extend adds borders made of x's own elements.
func (im *importer) extend(x array, axis int, low, high term, mode string) array {
	if low.Is(0) && high.Is(0) {
		return x
	}
	n := im.dim(x, axis)
	border := func(start, count term) array {
		at := im.iota(tensor.I64, count).Add(start.Scalar())
		switch mode {
		case "wrap":
			at = at.Mod(n.Scalar())
		case "reflect":
			period := n.Sub(1).Mul(2).Max(1).Scalar()
			at = at.Mod(period)
			at = at.Min(period.Sub(at))
		}
		return x.Take(axis, at) // which reads the edge for a position beyond it
	}
	return lower.Concat(axis, border(low.Neg(), low), x, border(n, high))
}
