//go:build !wasm

package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// stopSignals end a command cleanly. A hang-up is one, unless nohup has had it ignored.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}
