package engine

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/kernel"
)

// ErrMemoryLimit is wrapped by the error of a call that needs too much memory.
var ErrMemoryLimit = errors.New("memory limit exceeded")

// A budget is checked before each large allocation, because Go cannot recover from one that fails.
type budget struct {
	limit int64
	used  atomic.Int64
}

func newBudget(limit int64) *budget {
	if limit == 0 {
		limit = machineMemory()
	}
	return &budget{limit: min(limit, math.MaxInt/2+math.MaxInt/4)}
}

func (b *budget) take(size int64) bool {
	if b.used.Add(size) <= b.limit {
		return true
	}
	b.release(size)
	return false
}

func (b *budget) release(size int64) { b.used.Add(-size) }

// afford aborts if size would be too much even with nothing else in use.
func (b *budget) afford(size int64) {
	if size > b.limit {
		panic(kernel.Abort{Err: fmt.Errorf("%w: the program needs %d bytes at once, and the limit is %d", ErrMemoryLimit, size, b.limit)})
	}
}

// reserve takes from the budget, having first given up what is merely cached if it must.
func (e *Engine) reserve(size int64) {
	b := e.budget
	b.afford(size)
	if b.take(size) {
		return
	}
	e.dropIdle()
	runtime.GC()
	time.Sleep(time.Millisecond) // for the cleanups of Charge
	if !b.take(size) {
		panic(kernel.Abort{Err: fmt.Errorf("%w: the program needs %d more bytes with %d in use, and the limit is %d", ErrMemoryLimit, size, b.used.Load(), b.limit)})
	}
}

// hold reserves memory until the call ends, or gives it back if size is negative.
func (c *call) hold(size int64) {
	if size > 0 {
		c.reserve(size)
	} else {
		c.budget.release(-size)
	}
	c.held += size
}

// Charge implements kernel.Host.
func (e *Engine) Charge(size int, alloc func(size int) []byte) []byte {
	e.reserve(int64(size))
	data := raw.PreferHugePages(alloc(size))
	if size > 0 {
		runtime.AddCleanup(&data[0], e.budget.release, int64(size))
	}
	return data
}
