package order

import (
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/raw"
)

// An item holds a word of an element's key, above the element's index in its row.
// So items are distinct, and their numeric order is the stable one.
type item = uint64

func makeItem(word uint32, index int) item { return item(word)<<32 | item(index) }
func indexOf(it item) int                  { return int(uint32(it)) }

const (
	// Up to fewItems are sorted by counting, for each, the smaller ones.
	fewItems = 40
	// From manyItems on, three passes over wide digits beat four over bytes.
	manyItems = 1 << 11
	wideDigit = 11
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
	defer t.Release(t.Mark())
	bits, counts := 8, kernel.Scratch[histogram](t, 1)
	if len(items) >= manyItems {
		bits = wideDigit
	}
	src, dst := items, spare
	for shift := 32; shift < 64; shift += bits {
		counts[0].count(src, shift, bits)
		if toStarts(counts, bits, len(src)) {
			counts[0].distribute(dst, src, shift, bits)
			src, dst = dst, src
		}
	}
	if raw.Pointer(src) != raw.Pointer(items) {
		copy(items, src)
	}
}

func (h *histogram) count(items []item, shift, bits int) {
	clear(h[:1<<bits])
	mask := item(1<<bits-1) % item(len(h))
	for _, it := range items {
		h[it>>(shift&63)&mask]++
	}
}

// toStarts turns the counts of consecutive pieces of total items into the places where
// each piece's items of each digit go. It reports false if all have one digit, and need not move.
func toStarts(pieces []histogram, bits, total int) bool {
	var start uint32
	for digit := range 1 << bits {
		before := start
		for i := range pieces {
			pieces[i][digit], start = start, start+pieces[i][digit]
		}
		if int(start-before) == total {
			return false
		}
	}
	return true
}

func (h *histogram) distribute(dst, src []item, shift, bits int) {
	mask := item(1<<bits-1) % item(len(h))
	for _, it := range src {
		next := &h[it>>(shift&63)&mask]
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
