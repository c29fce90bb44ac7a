package engine

import (
	"bytes"
	"slices"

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

func (s *State) pay(number int) {
	if !s.written.has(number) {
		check(s.memory.Charge(pageSize))
		s.written.add(number)
	}
}

// discard makes written pages zeros again, and gives back what was paid for them. It sorts their numbers.
func (s *State) discard(pages []int) {
	slices.Sort(pages)
	start := 0 // of a run of adjacent pages
	for i, number := range pages {
		s.written.remove(number)
		if endsRun := i+1 == len(pages) || pages[i+1] != number+1; endsRun {
			s.memory.Discard(pages[start]*pageSize, (number+1)*pageSize)
			start = i + 1
		}
	}
}

// nextKey is SplitMix64.
func (s *State) nextKey() uint64 {
	s.Random += 0x9E3779B97F4A7C15
	z := (s.Random ^ s.Random>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}
