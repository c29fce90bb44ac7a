package main

import (
	"fmt"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/vasm"
	"github.com/amber/amber/tensor"
)

// pointwise lists every pointwise loop.
func pointwise() *catalog {
	c := &catalog{}
	c.floats(tensor.F32)
	c.floats(tensor.F64)
	c.oneType()
	for _, d := range []tensor.DType{tensor.U32, tensor.I32, tensor.U64, tensor.I64} {
		c.words(d)
	}
	c.bytes()
	for _, d := range []tensor.DType{tensor.U8, tensor.U16, tensor.U32, tensor.U64} {
		c.moves(d)
	}
	c.conversions()
	c.complexes()
	c.formulas()
	return c
}

func (c *catalog) floats(d tensor.DType) {
	t := lanes[d]
	c.commutative("ir.OpAdd", d, t, (*node).add)
	c.commutative("ir.OpMul", d, t, (*node).mul)
	c.binary("ir.OpSub", d, t, (*node).sub)
	c.binary("ir.OpDiv", d, t, (*node).div)
	c.fused("OpMulAdd", d, (*node).mulAdd)
	c.fused("OpMulSub", d, (*node).mulSub)
	c.fused("OpNegMulAdd", d, (*node).negMulAdd)
	c.extremes(d)
	c.comparisons(d)
	c.unary("ir.OpNeg", d, t, (*node).neg)
	c.unary("ir.OpAbs", d, t, (*node).abs)
	c.unary("ir.OpSign", d, t, (*node).sign)
	c.unary("ir.OpSqrt", d, t, (*node).sqrt)
	c.unary("ir.OpRsqrt", d, t, (*node).rsqrt)
	c.unary("ir.OpFloor", d, t, (*node).floor)
	c.unary("ir.OpCeil", d, t, (*node).ceil)
	c.unary("ir.OpRoundEven", d, t, (*node).roundEven)
	c.unary("ir.OpRoundAway", d, t, (*node).roundAway)
	c.unary("ir.OpIsFinite", d, t, (*node).isFinite)
	c.elementary("Exp", d, exp)
	c.elementary("Expm1", d, expm1)
	c.elementary("Log", d, log)
	c.elementary("Log1p", d, log1p)
	c.elementary("Logistic", d, logistic)
	c.elementary("Tanh", d, tanh)
	c.angular("Sin", d, nearSin)
	c.angular("Cos", d, nearCos)
	k := key{op: "ir.OpPow", dtype: d}
	x, y, _ := k.params(t)
	c.addFunction(k, pow(x, y), fmt.Sprint("Pow", d.Bits()))
	c.last().servesCells = d == tensor.F32 // that of f64 has no register to spare for the accumulator
}

// oneType lists the functions that have a loop for f32 or f64 only, or different ones.
func (c *catalog) oneType() {
	c.elementary("Erf", tensor.F32, erf)
	c.elementary("Erf", tensor.F64, wideErf)
	c.elementary("Cbrt", tensor.F32, cbrt)
	c.angular("Tan", tensor.F64, nearTan)
	k := key{op: "ir.OpAtan2", dtype: tensor.F32}
	y, x, _ := k.params(vasm.F32)
	c.addFunction(k, atan2(y, x), "Angle32")
}

// words lists the loops on integers of four and eight bytes.
func (c *catalog) words(d tensor.DType) {
	t := lanes[d].Unsigned()
	c.commutative("ir.OpAdd", d, t, (*node).add)
	c.commutative("ir.OpMul", d, t, (*node).mul)
	c.binary("ir.OpSub", d, t, (*node).sub)
	c.binary("ir.OpShiftLeft", d, t, (*node).shiftLeftBy)
	c.binary("ir.OpShiftRightLogical", d, t, (*node).shiftRightBy)
	c.binary("ir.OpShiftRightArithmetic", d, t.Signed(), (*node).shiftRightBy)
	c.binary("OpRotateLeft", d, t, (*node).rotateLeftBy)
	c.unary("ir.OpNeg", d, t, (*node).neg)
	if d.IsSigned() {
		c.unary("ir.OpAbs", d, lanes[d], (*node).abs)
	}
	c.logic(d)
	c.extremes(d)
	c.comparisons(d)
}

func (c *catalog) bytes() {
	for _, d := range []tensor.DType{tensor.U8, tensor.I8, tensor.Bool} {
		c.logic(d)
		c.extremes(d)
	}
}

func (c *catalog) logic(d tensor.DType) {
	t := lanes[d].Unsigned()
	c.commutative("ir.OpAnd", d, t, (*node).and)
	c.commutative("ir.OpOr", d, t, (*node).or)
	c.commutative("ir.OpXor", d, t, (*node).xor)
	c.unary("ir.OpNot", d, t, func(x *node) *node { return x.xor(^uint64(0) >> (64 - d.Bits())) })
}

func (c *catalog) extremes(d tensor.DType) {
	c.commutative("ir.OpMax", d, lanes[d], (*node).max)
	c.commutative("ir.OpMin", d, lanes[d], (*node).min)
	k := key{op: "OpClamp", dtype: d, scalars: scalarB | scalarC}
	x, low, high := k.params(lanes[d])
	c.add(k, x.max(low).min(high))
}

func (c *catalog) comparisons(d tensor.DType) {
	conditions := [...]vasm.Cond{ir.EQ: vasm.EQ, ir.NE: vasm.NE, ir.GE: vasm.GE, ir.GT: vasm.GT, ir.LE: vasm.LE, ir.LT: vasm.LT}
	for _, scalars := range []int{0, scalarB, scalarA} {
		for i, condition := range conditions {
			k, t := key{op: "ir.OpCompare", dtype: d, scalars: scalars, direction: ir.Direction(i)}, lanes[d]
			if scalars == scalarA || scalars == 0 && k.direction >= ir.LE {
				c.addMirror(k, k.mirror())
				continue
			}
			if d.IsSigned() && k.direction <= ir.NE {
				t = t.Unsigned()
			}
			x, y, _ := k.params(t)
			c.add(k, x.is(condition, y).boolean())
			c.last().commutes = k.direction <= ir.NE
		}
	}
}

// moves lists the loops that depend only on the size of an element. Lookup
// finds them under the unsigned type d.
func (c *catalog) moves(d tensor.DType) {
	t := lanes[d]
	c.add(key{op: "OpFill", dtype: d, scalars: scalarA}, param(0, t, true))
	for _, scalars := range []int{0, scalarB, scalarC, scalarB | scalarC} {
		k := key{op: "ir.OpSelect", dtype: d, scalars: scalars}
		_, yes, no := k.params(t)
		c.add(k, param(0, vasm.U8, false).to(t).is(vasm.EQ, 0).choose(no, yes))
	}
}

func (c *catalog) conversions() {
	add := func(from, to tensor.DType) {
		c.add(key{op: "ir.OpConvert", dtype: from, to: to}, convert(param(0, lanes[from], false), from, to))
	}
	small := []tensor.DType{tensor.U8, tensor.I8, tensor.U16, tensor.I16, tensor.Bool}
	for _, d := range append([]tensor.DType{tensor.F64, tensor.F16, tensor.BF16, tensor.I32}, small...) {
		add(d, tensor.F32)
		add(tensor.F32, d)
	}
	add(tensor.U32, tensor.F32)
	for _, word := range []tensor.DType{tensor.U32, tensor.I32} {
		for _, d := range append([]tensor.DType{tensor.U64, tensor.I64}, small...) {
			add(d, word)
			add(word, d)
		}
	}
	for _, d := range small {
		add(d, tensor.I64)
		add(tensor.I64, d)
	}
	add(tensor.I8, tensor.I16)
	add(tensor.U8, tensor.I16)
	for _, d := range []tensor.DType{tensor.F16, tensor.BF16} {
		c.add(key{op: "OpRoundTo", dtype: tensor.F32, to: d}, roundTo(param(0, vasm.F32, false), d))
	}
}

func (c *catalog) unary(op string, d tensor.DType, t vasm.Type, describe func(*node) *node) {
	c.add(key{op: op, dtype: d}, describe(param(0, t, false)))
}

func (c *catalog) elementary(name string, d tensor.DType, describe func(*node) *node) {
	c.addFunction(key{op: "ir.Op" + name, dtype: d}, describe(param(0, lanes[d], false)), fmt.Sprint(name, d.Bits()))
}

func (c *catalog) angular(name string, d tensor.DType, describe func(*node) *node) {
	c.addFunction(key{op: "ir.Op" + name, dtype: d}, describe(param(0, lanes[d], false)), fmt.Sprint("near", name, d.Bits()))
	c.last().takesNearAngle = true
}

func (c *catalog) binary(op string, d tensor.DType, t vasm.Type, describe func(*node, operand) *node) {
	for _, scalars := range []int{0, scalarB, scalarA} {
		k := key{op: op, dtype: d, scalars: scalars}
		x, y, _ := k.params(t)
		c.add(k, describe(x, y))
	}
}

func (c *catalog) commutative(op string, d tensor.DType, t vasm.Type, describe func(*node, operand) *node) {
	c.mirrored(key{op: op, dtype: d}, t, func(x, y, _ *node) *node { return describe(x, y) })
}

func (c *catalog) fused(op string, d tensor.DType, describe func(*node, operand, operand) *node) {
	for _, scalars := range []int{0, scalarC} {
		c.mirrored(key{op: op, dtype: d, scalars: scalars}, lanes[d], func(x, y, z *node) *node { return describe(x, y, z) })
	}
}

// mirrored enters an op whose first two operands commute, with neither or one of them a scalar.
func (c *catalog) mirrored(k key, t vasm.Type, describe func(x, y, z *node) *node) {
	c.add(k, describe(k.params(t)))
	c.last().commutes = true
	k.scalars |= scalarB
	c.add(k, describe(k.params(t)))
	c.addMirror(k.mirror(), k)
}

// mirror returns the key that means the same once a and b have changed places.
func (k key) mirror() key {
	k.scalars = k.scalars&scalarC | k.scalars&scalarA<<1 | k.scalars&scalarB>>1
	k.direction = k.direction.Swapped()
	return k
}
