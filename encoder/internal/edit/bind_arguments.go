package edit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// argument is the value that a parameter is bound to.
type argument struct {
	name string
	typ  ir.Type
	data *ir.Blob
}

func (b *binder) checkArgument(t *target) {
	what := fmt.Sprintf("argument %d of %q", t.index, t.f.Name)
	typ, data := b.fit(t, t.f.Body.Params[t.index].Type, what)
	if b.arguments[t.f] == nil {
		b.arguments[t.f] = make([]*argument, len(t.f.Body.Params))
	}
	b.arguments[t.f][t.index] = &argument{cmp.Or(ir.At(t.f.ParamNames, t.index), positional(t.index)), typ, data}
}

// bindArguments puts in f's place a function that calls it with the weights. Other callers of f see no change.
func (b *binder) bindArguments(f *ir.Func) {
	arguments := b.arguments[f]
	if arguments == nil {
		return
	}
	bound := *f
	bound.Donated = nil
	bound.ParamNames = nil
	bound.ParamDims = nil
	var open []ir.Type
	for i, a := range arguments {
		if a != nil {
			continue
		}
		if slices.Contains(f.Donated, i) {
			bound.Donated = append(bound.Donated, len(open))
		}
		open = append(open, f.Body.Params[i].Type)
		bound.ParamNames = append(bound.ParamNames, ir.At(f.ParamNames, i))
		bound.ParamDims = append(bound.ParamDims, ir.At(f.ParamDims, i))
	}
	builder := &ir.Builder{Module: b.module}
	bound.Body = builder.Region(open, func(params []*ir.Value) []*ir.Value {
		args := make([]*ir.Value, len(arguments))
		for i, a := range arguments {
			if a == nil {
				args[i], params = params[0], params[1:]
				continue
			}
			args[i] = builder.Weight(a.typ, a.data, a.name)
			b.elements[args[i].Def] = a.data
		}
		return builder.Call(f, args...)
	})
	b.module.Funcs[slices.Index(b.module.Funcs, f)] = &bound
	b.module.Funcs = append(b.module.Funcs, f)
	f.Public = false
	f.Donated = nil
}
