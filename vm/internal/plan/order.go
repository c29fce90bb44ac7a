package plan

import (
	"cmp"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel/cell"
)

// A block is a run of items with no kernel and no jump. Its items are put in an order in which
//
//   - an item comes just after the operand that it waits longest for, which is then still in the accumulator;
//   - a loop's next state is computed after the last use of the old, so that the two can share a cell.

// maxCarried bounds the state that is ordered in that way, since each cell of it costs a walk over the block.
const maxCarried = 256

// A carry is a cell of a loop's state, as one iteration finds it and as it leaves it.
type carry struct{ old, next int }

// A task is an item of a block, with the items that must come before and after it.
type task struct {
	*item
	before, after []*task
	// ready estimates when its result is, in instructions since the iteration began.
	ready int
	// height is the length of the longest chain of items that starts with it.
	height int
	// waits counts the entries of before that have yet to be added.
	waits   int
	isAdded bool
	mark    int
}

func (t *task) follow(earlier *task) {
	if earlier != nil && earlier != t {
		t.before = append(t.before, earlier)
		t.waits++
		earlier.after = append(earlier.after, t)
	}
}

// A hazard is what has happened so far to one buffer.
type hazard struct {
	writer  *task
	readers []*task
}

// endBlock orders the items since the last block ended.
func (l *lowering) endBlock(state []carry) {
	items := l.items[l.blockStart:]
	l.blockStart = len(l.items)
	if len(items) < 3 {
		return
	}
	tasks, hazards := dependences(items)
	late := map[int]bool{}
	for _, c := range state[:min(len(state), maxCarried)] {
		writer := hazards[c.next].writer
		if writer == nil {
			continue
		}
		late[c.old] = !l.isStep(writer.item, c.old)
		writer.followAll(hazards[c.old].readers, c.old)
	}
	for i := range tasks {
		tasks[i].estimate(hazards, late)
	}
	for i := range slices.Backward(tasks) {
		for _, later := range tasks[i].after {
			if later.uses(&tasks[i]) {
				tasks[i].height = max(tasks[i].height, later.height+1)
			}
		}
	}

	ordered := items[:0]
	for i := range tasks {
		if t := &tasks[i]; len(t.after) == 0 {
			ordered = t.appendTo(ordered)
		}
	}
}

func dependences(items []*item) ([]task, map[int]hazard) {
	tasks, hazards := make([]task, len(items)), map[int]hazard{}
	for i, it := range items {
		t := &tasks[i]
		t.item = it
		for _, buffer := range it.buffersRead() {
			h := hazards[buffer]
			t.follow(h.writer)
			h.readers = append(h.readers, t)
			hazards[buffer] = h
		}
		written := it.writes
		if it.op == cell.Copy { // its two buffers can become one only if nothing reads the source later
			written = slices.Concat(written, it.reads)
		}
		for _, r := range written {
			h := hazards[r.buffer]
			t.follow(h.writer)
			for _, reader := range h.readers {
				t.follow(reader)
			}
			hazards[r.buffer] = hazard{writer: t}
		}
	}
	return tasks, hazards
}

func (t *task) uses(other *task) bool {
	return slices.ContainsFunc(t.reads, func(r ref) bool { return r.buffer == other.writes[0].buffer })
}

// isStep reports whether an item adds a literal to an integer cell.
func (l *lowering) isStep(it *item, counter int) bool {
	if it.op != cell.Apply || it.primitive.Op != ir.OpAdd || !it.primitive.DType.IsInteger() {
		return false
	}
	_, isLiteral := l.literals[it.reads[1].buffer]
	return isLiteral && it.reads[0].buffer == counter
}

// followAll puts t after some tasks, unless one of them needs its result. The mark must be new.
func (t *task) followAll(others []*task, mark int) {
	t.markAfter(mark + 1)
	if !slices.ContainsFunc(others, func(other *task) bool { return other.mark == mark+1 }) {
		for _, other := range others {
			t.follow(other)
		}
	}
}

func (t *task) markAfter(mark int) {
	for _, later := range t.after {
		if later.mark != mark {
			later.mark = mark
			later.markAfter(mark)
		}
	}
}

// estimate sets ready. The late cells come from the end of the last iteration, so everything else is ready before them.
func (t *task) estimate(hazards map[int]hazard, late map[int]bool) {
	const lateness = 1 << 16
	for _, buffer := range t.buffersRead() {
		if late[buffer] {
			t.ready = max(t.ready, lateness)
		} else if writer := hazards[buffer].writer; writer != nil {
			t.ready = max(t.ready, writer.ready)
		}
	}
	t.ready++
}

// appendTo adds the task after those that it needs, unless it has been added. Then it follows the longest chain from there.
func (t *task) appendTo(items []*item) []*item {
	if t.waits > 0 {
		slices.SortStableFunc(t.before, func(a, b *task) int { return cmp.Compare(a.ready, b.ready) })
		for _, earlier := range t.before {
			items = earlier.appendTo(items)
		}
	}
	for t != nil && !t.isAdded {
		t.isAdded = true
		items = append(items, t.item)
		var next *task
		for _, later := range t.after {
			later.waits--
			canFollow := later.waits == 0 && later.uses(t)
			if canFollow && (next == nil || later.height > next.height) {
				next = later
			}
		}
		t = next
	}
	return items
}
