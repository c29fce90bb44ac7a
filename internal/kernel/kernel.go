// Package kernel is the contract between the planner and the kernels.
//
// The planner describes a piece of work, with every shape known, as a Spec. Binding
// it does all the deciding, and gives a Kernel that only computes. A kernel is
// shared by concurrent calls: it keeps no state and allocates nothing, but finds
// its buffers, its scratch memory and its helpers on the Thread it is given.
//
// The bits that a kernel produces depend on its Spec alone: never on the ISA,
// the number of threads, or what its outputs and scratch memory held before.
package kernel

import (
	"fmt"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
)

// Kernel is a Spec made ready to run.
type Kernel struct {
	// Name says which route was taken, for plans and profiles.
	Name string
	// Shared is the size of Thread.Shared. Temporaries that grow with the
	// operands go there, where the planner reuses and accounts for them.
	Shared int
	// Forms lists what Run expects to find in Thread.In in place of constants, or after the inputs.
	Forms []Form
	Run   func(t *Thread)
}

// A Form is a constant in the arrangement that a kernel reads, or a table that it needs.
// A kernel holds no weights itself, so equal layers can share one.
type Form struct {
	// Input is the entry of Thread.In that the form replaces, or NoInput for a table. Tables are appended, in order.
	Input int
	// Layout and the constant together name the bytes, for one Env. A large weight has the same at every batch size.
	Layout string
	Size   int
	// Pack fills dst, which is zeroed and aligned to a cache line. The thread needs no buffers.
	Pack func(t *Thread, dst, src []byte)
}

// NoInput is the Input of a Form that is made from nothing.
const NoInput = -1

// Loop applies a pointwise op to n adjacent elements of up to three operands.
type Loop func(dst, a, b, c unsafe.Pointer, n int)

// Lanes evaluates a region on n independent lanes. Each buffer holds n adjacent
// elements of one parameter or result. A result may be the very buffer of a parameter.
type Lanes func(t *Thread, n int, params, results [][]byte)

// Env is what all the kernels of one loaded program share.
type Env struct {
	ISA ISA
}

// Bytes returns a constant's elements, and abandons the call if they are damaged.
func Bytes(blob *ir.Blob) []byte {
	data, err := blob.Bytes()
	if err != nil {
		panic(Abort{err})
	}
	return data
}

// Abort is the panic that ends a call with an error: a trap, cancellation, or a limit.
type Abort struct{ Err error }

// Trap is a failure of the running program.
type Trap struct {
	Instr *ir.Instr
	Err   error
}

func (t *Trap) Error() string { return t.Instr.Place() + ": " + t.Err.Error() }

// Fail abandons the call with a trap at an instruction.
func Fail(in *ir.Instr, format string, args ...any) {
	panic(Abort{&Trap{in, fmt.Errorf(format, args...)}})
}
