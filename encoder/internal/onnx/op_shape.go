package onnx

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var shapeOps = table{
	"Identity": func(c *call) any { return c.value(0) },
	"Shape": func(c *call) any {
		dims := c.dims(c.in(0))
		bound := func(name string, fallback int) int {
			n := single(c, name, c.int64s(name), int64(fallback))
			return int(min(max(either(n < 0, n+int64(len(dims)), n), 0), int64(len(dims))))
		}
		start := bound("start", 0)
		dims = dims[start:max(bound("end", len(dims)), start)]
		return c.sym.Tensor(ir.TensorOf(tensor.I64, len(dims)), dims)
	},
	"Size":    func(c *call) any { return c.sym.Product(c.dims(c.in(0))).Scalar() },
	"Reshape": reshape,
	"Flatten": func(c *call) any {
		x, axis := c.in(0), c.int("axis", 1)
		if axis != x.Rank() {
			axis = x.Axis(axis)
		}
		dims := c.dims(x)
		return c.reshape(x, c.sym.Product(dims[:axis]), c.sym.Product(dims[axis:]))
	},
	"Squeeze":   squeeze,
	"Unsqueeze": func(c *call) any { return c.in(0).Unsqueeze(c.axisList("axes", 1)...) },
	"Transpose": func(c *call) any {
		x, perm := c.in(0), c.ints("perm")
		if len(perm) == 0 {
			perm = ir.Axes(x.Rank())
			slices.Reverse(perm)
		}
		return x.Permute(perm...)
	},
	"Expand": func(c *call) any {
		x := c.in(0)
		return c.expand(x, c.broadcastDims(c.dims(x), c.integers(c.in(1))))
	},
	"Tile": func(c *call) any {
		x, counts := c.in(0), c.integers(c.in(1))
		c.Need(len(counts) == x.Rank(), "expected a count for each axis of %s, found %d", x.Type, len(counts))
		for axis, count := range counts {
			if !count.Is(1) {
				x = x.Tile(axis, count.Size())
			}
		}
		return x
	},
	"Concat":       func(c *call) any { return concat(c.int("axis", 1), c.all()) },
	"DepthToSpace": depthToSpace,
	"SpaceToDepth": spaceToDepth,
	"Trilu":        triangle,
	"ReverseSequence": func(c *call) any {
		x, time := c.atLeast(0, 2), c.int("time_axis", 0)
		lengths := c.ranked(1, 1).Checked(c.dim(x, time).Add(1).Size()).To(tensor.I64).Along(x, c.int("batch_axis", 1))
		at := x.Positions(time)
		return x.TakeAlong(time, at.Lt(lengths).Where(lengths.Sub(1).Sub(at), at))
	},
}

func reshape(c *call) any {
	x, sizes := c.in(0), c.sizeList("shape", 1)
	dims := c.dims(x)
	for axis, size := range sizes {
		// A size computed from other sizes is meant as it is, even when it is 0, as an empty cache's length is.
		mayCopy := size.Is(0) || size.FromData() && axis < len(dims)
		if mayCopy && !c.flag("allowzero") {
			c.Need(axis < len(dims), "entry %d of the shape is 0, but %s has no such axis to copy", axis, x.Type)
			sizes[axis] = size.Eq(0).Where(dims[axis], size)
		}
	}
	inferred := each(sizes, func(size term) term { return size.Eq(-1) })
	if axis := slices.IndexFunc(inferred, func(t term) bool { return t.Is(1) }); axis >= 0 {
		sizes[axis] = c.number(1)
		sizes[axis] = c.sym.Product(dims).Div(c.sym.Product(sizes))
		return c.reshape(x, sizes...)
	}
	others := c.number(1)
	for axis, size := range sizes {
		others = others.Mul(inferred[axis].Where(c.number(1), size))
	}
	for axis, size := range sizes {
		sizes[axis] = inferred[axis].Where(c.sym.Product(dims).Div(others), size)
	}
	return c.reshape(x, sizes...)
}

func squeeze(c *call) any {
	x := c.in(0)
	if axes := c.axisList("axes", 1); len(axes) > 0 {
		return x.Squeeze(axes...)
	}
	var axes []int
	for axis, size := range c.dims(x) {
		switch isOne := size.Eq(1); {
		case isOne.Is(1):
			axes = append(axes, axis)
		case isOne.Is(0):
		case c.followsFromInputs(size):
			what := fmt.Sprintf("whether axis %d of %s has size 1, which decides the rank of the result,", axis, x.Type)
			c.failUnknown(what, size)
		default:
			c.Warnf("Squeeze has no axes, and a size depends on data; the model traps if that size is 1")
			c.check(isOne.Not(), fmt.Sprintf("axis %d has size 1, so that Squeeze would change the rank", axis))
		}
	}
	return x.Squeeze(axes...)
}

// followsFromInputs reports whether fixing the inputs' shapes would make a size constant.
func (im *importer) followsFromInputs(size term) bool {
	return !slices.ContainsFunc(size.Leaves(), func(leaf symbolic.Leaf) bool {
		return !slices.ContainsFunc(im.inputs, func(in input) bool { return in.value == leaf.Value })
	})
}

// concat passes over parts that are empty whatever their shape, which exporters start a growing tensor from.
func concat(axis int, parts []array) array {
	filled := slices.DeleteFunc(slices.Clone(parts), func(x array) bool { return slices.Equal(x.Shape, []int{0}) })
	if len(filled) == 0 {
		return parts[0]
	}
	return lower.Concat(axis, filled...)
}

func depthToSpace(c *call) any {
	x, block := c.ranked(0, 4), c.number(c.count("blocksize"))
	d := c.dims(x)
	channels := d[1].Div(block).Div(block)
	if c.choice("mode", "DCR", "CRD") == "DCR" {
		x = c.reshape(x, d[0], block, block, channels, d[2], d[3]).Permute(0, 3, 4, 1, 5, 2)
	} else {
		x = c.reshape(x, d[0], channels, block, block, d[2], d[3]).Permute(0, 1, 4, 2, 5, 3)
	}
	return c.reshape(x, d[0], channels, d[2].Mul(block), d[3].Mul(block))
}

func spaceToDepth(c *call) any {
	x, block := c.ranked(0, 4), c.number(c.count("blocksize"))
	d := c.dims(x)
	rows, columns := d[2].Div(block), d[3].Div(block)
	x = c.reshape(x, d[0], d[1], rows, block, columns, block)
	if c.choice("mode", "DCR", "CRD") == "DCR" {
		x = x.Permute(0, 3, 5, 1, 2, 4)
	} else {
		x = x.Permute(0, 1, 3, 5, 2, 4)
	}
	return c.reshape(x, d[0], d[1].Mul(block).Mul(block), rows, columns)
}

func triangle(c *call) any {
	x := c.atLeast(0, 2)
	diagonal := x.Positions(-1).Sub(x.Positions(-2))
	k := either[lower.Operand](c.given(1), c.scalar(1), 0)
	return diagonal.Compare(either(c.flagOn("upper"), ir.GE, ir.LE), diagonal.Like(k)).Where(x, 0)
}
