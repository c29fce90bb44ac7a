package plan

import (
	"slices"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
)

// updateInPlace lets a kernel that makes a loop's next state element by element write it over the old, which saves a copy.
// The items are those of the loop's body, and next is what that returns.
func (l *lowering) updateInPlace(items []*item, state, next []ref) {
	writers, lastReader := map[int][]int{}, map[int]int{}
	for position, it := range items {
		for _, r := range it.writes {
			writers[r.buffer] = append(writers[r.buffer], position)
		}
		for _, r := range it.reads {
			lastReader[r.buffer] = position
		}
	}
	for _, r := range next {
		lastReader[r.buffer] = len(items)
	}
	renamed := map[int]int{}
	for i, old := range state {
		made := next[i].buffer
		if _, isTaken := renamed[made]; isTaken || l.isCell(old) || !l.isWhole(next[i]) || len(writers[made]) != 1 {
			continue
		}
		position := writers[made][0]
		if it := items[position]; lastReader[old.buffer] == position && it.scope == l.scope && l.canOverwrite(it, old) {
			renamed[made] = old.buffer
		}
	}
	rename := func(refs []ref) {
		for i, r := range refs {
			if old, isRenamed := renamed[r.buffer]; isRenamed {
				refs[i].buffer = old
			}
		}
	}
	rename(next)
	for _, it := range items {
		rename(it.reads)
		rename(it.writes)
	}
}

// canOverwrite reports whether an item reads each element of a buffer only for the element that it writes in the same place.
func (l *lowering) canOverwrite(it *item, old ref) bool {
	writesOneAfresh := it.op == cell.Call && len(it.writes) == 1 && it.updates == 0
	if !writesOneAfresh || !l.isWhole(it.writes[0]) || l.isCellBuffer(it.writes[0].buffer) {
		return false
	}
	p, isProgram := it.kernel.spec.(*kernel.Program)
	if !isProgram || p.RowAxes > 0 || p.Nodes[p.Outputs[0].Node].Kind != kernel.Apply {
		return false
	}
	to := p.Outputs[0].View
	return !slices.ContainsFunc(p.Nodes, func(n kernel.Node) bool {
		if n.Kind != kernel.Load && n.Kind != kernel.Gather || it.reads[n.View.Buffer].buffer != old.buffer {
			return false
		}
		isAligned := l.isWhole(it.reads[n.View.Buffer]) && n.View.Offset == to.Offset && slices.Equal(n.View.Strides, to.Strides)
		return n.Kind == kernel.Gather || !isAligned
	})
}
