package engine

import (
	"bytes"
	"iter"
	"slices"
	"sync"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/vm/internal/plan"
	"github.com/amber/amber/vm/internal/weights"
)

const pageSize = plan.JournalPage

// State is what lasts between the calls of a session. It serves one caller at a time.
//
// Its variables lie in one block, whose pages cost nothing until they are written. Before a call
// first changes a page, the state keeps what was there, so that a failure can put it back.
type State struct {
	engine *Engine
	// Random is the position in the stream of seeds.
	Random uint64

	memory *budget.Block // nil until first use
	// written marks the pages that have been paid for. The others are zero.
	written bitset
	status  []status

	// undo is nil for the state of a call outside a session, which nobody sees again.
	undo *undoLog
}

type status uint8

const (
	unstarted status = iota
	unassigned
	assigned
)

// An undoLog holds the state as it was when a call began.
type undoLog struct {
	random uint64
	status []status
	// kept marks the pages that are in pages.
	kept  bitset
	pages []keptPage
}

// A keptPage has no content if it was zero.
type keptPage struct {
	number  int
	content *[pageSize]byte
}

var sparePages = sync.Pool{New: func() any { return new([pageSize]byte) }}

type bitset []uint64

func (b bitset) has(i int) bool { return b[i/64]>>(i%64)&1 != 0 }
func (b bitset) add(i int)      { b[i/64] |= 1 << (i % 64) }
func (b bitset) remove(i int)   { b[i/64] &^= 1 << (i % 64) }

func (b bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for word, bits := range b {
			for i := 0; bits != 0; i, bits = i+1, bits>>1 {
				if bits&1 != 0 && !yield(64*word+i) {
					return
				}
			}
		}
	}
}

// NewState returns the state of a session before any call.
func (e *Engine) NewState(seed uint64) *State {
	return &State{engine: e, Random: seed, undo: &undoLog{}}
}

// Free gives back the state's memory, and leaves its variables as they are before any call.
func (s *State) Free() {
	if s.memory != nil {
		s.engine.sessions.remove(s.memory)
		s.memory, s.written, s.status = nil, nil, nil
	}
}

func (s *State) allocate() {
	if s.memory != nil {
		return
	}
	layout := &s.engine.sessions
	check(layout.err)
	memory, err := s.engine.Account.Reserve(budget.Sessions, layout.size)
	check(err)
	s.memory = memory
	s.written = make(bitset, layout.size/pageSize/64+1)
	s.status = make([]status, len(layout.starts))
	if s.undo != nil {
		s.undo.kept = slices.Clone(s.written)
		layout.add(s)
	}
}

func (s *State) page(number int) []byte {
	return s.memory.Bytes[number*pageSize : min((number+1)*pageSize, len(s.memory.Bytes))]
}

func (s *State) bytesOf(variable int) []byte {
	start := s.engine.sessions.starts[variable]
	return s.memory.Bytes[start:][:s.engine.module.Variables[variable].Type.ByteLen()]
}

// pagesOf returns the numbers of the pages that a part of the state's memory lies in, from first up to end.
func (s *State) pagesOf(part []byte) (first, end int) {
	if len(part) == 0 {
		return 0, 0
	}
	start := int(uintptr(raw.Pointer(part)) - uintptr(raw.Pointer(s.memory.Bytes)))
	return start / pageSize, kernel.CeilDiv(start+len(part), pageSize)
}

// variable returns a variable's memory, which gets its initial value on first use.
func (s *State) variable(c *call, source *ir.Variable) []byte {
	s.allocate()
	i := s.engine.sessions.indices[source]
	data := s.bytesOf(i)
	if s.status[i] != unstarted {
		return data
	}
	if s.status[i] = unassigned; source.Initial == nil {
		return data
	}
	var initial []byte
	defer c.store.Acquire(c, []weights.Need{{Blob: source.Initial, Into: &initial}}, 0).Release()
	if !isZero(initial) {
		s.touch(data)
		// Doubling spreads a single stored element over the rest.
		for filled := copy(data, initial); filled < len(data); {
			filled += copy(data[filled:], data[:filled])
		}
	}
	s.status[i] = assigned
	return data
}

func isZero(data []byte) bool {
	return len(data) == 0 || data[0] == 0 && bytes.Equal(data[1:], data[:len(data)-1])
}

// access notes a store, and traps on a load that comes before any.
func (s *State) access(in *ir.Instr, source *ir.Variable) {
	status := &s.status[s.engine.sessions.indices[source]]
	if in.Op == ir.OpStore {
		*status = assigned
	} else if *status != assigned {
		kernel.Fail(in, "variable %q is read before it is written", source.Name)
	}
}

// touch must come before a call changes part of a variable.
func (s *State) touch(part []byte) {
	first, end := s.pagesOf(part)
	for number := first; number < end; number++ {
		if s.undo != nil && !s.undo.kept.has(number) {
			s.keep(number)
		}
		s.pay(number)
	}
}

func (s *State) keep(number int) {
	kept := keptPage{number: number}
	if page := s.page(number); s.written.has(number) && !isZero(page) {
		if len(page) == pageSize { // a state of less than a page is not worth a refusal
			check(s.engine.Account.Take(budget.Calls, pageSize))
		}
		kept.content = sparePages.Get().(*[pageSize]byte)
		copy(kept.content[:], page)
	}
	s.undo.kept.add(number)
	s.undo.pages = append(s.undo.pages, kept)
}

func (s *State) pay(number int) {
	if !s.written.has(number) {
		check(s.memory.Charge(pageSize))
		s.written.add(number)
	}
}

func (s *State) begin() {
	s.undo.random = s.Random
	s.undo.status = append(s.undo.status[:0], s.status...)
}

// end keeps what a call has done, or undoes it.
func (s *State) end(succeeded bool) {
	undo := s.undo
	for _, kept := range undo.pages {
		page := s.page(kept.number)
		switch {
		case succeeded:
		case kept.content != nil:
			copy(page, kept.content[:])
		case s.written.has(kept.number):
			clear(page)
		}
		if kept.content != nil {
			sparePages.Put(kept.content)
			s.engine.Account.Give(budget.Calls, int64(len(page)/pageSize*pageSize))
		}
		undo.kept.remove(kept.number)
	}
	clear(undo.pages)
	undo.pages = undo.pages[:0]
	switch {
	case succeeded:
	case len(undo.status) == 0:
		s.Free() // the call was the first to use it
		s.Random = undo.random
	default:
		copy(s.status, undo.status)
		s.Random = undo.random
	}
}

// nextKey is SplitMix64.
func (s *State) nextKey() uint64 {
	s.Random += 0x9E3779B97F4A7C15
	z := (s.Random ^ s.Random>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}
