package order

import (
	"math/bits"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// pieceLen is how many items of a long row a task takes.
const pieceLen = 1 << 14

// Where a longSort keeps its state in Thread.Args. A word's bucket is (word - least) >> shift.
const (
	argRow = iota
	argLeast
	argShift
)

// A longSort deals a row into buckets that divide the range of its first words.
// Each bucket is then finished like a short row, while it is in a thread's cache.
type longSort struct {
	*keyed
	pieces                       int
	measure, count, deal, finish kernel.Task
}

func newLongSort(k *keyed) *longSort {
	s := &longSort{keyed: k, pieces: kernel.CeilDiv(k.length, pieceLen)}
	s.measure, s.count, s.deal, s.finish = s.measurePiece, s.countPiece, s.dealPiece, s.finishBuckets
	return s
}

func (s *longSort) itemsSize() int { return 2 * s.length * int(unsafe.Sizeof(item(0))) }
func (s *longSort) workspace() int { return s.itemsSize() + s.pieces*int(unsafe.Sizeof(histogram{})) }

func (s *longSort) items(t *kernel.Thread) (items, spare []item) {
	all := raw.As[item](t.Shared[s.wordsSize():])
	return all[:s.length], all[s.length:][:s.length]
}

func (s *longSort) counts(t *kernel.Thread) []histogram {
	return raw.As[histogram](t.Shared[s.wordsSize()+s.itemsSize():])[:s.pieces]
}

func (s *longSort) run(t *kernel.Thread) {
	for row := range s.rows {
		if s.isSparse() {
			t.Poll()
			items, spare := s.items(t)
			s.sortRow(t, row, items, spare)
			continue
		}
		t.Args[argRow] = row
		t.Parallel(s.pieces, s.measure)
		counts, least, greatest := s.counts(t), ^uint32(0), uint32(0)
		for i := range counts {
			least, greatest = min(least, counts[i][0]), max(greatest, counts[i][1])
		}
		t.Args[argLeast], t.Args[argShift] = int(least), max(bits.Len32(greatest-least)-wideDigit, 0)
		t.Parallel(s.pieces, s.count)
		var start uint32
		for bucket := range len(histogram{}) {
			for i := range counts {
				counts[i][bucket], start = start, start+counts[i][bucket]
			}
		}
		t.Parallel(s.pieces, s.deal)
		t.Parallel(kernel.CeilDiv(s.kept, elementsPerTask), s.finish)
	}
}

// piece returns the first words of a piece, inner apart, and its histogram.
func (s *longSort) piece(t *kernel.Thread, i int) ([]uint32, *histogram) {
	words := s.rowWords(t, t.Args[argRow], 0)[i*pieceLen*s.inner:]
	return words[:min(len(words), (pieceLen-1)*s.inner+1)], &s.counts(t)[i]
}

// measurePiece leaves the least and the greatest word at the start of the histogram.
func (s *longSort) measurePiece(t *kernel.Thread, i int) {
	words, h := s.piece(t, i)
	least, greatest := words[0], words[0]
	for at, step := 0, s.inner; at < len(words); at += step {
		least, greatest = min(least, words[at]), max(greatest, words[at])
	}
	h[0], h[1] = least, greatest
}

func (s *longSort) countPiece(t *kernel.Thread, i int) {
	words, h := s.piece(t, i)
	least, shift := uint32(t.Args[argLeast]), t.Args[argShift]&31
	clear(h[:])
	for at, step := 0, s.inner; at < len(words); at += step {
		h[(words[at]-least)>>shift&digitMask]++
	}
}

func (s *longSort) dealPiece(t *kernel.Thread, i int) {
	words, h := s.piece(t, i)
	least, shift := uint32(t.Args[argLeast]), t.Args[argShift]&31
	items, _ := s.items(t)
	for at, step, index := 0, s.inner, i*pieceLen; at < len(words); at, index = at+step, index+1 {
		word := words[at] - least
		next := &h[word>>shift&digitMask]
		items[*next] = makeItem(word, index)
		*next++
	}
}

// finishBuckets sorts and emits the buckets that start in a task's share of the results.
func (s *longSort) finishBuckets(t *kernel.Thread, task int) {
	items, spare := s.items(t)
	row, ends := t.Args[argRow], &s.counts(t)[s.pieces-1]
	for bucket, first := 0, 0; first < min((task+1)*elementsPerTask, s.kept); bucket++ {
		end := int(ends[bucket])
		if first >= task*elementsPerTask && first < end {
			s.order(t, row, items[first:end], spare[first:end], 0)
			s.emit(t, row, first, items[first:min(end, s.kept)])
		}
		first = end
	}
}
