package kernel

import (
	"context"

	"github.com/amber/amber/internal/base/raw"
)

// Thread is what a running kernel sees of its call.
type Thread struct {
	Shares

	bytes   stack[byte]
	buffers stack[[]byte]
	fork    *fork // made on first use
	cores   int   // 0 until the call asks
}

// Shares is the part of a Thread that the tasks of Parallel inherit.
type Shares struct {
	In, Out [][]byte
	// Shared is uninitialized memory, aligned to a cache line, that lasts for one Run.
	Shared []byte
	// Args lets Run tell its tasks where it is, as they cannot capture that without allocating.
	Args [4]int
	// Host belongs to the machine that runs the kernel.
	Host any

	threads int
	ctx     context.Context
	done    <-chan struct{}
}

// Begin readies t for a call that may use so many threads, or every core if that is 0. End must follow.
func (t *Thread) Begin(ctx context.Context, threads int) {
	if threads == 0 {
		threads = everyCore
	}
	t.ctx, t.done = ctx, ctx.Done()
	t.threads, t.cores = threads, 0
	t.Release(Mark{})
	if threads > 1 {
		workers.Enter()
	}
}

// End lets go of everything that belongs to the call.
func (t *Thread) End() {
	if t.threads > 1 {
		workers.Leave()
	}
	t.Shares = Shares{}
	clear(t.buffers.items)
}

// Context returns the call's context.
func (t *Thread) Context() context.Context { return t.ctx }

// Poll abandons the call if it has been cancelled. It costs a nanosecond or two.
// Parallel polls between tasks; a kernel does so wherever else it may run for 10 ms.
func (t *Thread) Poll() {
	if t.done != nil {
		t.poll()
	}
}

func (t *Thread) poll() {
	select {
	case <-t.done:
		panic(Abort{context.Cause(t.ctx)})
	default:
	}
}

// Run runs a kernel on the buffers that t holds.
func (t *Thread) Run(k *Kernel) {
	mark := t.Mark()
	k.Run(t)
	t.Release(mark)
}

// Scratch returns uninitialized memory, aligned to a cache line, that is this
// thread's until the Run or task that asked returns. It is for up to a few megabytes.
func (t *Thread) Scratch(size int) []byte {
	return t.bytes.push(raw.RoundUp(size), alignedBytes)[:size]
}

// Buffers is Scratch for a list of n buffers, such as Lanes takes.
func (t *Thread) Buffers(n int) [][]byte {
	return t.buffers.push(n, func(n int) [][]byte { return make([][]byte, n) })
}

// Mark is a height of the scratch stacks.
type Mark struct{ bytes, buffers int }

// Mark returns the point that Release goes back to.
func (t *Thread) Mark() Mark { return Mark{t.bytes.used, t.buffers.used} }

// Release frees the scratch memory taken since mark.
func (t *Thread) Release(mark Mark) { t.bytes.used, t.buffers.used = mark.bytes, mark.buffers }

type stack[T any] struct {
	items []T
	used  int
}

// push grows by starting a new block: what was handed out keeps the old one alive.
func (s *stack[T]) push(n int, alloc func(int) []T) []T {
	start := s.used
	s.used += n
	if s.used > len(s.items) {
		s.items = alloc(s.used + s.used/2)
	}
	return s.items[start:s.used:s.used]
}

func alignedBytes(size int) []byte { return raw.Alloc(max(size, 4*raw.CacheLine))[:size] }
