package encoder

import (
	"fmt"

	"github.com/amber/amber/format"
	"github.com/amber/amber/internal/base/bug"
	"github.com/amber/amber/internal/format/bridge"
	"github.com/amber/amber/internal/format/ir"
)

// catch, when deferred, turns any panic into an error. The functions that read weights also call
// debug.SetPanicOnFault, since those may lie in a mapped file that shrinks.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *ir.Error:
		*err = r
	default:
		*err = bug.Of(r)
	}
}

func failf(format string, args ...any) { panic(&ir.Error{Message: fmt.Sprintf(format, args...)}) }

// unseal returns what a caller's module holds, which must not be changed.
func unseal(m *format.Module) *ir.Module {
	if m == nil || bridge.IR(m) == nil {
		failf("expected a module from the encoder or the decoder, found none")
	}
	return bridge.IR(m)
}
