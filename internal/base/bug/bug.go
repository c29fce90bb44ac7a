// Package bug keeps panics from reaching the programs that embed Amber.
package bug

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Err is wrapped by the error for a recovered panic.
var Err = errors.New("internal error")

// Catch, when deferred, turns any panic into an error that holds its stack.
func Catch(err *error) {
	if r := recover(); r != nil {
		*err = Of(r)
	}
}

// Of returns the error for a value that has just been recovered.
func Of(recovered any) error {
	// A fault is no bug: it comes from a mapped file that has shrunk, under debug.SetPanicOnFault.
	if _, isFault := recovered.(interface{ Addr() uintptr }); isFault {
		return errors.New("a file was truncated or closed while it was being read")
	}
	return fmt.Errorf("%w: %v\n%s", Err, recovered, debug.Stack())
}
