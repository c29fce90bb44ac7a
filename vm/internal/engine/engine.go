// Package engine runs a module: it finds or makes the plan for a call's shapes,
// lends it memory, and does what plans cannot.
//
// Nearly every call is one plan. Where sizes depend on data, the engine runs the
// longest static stretch as a plan, looks at the values, and plans the next; it
// steps through the calls, loops and branches that have no static form. Running
// without optimization is the same thing with stretches of one instruction.
package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
)

// MaxThreads bounds the threads of one call.
const MaxThreads = 1024

// ErrInternal is wrapped by the error for a recovered panic.
var ErrInternal = errors.New("internal error")

// Engine is a loaded module.
type Engine struct {
	settings.Settings
	module *ir.Module
	env    *kernel.Env
	budget *budget
	blocks sync.Map // *ir.Region -> *Block
	folded *foldCache
	// planning is a lock that a cancelled call can stop waiting for.
	planning chan struct{}

	mu   sync.Mutex
	idle []*call
}

// New returns an engine for a verified module.
func New(module *ir.Module, s settings.Settings) (*Engine, error) {
	isa, err := chooseISA(s.ISA)
	switch {
	case err != nil:
		return nil, err
	case s.Threads < 0 || s.Threads > MaxThreads:
		return nil, fmt.Errorf("expected 0 to %d threads, found %d", MaxThreads, s.Threads)
	case s.MemoryLimit < 0:
		return nil, fmt.Errorf("expected a memory limit of 0 or more, found %d", s.MemoryLimit)
	case s.Threads == 0:
		s.Threads = runtime.GOMAXPROCS(0)
	}
	s.NoOpt = s.NoOpt || s.OnValues != nil
	return &Engine{
		Settings: s, module: module, env: &kernel.Env{ISA: isa}, budget: newBudget(s.MemoryLimit),
		folded: &foldCache{}, planning: make(chan struct{}, 1),
	}, nil
}

func chooseISA(name string) (kernel.ISA, error) {
	if name == "" {
		return kernel.BestISA(), nil
	}
	available := slices.DeleteFunc(slices.Clone(kernel.ISAs), func(isa kernel.ISA) bool { return !isa.Available() })
	if i := slices.IndexFunc(available, func(isa kernel.ISA) bool { return isa.String() == name }); i >= 0 {
		return available[i], nil
	}
	return 0, fmt.Errorf("expected an instruction set that this CPU has, %v, found %q", available, name)
}

// Close drops the plans and the working memory. No call may be running.
func (e *Engine) Close() {
	for _, b := range e.blocks.Range {
		b.(*Block).forget()
	}
	e.env = nil
	e.dropIdle()
}

// TypeOf returns a tensor's type.
func TypeOf(t *tensor.Tensor) ir.Type { return ir.Type{DType: t.DType(), Shape: t.Shape()} }

// Call runs a function's body on inputs that fit its parameters. It writes the
// outputs that have their result's type, and replaces the others. A nil state is a fresh one.
func (e *Engine) Call(ctx context.Context, body *Block, state *State, inputs, outputs []*tensor.Tensor) (err error) {
	c := e.begin(ctx, state)
	defer c.end()
	defer recoverAbort(&err)
	c.thread.Poll()
	if !e.NoOpt {
		if s := c.stretch(body.first, inputs, c.donations(inputs, outputs)); s.returns {
			c.run(s, inputs, outputs)
			return nil
		}
	}
	c.deliver(c.block(body, frame{}, inputs), outputs)
	return nil
}

// Explain plans the start of a function's body for inputs of static types.
func (e *Engine) Explain(ctx context.Context, body *Block, inputs []ir.Type) (explained *settings.Plan, err error) {
	c := e.begin(ctx, nil)
	defer c.end()
	defer recoverAbort(&err)
	if params := ir.Types(body.region.Params); !slices.EqualFunc(inputs, params, func(t, param ir.Type) bool { return t.IsStatic() && t.Compatible(param) }) {
		return nil, fmt.Errorf("expected static input types that fit %v, found %v", params, inputs)
	}
	s := c.plan(body.first, key{types: inputs, data: make([][]byte, len(inputs))}, true)
	explained = &settings.Plan{}
	if s.plan != nil {
		explained.Steps, explained.ArenaBytes = s.plan.Steps[:len(s.plan.Steps)-1], s.plan.Arena
		for _, t := range s.plan.Results {
			explained.ResultBytes += t.ByteLen()
		}
	}
	if s.count < len(body.region.Body) {
		explained.Rest = body.region.Body[s.count]
	}
	return explained, nil
}
