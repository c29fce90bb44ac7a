package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/amber/amber/internal/base/bug"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/plan"
)

// A call is everything that one running call needs for itself. It is recycled, so a warm call allocates none of it.
type call struct {
	*Engine
	thread kernel.Thread
	state  *State
	// fresh is the state of a call outside a session.
	fresh State

	// What the call must give back when it ends. Held counts the bytes of its tensors, and spent those of code that it is making.
	pinned      *instance
	arena       *arena
	held, spent int64
	unspent     int
	stepping

	// These lists only save allocations.
	inputs  []*tensor.Tensor
	symbols []int64
	donated []int
	byStart []int
}

var calls = sync.Pool{New: func() any { return new(call) }}

func (e *Engine) begin(ctx context.Context, state *State) *call {
	c := calls.Get().(*call)
	c.Engine = e
	e.Account.Touch()
	if c.state = state; state == nil {
		c.fresh = State{engine: e, Random: e.Seed}
		c.state = &c.fresh
	} else {
		state.begin()
	}
	c.thread.Begin(ctx, e.Threads)
	c.thread.Host = c
	return c
}

// end, when deferred, turns a panic into an error, and gives back all that the call has.
func (c *call) end(err *error) {
	*err = cmp.Or(*err, failure(recover()))
	c.thread.End()
	c.unpin()
	c.returnArena()
	c.stepping.end()
	if c.state == &c.fresh {
		c.fresh.Free()
		c.fresh = State{}
	} else {
		c.state.end(*err == nil)
	}
	c.Account.Give(budget.Calls, c.held)
	c.Account.Give(budget.Plans, c.spent)

	clear(c.inputs)
	c.inputs = c.inputs[:0]
	c.Engine, c.state = nil, nil
	c.held, c.spent, c.unspent = 0, 0, 0
	calls.Put(c)
}

// failure returns the error for what recover has returned.
func failure(recovered any) error {
	switch r := recovered.(type) {
	case nil:
		return nil
	case kernel.Abort:
		return r.Err
	default:
		return bug.Of(r)
	}
}

// check abandons the call if there is an error.
func check(err error) {
	if err != nil {
		panic(kernel.Abort{Err: err})
	}
}

// Thread implements weights.Loader.
func (c *call) Thread() *kernel.Thread { return &c.thread }

// Touch implements plan.Journal.
func (c *call) Touch(part []byte) { c.state.touch(part) }

// hold counts memory until the call ends, or drop gives it back.
func (c *call) hold(size int) {
	check(c.Account.Take(budget.Calls, int64(size)))
	c.held += int64(size)
}

func (c *call) drop(size int) {
	c.Account.Give(budget.Calls, int64(size))
	c.held -= int64(size)
}

// MayBeWritten reports whether a call may write to the memory of an output. One of another type is replaced instead.
func MayBeWritten(output *tensor.Tensor, result ir.Type) bool {
	return output != nil && len(output.Bytes()) > 0 && TypeOf(output).Compatible(result)
}

// donations returns, for each input, the output of f that has its memory or -1; or nil if there are none such.
func (c *call) donations(f *Function, inputs, outputs []*tensor.Tensor) []int {
	start := func(t *tensor.Tensor) uintptr { return uintptr(raw.Pointer(t.Bytes())) }
	c.byStart = c.byStart[:0]
	for i, out := range outputs {
		if MayBeWritten(out, f.source.Results[i]) {
			c.byStart = append(c.byStart, i)
		}
	}
	if len(c.byStart) == 0 {
		return nil
	}
	slices.SortStableFunc(c.byStart, func(a, b int) int { return cmp.Compare(start(outputs[a]), start(outputs[b])) })
	c.donated = c.donated[:0]
	isDonating := false
	for _, in := range inputs {
		at, found := slices.BinarySearchFunc(c.byStart, start(in), func(i int, address uintptr) int {
			return cmp.Compare(start(outputs[i]), address)
		})
		if found && TypeOf(outputs[c.byStart[at]]).Equal(TypeOf(in)) {
			c.donated = append(c.donated, c.byStart[at])
			isDonating = true
		} else {
			c.donated = append(c.donated, -1)
		}
	}
	if !isDonating {
		return nil
	}
	return c.donated
}

// run runs an instance that the call has pinned, and unpins it.
func (c *call) run(i *instance, inputs, outputs []*tensor.Tensor) {
	variables, mark := i.class.plan.Variables, c.thread.Mark()
	externals := c.thread.Buffers(len(inputs) + len(outputs) + len(variables))[:0]
	for _, in := range inputs {
		externals = append(externals, in.Bytes())
	}
	for k, t := range i.Results {
		externals = append(externals, c.output(&outputs[k], t))
	}
	for _, v := range variables {
		externals = append(externals, c.state.variable(c, v))
	}
	var observe machine.Observer
	if c.OnStep != nil {
		observe = func(pc int, elapsed time.Duration) { c.OnStep(i.Steps[pc], elapsed) }
	}
	i.Run(&c.thread, c.arenaFor(i.Sized), externals, observe)
	c.thread.Release(mark)
	c.unpin()
}

func (c *call) arenaFor(p *plan.Sized) []byte {
	if p.Arena == 0 {
		return nil
	}
	if c.arena == nil || len(c.arena.Bytes) < p.Arena {
		c.returnArena()
		c.arena = c.arenas.get(p.Arena)
	}
	return c.poisoned(c.arena.use(p.Arena))
}

func (c *call) returnArena() {
	c.arenas.put(c.arena)
	c.arena = nil
}

// output returns the memory of *slot, having made it a tensor of type t if it was not.
func (c *call) output(slot **tensor.Tensor, t ir.Type) []byte {
	if *slot == nil || !TypeOf(*slot).Equal(t) {
		c.hold(t.ByteLen())
		*slot = view(t, c.poisoned(raw.PreferHugePages(raw.AllocDirty(t.ByteLen()))))
	}
	return (*slot).Bytes()
}

// deliver gives results, which may share memory with anything, to the outputs.
func (c *call) deliver(f *Function, results, outputs []*tensor.Tensor) {
	if c.donations(f, results, outputs) != nil { // one output is about to overwrite another's source
		copies := make([]*tensor.Tensor, len(results))
		for i, result := range results {
			copy(c.output(&copies[i], TypeOf(result)), result.Bytes())
		}
		results = copies
	}
	for i, result := range results {
		if outputs[i] == nil && c.references[result] == 1 {
			outputs[i] = result
		} else {
			copy(c.output(&outputs[i], TypeOf(result)), result.Bytes())
		}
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
