package tosa

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var layoutOps = opTable{
	"const":          row(ir.Pure, "", 0, "constant", constant("values")),
	"const_shape":    row(ir.Pure, "", 0, "the attributes of the ops that use it", constant("values")),
	"arith.constant": row(ir.Pure, "", 0, "constant", constant("value")),
	"identity":       view("input1", "its operand", func(c *site) array { return c.args[0] }),
	"reshape":        view("input1 shape", "reshape", reshape),
	"slice":          view("input1 start size", "slice", slice),
	"reverse":        view("input1", "reverse", func(c *site) array { return c.args[0].Flip(c.axis(c.args[0])) }),
	"transpose":      view("input1", "transpose", transpose),
	"tile":           row(ir.Pure, "input1 multiples", 0, "broadcast and reshape", tile),
	"pad":            row(ir.Pure, "input1 padding pad_const", 0, "pad", pad),
	"concat":         row(ir.Pure, "input1 input1...", 0, "concat", concat),
}

func view(operands, doc string, result func(c *site) array) *opDef {
	return row(ir.Pure, operands, 0, doc, result).tagged(ir.ViewCopy)
}

func constant(attribute string) func(c *site) array {
	return func(c *site) array {
		dense := attrAs[*mlir.Dense](c, attribute, "a dense tensor")
		t := c.rankedType(dense.Type)
		if to := c.target().dtype; to.IsInteger() && t.DType.IsInteger() && to.Bits() == t.DType.Bits() && to.Bits() >= 8 {
			t.DType = to // the elements of a quantized type are written signless
		}
		if length, isShape := shapeLength(c.op.Results[0].Type); isShape && length == 0 && t.Len() == 1 {
			return c.Array(c.Ints(tensor.I64)) // MLIR lets one entry stand for none
		}
		return c.Array(c.Constant(t, dense.Data))
	}
}

// inferred is the size that MLIR writes where one follows from the others.
const inferred = -1

func reshape(c *site) array {
	x, shape := c.args[0], c.atLeast(inferred, "shape", c.shape(1, -1))
	sizes := ir.Statics(shape...)
	if axis := slices.Index(shape, inferred); axis >= 0 {
		others := 1
		for _, size := range slices.Delete(shape, axis, axis+1) {
			c.Need(size > 0, "expected the sizes beside a -1 to be positive, found %d", size)
			c.Need(others <= ir.MaxElements/size, "the shape is beyond the limit of %d elements", ir.MaxElements)
			others *= size
		}
		sizes[axis] = c.divided("the number of elements", x.Elements(), others)
	}
	return x.Reshape(sizes...)
}

func slice(c *site) array {
	x := c.args[0]
	start, size := c.atLeast(0, "start", c.shape(1, x.Rank())), c.shape(2, x.Rank())
	limit := x.Sizes()
	for axis, length := range size {
		if length != inferred {
			c.Need(length > 0, "expected size of at least 1, found %v", size)
			limit[axis] = c.AddSize(ir.Static(start[axis]), ir.Static(length))
		}
	}
	return c.Array(c.Slice(x.Value, ir.Statics(start...), limit, nil))
}

func transpose(c *site) array {
	x := c.args[0]
	return c.Array(c.Transpose(x.Value, c.ints("perms", x.Rank())...))
}

func tile(c *site) array {
	x := c.args[0]
	for axis, count := range c.atLeast(1, "multiples", c.shape(1, x.Rank())) {
		if count > 1 {
			x = x.Tile(axis, ir.Static(count))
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
