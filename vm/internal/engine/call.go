package engine

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/plan"
)

// A call is everything that one running call needs for itself. It is recycled, so a warm call allocates none of it.
type call struct {
	*Engine
	thread kernel.Thread
	arena  []byte
	state  *State
	// fresh is the state of a call outside a session.
	fresh   *State
	donated []int
	// held counts the bytes of the tensors that the call has made and still needs.
	held  int64
	depth int
}

func (e *Engine) begin(ctx context.Context, state *State) *call {
	var c *call
	e.mu.Lock()
	if last := len(e.idle) - 1; last >= 0 {
		c, e.idle[last], e.idle = e.idle[last], nil, e.idle[:last]
	}
	e.mu.Unlock()
	if c == nil {
		c = &call{Engine: e, fresh: e.NewState(0)}
	}
	if c.state = state; state == nil {
		c.state = c.fresh
		c.state.Reset(e.Seed)
	}
	c.thread.Begin(ctx, e.Threads)
	c.thread.Host = c
	return c
}

// recoverAbort, when deferred, turns a panic into an error.
func recoverAbort(err *error) {
	switch r := recover().(type) {
	case nil:
	case kernel.Abort:
		*err = r.Err
	default:
		*err = fmt.Errorf("%w: %v\n%s", ErrInternal, r, debug.Stack())
	}
}

func (c *call) end() {
	c.thread.End()
	c.budget.release(c.held)
	c.held, c.depth, c.state = 0, 0, nil
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) < maxIdle() {
		c.idle = append(c.idle, c)
	} else {
		c.budget.release(int64(len(c.arena)))
	}
}

// maxIdle bounds the arenas that are kept after a burst of concurrent calls.
var maxIdle = sync.OnceValue(func() int { return max(16, 2*runtime.GOMAXPROCS(0)) })

func (e *Engine) dropIdle() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.idle {
		e.budget.release(int64(len(c.arena)))
	}
	e.idle = nil
}

// donations returns, for each input, the output that has its memory or -1; or nil if there are none such.
func (c *call) donations(inputs, outputs []*tensor.Tensor) []int {
	c.donated = c.donated[:0]
	if !slices.ContainsFunc(outputs, func(t *tensor.Tensor) bool { return t != nil }) {
		return nil
	}
	for _, in := range inputs {
		c.donated = append(c.donated, slices.IndexFunc(outputs, func(out *tensor.Tensor) bool {
			return out != nil && raw.Pointer(out.Bytes()) == raw.Pointer(in.Bytes()) && len(in.Bytes()) > 0 && TypeOf(out).Equal(TypeOf(in))
		}))
	}
	if !slices.ContainsFunc(c.donated, func(output int) bool { return output >= 0 }) {
		return nil
	}
	return c.donated
}

// run runs a stretch that has a plan.
func (c *call) run(s *stretch, inputs, outputs []*tensor.Tensor) {
	p, mark := s.plan, c.thread.Mark()
	externals := c.thread.Buffers(len(inputs) + len(outputs) + len(p.Variables))[:0]
	for _, in := range inputs {
		externals = append(externals, in.Bytes())
	}
	for i, t := range p.Results {
		externals = append(externals, c.output(&outputs[i], t))
	}
	for _, v := range p.Variables {
		externals = append(externals, c.state.variable(v))
	}
	var observe machine.Observer
	if c.OnStep != nil {
		observe = func(pc int, elapsed time.Duration) { c.OnStep(p.Steps[pc], elapsed) }
	}
	p.Run(&c.thread, c.arenaFor(p), externals, observe)
	c.thread.Release(mark)
}

func (c *call) arenaFor(p *plan.Plan) []byte {
	if len(c.arena) < p.Arena {
		c.budget.release(int64(len(c.arena)))
		c.arena = nil
		c.reserve(int64(p.Arena))
		c.arena = raw.PreferHugePages(raw.AllocDirty(max(p.Arena, 4*raw.CacheLine)))[:p.Arena]
	}
	return c.poisoned(c.arena[:p.Arena])
}

// output returns the memory of *slot, having made it a tensor of type t if it was not.
func (c *call) output(slot **tensor.Tensor, t ir.Type) []byte {
	if *slot == nil || !TypeOf(*slot).Equal(t) {
		c.hold(int64(t.ByteLen()))
		*slot = view(t, c.poisoned(raw.PreferHugePages(raw.AllocDirty(t.ByteLen()))))
	}
	return (*slot).Bytes()
}

// deliver copies results, which may share memory with anything, into the outputs.
func (c *call) deliver(results, outputs []*tensor.Tensor) {
	if c.donations(results, outputs) != nil { // one output is about to overwrite another's source
		copies := make([]*tensor.Tensor, len(results))
		c.deliver(results, copies)
		results = copies
	}
	for i, result := range results {
		copy(c.output(&outputs[i], TypeOf(result)), result.Bytes())
	}
}

func (c *call) poisoned(memory []byte) []byte {
	if c.Poison {
		for i := range memory {
			memory[i] = 0xA5
		}
	}
	return memory
}

// view returns a tensor over memory of the right size.
func view(t ir.Type, data []byte) *tensor.Tensor {
	result, err := tensor.FromBytes(t.DType, data, t.Shape...)
	if err != nil {
		panic(err)
	}
	return result
}
