package vm

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/amber/amber/internal/base/bug"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/vm/internal/engine"
)

// Errors to test for with [errors.Is]. A cancelled call returns the cause from its context.
var (
	// ErrClosed means that the program or the session has been closed.
	ErrClosed = errors.New("the program is closed")
	// ErrNoFunc means that the program has no public function with that name.
	ErrNoFunc = errors.New("no function")
	// ErrSignature means that a call's tensors are wrong in number, name, element type or shape. If it is the
	// program's own code that refuses their sizes, such as a length past its bound, the error is a [Trap] as well.
	ErrSignature = engine.ErrSignature
	// ErrMemoryLimit means that a call needs more than its [Budget] has.
	ErrMemoryLimit = budget.ErrLimit
	// ErrInternal means a bug in Amber, or a panic in a [HostFunc].
	ErrInternal = bug.Err
)

var errSessionClosed error = sessionClosed{}

type sessionClosed struct{}

func (sessionClosed) Error() string { return "the session is closed" }
func (sessionClosed) Unwrap() error { return ErrClosed }

// Trap is a failure of the running program, such as a violated assertion or
// sizes that do not fit. The program can be called again.
type Trap struct {
	// Op is the source op, such as "tosa.rescale", and Scope the layer or function that it is in.
	// File, Line and Column place it in the source. Stripping an artifact leaves only Amber's name for the op.
	Op, Scope    string
	File         string
	Line, Column int
	// Err says what went wrong.
	Err error
}

func (t *Trap) Error() string {
	loc := ir.Loc{File: t.File, Line: t.Line, Col: t.Column, Op: t.Op, Scope: t.Scope}
	return fmt.Sprintf("trap: %s: %v", &loc, t.Err)
}

// Unwrap returns t.Err.
func (t *Trap) Unwrap() error { return t.Err }

// public turns the engine's errors into those that callers can name.
func public(err error) error {
	trap, ok := err.(*kernel.Trap) //nolint:errorlint // a trap wrapped by a host function stays wrapped
	if !ok {
		return err
	}
	t := &Trap{Op: trap.Instr.Op.String(), Err: trap.Err}
	if loc := trap.Instr.Loc; loc != nil {
		t.Op, t.Scope, t.File, t.Line, t.Column = cmp.Or(loc.Op, t.Op), loc.Scope, loc.File, loc.Line, loc.Col
	}
	return t
}
