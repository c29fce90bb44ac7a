package main

import (
	"math"

	"github.com/amber/amber/kernels/internal/vasm"
)

// nearAngle is the greatest magnitude that the functions named near are for.
const nearAngle = 1 << 20

func nearSin(x *node) *node {
	sin, cos, quadrant := reduceAngle(x.abs(), 0)
	return quadrant.isEven().choose(sin, cos).flipped(quadrant, 1).flipped(x.bits(), x.t.Bits()-1)
}

func nearCos(x *node) *node {
	sin, cos, quadrant := reduceAngle(x, 1)
	return quadrant.isEven().choose(sin, cos).flipped(quadrant, 1)
}

func nearTan(x *node) *node {
	sin, cos, quadrant := reduceAngle(x.abs(), 0)
	even := quadrant.isEven()
	return even.choose(sin, cos).div(even.choose(cos, sin)).flipped(quadrant, 0).flipped(x.bits(), x.t.Bits()-1)
}

func (x *node) isEven() *node { return x.and(1).is(vasm.EQ, 0) }

// flipped returns -x where that bit of flags is set, and x elsewhere.
func (x *node) flipped(flags *node, bit int) *node {
	flags = flags.and(uint64(1) << bit)
	if shift := x.t.Bits() - 1 - bit; shift > 0 {
		flags = flags.shiftLeft(shift)
	}
	return x.bits().xor(flags).as(x.t)
}

// reduceAngle takes whole quarter turns from x. It returns the sine and cosine of
// what is left, and in the low bits of quadrant their count plus quarters.
func reduceAngle(x *node, quarters float64) (sin, cos, quadrant *node) {
	const high32, middle32, high64, middle64 = 0x1.921fb6p0, -0x1.777a5cp-25, 0x1.921fb54442d18p0, 0x1.1a62633145c07p-54
	shifter := x.shifter() + quarters
	shifted := x.mulAdd(2/math.Pi, shifter)
	n := shifted.sub(shifter)
	r := n.mulAdd(-byType(x, middle32, middle64), n.mulAdd(-byType(x, high32, high64), x))
	r = n.mulAdd(byType(x, high32+middle32-math.Pi/2, high64+middle64-math.Pi/2), r)
	square := r.mul(r)
	sin = square.polynomial(byType(x,
		[]float64{-0.1666665, 0.00833183, -0.00019471659},
		[]float64{
			-0.16666666666666666, 0.008333333333330946, -0.0001984126983675497, 2.755731610068303e-06,
			-2.5051131455427946e-08, 1.591810123027412e-10,
		})...).mul(square).mulAdd(r, r)
	cos = square.polynomial(byType(x,
		[]float64{1, -0.5, 0.041666634, -0.0013886796, 2.4376934e-05},
		[]float64{
			1, -0.5, 0.041666666666666664, -0.0013888888888887395, 2.4801587298763433e-05, -2.7557317270560326e-07,
			2.0876146024689747e-09, -1.1382614868556325e-11,
		})...)
	return sin, cos, shifted.bits()
}

// atan2 takes two f32 and works in f64, where no ratio of them overflows.
func atan2(ordinate *node, abscissa operand) *node {
	y, x := ordinate.to(vasm.F64), ordinate.like(abscissa).to(vasm.F64)
	// The bounds make a ratio of two infinities 1, and a ratio of two zeros 0.
	up, across := y.abs().atMost(0x1p400), x.abs().atLeast(0x1p-400).atMost(0x1p400)
	steep := up.is(vasm.GT, across)
	t := steep.choose(across, up).div(steep.choose(up, across))
	angle := t.mul(t).polynomial(1, -0.3333333333230858, 0.1999999965269345, -0.14285694570640292, 0.11110666303625419,
		-0.09085624177887072, 0.07654295472644398, -0.06487062356606563, 0.052943908816199266, -0.038767022568525905,
		0.02324837369843582, -0.010257166271499646, 0.002875485609943425, -0.0003778858076662609).mul(t)
	angle = steep.choose(x.like(math.Pi/2).sub(angle), angle)
	angle = x.like(1).withSignOf(x).is(vasm.LT, 0).choose(x.like(math.Pi).sub(angle), angle)
	return angle.withSignOf(y).to(vasm.F32)
}
