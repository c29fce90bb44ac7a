package machine

// Instr is one instruction. Dst, A, B and C are byte offsets of cells.
type Instr struct {
	Op Opcode
	// Load makes a float instruction start by loading the accumulator from A.
	Load bool
	// Shift is the number of bits above an integer's value. They may hold anything.
	Shift        uint8
	Dst, A, B, C int32
	// Arg is a jump's target, or indexes the table in Code that the opcode is named for.
	Arg int32
}

// Opcode selects what an instruction does.
type Opcode uint8

// The opcodes.
const (
	// OpEnd is the last instruction of all code.
	OpEnd Opcode = iota
	OpCall
	OpCopy
	OpWindow
	OpLoop // any pointwise op, through its vector loop

	OpJump
	OpJumpUnless // unless A is true
	OpJumpIfCase // if the integer A is the number B
	// OpCount ends a counted loop: it adds C to Dst, and jumps if that is then less than B.
	OpCount
	OpCopy32 // OpCopy of four bytes
	OpCopy64
	OpMove
	OpSelect // B if A is true, else C

	OpAddInt
	OpSubInt
	OpMulInt
	OpAnd
	OpOr
	OpXor
	OpShiftLeft
	OpShiftRightLogical
	OpEqual
	OpNotEqual
	OpLess
	OpLessOrEqual
	OpLessUnsigned
	OpLessOrEqualUnsigned

	// A run of float instructions follows one of these, and ends at the first that is not one.
	OpFloats32
	OpFloats64

	// A float instruction changes an accumulator and stores it, so that a chain does not wait on memory.
	OpStore
	OpNeg
	OpAdd     // acc + B
	OpSub     // acc - B
	OpSubFrom // B - acc
	OpMul
	OpDiv
	OpDivInto // B / acc
	// These do two of the above, with B and then with C, and round after each.
	OpMulAdd
	OpMulSub
	OpMulSubFrom
	OpMulMul
	OpDivAdd
	OpDivSub
	OpDivSubFrom
	OpAddProduct // acc + B*C
	OpSubProduct // acc - B*C
)

var opcodeNames = [...]string{
	"end", "call", "copy", "window", "loop",
	"jump", "jump_unless", "jump_if_case", "count", "copy", "copy", "move", "select",
	"add_int", "sub_int", "mul_int", "and", "or", "xor", "shift_left", "shift_right_logical",
	"equal", "not_equal", "less", "less_or_equal", "less_unsigned", "less_or_equal_unsigned",
	"floats32", "floats64",
	"store", "neg", "add", "sub", "sub_from", "mul", "div", "div_into",
	"mul_add", "mul_sub", "mul_sub_from", "mul_mul", "div_add", "div_sub", "div_sub_from", "add_product", "sub_product",
}

func (op Opcode) String() string { return opcodeNames[op] }
