package tile

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// convert adds a conversion between any two types, by way of others if it has no loop.
func (g *graph) convert(x *node, to tensor.DType) *node {
	from := x.dtype
	switch {
	case from == to:
		return x
	case from.IsInteger() && to.IsInteger() && from.Bits() == to.Bits():
		return g.bitcast(x, to)
	}
	if shorter := g.shortenRoundTrip(x, to); shorter != nil {
		return shorter
	}
	if direct := g.primitive(operation{kind: kernel.Apply, op: ir.OpConvert, dtype: to, to: to, args: [3]*node{x}}); direct != nil {
		return direct
	}
	switch {
	case from.IsComplex():
		return g.convert(g.apply(ir.OpReal, x), to)
	case to.IsComplex():
		return g.apply(ir.OpComplex, g.convert(x, scalar.Part(to)), g.integer(scalar.Part(to), 0))
	case isPartOfByte(from):
		return g.convert(g.relabel(x, byteOf(from)), to)
	case widest(from) != from:
		return g.convert(g.convert(x, widest(from)), to)
	case to == tensor.Bool:
		return g.compare(ir.NE, x, g.integer(from, 0))
	case to.IsFloat() && from == tensor.F32:
		return g.encode(x, to)
	case to.IsFloat():
		return g.convert(g.convert(x, tensor.F32), to)
	}

	// What remains goes to an integer narrower than i32.
	x = g.convert(x, tensor.I32)
	if from.IsFloat() {
		low, high := scalar.Range(to)
		x = g.apply(ir.OpMin, g.apply(ir.OpMax, x, g.integer(tensor.I32, low)), g.integer(tensor.I32, int64(high)))
	}
	if !isPartOfByte(to) {
		return g.convert(x, to)
	}
	unused, back := g.integer(tensor.I32, int64(32-to.Bits())), ir.OpShiftRightLogical
	if to.IsSigned() {
		back = ir.OpShiftRightArithmetic
	}
	return g.relabel(g.convert(g.apply(back, g.apply(ir.OpShiftLeft, x, unused), unused), byteOf(to)), to)
}

// encode rounds an f32 to a float of one byte, in ops that have vector loops.
func (g *graph) encode(x *node, to tensor.DType) *node {
	const mantissaBits, bias = 23, 127
	format := scalar.Narrow(to)
	if format.MantissaBits == 0 { // it has no sign, and rounds ties up
		return g.convert(g.convert(x, tensor.F64), to)
	}
	word := func(n int) *node { return g.integer(tensor.I32, int64(n)) }
	patternOf := func(x float64) *node { return word(int(format.Encode(x))) }
	with := func(op ir.Op, x *node, n int) *node { return g.apply(op, x, word(n)) }
	size, dropped := g.apply(ir.OpAbs, x), mantissaBits-format.MantissaBits
	bits := g.relabel(size, tensor.I32)

	odd := with(ir.OpAnd, with(ir.OpShiftRightLogical, bits, dropped), 1)
	rebiased := with(ir.OpAdd, bits, 1<<(dropped-1)-1-(bias-format.Bias)<<mantissaBits)
	normal := with(ir.OpShiftRightLogical, g.apply(ir.OpAdd, rebiased, odd), dropped)
	// Adding a number whose last place is the least subnormal rounds to a count of those.
	shifter := word((bias + 1 - format.Bias + dropped) << mantissaBits)
	subnormal := g.apply(ir.OpSub, g.relabel(g.apply(ir.OpAdd, size, g.relabel(shifter, tensor.F32)), tensor.I32), shifter)
	pattern := g.apply(ir.OpSelect, g.compare(ir.LT, bits, word((bias+1-format.Bias)<<mantissaBits)), subnormal, normal)
	pattern = g.apply(ir.OpMin, pattern, patternOf(math.Inf(1))) // which follows the greatest number, or is it
	pattern = g.apply(ir.OpSelect, g.compare(ir.EQ, x, x), pattern, patternOf(math.NaN()))

	signBit := format.ExponentBits + format.MantissaBits
	sign := with(ir.OpAnd, with(ir.OpShiftRightLogical, g.relabel(x, tensor.I32), 31-signBit), 1<<signBit)
	if format.Encode(math.Copysign(0, -1)) == 0 {
		sign = g.apply(ir.OpSelect, g.compare(ir.EQ, pattern, word(0)), pattern, sign)
	}
	return g.relabel(g.convert(g.apply(ir.OpOr, pattern, sign), tensor.U8), to)
}

// shortenRoundTrip keeps a chain of ops on a narrow float in f32. It returns nil if x is no part of one.
func (g *graph) shortenRoundTrip(x *node, to tensor.DType) *node {
	switch {
	case x.is(simd.OpRoundTo) && x.to == to:
		return g.convert(x.args[0], to)
	case !isNarrowing(x) || to != tensor.F32:
		return nil
	case x.args[0].rounded == x.dtype:
		return x.args[0]
	}
	return g.primitive(operation{kind: kernel.Apply, op: simd.OpRoundTo, dtype: to, to: x.dtype, args: x.args})
}

// isNarrowing reports whether x is a narrow float made from an f32.
func isNarrowing(x *node) bool {
	return x.is(ir.OpConvert) && x.args[0].dtype == tensor.F32 && scalar.Narrow(x.dtype) != nil
}

// bitcast adds the op of that name. Only a signed part of a byte is stored unlike the other types of its width.
func (g *graph) bitcast(x *node, to tensor.DType) *node {
	from := x.dtype
	if from.Bits() >= 8 || from.IsSigned() == to.IsSigned() {
		return g.relabel(x, to)
	}
	wide := g.convert(g.relabel(x, tensor.U8), tensor.I32)
	if to.IsSigned() {
		return g.convert(wide, to)
	}
	return g.relabel(g.convert(wide, unsigned(to)), to)
}

// relabel gives the same bytes another type, at no cost.
func (g *graph) relabel(x *node, to tensor.DType) *node {
	if x.is(ir.OpBitcast) {
		x = x.args[0]
	}
	switch {
	case x.dtype == to:
		return x
	case x.isLiteral():
		return g.literal(to, x.bits)
	}
	return g.intern(operation{kind: kernel.Apply, op: ir.OpBitcast, dtype: to, args: [3]*node{x}})
}

func isPartOfByte(dtype tensor.DType) bool { return dtype.Bits() < 8 && !dtype.IsFloat() }

// byteOf returns the type that is stored as a boolean or small integer is.
func byteOf(dtype tensor.DType) tensor.DType {
	if dtype.IsSigned() {
		return tensor.I8
	}
	return tensor.U8
}
