package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/memory"
)

// smallCopy is the size in bytes up to which one thread copies as fast as several.
const smallCopy = 128 << 10

// wordCopies are the copies, by size, that do not interrupt a run of scalars.
var wordCopies = map[int]machine.Opcode{4: machine.OpCopy32, 8: machine.OpCopy64}

// An assembler gives buffers their addresses and items their final form.
type assembler struct {
	*lowering
	layout memory.Layout
	// cellOf numbers the cells by their home buffers, and readers counts the reads of each buffer.
	cellOf  map[int]int32
	readers []int
	floats  floatRun
}

func assemble(l *lowering) *Plan {
	steps := l.memorySteps()
	a := &assembler{lowering: l, layout: memory.Plan(l.buffers, steps), cellOf: map[int]int32{}, readers: make([]int, len(l.buffers))}
	l.Afford(a.layout.Arena)
	p := l.plan
	p.Arena = int(a.layout.Arena)
	for _, buffer := range slices.Sorted(maps.Keys(l.literals)) {
		a.cell(ref{buffer: buffer})
		p.Literals = append(p.Literals, l.literals[buffer])
	}
	isTarget := make([]bool, len(steps)+1)
	for _, s := range steps {
		for _, buffer := range s.Reads {
			a.readers[buffer]++
		}
		for _, target := range s.Jumps {
			isTarget[target] = true
		}
	}

	addresses := make([]int32, len(steps)+1)
	for i, it := range append(l.items, &item{op: machine.OpEnd}) {
		if isTarget[i] {
			a.floats = floatRun{}
		}
		addresses[i] = int32(len(p.Instrs))
		a.item(it)
	}
	for pc := range p.Instrs {
		if in := &p.Instrs[pc]; isJump(in.Op) {
			in.Arg = addresses[in.Arg]
		}
	}
	a.countLoops()
	p.Cells = len(a.cellOf)
	a.describeJumps()
	return p
}

func isJump(op machine.Opcode) bool {
	return op == machine.OpJump || op == machine.OpJumpUnless || op == machine.OpJumpIfCase || op == machine.OpCount
}

func (a *assembler) item(it *item) {
	p := a.plan
	switch it.op {
	case machine.OpCall:
		a.call(it, it.kernel, a.address(it.shared))
	case machine.OpCopy:
		a.copy(it)
	case machine.OpLoop:
		a.scalar(it)
	case machine.OpWindow:
		w := machine.Window{Base: it.number, Onto: a.address(it.reads[0])}
		for i, term := range it.terms {
			w.Terms = append(w.Terms, machine.Term{Index: a.integer(it.reads[1+i]), Limit: term.Limit, Stride: term.Stride * it.reads[0].dtype.Size()})
		}
		a.emit(it, machine.Instr{Op: it.op, Arg: appendTo(&p.Windows, w)})
	default:
		in := machine.Instr{Op: it.op, B: int32(it.number), Arg: int32(it.target)}
		for _, r := range it.reads {
			on := a.integer(r)
			in.A, in.Shift = on.Cell, on.Unused
		}
		a.emit(it, in)
	}
}

func (a *assembler) call(it *item, k kernel.Kernel, shared machine.Buffer) {
	call := machine.Call{Kernel: k, Shared: shared}
	for _, r := range it.reads {
		call.In = append(call.In, a.address(r))
	}
	for _, f := range k.Forms {
		formed := form{Form: f, base: a.newBase()}
		if f.Input == kernel.NoInput {
			call.In = append(call.In, machine.Buffer{Base: formed.base, End: f.Size})
		} else {
			formed.source = a.plan.constants[call.In[f.Input].Base]
			call.In[f.Input] = machine.Buffer{Base: formed.base, End: f.Size}
		}
		a.plan.forms = append(a.plan.forms, formed)
	}
	for _, r := range it.writes {
		call.Out = append(call.Out, a.address(r))
	}
	a.emit(it, machine.Instr{Op: machine.OpCall, Arg: appendTo(&a.plan.Calls, call)})
}

func (a *assembler) copy(it *item) {
	from, to := it.reads[0], it.writes[0]
	switch size := from.end - from.start; {
	case a.address(from) == a.address(to):
	case a.isCell(from) && a.isCell(to):
		a.move(it)
	case size <= smallCopy:
		a.emit(it, machine.Instr{Op: cmp.Or(wordCopies[size], machine.OpCopy), Arg: appendTo(&a.plan.Copies, machine.Copy{To: a.address(to), From: a.address(from)})})
	default:
		whole := kernel.View{Strides: []int{1}}
		a.call(it, a.bind(&kernel.Program{
			Shape: []int{size}, Nodes: []kernel.Node{{Kind: kernel.Load, DType: tensor.U8, View: whole}}, Outputs: []kernel.Output{{View: whole}},
		}), machine.Buffer{})
	}
}

// emit appends an instruction, which ends any run of floats.
func (a *assembler) emit(it *item, in machine.Instr) {
	a.floats = floatRun{}
	a.append(it, in)
}

func (a *assembler) append(it *item, in machine.Instr) {
	a.plan.Instrs = append(a.plan.Instrs, in)
	if a.Describe {
		a.plan.Steps = append(a.plan.Steps, a.describe(it, in))
	}
}

func appendTo[T any](table *[]T, entry T) (index int32) {
	*table = append(*table, entry)
	return int32(len(*table) - 1)
}

func (a *assembler) address(r ref) machine.Buffer {
	home := a.layout.Home[r.buffer]
	base, isBase := a.bases[home]
	offset := 0
	switch {
	case r.window != 0:
		base = r.window
	case isBase:
	case a.isCell(r):
		base, offset = machine.CellBase, int(a.cell(r))
	default:
		base, offset = machine.ArenaBase, int(a.layout.Offset[home])
	}
	return machine.Buffer{Base: base, Start: offset + r.start, End: offset + r.end}
}

// cell returns the byte offset of a scalar.
func (a *assembler) cell(r ref) int32 {
	home := a.layout.Home[r.buffer]
	if _, numbered := a.cellOf[home]; !numbered {
		a.cellOf[home] = int32(len(a.cellOf) * machine.CellSize)
	}
	return a.cellOf[home]
}

func (a *assembler) integer(r ref) machine.Integer {
	return machine.Integer{Cell: a.cell(r), Unused: uint8(64 - 8*r.dtype.Size()), Signed: r.dtype.IsSigned()}
}
