package pool

import (
	"sync/atomic"
	"time"

	"github.com/amber/amber/internal/base/raw"
)

// A Fork shares one set of tasks at a time between its caller and some workers. The caller
// never waits for a worker to arrive, only for those that did to finish, so a busy machine costs no latency.
//
// Each goroutine starts on its own run of adjacent tasks, the same one every time, so that
// its data stays in its cache. Then it helps the others.
type Fork[T any] struct {
	// Help is what a worker does. It takes tasks from the cursor until there are none.
	Help func(local *T, tasks Cursor)

	runs    []run
	seats   []seat[T]
	invited int
	failure atomic.Pointer[any]
}

// A run is a range of tasks, alone on its cache line.
type run struct {
	next atomic.Int64
	end  int64
	_    [raw.CacheLine - 16]byte
}

// A seat is a place in a fork. The worker's mailbox points at offered, then at taken, then at nothing.
type seat[T any] struct {
	offered, taken ticket[T]
	worker         *worker[T]
}

type ticket[T any] struct {
	fork *Fork[T]
	run  int
	// accepted is nil in a ticket that has been taken.
	accepted *ticket[T]
}

// A Cursor is one goroutine's way through the tasks of a fork.
type Cursor struct {
	runs        []run
	first, done int
}

// Next takes a task, if any is left.
func (c *Cursor) Next() (task int, ok bool) {
	for ; c.done < len(c.runs); c.done++ {
		r := &c.runs[(c.first+c.done)%len(c.runs)]
		if r.next.Load() >= r.end {
			continue
		}
		if i := r.next.Add(1) - 1; i < r.end {
			return int(i), true
		}
	}
	return 0, false
}

// Start offers the tasks [0, n) to so many workers, and returns the caller's cursor. Join must follow.
func (f *Fork[T]) Start(p *Pool[T], n, helpers int) Cursor {
	if len(f.seats) < helpers {
		f.runs = make([]run, helpers+1)
		f.seats = make([]seat[T], helpers)
		for i := range f.seats {
			f.seats[i].offered = ticket[T]{f, i + 1, &f.seats[i].taken}
		}
	}
	f.runs = f.runs[:helpers+1]
	for i := range f.runs {
		f.runs[i].next.Store(int64(i) * int64(n) / int64(helpers+1))
		f.runs[i].end = int64(i+1) * int64(n) / int64(helpers+1)
	}
	f.invited = 0
	for _, w := range p.atLeast(helpers) {
		if seat := &f.seats[f.invited]; w.offer(&seat.offered) {
			seat.worker = w
			if f.invited++; f.invited == helpers {
				break
			}
		}
	}
	return Cursor{runs: f.runs}
}

// help runs on a worker's goroutine, from which a panic must be carried home.
func (f *Fork[T]) help(local *T, first int) {
	defer func() {
		if r := recover(); r != nil {
			failure := r
			f.failure.CompareAndSwap(nil, &failure)
			f.abandon()
		}
	}()
	f.Help(local, Cursor{runs: f.runs, first: first})
}

func (f *Fork[T]) abandon() {
	for i := range f.runs {
		if r := &f.runs[i]; r.next.Load() < r.end {
			r.next.Store(r.end)
		}
	}
}

// Join drops the tasks that nobody has taken, waits for the others, and raises a worker's
// panic again. Defer it: no worker may outlive what its tasks use.
func (f *Fork[T]) Join() {
	f.abandon()
	for i := range f.seats[:f.invited] {
		seat := &f.seats[i]
		mailbox := &seat.worker.mailbox
		if mailbox.Load() == &seat.offered && mailbox.CompareAndSwap(&seat.offered, nil) {
			continue
		}
		finished := func() bool { return mailbox.Load() != &seat.taken }
		for limit := 2 * time.Millisecond; !spinUntil(finished, limit); limit = 0 {
			time.Sleep(50 * time.Microsecond) // the worker has lost its core, or has a long task
		}
	}
	if failure := f.failure.Load(); failure != nil {
		f.failure.Store(nil)
		panic(*failure)
	}
}
