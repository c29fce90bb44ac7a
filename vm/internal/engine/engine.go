// Package engine runs a module: it finds or makes the plan for a call's sizes, lends it
// memory, and does what plans cannot.
//
// A function is cut into segments where a size depends on data; nearly every function is one
// segment. Each is prepared and planned once for a class of sizes, of which there is usually
// one, and then sized for each call that brings new ones. The engine itself steps through the
// calls, loops and branches that no plan can hold. Without optimization, it steps through every op.
package engine

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/prepare"
	"github.com/amber/amber/vm/internal/turn"
	"github.com/amber/amber/vm/internal/weights"
)

// maxThreads bounds the threads of one call.
const maxThreads = 1024

// Engine is a loaded module.
type Engine struct {
	settings.Settings
	Account *budget.Account

	module    *ir.Module
	env       *kernel.Env
	functions map[*ir.Func]*Function
	inliner   prepare.Inliner

	store    *weights.Store
	plans    planCache
	arenas   *arenaPool
	sessions sessions
}

// Function is a function of the module, with what has been made of it.
type Function struct {
	source *ir.Func
	// lastUses is for running the source itself.
	lastUses func() map[*ir.Value]int

	inlining turn.Turn
	entry    atomic.Pointer[site]
}

// New returns an engine for a verified module.
func New(module *ir.Module, s settings.Settings) (*Engine, error) {
	isa, err := chooseISA(s.ISA)
	switch {
	case err != nil:
		return nil, err
	case s.Threads < 0 || s.Threads > maxThreads:
		return nil, fmt.Errorf("expected 0 to %d threads, found %d", maxThreads, s.Threads)
	case s.MemoryLimit < 0:
		return nil, fmt.Errorf("expected a memory limit of 0 or more, found %d", s.MemoryLimit)
	case s.MemoryLimit > 0:
		s.Budget = budget.New(s.MemoryLimit)
	case s.Budget == nil:
		s.Budget = budget.Process()
	}
	s.NoOpt = s.NoOpt || s.OnValues != nil
	e := &Engine{Settings: s, module: module, env: &kernel.Env{ISA: isa}, functions: map[*ir.Func]*Function{}}
	for _, f := range module.Funcs {
		e.functions[f] = &Function{source: f, lastUses: sync.OnceValue(f.Body.LastUses), inlining: turn.New()}
	}

	// The budget must not keep alive a program that was dropped without Close.
	self := weak.Make(e)
	e.Account = s.Budget.Open(func(owner budget.Owner) bool {
		e := self.Value()
		return e != nil && e.reclaim(owner)
	})
	runtime.AddCleanup(e, (*budget.Account).Close, e.Account)
	e.store = weights.New(e.Account)
	e.plans.account = e.Account
	e.arenas = &arenaPool{account: e.Account}
	e.sessions.layOut(module.Variables)
	return e, nil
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

// reclaim gives back some of what an owner holds that no call is using.
func (e *Engine) reclaim(owner budget.Owner) bool {
	switch owner {
	case budget.Arenas:
		return e.arenas.freeIdle()
	case budget.Plans:
		return e.plans.removeSpares()
	case budget.Weights:
		return e.plans.removeIdle()
	default:
		return e.sessions.collect()
	}
}

// Close frees the weights, the plans and the working memory. No call may be running.
func (e *Engine) Close() {
	e.arenas.freeIdle()
	e.plans.clear()
	for _, f := range e.functions {
		f.entry.Store(nil)
	}
	e.Account.Close()
}

// Function returns the engine's handle for a function of its module.
func (e *Engine) Function(source *ir.Func) *Function { return e.functions[source] }

// TypeOf returns a tensor's type.
func TypeOf(t *tensor.Tensor) ir.Type { return ir.Type{DType: t.DType(), Shape: t.Shape()} }

// Call runs a function on inputs that fit its parameters. It writes the outputs that have their result's
// type, and replaces the others. A nil state is a fresh one. If the call fails, the state is as it was.
func (e *Engine) Call(ctx context.Context, f *Function, state *State, inputs, outputs []*tensor.Tensor) (err error) {
	c := e.begin(ctx, state)
	defer c.end(&err)
	c.thread.Poll()
	c.inputs = append(c.inputs, inputs...)
	if e.NoOpt {
		defer c.blameSizes(f)
	} else if instance, _ := c.instance(c.entry(f), nil, c.donations(f, c.inputs, outputs)); instance.class.Returns {
		c.run(instance, c.inputs, outputs)
		return nil
	}
	c.unpin()
	c.deliver(f, c.function(f, c.inputs), outputs)
	return nil
}

// Explain plans the first segment of a function for inputs of static types. It loads no weights.
func (e *Engine) Explain(ctx context.Context, f *Function, inputs []ir.Type) (explained *settings.Plan, err error) {
	c := e.begin(ctx, nil)
	defer c.end(&err)
	fits := func(t, param ir.Type) bool { return t.IsStatic() && t.Compatible(param) }
	if params := ir.Types(f.source.Body.Params); !slices.EqualFunc(inputs, params, fits) {
		return nil, fmt.Errorf("expected static input types that fit %v, found %v", params, inputs)
	}
	function := e.inliner.Function(f.source, c.prepareOptions())
	example := func(v *ir.Value) ([]int, []byte) { return inputs[v.Index].Shape, nil }
	options := c.planOptions()
	options.Describe = true
	segment, p := c.plan(function, prepare.Request{Region: function.Body, Example: example}, options)
	sized := p.Size(segment.Sizes.Examples(), options)
	explained = &settings.Plan{Steps: sized.Steps[:len(sized.Steps)-1], ArenaBytes: sized.Arena}
	for _, t := range sized.Results {
		explained.ResultBytes += t.ByteLen()
	}
	if !segment.Returns {
		explained.Rest = function.Body.Body[segment.End]
	}
	return explained, nil
}
