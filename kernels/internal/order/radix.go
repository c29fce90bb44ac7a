package order

import (
	"math/bits"

	"github.com/amber/amber/internal/kernel"
)

// An item holds a word of an element's key, above the element's index in its row.
// So items are distinct, and their numeric order is the stable one.
type item = uint64

func makeItem(word uint32, index int) item { return item(word)<<32 | item(index) }
func indexOf(it item) int                  { return int(uint32(it)) }

const (
	// Up to fewItems are sorted by counting, for each, the smaller ones.
	fewItems = 40
	// A digit has about as many values as there are items, within these bits.
	narrowDigit, wideDigit = 6, 11
	digitMask              = 1<<wideDigit - 1
)

type histogram [1 << wideDigit]uint32

// sortItems sorts items whose indices ascend. spare is as long, and is overwritten.
func sortItems(t *kernel.Thread, items, spare []item) {
	if len(items) <= fewItems {
		for _, it := range items {
			rank := 0
			for _, other := range items {
				if other < it {
					rank++
				}
			}
			spare[rank] = it
		}
		copy(items, spare)
		return
	}
	var differing item
	for _, it := range items {
		differing |= it ^ items[0]
	}
	if differing >>= 32; differing == 0 {
		return
	}
	defer t.Release(t.Mark())
	low, end := 32+bits.TrailingZeros64(differing), 32+bits.Len64(differing)
	passes := kernel.CeilDiv(end-low, min(max(bits.Len(uint(len(items))), narrowDigit), wideDigit))
	h, src, dst := &kernel.Scratch[histogram](t, 1)[0], items, spare
	for width := kernel.CeilDiv(end-low, passes); low < end; low += width {
		t.Poll()
		h.sortByDigit(dst, src, low, 1<<width-1)
		src, dst = dst, src
	}
	if &src[0] != &items[0] {
		copy(items, src)
	}
}

// sortByDigit is a counting sort.
func (h *histogram) sortByDigit(dst, src []item, shift int, mask item) {
	shift, mask = shift&63, mask&digitMask
	clear(h[:mask+1])
	for _, it := range src {
		h[it>>shift&mask]++
	}
	var start uint32
	for digit, count := range h[:mask+1] {
		h[digit], start = start, start+count
	}
	for _, it := range src {
		next := &h[it>>shift&mask]
		dst[*next] = it
		*next++
	}
}

// smallest returns the kth smallest word, where heap has k entries.
func smallest(words, heap []uint32) uint32 {
	for i := range heap {
		heap[i] = ^uint32(0)
	}
	bound := heap[0]
	for _, word := range words {
		if word >= bound {
			continue
		}
		at := 0
		for child := 1; child < len(heap); at, child = child, 2*child+1 {
			if child+1 < len(heap) && heap[child+1] > heap[child] {
				child++
			}
			if heap[child] <= word {
				break
			}
			heap[at] = heap[child]
		}
		heap[at] = word
		bound = heap[0]
	}
	return bound
}
