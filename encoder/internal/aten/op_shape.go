package aten

import (
	"cmp"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var shapeOps = table{
	"cat concat concatenate": func(c *call) any { return c.join(c.int("dim"), itself) },
	"stack": func(c *call) any {
		return c.join(c.int("dim"), func(x array) array { return x.Unsqueeze(c.int("dim")) })
	},
	"hstack": func(c *call) any {
		return c.join(min(c.result(0).Rank()-1, 1), func(x array) array { return x.AtLeast(1) })
	},
	"vstack row_stack": func(c *call) any { return c.join(0, func(x array) array { return x.AtLeast(2) }) },
	"dstack":           func(c *call) any { return c.join(2, func(x array) array { return withRank(x, 3) }) },
	"column_stack": func(c *call) any {
		return c.join(1, func(x array) array {
			if x.Rank() < 2 {
				return x.Flat().Unsqueeze(1)
			}
			return x
		})
	},
	"block_diag":     blockDiagonal,
	"meshgrid":       meshGrid,
	"cartesian_prod": cartesianProduct,
	"combinations": func(c *call) any {
		x := c.self()
		if c.is("r", 0) {
			return x.Like(0).Expand(zero)
		}
		return x.Take(0, lower.Stack(1, c.combinations(x.Dim(0), c.int("r"), c.flag("with_replacement"))...))
	},
	"_chunk_cat":   joinChunks,
	"pad_sequence": padSequences,

	"flip":   func(c *call) any { return c.self().AtLeast(1).Flip(c.ints("dims")...) },
	"fliplr": func(c *call) any { return c.self().Flip(1) },
	"flipud": func(c *call) any { return c.self().Flip(0) },
	"rot90":  rotate,
	"roll":   roll,

	"repeat tile":       tile,
	"repeat_interleave": repeatInterleave,

	"tril":       func(c *call) any { return c.triangle(c.self(), ir.LE, c.size("diagonal")) },
	"triu":       func(c *call) any { return c.triangle(c.self(), ir.GE, c.size("diagonal")) },
	"diag_embed": func(c *call) any { return c.embedDiagonal(c.self(), c.int("offset"), c.int("dim1"), c.int("dim2")) },
	"diagflat":   func(c *call) any { return c.embedDiagonal(c.self().Flat(), c.int("offset"), 0, 1) },
	"diag": func(c *call) any {
		if c.self().Rank() == 1 {
			return c.embedDiagonal(c.self(), c.int("diagonal"), 0, 1)
		}
		return c.diagonal(c.self(), c.int("diagonal"), 0, 1)
	},
	"fill_diagonal_": func(c *call) any {
		x := c.self()
		if x.Rank() == 2 && c.flag("wrap") {
			return x.Flat().Positions(0).Rem(c.AddSize(x.Dim(1), one)).Eq(0).Reshape(x.Sizes()...).Where(c.like(x, "fill_value"), x)
		}
		on := x.Positions(0).Eq(x.Positions(1))
		for axis := 2; axis < x.Rank(); axis++ {
			on = on.And(x.Positions(0).Eq(x.Positions(axis)))
		}
		return on.Where(c.like(x, "fill_value"), x)
	},

	"constant_pad_nd":   func(c *call) any { return c.pad(c.self(), c.sizes("pad"), "constant") },
	"pad _pad_circular": func(c *call) any { return c.pad(c.self(), c.sizes("pad"), cmp.Or(c.text("mode"), "circular")) },
	"reflection_pad1d reflection_pad2d reflection_pad3d":    func(c *call) any { return c.pad(c.self(), c.sizes("padding"), "reflect") },
	"replication_pad1d replication_pad2d replication_pad3d": func(c *call) any { return c.pad(c.self(), c.sizes("padding"), "replicate") },

	"pixel_shuffle": func(c *call) any {
		x, r := c.self(), c.size("upscale_factor")
		x = x.Unflatten(-3, c.DivSize(x.Dim(-3), c.MulSize(r, r)), r, r) // c, r, r, h, w
		return x.Move(-3, -1).Swap(-4, -3).Flatten(-4, -3).Flatten(-2, -1)
	},
	"pixel_unshuffle": func(c *call) any {
		x, r := c.self(), c.size("downscale_factor")
		x = x.Unflatten(-2, c.DivSize(x.Dim(-2), r), r).Unflatten(-1, c.DivSize(x.Dim(-1), r), r) // c, h, r, w, r
		return x.Swap(-4, -3).Move(-1, -3).Flatten(-5, -3)
	},
	"channel_shuffle native_channel_shuffle": func(c *call) any {
		x, groups := c.self(), c.size("groups")
		return x.Unflatten(1, groups, c.DivSize(x.Dim(1), groups)).Swap(1, 2).Flatten(1, 2)
	},
}

// join concatenates the tensors once shaped. An empty vector may stand among tensors of any rank.
func (c *call) join(axis int, shaped func(array) array) array {
	all := each(c.tensors("tensors"), func(x array) array { return shaped(x.To(c.dtype())) })
	parts := slices.DeleteFunc(slices.Clone(all), func(x array) bool { return slices.Equal(x.Shape, []int{0}) })
	if len(parts) == 0 {
		return all[0]
	}
	return lower.Concat(axis, parts...)
}

func blockDiagonal(c *call) any {
	before, width := zero, zero
	for _, x := range c.tensors("tensors") {
		width = c.AddSize(width, x.AtLeast(2).Dim(1))
	}
	return c.join(0, func(x array) array {
		x = x.AtLeast(2)
		low := before
		before = c.AddSize(before, x.Dim(1))
		return x.Pad(1, low, c.SubSize(width, before), 0)
	})
}

// grids returns a view of each vector, spread along an axis of its own.
func (c *call) grids() []value {
	sizes := each(c.tensors("tensors"), array.Elements)
	c.Need(len(sizes) <= ir.MaxRank, "expected at most %d tensors, found %d", ir.MaxRank, len(sizes))
	grids := make([]value, len(sizes))
	for axis, v := range c.list("tensors") {
		line := slices.Repeat([]ir.Size{one}, len(sizes))
		line[axis] = sizes[axis]
		t := as[*alias](c.importer, v, "a tensor").through(reshaping(func(x array) array { return x.Reshape(line...) }))
		grids[axis] = t.through(expanding(sizes))
	}
	return grids
}

func meshGrid(c *call) any {
	grids := c.grids()
	if c.text("indexing") != "xy" || len(grids) < 2 {
		return grids
	}
	return each(grids, func(v value) value { return v.(*alias).through(permuting(swapped(c.array(v), 0, 1))) })
}

func cartesianProduct(c *call) any {
	columns := each(c.arrays(c.grids()), array.Flat)
	if len(columns) == 1 {
		return c.list("tensors")[0]
	}
	return lower.Stack(1, columns...)
}

// combinations returns the positions of each way to choose count of n things in order, a vector for each choice.
func (c *call) combinations(n ir.Size, count int, replace bool) []array {
	c.Need(count >= 1 && count <= ir.MaxRank, "r: expected 1 to %d, found %d", ir.MaxRank, count)
	ordered := c.array(true).Expand(slices.Repeat([]ir.Size{n}, count)...)
	pool, ways := either(replace, c.AddSize(n, ir.Static(count-1)), n), one
	for i := range count {
		ways = c.DivSize(c.MulSize(ways, c.SubSize(pool, ir.Static(i))), ir.Static(i+1))
		if i > 0 {
			ordered = ordered.And(ordered.Positions(i-1).Compare(either(replace, ir.LE, ir.LT), ordered.Positions(i)))
		}
	}
	return ordered.Unravel(ordered.Compact(ways))
}

// joinChunks pads each tensor until dim divides into the chunks, and joins them chunk by chunk.
func joinChunks(c *call) any {
	axis, chunks := c.tensors("tensors")[0].Axis(c.int("dim")), c.size("num_chunks")
	return c.join(axis+1, func(x array) array {
		length := c.ceilDiv(x.Dim(axis), chunks)
		x = x.Pad(axis, zero, c.SubSize(c.MulSize(length, chunks), x.Dim(axis)), 0)
		return x.Unflatten(axis, chunks, length).Flatten(axis+1, -1)
	})
}

func padSequences(c *call) any {
	sequences, longest := c.tensors("sequences"), zero
	for _, x := range sequences {
		longest = c.MaxSize(longest, x.Dim(0))
	}
	return lower.Stack(either(c.flag("batch_first"), 0, 1), each(sequences, func(x array) array {
		low, high := zero, c.SubSize(longest, x.Dim(0))
		if c.text("padding_side") == "left" {
			low, high = high, low
		}
		return x.To(c.dtype()).Pad(0, low, high, c.float("padding_value"))
	})...)
}

func rotate(c *call) any {
	x, axes := c.self(), c.ints("dims")
	if len(axes) != 2 {
		c.Failf("dims: expected two axes, found %v", axes)
	}
	for range c.int("k") & 3 {
		x = x.Flip(axes[1]).Swap(axes[0], axes[1])
	}
	return x
}

func roll(c *call) any {
	x, axes := c.self(), c.ints("dims")
	if len(axes) == 0 {
		return c.rolled(x.Flat(), 0, c.perAxis("shifts", 1)[0]).Reshape(x.Sizes()...)
	}
	for i, shift := range c.perAxis("shifts", len(axes)) {
		x = c.rolled(x, axes[i], shift)
	}
	return x
}

func (c *call) rolled(x array, axis int, shift ir.Size) array {
	n := x.Dim(axis)
	period := c.MaxSize(n, one)
	remainder := func(s ir.Size) ir.Size { return c.SubSize(s, c.MulSize(c.DivSize(s, period), period)) }
	cut := remainder(c.SubSize(period, remainder(shift)))
	return lower.Concat(axis, x.Slice(axis, cut, n), x.Slice(axis, zero, cut))
}

func tile(c *call) any {
	counts := c.sizes("repeats", "dims")
	x := c.self().AtLeast(len(counts))
	for i, count := range counts {
		if count != one {
			x = x.Tile(i-len(counts), count)
		}
	}
	return x
}

func repeatInterleave(c *call) any {
	if !c.takes("self") {
		return c.repeatedPositions(c.self())
	}
	x, axis := c.self().Flat(), 0
	if c.has("dim") {
		x, axis = c.along()
	}
	counts := c.tensor("repeats")
	if counts.IsStatic() && counts.Len() == 1 {
		return x.Repeat(axis, c.size("repeats"))
	}
	return x.Take(axis, c.repeatedPositions(counts.Expand(x.Dim(axis))))
}

// repeatedPositions gives each position of counts as many times as it says.
func (c *call) repeatedPositions(counts array) array {
	counts = counts.To(tensor.I64)
	c.require(counts.Ge(0), "a number of repeats is negative")
	total := c.SizeOf(counts.Sum(0).Value)
	if c.has("output_size") {
		c.require(counts.Sum(0).Eq(c.size("output_size")), "the repeats add up to {0}, not to output_size", counts.Sum(0))
		total = c.size("output_size")
	}
	return c.segments(counts.Cumulative(ir.OpAdd, 0), total)
}

// segments gives each of n positions the number of boundaries that are at or before it.
func (c *call) segments(boundaries array, n ir.Size) array {
	return boundaries.Tally(n, integer(c.Builder, 1)).Cumulative(ir.OpAdd, 0)
}

// side marks the elements of a matrix whose column less their row relates to the diagonal.
func (c *call) side(rows, columns ir.Size, relation ir.Direction, diagonal ir.Size) array {
	return c.count(columns).Compare(relation, c.count(rows).Unsqueeze(1).Add(diagonal))
}

func (c *call) triangle(x array, relation ir.Direction, diagonal ir.Size) array {
	return c.side(x.Dim(-2), x.Dim(-1), relation, diagonal).Where(x, 0)
}

func (c *call) embedDiagonal(x array, offset, first, second int) array {
	x = x.Pad(-1, ir.Static(max(offset, 0)), ir.Static(max(-offset, 0)), 0).Unsqueeze(-2)
	x = c.side(x.Dim(-1), x.Dim(-1), ir.EQ, ir.Static(offset)).Where(x, 0)
	perm := ir.Axes(x.Rank(), x.Axes(first, second))
	return x.Permute(ir.Inverse(append(perm, x.Axis(first), x.Axis(second)))...)
}

// pad takes a low and a high count for each of the last axes, innermost first.
func (c *call) pad(x array, counts []ir.Size, mode string) array {
	for i := 0; i+1 < len(counts); i += 2 {
		axis, low, high := -1-i/2, counts[i], counts[i+1]
		switch {
		case low == zero && high == zero:
		case mode == "constant" && c.has("value"):
			x = x.Pad(axis, low, high, c.like(x, "value"))
		case mode == "constant":
			x = x.Pad(axis, low, high, 0)
		case mode == "circular": // wraps what is left after cropping, unlike the others
			x = c.extend(c.crop(x, axis, low, high), axis, low, high, mode)
		default:
			x = c.crop(c.extend(x, axis, low, high, mode), axis, low, high)
		}
	}
	return x
}

func (c *call) crop(x array, axis int, low, high ir.Size) array {
	return x.Pad(axis, c.MinSize(low, zero), c.MinSize(high, zero), 0)
}

// extend adds borders made of x's own elements.
func (c *call) extend(x array, axis int, low, high ir.Size, mode string) array {
	n, low, high := x.Dim(axis), c.MaxSize(low, zero), c.MaxSize(high, zero)
	last := c.SubSize(n, one)
	switch mode {
	case "reflect":
		return lower.Concat(axis, x.Narrow(axis, one, low).Flip(axis), x, x.Slice(axis, c.SubSize(last, high), last).Flip(axis))
	case "replicate":
		return lower.Concat(axis, x.Slice(axis, zero, one).Tile(axis, low), x, x.Slice(axis, last, n).Tile(axis, high))
	case "circular":
		return lower.Concat(axis, x.Slice(axis, c.SubSize(n, low), n), x, x.Slice(axis, zero, high))
	}
	c.Failf("mode: expected constant, reflect, replicate or circular, found %.40q", mode)
	return x
}
