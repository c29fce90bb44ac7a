package tosa

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var layoutOps = opTable{
	"const":       row(ir.Pure, "", 0, "constant", constant),
	"const_shape": row(ir.Pure, "", 0, "the attributes of the ops that use it", constant),
	"identity":    view("input1", "its operand", func(c *site) array { return c.args[0] }),
	"reshape":     view("input1 shape", "reshape", reshape),
	"slice":       view("input1 start size", "slice", slice),
	"reverse":     view("input1", "reverse", func(c *site) array { return c.args[0].Flip(c.axis(c.args[0])) }),
	"transpose":   view("input1", "transpose", transpose),
	"tile":        row(ir.Pure, "input1 multiples", 0, "broadcast and reshape", tile),
	"pad":         row(ir.Pure, "input1 padding pad_const", 0, "pad", pad),
	"concat":      row(ir.Pure, "input1 input1...", 0, "concat", concat),
}

func view(operands, doc string, result func(c *site) array) *opDef {
	return row(ir.Pure, operands, 0, doc, result).tagged(ir.ViewCopy)
}

func constant(c *site) array {
	dense := attrAs[*mlir.Dense](c, "values", "a dense tensor")
	t := c.rankedType(dense.Type)
	if to := c.target().dtype; to.IsInteger() && t.DType.IsInteger() && to.Bits() == t.DType.Bits() && to.Bits() >= 8 {
		t.DType = to // the elements of a quantized type are written signless
	}
	if length, isShape := shapeLength(c.op.Results[0].Type); isShape && length == 0 && t.Len() == 1 {
		return c.Array(c.Ints(tensor.I64)) // MLIR lets one entry stand for none
	}
	return c.Array(c.standard.Dense(c.op, t, dense))
}

// inferred is the size that MLIR writes where one follows from the others.
var inferred = ir.Static(-1)

func reshape(c *site) array {
	x, sizes := c.args[0], c.atLeast(inferred.Known(), "shape", c.shape(1, anyCount))
	if axis := slices.Index(sizes, inferred); axis >= 0 {
		sizes[axis] = ir.Static(1)
		known := 1
		for _, size := range sizes {
			c.relate(size, ir.GT, ir.Static(0), "expected the sizes beside a -1 to be positive, found {0}")
			c.Need(known <= ir.MaxElements/max(size.Known(), 1), "the shape is beyond the limit of %d elements", ir.MaxElements)
			known *= max(size.Known(), 1)
		}
		sizes[axis] = c.divided("the number of elements", x.Elements(), c.MulSize(sizes...))
	}
	return x.Reshape(sizes...)
}

func slice(c *site) array {
	x := c.args[0]
	start, limit := c.atLeast(0, "start", c.shape(1, x.Rank())), x.Sizes()
	for axis, length := range c.shape(2, x.Rank()) {
		if length != inferred {
			c.atLeast(1, "size", []ir.Size{length})
			limit[axis] = c.AddSize(start[axis], length)
		}
	}
	return c.Array(c.Slice(x.Value, start, limit, nil))
}

func transpose(c *site) array {
	x := c.args[0]
	return c.Array(c.Transpose(x.Value, c.ints("perms", x.Rank())...))
}

func tile(c *site) array {
	x := c.args[0]
	for axis, count := range c.atLeast(1, "multiples", c.shape(1, x.Rank())) {
		if count != ir.Static(1) {
			x = x.Tile(axis, count)
		}
	}
	return x
}

func pad(c *site) array {
	x := c.args[0]
	c.typed(2, x.DType)
	m := window{pad: c.atLeast(0, "padding", c.shape(1, 2*x.Rank()))}.motion()
	return c.Array(c.Pad(x.Value, c.scalar(2).Value, m.Low, m.High, nil))
}

func concat(c *site) array { return lower.Concat(c.axis(c.args[0]), c.args...) }
