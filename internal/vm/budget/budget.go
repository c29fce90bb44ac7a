// Package budget counts memory by its owner, and refuses what would pass a limit.
// Go cannot recover from an allocation that fails, so the VM asks before each large one.
//
// A Budget may be shared by several programs, each with an Account. Before it refuses,
// it asks every account to give up what it merely keeps in case it is needed again.
package budget

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// ErrLimit is wrapped by every refusal.
var ErrLimit = errors.New("memory limit exceeded")

// Owner is what memory is for.
type Owner uint8

// The owners.
const (
	Weights Owner = iota
	Plans
	Arenas
	Sessions
	// Calls own their results and intermediate tensors, until they return.
	Calls
	owners
)

// A tally is the bytes that each owner holds.
type tally [owners]atomic.Int64

// Held returns the bytes that an owner holds.
func (t *tally) Held(owner Owner) int64 { return t[owner].Load() }

// Budget is a limit on the sum of some accounts.
type Budget struct {
	tally
	limit int64
	used  atomic.Int64
	// clock orders the accounts by their last use.
	clock atomic.Int64

	mu       sync.Mutex
	accounts map[*Account]bool
}

// New returns a budget of so many bytes, or of what the process can have if that is 0.
func New(limit int64) *Budget {
	if limit == 0 {
		limit = machineMemory()
	}
	return &Budget{limit: min(limit, math.MaxInt/2+math.MaxInt/4), accounts: map[*Account]bool{}}
}

// Process is the budget of the programs that have been given none.
var Process = sync.OnceValue(func() *Budget { return New(0) })

// Limit returns the limit in bytes.
func (b *Budget) Limit() int64 { return b.limit }

// IsRoomy reports whether so many more bytes would leave half of the budget free.
func (b *Budget) IsRoomy(size int64) bool { return b.used.Load()+size <= b.limit/2 }

// Afford fails if size would be too much even with nothing else in use.
func (b *Budget) Afford(size int64) error {
	if size > b.limit || size < 0 {
		return fmt.Errorf("%w: the program needs %d bytes at once, and the limit is %d", ErrLimit, uint64(size), b.limit)
	}
	return nil
}

func (b *Budget) take(size int64) bool {
	for {
		used := b.used.Load()
		if used+size > b.limit {
			return false
		}
		if b.used.CompareAndSwap(used, used+size) {
			return true
		}
	}
}

// Account is one program's part of a budget.
type Account struct {
	tally
	Budget  *Budget
	reclaim func(Owner) bool
	lastUse atomic.Int64

	mu     sync.Mutex
	blocks map[*Block]bool
}

// Open adds an account. Reclaim frees something of one owner's, and reports whether it could. It may be called from any Take.
func (b *Budget) Open(reclaim func(Owner) bool) *Account {
	a := &Account{Budget: b, reclaim: reclaim, blocks: map[*Block]bool{}}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accounts[a] = true
	a.lastUse.Store(b.clock.Add(1))
	return a
}

// Take counts memory that is about to be used. The caller must hold no lock that reclaiming needs.
func (a *Account) Take(owner Owner, size int64) error {
	b := a.Budget
	if err := b.Afford(size); err != nil {
		return err
	}
	if !b.take(size) && !b.takeByReclaiming(size) {
		return fmt.Errorf("%w: the program needs %d more bytes with %d in use, and the limit is %d", ErrLimit, size, b.used.Load(), b.limit)
	}
	a.tally[owner].Add(size)
	b.tally[owner].Add(size)
	return nil
}

// Give undoes Take.
func (a *Account) Give(owner Owner, size int64) {
	if size != 0 {
		a.tally[owner].Add(-size)
		a.Budget.tally[owner].Add(-size)
		a.Budget.used.Add(-size)
	}
}

// Close gives back all but what sessions hold, since those can still be saved. Nothing may use the rest again.
func (a *Account) Close() {
	a.Budget.mu.Lock()
	delete(a.Budget.accounts, a)
	a.Budget.mu.Unlock()

	a.mu.Lock()
	blocks := slices.Collect(maps.Keys(a.blocks))
	a.mu.Unlock()
	for _, b := range blocks {
		if b.owner != Sessions {
			b.Free()
		}
	}
	a.Give(Plans, a.Held(Plans)) // the rest was all in blocks, which a timer may be freeing just now
}
