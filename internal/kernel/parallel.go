package kernel

import (
	"math"

	"github.com/amber/amber/internal/kernel/pool"
)

// workers is the process's one pool, so that programs do not fight for cores.
var workers pool.Pool[Thread]

// everyCore is the limit on threads of a call that sets none.
const everyCore = math.MaxInt

// Task is one of the pieces of work given to Parallel.
type Task func(t *Thread, i int)

// Threads returns the most tasks that can run at once. It may guide how work is divided, if the bits stay the same.
func (t *Thread) Threads() int {
	if t.threads == everyCore {
		return t.coresOfCall()
	}
	return max(t.threads, 1)
}

// coresOfCall asks once in each call, so that programs follow GOMAXPROCS as it changes.
func (t *Thread) coresOfCall() int {
	if t.cores == 0 {
		t.cores = pool.Cores()
	}
	return t.cores
}

// Parallel runs task for each i in [0, n) and returns when all have finished.
// Make task when binding: a closure made in Run would be allocated.
//
// A thread tends to get the same adjacent tasks every time. Inside a task, Parallel is a plain loop.
func (t *Thread) Parallel(n int, task Task) {
	helpers := min(t.threads, n) - 1
	if helpers > 0 {
		helpers = min(helpers, workers.Spare(t.coresOfCall()))
	}
	if helpers <= 0 {
		for i := range n {
			t.runTask(task, i)
		}
		return
	}
	if t.fork == nil {
		t.fork = &fork{}
		t.fork.Help = t.fork.help
	}
	f := t.fork
	defer f.end(t, t.threads)
	t.threads = 1
	f.shares = t.Shares
	f.task = task
	f.work(t, f.Start(&workers, n, helpers))
}

func (t *Thread) runTask(task Task, i int) {
	t.Poll()
	mark := t.Mark()
	task(t, i)
	t.Release(mark)
}

// A fork is one use of Parallel.
type fork struct {
	pool.Fork[Thread]
	shares Shares
	task   Task
}

func (f *fork) work(t *Thread, tasks pool.Cursor) {
	for i, ok := tasks.Next(); ok; i, ok = tasks.Next() {
		t.runTask(f.task, i)
	}
}

// help is work on a worker's thread, which keeps nothing of the call even if a task panics.
func (f *fork) help(t *Thread, tasks pool.Cursor) {
	defer func() {
		t.Shares = Shares{}
		t.Release(Mark{})
	}()
	t.Shares = f.shares
	f.work(t, tasks)
}

func (f *fork) end(t *Thread, threads int) {
	t.threads = threads
	defer func() {
		f.shares = Shares{}
		f.task = nil
	}()
	f.Join()
}
