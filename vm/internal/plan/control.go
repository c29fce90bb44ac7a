package plan

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/vm/internal/fuse"
	"github.com/amber/amber/vm/internal/memory"
)

func (l *lowering) control(it *item, s *fuse.Step) {
	if s.Instr.Op == ir.OpWhile {
		l.while(s.Instr, it.reads, it.writes, s.Regions[0], s.Regions[1])
	} else {
		l.branch(s.Instr, l.inCell(s.Instr, it.reads[0]), it.writes, s.Regions)
	}
}

func (l *lowering) jump(source *ir.Instr) *item { return l.add(&item{op: cell.Jump, source: source}) }

// jumpIf adds a jump that is taken if a boolean or an i32 is that number.
func (l *lowering) jumpIf(source *ir.Instr, on ref, number int) *item {
	return l.add(&item{op: cell.JumpIf, source: source, reads: []ref{l.inCell(source, on)}, number: number})
}

// land makes the jumps go to the next item.
func (l *lowering) land(jumps ...*item) {
	for _, jump := range jumps {
		jump.target = len(l.items)
	}
}

// open starts a scope within the current one, which close ends.
func (l *lowering) open() *memory.Scope {
	l.scope = &memory.Scope{Parent: l.scope, Start: len(l.items), Loops: l.scope.Loops}
	return l.scope
}

func (l *lowering) close() {
	l.scope.End = len(l.items)
	l.scope = l.scope.Parent
}

func (l *lowering) while(in *ir.Instr, initial, state []ref, condition, body *fuse.Schedule) {
	for i := range state {
		l.copy(in, state[i], initial[i])
		l.refs[condition.Params[i]], l.refs[body.Params[i]] = state[i], state[i]
	}
	loop := l.open()
	loop.Loops++
	exit := l.jumpIf(in, l.schedule(condition, nil)[0], 0)
	loop.Exit = len(l.items)
	next := l.schedule(body, state)
	l.updateInPlace(l.items[loop.Exit:], state, next)
	steps := l.takeSteps(l.items[loop.Exit:], state, next)
	// All the new state is read before any is written, since one part may be another's old value.
	for i := range next {
		if next[i] != state[i] {
			next[i] = l.copied(in, in.Results[i].Type, next[i])
		}
	}
	for i := range next {
		if next[i] != state[i] {
			l.copy(in, state[i], next[i])
		}
	}
	for _, step := range steps {
		l.add(step)
	}
	back := l.jump(in)
	back.target, back.repeats = loop.Start, loop
	l.close()
	l.land(exit)
}

// branch lays out the last branch first, as it is the one that an index out of range takes.
func (l *lowering) branch(in *ir.Instr, index ref, results []ref, branches []*fuse.Schedule) {
	last := len(branches) - 1
	entries := make([]*item, last)
	for i := range entries {
		entries[i] = l.jumpIf(in, index, i)
	}
	scopes := make([]*memory.Scope, len(branches))
	var exits []*item
	for i := range branches {
		scopes[i] = l.open()
		scopes[i].Branches = scopes
		branch := branches[last]
		if i > 0 {
			branch = branches[i-1]
			l.land(entries[i-1])
		}
		for k, result := range l.schedule(branch, nil) {
			l.copy(in, results[k], result)
		}
		if i < last {
			exits = append(exits, l.jump(in))
		}
		l.close()
	}
	l.land(exits...)
}

// whole lowers an instruction that is not fused.
func (l *lowering) whole(it *item, spec kernel.Spec) {
	switch in := it.source; {
	case in.Op == ir.OpAssert, in.Op == ir.OpRequire && l.isCell(it.reads[0]) && l.lanes(it.reads[0]) == 1:
		// Only a failure reaches the host, so a check in a scalar loop costs one jump.
		holds := l.jumpIf(in, it.reads[0], 1)
		l.call(it, &template{host: in})
		l.land(holds)
	case in.Op == ir.OpStore:
		l.copy(in, l.variables[in.Attrs.(*ir.Access).Variable], it.reads[0])
		l.track(in)
	case in.Op == ir.OpRequire, in.Op.Info().Effect == ir.Ordered:
		l.call(it, &template{host: in})
	default:
		l.call(it, l.template(spec))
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
		l.call(&item{source: in}, &template{host: in})
	}
}
