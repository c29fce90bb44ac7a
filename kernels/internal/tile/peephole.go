package tile

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

// simplify returns a cheaper way to the value of n, or nil.
func (g *graph) simplify(n *operation) *node {
	x, y, dtype := n.args[0], n.args[1], n.operandType()
	switch n.op {
	case ir.OpReal:
		if !dtype.IsComplex() {
			return x
		}
	case ir.OpImag:
		if !dtype.IsComplex() {
			return g.integer(dtype, 0)
		}
	case ir.OpExp:
		if dtype == tensor.C64 {
			return g.complexExp(x)
		}
	case ir.OpAbs:
		if dtype.IsUnsigned() {
			return x
		}
	case ir.OpSign:
		if dtype.IsUnsigned() {
			return g.apply(ir.OpMin, x, g.integer(dtype, 1))
		}
		if dtype.IsSigned() {
			return g.apply(ir.OpMin, g.apply(ir.OpMax, x, g.integer(dtype, -1)), g.integer(dtype, 1))
		}
	case ir.OpSelect:
		if isNarrowing(y) || isNarrowing(n.args[2]) {
			return g.widen(*n) // the choices are at hand in f32
		}
	case ir.OpPow:
		if y.isLiteral() && dtype.IsFloat() {
			return g.power(x, scalar.Float(dtype, y.bits[0]))
		}
	case ir.OpMin:
		return g.clamp(x, y)
	case ir.OpOr, ir.OpXor:
		return g.rotation(x, y)
	case ir.OpDiv:
		if y.isLiteral() && dtype.IsFloat() && dtype.Size() >= 4 {
			if fraction, exponent := math.Frexp(scalar.Float(dtype, y.bits[0])); math.Abs(fraction) == 0.5 && abs(exponent) < 100 {
				return g.apply(ir.OpMul, x, g.literal(dtype, element{scalar.FromFloat(dtype, math.Ldexp(fraction, 2-exponent))}))
			}
		}
		return g.quotient(x, y)
	case ir.OpRem:
		if q := g.quotient(x, y); q != nil {
			return g.apply(ir.OpSub, x, g.apply(ir.OpMul, q, y))
		}
	}
	return nil
}

// power has the exponents for which plain arithmetic is within the accuracy of pow.
func (g *graph) power(x *node, exponent float64) *node {
	switch exponent {
	case 1:
		return x
	case 2:
		return g.apply(ir.OpMul, x, x)
	case -1:
		return g.apply(ir.OpDiv, g.integer(x.dtype, 1), x)
	}
	if x.dtype.Size() < 4 { // it is computed in f32, and rounded once
		return nil
	}
	switch exponent {
	case 3:
		return g.apply(ir.OpMul, g.apply(ir.OpMul, x, x), x)
	case 0.5:
		return g.apply(ir.OpSqrt, g.asRadicand(x))
	case -0.5:
		return g.apply(ir.OpRsqrt, g.asRadicand(x))
	case 1.5:
		return g.apply(ir.OpMul, g.power(x, 0.5), g.asRadicand(x))
	case -1.5:
		return g.apply(ir.OpDiv, g.power(x, -0.5), g.asRadicand(x))
	}
	return nil
}

// asRadicand drops the signs of -0 and of minus infinity, as pow does and sqrt does not.
func (g *graph) asRadicand(x *node) *node {
	infinity := func(sign int) *node { return g.literal(x.dtype, element{scalar.FromFloat(x.dtype, math.Inf(sign))}) }
	return g.apply(ir.OpSelect, g.compare(ir.EQ, x, infinity(-1)), infinity(1), g.apply(ir.OpAdd, x, g.integer(x.dtype, 0)))
}

// complexExp works on the parts of a c64 in f64, whose range and digits let the plain formula serve.
func (g *graph) complexExp(z *node) *node {
	re, im := g.convert(g.apply(ir.OpReal, z), tensor.F64), g.convert(g.apply(ir.OpImag, z), tensor.F64)
	size := g.apply(ir.OpExp, re)
	x, y := g.apply(ir.OpMul, size, g.apply(ir.OpCos, im)), g.apply(ir.OpMul, size, g.apply(ir.OpSin, im))
	y = g.apply(ir.OpSelect, g.compare(ir.EQ, im, g.integer(tensor.F64, 0)), im, y) // even if size is infinite
	return g.apply(ir.OpComplex, g.convert(x, tensor.F32), g.convert(y, tensor.F32))
}

// splitLiteral returns the operands of a commutative op with a literal second, if either is one.
func splitLiteral(x, y *node) (other, literal *node, ok bool) {
	if x.isLiteral() {
		x, y = y, x
	}
	return x, y, y.isLiteral()
}

// clamp matches min(max(x, low), high).
func (g *graph) clamp(a, b *node) *node {
	inner, high, ok := splitLiteral(a, b)
	if !ok || !inner.is(ir.OpMax) {
		return nil
	}
	x, low, ok := splitLiteral(inner.args[0], inner.args[1])
	if !ok {
		return nil
	}
	return g.primitive(operation{kind: kernel.Apply, op: simd.OpClamp, dtype: x.dtype, args: [3]*node{x, low, high}})
}

// rotation matches x<<k | x>>(width-k).
func (g *graph) rotation(left, right *node) *node {
	if right.is(ir.OpShiftLeft) {
		left, right = right, left
	}
	if !left.is(ir.OpShiftLeft) || !right.is(ir.OpShiftRightLogical) || left.args[0] != right.args[0] {
		return nil
	}
	up, down, width := left.args[1], right.args[1], uint64(left.dtype.Bits())
	if !up.isLiteral() || !down.isLiteral() || up.bits[0] == 0 || up.bits[0] >= width || down.bits[0] != width-up.bits[0] {
		return nil
	}
	return g.primitive(operation{kind: kernel.Apply, op: simd.OpRotateLeft, dtype: left.dtype, args: left.args})
}

// contract fuses each f32 product that has one use into the sum or difference that uses it.
// It sees the whole graph, so that a value computed again in a later pass comes out the same.
func (g *graph) contract(stores []store) {
	for _, n := range countUses(stores) {
		if n.dtype != tensor.F32 || !n.is(ir.OpAdd) && !n.is(ir.OpSub) {
			continue
		}
		for i, product := range n.operands() {
			if product.is(ir.OpMul) && product.uses == 1 {
				op := simd.OpMulAdd
				if n.op == ir.OpSub {
					op = [...]ir.Op{simd.OpMulSub, simd.OpNegMulAdd}[i]
				}
				n.op, n.args = op, [3]*node{product.args[0], product.args[1], n.args[1-i]}
				break
			}
		}
	}
}
