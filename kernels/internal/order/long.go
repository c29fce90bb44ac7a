package order

import (
	"unsafe"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/raw"
)

// pieceLen is how many items of a long row a task takes.
const pieceLen = 1 << 14

// Where a longSort keeps its state in Thread.Args.
const (
	argRow = iota
	argShift
	argSide // which of the two arrays holds the items
)

// A longSort is the radix sort of sortItems, with each pass divided into pieces.
type longSort struct {
	*keyed
	pieces                        int
	load, count, distribute, emit kernel.Task
}

func newLongSort(k *keyed) *longSort {
	s := &longSort{keyed: k, pieces: kernel.CeilDiv(k.length, pieceLen)}
	piece := func(t *kernel.Thread, i, length int) []item {
		return s.items(t, t.Args[argSide])[i*pieceLen : min(length, (i+1)*pieceLen)]
	}
	s.load = func(t *kernel.Thread, i int) {
		k.load(t, t.Args[argRow], i*pieceLen, piece(t, i, k.length))
		s.count(t, i)
	}
	s.count = func(t *kernel.Thread, i int) {
		s.counts(t)[i].count(piece(t, i, k.length), t.Args[argShift], wideDigit)
	}
	s.distribute = func(t *kernel.Thread, i int) {
		s.counts(t)[i].distribute(s.items(t, 1-t.Args[argSide]), piece(t, i, k.length), t.Args[argShift], wideDigit)
	}
	s.emit = func(t *kernel.Thread, i int) { k.emit(t, t.Args[argRow], i*pieceLen, piece(t, i, k.kept)) }
	return s
}

func (s *longSort) itemsSize() int { return 2 * s.length * int(unsafe.Sizeof(item(0))) }
func (s *longSort) workspace() int { return s.itemsSize() + s.pieces*int(unsafe.Sizeof(histogram{})) }

func (s *longSort) items(t *kernel.Thread, side int) []item {
	return raw.As[item](t.Shared[s.wordsSize():])[side*s.length:][:s.length]
}

func (s *longSort) counts(t *kernel.Thread) []histogram {
	return raw.As[histogram](t.Shared[s.wordsSize()+s.itemsSize():])[:s.pieces]
}

func (s *longSort) run(t *kernel.Thread) {
	for row := range s.rows {
		if s.isSparse() {
			t.Poll()
			s.sortRow(t, row, s.items(t, 0), s.items(t, 1))
			continue
		}
		t.Args[argRow], t.Args[argSide] = row, 0
		for shift, count := 32, s.load; shift < 64; shift, count = shift+wideDigit, s.count {
			t.Args[argShift] = shift
			t.Parallel(s.pieces, count)
			if toStarts(s.counts(t), wideDigit, s.length) {
				t.Parallel(s.pieces, s.distribute)
				t.Args[argSide] ^= 1
			}
		}
		s.breakTies(t, row, s.items(t, t.Args[argSide]), s.items(t, 1-t.Args[argSide]), 1)
		t.Parallel(kernel.CeilDiv(s.kept, pieceLen), s.emit)
	}
}
