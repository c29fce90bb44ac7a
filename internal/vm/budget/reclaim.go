package budget

import (
	"sort"
)

// evictable lists the owners that keep memory in case it is needed again, cheapest to bring back first.
var evictable = []Owner{Arenas, Plans, Weights}

// evictionsPerAccount is more than an account needs to give up all it has. In a busy
// process other calls keep leaving more behind, and a refusal must not wait for them to stop.
const evictionsPerAccount = 64

// Touch notes that the account's program is being used. That of the oldest use is evicted first.
func (a *Account) Touch() {
	if clock := &a.Budget.clock; a.lastUse.Load() != clock.Load() {
		a.lastUse.Store(clock.Add(1))
	}
}

// takeByReclaiming is take, after the accounts have given back as much as is needed.
func (b *Budget) takeByReclaiming(size int64) bool {
	accounts := b.byLastUse()
	if b.takeByEvicting(size, accounts) {
		return true
	}
	// Finding dropped sessions takes a garbage collection, so it comes last, and once.
	for _, a := range accounts {
		if a.reclaim(Sessions) && b.take(size) {
			return true
		}
	}
	return b.takeByEvicting(size, accounts) // what calls have left meanwhile
}

func (b *Budget) takeByEvicting(size int64, accounts []*Account) bool {
	for range evictionsPerAccount * len(accounts) {
		evicted := evictOne(accounts)
		if b.take(size) {
			return true
		}
		if !evicted {
			break
		}
	}
	return false
}

func evictOne(accounts []*Account) bool {
	for _, owner := range evictable {
		for _, a := range accounts {
			if a.reclaim(owner) {
				return true
			}
		}
	}
	return false
}

func (b *Budget) byLastUse() []*Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	var accounts []*Account
	for a := range b.accounts {
		accounts = append(accounts, a)
	}
	// An account that is used during the sort may land anywhere, which does no harm.
	sort.Slice(accounts, func(i, j int) bool { return accounts[i].lastUse.Load() < accounts[j].lastUse.Load() })
	return accounts
}
