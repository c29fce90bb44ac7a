package plan

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/vm/internal/fingerprint"
	"github.com/amber/amber/vm/internal/symbolic"
)

// A template is a kernel with symbolic sizes. Steps that differ only in their buffers share one.
type template struct {
	// spec is nil for a kernel of the engine's, which runs the instruction host.
	spec kernel.Spec
	host *ir.Instr
	// journal is set if the kernel does not run spec, but tells the session what one of its outputs is about to change.
	journal *int
	regions []regionCode

	// index is the template's place in its plan.
	index int
	// bound keeps the kernel, if isStatic says that it is the same for all sizes.
	isStatic bool
	bound    atomic.Pointer[kernel.Kernel]
}

// template returns the template for a spec.
func (l *lowering) template(spec kernel.Spec) *template {
	key, isShareable := fingerprintOf(spec)
	if t := l.templates[string(key)]; t != nil && isShareable {
		return t
	}
	t := &template{spec: spec}
	if op, ok := spec.(*kernel.Op); ok {
		t.regions = l.regions(op.Instr)
	}
	if isShareable && !slices.ContainsFunc(t.regions, regionCode.isPlanned) {
		inNumbers, _ := fingerprintOf(sizedSpec(spec, l.z.Examples()))
		t.isStatic = bytes.Equal(key, inNumbers)
		l.templates[string(key)] = t
	}
	return t
}

func (s *sizing) bind(t *template) *kernel.Kernel {
	if k := t.bound.Load(); k != nil {
		return k
	}
	k := new(kernel.Kernel)
	switch spec := sizedSpec(t.spec, s.values); {
	case t.host != nil:
		*k = s.Host(s.values.Instr(t.host))
	case t.journal != nil:
		*k = journalKernel(spec, *t.journal)
	default:
		for _, r := range t.regions {
			op := spec.(*kernel.Op)
			op.Regions = append(op.Regions, s.lanes(op.Instr, r))
		}
		*k = kernels.Bind(s.Env, spec)
	}
	if t.isStatic {
		t.bound.Store(k)
	} else {
		s.sized.Footprint += kernelFootprint
	}
	return k
}

// sizedSpec returns a copy of a spec with numbers for sizes.
func sizedSpec(spec kernel.Spec, v symbolic.Values) kernel.Spec {
	switch spec := spec.(type) {
	case *kernel.Program:
		return sizedProgram(spec, v)
	case *kernel.Product:
		p := *spec
		p.Instr = v.Instr(p.Instr)
		p.Lhs, p.Rhs = sizedView(p.Lhs, v), sizedView(p.Rhs, v)
		p.Others = slices.Clone(p.Others)
		for i, view := range p.Others {
			p.Others[i] = sizedView(view, v)
		}
		p.Epilogue = sizedProgram(p.Epilogue, v)
		return &p
	case *kernel.Op:
		op := *spec
		if op.Instr = v.Instr(op.Instr); op.Gather != nil {
			op.Gather = v.Instr(op.Gather)
		}
		return &op
	}
	return nil
}

func sizedProgram(p *kernel.Program, v symbolic.Values) *kernel.Program {
	sized := &kernel.Program{Shape: v.OfAll(p.Shape), RowAxes: p.RowAxes, Nodes: slices.Clone(p.Nodes), Outputs: slices.Clone(p.Outputs)}
	for i := range sized.Nodes {
		n := &sized.Nodes[i]
		n.View = sizedView(n.View, v)
		n.Terms = slices.Clone(n.Terms)
		for k, term := range n.Terms {
			n.Terms[k] = kernel.Term{Limit: v.Of(term.Limit), Stride: v.Of(term.Stride), Wrap: term.Wrap}
		}
	}
	for i := range sized.Outputs {
		sized.Outputs[i].View = sizedView(sized.Outputs[i].View, v)
	}
	return sized
}

func sizedView(view kernel.View, v symbolic.Values) kernel.View {
	view.Offset = v.Of(view.Offset)
	view.Strides = v.OfAll(view.Strides)
	return view
}

// fingerprintOf returns a key that is equal for specs that bind alike. There is none if a region uses outer values.
func fingerprintOf(spec kernel.Spec) (key fingerprint.Key, ok bool) {
	switch spec := spec.(type) {
	case *kernel.Product:
		ok = appendInstr(&key, spec.Instr)
		for _, view := range append([]kernel.View{spec.Lhs, spec.Rhs}, spec.Others...) {
			appendView(&key, view)
		}
		appendProgram(&key, spec.Epilogue)
	case *kernel.Op:
		ok = appendInstr(&key, spec.Instr) && (spec.Gather == nil || appendInstr(&key, spec.Gather))
		key.Int(int(spec.TiedFactor))
		for i, arg := range spec.Instr.Args {
			if kernels.Ignores(spec.Instr, i) {
				key.Op(arg.Def.Op, arg.Def.Attrs)
			}
		}
	case *kernel.Program:
		key.Int(-1) // which is no op
		appendProgram(&key, spec)
		ok = true
	}
	return key, ok
}

func appendInstr(key *fingerprint.Key, in *ir.Instr) bool {
	key.Op(in.Op, in.Attrs)
	key.Int(len(in.Args))
	for _, arg := range in.Args {
		key.Type(arg.Type)
	}
	return key.Regions(in.Regions...)
}

func appendProgram(key *fingerprint.Key, p *kernel.Program) {
	key.Ints(p.Shape)
	key.Ints([]int{p.RowAxes, len(p.Nodes), len(p.Outputs)})
	for _, n := range p.Nodes {
		key.Ints([]int{int(n.Kind), int(n.DType), int(n.Bits >> 32), int(uint32(n.Bits))})
		key.Op(n.Op, n.Attrs)
		key.Ints(n.Args)
		appendView(key, n.View)
		for _, term := range n.Terms {
			key.Ints([]int{term.Limit, term.Stride, term.Wrap})
		}
	}
	for _, out := range p.Outputs {
		key.Int(out.Node)
		appendView(key, out.View)
	}
}

func appendView(key *fingerprint.Key, view kernel.View) {
	key.Int(view.Buffer)
	key.Int(view.Offset)
	key.Ints(view.Strides)
	key.Bool(view.Constant)
}
