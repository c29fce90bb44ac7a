package memory

import (
	"cmp"
	"slices"

	"github.com/amber/amber/internal/base/raw"
)

// pack gives each buffer, when its life starts, the smallest hole that fits.
func pack(buffers []Buffer, lives []life) (offsets []int64, size int64) {
	var born []int
	for b, buffer := range buffers {
		if buffer.Class == Arena && len(lives[b]) > 0 && buffer.Size > 0 {
			born = append(born, b)
		}
	}
	death := func(b int) int { return lives[b][len(lives[b])-1].end }
	dying := slices.Clone(born)
	slices.SortStableFunc(born, func(a, b int) int { return cmp.Compare(lives[a][0].start, lives[b][0].start) })
	slices.SortStableFunc(dying, func(a, b int) int { return cmp.Compare(death(a), death(b)) })

	var h heap
	offsets = make([]int64, len(buffers))
	room := func(b int) int64 { return (int64(buffers[b].Size) + raw.CacheLine - 1) &^ (raw.CacheLine - 1) }
	for _, b := range born {
		for ; death(dying[0]) <= lives[b][0].start; dying = dying[1:] {
			h.free(hole{offsets[dying[0]], offsets[dying[0]] + room(dying[0])})
		}
		offsets[b] = h.allocate(room(b))
		size = max(size, h.top)
	}
	return offsets, size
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
