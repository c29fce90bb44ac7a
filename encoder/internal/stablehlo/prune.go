package stablehlo

import (
	"slices"

	"github.com/amber/amber/internal/ir"
)

// prune drops what lowering leaves unused: pure instructions, such as the
// constants that became attributes, and private functions that nothing calls.
func prune(m *ir.Module) {
	p := pruner{used: map[*ir.Value]bool{}, called: map[*ir.Func]bool{}}
	hasPublic := slices.ContainsFunc(m.Funcs, func(f *ir.Func) bool { return f.Public })
	for _, f := range m.Funcs {
		if f.Public || !hasPublic {
			p.call(f)
		}
	}
	for i := 0; i < len(p.queue); i++ {
		p.region(p.queue[i].Body)
	}
	m.Funcs = slices.DeleteFunc(m.Funcs, func(f *ir.Func) bool { return !p.called[f] })
}

type pruner struct {
	used   map[*ir.Value]bool
	called map[*ir.Func]bool
	queue  []*ir.Func
}

func (p *pruner) call(f *ir.Func) {
	if f != nil && !p.called[f] {
		p.called[f] = true
		p.queue = append(p.queue, f)
	}
}

func (p *pruner) use(values []*ir.Value) {
	for _, v := range values {
		p.used[v] = true
	}
}

func (p *pruner) region(r *ir.Region) {
	p.use(r.Results)
	for i, in := range slices.Backward(r.Body) {
		simple := in.Op.Info().Effect == ir.Pure && in.Callee() == nil && len(in.Regions) == 0
		if simple && !slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return p.used[v] }) {
			r.Body[i] = nil
			continue
		}
		p.use(in.Args)
		p.use(in.Sizes)
		p.call(in.Callee())
		for _, nested := range in.Regions {
			p.region(nested)
		}
	}
	r.Body = slices.DeleteFunc(r.Body, func(in *ir.Instr) bool { return in == nil })
}
