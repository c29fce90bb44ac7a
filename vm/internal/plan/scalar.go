package plan

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/machine"
)

var (
	integerOpcodes = map[ir.Op]machine.Opcode{
		ir.OpAdd: machine.OpAddInt, ir.OpSub: machine.OpSubInt, ir.OpMul: machine.OpMulInt,
		ir.OpShiftLeft: machine.OpShiftLeft, ir.OpShiftRightLogical: machine.OpShiftRightLogical,
	}
	bitwiseOpcodes = map[ir.Op]machine.Opcode{ir.OpAnd: machine.OpAnd, ir.OpOr: machine.OpOr, ir.OpXor: machine.OpXor}
	floatOpcodes   = map[ir.Op]machine.Opcode{
		ir.OpNeg: machine.OpNeg, ir.OpAdd: machine.OpAdd, ir.OpSub: machine.OpSub, ir.OpMul: machine.OpMul, ir.OpDiv: machine.OpDiv,
	}
	// comparisons holds the signed and the unsigned opcode. The other directions swap their operands.
	comparisons = map[ir.Direction][2]machine.Opcode{
		ir.EQ: {machine.OpEqual, machine.OpEqual}, ir.NE: {machine.OpNotEqual, machine.OpNotEqual},
		ir.LT: {machine.OpLess, machine.OpLessUnsigned}, ir.LE: {machine.OpLessOrEqual, machine.OpLessOrEqualUnsigned},
	}
	floatRuns = map[tensor.DType]machine.Opcode{tensor.F32: machine.OpFloats32, tensor.F64: machine.OpFloats64}
)

// scalar selects the instruction for a pointwise op on cells.
func (a *assembler) scalar(it *item) {
	op, dtype := it.source.Op, it.reads[len(it.reads)-1].dtype
	in := machine.Instr{Dst: a.cell(it.writes[0]), Shift: uint8(64 - 8*dtype.Size())}
	for i, operand := range []*int32{&in.A, &in.B, &in.C}[:len(it.reads)] {
		*operand = a.cell(it.reads[i])
	}
	switch {
	case floatRuns[dtype] != 0 && floatOpcodes[op] != 0:
		in.Op = floatOpcodes[op]
		a.float(it, in)
		return
	case op == ir.OpSelect:
		in.Op = machine.OpSelect
	case dtype.IsInteger() && dtype.Bits() >= 8 && integerOpcodes[op] != 0:
		in.Op = integerOpcodes[op]
	case bitwiseOpcodes[op] != 0:
		in.Op = bitwiseOpcodes[op]
	case op == ir.OpCompare && dtype.IsInteger():
		direction := it.source.Attrs.(*ir.Compare).Direction
		if direction == ir.GT || direction == ir.GE {
			direction, in.A, in.B = direction.Swapped(), in.B, in.A
		}
		if in.Op = comparisons[direction][0]; dtype.IsUnsigned() {
			in.Op = comparisons[direction][1]
		}
	default:
		in.Op, in.Arg = machine.OpLoop, appendTo(&a.plan.code.Loops, kernels.Loop(a.Env.ISA, op, it.source.Attrs, dtype))
	}
	a.emit(it, in)
}

func (a *assembler) move(it *item) {
	in := machine.Instr{Op: machine.OpMove, Dst: a.cell(it.writes[0]), A: a.cell(it.reads[0])}
	if a.floats.dtype == it.reads[0].dtype { // reading all of a cell just after writing half would stall
		in.Op = machine.OpStore
		a.float(it, in)
	} else {
		a.emit(it, in)
	}
}

// countLoops lets the increment at the end of a loop do the test at its start, and go straight to the body.
// When that test fails, it falls through to the jump, and the loop ends in the usual way.
func (a *assembler) countLoops() {
	code := a.plan.code.Instrs
	for pc, jump := range code {
		if jump.Op != machine.OpJump || int(jump.Arg)+2 >= pc {
			continue
		}
		step, test, exit := &code[pc-1], code[jump.Arg], code[jump.Arg+1]
		if step.Op == machine.OpAddInt && step.Dst == step.A && test.Op == machine.OpLess && test.A == step.Dst &&
			exit.Op == machine.OpJumpUnless && exit.A == test.Dst && int(exit.Arg) == pc+1 {
			*step = machine.Instr{Op: machine.OpCount, Shift: test.Shift, Dst: step.Dst, B: test.B, C: step.B, Arg: jump.Arg + 2}
		}
	}
}
