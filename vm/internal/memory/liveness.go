package memory

import (
	"cmp"
	"slices"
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
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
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

// A block is a run of steps that is entered at its start and left at its end.
type block struct {
	start, end   int
	predecessors []*block
	// seenFor is the last buffer, plus one, found to be live at the block's start.
	seenFor int
}

// blocksOf returns each step's block. One more step stands for the caller.
func blocksOf(steps []Step) []*block {
	starts := make([]bool, len(steps)+1)
	starts[0] = true
	for i, s := range steps {
		for _, target := range s.Jumps {
			starts[target], starts[i+1] = true, true
		}
	}
	blocks := make([]*block, len(steps)+1)
	for i := range blocks {
		if starts[i] {
			blocks[i] = &block{start: i}
		} else {
			blocks[i] = blocks[i-1]
		}
		blocks[i].end = i + 1
	}
	for i, s := range steps {
		for _, target := range s.Jumps {
			blocks[target].predecessors = append(blocks[target].predecessors, blocks[i])
		}
		if starts[i+1] && !s.Always {
			blocks[i+1].predecessors = append(blocks[i+1].predecessors, blocks[i])
		}
	}
	return blocks
}

// liveness walks back from each read to the writes that reach it.
func liveness(buffers []Buffer, steps []Step) []life {
	reads, writes := make([][]int, len(buffers)), make([][]int, len(buffers))
	for i, s := range steps {
		for _, b := range s.Reads {
			reads[b] = append(reads[b], i)
		}
		for _, b := range s.Writes {
			writes[b] = append(writes[b], i)
		}
	}
	blocks, lives := blocksOf(steps), make([]life, len(buffers))
	for b, buffer := range buffers {
		if buffer.Class == ReadOnly {
			continue
		}
		if buffer.Class == Pinned {
			reads[b] = append(reads[b], len(steps))
		}
		var spans life
		var pending []*block
		// reach makes the buffer live from its last write before step, in that block, until the moment end.
		reach := func(in *block, step, end int) {
			if i, _ := slices.BinarySearch(writes[b], step); i > 0 && writes[b][i-1] >= in.start {
				spans = append(spans, span{2*writes[b][i-1] + 1, end})
				return
			}
			spans = append(spans, span{2 * in.start, end})
			if in.seenFor != b+1 {
				in.seenFor, pending = b+1, append(pending, in.predecessors...)
			}
		}
		for _, i := range writes[b] {
			if steps[i].Copy || steps[i].Atomic {
				spans = append(spans, span{2*i + 1, 2*i + 2})
			} else {
				spans = append(spans, span{2 * i, 2*i + 2})
			}
		}
		for _, i := range reads[b] {
			reach(blocks[i], i, 2*i+1)
		}
		for len(pending) > 0 {
			last := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			reach(last, last.end, 2*last.end)
		}
		lives[b] = spans.with(nil)
	}
	return lives
}
