package main

import (
	"math"

	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/kernels/internal/vasm"
	"github.com/amber/amber/tensor"
)

// convert describes the op convert from or to f32, or between integers and booleans.
func convert(x *node, from, to tensor.DType) *node {
	switch {
	case to == tensor.Bool:
		return x.is(vasm.NE, 0).boolean()
	case from == tensor.BF16:
		return x.to(vasm.U32).shiftLeft(16).as(vasm.F32)
	case to == tensor.BF16:
		return roundToBF16(x).shiftRight(16).to(vasm.U16)
	case from.IsFloat() && to.IsFloat():
		return x.to(lanes[to])
	case from.IsFloat():
		return saturate(x, to)
	case from == tensor.U32 && to.IsFloat():
		exact := func(half *node) *node { return half.as(vasm.I32).to(vasm.F32) }
		return exact(x.shiftRight(16)).mulAdd(1<<16, exact(x.and(0xffff)))
	case to.IsFloat():
		return x.to(vasm.I32).to(vasm.F32)
	case to.Size() < from.Size():
		x = param(0, x.t.Unsigned(), false)
	}
	return x.to(lanes[to].Unsigned())
}

// roundToBF16 returns bits whose upper half is the bf16 nearest to x.
func roundToBF16(x *node) *node {
	bits := x.bits()
	const quiet = 1 << 22
	return x.isNumber().choose(bits.add(bits.shiftRight(16).and(1).add(0x7fff)), bits.or(quiet))
}

func roundTo(x *node, to tensor.DType) *node {
	if to == tensor.BF16 {
		return roundToBF16(x).and(^0xffff).as(vasm.F32)
	}
	return x.to(vasm.F16).to(vasm.F32)
}

// saturate converts an f32 to an i32 or a narrower integer.
func saturate(x *node, to tensor.DType) *node {
	low, high := scalar.Range(to)
	// The half, which truncation drops, keeps the limit from being zero.
	bounded := x.isNumber().choose(x, 0).atLeast(float64(low) - 0.5)
	if to == tensor.I32 {
		return x.is(vasm.GE, -float64(low)).choose(constant(vasm.I32, math.MaxInt32), bounded.to(vasm.I32))
	}
	return bounded.atMost(float64(high)).to(vasm.I32).to(lanes[to])
}
