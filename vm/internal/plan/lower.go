package plan

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/fuse"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/memory"
	"github.com/amber/amber/vm/internal/symbolic"
)

// A lowering flattens a schedule into items over numbered buffers, copying wherever that is simplest.
type lowering struct {
	Options
	z       *symbolic.Algebra
	plan    *Plan
	classes []memory.Class
	// bases gives the machine's base for each buffer that is one.
	bases map[int]int
	// literals gives the contents of each buffer that is a literal cell, and literalCells is its inverse.
	literals     map[int]literal
	literalCells map[literal]ref
	refs         map[*ir.Value]ref

	items []*item
	scope *memory.Scope
	// blockStart is the first of the items that have yet to be ordered.
	blockStart int

	variables map[*ir.Variable]ref
	stored    map[*ir.Variable]bool
	// templates holds the kernels so far by fingerprint, so that equal layers share theirs.
	templates map[string]*template
}

// A ref is some elements of a buffer, perhaps seen through a window.
type ref struct {
	buffer     int
	window     *window
	start, end int // bytes
	dtype      tensor.DType
}

// A window moves a ref by indices that are in cells. Its strides count bytes.
type window struct {
	indices []ref
	terms   []kernel.Term
	drops   bool
}

func (r ref) indices() []ref {
	if r.window == nil {
		return nil
	}
	return r.window.indices
}

// An item is a machine instruction whose buffers have no addresses yet.
type item struct {
	op            cell.Op
	source        *ir.Instr
	reads, writes []ref
	// updates counts the first writes, of which it leaves some elements as they were.
	updates int
	scope   *memory.Scope

	kernel    *template
	shared    ref
	primitive *cell.Primitive
	// target is the item that a jump goes to, and number the case on which it does.
	target, number int
	// repeats is the loop that a jump ends.
	repeats *memory.Scope
}

// buffersRead lists the buffers whose contents matter to the item.
func (it *item) buffersRead() []int {
	buffers := make([]int, 0, len(it.reads)+it.updates)
	for _, refs := range [...][]ref{it.reads, it.writes[:it.updates]} {
		for _, r := range refs {
			buffers = append(buffers, r.buffer)
		}
	}
	for _, refs := range [...][]ref{it.reads, it.writes} {
		for _, r := range refs {
			for _, index := range r.indices() {
				buffers = append(buffers, index.buffer)
			}
		}
	}
	return buffers
}

func newLowering(r *ir.Region, z *symbolic.Algebra, options Options) *lowering {
	l := &lowering{
		Options:      options,
		z:            z,
		plan:         &Plan{results: ir.Types(r.Results), bases: machine.FirstExternalBase, constants: map[int]*ir.Blob{}},
		bases:        map[int]int{},
		literals:     map[int]literal{},
		literalCells: map[literal]ref{},
		refs:         map[*ir.Value]ref{},
		scope:        &memory.Scope{},
		variables:    map[*ir.Variable]ref{},
		stored:       map[*ir.Variable]bool{},
		templates:    map[string]*template{},
	}
	for in := range r.All() {
		if access, ok := in.Attrs.(*ir.Access); ok {
			if _, seen := l.stored[access.Variable]; !seen {
				l.plan.Variables = append(l.plan.Variables, access.Variable)
			}
			l.stored[access.Variable] = l.stored[access.Variable] || in.Op == ir.OpStore
		}
	}
	return l
}

func (l *lowering) function(s *fuse.Schedule) {
	var inputs, outputs []ref
	for _, p := range s.Params {
		inputs = append(inputs, l.base(memory.ReadOnly, p.Type))
	}
	for _, t := range l.plan.results {
		outputs = append(outputs, l.base(memory.Pinned, t))
	}
	for _, v := range l.plan.Variables {
		l.variables[v] = l.base(memory.Pinned, v.Type)
	}
	for i, p := range s.Params {
		l.refs[p] = inputs[i]
		if l.Donated != nil && l.Donated[i] >= 0 && l.isSameType(l.plan.results[l.Donated[i]], p.Type) {
			l.refs[p] = l.copied(nil, p.Type, outputs[l.Donated[i]])
		} else if fuse.IsCell(p.Type) {
			l.refs[p] = l.copied(nil, p.Type, inputs[i])
		}
	}
	for i, result := range l.schedule(s, nil) {
		l.copy(nil, outputs[i], result)
	}
	l.scope.End = len(l.items)
}

// isSameType holds for the whole class, since sizes with different names may be equal in this call.
func (l *lowering) isSameType(a, b ir.Type) bool {
	return a.DType == b.DType && slices.EqualFunc(a.Shape, b.Shape, l.z.Equal)
}

func (l *lowering) buffer(class memory.Class, t ir.Type) ref {
	size := l.z.Bytes(t)
	l.classes = append(l.classes, class)
	l.plan.sizes = append(l.plan.sizes, size)
	return ref{buffer: len(l.classes) - 1, end: size, dtype: t.DType}
}

func (l *lowering) base(class memory.Class, t ir.Type) ref {
	r := l.buffer(class, t)
	l.bases[r.buffer] = l.plan.bases
	l.plan.bases++
	return r
}

func (l *lowering) temporary(t ir.Type) ref {
	if fuse.IsCell(t) {
		return l.buffer(memory.Cell, t)
	}
	return l.buffer(memory.Arena, t)
}

// value returns where v is stored, making room for it on first mention.
func (l *lowering) value(v *ir.Value) ref {
	r, known := l.refs[v]
	switch {
	case known:
	case !v.Is(ir.OpConstant) && !v.Is(ir.OpSize):
		r = l.temporary(v.Type)
	case fuse.IsCell(v.Type):
		r = l.literal(literalOf(v))
	default:
		r = l.base(memory.ReadOnly, v.Type)
	}
	if v.Is(ir.OpConstant) { // even one in a cell may be wanted in another form
		l.plan.constants[r.buffer] = v.Def.Literal()
	}
	l.refs[v] = r
	return r
}

func (l *lowering) places(places []fuse.Place) []ref {
	refs := make([]ref, len(places))
	for i, p := range places {
		refs[i] = l.part(l.value(p.Value), p.Offset, p.Count)
	}
	return refs
}

func (l *lowering) add(it *item) *item {
	it.scope = l.scope
	l.items = append(l.items, it)
	return it
}

func (l *lowering) copied(source *ir.Instr, t ir.Type, from ref) ref {
	to := l.temporary(t)
	l.copy(source, to, from)
	return to
}

// schedule lowers a region, and returns its results. If it is the body of a loop, they are the next values of state.
func (l *lowering) schedule(s *fuse.Schedule, state []ref) (results []ref) {
	l.blockStart = len(l.items)
	for _, step := range s.Steps {
		l.Poll()
		endsBlock := step.Kind == fuse.Fused || step.Kind == fuse.Whole || step.Kind == fuse.Control
		if endsBlock {
			l.endBlock(nil)
		}
		l.step(step)
		if endsBlock {
			l.blockStart = len(l.items)
		}
	}
	results = l.places(s.Results)
	var carried []carry
	for i, old := range state {
		if l.isCell(old) {
			results[i] = l.inCell(nil, results[i])
			carried = append(carried, carry{old.buffer, results[i].buffer})
		}
	}
	l.endBlock(carried)
	return results
}

func (l *lowering) step(s *fuse.Step) {
	it := &item{source: s.Instr, reads: l.places(s.Reads), updates: s.Updates}
	if s.Kind == fuse.Window {
		l.window(s, it.reads[0], it.reads[1:])
		return
	}
	if s.Instr.Op == ir.OpLoad && s.Kind == fuse.Whole {
		l.load(s.Instr)
		return
	}
	it.writes = l.places(s.Writes)
	switch s.Kind {
	case fuse.Fused:
		l.call(it, l.template(s.Spec))
	case fuse.Copy:
		l.update(s.Instr, it.writes[0], it.reads[0], s.Updates)
	case fuse.Cells:
		l.group(s, it.reads, it.writes)
	case fuse.Pack:
		l.pack(s.Instr, it.writes[0], it.reads)
	case fuse.Control:
		l.control(it, s)
	case fuse.Whole:
		l.whole(it, s.Spec)
	}
}

// window needs no instruction, since each that uses it follows the indices by itself.
func (l *lowering) window(s *fuse.Step, onto ref, indices []ref) {
	w := &window{drops: s.Drops}
	if onto.window != nil {
		w.indices, w.terms = slices.Clone(onto.window.indices), slices.Clone(onto.window.terms)
	}
	for i, term := range s.Terms {
		term.Stride = l.z.Mul(term.Stride, onto.dtype.Size())
		w.indices = append(w.indices, l.inCell(s.Instr, indices[i]))
		w.terms = append(w.terms, term)
	}
	opened := s.Writes[0]
	onto.window = w
	l.refs[opened.Value] = l.part(onto, 0, opened.Count)
}

func (l *lowering) call(it *item, k *template) {
	it.op = cell.Call
	it.kernel = k
	it.shared = l.buffer(memory.Arena, ir.TensorOf(tensor.U8, 0)) // binding the kernel gives it a size
	l.add(it)
	for _, r := range it.writes {
		l.respread(it.source, r)
	}
}

// respread repeats a scalar cell's first lane, which is all that a kernel or a store writes.
func (l *lowering) respread(source *ir.Instr, r ref) {
	if r.window = nil; l.isCell(r) && l.lanes(r) == 1 {
		l.add(&item{op: cell.Spread, source: source, reads: []ref{r}, writes: []ref{r}})
	}
}

// memorySteps returns the items as package memory sees them.
func (l *lowering) memorySteps() []memory.Step {
	steps := make([]memory.Step, len(l.items))
	for i, it := range l.items {
		s := &steps[i]
		s.Scope = it.scope
		s.Reads = it.buffersRead()
		for _, r := range it.writes {
			s.Writes = append(s.Writes, r.buffer)
		}
		switch it.op {
		case cell.Call:
			s.Writes = append(s.Writes, it.shared.buffer)
		case cell.Copy, cell.Move:
			s.Copy = it.updates == 0 && l.isWhole(it.reads[0]) && l.isWhole(it.writes[0])
		case cell.Apply, cell.Spread, cell.Pack, cell.Load, cell.LoadStrip:
			s.Atomic = true
		}
	}
	return steps
}

func (l *lowering) isWhole(r ref) bool {
	return r.window == nil && r.start == 0 && r.end == l.plan.sizes[r.buffer]
}
