package main

import (
	"math"

	"github.com/amber/amber/kernels/internal/vasm"
	"github.com/amber/amber/tensor"
)

// complexes lists the loops on c64, which a lane holds as a u64 whose low half is the real part.
func (c *catalog) complexes() {
	x, y, _ := key{}.params(vasm.F32)
	c.add(key{op: "ir.OpComplex", dtype: tensor.F32}, joinParts(x, y))
	x, y, _ = key{}.params(vasm.U64)
	c.add(key{op: "ir.OpMul", dtype: tensor.C64}, complexProduct(x, y))
	c.add(key{op: "ir.OpAdd", dtype: tensor.C64}, x.byParts("+", (*vasm.Func).Add, y))
	c.add(key{op: "ir.OpSub", dtype: tensor.C64}, x.byParts("-", (*vasm.Func).Sub, y))
	re, im := x.parts()
	c.add(key{op: "ir.OpReal", dtype: tensor.C64}, re)
	c.add(key{op: "ir.OpImag", dtype: tensor.C64}, im)
	c.add(key{op: "ir.OpAbs", dtype: tensor.C64}, complexAbs(x))
}

func (x *node) parts() (re, im *node) {
	return x.to(vasm.U32).as(vasm.F32), x.shiftRight(32).to(vasm.U32).as(vasm.F32)
}

// byParts applies an op of f32 to both halves of each lane at once.
func (x *node) byParts(operator string, op func(*vasm.Func, vasm.Type, vasm.Vec, vasm.Vec) vasm.Vec, y *node) *node {
	format := "complexBits(complexOf(%s) " + operator + " complexOf(%s))"
	return x.step(format, func(f *vasm.Func, v []vasm.Vec) vasm.Vec { return op(f, vasm.F32, v[0], v[1]) }, y)
}

func joinParts(re, im *node) *node {
	return re.bits().to(vasm.U64).or(im.bits().to(vasm.U64).shiftLeft(32))
}

func complexProduct(x, y *node) *node {
	a, b := x.parts()
	c, d := y.parts()
	return joinParts(a.mul(c).sub(b.mul(d)), a.mul(d).add(b.mul(c)))
}

// complexAbs works in f64, whose range and digits let the plain formula serve. An infinite part beats a NaN.
func complexAbs(z *node) *node {
	re, im := z.parts()
	re, im = re.to(vasm.F64), im.to(vasm.F64)
	x, y := re.mul(re), im.mul(im)
	sum := y.is(vasm.EQ, math.Inf(1)).choose(y, x.add(y))
	return x.is(vasm.EQ, math.Inf(1)).choose(x, sum).sqrt().to(vasm.F32)
}
