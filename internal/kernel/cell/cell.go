// Package cell is the contract between the machine and the assembly that runs its small work.
//
// A cell is a register in memory with four lanes of one type. It holds a strip, which is a vector
// of four elements, or a scalar, which is the same element four times. So one instruction serves
// for scalars, for strips and for any mix of the two. The first lanes are laid out as in a tensor,
// which lets kernels read and write cells like any buffer.
//
// The assembly is threaded code: each instruction holds the address of its handler, and each
// handler ends by jumping to the next. No machine code is made at run time. [Handlers.Link] only
// chooses among handlers that were generated with the vector loops, from the same descriptions.
// A handler that meets a rare case returns instead, and the machine's Go twin runs that instruction.
package cell

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

const (
	// Lanes is the number of elements in a cell.
	Lanes = 4
	// Reserved is the bytes at the start of the cells' memory that belong to the handlers.
	Reserved = 16
	// Slack is the bytes after the last cell that a handler may read.
	Slack = 32
)

// Bytes returns the size and the alignment of a cell for elements of that size.
func Bytes(size int) int { return Lanes * max(size, 4) }

// Instr is one instruction. Cells are named by their offsets in bytes.
type Instr struct {
	// Handler is set by Link.
	Handler uintptr
	Dst     int32
	Args    [4]int32
	Kind
}

// Last is the entry of Args that holds a jump's target, or says where to find what else an op needs.
const Last = 3

// Kind is what an instruction does, whatever its operands.
type Kind struct {
	Op Op
	// Size is that of an element, for the ops that move or count them.
	Size uint8
	// Variant is the Routine of an Apply, or the number of terms of a load or a store.
	Variant uint16
}

// Op is an opcode.
type Op uint8

// The opcodes. Those before Apply are the machine's own, and have no handlers.
const (
	End  Op = iota // is the last instruction of all code
	Call           // runs a kernel
	Copy           // copies a buffer that is too small to be worth a kernel

	Apply  // Dst = a Primitive of Args
	Move   // Dst = Args[0]
	Spread // Dst = the scalar that is the element at Args[0], which may be any lane
	Pack   // Dst = the strip of the elements at Args

	// These reach memory through an Access, with the indices of its terms in Args.
	Load       // Dst = the element, where Args[Last] is the Access
	LoadStrip  // likewise, of adjacent elements
	Store      // the element = Args[Last], where Dst is the Access
	StoreStrip // likewise

	Jump
	JumpIf // if the integer Args[0], masked by the number Args[2], is the number Args[1]
	Count  // adds Args[0] to Dst, and jumps if that is then less than Args[1]
)

var opNames = [...]string{
	"end", "call", "copy", "apply", "move", "spread", "pack",
	"load", "load_strip", "store", "store_strip", "jump", "jump_if", "count",
}

func (op Op) String() string { return opNames[op] }

// IsJump reports whether Args[Last] is the position of an instruction.
func (op Op) IsJump() bool { return op >= Jump }

// MaxTerms is the most indices that a handler takes.
const MaxTerms = 3

// An Access lies among the cells, and says where a load or a store goes. Its Terms follow it.
type Access struct {
	Address uint64
	// Number is for the machine.
	Number uint64
}

// A Term moves an address by Stride bytes for each unit of an index, which is the bits of its cell that Mask keeps.
// An index above Limit, as any negative one is, is a rare case.
type Term struct{ Mask, Limit, Stride uint64 }

// A Primitive is a node of a fused group, in the very loops that a kernel would run, so it has the same bits.
type Primitive struct {
	// Kind is Load, Literal or Apply.
	Kind  kernel.NodeKind
	DType tensor.DType
	View  kernel.View
	Bits  [2]uint64

	// Op may be one that only the loops have. Name tells which.
	Op        ir.Op
	Name      string
	Direction ir.Direction
	// Operand is the type that the op works on.
	Operand tensor.DType
	Args    []int
	Loop    kernel.Loop
	// Routine numbers the loop for the handlers, and is 0 if they have none.
	Routine uint16
}
