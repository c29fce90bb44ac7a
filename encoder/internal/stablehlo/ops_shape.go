package stablehlo

import (
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var shapeOps = opTable{
	"constant":     {types: storedTensors, lower: single(constant), doc: "constant; a splat is a broadcast of one element"},
	"iota":         {types: computedTensors, lower: single(iotaOp), doc: "iota"},
	"dynamic_iota": {operands: 1, types: computedTensors, lower: single(iotaOp), doc: "iota"},

	"broadcast":                {operands: 1, types: movedTensors, lower: single(broadcast), doc: "broadcast"},
	"broadcast_in_dim":         {operands: 1, types: storedTensors, lower: single(broadcastInDim), doc: "broadcast"},
	"dynamic_broadcast_in_dim": {operands: 2, types: storedTensors, lower: single(dynamicBroadcastInDim), doc: "broadcast"},
	"reshape":                  {operands: 1, types: storedTensors, lower: single(reshape), doc: "reshape"},
	"dynamic_reshape":          {operands: 2, types: storedTensors, lower: single(dynamicReshape), doc: "reshape"},
	"transpose":                {operands: 1, types: storedTensors, lower: single(transpose), doc: "transpose"},
	"reverse":                  {operands: 1, types: movedTensors, lower: single(reverse), doc: "reverse"},
	"concatenate":              {operands: variadic, types: movedTensors, lower: single(concatenate), doc: "concat"},
	"pad":                      {operands: 2, types: movedTensors, lower: single(pad), doc: "pad"},
	"dynamic_pad":              {operands: 5, types: movedTensors, lower: single(dynamicPad), doc: "pad"},

	"get_dimension_size":    {operands: 1, types: storedTensors, lower: single(getDimensionSize), doc: "dim"},
	"set_dimension_size":    {operands: 2, types: movedTensors, lower: single(setDimensionSize), doc: "an assert of the bound, and a pad that removes elements or adds zeros"},
	"compute_reshape_shape": {operands: 2, types: anyValues, lower: single(computeReshapeShape), doc: "arithmetic that replaces the size -1"},
	"cstr_reshapable":       {operands: 2, types: anyValues, lower: cstrReshapable, doc: "assert"},
}

func constant(c *site) *ir.Value { return c.denseValue("value") }

// denseValue appends the tensor that an attribute holds.
func (c *site) denseValue(name string) *ir.Value {
	dense := attrAs[*mlir.Dense](c.attrs, name, "a dense tensor")
	return c.standard.Dense(c.op, c.tensorType(dense.Type), dense)
}

// sizeList returns the count sizes in a vector.
func (c *site) sizeList(what string, vector *ir.Value, count int) []ir.Size {
	c.Need(vector.DType.IsInteger() && slices.Equal(vector.Shape, []int{count}),
		"expected %s as a vector of %d integers, found %s", what, count, vector.Type)
	return c.SizesOf(vector)
}

// resultShape returns the sizes that a vector gives to the result. Where only
// the result's type knows a size, the type is believed.
func (c *site) resultShape(vector *ir.Value) []ir.Size {
	declared := c.result().Shape
	shape := c.sizeList("the result's shape", vector, len(declared))
	for axis, size := range declared {
		if shape[axis].Known() == ir.Dynamic && size != ir.Dynamic {
			shape[axis] = ir.Static(size)
		}
	}
	return shape
}

// boundedShape returns the result's shape, which may have one dynamic size if it is bounded. That one is left at its bound.
func (c *site) boundedShape() (shape []ir.Size, dynamicAxis int) {
	declared := c.result().Shape
	dynamicAxis = slices.Index(declared, ir.Dynamic)
	shape = ir.Statics(declared...)
	if dynamicAxis >= 0 {
		bounds := c.bounds(c.op.Results[0].Type)
		c.Need(bounds != nil && bounds[dynamicAxis] >= 0 && !slices.Contains(declared[dynamicAxis+1:], ir.Dynamic),
			"expected a result of static shape, or with one bounded size, found %s", c.result())
		shape[dynamicAxis] = ir.Static(bounds[dynamicAxis])
	}
	return shape, dynamicAxis
}

func iotaOp(c *site) *ir.Value {
	var shape []ir.Size
	if len(c.args) > 0 {
		shape = c.resultShape(c.args[0])
	} else {
		shape, _ = c.boundedShape()
	}
	return c.Iota(c.result().DType, shape, c.int("iota_dimension"))
}

func broadcast(c *site) *ir.Value {
	x, leading := c.args[0], c.ints("broadcast_sizes")
	return c.Broadcast(x, append(ir.Statics(leading...), c.Shape(x)...), ir.Axes(len(leading) + x.Rank())[len(leading):])
}

func broadcastInDim(c *site) *ir.Value {
	x, axes := c.args[0], c.ints("broadcast_dimensions")
	shape, dynamicAxis := c.boundedShape()
	if i := slices.Index(axes, dynamicAxis); dynamicAxis >= 0 && 0 <= i && i < x.Rank() && x.Shape[i] != 1 {
		shape[dynamicAxis] = c.Dim(x, i)
	}
	return c.keepingQuantization(c.Broadcast(x, shape, axes), func(axis int) int { return axes[axis] })
}

func dynamicBroadcastInDim(c *site) *ir.Value {
	x, axes := c.args[0], c.ints("broadcast_dimensions")
	c.needAxes("known expanding and nonexpanding dimensions", x.Rank(),
		slices.Concat(c.intsOr("known_expanding_dimensions", nil), c.intsOr("known_nonexpanding_dimensions", nil)))
	return c.keepingQuantization(c.Broadcast(x, c.resultShape(c.args[1]), axes), func(axis int) int { return axes[axis] })
}

// needAxes checks that a list names distinct axes, where a lowering uses it before the IR's rules see it.
func (c *site) needAxes(what string, rank int, axes []int) {
	seen := make([]bool, rank)
	for _, axis := range axes {
		c.Need(0 <= axis && axis < rank, "%s: axis %d is out of range for rank %d", what, axis, rank)
		c.Need(!seen[axis], "%s: axis %d is repeated", what, axis)
		seen[axis] = true
	}
}

func reshape(c *site) *ir.Value {
	x := c.args[0]
	shape, dynamicAxis := c.boundedShape()
	if dynamicAxis >= 0 {
		shape[dynamicAxis] = ir.Static(1)
		shape[dynamicAxis] = c.DivSize(c.MulSize(c.Shape(x)...), c.MulSize(shape...))
	}
	return c.reshapeTo(shape)
}

func dynamicReshape(c *site) *ir.Value { return c.reshapeTo(c.resultShape(c.args[1])) }

// reshapeTo lets the quantized axis move, if each element keeps its scale.
func (c *site) reshapeTo(shape []ir.Size) *ir.Value {
	x, result := c.args[0], c.Reshape(c.args[0], shape)
	return c.keepingQuantization(result, func(from int) int {
		to := standard.Quantization(c.op.Results[0].Type).Axis
		if x.IsStatic() && result.IsStatic() {
			c.Need(x.Shape[from] == result.Shape[to] && ir.Product(x.Shape[:from]) == ir.Product(result.Shape[:to]),
				"quantized axis %d of %s cannot become axis %d of %s", from, x.Type, to, result.Type)
		}
		return to
	})
}

func transpose(c *site) *ir.Value {
	perm := c.ints("permutation")
	return c.keepingQuantization(c.Transpose(c.args[0], perm...), func(axis int) int { return slices.Index(perm, axis) })
}

// keepingQuantization checks that an op which moves axes leaves each element its scale and zero point.
func (c *site) keepingQuantization(result *ir.Value, moved func(axis int) int) *ir.Value {
	if !c.isQuantized() {
		return result
	}
	c.result()
	c.needQuantizedAlike()
	from, to := standard.Quantization(c.op.Operands[0].Type), standard.Quantization(c.op.Results[0].Type)
	c.Need(from != nil && to != nil && (from.Axis < 0) == (to.Axis < 0), "expected the operand and the result to be quantized in the same way")
	if from.Axis >= 0 {
		axis := moved(from.Axis)
		c.Need(to.Axis == axis, "expected the result to be quantized along axis %d, found %d", axis, to.Axis)
	}
	for i := range to.Scales {
		j := min(i, len(from.Scales)-1) // an axis of size 1 may be broadcast
		c.Need(j >= 0 && to.Scales[i] == from.Scales[j] && to.ZeroPoints[i] == from.ZeroPoints[j],
			"expected the result to keep the operand's scales and zero points, found %s and %s", from, to)
	}
	return result
}

func reverse(c *site) *ir.Value { return c.Reverse(c.args[0], c.ints("dimensions")...) }

func concatenate(c *site) *ir.Value { return c.Concat(c.int("dimension"), c.args...) }

// staticSizes returns a list attribute with an entry for each axis of x.
func (c *site) staticSizes(name string, x *ir.Value) []ir.Size {
	list := c.ints(name)
	c.Need(len(list) == x.Rank(), "expected %d entries in %s, found %d", x.Rank(), name, len(list))
	return ir.Statics(list...)
}

func pad(c *site) *ir.Value {
	x := c.args[0]
	return c.Pad(x, c.args[1], c.staticSizes("edge_padding_low", x), c.staticSizes("edge_padding_high", x), c.staticSizes("interior_padding", x))
}

func dynamicPad(c *site) *ir.Value {
	x := c.args[0]
	return c.Pad(x, c.args[1], c.sizeList("low padding", c.args[2], x.Rank()),
		c.sizeList("high padding", c.args[3], x.Rank()), c.sizeList("interior padding", c.args[4], x.Rank()))
}

func getDimensionSize(c *site) *ir.Value {
	size := c.Dim(c.args[0], c.int("dimension"))
	if size.Known() != ir.Dynamic {
		return c.Int(tensor.I32, int64(size.Known()))
	}
	return c.Convert(c.SizeValue(size), tensor.I32)
}

func setDimensionSize(c *site) *ir.Value {
	x, axis := c.args[0], c.int("dimension")
	c.Need(c.args[1].Equal(ir.TensorOf(tensor.I32)), "expected a size of type i32, found %s", c.args[1].Type)
	current, size := c.Dim(x, axis), c.SizeOf(c.args[1])
	bound := x.Shape[axis]
	if bounds := c.bounds(c.op.Operands[0].Type); bounds != nil && bounds[axis] != mlir.Dynamic {
		bound = bounds[axis]
	}
	if bound != ir.Dynamic {
		n, limit := c.SizeValue(size), c.Int(tensor.I64, int64(bound))
		c.Assert(c.Op(ir.OpAnd, c.Compare(ir.GE, n, c.Int(tensor.I64, 0)), c.Compare(ir.LE, n, limit)), "size {0} is not between 0 and its bound of {1}", n, limit)
	}
	high := make([]ir.Size, x.Rank())
	high[axis] = c.SubSize(size, current)
	return c.Pad(x, c.Int(x.DType, 0), nil, high, nil)
}

// reshapeParts returns, as i64, the element count and the shape that the two reshape helpers take,
// where the shape has -1, and the product of its other sizes.
func (c *site) reshapeParts() (elements, shape, isFree, product *ir.Value) {
	c.Need(len(c.args) == 2 && c.args[0].DType.IsInteger() && c.args[0].Rank() == 0 && c.args[1].DType.IsInteger() && c.args[1].Rank() == 1,
		"expected a count and a vector of sizes, found %v", ir.Types(c.args))
	elements, shape = c.Convert(c.args[0], tensor.I64), c.Convert(c.args[1], tensor.I64)
	one := c.Int(tensor.I64, 1)
	isFree = c.Compare(ir.EQ, shape, c.Int(tensor.I64, -1))
	return elements, shape, isFree, c.Reduce(ir.OpMul, c.Select(isFree, one, shape), one, 0)
}

func computeReshapeShape(c *site) *ir.Value {
	elements, shape, isFree, product := c.reshapeParts()
	return c.Convert(c.Select(isFree, c.Op(ir.OpDiv, elements, product), shape), c.result().DType)
}

func cstrReshapable(c *site) []*ir.Value {
	elements, shape, isFree, product := c.reshapeParts()
	zero := c.Int(tensor.I64, 0)
	free := c.Reduce(ir.OpAdd, c.Convert(isFree, tensor.I64), zero, 0)
	divides := c.Op(ir.OpAnd, c.Compare(ir.EQ, free, c.Int(tensor.I64, 1)), c.Compare(ir.EQ, c.Op(ir.OpRem, elements, product), zero))
	fits := c.Select(c.Compare(ir.EQ, free, zero), c.Compare(ir.EQ, elements, product), divides)
	valid := c.Compare(ir.GE, c.Reduce(ir.OpMin, shape, zero, 0), c.Int(tensor.I64, -1))
	c.Assert(c.Op(ir.OpAnd, fits, valid), "{0} elements cannot take the requested shape", elements)
	return []*ir.Value{c.Int(tensor.Bool, 1)} // a witness
}
