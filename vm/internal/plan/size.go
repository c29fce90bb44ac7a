package plan

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/vm/internal/machine"
	"github.com/amber/amber/vm/internal/symbolic"
	"github.com/amber/amber/vm/internal/weights"
)

// Sized is a plan for one set of sizes. It can run once its Needs have been met.
type Sized struct {
	machine.Code
	Results []ir.Type
	// Arena is the size of the arena that it needs.
	Arena int
	Needs []weights.Need
	// Footprint estimates the memory that it takes itself.
	Footprint int
	// Steps describes each instruction, if that was asked for.
	Steps []*settings.Step
}

// kernelFootprint is about what a bound kernel takes.
const kernelFootprint = 2 << 10

// A sizing is the making of one Sized.
type sizing struct {
	Options
	plan    *Plan
	values  symbolic.Values
	sized   *Sized
	offsets []int64
	// buffers is the memory for every call's list.
	buffers []machine.Buffer
	windows []machine.Window
	// needs gives what each base after the externals must hold. It has no Blob for an unused constant.
	needs []weights.Need
}

// Size makes the plan ready for the sizes that values gives. Only Env, Host, Afford and Poll of the options matter.
func (p *Plan) Size(values symbolic.Values, options Options) *Sized {
	s := &sizing{Options: options, plan: p, values: values, sized: &Sized{Code: p.code}}
	sizes := make([]int, len(p.sizes))
	for i, size := range p.sizes {
		sizes[i] = values.Of(size)
	}
	// Binding takes time and memory too, so the hopeless is refused first.
	s.pack(sizes)
	for _, t := range p.results {
		s.sized.Results = append(s.sized.Results, values.Type(t))
		s.Afford(int64(values.Type(t).ByteLen()))
	}

	kernels := make([]*kernel.Kernel, len(p.templates))
	for i, t := range p.templates {
		s.Poll()
		kernels[i] = s.bind(t)
	}
	usesShared := false
	for _, c := range p.calls {
		if shared := kernels[c.kernel.index].Shared; shared > 0 {
			sizes[c.shared] = shared
			usesShared = true
		}
	}
	if usesShared {
		s.pack(sizes)
	}
	s.fillTables(kernels, sizes)
	if p.items != nil {
		s.describe()
	}
	return s.sized
}

func (s *sizing) pack(sizes []int) {
	offsets, arena := s.plan.layout.Pack(sizes)
	s.Afford(arena)
	s.offsets = offsets
	s.sized.Arena = int(arena)
}

func (s *sizing) fillTables(kernels []*kernel.Kernel, sizes []int) {
	p, code := s.plan, &s.sized.Code
	s.needs = make([]weights.Need, p.bases, p.bases+len(p.calls))
	s.windows = slices.Clone(p.windows)
	for i := range s.windows {
		terms := slices.Clone(s.windows[i].Terms)
		for k := range terms {
			terms[k].Limit = s.values.Of(terms[k].Limit)
			terms[k].Stride = s.values.Of(terms[k].Stride)
		}
		s.windows[i].Terms = terms
	}
	s.fillLiterals()
	count := 0
	for _, c := range p.calls {
		count += len(c.in) + len(c.out)
	}
	s.buffers = make([]machine.Buffer, 0, count)
	code.Calls = make([]machine.Call, len(p.calls))
	for i, c := range p.calls {
		code.Calls[i] = s.call(c, kernels[c.kernel.index], sizes)
	}
	code.Copies = make([]machine.Copy, len(p.copies))
	for i, c := range p.copies {
		code.Copies[i] = machine.Copy{To: s.buffer(c.to), From: s.buffer(c.from)}
	}

	code.Bases = make([][]byte, len(s.needs))
	for base, need := range s.needs {
		if need.Blob != nil || need.Form != nil {
			need.Into = &code.Bases[base]
			s.sized.Needs = append(s.sized.Needs, need)
		}
	}
	s.sized.Footprint += count*int(unsafe.Sizeof(machine.Buffer{})) + len(code.Calls)*int(unsafe.Sizeof(machine.Call{})) +
		len(code.Bases)*int(unsafe.Sizeof(code.Bases)+unsafe.Sizeof(weights.Need{}))
}

func (s *sizing) call(c call, k *kernel.Kernel, sizes []int) machine.Call {
	start := len(s.buffers)
	for i, in := range c.in {
		if form := slices.IndexFunc(k.Forms, func(f kernel.Form) bool { return f.Input == i }); form >= 0 {
			s.buffers = append(s.buffers, s.form(s.plan.constants[in.buffer], &k.Forms[form]))
		} else {
			s.buffers = append(s.buffers, s.buffer(in))
		}
	}
	for i, form := range k.Forms {
		if form.Input == kernel.NoInput {
			s.buffers = append(s.buffers, s.form(nil, &k.Forms[i]))
		}
	}
	inputs := len(s.buffers)
	for _, out := range c.out {
		s.buffers = append(s.buffers, s.buffer(out))
	}
	sized := machine.Call{Kernel: k, In: s.buffers[start:inputs], Out: s.buffers[inputs:]}
	if k.Shared > 0 {
		sized.Shared = s.buffer(place{base: machine.ArenaBase, buffer: c.shared, end: sizes[c.shared]})
	}
	return sized
}

// form gives a packed constant a base of its own.
func (s *sizing) form(source *ir.Blob, form *kernel.Form) machine.Buffer {
	s.needs = append(s.needs, weights.Need{Blob: source, Form: form})
	return machine.Buffer{Base: len(s.needs) - 1, End: form.Size}
}

// buffer gives a place its numbers. A constant is needed as it is stored only if some place is in it.
func (s *sizing) buffer(p place) machine.Buffer {
	offset := 0
	switch p.base {
	case machine.ArenaBase:
		offset = int(s.offsets[p.buffer])
	case machine.CellBase:
	default:
		s.needs[p.base].Blob = s.plan.constants[p.buffer]
	}
	b := machine.Buffer{Base: p.base, Start: offset + s.values.Of(p.start), End: offset + s.values.Of(p.end)}
	if p.window != 0 {
		b.Window = &s.windows[p.window-1]
	}
	return b
}
