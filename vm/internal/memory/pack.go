package memory

import (
	"cmp"
	"slices"
	"sort"

	"github.com/amber/amber/internal/base/raw"
)

// An event is the start or the end of a buffer's life.
type event struct {
	moment, buffer int
	isStart        bool
}

func eventsOf(buffers []Class, lives []life) []event {
	var events []event
	for b, l := range lives {
		if buffers[b] == Arena && len(l) > 0 {
			// A life that ends at a moment comes before one that starts at it.
			events = append(events, event{2*l[0].start + 1, b, true}, event{2 * l[len(l)-1].end, b, false})
		}
	}
	sort.SliceStable(events, func(i, j int) bool { return events[i].moment < events[j].moment })
	return events
}

// Pack places the arena's buffers, given the size of every buffer. Each gets, when its life starts, the smallest hole that fits.
func (l *Layout) Pack(sizes []int) (offsets []int64, arena int64) {
	var h heap
	offsets = make([]int64, len(sizes))
	for _, e := range l.events {
		switch room := (int64(sizes[e.buffer]) + raw.CacheLine - 1) &^ (raw.CacheLine - 1); {
		case room == 0:
		case e.isStart:
			offsets[e.buffer] = h.allocate(room)
			arena = max(arena, h.top)
		default:
			h.free(hole{offsets[e.buffer], offsets[e.buffer] + room})
		}
	}
	return offsets, arena
}

type hole struct{ start, end int64 }

// heap is the memory below top, with its holes in order.
type heap struct {
	holes []hole
	top   int64
}

func (h *heap) allocate(size int64) int64 {
	best := -1
	for i, hole := range h.holes {
		if room := hole.end - hole.start; room >= size && (best < 0 || room < h.holes[best].end-h.holes[best].start) {
			best = i
		}
	}
	if best < 0 {
		h.top += size
		return h.top - size
	}
	start := h.holes[best].start
	if h.holes[best].start += size; h.holes[best].start == h.holes[best].end {
		h.holes = slices.Delete(h.holes, best, best+1)
	}
	return start
}

func (h *heap) free(freed hole) {
	i, _ := slices.BinarySearchFunc(h.holes, freed.start, func(other hole, start int64) int { return cmp.Compare(other.start, start) })
	if i < len(h.holes) && h.holes[i].start == freed.end {
		freed.end = h.holes[i].end
		h.holes = slices.Delete(h.holes, i, i+1)
	}
	if i > 0 && h.holes[i-1].end == freed.start {
		i--
		freed.start = h.holes[i].start
		h.holes = slices.Delete(h.holes, i, i+1)
	}
	if freed.end == h.top {
		h.top = freed.start
	} else {
		h.holes = slices.Insert(h.holes, i, freed)
	}
}
