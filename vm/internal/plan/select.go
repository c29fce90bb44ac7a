package plan

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/memory"
)

// maxRepeatedTest is the length of the longest test that a loop repeats at its end.
const maxRepeatedTest = 32

// onCells assembles an item whose operands are all cells, or lanes of cells.
func (a *assembler) onCells(it *item) {
	to := it.writes[0]
	in := cell.Instr{Dst: a.cell(to), Kind: cell.Kind{Op: it.op, Size: uint8(to.dtype.Size())}}
	for i, r := range it.reads {
		in.Args[i] = a.cell(r)
	}
	if it.op == cell.Move && in.Dst == in.Args[0] {
		return
	}
	if it.op == cell.Apply {
		in.Kind = cell.Kind{Op: cell.Apply, Variant: it.primitive.Routine}
		loop := machine.Loop{Run: it.primitive.Loop, Lanes: to.end / to.dtype.Size()}
		if loop.Lanes == 1 && a.readsAllLanes {
			loop.Spread = to.dtype.Size()
		}
		in.Args[cell.Last] = appendTo(&a.plan.code.Loops, loop)
	}
	a.emit(it, in)
}

// accessed returns what a load or a store reaches in memory, and whether the item is one.
func (it *item) accessed() (r ref, ok bool) {
	switch it.op {
	case cell.Load, cell.LoadStrip:
		return it.reads[0], true
	case cell.Store, cell.StoreStrip:
		return it.writes[0], true
	}
	return r, false
}

func (a *assembler) access(it *item) {
	r, _ := it.accessed()
	in := cell.Instr{Kind: cell.Kind{Op: it.op, Size: uint8(r.dtype.Size()), Variant: uint16(len(r.indices()))}}
	for i, index := range r.indices()[:min(len(r.indices()), cell.MaxTerms)] {
		in.Args[i] = a.cell(index)
	}
	if it.op == cell.Load || it.op == cell.LoadStrip {
		in.Dst, in.Args[cell.Last] = a.cell(it.writes[0]), a.accessOf[it]
	} else {
		a.journal(it)
		in.Dst, in.Args[cell.Last] = a.accessOf[it], a.cell(it.reads[0])
	}
	a.emit(it, in)
}

// jump assembles a jump to an item, which stands for its position until all are known.
func (a *assembler) jump(it *item, number, target int) {
	in := cell.Instr{Kind: cell.Kind{Op: it.op}}
	if it.op == cell.JumpIf {
		on := a.integer(it.reads[0])
		in.Args = [...]int32{on.Cell, int32(number), int32(on.Mask()), 0}
	}
	in.Args[cell.Last] = int32(target)
	a.emit(it, in)
}

// repeat assembles the jump at the end of a loop. A short test is repeated there, which saves that jump.
func (a *assembler) repeat(it *item, loop *memory.Scope) {
	test, exit := a.items[loop.Start:loop.Exit-1], a.items[loop.Exit-1]
	isPlain := !slices.ContainsFunc(test, func(it *item) bool { return it.op == cell.Call || it.op.IsJump() })
	switch {
	case !isPlain || len(test) > maxRepeatedTest:
		a.jump(it, 0, loop.Start)
	case len(test) == 1 && a.count(test[0], exit, loop.Exit):
	default:
		for _, step := range test {
			a.item(step)
		}
		a.jump(exit, 1, loop.Exit)
	}
}

// count lets the last instruction test the counter and jump, if all that it does is to step it.
func (a *assembler) count(test, exit *item, body int) bool {
	step, code := a.lastItem, a.plan.code.Instrs
	isStep := step != nil && step.op == cell.Apply && step.primitive.Op == ir.OpAdd && step.primitive.DType.IsSigned()
	// The loops have counter < limit as limit > counter.
	isLess := test.op == cell.Apply && test.primitive.Op == ir.OpCompare && test.primitive.Direction == ir.GT
	if !isStep || !isLess || test.writes[0] != exit.reads[0] || test.primitive.Operand != step.primitive.DType {
		return false
	}
	last, counter := &code[len(code)-1], a.cell(test.reads[1])
	if last.Dst != counter || last.Args[0] != counter || a.cell(test.reads[0]) == counter {
		return false
	}
	last.Kind = cell.Kind{Op: cell.Count, Size: uint8(step.primitive.DType.Size())}
	last.Args = [...]int32{last.Args[1], a.cell(test.reads[0]), 0, int32(body)}
	a.lastItem = nil
	return true
}
