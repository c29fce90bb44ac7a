package plan

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/memory"
)

// smallCopy is the size in bytes up to which one thread copies as fast as several.
const smallCopy = 128 << 10

// wordCopies are the copies, by size, that do not interrupt a run of scalars.
var wordCopies = map[int]machine.Opcode{4: machine.OpCopy32, 8: machine.OpCopy64}

// An assembler gives buffers their places and items their final form.
type assembler struct {
	*lowering
	// cellOf numbers the cells by their home buffers, and readers counts the reads of each buffer.
	cellOf     map[int]int32
	readers    []int
	isVariable map[int]bool
	isListed   map[*template]bool
	floats     floatRun
}

// A literal is what a cell holds at the start: some bits, or else a size.
type literal struct {
	bits uint64
	size int
}

func literalOf(v *ir.Value) literal {
	if a, ok := v.Def.Attrs.(*ir.SizeOf); ok {
		return literal{size: int(a.Size)}
	}
	var cell [machine.CellSize]byte
	copy(cell[:], kernel.Bytes(v.Def.Literal()))
	return literal{bits: binary.LittleEndian.Uint64(cell[:])}
}

func assemble(l *lowering) *Plan {
	p, steps := l.plan, l.memorySteps()
	p.layout = memory.Plan(l.classes, steps, l.scope, l.Poll)
	a := &assembler{
		lowering: l, cellOf: map[int]int32{}, readers: make([]int, len(l.classes)),
		isVariable: map[int]bool{}, isListed: map[*template]bool{},
	}
	for _, r := range l.variables {
		a.isVariable[r.buffer] = true
	}
	for _, buffer := range slices.Sorted(maps.Keys(l.literals)) {
		a.cell(ref{buffer: buffer})
		p.literals = append(p.literals, l.literals[buffer])
	}
	isTarget := make([]bool, len(steps)+1)
	for i, it := range l.items {
		for _, buffer := range steps[i].Reads {
			a.readers[buffer]++
		}
		if isJump(it.op) {
			isTarget[it.target] = true
		}
	}

	addresses := make([]int32, len(steps)+1)
	for i, it := range append(l.items, &item{op: machine.OpEnd, scope: l.scope}) {
		if isTarget[i] {
			a.floats = floatRun{}
		}
		addresses[i] = int32(len(p.code.Instrs))
		a.item(it)
	}
	for pc := range p.code.Instrs {
		if in := &p.code.Instrs[pc]; isJump(in.Op) {
			in.Arg = addresses[in.Arg]
		}
	}
	a.countLoops()
	p.code.Cells = len(a.cellOf)
	return p
}

func isJump(op machine.Opcode) bool {
	return op == machine.OpJump || op == machine.OpJumpUnless || op == machine.OpJumpIfCase || op == machine.OpCount
}

func (a *assembler) item(it *item) {
	switch it.op {
	case machine.OpCall:
		a.journal(it)
		a.call(it, it.kernel, it.shared.buffer)
	case machine.OpCopy:
		a.copy(it)
	case machine.OpLoop:
		a.scalar(it)
	case machine.OpWindow:
		w := window{base: it.number, onto: a.place(it.reads[0])}
		for i, term := range it.terms {
			stride := a.z.Mul(term.Stride, it.reads[0].dtype.Size())
			w.terms = append(w.terms, machine.Term{Index: a.integer(it.reads[1+i]), Limit: term.Limit, Stride: stride})
		}
		a.emit(it, machine.Instr{Op: it.op, Arg: appendTo(&a.plan.windows, w)})
	default:
		in := machine.Instr{Op: it.op, B: int32(it.number), Arg: int32(it.target)}
		for _, r := range it.reads {
			on := a.integer(r)
			in.A, in.Shift = on.Cell, on.Unused
		}
		a.emit(it, in)
	}
}

func (a *assembler) call(it *item, t *template, shared int) {
	if !a.isListed[t] {
		a.isListed[t] = true
		t.index = int(appendTo(&a.plan.templates, t))
	}
	c := call{kernel: t, shared: shared}
	for _, r := range it.reads {
		c.in = append(c.in, a.place(r))
	}
	for _, r := range it.writes {
		c.out = append(c.out, a.place(r))
	}
	a.emit(it, machine.Instr{Op: machine.OpCall, Arg: appendTo(&a.plan.calls, c)})
}

func (a *assembler) copy(it *item) {
	from, to := it.reads[0], it.writes[0]
	if a.place(from) == a.place(to) {
		return
	}
	a.journal(it)
	switch size := a.z.Sub(from.end, from.start); {
	case a.isCell(from) && a.isCell(to):
		a.move(it)
	case !ir.IsSymbolic(size) && size <= smallCopy:
		op := cmp.Or(wordCopies[size], machine.OpCopy)
		a.emit(it, machine.Instr{Op: op, Arg: appendTo(&a.plan.copies, transfer{a.place(to), a.place(from)})})
	default:
		whole := kernel.View{Strides: []int{1}}
		a.call(it, a.template(&kernel.Program{
			Shape: []int{size}, Nodes: []kernel.Node{{Kind: kernel.Load, DType: tensor.U8, View: whole}}, Outputs: []kernel.Output{{View: whole}},
		}), -1)
	}
}

// emit appends an instruction, which ends any run of floats.
func (a *assembler) emit(it *item, in machine.Instr) {
	a.floats = floatRun{}
	a.append(it, in)
}

func (a *assembler) append(it *item, in machine.Instr) {
	a.plan.code.Instrs = append(a.plan.code.Instrs, in)
	if a.Describe {
		a.plan.items = append(a.plan.items, it)
	}
}

func appendTo[T any](table *[]T, entry T) (index int32) {
	*table = append(*table, entry)
	return int32(len(*table) - 1)
}

func (a *assembler) place(r ref) place {
	home := a.plan.layout.Home[r.buffer]
	p := place{base: machine.ArenaBase, buffer: home, start: r.start, end: r.end}
	switch base, isBase := a.bases[home]; {
	case r.window != 0:
		p.base = r.window
	case isBase:
		p.base = base
	case a.isCell(r):
		p.base = machine.CellBase
		p.start = a.z.Add(p.start, int(a.cell(r)))
		p.end = a.z.Add(p.end, int(a.cell(r)))
	}
	return p
}

// cell returns the byte offset of a scalar.
func (a *assembler) cell(r ref) int32 {
	home := a.plan.layout.Home[r.buffer]
	if _, numbered := a.cellOf[home]; !numbered {
		a.cellOf[home] = int32(len(a.cellOf) * machine.CellSize)
	}
	return a.cellOf[home]
}

func (a *assembler) integer(r ref) machine.Integer {
	return machine.Integer{Cell: a.cell(r), Unused: uint8(64 - 8*r.dtype.Size()), Signed: r.dtype.IsSigned()}
}
