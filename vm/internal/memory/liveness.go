package memory

import (
	"cmp"
	"slices"
	"sort"
)

// Step i has two moments: it reads at 2i and writes at 2i+1. A kernel may write
// before it has finished reading, so what it writes is live at both.

// A span is the moments from start up to end.
type span struct{ start, end int }

// A life is when a buffer holds something that will be read: spans in order, none touching.
type life []span

func (l life) overlaps(other life) bool {
	if len(other) < len(l) {
		l, other = other, l
	}
	return slices.ContainsFunc(l, func(s span) bool {
		i, _ := slices.BinarySearchFunc(other, s.start+1, func(o span, moment int) int { return cmp.Compare(o.end, moment) })
		return i < len(other) && other[i].start < s.end
	})
}

func (l life) with(other life) life {
	spans := append(l, other...)
	sort.Slice(spans, func(i, j int) bool { return spans[i].start < spans[j].start })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start <= merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// liveness walks back from each read to the writes that reach it.
func liveness(buffers []Class, steps []Step, all *Scope, poll func()) []life {
	reads, writes := make([][]int, len(buffers)), make([][]int, len(buffers))
	for i, s := range steps {
		for _, b := range s.Reads {
			reads[b] = append(reads[b], i)
		}
		for _, b := range s.Writes {
			writes[b] = append(writes[b], i)
		}
	}
	lives := make([]life, len(buffers))
	for b, class := range buffers {
		if class == ReadOnly {
			continue
		}
		poll()
		w := walk{steps: steps, mark: b + 1, writes: writes[b]}
		for _, i := range writes[b] {
			if steps[i].Copy || steps[i].Atomic {
				w.live(2*i+1, 2*i+2)
			} else {
				w.live(2*i, 2*i+2)
			}
		}
		for _, i := range reads[b] {
			w.reach(steps[i].Scope, i, 2*i+1)
		}
		if class == Pinned {
			w.reach(all, len(steps), 2*len(steps)+1)
		}
		for len(w.pending) > 0 {
			last := w.pending[len(w.pending)-1]
			w.pending = w.pending[:len(w.pending)-1]
			w.reach(last.scope, last.step, 2*last.step)
		}
		lives[b] = w.spans.with(nil)
	}
	return lives
}

// A walk finds the life of one buffer. It passes in one stride over all the code that does not write it.
type walk struct {
	steps   []Step
	mark    int
	writes  []int
	spans   life
	pending []point
}

// A point is just before a step of a scope, or at its end.
type point struct {
	scope *Scope
	step  int
}

func (w *walk) live(start, end int) {
	if start < end {
		w.spans = append(w.spans, span{start, end})
	}
}

// reach makes the buffer live from its last write before a step of the scope until the moment end.
func (w *walk) reach(scope *Scope, step, end int) {
	i, _ := slices.BinarySearch(w.writes, step)
	if i == 0 || w.writes[i-1] < scope.Start {
		w.live(2*scope.Start, end)
		w.enter(scope)
		return
	}
	write := w.writes[i-1]
	inner := w.steps[write].Scope
	if inner == scope {
		w.live(2*write+1, end)
		return
	}
	for inner.Parent != scope {
		inner = inner.Parent
	}
	if inner.Branches != nil {
		inner = inner.Branches[len(inner.Branches)-1]
	}
	w.live(2*inner.End, end)
	w.leave(inner)
}

// enter follows a buffer that is live at the start of a scope.
func (w *walk) enter(scope *Scope) {
	if scope.Parent == nil || scope.enteredFor == w.mark {
		return
	}
	scope.enteredFor = w.mark
	if scope.Branches == nil {
		w.pending = append(w.pending, point{scope.Parent, scope.Start}, point{scope, scope.End})
	} else {
		w.pending = append(w.pending, point{scope.Parent, scope.Branches[0].Start})
	}
}

// leave follows a buffer that is live after a loop, or after the case whose last branch is scope.
func (w *walk) leave(scope *Scope) {
	if scope.leftFor == w.mark {
		return
	}
	scope.leftFor = w.mark
	if scope.Branches == nil {
		w.pending = append(w.pending, point{scope, scope.Exit})
	}
	for _, branch := range scope.Branches {
		w.pending = append(w.pending, point{branch, branch.End})
	}
}
