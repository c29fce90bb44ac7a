package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var indexOps = table{
	"Gather": func(c *call) any { return c.take(c.in(0), c.int("axis", 0), c.in(1)) },
	"GatherElements": func(c *call) any {
		x, axis, positions := c.elementIndex()
		for other, size := range c.dims(positions) {
			if other != axis {
				x = c.strided(x, other, c.number(0), size, c.number(1))
			}
		}
		return x.TakeAlong(axis, positions)
	},
	"GatherND": func(c *call) any {
		x := c.in(0)
		return x.Gather(c.coordinates(x, c.atLeast(1, 1), c.int("batch_dims", 0)))
	},
	"Scatter ScatterElements": func(c *call) any {
		x, axis, positions := c.elementIndex()
		others := ir.Axes(x.Rank(), []int{axis})
		if slices.Equal(ir.Pick(c.dims(x), others), ir.Pick(c.dims(positions), others)) {
			return x.ScatterAlong(axis, positions, c.in(2), c.combiner())
		}
		index := lower.Index{Axes: ir.Axes(x.Rank()), Positions: each(ir.Axes(x.Rank()), positions.Positions)}
		index.Positions[axis] = positions
		return x.Scatter(index, c.in(2), c.combiner())
	},
	"ScatterND": func(c *call) any {
		x, indices := c.in(0), c.atLeast(1, 1)
		if c.staticDim(indices, -1) > 0 {
			return x.Scatter(c.coordinates(x, indices, 0), c.in(2), c.combiner())
		}
		whole := x.Unsqueeze(0)
		first := c.full(indices.Like(0), c.dims(indices)[:indices.Rank()-1]...)
		return whole.Scatter(whole.OnAxis(0, first), c.in(2), c.combiner()).Squeeze(0)
	},
	"TensorScatter": writeCache,
}

// take reads positions on an axis. A single one is a slice, which needs no copy.
func (im *importer) take(x array, axis int, indices array) array {
	axis = x.Axis(axis)
	n := im.dim(x, axis)
	if indices.Rank() > 0 {
		return x.Take(axis, im.wrapped(indices, n))
	}
	if im.sources[indices.Value] == fromData {
		return x.Block(axis, im.wrapped(indices, n), one).Squeeze(axis)
	}
	position := im.integers(indices)[0]
	position = position.Lt(0).Where(position.Add(n), position)
	im.Need(!position.Lt(n).Is(0) && !position.Lt(0).Is(1), "the index is out of range for axis %d of %s", axis, x.Type)
	return x.Slice(axis, position.Size(), position.Add(1).Size()).Squeeze(axis)
}

// elementIndex returns the operands of the operators that have a position for each element.
func (c *call) elementIndex() (x array, axis int, positions array) {
	x = c.in(0)
	axis = x.Axis(c.int("axis", 0))
	return x, axis, c.wrapped(c.ranked(1, x.Rank()), c.dim(x, axis)).To(tensor.I64)
}

// coordinates returns the index for vectors along the last axis of indices, whose first batch axes pair with those of x.
func (im *importer) coordinates(x, indices array, batch int) lower.Index {
	count := indices.Shape[indices.Rank()-1]
	if count == ir.Dynamic {
		im.failUnknown("the length of an index, which decides the rank of the result,", im.dim(indices, -1))
	}
	im.Need(0 <= batch && batch < indices.Rank() && 0 < count && count <= x.Rank()-batch,
		"cannot index %s by %s with %d batch axes", x.Type, indices.Type, batch)
	index := lower.Index{Axes: ir.Axes(batch + count)}
	for axis := range batch {
		index.Positions = append(index.Positions, indices.At(-1, 0).Positions(axis))
	}
	for i := range count {
		index.Positions = append(index.Positions, im.wrapped(indices.At(-1, i), im.dim(x, batch+i)).To(tensor.I64))
	}
	return index
}

func (c *call) combiner() ir.Op {
	ops := map[string]ir.Op{"none": lower.Replace, "add": ir.OpAdd, "mul": ir.OpMul, "max": ir.OpMax, "min": ir.OpMin}
	return ops[c.choice("reduction", "none", "add", "mul", "max", "min")]
}

func writeCache(c *call) any {
	cache := c.atLeast(0, 2)
	update, axis := c.ranked(1, cache.Rank()), cache.Axis(c.int("axis", -2))
	c.Need(axis > 0, "the axis of the sequence must not be that of the batch")
	starts := c.full(lower.Scalar(c.Builder, tensor.I64, 0), c.dim(cache, 0))
	if c.given(2) {
		starts = c.ranked(2, 1).To(tensor.I64)
	}
	if c.choice("mode", "linear", "circular") == "linear" {
		return c.writeRows(cache, update, axis, starts)
	}
	return c.scatterRows(cache, update, axis, c.runs(starts, c.dim(update, axis)).Mod(cache.Dim(axis)))
}

// runs returns [batch, length] consecutive positions from each of the starts.
func (im *importer) runs(starts array, length term) array {
	repeated := starts.Unsqueeze(1).Repeat(1, length.Size())
	return repeated.Add(repeated.Positions(1))
}

// writeRows writes update into cache along an axis, from a start that each entry of the batch has for itself.
func (im *importer) writeRows(cache, update array, axis int, starts array) array {
	length := im.dim(update, axis)
	starts = starts.Checked(im.dim(cache, axis).Sub(length).Add(1).Size())
	if cache.Shape[0] == 1 {
		return cache.WithBlock(axis, starts.Reshape(), update)
	}
	return im.scatterRows(cache, update, axis, im.runs(starts, length))
}

func (im *importer) scatterRows(cache, update array, axis int, positions array) array {
	index := lower.Index{Axes: []int{0, axis}, Positions: []array{positions.Positions(0), positions}}
	return cache.Scatter(index, update.Move(axis, 1), lower.Replace)
}
