package engine

import (
	"errors"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/vm/internal/prepare"
)

// ErrSignature is matched by the trap of a call whose input sizes the program refuses.
var ErrSignature = errors.New("wrong inputs")

type refusedSizes struct{ error }

func (refusedSizes) Is(target error) bool { return target == ErrSignature }
func (r refusedSizes) Unwrap() error      { return r.error }

// blameSizes, when deferred by a call that runs op by op, marks its trap as an optimized call's would be.
func (c *call) blameSizes(f *Function) {
	recovered := recover()
	if abort, ok := recovered.(kernel.Abort); ok {
		if trap, ok := abort.Err.(*kernel.Trap); ok { //nolint:errorlint // one that is wrapped is a host function's
			function := c.entry(f).function
			if function.RefusesSizes(prepare.Request{Region: function.Body, Example: c.inputExample}, c.prepareOptions()) {
				trap.Err = refusedSizes{trap.Err}
			}
		}
	}
	if recovered != nil {
		panic(recovered)
	}
}

// inputExample gives a parameter of the function that was called.
func (c *call) inputExample(param *ir.Value) (shape []int, data []byte) {
	return c.inputs[param.Index].Shape(), c.inputs[param.Index].Bytes()
}
