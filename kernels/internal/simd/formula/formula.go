// Package formula lists the short expressions that have one loop, as the activations of networks and random generators are spelled.
//
// Such a loop gives the bits of its ops in turn. It saves their stores, and
// it waits for memory while it computes, which a first cheap op would do idly.
package formula

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Rotate stands for simd.OpRotateLeft, which the generator of that package cannot import.
const Rotate ir.Op = 0x7fff

// A Term is an op on other terms, an operand of the loop, or a number.
type Term struct {
	Op   ir.Op
	Args []Term
	// Operand counts from 1. IsScalar says that it is one element for a whole call of the loop.
	Operand  int
	IsScalar bool
	Number   float64
}

// A Formula is the term that a loop computes.
type Formula struct {
	Name string
	Type tensor.DType
	Term
}

// The loop's operands are vectors x and y, and scalars s and t.
var (
	x    = Term{Operand: 1}
	s    = Term{Operand: 2, IsScalar: true}
	t, y = Term{Operand: 3, IsScalar: true}, Term{Operand: 3}
)

// All lists the formulas, with any that contains another before it.
var All = []Formula{
	{"shiftedExp", tensor.F32, of(ir.OpExp, of(ir.OpSub, x, s))},
	{"silu", tensor.F32, mul(x, of(ir.OpLogistic, x))},
	{"hardSwish", tensor.F32, div(mul(x, clamp(add(x, s), Term{Number: 0}, t)), t)},
	// GELU is one of the next three, and then one of the last two.
	{"scaledErf", tensor.F32, add(of(ir.OpErf, mul(x, s)), t)},
	{"dividedErf", tensor.F32, add(of(ir.OpErf, div(x, s)), t)},
	{"scaledTanh", tensor.F32, add(of(ir.OpTanh, mul(x, s)), t)},
	{"scaledFactor", tensor.F32, mul(mul(x, s), y)},
	{"scaledProduct", tensor.F32, mul(mul(x, y), s)},
	// A round of Threefry is an addition and this.
	{"rotatedXor", tensor.U32, of(ir.OpXor, of(Rotate, x, s), y)},
}

func of(op ir.Op, args ...Term) Term { return Term{Op: op, Args: args} }
func add(a, b Term) Term             { return of(ir.OpAdd, a, b) }
func mul(a, b Term) Term             { return of(ir.OpMul, a, b) }
func div(a, b Term) Term             { return of(ir.OpDiv, a, b) }
func clamp(a, low, high Term) Term   { return of(ir.OpMin, of(ir.OpMax, a, low), high) }

// Scalars returns a bit for each operand that is a scalar, the first operand's lowest.
func (term Term) Scalars() (bits uint8) {
	if term.IsScalar {
		return 1 << (term.Operand - 1)
	}
	for _, arg := range term.Args {
		bits |= arg.Scalars()
	}
	return bits
}
