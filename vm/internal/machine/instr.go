package machine

// Instr is one instruction. Dst, A, B and C are byte offsets of cells.
type Instr struct {
	Op Opcode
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
	OpMove
	OpSelect // B if A is true, else C

	OpAddInt
	OpSubInt
	OpMulInt
	OpAnd
	OpOr
	OpXor
	OpEqual
	OpNotEqual
	OpLess
	OpLessOrEqual
	OpLessUnsigned
	OpLessOrEqualUnsigned

	// A run of float instructions follows one of these, and ends at the first that is not one.
	OpFloats32
	OpFloats64

	// Each float instruction stores its result and also leaves it in an accumulator, so that
	// a chain does not wait on memory. In a name, Acc stands in the operand's place.
	OpMoveFloat
	OpNeg
	OpAdd
	OpAccAdd
	OpSub
	OpAccSub
	OpSubAcc
	OpMul
	OpAccMul
	OpDiv
	OpAccDiv
	OpDivAcc
	// These round the product, like the two instructions that they stand for.
	OpMulAdd    // A*B + C
	OpAccMulAdd // acc*B + C
	OpMulAddAcc // A*B + acc
	OpMulSub    // C - A*B
	OpAccMulSub // C - acc*B
	OpMulSubAcc // acc - A*B
)

var opcodeNames = [...]string{
	"end", "call", "copy", "window", "loop",
	"jump", "jump_unless", "jump_if_case", "count", "move", "select",
	"add_int", "sub_int", "mul_int", "and", "or", "xor", "equal", "not_equal", "less", "less_or_equal", "less_unsigned", "less_or_equal_unsigned",
	"floats32", "floats64",
	"move_float", "neg", "add", "acc_add", "sub", "acc_sub", "sub_acc", "mul", "acc_mul", "div", "acc_div", "div_acc",
	"mul_add", "acc_mul_add", "mul_add_acc", "mul_sub", "acc_mul_sub", "mul_sub_acc",
}

func (op Opcode) String() string { return opcodeNames[op] }
