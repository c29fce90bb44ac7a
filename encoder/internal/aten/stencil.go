package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A stencil says what each element of the resized axis reads. Its arrays are [element, tap].
type stencil struct {
	positions array
	// weights is absent if there is one tap, which is copied. inside is absent if every tap counts.
	weights, inside array
	// repeats, if it is not 0, says that each element is simply given that many times.
	repeats int
}

// apply resizes an axis of x.
func (s stencil) apply(x array, axis int) array {
	switch {
	case s.repeats == 1:
		return x
	case s.repeats > 1:
		return x.Repeat(axis, ir.Static(s.repeats))
	case !s.weights.Present():
		return x.Take(axis, s.positions.Squeeze(1))
	case x.DType.IsInteger():
		return s.merged().applyToBytes(x, axis)
	}
	return s.sum(x.Wide(), axis)
}

// sum returns the weighted sum of the taps, in the type of the weights.
func (s stencil) sum(x array, axis int) array {
	if axis == x.Rank()-1 { // whole rows are gathered much faster than single elements
		return s.sum(x.Swap(-1, -2), axis-1).Swap(-1, -2)
	}
	count := s.positions.Shape[1]
	if count == ir.Dynamic || count > maxUnrolledTaps {
		return s.weigh(x.Take(axis, s.positions).To(s.weights.DType), axis).Sum(axis + 1)
	}
	var sum array
	for i := range count {
		tap := s.tap(i)
		term := tap.weigh(x.Take(axis, tap.positions).To(s.weights.DType), axis).Squeeze(axis + 1)
		sum = term.Affine(array{}, sum)
	}
	return sum
}

// transposed adds each element of a gradient to the elements that it was made of, on an axis that had the given size.
func (s stencil) transposed(gradient array, axis int, size ir.Size) array {
	sizes := gradient.Sizes()
	sizes[gradient.Axis(axis)] = size
	total := gradient.Like(0).Expand(sizes...)
	index := total.OnAxis(axis, s.positions)
	return total.Scatter(index, s.weigh(gradient.Unsqueeze(axis+1).Expand(total.Selection(index)...), axis), ir.OpAdd)
}

// weigh multiplies the taps, which are on the two axes from axis on. Those that do not count give 0 even if they are NaN.
func (s stencil) weigh(taps array, axis int) array {
	if s.weights.Present() {
		taps = taps.Mul(s.weights.To(taps.DType).Along(taps, axis, axis+1))
	}
	if s.inside.Present() {
		taps = s.inside.Along(taps, axis, axis+1).Where(taps, 0)
	}
	return taps
}

// applyToBytes works in fixed point, as PyTorch does, with as many fraction bits as leave the weights in 16.
func (s stencil) applyToBytes(x array, axis int) array {
	const maxFractionBits = 22
	units := integer(x.B, 2).Binary(ir.OpShiftLeft, lower.Range(x.B, ir.Static(maxFractionBits))).To(s.weights.DType)
	bits := units.Mul(s.weights.ReduceAll(ir.OpMax)).Add(0.5).Lt(1 << 15).To(tensor.I32).Sum(0)
	unit := bits.Like(1).Binary(ir.OpShiftLeft, bits)
	s.weights = s.weights.Mul(unit.To(s.weights.DType)).Unary(ir.OpRoundAway).To(tensor.I32)
	return s.sum(x, axis).Add(unit.Div(2)).Binary(ir.OpShiftRightArithmetic, bits).Clamp(0, 255).To(x.DType)
}

// merged returns the stencil whose taps are consecutive elements. At an edge, several taps of s read one.
func (s stencil) merged() stencil {
	first := s.positions.Slice(1, zero, one)
	weights := s.weights.Filled(0).ScatterAlong(1, s.positions.Sub(first), s.weights, ir.OpAdd)
	return stencil{positions: s.positions.Positions(1).Add(first), weights: weights}
}

// maxUnrolledTaps is the most taps that are faster added one by one than reduced.
const maxUnrolledTaps = 4

func (s stencil) tap(i int) stencil {
	column := func(x array) array {
		if !x.Present() {
			return x
		}
		return x.Narrow(1, ir.Static(i), one)
	}
	return stencil{positions: column(s.positions), weights: column(s.weights), inside: column(s.inside)}
}
