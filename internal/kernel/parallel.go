package kernel

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/amber/amber/internal/base/raw"
)

// Task is one of the pieces of work given to Parallel.
type Task func(t *Thread, i int)

// Parallel runs task for each i in [0, n) and returns when all have finished.
// Make task when binding: a closure made in Run would be allocated.
//
// Each thread starts on its own run of adjacent tasks, the same one every time,
// so that its data stays in its cache; then it helps the others. Forking costs
// about half a microsecond. Inside a task, Parallel is a plain loop.
func (t *Thread) Parallel(n int, task Task) {
	helpers := min(t.threads, n) - 1
	if helpers > 0 {
		helpers = workers.spare(helpers)
	}
	if helpers <= 0 {
		for i := range n {
			t.runTask(task, i)
		}
		return
	}
	if t.fork == nil {
		t.fork = &fork{}
	}
	f := t.fork
	f.begin(t, n, task, helpers)
	defer f.end(t, t.threads)
	t.threads = 1
	f.work(t, 0)
}

func (t *Thread) runTask(task Task, i int) {
	t.Poll()
	mark := t.Mark()
	task(t, i)
	t.Release(mark)
}

// A fork is one use of Parallel. Its caller never waits for a worker to arrive,
// only for those that did arrive to finish, so a busy machine costs no latency.
type fork struct {
	shares  Shares
	task    Task
	runs    []run
	seats   []seat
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
type seat struct {
	offered, taken ticket
	worker         *worker
}

type ticket struct {
	fork *fork
	run  int
	// accepted is nil in a ticket that has been taken.
	accepted *ticket
}

func (f *fork) begin(t *Thread, n int, task Task, helpers int) {
	if len(f.seats) < helpers {
		f.runs, f.seats = make([]run, helpers+1), make([]seat, helpers)
		for i := range f.seats {
			f.seats[i].offered = ticket{f, i + 1, &f.seats[i].taken}
		}
	}
	f.shares, f.task, f.runs = t.Shares, task, f.runs[:helpers+1]
	f.shares.threads = 1
	for i := range f.runs {
		f.runs[i].next.Store(int64(i) * int64(n) / int64(helpers+1))
		f.runs[i].end = int64(i+1) * int64(n) / int64(helpers+1)
	}
	f.invited = 0
	for _, w := range workers.atLeast(helpers) {
		if seat := &f.seats[f.invited]; w.offer(&seat.offered) {
			seat.worker = w
			if f.invited++; f.invited == helpers {
				break
			}
		}
	}
}

func (f *fork) work(t *Thread, first int) {
	for k := range f.runs {
		r := &f.runs[(first+k)%len(f.runs)]
		for r.next.Load() < r.end {
			if i := r.next.Add(1) - 1; i < r.end {
				t.runTask(f.task, int(i))
			}
		}
	}
}

// help is work on a worker's thread, from which a panic must be carried home.
func (f *fork) help(t *Thread, first int) {
	defer func() {
		t.Shares = Shares{}
		if r := recover(); r != nil {
			failure := r
			f.failure.CompareAndSwap(nil, &failure)
			f.abandon()
			t.Release(Mark{})
		}
	}()
	t.Shares = f.shares
	f.work(t, first)
}

func (f *fork) abandon() {
	for i := range f.runs {
		if r := &f.runs[i]; r.next.Load() < r.end {
			r.next.Store(r.end)
		}
	}
}

// end also runs when the caller panics: no worker may outlive the buffers.
func (f *fork) end(t *Thread, threads int) {
	t.threads = threads
	f.abandon()
	for i := range f.seats[:f.invited] {
		seat := &f.seats[i]
		mailbox := &seat.worker.mailbox
		if mailbox.Load() == &seat.offered && mailbox.CompareAndSwap(&seat.offered, nil) {
			continue
		}
		for !spinUntil(func() bool { return mailbox.Load() != &seat.taken }, 2*time.Millisecond) {
			time.Sleep(50 * time.Microsecond) // the worker has lost its core, or has a long task
		}
	}
	f.shares = Shares{}
	if failure := f.failure.Load(); failure != nil {
		f.failure.Store(nil)
		panic(*failure)
	}
}

// spinUntil reports whether ready came true within the limit. It lets other goroutines run meanwhile.
func spinUntil(ready func() bool, limit time.Duration) bool {
	const spinsPerYield = 1 << 14
	var start time.Time
	for {
		for range spinsPerYield {
			if ready() {
				return true
			}
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > limit {
			return false
		}
		runtime.Gosched()
	}
}
