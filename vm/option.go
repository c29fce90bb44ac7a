package vm

import (
	"context"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
)

// Option configures [Open] and [Load].
type Option func(*settings.Settings)

// WithThreads caps the threads that one call uses. The default, 0, is GOMAXPROCS. Results do not depend on it.
func WithThreads(n int) Option { return func(s *settings.Settings) { s.Threads = n } }

// WithISA selects the instruction set: "portable", "avx2", "avx512" or "neon".
// The default, "", is the best that the CPU has. Results do not depend on it.
func WithISA(name string) Option { return func(s *settings.Settings) { s.ISA = name } }

// WithoutOptimization runs each op by itself, as written. Results agree with the optimized ones within rounding.
func WithoutOptimization() Option { return func(s *settings.Settings) { s.NoOpt = true } }

// WithSeed sets the seed of the random ops in calls made outside a session, and of new sessions. The default is 0.
func WithSeed(seed uint64) Option { return func(s *settings.Settings) { s.Seed = seed } }

// HostFunc implements a custom call in Go. It gets the call's configuration
// string and arguments, which it must neither change nor keep, and returns results
// of the types that the program declares. Concurrent calls run it concurrently.
type HostFunc func(ctx context.Context, config string, args []*tensor.Tensor) ([]*tensor.Tensor, error)

// WithHostFunc binds the custom calls with that name to f. An error from f becomes a [Trap] that wraps it.
func WithHostFunc(name string, f HostFunc) Option {
	return func(s *settings.Settings) {
		s.Hosts[name] = func(ctx context.Context, call *ir.CustomCall, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
			return f(ctx, call.Config, args)
		}
	}
}
