package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/vm"
)

// Machine holds the flags that say how a program is loaded and run.
type Machine struct {
	Threads   int
	ISA       string
	NoOpt     bool
	Seed      uint64
	MaxMemory Bytes
	Timeout   time.Duration
}

var isas = []string{"portable", "avx2", "avx512", "neon"}

// Register adds the flags to cmd.
func (m *Machine) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&m.Threads, "threads", 0, "use at most `N` threads (default: all processors)")
	flags.StringVar(&m.ISA, "isa", "", "use the kernels for `ISA`: portable, avx2, avx512 or neon (default: the best here)")
	flags.BoolVar(&m.NoOpt, "no-opt", false, "run op by op, as written")
	flags.Uint64Var(&m.Seed, "seed", 0, "seed the random ops with `N`")
	flags.Var(&m.MaxMemory, "max-memory", "fail rather than use more memory than this, such as 2GiB")
	flags.Lookup("max-memory").DefValue = "0" // so that help shows none
	flags.DurationVar(&m.Timeout, "timeout", 0, "fail if a call takes longer than this, such as 10s")
	Complete(cmd, "isa", isas...)
}

// Complete tells shell completion the values of a flag.
func Complete(cmd *cobra.Command, flag string, values ...string) {
	// This fails only if there is no such flag.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// Validate refuses values that make no sense on any machine.
func (m *Machine) Validate() error {
	switch {
	case m.Threads < 0:
		return Usagef("--threads: expected a count, found %d", m.Threads)
	case m.Timeout < 0:
		return Usagef("--timeout: expected a positive duration, found %s", m.Timeout)
	case m.ISA != "" && !slices.Contains(isas, m.ISA):
		return Usagef("--isa: expected one of %v, found %q", isas, m.ISA)
	}
	return nil
}

// Load loads an artifact as the flags say, with the check.* custom calls bound.
func (m *Machine) Load(artifact []byte, more ...vm.Option) (*vm.Program, error) {
	return vm.Load(artifact, m.options(more)...)
}

func (m *Machine) options(more []vm.Option) []vm.Option {
	options := []vm.Option{vm.WithThreads(m.Threads), vm.WithISA(m.ISA), vm.WithSeed(m.Seed), vm.WithMemoryLimit(int64(m.MaxMemory))}
	if m.NoOpt {
		options = append(options, vm.WithoutOptimization())
	}
	for name, call := range check.Calls() {
		options = append(options, vm.WithHostFunc(name, call))
	}
	return append(options, more...)
}

// Limit returns the context for one call.
func (m *Machine) Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if m.Timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, m.Timeout, fmt.Errorf("timeout: the call ran for more than %s", m.Timeout))
}
