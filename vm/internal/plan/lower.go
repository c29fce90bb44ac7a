package plan

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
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
	bases    map[int]int
	literals map[int]literal
	refs     map[*ir.Value]ref
	items    []*item
	scope    *memory.Scope

	variables map[*ir.Variable]ref
	stored    map[*ir.Variable]bool
	// templates holds the kernels so far by fingerprint, so that equal layers share theirs.
	templates map[string]*template
}

// A ref is some elements of a buffer, perhaps seen through a window.
type ref struct {
	buffer int
	// window is the base that start counts from, or 0 for the buffer itself.
	window     int
	start, end int // bytes
	dtype      tensor.DType
}

// An item is a machine instruction whose buffers have no addresses yet.
type item struct {
	op            machine.Opcode
	source        *ir.Instr
	reads, writes []ref
	updates       int
	scope         *memory.Scope

	kernel *template
	shared ref
	terms  []fuse.Term
	// target is the item that a jump goes to, and number the case on which it does.
	target, number int
}

func newLowering(r *ir.Region, z *symbolic.Algebra, options Options) *lowering {
	l := &lowering{
		Options:   options,
		z:         z,
		plan:      &Plan{results: ir.Types(r.Results), bases: machine.FirstExternalBase, constants: map[int]*ir.Blob{}},
		bases:     map[int]int{},
		literals:  map[int]literal{},
		refs:      map[*ir.Value]ref{},
		scope:     &memory.Scope{},
		variables: map[*ir.Variable]ref{},
		stored:    map[*ir.Variable]bool{},
		templates: map[string]*template{},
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
	for i, result := range l.schedule(s) {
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

func (l *lowering) newBase() int {
	l.plan.bases++
	return l.plan.bases - 1
}

func (l *lowering) base(class memory.Class, t ir.Type) ref {
	r := l.buffer(class, t)
	l.bases[r.buffer] = l.newBase()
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
		r = l.buffer(memory.ReadOnly, v.Type)
		l.literals[r.buffer] = literalOf(v)
	default:
		r = l.base(memory.ReadOnly, v.Type)
		l.plan.constants[l.bases[r.buffer]] = v.Def.Attrs.(*ir.Constant).Data
	}
	l.refs[v] = r
	return r
}

func (l *lowering) places(places []fuse.Place) []ref {
	refs := make([]ref, len(places))
	for i, p := range places {
		r, size := l.value(p.Value), p.Value.DType.Size()
		r.start = l.z.Add(r.start, l.z.Mul(p.Offset, size))
		r.end = l.z.Add(r.start, l.z.Mul(p.Count, size))
		refs[i] = r
	}
	return refs
}

func (l *lowering) isCell(r ref) bool {
	_, isLiteral := l.literals[r.buffer]
	return isLiteral || l.classes[r.buffer] == memory.Cell
}

// cells loads those of the scalars that are elements of larger buffers.
func (l *lowering) cells(source *ir.Instr, scalars []ref) []ref {
	for i, r := range scalars {
		if !l.isCell(r) {
			scalars[i] = l.copied(source, ir.TensorOf(r.dtype), r)
		}
	}
	return scalars
}

func (l *lowering) add(it *item) *item {
	it.scope = l.scope
	l.items = append(l.items, it)
	return it
}

func (l *lowering) copy(source *ir.Instr, to, from ref) {
	if from.end != from.start {
		l.add(&item{op: machine.OpCopy, source: source, reads: []ref{from}, writes: []ref{to}})
	}
}

func (l *lowering) copied(source *ir.Instr, t ir.Type, from ref) ref {
	to := l.temporary(t)
	l.copy(source, to, from)
	return to
}

func (l *lowering) schedule(s *fuse.Schedule) (results []ref) {
	for _, step := range s.Steps {
		l.Poll()
		l.step(step)
	}
	return l.places(s.Results)
}

func (l *lowering) step(s *fuse.Step) {
	it := &item{source: s.Instr, reads: l.places(s.Reads), updates: s.Updates}
	if s.Kind == fuse.Window {
		l.window(it, s)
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
		it.op = machine.OpCopy
		if it.reads[0].end != it.reads[0].start {
			l.add(it)
		}
	case fuse.Scalar:
		it.op, it.reads = machine.OpLoop, l.cells(s.Instr, it.reads)
		l.add(it)
	case fuse.Control:
		l.control(it, s)
	case fuse.Whole:
		l.whole(it, s.Spec)
	}
}

func (l *lowering) window(it *item, s *fuse.Step) {
	l.cells(s.Instr, it.reads[1:])
	opened := s.Writes[0].Value
	it.op, it.terms, it.number = machine.OpWindow, s.Terms, l.newBase()
	l.refs[opened] = ref{buffer: it.reads[0].buffer, window: it.number, end: l.z.Bytes(opened.Type), dtype: opened.DType}
	l.add(it)
}

func (l *lowering) call(it *item, k *template) {
	it.op = machine.OpCall
	it.kernel = k
	it.shared = l.buffer(memory.Arena, ir.TensorOf(tensor.U8, 0)) // binding the kernel gives it a size
	l.add(it)
}

// memorySteps returns the items as package memory sees them.
func (l *lowering) memorySteps() []memory.Step {
	steps := make([]memory.Step, len(l.items))
	for i, it := range l.items {
		s := &steps[i]
		s.Scope = it.scope
		s.Atomic = it.op == machine.OpLoop
		for _, r := range slices.Concat(it.reads, it.writes[:it.updates]) {
			s.Reads = append(s.Reads, r.buffer)
		}
		for _, r := range it.writes {
			s.Writes = append(s.Writes, r.buffer)
		}
		switch it.op {
		case machine.OpCall:
			s.Writes = append(s.Writes, it.shared.buffer)
		case machine.OpCopy:
			s.Copy = it.updates == 0 && l.isWhole(it.reads[0]) && l.isWhole(it.writes[0])
		}
	}
	return steps
}

func (l *lowering) isWhole(r ref) bool {
	return r.window == 0 && l.z.Sub(r.end, r.start) == l.plan.sizes[r.buffer]
}
