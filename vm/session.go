package vm

import (
	"context"
	"runtime"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/engine"
	"github.com/amber/amber/vm/internal/turn"
)

// Session is a series of calls that share the program's variables, such as a KV
// cache, and one stream of random numbers. Its calls run one at a time; separate
// sessions run in parallel and share the program's plans and weights.
//
// A call that fails or is cancelled leaves the session as it was. Variables
// that start as zeros take memory only as they are written.
type Session struct {
	program *Program
	turn    turn.Turn
	// state is nil once the session is closed.
	state *engine.State
}

// NewSession returns a session with the variables' initial values and the program's seed.
func (p *Program) NewSession() *Session { return p.sessionOf(p.engine.NewState(p.engine.Seed)) }

func (p *Program) sessionOf(state *engine.State) *Session {
	return &Session{program: p, turn: turn.New(), state: state}
}

// with runs work when it is this caller's turn.
func (s *Session) with(ctx context.Context, work func(*engine.State) error) error {
	if err := s.turn.Take(ctx); err != nil {
		return err
	}
	defer s.turn.End()
	if s.state == nil {
		return errSessionClosed
	}
	// Work may hold nothing but the variables' bytes, which are freed when the collector finds the state.
	defer runtime.KeepAlive(s.state)
	return work(s.state)
}

// Close waits for a running call, then frees the session's variables. Later calls fail with [ErrClosed].
// Those of a session that is just dropped count against the memory limit until the garbage collector finds it.
func (s *Session) Close() error {
	_ = s.with(context.Background(), func(state *engine.State) error { // closing twice is no error
		state.Free()
		s.state = nil
		return nil
	})
	return nil
}

// Reset gives the variables their initial values again, and restarts the random numbers from seed.
func (s *Session) Reset(seed uint64) {
	_ = s.with(context.Background(), func(state *engine.State) error { // a closed session stays closed
		state.Free()
		state.Random = seed
		return nil
	})
}

// Fork returns a new session that starts as this one is now, so that many conversations
// can go on from one prompt. It copies only the parts of the variables that have been written.
func (s *Session) Fork() (fork *Session, err error) {
	err = s.with(context.Background(), func(state *engine.State) error {
		forked, err := state.Fork()
		if err == nil {
			fork = s.program.sessionOf(forked)
		}
		return err
	})
	return fork, err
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
