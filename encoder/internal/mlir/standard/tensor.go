package standard

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

var tensorOps = opTable{
	"tensor.cast":           unchanged,
	"tensor.bitcast":        row("source", "bitcast", bitcast),
	"tensor.dim":            row("source index", "dim", dim),
	"tensor.rank":           row("tensor", "constant", func(c *site) array { return c.index(ir.Static(c.args[0].Rank())) }),
	"tensor.extract":        row("tensor indices...", "assert and dynamic_slice", extract),
	"tensor.insert":         row("scalar dest indices...", "assert and dynamic_update_slice", insert),
	"tensor.from_elements":  row("elements...", "concat", fromElements),
	"tensor.empty":          row("sizes...", "zeros", empty),
	"tensor.splat":          row("input sizes...", "broadcast", func(c *site) array { return c.args[0].Expand(c.resultSizes(c.args[1:])...) }),
	"tensor.reshape":        row("source shape", "reshape", func(c *site) array { return c.args[0].Reshape(c.extents(c.args[1])...) }),
	"tensor.collapse_shape": row("src", "reshape", collapseShape),
	"tensor.expand_shape":   row("src output_shape...", "reshape", expandShape),
	"tensor.extract_slice":  row("source sizes...", "slice", extractSlice),
	"tensor.insert_slice":   row("source dest sizes...", "pad and select", insertSlice),
	"tensor.concat":         row("input inputs...", "concat", concat),
	"tensor.pad":            row("source sizes...", "pad, if the padding is the same everywhere", pad),
}

func dim(c *site) array { return c.sizeAt(c.args[0].Sizes(), c.args[1]) }

// place returns the indices of one element of x, after a check that it has that element.
func (c *site) place(x array, indices []array) []*ir.Value {
	c.Need(len(indices) == x.Rank(), "expected %d indices, found %d", x.Rank(), len(indices))
	for axis, index := range indices {
		c.checkPosition(index, x.Dim(axis))
	}
	return lower.Values(indices)
}

func ones(count int) []ir.Size { return slices.Repeat(ir.Statics(1), count) }

func extract(c *site) array {
	x := c.args[0]
	return c.Array(c.DynamicSlice(x.Value, c.place(x, c.args[1:]), ones(x.Rank()))).Reshape()
}

func insert(c *site) array {
	x := c.args[1]
	return c.Array(c.DynamicUpdateSlice(x.Value, c.args[0].Reshape(ones(x.Rank())...).Value, c.place(x, c.args[2:])))
}

func fromElements(c *site) array {
	if len(c.args) == 0 {
		return empty(c)
	}
	parts := make([]array, len(c.args))
	for i, element := range c.args {
		parts[i] = element.Expand(ones(1)...)
	}
	return lower.Concat(0, parts...).Reshape(c.resultSizes(nil)...)
}

// resultSizes returns the result's shape, given an operand for each size that its type leaves open.
func (c *site) resultSizes(rest []array) []ir.Size {
	shape := c.result().Shape
	sizes := ir.Statics(shape...)
	for axis, size := range shape {
		if size == ir.Dynamic {
			sizes[axis] = c.nextSize(&rest)
		}
	}
	return sizes
}

func empty(c *site) array {
	return lower.Scalar(c.Builder, c.result().DType, 0).Expand(c.resultSizes(c.args)...)
}

// groups returns the number of axes in each of the runs that a reshape merges, or splits, out of rank axes in all.
func (c *site) groups(rank int) (lengths []int) {
	total := 0
	for _, group := range attrAs[mlir.Array](c, "reassociation", "lists of axes") {
		axes, _ := group.(mlir.Array)
		lengths = append(lengths, len(axes))
		total += len(axes)
	}
	c.Need(total == rank || lengths == nil, "expected a reassociation of %d axes, found %d", rank, total)
	return lengths
}

func collapseShape(c *site) array {
	x := c.args[0]
	var merged []ir.Size
	sizes := x.Sizes()
	for _, length := range c.groups(x.Rank()) {
		merged = append(merged, c.MulSize(sizes[:length]...))
		sizes = sizes[length:]
	}
	return x.Reshape(merged...)
}

func expandShape(c *site) array {
	x, rest, shape := c.args[0], c.args[1:], c.result().Shape
	if c.op.Attrs.Get("static_output_shape") != nil {
		return x.Reshape(c.mixed("static_output_shape", len(shape), &rest)...)
	}
	// Before the op had an output shape, each group could leave one size open.
	sizes, first := ir.Statics(shape...), 0
	for axis, length := range c.groups(len(shape)) {
		group := sizes[first : first+length]
		if open := slices.Index(shape[first:first+length], ir.Dynamic); open >= 0 {
			group[open] = ir.Static(1)
			c.Need(!slices.Contains(group, ir.Static(ir.Dynamic)), "expected an output_shape, since a group has two dynamic sizes")
			group[open] = c.DivSize(x.Dim(axis), c.MulSize(group...))
		}
		first += length
	}
	return x.Reshape(sizes...)
}

// box is the part of a tensor that a slice covers.
type box struct{ starts, limits, sizes, strides []ir.Size }

func (c *site) box(x array, rest []array) box {
	var b box
	b.starts = c.mixed("static_offsets", x.Rank(), &rest)
	b.sizes = c.mixed("static_sizes", x.Rank(), &rest)
	b.strides = c.mixed("static_strides", x.Rank(), &rest)
	one := ir.Static(1)
	for axis, size := range b.sizes {
		span := c.AddSize(c.MulSize(c.SubSize(size, one), b.strides[axis]), one)
		b.limits = append(b.limits, c.AddSize(b.starts[axis], c.MaxSize(span, ir.Static(0))))
	}
	return b
}

// extractSlice may also drop axes of size 1.
func extractSlice(c *site) array {
	x, declared := c.args[0], c.result().Shape
	b := c.box(x, c.args[1:])
	static := attrAs[mlir.DenseArray](c, "static_sizes", "an array of integers")
	var kept []ir.Size
	for axis, size := range b.sizes {
		wanted := len(kept) < len(declared) && declared[len(kept)] == 1
		if static[axis] != 1 || wanted || len(declared) == x.Rank() {
			kept = append(kept, size)
		}
	}
	return c.Array(c.Slice(x.Value, b.starts, b.limits, b.strides)).Reshape(kept...)
}

func insertSlice(c *site) array {
	x := c.args[1]
	b := c.box(x, c.args[2:])
	update := c.args[0].Reshape(b.sizes...)
	after, between := make([]ir.Size, x.Rank()), make([]ir.Size, x.Rank())
	for axis := range after {
		after[axis] = c.SubSize(x.Dim(axis), b.limits[axis])
		between[axis] = c.SubSize(b.strides[axis], ir.Static(1))
		start, limit := c.index(b.starts[axis]), c.index(b.limits[axis])
		c.Assert(start.Ge(0).And(limit.Le(x.Dim(axis))).Value, "a slice from {0} to {1} is out of range", start.Value, limit.Value)
	}
	spread := func(part array) array {
		return c.Array(c.Pad(part.Value, part.Like(0).Value, b.starts, after, between))
	}
	return spread(c.truth(true).Expand(b.sizes...)).Where(spread(update), x)
}

func concat(c *site) array {
	return lower.Concat(c.static(attrAs[mlir.Int](c, "dim", "an integer").Value).Known(), c.args...)
}

func pad(c *site) array {
	x, rest, region := c.args[0], c.args[1:], c.onlyRegion()
	low := c.mixed("static_low", x.Rank(), &rest)
	high := c.mixed("static_high", x.Rank(), &rest)
	var position []*ir.Value
	uses := mlir.GraphOf(c.op).Uses
	for _, block := range region.Blocks {
		for _, arg := range block.Args {
			c.Need(len(uses[arg]) == 0, "expected padding that does not depend on its position")
			position = append(position, c.index(ir.Static(0)).Value)
		}
	}
	value := c.outer.Inline(region, position)
	c.Need(len(value) == 1, "expected a region that yields 1 value, found %d", len(value))
	return c.Array(c.Pad(x.Value, value[0], low, high, nil))
}
