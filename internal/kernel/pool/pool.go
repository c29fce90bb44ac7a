// Package pool shares out numbered tasks among worker goroutines, at a cost of about half a microsecond.
//
// It knows nothing of what the tasks do. Each worker has a value of type T to
// itself, which lasts from one task to the next.
package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A Pool is a set of workers, which start when they are first needed. Its zero value is ready.
type Pool[T any] struct {
	all     atomic.Pointer[[]*worker[T]]
	growing sync.Mutex
	callers atomic.Int32
}

// Cores returns how many goroutines can run at once just now. It takes a lock of the scheduler's.
func Cores() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }

// Enter counts a caller that may fork, until it calls Leave.
func (p *Pool[T]) Enter() { p.callers.Add(1) }

// Leave undoes Enter.
func (p *Pool[T]) Leave() { p.callers.Add(-1) }

// Spare returns how many helpers a caller may have. Concurrent callers divide the cores between them.
func (p *Pool[T]) Spare(cores int) int {
	if callers := int(p.callers.Load()); callers > 1 {
		return cores/callers - 1
	}
	return cores - 1
}

// atLeast returns all the workers, having started more if there were fewer than n.
func (p *Pool[T]) atLeast(n int) []*worker[T] {
	if all := p.all.Load(); all != nil && len(*all) >= n {
		return *all
	}
	p.growing.Lock()
	defer p.growing.Unlock()
	var all []*worker[T]
	if existing := p.all.Load(); existing != nil {
		all = *existing
	}
	for len(all) < max(n, Cores()-1) {
		w := &worker[T]{wake: make(chan struct{}, 1)}
		all = append(all, w)
		go w.serve()
	}
	p.all.Store(&all)
	return all
}
