package forest

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// maxVotes bounds the table of leaves by targets.
const maxVotes = 1 << 28

// tally combines the votes of the leaves that the rows have reached, [rows, trees], which are positions in slots.
// The votes of a forest often tie. They are summed in f64, where they are exact, so that a tie stays one.
func (t *trees) tally(reached lower.Array, slots []slot, roots []int) lower.Array {
	if t.splits[roots[0]].target == manyTargets {
		votes := t.weights(slots, t.Targets).Reshape(ir.Statics(len(slots), t.Targets)...).Take(0, reached)
		return votes.To(tensor.F64).Reduce(t.Combine, 1)
	}
	// Each tree votes for one target, as boosted trees do, and those of a target are side by side.
	votes := t.weights(slots, 1).Take(0, reached).To(tensor.F64)
	totals := []lower.Array{votes.Identity(t.Combine).Expand(votes.Dim(0))}
	columns := make([]int, t.Targets)
	first := 0
	for i, root := range roots {
		target := t.splits[root].target
		if i+1 < len(roots) && t.splits[roots[i+1]].target == target {
			continue
		}
		if target != noTarget {
			columns[target] = len(totals)
			totals = append(totals, votes.Slice(1, ir.Static(first), ir.Static(i+1)).Reduce(t.Combine, 1))
		}
		first = i + 1
	}
	return lower.Stack(1, totals...).Take(1, t.ints(columns))
}

// weights returns a row for each slot, with the vote for each target, or with its only vote if the width is 1.
func (t *trees) weights(slots []slot, width int) lower.Array {
	if len(slots) > maxVotes/width {
		t.b.Failf("%d nodes by %d targets is beyond the limit of %d", len(slots), width, maxVotes)
	}
	none, combine := 0.0, func(x, y float64) float64 { return x + y }
	switch t.Combine {
	case ir.OpMin:
		none, combine = math.Inf(1), math.Min
	case ir.OpMax:
		none, combine = math.Inf(-1), math.Max
	}
	weights := slices.Repeat([]float64{none}, len(slots)*width)
	for i, slot := range slots {
		for _, vote := range t.splits[slot.split].votes {
			at := i*width + vote.Target%width
			weights[at] = combine(weights[at], vote.Weight)
		}
	}
	return lower.Vector(t.b, t.floats, weights)
}
