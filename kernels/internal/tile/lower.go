package tile

import (
	"fmt"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// instr adds a pointwise op of the IR.
func (g *graph) instr(op ir.Op, attrs any, args []*node) *node {
	switch x := args[0]; op {
	case ir.OpConvert:
		return g.convert(x, attrs.(*ir.Cast).To)
	case ir.OpBitcast:
		return g.bitcast(x, attrs.(*ir.Cast).To)
	case ir.OpCompare:
		how := attrs.(*ir.Compare)
		if how.Total && x.dtype.IsFloat() {
			return g.compare(how.Direction, g.totalOrder(x), g.totalOrder(args[1]))
		}
		return g.compare(how.Direction, x, args[1])
	case ir.OpReducePrecision:
		precision := *attrs.(*ir.ReducePrecision)
		if narrow := scalar.Narrow(x.dtype); narrow != nil && precision.ExponentBits >= narrow.ExponentBits {
			precision.ExponentBits = 8 // the type's own subnormals stay
		}
		bits := element{uint64(precision.ExponentBits), uint64(precision.MantissaBits)}
		return g.lower(operation{op: op, dtype: x.dtype, args: [3]*node{x}, bits: bits})
	}
	return g.apply(op, args...)
}

// apply adds an op that has no attributes.
func (g *graph) apply(op ir.Op, args ...*node) *node {
	n := operation{op: op, dtype: args[len(args)-1].dtype}
	copy(n.args[:], args)
	switch op {
	case ir.OpIsFinite:
		n.dtype = tensor.Bool
	case ir.OpComplex:
		n.dtype = scalar.ComplexOf(n.dtype)
	case ir.OpAbs, ir.OpReal, ir.OpImag:
		n.dtype = scalar.Part(n.dtype)
	}
	return g.lower(n)
}

func (g *graph) compare(direction ir.Direction, x, y *node) *node {
	return g.lower(operation{op: ir.OpCompare, dtype: tensor.Bool, args: [3]*node{x, y}, direction: direction})
}

// totalOrder returns integers that are ordered as IEEE totalOrder has the floats.
func (g *graph) totalOrder(x *node) *node {
	ints := signed(x.dtype)
	if x.dtype.Size() == 1 {
		x, ints = g.convert(x, tensor.F32), tensor.I32 // not all of these have a sign bit, or a -0
	}
	bits := g.convert(g.bitcast(x, ints), widest(ints))
	_, magnitude := scalar.Range(ints)
	negative := g.apply(ir.OpShiftRightArithmetic, bits, g.integer(bits.dtype, int64(bits.dtype.Bits()-1)))
	return g.apply(ir.OpXor, bits, g.apply(ir.OpAnd, negative, g.integer(bits.dtype, int64(magnitude))))
}

// lower adds an op in terms of loops that exist.
func (g *graph) lower(n operation) *node {
	n.kind = kernel.Apply
	if n.operandType() == tensor.Bool {
		n.op = logical(n.op)
	}
	if simpler := g.simplify(&n); simpler != nil {
		return simpler
	}
	if direct := g.primitive(n); direct != nil {
		return direct
	}
	return g.widen(n)
}

// logical returns what an op means on booleans.
func logical(op ir.Op) ir.Op {
	switch op {
	case ir.OpAdd, ir.OpMax:
		return ir.OpOr
	case ir.OpMul, ir.OpMin:
		return ir.OpAnd
	}
	return op
}

// widen computes an op in the next wider type, and rounds or wraps the result.
func (g *graph) widen(n operation) *node {
	narrow, result := n.operandType(), n.dtype
	wide, extended := wider(narrow), narrow
	if wide == narrow {
		panic(fmt.Sprintf("tile: no loop for %s of %s", n.op, narrow))
	}
	switch n.op {
	case ir.OpShiftRightLogical, ir.OpPopcount, ir.OpLeadingZeros:
		extended = unsigned(narrow)
	case ir.OpShiftRightArithmetic:
		extended = signed(narrow)
	case ir.OpNot:
		if narrow == tensor.Bool {
			return g.apply(ir.OpXor, n.args[0], g.integer(narrow, 1))
		}
	}
	for i, arg := range n.operands() {
		if i > 0 || n.op != ir.OpSelect {
			n.args[i] = g.convert(g.bitcast(arg, extended), wide)
		}
	}
	if n.dtype == narrow && n.op != ir.OpCompare {
		n.dtype = wide
	} else if n.dtype != tensor.Bool {
		n.dtype = wider(n.dtype) // a part of a complex number
	}
	y := g.lower(n)
	switch n.op {
	case ir.OpLeadingZeros:
		y = g.apply(ir.OpSub, y, g.integer(wide, int64(wide.Bits()-narrow.Bits())))
	case ir.OpMax, ir.OpMin, ir.OpAbs, ir.OpSelect:
		if wide == tensor.F32 {
			y.rounded = narrow
		}
	}
	return g.convert(y, result)
}

// reduce adds a reduction. Narrow floats accumulate in f32, and round once.
func (g *graph) reduce(op ir.Op, x, initial *node) *node {
	dtype := x.dtype
	if dtype == tensor.Bool {
		switch logical(op) { // these have vector reductions
		case ir.OpOr:
			op = ir.OpMax
		case ir.OpAnd:
			op = ir.OpMin
		}
	}
	wide := widest(dtype)
	n := operation{kind: kernel.Reduce, op: op, dtype: wide, args: [3]*node{g.convert(x, wide), g.convert(initial, wide)}}
	return g.convert(g.intern(n), dtype)
}

// wider returns the type that stands in where dtype has no loop.
func wider(dtype tensor.DType) tensor.DType {
	switch dtype {
	case tensor.F32:
		return tensor.F64
	case tensor.C64:
		return tensor.C128
	}
	return widest(dtype)
}

// widest returns the type in which dtype does its arithmetic.
func widest(dtype tensor.DType) tensor.DType {
	switch {
	case dtype.Size() >= 4:
		return dtype
	case dtype.IsFloat():
		return tensor.F32
	}
	return tensor.I32
}

var signedOfWidth = [129]tensor.DType{2: tensor.I2, 4: tensor.I4, 8: tensor.I8, 16: tensor.I16, 32: tensor.I32, 64: tensor.I64}

// signed and unsigned return the integers as wide as dtype.
func signed(dtype tensor.DType) tensor.DType   { return signedOfWidth[dtype.Bits()] }
func unsigned(dtype tensor.DType) tensor.DType { return signed(dtype) + (tensor.U2 - tensor.I2) }
