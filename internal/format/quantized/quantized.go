// Package quantized spells out quantized products in the ops of format 1.0.
//
// A quantized weight is levels, which are small integers, and a scale for each group of them. Its product is
//
//	dot(RoundGroups(x), Dequantize(levels, scales))
//
// Any runner can compute that with floats. Each operand is a whole multiple of one number within
// each group, so a runner that knows the pattern can sum the group's products as integers instead.
package quantized

import (
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// RoundGroups rounds each run of GroupSize elements to multiples of its step: the greatest
// magnitude in the run times StepPerPeak, or MinStep if that is more. The multiples fit in an int8.
const (
	GroupSize   = 32
	StepPerPeak = float32(1.0 / 127)
	MinStep     = float32(0x1p-100)
)

// RoundGroups appends the rounding of x, which is f32, along an axis whose size is a multiple of GroupSize.
// A group never spans two rows, so a row's result does not depend on its batch.
func RoundGroups(b *ir.Builder, x *ir.Value, axis, size int) *ir.Value {
	attributes := fmt.Sprintf("axis=%d size=%d", axis, GroupSize)
	return b.Composite("amber.round_groups", attributes, []*ir.Value{x}, func(p []*ir.Value) []*ir.Value {
		shape := b.Shape(p[0])
		shape[axis] = ir.Static(size)
		split := slices.Replace(slices.Clone(shape), axis, axis+1, ir.Statics(size/GroupSize, GroupSize)...)
		number := func(x float32) *ir.Value { return b.Float(tensor.F32, float64(x)) }

		groups := b.Reshape(p[0], split)
		peak := b.Reduce(ir.OpMax, b.Op(ir.OpAbs, groups), number(0), axis+1)
		step := b.Op(ir.OpMax, b.Op(ir.OpMul, peak, number(StepPerPeak)), number(MinStep))
		steps := b.Broadcast(step, split, ir.Axes(len(split), []int{axis + 1}))
		levels := b.Op(ir.OpRoundEven, b.Op(ir.OpDiv, groups, steps))
		return []*ir.Value{b.Reshape(b.Op(ir.OpMul, levels, steps), shape)}
	})[0]
}

// Groups views a tensor as [Outer, Length, Inner], where the middle axis runs over a group.
type Groups struct{ Outer, Length, Inner int }

// GroupsOf returns the groups of levels whose scales have the given shape. That is the levels' shape, but
// for one run of axes: the first of those may be divided by any number, and the others are 1.
func GroupsOf(levels, scales []int) (g Groups, ok bool) {
	if len(levels) != len(scales) || slices.Contains(levels, 0) || slices.Contains(scales, 0) {
		return g, false
	}
	g = Groups{1, 1, 1}
	for axis, size := range levels {
		switch {
		case size == scales[axis] && g.Length == 1:
			g.Outer *= size
		case size == scales[axis]:
			g.Inner *= size
		case size%scales[axis] == 0 && g.Length == 1:
			g.Outer *= scales[axis]
			g.Length = size / scales[axis]
		case scales[axis] == 1 && g.Inner == 1:
			g.Length *= size
		default:
			return g, false
		}
	}
	return g, true
}

// Dequantize appends each level times its group's scale, as f32. The shapes are static, and as GroupsOf needs them.
func Dequantize(b *ir.Builder, levels, scales *ir.Value) *ir.Value {
	g, ok := GroupsOf(levels.Shape, scales.Shape)
	if !ok {
		b.Failf("scales of %s do not divide %s into groups", scales.Type, levels.Type)
	}
	attributes := fmt.Sprintf("size=%d", g.Length)
	return b.Composite("amber.dequantize", attributes, []*ir.Value{levels, scales}, func(p []*ir.Value) []*ir.Value {
		split := ir.Statics(g.Outer, g.Length, g.Inner)
		groups := b.Convert(b.Reshape(p[0], split), tensor.F32)
		factors := b.Convert(b.Reshape(p[1], ir.Statics(g.Outer, g.Inner)), tensor.F32)
		product := b.Op(ir.OpMul, groups, b.Broadcast(factors, split, []int{0, 2}))
		return []*ir.Value{b.Reshape(product, ir.Statics(levels.Shape...))}
	})[0]
}
