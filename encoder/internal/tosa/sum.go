package tosa

import (
	"math"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// A sum is an integer accumulation, each of whose partial sums must fit in its type.
// Nearly always its terms are too few or too small to overflow it, and then they may be added in any order.
type sum struct {
	acc element
	// count is the number of terms, and partial holds every partial sum, whatever the data.
	count   ir.Size
	term    interval
	partial interval
	// fast computes the sum in any order, in a type that holds it.
	fast func(dtype tensor.DType) array
	// factors returns arrays that broadcast together, whose product has the terms in order along its last axis.
	factors func() []array
}

// newSum returns a sum of count terms that each lie in term.
func newSum(acc element, count ir.Size, term interval) sum {
	s := sum{acc: acc, count: count, term: term, partial: everything}
	if n := count.Known(); n != ir.Dynamic {
		s.partial = term.mul(interval{0, int64(n)})
	}
	return s
}

// accumulate returns the value of a sum.
func (im *translator) accumulate(s sum) array {
	if s.partial.inside(s.acc.limits()) {
		dtype := s.acc.dtype
		if s.partial.inside(exactly(tensor.I32).limits()) && dtype == tensor.I64 {
			dtype = tensor.I32
		}
		return im.bounded(s.fast(dtype).Value, s.partial).To(s.acc.dtype)
	}
	if s.count.Known() != ir.Dynamic || s.term.low == math.MinInt64 {
		return im.inOrder(s)
	}
	safeCount := s.acc.limits().high / max(s.term.high, -s.term.low, 1)
	return im.fastIf(im.Array(im.SizeValue(s.count)).Le(safeCount), s)
}

// fastIf returns a sum that is known to be safe when the condition holds.
func (im *translator) fastIf(safe array, s sum) array {
	total := im.If(safe.Value,
		func([]*ir.Value) []*ir.Value { return []*ir.Value{s.fast(s.acc.dtype).Value} },
		func([]*ir.Value) []*ir.Value { return []*ir.Value{im.inOrder(s).Value} })
	return im.bounded(total[0], s.acc.limits())
}

// inOrder adds one term after another, as the pseudocode does, and checks each step.
func (im *translator) inOrder(s sum) array {
	factors := s.factors()
	sizes := lower.BroadcastSizes(factors...)
	sizes = sizes[:len(sizes)-1]
	count := im.Array(im.SizeValue(s.count))
	initial := []*ir.Value{count.Like(0).Value, lower.Scalar(im.Builder, s.acc.dtype, 0).Expand(sizes...).Value}
	final := im.While(initial,
		func(state []*ir.Value) *ir.Value { return im.Array(state[0]).Lt(count).Value },
		func(state []*ir.Value) []*ir.Value {
			k, acc := im.Array(state[0]), im.bounded(state[1], s.acc.limits())
			term := acc.Like(1)
			for _, factor := range factors {
				term = term.Mul(factor.Block(-1, k, ir.Static(1)).Squeeze(-1).To(acc.DType))
			}
			return []*ir.Value{k.Add(1).Value, im.add(s.acc, acc, term.Along(acc, acc.LastAxes(term.Rank())...)).Value}
		})
	return im.bounded(final[1], s.acc.limits())
}
