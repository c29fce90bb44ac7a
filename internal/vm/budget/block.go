package budget

import (
	"fmt"
	"sync/atomic"

	"github.com/amber/amber/internal/base/mapped"
	"github.com/amber/amber/internal/base/raw"
)

// minMapped is the size in bytes from which a block comes straight from the system, and goes back to it when freed.
const minMapped = 64 << 10

// Block is zeroed memory that is aligned to a cache line, and freed by its owner.
type Block struct {
	Bytes []byte

	account *Account
	owner   Owner
	charged atomic.Int64
	// isLazy is set if the block is charged as it is written.
	isLazy bool
	unmap  func() error
}

// Alloc returns a block that is about to be filled.
func (a *Account) Alloc(owner Owner, size int) (*Block, error) {
	if err := a.Budget.Afford(int64(size)); err != nil {
		return nil, err
	}
	b, err := a.Reserve(owner, size)
	if err != nil {
		return nil, err
	}
	if err := b.Charge(size); err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

// Reserve returns a block that costs nothing yet, if the system allows. Charge must come before each part is written.
func (a *Account) Reserve(owner Owner, size int) (*Block, error) {
	b := &Block{account: a, owner: owner, isLazy: mapped.IsLazy && size >= minMapped}
	if !b.isLazy {
		if err := a.Take(owner, int64(size)); err != nil {
			return nil, err
		}
		b.charged.Store(int64(size))
		b.Bytes = raw.Alloc(max(size, 4*raw.CacheLine))[:size]
	} else {
		var err error
		if b.Bytes, b.unmap, err = mapped.Anonymous(size); err != nil {
			return nil, fmt.Errorf("%w: the system refuses %d bytes: %w", ErrLimit, size, err)
		}
		mapped.UseHugePages(b.Bytes, owner != Sessions)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.blocks[b] = true
	return b, nil
}

// Charge counts so many more of the block's bytes as used.
func (b *Block) Charge(size int) error {
	if !b.isLazy {
		return nil
	}
	if err := b.account.Take(b.owner, int64(size)); err != nil {
		return err
	}
	b.charged.Add(int64(size))
	return nil
}

// Discard makes the bytes from start up to end zeros again, and undoes their Charge. They may pass the block's end.
func (b *Block) Discard(start, end int) {
	part := b.Bytes[start:min(end, len(b.Bytes))]
	if !b.isLazy {
		clear(part)
		return
	}
	discard(part)
	b.charged.Add(int64(start - end))
	b.account.Give(b.owner, int64(end-start))
}

// Free gives the block back. Freeing it again, or a nil one, does nothing.
func (b *Block) Free() {
	if b == nil {
		return
	}
	a := b.account
	a.mu.Lock()
	isOpen := a.blocks[b]
	delete(a.blocks, b)
	a.mu.Unlock()
	if isOpen && b.unmap != nil {
		_ = b.unmap() // it fails only for memory that is not a mapping
	}
	a.Give(b.owner, b.charged.Swap(0))
}
