package vm

import (
	"context"
	"sync"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/engine"
)

// Session is a series of calls that share the program's variables, such as a KV
// cache, and one stream of random numbers. Its calls run one at a time; separate
// sessions run in parallel and share the program's plans and weights.
//
// Variables are updated in place, so a call that fails may leave them partly
// changed. [Session.Restore] or [Session.Reset] puts that right.
type Session struct {
	program *Program
	mu      sync.Mutex
	state   *engine.State
}

// NewSession returns a session with the variables' initial values and the program's seed.
func (p *Program) NewSession() *Session {
	return &Session{program: p, state: p.engine.NewState(p.seed)}
}

// Reset gives the variables their initial values again, and restarts the random numbers from seed.
func (s *Session) Reset(seed uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Reset(seed)
}

// Func is [Program.Func] for calls within the session.
func (s *Session) Func(name string) (*Func, error) {
	f, err := s.program.Func(name)
	if err != nil {
		return nil, err
	}
	return s.bind(f), nil
}

// Call is [Program.Call] within the session.
func (s *Session) Call(ctx context.Context, name string, inputs ...*tensor.Tensor) ([]*tensor.Tensor, error) {
	f, err := s.program.Func(name)
	if err != nil {
		return nil, err
	}
	return s.bind(f).Call(ctx, inputs...)
}

func (s *Session) bind(f *Func) *Func {
	bound := *f
	bound.session = s
	return &bound
}
