package plan

import (
	"github.com/amber/amber/internal/ir"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/machine"
)

var (
	integerOpcodes = map[ir.Op]machine.Opcode{ir.OpAdd: machine.OpAddInt, ir.OpSub: machine.OpSubInt, ir.OpMul: machine.OpMulInt}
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
		in.Op, in.Arg = machine.OpLoop, appendTo(&a.plan.Loops, kernels.Loop(a.Env.ISA, op, it.source.Attrs, dtype))
	}
	a.emit(it, in)
}

func (a *assembler) move(it *item) {
	in := machine.Instr{Op: machine.OpMove, Dst: a.cell(it.writes[0]), A: a.cell(it.reads[0])}
	if a.floats.dtype == it.reads[0].dtype { // reading all of a cell just after writing half would stall
		in.Op = machine.OpMoveFloat
		a.float(it, in)
	} else {
		a.emit(it, in)
	}
}

// floatRun is what is known about the run of float instructions being assembled.
type floatRun struct {
	dtype tensor.DType
	// last is the latest instruction before it was made to use the accumulator, and lastItem its item.
	last     machine.Instr
	lastItem *item
	// acc is the cell that the accumulator holds, and accBefore what it held before last; -1 for none.
	acc, accBefore int32
}

// withAccumulator gives, for an opcode, its forms that take operand A, B or C from the accumulator.
// Where A and B commute, B's form is A's.
var withAccumulator = map[machine.Opcode][3]machine.Opcode{
	machine.OpAdd:    {machine.OpAccAdd, machine.OpAccAdd},
	machine.OpSub:    {machine.OpAccSub, machine.OpSubAcc},
	machine.OpMul:    {machine.OpAccMul, machine.OpAccMul},
	machine.OpDiv:    {machine.OpAccDiv, machine.OpDivAcc},
	machine.OpMulAdd: {machine.OpAccMulAdd, machine.OpAccMulAdd, machine.OpMulAddAcc},
	machine.OpMulSub: {machine.OpAccMulSub, machine.OpAccMulSub, machine.OpMulSubAcc},
}

func (a *assembler) float(it *item, in machine.Instr) {
	if dtype := it.writes[0].dtype; a.floats.dtype != dtype {
		a.emit(it, machine.Instr{Op: floatRuns[dtype]})
		a.floats = floatRun{dtype: dtype, acc: -1}
	}
	run := &a.floats
	if joined, ok := a.joinProduct(it, in); ok {
		in, run.acc = joined, run.accBefore
		a.plan.Instrs = a.plan.Instrs[:len(a.plan.Instrs)-1]
		a.plan.Steps = a.plan.Steps[:min(len(a.plan.Steps), len(a.plan.Instrs))]
	}
	run.last, run.lastItem = in, it
	switch forms := withAccumulator[in.Op]; {
	case forms[0] != 0 && in.A == run.acc:
		in.Op = forms[0]
	case forms[1] != 0 && in.B == run.acc:
		if in.Op = forms[1]; forms[1] == forms[0] {
			in.B = in.A
		}
	case forms[2] != 0 && in.C == run.acc:
		in.Op = forms[2]
	}
	run.acc, run.accBefore = in.Dst, run.acc
	a.append(it, in)
}

// joinProduct makes one instruction of a sum and the product just before it, if nothing else reads that.
func (a *assembler) joinProduct(it *item, sum machine.Instr) (machine.Instr, bool) {
	product := a.floats.last
	if product.Op != machine.OpMul || sum.Op != machine.OpAdd && sum.Op != machine.OpSub {
		return sum, false
	}
	joined := machine.Instr{Op: machine.OpMulAdd, Dst: sum.Dst, A: product.A, B: product.B, C: sum.A}
	made := a.floats.lastItem.writes[0].buffer
	switch {
	case a.readers[made] != 1:
		return sum, false
	case sum.Op == machine.OpSub:
		joined.Op = machine.OpMulSub
	case it.reads[0].buffer == made:
		joined.C = sum.B
		return joined, true
	}
	return joined, it.reads[1].buffer == made
}

// countLoops lets the increment at the end of a loop do the test at its start, and go straight to the body.
// When that test fails, it falls through to the jump, and the loop ends in the usual way.
func (a *assembler) countLoops() {
	code := a.plan.Instrs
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
