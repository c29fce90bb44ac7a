// Package weights keeps a program's constants in memory, each once, in the form that kernels read.
//
// A constant is read from the artifact when a plan first needs it, and is checked on the way, so
// a file that has changed gives an error. If a kernel wants it packed, only the packed form stays.
// All the plans, functions and sessions of a program share the store. What no plan needs any more is freed.
package weights

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/vm/internal/turn"
)

// Need is a constant that a plan reads.
type Need struct {
	// Blob is nil for a table, and Form for a constant as it is stored.
	Blob *ir.Blob
	Form *kernel.Form
	// Into is given the bytes.
	Into *[]byte
}

// size returns the memory that the store needs for it.
func (n Need) size() int {
	switch {
	case n.Form != nil:
		return n.Form.Size
	case isInMemory(n.Blob):
		return 0
	}
	return n.Blob.Len()
}

func isInMemory(blob *ir.Blob) bool { return !blob.IsStored() }

// Loader is the call that a store works for.
type Loader interface {
	Thread() *kernel.Thread
	// Compute runs a recipe.
	Compute(recipe *ir.Region, result []byte)
}

// Store holds the constants of one program. Its methods abandon the call with a kernel.Abort if they fail.
type Store struct {
	account *budget.Account

	mu      sync.Mutex
	entries map[key]*entry
	derived
}

type key struct {
	blob   *ir.Blob
	layout string
}

type entry struct {
	key
	size int
	// leases counts under the store's lock.
	leases int

	// The call that has the turn reserves the block, and later fills it.
	turn     turn.Turn
	block    *budget.Block
	isPaid   bool
	isFilled atomic.Bool
}

// New returns an empty store.
func New(account *budget.Account) *Store {
	return &Store{account: account, entries: map[key]*entry{}}
}

// Lease keeps some constants in memory, once they have been loaded.
type Lease struct {
	store   *Store
	entries []*entry
	// size is the memory that they take.
	size int64
}

// Acquire is Lease and Load in one.
func (s *Store) Acquire(loader Loader, needs []Need, extra int64) *Lease {
	lease, isMet := s.Lease(needs), false
	defer func() {
		if !isMet {
			lease.Release()
		}
	}()
	lease.Load(loader, needs, extra)
	isMet = true
	return lease
}

// Load meets the needs that the lease was made for. Extra is the other memory that the caller will need with them.
// If it fails, what it has loaded stays until the lease is released.
func (l *Lease) Load(loader Loader, needs []Need, extra int64) {
	check(l.store.account.Budget.Afford(l.size + extra))
	var missing []int
	for i, e := range l.entries {
		if e != nil && !e.isFilled.Load() {
			missing = append(missing, i)
		}
	}
	l.store.load(loader, ir.Pick(needs, missing), ir.Pick(l.entries, missing))
	for i, e := range l.entries {
		if e == nil {
			*needs[i].Into = kernel.Bytes(needs[i].Blob)
		} else {
			*needs[i].Into = e.block.Bytes
		}
	}
}

// Lease finds or adds an entry for each need, but for those that can be used where they are. It takes no memory.
func (s *Store) Lease(needs []Need) *Lease {
	lease := &Lease{store: s, entries: make([]*entry, len(needs))}
	counted := make(map[*entry]bool, len(needs))
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, need := range needs {
		k := key{blob: need.Blob}
		if need.Form != nil {
			k.layout = need.Form.Layout
		} else if isInMemory(need.Blob) {
			continue
		}
		e := s.entries[k]
		if e == nil {
			e = &entry{key: k, size: need.size(), turn: turn.New()}
			s.entries[k] = e
		}
		e.leases++
		lease.entries[i] = e
		if !counted[e] {
			counted[e] = true
			lease.size += int64(e.size)
		}
	}
	return lease
}

// Release frees the constants that no other lease has. The lease may be nil.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	for _, e := range l.entries {
		if e == nil {
			continue
		}
		if e.leases--; e.leases == 0 {
			delete(l.store.entries, e.key)
			e.block.Free()
		}
	}
	l.entries = nil
}

// load fills the entries. Calls that need the same ones share the work.
func (s *Store) load(loader Loader, needs []Need, entries []*entry) {
	// Blocks that are all reserved first lie side by side, so that huge pages can span them.
	for _, e := range entries {
		e.with(loader, func() {
			if e.block == nil {
				e.block = must(s.account.Reserve(budget.Weights, e.size))
			}
		})
	}
	// Packing needs room for the original too. With the largest first, that is long gone when memory peaks.
	order := ir.Axes(len(entries))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(entries[b].size, entries[a].size) })
	staging := staging{account: s.account}
	defer staging.free()
	for _, i := range order {
		entries[i].with(loader, func() { s.fill(loader, needs[i], entries[i], &staging) })
	}
}

// with runs work in the entry's turn, unless another call has filled it.
func (e *entry) with(loader Loader, work func()) {
	check(e.turn.Take(loader.Thread().Context()))
	defer e.turn.End()
	if !e.isFilled.Load() {
		work()
	}
}

func (s *Store) fill(loader Loader, need Need, e *entry, staging *staging) {
	t := loader.Thread()
	t.Poll()
	if e.isPaid {
		clear(e.block.Bytes) // an earlier call stopped halfway
	} else {
		check(e.block.Charge(e.size))
		e.isPaid = true
	}
	if need.Form == nil {
		read(loader, need.Blob, e.block.Bytes)
	} else {
		original, mark := staging.original(loader, need.Blob), t.Mark()
		need.Form.Pack(t, e.block.Bytes, original)
		t.Release(mark)
		mapped.Evict(original)
	}
	e.isFilled.Store(true)
}

func read(loader Loader, blob *ir.Blob, dst []byte) {
	if blob.Recipe != nil {
		loader.Compute(blob.Recipe, dst)
	} else {
		check(blob.ReadInto(dst))
	}
}

// staging holds one constant at a time while it is packed.
type staging struct {
	account *budget.Account
	block   *budget.Block
	holds   *ir.Blob
}

func (s *staging) original(loader Loader, blob *ir.Blob) []byte {
	switch {
	case blob == nil:
		return nil
	case isInMemory(blob):
		return kernel.Bytes(blob)
	case blob == s.holds:
		return s.block.Bytes[:blob.Len()]
	}
	const spare = 4 << 20
	if s.block == nil || len(s.block.Bytes) < blob.Len() || len(s.block.Bytes) > 2*blob.Len()+spare {
		s.free()
		s.block = must(s.account.Alloc(budget.Weights, blob.Len()))
	}
	read(loader, blob, s.block.Bytes[:blob.Len()])
	s.holds = blob
	return s.block.Bytes[:blob.Len()]
}

func (s *staging) free() { s.block.Free() }

func check(err error) {
	if err != nil {
		panic(kernel.Abort{Err: err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
