package stablehlo

import (
	"fmt"
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var randomOps = opTable{
	"rng":               {operands: 3, lower: single(rng), doc: "seed, rng_bits and pointwise ops"},
	"rng_bit_generator": {operands: 1, lower: rngBitGenerator, doc: "rng_bits; the default algorithm is Philox"},
}

func rngBitGenerator(c *site) []*ir.Value {
	c.Need(len(c.results) == 2 && c.results[1].IsStatic(), "expected a state and an output of static shape, found %v", c.results)
	return c.randomBits(c.args[0], ir.Statics(c.results[1].Shape...))
}

// randomBits returns the next state and the output of the generator that rng_algorithm names.
func (c *site) randomBits(state *ir.Value, shape []ir.Size) []*ir.Value {
	c.Need(len(c.results) == 2, "expected 2 results, found %d", len(c.results))
	algorithm := ir.Philox
	if c.enum("rng_algorithm", "THREE_FRY", "PHILOX", "DEFAULT") == 0 {
		algorithm = ir.ThreeFry
	}
	c.Need(state.Compatible(c.results[0]), "expected the next state to be of type %s, found %s", state.Type, c.results[0])
	words := state
	if state.DType.Bits() == 32 && state.Rank() == 1 && state.IsStatic() && state.Len()%2 == 0 {
		words = c.Bitcast(c.Reshape(state, ir.Statics(state.Len()/2, 2)), tensor.U64)
	}
	fits := func(n int) bool { return words.Compatible(ir.TensorOf(tensor.U64, n)) }
	if !fits(2) && (algorithm != ir.Philox || !fits(3)) {
		return c.Unreachable(fmt.Sprintf("no generator has a state of type %s", state.Type), c.results)
	}
	next, bits := c.RNGBits(algorithm, words, c.results[1].DType, shape)
	if words != state {
		next = c.Reshape(c.Bitcast(next, state.DType), c.Shape(state))
	}
	return []*ir.Value{next, bits}
}

func rng(c *site) *ir.Value {
	a, b, dtype := c.args[0], c.args[1], c.result().DType
	c.needLeaves("parameters", c.args[:2], []ir.Type{ir.TensorOf(dtype), ir.TensorOf(dtype)})
	c.Need(!dtype.IsComplex(), "expected real numbers, found %s", dtype)
	shape := c.resultShape(c.args[2])
	normal := c.enum("rng_distribution", "UNIFORM", "NORMAL") == 1
	if !dtype.IsFloat() {
		c.Need(!normal, "expected floats for a normal distribution, found %s", dtype)
		low := c.Convert(a, tensor.U64)
		span := c.Op(ir.OpMax, c.Op(ir.OpSub, c.Convert(b, tensor.U64), low), c.Int(tensor.U64, 1))
		return c.Convert(c.Op(ir.OpAdd, low, c.Op(ir.OpRem, c.freshBits(tensor.U64, shape), span)), dtype)
	}
	unit := c.unitInterval(dtype, shape)
	wideA, wideB := c.Convert(a, unit.DType), c.Convert(b, unit.DType)
	if normal {
		// Box and Muller's transform.
		radius := c.Op(ir.OpSqrt, c.Op(ir.OpMul, c.Float(unit.DType, -2), c.Op(ir.OpLog1p, c.Op(ir.OpNeg, unit))))
		angle := c.Op(ir.OpMul, c.Float(unit.DType, 2*math.Pi), c.unitInterval(dtype, shape))
		return c.Convert(c.Op(ir.OpAdd, wideA, c.Op(ir.OpMul, wideB, c.Op(ir.OpMul, radius, c.Op(ir.OpCos, angle)))), dtype)
	}
	x := c.Convert(c.Op(ir.OpAdd, wideA, c.Op(ir.OpMul, unit, c.Op(ir.OpSub, wideB, wideA))), dtype)
	return c.Select(c.Compare(ir.LT, x, b), x, a) // rounding may reach b, which is excluded
}

func (c *site) freshBits(dtype tensor.DType, shape []ir.Size) *ir.Value {
	_, bits := c.RNGBits(ir.Philox, c.Op(ir.OpSeed), dtype, shape)
	return bits
}

// unitInterval draws from [0, 1), in f32 or f64, whichever holds dtype.
func (c *site) unitInterval(dtype tensor.DType, shape []ir.Size) *ir.Value {
	wide, words, digits := tensor.F32, tensor.U32, 24
	if dtype == tensor.F64 {
		wide, words, digits = tensor.F64, tensor.U64, 53
	}
	fraction := c.Op(ir.OpShiftRightLogical, c.freshBits(words, shape), c.Int(words, int64(words.Bits()-digits)))
	return c.Op(ir.OpMul, c.Convert(fraction, wide), c.Float(wide, math.Ldexp(1, -digits)))
}
