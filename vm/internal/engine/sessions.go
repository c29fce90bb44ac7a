package engine

import (
	"math"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/budget"
)

// A session that is dropped without Close is freed once the garbage collector finds it. Its
// memory is no part of the heap, so that would not hurry, and the engine has to ask.
const (
	// minCollected is how much sessions may hold before the first collection is started in the background.
	minCollected = 64 << 20
	// futilePause is how long a collection that freed nothing is not tried again, unless there are new sessions.
	futilePause = time.Second
)

// sessions is what the states of one program share.
type sessions struct {
	// starts places each variable within size bytes, unless err says that they are too many.
	starts  []int
	indices map[*ir.Variable]int
	size    int
	err     error

	// live is apart, so that a state's cleanup does not keep the engine alive.
	*liveStates
}

type liveStates struct {
	mu      sync.Mutex
	byBlock map[*budget.Block]liveState
	// freed counts the blocks that have left.
	freed       int
	collectAt   int64
	futileUntil time.Time
}

type liveState struct {
	state   weak.Pointer[State]
	cleanup runtime.Cleanup
}

func (s *sessions) layOut(variables []*ir.Variable) {
	s.liveStates = &liveStates{byBlock: map[*budget.Block]liveState{}, collectAt: minCollected}
	s.indices = map[*ir.Variable]int{}
	for i, v := range variables {
		s.indices[v] = i
		s.starts = append(s.starts, s.size)
		if v.Type.ByteLen() > math.MaxInt/2-s.size {
			s.err = budget.ErrLimit
			return
		}
		s.size += raw.RoundUp(v.Type.ByteLen())
	}
}

// add watches a state that has just been given memory.
func (l *liveStates) add(s *State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byBlock[s.memory] = liveState{weak.Make(s), runtime.AddCleanup(s, l.remove, s.memory)}
	l.futileUntil = time.Time{}
	if account := s.engine.Account; account.Held(budget.Sessions) > l.collectAt {
		l.collectAt = math.MaxInt64
		go func() {
			l.collect()
			l.mu.Lock()
			defer l.mu.Unlock()
			l.collectAt = 2*account.Held(budget.Sessions) + minCollected
		}()
	}
}

// remove frees a state's memory.
func (l *liveStates) remove(memory *budget.Block) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.removeLocked(memory)
}

func (l *liveStates) removeLocked(memory *budget.Block) {
	if live, found := l.byBlock[memory]; found {
		live.cleanup.Stop()
		delete(l.byBlock, memory)
		l.freed++
	}
	memory.Free()
}

// collect frees the states that have been dropped, and reports whether any state has been freed meanwhile.
// A call waits for it only if it would otherwise be refused.
func (l *liveStates) collect() bool {
	l.mu.Lock()
	before, isFutile := l.freed, len(l.byBlock) == 0 || time.Now().Before(l.futileUntil)
	l.mu.Unlock()
	if isFutile {
		return false
	}
	runtime.GC()
	l.mu.Lock()
	defer l.mu.Unlock()
	for memory, live := range l.byBlock {
		if live.state.Value() == nil {
			l.removeLocked(memory)
		}
	}
	if l.freed == before {
		l.futileUntil = time.Now().Add(futilePause)
	}
	return l.freed != before
}
