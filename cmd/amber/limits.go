package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/internal/app/cli"
	"github.com/amber/amber/internal/base/bug"
)

// limits bound a whole command that writes an artifact, with the calls that record its samples.
type limits struct{ cli.Machine }

func (l *limits) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(&l.MaxMemory, "max-memory", "fail rather than use more memory than this, such as 2GiB")
	flags.Lookup("max-memory").DefValue = "0" // so that help shows none
	flags.DurationVar(&l.Timeout, "timeout", 0, "fail if the command takes longer than this, such as 10m")
}

// run returns work's error, or a limit's. Importers watch neither their context nor
// their memory, so work may be left running: the process is about to end.
func (l *limits) run(ctx context.Context, work func(context.Context) error) error {
	if err := l.Validate(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if l.Timeout > 0 {
		timer := time.AfterFunc(l.Timeout, func() { cancel(fmt.Errorf("timeout: the command ran for more than %s", l.Timeout)) })
		defer timer.Stop()
	}
	if l.MaxMemory > 0 {
		go l.watchMemory(ctx, cancel)
	}
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer bug.Catch(&err)
		err = work(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	const grace = 100 * time.Millisecond // for removing the unfinished output
	select {
	case err := <-done:
		if err == nil {
			return nil
		}
	case <-time.After(grace):
	}
	return context.Cause(ctx)
}

// watchMemory cancels once the heap is over the limit even without its garbage.
func (l *limits) watchMemory(ctx context.Context, cancel context.CancelCauseFunc) {
	isOver := func(metric string) bool {
		sample := []metrics.Sample{{Name: metric}}
		metrics.Read(sample)
		return sample[0].Value.Uint64() > uint64(l.MaxMemory)
	}
	for tick := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-tick {
		if !isOver("/memory/classes/heap/objects:bytes") {
			continue
		}
		runtime.GC()
		if isOver("/gc/heap/live:bytes") {
			cancel(fmt.Errorf("the command needs more memory than the limit of %s", l.MaxMemory))
		}
	}
}
