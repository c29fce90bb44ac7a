// Package turn has a lock that a cancelled call can stop waiting for.
package turn

import "context"

// Turn is held by one call at a time.
type Turn chan struct{}

// New returns a turn that is free.
func New() Turn { return make(Turn, 1) }

// Take waits for the turn. If the context ends first, it returns the cause.
func (t Turn) Take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	default:
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// End gives the turn up.
func (t Turn) End() { <-t }
