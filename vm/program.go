// Package vm loads artifacts and runs them.
//
//	prog, err := vm.Open("model.bc") // or vm.Load(embeddedBytes)
//	defer prog.Close()
//	out, err := prog.Call(ctx, "main", tensor.FromSlice(pixels, 1, 8, 8, 1))
//
// The first call of a function prepares it for inputs of any size, and loads its weights.
// A call with new sizes then only binds kernels and lays out memory, which takes little time.
// A call with sizes seen lately allocates nothing but its results.
//
// A Program is safe for concurrent use. It does not write its inputs, and its
// results share memory with nothing, unless the caller asks with [Func.CallInto].
// Artifacts need not be trusted: bound a call with its context and [WithMemoryLimit].
package vm

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/amber/amber/decoder"
	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/bug"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/engine"
)

// Program is a loaded artifact.
type Program struct {
	file      *decoder.File
	verify    func() error // checks the whole file, once
	engine    *engine.Engine
	funcs     []*Func
	byName    map[string]*Func
	variables []*ir.Variable
	// communicates says that every call needs a grid, if only of one process.
	communicates bool

	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
	release func() error
}

// Open loads the artifact in a file, and reads its weights as calls come to need them. If the file is
// written over meanwhile, a call gives the old answers or an error. Renaming another over it is harmless.
func Open(path string, options ...Option) (_ *Program, err error) {
	defer bug.Catch(&err)
	file, err := decoder.Open(path)
	if err != nil {
		return nil, err
	}
	return newProgram(file, options)
}

// Load loads an artifact from memory, such as a go:embed variable. It uses the bytes in place, so they must not change.
func Load(artifact []byte, options ...Option) (_ *Program, err error) {
	defer bug.Catch(&err)
	file, err := decoder.Read(artifact, format.Current())
	if err != nil {
		return nil, err
	}
	return newProgram(file, options)
}

// Func returns the public function with that name. The empty name means the
// entry: main, or else the only function.
func (p *Program) Func(name string) (*Func, error) {
	if f := p.byName[name]; f != nil {
		return f, nil
	}
	names := make([]string, len(p.funcs))
	for i, f := range p.funcs {
		names[i] = f.Name()
	}
	if name == "" {
		name = "main"
	}
	return nil, fmt.Errorf("%w %q: the program has %q", ErrNoFunc, name, names)
}

// Funcs returns the public functions.
func (p *Program) Funcs() []*Func { return append([]*Func(nil), p.funcs...) }

// Call runs the named function; see [Func.Call].
func (p *Program) Call(ctx context.Context, name string, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	f, err := p.Func(name)
	if err != nil {
		return nil, err
	}
	return f.Call(ctx, inputs...)
}

// Close waits for running calls, then releases the artifact and its memory. Later calls fail with [ErrClosed].
func (p *Program) Close() error {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.running.Wait()
	return p.release()
}

// enter admits a call, which must end with p.running.Done.
func (p *Program) enter() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ErrClosed
	}
	p.running.Add(1)
	return nil
}

func newProgram(file *decoder.File, options []Option) (*Program, error) {
	module := bridge.IR(file.Module)
	p := &Program{file: file, byName: map[string]*Func{}, variables: module.Variables, communicates: communicates(module)}
	p.verify = sync.OnceValue(file.Verify)
	s := settings.Settings{Hosts: map[string]settings.HostFunc{ir.ParallelCall: p.runParallel}}
	for _, option := range options {
		option(&s)
	}
	e, err := engine.New(module, s)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	p.engine = e
	p.release = sync.OnceValue(func() error {
		e.Close()
		return file.Close()
	})
	for _, source := range module.Funcs {
		if source.Public {
			f := &Func{program: p, source: source, body: e.Function(source)}
			f.names = &signatureNames{
				inputs:  portNames(source.ParamNames, len(source.Body.Params)),
				outputs: portNames(source.ResultNames, len(source.Results)),
			}
			p.funcs = append(p.funcs, f)
			p.byName[source.Name] = f
		}
	}
	if len(p.funcs) == 1 {
		p.byName[""] = p.funcs[0]
	} else if main := p.byName["main"]; main != nil {
		p.byName[""] = main
	}
	if s.Explain != nil {
		*s.Explain = p.explain
	}
	return p, nil
}

func (p *Program) explain(ctx context.Context, name string, inputs []ir.Type) (*settings.Plan, error) {
	f, err := p.Func(name)
	if err != nil {
		return nil, err
	}
	if err := p.enter(); err != nil {
		return nil, err
	}
	defer p.running.Done()
	plan, err := p.engine.Explain(ctx, f.body, inputs)
	return plan, public(err)
}
