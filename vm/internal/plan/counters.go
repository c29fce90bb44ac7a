package plan

import (
	"slices"

	"github.com/amber/amber/internal/kernel/cell"
)

// takeSteps takes the additions that only advance a loop's counters out of its body, and makes them update those in place.
// They belong at the very end, where the last can also test its counter and jump. That is usually the first counter.
func (l *lowering) takeSteps(items []*item, state, next []ref) (steps []*item) {
	writer, uses := map[int]*item{}, map[int]int{}
	for _, it := range items {
		for _, buffer := range it.buffersRead() {
			uses[buffer]++
		}
		if it.op == cell.Apply {
			writer[it.writes[0].buffer] = it
		}
	}
	for _, r := range next {
		uses[r.buffer]++
	}
	for i, counter := range slices.Backward(state) {
		it := writer[next[i].buffer]
		if it == nil || uses[next[i].buffer] > 1 || !l.isStep(it, counter.buffer) {
			continue
		}
		step := *it
		step.writes = []ref{counter}
		steps = append(steps, &step)
		next[i] = counter
		// Jumps and scopes know items by position, so one that does nothing keeps the place.
		*it = item{op: cell.Move, scope: it.scope, reads: step.writes, writes: step.writes}
	}
	return steps
}
