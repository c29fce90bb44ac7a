package kernel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/amber/amber/internal/base/raw"
)

// idleSpin is how long a worker stays awake: enough to bridge the serial steps
// between two parallel ones, since waking it takes tens of microseconds.
const idleSpin = 300 * time.Microsecond

// workers is the process's one pool, so that programs do not fight for cores.
var workers pool

type pool struct {
	all     atomic.Pointer[[]*worker]
	growing sync.Mutex
	// calls counts the running calls that could use workers.
	calls atomic.Int32
}

// spare returns how many of the wanted helpers a call may have. Concurrent calls divide the cores between them.
func (p *pool) spare(wanted int) int {
	if calls := int(p.calls.Load()); calls > 1 {
		return min(wanted, cores()/calls-1)
	}
	return wanted
}

var cores = sync.OnceValue(func() int { return runtime.GOMAXPROCS(0) })

// atLeast returns all the workers, having started more if there were fewer than n.
func (p *pool) atLeast(n int) []*worker {
	if all := p.all.Load(); all != nil && len(*all) >= n {
		return *all
	}
	p.growing.Lock()
	defer p.growing.Unlock()
	var all []*worker
	if existing := p.all.Load(); existing != nil {
		all = *existing
	}
	for len(all) < max(n, cores()-1) {
		w := &worker{wake: make(chan struct{}, 1)}
		all = append(all, w)
		go w.serve()
	}
	p.all.Store(&all)
	return all
}

type worker struct {
	mailbox atomic.Pointer[ticket]
	parked  atomic.Bool
	wake    chan struct{}
	_       [raw.CacheLine]byte
	thread  Thread
}

// offer reports whether the worker was free to be given the ticket.
func (w *worker) offer(t *ticket) bool {
	if !w.mailbox.CompareAndSwap(nil, t) {
		return false
	}
	if w.parked.Load() && w.parked.CompareAndSwap(true, false) {
		w.wake <- struct{}{}
	}
	return true
}

func (w *worker) serve() {
	for {
		w.park()
		for spinUntil(func() bool { return w.mailbox.Load() != nil }, idleSpin) {
			if t := w.mailbox.Load(); t != nil && w.mailbox.CompareAndSwap(t, t.accepted) {
				t.fork.help(&w.thread, t.run)
				w.mailbox.Store(nil)
			}
		}
	}
}

func (w *worker) park() {
	w.parked.Store(true)
	// An offer made just before that store saw no need to wake anyone.
	if w.mailbox.Load() != nil && w.parked.CompareAndSwap(true, false) {
		return
	}
	<-w.wake
}
