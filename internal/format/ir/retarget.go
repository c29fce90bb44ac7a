package ir

import (
	"fmt"
	"slices"
)

// Expansion rebuilds an instruction from the ops of the version before its own,
// with the same results and traps. It returns false if it cannot.
type Expansion func(b *Builder, in *Instr) (results []*Value, ok bool)

// Expansions holds those ops that have one. Unlike a downgrade, an expansion
// loses something, such as speed, so it is used only when a target demands it.
var Expansions = map[Op]Expansion{}

// Retarget returns m, or a copy of it, that the target version can express. If there is none, the error is a *Need.
func Retarget(m *Module, target Version) (_ *Module, err error) {
	defer Catch(&err)
	if !slices.Contains(Versions, target) {
		return nil, fmt.Errorf("expected a target among %v, found %s", Versions, target)
	}
	for _, v := range slices.Backward(Versions) {
		if v >= target && Exceeds(m, v) != nil {
			m = expand(m, v)
		}
	}
	if need := Exceeds(m, target); need != nil {
		return nil, need
	}
	return m, nil
}

// expander copies a module, expanding the instructions that its version lacks.
type expander struct {
	*Builder
	version Version
	funcs   map[*Func]*Func
	values  map[*Value]*Value
}

func expand(m *Module, v Version) *Module {
	clone := *m
	clone.Funcs = nil
	e := &expander{&Builder{Module: &clone}, v, map[*Func]*Func{}, map[*Value]*Value{}}
	for _, f := range m.Funcs {
		copied := *f
		copied.Body = NewRegion(Types(f.Body.Params)...)
		e.funcs[f], clone.Funcs = &copied, append(clone.Funcs, &copied)
	}
	for _, f := range m.Funcs {
		e.copyRegion(e.funcs[f].Body, f.Body)
	}
	return &clone
}

func (e *expander) copyRegion(to, from *Region) *Region {
	return e.Fill(to, func(params []*Value) []*Value {
		e.replace(from.Params, params)
		for _, in := range from.Body {
			e.replace(in.Results, e.instruction(in))
		}
		return e.replaced(from.Results)
	})
}

func (e *expander) instruction(original *Instr) []*Value {
	in := &Instr{Op: original.Op, Attrs: original.Attrs, Args: e.replaced(original.Args), Sizes: e.replaced(original.Sizes), Loc: original.Loc, Weight: original.Weight}
	in.SetResults(Types(original.Results))
	for _, r := range original.Regions {
		in.Regions = append(in.Regions, e.copyRegion(NewRegion(Types(r.Params)...), r))
	}
	switch a := in.Attrs.(type) {
	case *Call:
		in.Attrs = &Call{e.funcs[a.Callee]}
	case *Composite:
		composite := *a
		composite.Callee, in.Attrs = e.funcs[a.Callee], &composite
	}
	if expansion := Expansions[in.Op]; expansion != nil && in.exceeds(e.version) != nil {
		e.Loc = in.Loc
		if results, ok := expansion(e.Builder, in); ok {
			return results
		}
	}
	e.region.Body = append(e.region.Body, in)
	return in.Results
}

func (e *expander) replace(old, replacements []*Value) {
	for i, v := range old {
		e.values[v] = replacements[i]
	}
}

func (e *expander) replaced(values []*Value) []*Value {
	replacements := make([]*Value, len(values))
	for i, v := range values {
		replacements[i] = e.values[v]
	}
	return replacements
}
