package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/memory"
)

// smallCopy is the size in bytes up to which one thread copies as fast as several.
const smallCopy = 128 << 10

// maxCellBytes keeps the offsets of cells within 32 bits.
const maxCellBytes = 1 << 30

// An assembler gives buffers their places and items their final form.
type assembler struct {
	*lowering
	// cellOf gives the offsets of the cells by their home buffers, and accessOf those of the loads' and stores' accesses.
	cellOf   map[int]int32
	accessOf map[*item]int32
	// windowOf gives one more than a window's position in the plan.
	windowOf   map[*window]int
	isVariable map[int]bool
	isListed   map[*template]bool
	// readsAllLanes is unset if only the first lane of a scalar matters, as in portable code without strips.
	readsAllLanes bool
	// lastItem made the last instruction. It is nil if a jump may land after that.
	lastItem *item
}

func assemble(l *lowering) *Plan {
	p, steps := l.plan, l.memorySteps()
	p.layout = memory.Plan(l.classes, steps, l.scope, l.Poll)
	a := &assembler{
		lowering: l, cellOf: map[int]int32{}, accessOf: map[*item]int32{}, windowOf: map[*window]int{},
		isVariable: map[int]bool{}, isListed: map[*template]bool{},
	}
	for _, r := range l.variables {
		a.isVariable[r.buffer] = true
	}
	handlers := kernels.Handlers(l.Env.ISA)
	a.readsAllLanes = handlers != nil || slices.ContainsFunc(l.items, l.makesStrip)
	a.placeLiterals()
	isTarget := make([]bool, len(steps)+1)
	for _, it := range l.items {
		if it.op.IsJump() {
			isTarget[it.target] = true
		}
		if it.repeats != nil {
			isTarget[it.repeats.Exit] = true
		}
	}

	addresses := make([]int32, len(steps)+1)
	for i, it := range append(l.items, &item{op: cell.End, scope: l.scope}) {
		if isTarget[i] {
			a.lastItem = nil
		}
		addresses[i] = int32(len(p.code.Instrs))
		a.item(it)
	}
	for pc := range p.code.Instrs {
		if in := &p.code.Instrs[pc]; in.Op.IsJump() {
			in.Args[cell.Last] = addresses[in.Args[cell.Last]]
		}
	}
	usesCells := slices.ContainsFunc(p.code.Instrs, func(in cell.Instr) bool { return in.Op >= cell.Apply })
	if handlers != nil && usesCells {
		p.code.Handlers = handlers
		handlers.Link(p.code.Instrs)
	}
	return p
}

func (l *lowering) makesStrip(it *item) bool {
	return it.op >= cell.Apply && len(it.writes) > 0 && l.z.Sub(it.writes[0].end, it.writes[0].start) > it.writes[0].dtype.Size()
}

// placeLiterals puts first among the cells all that must be copied there at the start of a run.
func (a *assembler) placeLiterals() {
	p := a.plan
	p.code.CellBytes = cell.Reserved
	for _, buffer := range slices.Sorted(maps.Keys(a.literals)) {
		value := a.literals[buffer]
		p.literals = append(p.literals, placedLiteral{value, a.cell(ref{buffer: buffer, dtype: value.dtype})})
	}
	var accesses []*item
	for _, it := range a.items {
		if r, isAccess := it.accessed(); isAccess {
			a.accessOf[it] = a.reserve(accessSize+len(r.indices())*termSize, 8)
			accesses = append(accesses, it)
		}
	}
	p.literalBytes = p.code.CellBytes
	for _, it := range accesses {
		r, _ := it.accessed()
		p.accesses = append(p.accesses, access{a.place(r), a.accessOf[it]})
	}
}

// reserve returns the offset of new memory among the cells.
func (a *assembler) reserve(bytes, alignment int) int32 {
	offset := kernel.CeilDiv(a.plan.code.CellBytes, alignment) * alignment
	if offset > maxCellBytes {
		panic(kernel.Abort{Err: fmt.Errorf("a function's scalars take more than the limit of %d bytes", maxCellBytes)})
	}
	a.plan.code.CellBytes = offset + bytes
	return int32(offset)
}

func (a *assembler) item(it *item) {
	switch it.op {
	case cell.End:
		a.emit(it, cell.Instr{})
	case cell.Call:
		a.journal(it)
		a.call(it, it.kernel, it.shared.buffer)
	case cell.Copy:
		a.copy(it)
	case cell.Apply, cell.Move, cell.Spread, cell.Pack:
		a.onCells(it)
	case cell.Load, cell.LoadStrip, cell.Store, cell.StoreStrip:
		a.access(it)
	default:
		if it.repeats != nil {
			a.repeat(it, it.repeats)
		} else {
			a.jump(it, it.number, it.target)
		}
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
	a.emitEntry(it, cell.Call, appendTo(&a.plan.calls, c))
}

func (a *assembler) copy(it *item) {
	from, to := it.reads[0], it.writes[0]
	if a.place(from) == a.place(to) {
		return
	}
	a.journal(it)
	size := a.z.Sub(from.end, from.start)
	if !ir.IsSymbolic(size) && size <= smallCopy {
		a.emitEntry(it, cell.Copy, appendTo(&a.plan.copies, transfer{a.place(to), a.place(from)}))
		return
	}
	whole := kernel.View{Strides: []int{1}}
	a.call(it, a.template(&kernel.Program{
		Shape: []int{size}, Nodes: []kernel.Node{{Kind: kernel.Load, DType: tensor.U8, View: whole}}, Outputs: []kernel.Output{{View: whole}},
	}), -1)
}

// emitEntry appends an instruction that has its operands in a table.
func (a *assembler) emitEntry(it *item, op cell.Op, entry int32) {
	a.emit(it, cell.Instr{Kind: cell.Kind{Op: op}, Args: [...]int32{cell.Last: entry}})
}

func (a *assembler) emit(it *item, in cell.Instr) {
	a.plan.code.Instrs = append(a.plan.code.Instrs, in)
	a.lastItem = it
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
	p := place{base: machine.ArenaBase, buffer: home, start: r.start, end: r.end, window: a.window(r.window)}
	switch base, isBase := a.bases[home]; {
	case isBase:
		p.base = base
	case a.isCellBuffer(home):
		offset := int(a.cell(ref{buffer: home, dtype: r.dtype}))
		p.base = machine.CellBase
		p.start = a.z.Add(p.start, offset)
		p.end = a.z.Add(p.end, offset)
	}
	return p
}

// window returns the number that a place has for w.
func (a *assembler) window(w *window) int {
	if w == nil || a.windowOf[w] != 0 {
		return a.windowOf[w]
	}
	assembled := machine.Window{Drops: w.drops}
	for i, term := range w.terms {
		assembled.Terms = append(assembled.Terms, machine.Term{
			Index: a.integer(w.indices[i]), Limit: term.Limit, Stride: term.Stride, Wrap: term.Wrap,
		})
	}
	a.windowOf[w] = 1 + int(appendTo(&a.plan.windows, assembled))
	return a.windowOf[w]
}

// cell returns the offset of a cell, or of one of its lanes.
func (a *assembler) cell(r ref) int32 {
	home := a.plan.layout.Home[r.buffer]
	if _, placed := a.cellOf[home]; !placed {
		bytes := cell.Bytes(r.dtype.Size())
		a.cellOf[home] = a.reserve(bytes, bytes)
	}
	return a.cellOf[home] + int32(r.start)
}

func (a *assembler) integer(r ref) machine.Integer {
	return machine.Integer{Cell: a.cell(r), Unused: uint8(64 - 8*r.dtype.Size()), Signed: r.dtype.IsSigned()}
}
