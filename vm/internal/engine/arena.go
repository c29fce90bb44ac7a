package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/amber/amber/internal/vm/budget"
)

// arenaPatience is how long an arena is kept, at least, after the last call that needed half of it. It goes within twice that.
const arenaPatience = 4 * time.Second

// An arena is the working memory of one call.
type arena struct {
	*budget.Block
	// isNeeded is set by a call that uses much of it, and cleared by each sweep.
	isNeeded bool
	// sweeps is the pool's count when the arena was last needed.
	sweeps int
}

func (a *arena) use(size int) []byte {
	a.isNeeded = a.isNeeded || size >= len(a.Bytes)/2
	return a.Bytes[:size]
}

// An arenaPool keeps the arenas that no call has, for a while.
type arenaPool struct {
	account *budget.Account

	mu   sync.Mutex
	idle []*arena
	// A timer counts sweeps while there are idle arenas.
	sweeps     int
	isSweeping bool
}

// get returns an arena of at least that size.
func (p *arenaPool) get(size int) *arena {
	a := p.take(size)
	if a != nil {
		// Under a tight limit, room that this call would not use may be what another lacks.
		isWasteful := len(a.Bytes) > size+size/4 && !p.account.Budget.IsRoomy(0)
		if len(a.Bytes) >= size && !isWasteful {
			return a
		}
		a.Free()
	}
	// Sizes often creep upwards, and each new arena costs page faults.
	if roomy := size + size/8; p.account.Budget.IsRoomy(int64(roomy)) {
		size = roomy
	}
	block, err := p.account.Alloc(budget.Arenas, size)
	check(err)
	return &arena{Block: block, isNeeded: true}
}

// take removes the smallest idle arena that is large enough, or else the largest, which the next will replace.
// Among equals it takes the one used last, so that the others can age.
func (p *arenaPool) take(size int) *arena {
	p.mu.Lock()
	defer p.mu.Unlock()
	best := -1
	for i, a := range p.idle {
		if best < 0 || fitsNoWorse(len(a.Bytes), len(p.idle[best].Bytes), size) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	a := p.idle[best]
	p.idle = slices.Delete(p.idle, best, best+1)
	return a
}

func fitsNoWorse(size, other, wanted int) bool {
	if other < wanted {
		return size >= other
	}
	return wanted <= size && size <= other
}

// put takes back an arena, which may be nil.
func (p *arenaPool) put(a *arena) {
	if a == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if a.isNeeded {
		a.isNeeded = false
		a.sweeps = p.sweeps
	}
	if p.isStale(a) {
		a.Free()
		return
	}
	p.idle = append(p.idle, a)
	if !p.isSweeping {
		p.isSweeping = true
		time.AfterFunc(arenaPatience, p.sweep)
	}
}

func (p *arenaPool) isStale(a *arena) bool { return p.sweeps-a.sweeps >= 2 }

func (p *arenaPool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweeps++
	p.idle = slices.DeleteFunc(p.idle, func(a *arena) bool {
		if p.isStale(a) {
			a.Free()
		}
		return p.isStale(a)
	})
	if p.isSweeping = len(p.idle) > 0; p.isSweeping {
		time.AfterFunc(arenaPatience, p.sweep)
	}
}

// freeIdle frees every idle arena, and reports whether there was any.
func (p *arenaPool) freeIdle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.idle {
		a.Free()
	}
	freed := len(p.idle) > 0
	p.idle = nil
	return freed
}
