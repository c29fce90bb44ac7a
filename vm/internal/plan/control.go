package plan

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/vm/internal/fuse"
	"github.com/amber/amber/vm/internal/machine"
)

func (l *lowering) control(it *item, s *fuse.Step) {
	if s.Instr.Op == ir.OpWhile {
		l.while(s.Instr, it.reads, it.writes, s.Regions[0], s.Regions[1])
	} else {
		l.branch(s.Instr, l.cells(s.Instr, it.reads)[0], it.writes, s.Regions)
	}
}

func (l *lowering) jump(op machine.Opcode, source *ir.Instr, on ...ref) *item {
	return l.add(&item{op: op, source: source, reads: l.cells(source, on)})
}

// land makes the jumps go to the next item.
func (l *lowering) land(jumps ...*item) {
	for _, jump := range jumps {
		jump.target = len(l.items)
	}
}

func (l *lowering) while(in *ir.Instr, initial, state []ref, condition, body *fuse.Schedule) {
	for i := range state {
		l.copy(in, state[i], initial[i])
		l.refs[condition.Params[i]], l.refs[body.Params[i]] = state[i], state[i]
	}
	l.loops++
	top := len(l.items)
	exit := l.jump(machine.OpJumpUnless, in, l.schedule(condition)...)
	next := l.schedule(body)
	// All the new state is read before any is written, since one part may be another's old value.
	for i := range next {
		next[i] = l.copied(in, in.Results[i].Type, next[i])
	}
	for i := range next {
		l.copy(in, state[i], next[i])
	}
	l.jump(machine.OpJump, in).target = top
	l.loops--
	l.land(exit)
}

// branch lays out the last branch first, as it is the one that an index out of range takes.
func (l *lowering) branch(in *ir.Instr, index ref, results []ref, branches []*fuse.Schedule) {
	last := len(branches) - 1
	entries := make([]*item, last)
	for i := range entries {
		entries[i] = l.jump(machine.OpJumpIfCase, in, index)
		entries[i].number = i
	}
	lower := func(branch *fuse.Schedule) {
		for i, result := range l.schedule(branch) {
			l.copy(in, results[i], result)
		}
	}
	lower(branches[last])
	var exits []*item
	for i, entry := range entries {
		exits = append(exits, l.jump(machine.OpJump, in))
		l.land(entry)
		lower(branches[i])
	}
	l.land(exits...)
}

// whole lowers an instruction that is not fused.
func (l *lowering) whole(it *item, gather *ir.Instr) {
	switch in := it.source; {
	case in.Op == ir.OpAssert, in.Op == ir.OpRequire && l.isCell(it.reads[0]):
		// Only a failure reaches the host, so a check in a scalar loop costs one jump.
		holds := l.jump(machine.OpJumpIfCase, in, it.reads[0])
		holds.number = 1
		l.call(it, nil, l.Host(in))
		l.land(holds)
	case in.Op == ir.OpStore:
		l.copy(in, l.variables[in.Attrs.(*ir.Access).Variable], it.reads[0])
		l.track(in)
	case in.Op == ir.OpRequire, in.Op.Info().Effect == ir.Ordered:
		l.call(it, nil, l.Host(in))
	default:
		spec := l.operation(in)
		spec.Gather = gather
		l.call(it, spec, l.bind(spec))
	}
}

func (l *lowering) load(in *ir.Instr) {
	l.track(in)
	variable, result := in.Attrs.(*ir.Access).Variable, in.Results[0]
	l.refs[result] = l.variables[variable]
	if l.stored[variable] || fuse.IsCell(result.Type) {
		l.refs[result] = l.copied(in, result.Type, l.variables[variable])
	}
}

// track tells the host about each access to a variable that may be without a value.
func (l *lowering) track(in *ir.Instr) {
	if in.Attrs.(*ir.Access).Variable.Initial == nil {
		l.call(&item{source: in}, nil, l.Host(in))
	}
}
