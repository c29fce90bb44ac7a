package plan

import (
	"slices"

	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/machine"
)

// floatRun is what is known about the run of float instructions being assembled.
type floatRun struct {
	dtype tensor.DType
	// acc is the cell whose value the accumulator holds, and accBefore what it held before the last instruction; -1 for none.
	acc, accBefore int32
	// made is the buffer that the last instruction wrote.
	made int
}

// swapped gives the opcode that does the same with its operands exchanged.
var swapped = map[machine.Opcode]machine.Opcode{
	machine.OpAdd: machine.OpAdd, machine.OpSub: machine.OpSubFrom, machine.OpMul: machine.OpMul, machine.OpDiv: machine.OpDivInto,
}

// pairs gives the opcode that does two others in a row.
var pairs = map[[2]machine.Opcode]machine.Opcode{
	{machine.OpMul, machine.OpAdd}:     machine.OpMulAdd,
	{machine.OpMul, machine.OpSub}:     machine.OpMulSub,
	{machine.OpMul, machine.OpSubFrom}: machine.OpMulSubFrom,
	{machine.OpMul, machine.OpMul}:     machine.OpMulMul,
	{machine.OpDiv, machine.OpAdd}:     machine.OpDivAdd,
	{machine.OpDiv, machine.OpSub}:     machine.OpDivSub,
	{machine.OpDiv, machine.OpSubFrom}: machine.OpDivSubFrom,
}

// ontoAccumulator gives the form of a pair whose third operand is in the accumulator already.
var ontoAccumulator = map[machine.Opcode]machine.Opcode{machine.OpMulAdd: machine.OpAddProduct, machine.OpMulSubFrom: machine.OpSubProduct}

// float appends an instruction on A and B, in the form that waits least.
func (a *assembler) float(it *item, in machine.Instr) {
	if dtype := it.writes[0].dtype; a.floats.dtype != dtype {
		a.emit(it, machine.Instr{Op: floatRuns[dtype]})
		a.floats = floatRun{dtype: dtype, acc: -1}
	}
	run := &a.floats
	if in.A != run.acc && in.B == run.acc && swapped[in.Op] != 0 {
		in.Op, in.A, in.B = swapped[in.Op], in.B, in.A
	}
	in.Load = in.A != run.acc

	// If nothing else reads the last result, the two instructions become one.
	last := len(a.plan.code.Instrs) - 1
	if first := a.plan.code.Instrs[last]; !in.Load && a.readers[run.made] == 1 && pairs[[2]machine.Opcode{first.Op, in.Op}] != 0 && it.readsBuffer(run.made) {
		in = machine.Instr{Op: pairs[[2]machine.Opcode{first.Op, in.Op}], Load: first.Load, Dst: in.Dst, A: first.A, B: first.B, C: in.B}
		if onto := ontoAccumulator[in.Op]; onto != 0 && in.Load && in.C == run.accBefore {
			in = machine.Instr{Op: onto, Dst: in.Dst, B: in.A, C: in.B}
		}
		a.plan.code.Instrs = a.plan.code.Instrs[:last]
		a.plan.items = a.plan.items[:min(len(a.plan.items), last)]
	}
	run.acc, run.accBefore, run.made = in.Dst, run.acc, it.writes[0].buffer
	a.append(it, in)
}

func (it *item) readsBuffer(buffer int) bool {
	return slices.ContainsFunc(it.reads, func(r ref) bool { return r.buffer == buffer })
}
