package onnx

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var detectionOps = table{"NonMaxSuppression": suppress}

// boxes holds the bounds and the areas of [batch, 1, count] boxes.
type boxes struct {
	low, high [2]array
	area      array
}

func (c *call) boxes(x array) boxes {
	var b boxes
	for i := range b.low {
		first, second := x.At(2, i).Unsqueeze(1), x.At(2, 2+i).Unsqueeze(1)
		if c.flag("center_point_box") {
			first, second = first.Sub(second.Div(2)), first.Add(second.Div(2))
		}
		b.low[i] = first.Min(second)
		b.high[i] = first.Max(second)
	}
	b.area = b.high[0].Sub(b.low[0]).Mul(b.high[1].Sub(b.low[1]))
	return b
}

// overlap returns the intersection over the union of each box with the chosen one of each class.
func (b boxes) overlap(chosen array) array {
	pick := func(x array) array { return x.Squeeze(1).TakeAlong(1, chosen).Unsqueeze(2) }
	shared := b.area.Like(1)
	for i := range b.low {
		shared = shared.Mul(b.high[i].Min(pick(b.high[i])).Sub(b.low[i].Max(pick(b.low[i]))).Max(0))
	}
	return shared.Gt(0).Where(shared.Div(pick(b.area).Add(b.area).Sub(shared)), 0)
}

// suppress picks the best remaining box of every class at once, for as long as any class has one.
func suppress(c *call) any {
	b, scores := c.boxes(c.ranked(0, 3)), c.ranked(1, 3)
	limit := lower.Scalar(c.Builder, tensor.I64, either[lower.Operand](c.given(2), c.scalar(2), 0))
	tolerated := scores.Like(either[lower.Operand](c.given(3), c.scalar(3), 0))
	alive := scores.Eq(scores)
	if c.given(4) {
		alive = scores.Gt(c.scalar(4))
	}
	dims := c.dims(scores)
	if c.given(2) && c.sources[c.in(2).Value] != fromData {
		dims[2] = dims[2].Min(c.integer(c.in(2)).Max(0))
	}
	// picks has a spare place, so that the body is valid even where there are no boxes.
	picks := c.full(limit.Like(-1), dims[0], dims[1], dims[2].Add(1))
	picks = lower.While([]array{limit.Like(0), alive, picks},
		func(state []array) array { return state[0].Lt(limit).And(state[1].ReduceAll(ir.OpOr)) },
		func(state []array) []array {
			round, alive, picks := state[0], state[1], state[2]
			_, best := alive.Where(scores.Max(-lower.Largest(scores.DType)), -inf).Extreme(ir.OpMax, 2)
			picks = picks.WithBlock(2, round, alive.Reduce(ir.OpOr, 2).Where(best, -1).Unsqueeze(2))
			survives := b.overlap(best).Le(tolerated).And(alive.Positions(2).Ne(best.Unsqueeze(2)))
			return []array{round.Add(1), alive.And(survives), picks}
		})[2]
	found := picks.Ge(0).Selected()
	place := picks.Unravel(found)
	return lower.Stack(1, place[0], place[1], picks.Flat().Take(0, found))
}
