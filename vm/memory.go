package vm

import (
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/internal/vm/settings"
)

// Budget is a memory limit that several programs share. It is safe for concurrent use.
//
// When a call needs more than is left, the programs first give up what they keep in case it is
// needed again: idle working memory, then plans, then the weights of the programs used longest ago.
// So more models can be open than fit at once. If that is not enough, the call fails with [ErrMemoryLimit].
type Budget struct{ budget *budget.Budget }

// NewBudget returns a budget of so many bytes. With 0 or less, it is what the process can have: the machine's memory, or most of its container's.
func NewBudget(bytes int64) *Budget { return &Budget{budget.New(max(bytes, 0))} }

// Limit returns the budget's size in bytes.
func (b *Budget) Limit() int64 { return b.budget.Limit() }

// Memory returns what all its programs hold now.
func (b *Budget) Memory() Memory { return memoryOf(b.budget.Held) }

// WithBudget counts the program's memory against a shared budget. By default, programs share one of what the process can have.
func WithBudget(b *Budget) Option {
	return func(s *settings.Settings) { s.Budget, s.MemoryLimit = b.budget, 0 }
}

// WithMemoryLimit gives the program a [Budget] of its own, of so many bytes. With 0, it shares the default one.
func WithMemoryLimit(bytes int64) Option {
	return func(s *settings.Settings) { s.Budget, s.MemoryLimit = nil, bytes }
}

// Memory is the bytes that count against a budget, by owner.
type Memory struct {
	// Weights are constants, in the form that kernels read. Those that [Load] uses in place are not counted.
	Weights int64
	// Plans is an estimate of the code made for the functions and sizes that have been called.
	Plans int64
	// Arenas are the working memory of running calls, and of recent ones for a few seconds.
	Arenas int64
	// Sessions is the written parts of variables.
	Sessions int64
	// Calls is the results of running calls, and what they keep in order to undo their changes.
	Calls int64
}

// Total returns the sum over the owners.
func (m Memory) Total() int64 { return m.Weights + m.Plans + m.Arenas + m.Sessions + m.Calls }

// Memory returns what the program holds now.
func (p *Program) Memory() Memory { return memoryOf(p.engine.Account.Held) }

func memoryOf(held func(budget.Owner) int64) Memory {
	return Memory{held(budget.Weights), held(budget.Plans), held(budget.Arenas), held(budget.Sessions), held(budget.Calls)}
}
