package pool

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/amber/amber/internal/base/raw"
)

type worker[T any] struct {
	mailbox atomic.Pointer[ticket[T]]
	parked  atomic.Bool
	wake    chan struct{}
	_       [raw.CacheLine]byte
	local   T
}

// offer reports whether the worker was free to be given the ticket.
func (w *worker[T]) offer(t *ticket[T]) bool {
	if !w.mailbox.CompareAndSwap(nil, t) {
		return false
	}
	if w.parked.Load() && w.parked.CompareAndSwap(true, false) {
		w.wake <- struct{}{}
	}
	return true
}

func (w *worker[T]) serve() {
	var p patience
	hasMail := func() bool { return w.mailbox.Load() != nil }
	for {
		w.park()
		p.woke(now())
		for spinUntil(hasMail, p.limit()) {
			if t := w.mailbox.Load(); t != nil && w.mailbox.CompareAndSwap(t, t.accepted) {
				start := now()
				t.fork.help(&w.local, t.run)
				w.mailbox.Store(nil)
				p.worked(start, now())
			} else {
				p.waited(now())
			}
			if p.isOverdrawn() {
				time.Sleep(rest) // unparked, so that no caller pays to wake it
				p.rested(now())
			}
		}
		p.waited(now())
	}
}

func (w *worker[T]) park() {
	w.parked.Store(true)
	// An offer made just before that store saw no need to wake anyone.
	if w.mailbox.Load() != nil && w.parked.CompareAndSwap(true, false) {
		return
	}
	<-w.wake
}

var epoch = time.Now()

// now reads the monotonic clock alone.
func now() time.Duration { return time.Since(epoch) }

// spinUntil reports whether ready came true within the limit. It lets other goroutines run meanwhile.
func spinUntil(ready func() bool, limit time.Duration) bool {
	const spinsPerCheck, checksPerYield = 1 << 10, 16
	var start time.Duration
	for checks := 1; ; checks++ {
		for range spinsPerCheck {
			if ready() {
				return true
			}
		}
		switch {
		case checks == 1:
			start = now()
		case now()-start > limit:
			return false
		case checks%checksPerYield == 0:
			runtime.Gosched()
		}
	}
}
