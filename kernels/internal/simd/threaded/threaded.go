// Package threaded holds the handlers of the machine's instructions, which package cell describes.
// They are generated with the loops of package simd. Their portable twin is the machine's own loop.
package threaded

import (
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
)

// Lookup returns the handlers for an instruction set, or nil if it has none.
func Lookup(isa kernel.ISA) *cell.Handlers {
	if isa == kernel.Portable {
		return nil
	}
	return native
}
