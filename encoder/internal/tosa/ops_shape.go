package tosa

import (
	"math/bits"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// shapeOps compute shapes: while importing where the sizes are static, and else as the program runs.
var shapeOps = opTable{
	"dim": shapeRow("input1", func(c *site) []ir.Size { return []ir.Size{c.args[0].Dim(c.axis(c.args[0]))} }),
	"concat_shape": shapeRow("input...", func(c *site) (sizes []ir.Size) {
		for i := range c.args {
			sizes = append(sizes, c.shape(i, anyCount)...)
		}
		return sizes
	}),
	"slice_shape":        shapeRow("input start size", sliceShape),
	"assert_equal_shape": {operands: "input1 input2", doc: "assert", lower: assertEqualShape},

	"add_shape":       binaryShape(func(c *site, x, y ir.Size) ir.Size { return c.AddSize(x, y) }),
	"sub_shape":       binaryShape(func(c *site, x, y ir.Size) ir.Size { return c.SubSize(x, y) }),
	"mul_shape":       binaryShape(func(c *site, x, y ir.Size) ir.Size { return c.MulSize(x, y) }),
	"max_shape":       binaryShape(func(c *site, x, y ir.Size) ir.Size { return c.MaxSize(x, y) }),
	"min_shape":       binaryShape(func(c *site, x, y ir.Size) ir.Size { return c.MinSize(x, y) }),
	"div_floor_shape": binaryShape((*site).quotient),
	"mod_shape":       binaryShape(func(c *site, x, y ir.Size) ir.Size { return c.SubSize(x, c.MulSize(c.quotient(x, y), y)) }),
	"div_ceil_shape": binaryShape(func(c *site, x, y ir.Size) ir.Size {
		whole := c.quotient(x, y)
		return c.AddSize(whole, c.MinSize(c.SubSize(x, c.MulSize(whole, y)), ir.Static(1)))
	}),

	"exp2_shape":       unaryShape(0, exp2Size),
	"log2_floor_shape": unaryShape(1, func(c *site, x ir.Size) ir.Size { return c.SubSize(c.bitLength(x), ir.Static(1)) }),
	"log2_ceil_shape":  unaryShape(1, func(c *site, x ir.Size) ir.Size { return c.bitLength(c.SubSize(x, ir.Static(1))) }),
}

func shapeRow(operands string, sizes func(c *site) []ir.Size) *opDef {
	return row(ir.Ordered, operands, 0, "arithmetic on sizes", func(c *site) array { return lower.SizeVector(c.Builder, sizes(c)) })
}

func binaryShape(combine func(c *site, x, y ir.Size) ir.Size) *opDef {
	return shapeRow("input1 input2", func(c *site) []ir.Size {
		sizes := c.shape(0, anyCount)
		for i, y := range c.shape(1, len(sizes)) {
			sizes[i] = combine(c, sizes[i], y)
		}
		return sizes
	})
}

func unaryShape(least int, f func(c *site, x ir.Size) ir.Size) *opDef {
	return shapeRow("input", func(c *site) []ir.Size {
		sizes := c.atLeast(least, "input", c.shape(0, anyCount))
		for i, x := range sizes {
			sizes[i] = f(c, x)
		}
		return sizes
	})
}

func (c *site) quotient(x, y ir.Size) ir.Size {
	c.relate(x, ir.GE, ir.Static(0), "expected a dividend of at least 0, found {0}")
	c.relate(y, ir.GE, ir.Static(1), "expected a divisor of at least 1, found {0}")
	return c.DivSize(x, y)
}

func exp2Size(c *site, x ir.Size) ir.Size {
	c.relate(x, ir.LE, ir.Static(30), "expected an exponent of at most {1}, found {0}")
	if x.Known() != ir.Dynamic {
		return ir.Static(1 << x.Known())
	}
	return c.SizeOf(c.Op(ir.OpShiftLeft, c.SizeValue(ir.Static(1)), c.SizeValue(x)))
}

func (c *site) bitLength(x ir.Size) ir.Size {
	if x.Known() != ir.Dynamic {
		return ir.Static(bits.Len(uint(x.Known())))
	}
	return c.SubSize(ir.Static(64), c.SizeOf(c.Op(ir.OpLeadingZeros, c.SizeValue(x))))
}

func sliceShape(c *site) []ir.Size {
	sizes := c.shape(0, anyCount)
	start, count := c.SizeOf(c.scalar(1).Value).Known(), c.SizeOf(c.scalar(2).Value).Known()
	inside := start >= 0 && count > 0 && count <= len(sizes)-start
	c.Need(inside, "expected a constant start and size within a shape of %d sizes", len(sizes))
	return slices.Clone(sizes[start : start+count])
}

func assertEqualShape(c *site) []*ir.Value {
	broadcasts := c.isSet("allow_broadcast")
	sizes := c.shape(0, anyCount)
	for i, y := range c.shape(1, len(sizes)) {
		left, right := c.Array(c.SizeValue(sizes[i])), c.Array(c.SizeValue(y))
		holds := left.Eq(right)
		if broadcasts {
			holds = holds.Or(left.Eq(1)).Or(right.Eq(1))
		}
		c.Assert(holds.Value, "expected equal shapes, found the sizes {0} and {1}", left.Value, right.Value)
	}
	return nil
}
