package engine

import (
	"sync"

	"github.com/amber/amber/internal/vm/budget"
)

// An undoLog holds the state as it was when a call began.
type undoLog struct {
	random uint64
	// status is empty if the state had no memory.
	status []status
	// kept marks the pages that are in pages.
	kept  bitset
	pages []keptPage
}

// A keptPage has no content if it was zero.
type keptPage struct {
	number     int
	wasWritten bool
	content    *[pageSize]byte
}

var sparePages = sync.Pool{New: func() any { return new([pageSize]byte) }}

// keptCost is what the budget is charged for the copy of a page. A state of less than a page is not worth a refusal.
func keptCost(page []byte) int64 { return int64(len(page) / pageSize * pageSize) }

func (s *State) begin() {
	s.undo.random = s.Random
	s.undo.status = append(s.undo.status[:0], s.status...)
}

// keep logs a page that the call is about to change for the first time.
func (s *State) keep(number int) {
	kept := keptPage{number: number, wasWritten: s.written.has(number)}
	if page := s.page(number); kept.wasWritten && !isZero(page) {
		if cost := keptCost(page); cost > 0 {
			check(s.engine.Account.Take(budget.Calls, cost))
		}
		kept.content = sparePages.Get().(*[pageSize]byte)
		copy(kept.content[:], page)
	}
	s.undo.kept.add(number)
	s.undo.pages = append(s.undo.pages, kept)
}

// end keeps what a call has done, or undoes it.
func (s *State) end(succeeded bool) {
	undo := s.undo
	if !succeeded {
		s.rollBack()
	}
	for _, kept := range undo.pages {
		if kept.content != nil {
			sparePages.Put(kept.content)
			s.engine.Account.Give(budget.Calls, keptCost(s.page(kept.number)))
		}
		undo.kept.remove(kept.number)
	}
	clear(undo.pages)
	undo.pages = undo.pages[:0]
	if !succeeded && len(undo.status) == 0 {
		s.Free()
	}
}

// rollBack also gives back the pages that the call was the first to write, or one that was refused would leave the budget full.
func (s *State) rollBack() {
	var added []int
	for _, kept := range s.undo.pages {
		switch page := s.page(kept.number); {
		case kept.content != nil:
			copy(page, kept.content[:])
		case kept.wasWritten:
			clear(page)
		case s.written.has(kept.number):
			added = append(added, kept.number)
		}
	}
	s.discard(added)
	copy(s.status, s.undo.status)
	s.Random = s.undo.random
}
