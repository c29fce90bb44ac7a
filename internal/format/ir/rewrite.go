package ir

import "slices"

// Replacer may append other instructions in place of one, and return their results. It gets the
// original, and a copy whose operands, regions and callee are those of the new module.
// If it returns false, it must have appended nothing, and the copy is kept.
type Replacer func(b *Builder, original, copied *Instr) (results []*Value, replaced bool)

// Clone returns a copy of m whose functions, variables and instructions may be changed.
// Attributes, blobs, locations and lists of names are shared, so they are replaced and not changed.
func Clone(m *Module) *Module {
	return Rewrite(m, func(*Builder, *Instr, *Instr) ([]*Value, bool) { return nil, false })
}

// Rewrite is Clone with each instruction passed through replace. Like a Builder, it may panic with an *Error.
func Rewrite(m *Module, replace Replacer) *Module {
	clone := *m
	clone.Funcs = make([]*Func, len(m.Funcs))
	clone.Variables = make([]*Variable, len(m.Variables))
	r := &rewriter{
		Builder: &Builder{Module: &clone}, replace: replace,
		funcs: map[*Func]*Func{}, variables: map[*Variable]*Access{}, values: map[*Value]*Value{},
	}
	for i, v := range m.Variables {
		copied := *v
		clone.Variables[i] = &copied
		r.variables[v] = &Access{&copied}
	}
	for i, f := range m.Funcs {
		copied := *f
		copied.Body = NewRegion(Types(f.Body.Params)...)
		clone.Funcs[i] = &copied
		r.funcs[f] = &copied
	}
	for _, f := range m.Funcs {
		r.copyRegion(r.funcs[f].Body, f.Body)
	}
	return &clone
}

type rewriter struct {
	*Builder
	replace   Replacer
	funcs     map[*Func]*Func
	variables map[*Variable]*Access
	values    map[*Value]*Value
}

func (r *rewriter) copyRegion(to, from *Region) *Region {
	return r.Fill(to, func(params []*Value) []*Value {
		r.define(from.Params, params)
		for _, in := range from.Body {
			r.define(in.Results, r.instruction(in))
		}
		return r.lookUp(from.Results)
	})
}

func (r *rewriter) instruction(original *Instr) []*Value {
	in := *original
	in.Args = r.lookUp(original.Args)
	in.Sizes = r.lookUp(original.Sizes)
	in.SetResults(Types(original.Results))
	in.Regions = slices.Clone(original.Regions)
	for i, region := range original.Regions {
		in.Regions[i] = r.copyRegion(NewRegion(Types(region.Params)...), region)
	}
	switch a := in.Attrs.(type) {
	case *Call:
		in.Attrs = &Call{r.funcs[a.Callee]}
	case *Composite:
		composite := *a
		composite.Callee = r.funcs[a.Callee]
		in.Attrs = &composite
	case *Access:
		in.Attrs = r.variables[a.Variable]
	}
	r.Loc = in.Loc
	if results, replaced := r.replace(r.Builder, original, &in); replaced {
		return results
	}
	r.region.Body = append(r.region.Body, &in)
	return in.Results
}

func (r *rewriter) define(originals, copies []*Value) {
	for i, v := range originals {
		r.values[v] = copies[i]
	}
}

func (r *rewriter) lookUp(originals []*Value) []*Value {
	copies := make([]*Value, len(originals))
	for i, v := range originals {
		copies[i] = r.values[v]
	}
	return copies
}
