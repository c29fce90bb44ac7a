package tosa

import (
	"math"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

var pointwiseOps = opTable{
	"ceil":    unary(floats, ir.OpCeil),
	"floor":   unary(floats, ir.OpFloor),
	"cos":     unary(floats, ir.OpCos),
	"sin":     unary(floats, ir.OpSin),
	"exp":     unary(floats, ir.OpExp),
	"log":     unary(floats, ir.OpLog),
	"erf":     unary(floats, ir.OpErf),
	"tanh":    unary(floats, ir.OpTanh),
	"sigmoid": unary(floats, ir.OpLogistic),
	"rsqrt":   unary(floats, ir.OpRsqrt),

	"clz":         unary(integers, ir.OpLeadingZeros),
	"bitwise_not": unary(booleans|integers, ir.OpNot),
	"bitwise_and": binary(booleans|integers, ir.OpAnd),
	"bitwise_or":  binary(booleans|integers, ir.OpOr),
	"bitwise_xor": binary(booleans|integers, ir.OpXor),
	"logical_not": unary(booleans, ir.OpNot),
	"logical_and": binary(booleans, ir.OpAnd),
	"logical_or":  binary(booleans, ir.OpOr),
	"logical_xor": binary(booleans, ir.OpXor),

	"equal":         comparison(ir.EQ),
	"greater":       comparison(ir.GT),
	"greater_equal": comparison(ir.GE),
	"maximum":       extremum(ir.OpMax),
	"minimum":       extremum(ir.OpMin),

	"reciprocal": elementwise(ir.Pure, "input1", floats, "div", func(c *site) array { return c.args[0].Reciprocal() }),
	"clamp":      elementwise(ir.Pure, "input", numbers, "max and min", clamp),
	"select":     elementwise(ir.Pure, "input1 input2 input3", booleans, "select", choose),
	"pow":        elementwise(ir.MayTrap, "input1 input2", floats, "require and pow", power),
}

func elementwise(effect ir.Effect, operands string, takes class, doc string, result func(c *site) array) *opDef {
	return row(effect, operands, takes, doc, result).tagged(ir.Pointwise)
}

func unary(takes class, op ir.Op) *opDef {
	return elementwise(ir.Pure, "input1", takes, op.String(), func(c *site) array { return c.args[0].Unary(op) })
}

func binary(takes class, op ir.Op) *opDef {
	return elementwise(ir.Pure, "input1 input2", takes, op.String(), func(c *site) array {
		x, y := c.pair()
		return x.Binary(op, y)
	})
}

func comparison(direction ir.Direction) *opDef {
	return elementwise(ir.Pure, "input1 input2", 0, "compare", func(c *site) array {
		x, y := c.pair()
		return x.Compare(direction, y)
	})
}

func extremum(op ir.Op) *opDef {
	return elementwise(ir.Pure, "input1 input2", 0, op.String(), func(c *site) array {
		x, y := c.pair()
		if c.ignoresNaN(x) {
			x, y = x.IsNaN().Where(y, x), y.IsNaN().Where(x, y)
		}
		return x.Binary(op, y)
	})
}

func clamp(c *site) array {
	x := c.args[0]
	low, high := c.bound("min_val", x.DType), c.bound("max_val", x.DType)
	lowest, highest := scalar.Float(x.DType, low), scalar.Float(x.DType, high)
	c.Need(lowest <= highest, "expected min_val <= max_val, found %g and %g", lowest, highest)
	floor := c.Array(c.Bits(x.DType, low))
	if c.ignoresNaN(x) {
		x = x.IsNaN().Where(floor, x)
	}
	return x.Clamp(floor, c.Array(c.Bits(x.DType, high)))
}

// bound returns the bits of an attribute that has the input's element type.
func (c *site) bound(name string, dtype tensor.DType) uint64 {
	if dtype.IsFloat() {
		return scalar.FromFloat(dtype, attrAs[mlir.Float](c, name, "a floating-point number").Value)
	}
	bound := attrAs[mlir.Int](c, name, "an integer")
	c.Need(point(bound.Value).inside(c.source(0).limits()) || mlir.Storage(bound.Type).Bits() == dtype.Bits(),
		"attribute %s: expected a value of %s, found %d", name, c.source(0), bound.Value)
	return scalar.FromInt(dtype, bound.Value)
}

func choose(c *site) array {
	all := c.broadcast(c.args[0], c.args[1], c.typed(2, c.args[1].DType))
	return all[0].Where(all[1], all[2])
}

func power(c *site) array {
	x, y := c.pair()
	if isWholeConstant(c.args[1].Value) { // this is how producers write x ** 2, whatever the sign of x
		return x.Pow(y)
	}
	finite := x.Unary(ir.OpIsFinite).And(y.Unary(ir.OpIsFinite))
	defined := x.Gt(0).Or(x.Eq(0).And(y.Gt(0)))
	return c.require(x.Pow(y), finite.And(defined), "finite operands, with base > 0, or base == 0 and exponent > 0",
		named{"base", c.args[0]}, named{"exponent", c.args[1]})
}

// isWholeConstant reports whether v is a constant of whole numbers other than 0, however it was shaped or converted.
func isWholeConstant(v *ir.Value) bool {
	keepsValues := func(in *ir.Instr) bool { return in.Op.Has(ir.ViewCopy) || in.Op == ir.OpConvert }
	for v.Def != nil && keepsValues(v.Def) && len(v.Def.Args) == 1 {
		v = v.Def.Args[0]
	}
	if !v.Is(ir.OpConstant) {
		return false
	}
	data, _ := v.Def.Literal().Bytes() // an importer's blobs are in memory
	for i := range v.Len() {
		if n := scalar.Float(v.DType, scalar.Get(v.DType, data, i)); n == 0 || math.Mod(n, 1) != 0 {
			return false
		}
	}
	return true
}
