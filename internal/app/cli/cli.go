// Package cli is what Amber's commands share: exit codes, files and streams, and
// everything that amber run and amber-run do. It links no importer.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/amber/amber/format"
	"github.com/amber/amber/vm"
)

const (
	exitFailure = 1
	exitUsage   = 2

	// grace is how long an interrupted command has to return by itself. Importers do not watch their context.
	grace = 200 * time.Millisecond
)

var errInterrupted = errors.New("interrupted")

// usageError is a mistake in the command line.
type usageError struct{ error }

// Usagef returns an error that makes the command exit with status 2.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs a command with the process's arguments, and returns the exit status. A signal interrupts it.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- execute(ctx, root) }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case <-done:
		case <-time.After(grace):
		}
		err = errInterrupted
	}
	return exitStatus(root, err)
}

// MainOfServer is Main for a command that a signal asks to finish its work. A second signal ends it at once.
func MainOfServer(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	context.AfterFunc(ctx, stop)
	return exitStatus(root, execute(ctx, root))
}

func exitStatus(root *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if errors.As(err, new(usageError)) {
		report(root.Name(), err, "")
		return exitUsage
	}
	report(root.Name(), err, "  ")
	return exitFailure
}

// report prints an error, with indent before each line but the first. So text
// that it quotes from a file cannot pass for a message of its own.
func report(command string, err error, indent string) {
	message := command + ": " + err.Error()
	quotesProgram := errors.As(err, new(*vm.Trap)) || errors.Is(err, vm.ErrSignature)
	if quotesProgram && !errors.Is(err, vm.ErrInternal) {
		message = Escape(message) // Amber's part of these is one line
	}
	lines := strings.Split(strings.TrimSuffix(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Escape(strings.ReplaceAll(line, "\t", "    "))
	}
	fmt.Fprintln(os.Stderr, strings.Join(lines, "\n"+indent))
}

// execute counts as wrong usage whatever fails before a command starts its work.
func execute(ctx context.Context, root *cobra.Command) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error, please report it: %v\n%s", r, debug.Stack())
		}
	}()
	root.Version, root.SilenceErrors, root.SilenceUsage = Version(), true, true
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && (!started || errors.As(err, new(usageError))) {
		return Usagef("%s\nRun '%s --help' for usage.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	return err
}

// Warnf reports something that does not stop the command.
func Warnf(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "warning:", Escape(fmt.Sprintf(format, args...)))
}

// release is set by the linker in release builds, whose module has no version of its own.
var release string

// Version names this build, and the newest format that it knows.
func Version() string {
	version := release
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s, format %s, %s %s/%s", version, format.Current(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
