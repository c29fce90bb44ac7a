package diff

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/amber/amber/internal/format/entry"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/weight"
)

// side is one of the two modules.
type side struct {
	*ir.Module
	weights []*weight.Weight
	byInstr map[*ir.Instr]*weight.Weight
	byName  map[string]*weight.Weight
}

func newSide(m *ir.Module) side {
	s := side{m, weight.List(m), map[*ir.Instr]*weight.Weight{}, map[string]*weight.Weight{}}
	for _, w := range s.weights {
		for _, in := range w.Instrs {
			s.byInstr[in] = w
		}
		for _, name := range w.Names {
			s.byName[name] = w
		}
	}
	return s
}

// walk goes through the functions of two modules in step. Constants are compared where they are used.
type walk struct {
	a, b    side
	changes []Change
	// pairs lists the weights that stand in the same place, in the functions that are otherwise equal.
	pairs []pair

	values  map[*ir.Value]*ir.Value
	seen    map[[2]*ir.Func]bool
	pending [][2]*ir.Func
	atA     *ir.Instr // where the walk is
	atB     *ir.Instr
	edge    string // where it is in a function or region, if at no instruction
}

type pair struct{ a, b *weight.Weight }

func compareCode(a, b *ir.Module) *walk {
	w := &walk{a: newSide(a), b: newSide(b), changes: []Change{}, values: map[*ir.Value]*ir.Value{}, seen: map[[2]*ir.Func]bool{}}
	others := map[string]*ir.Func{}
	for _, f := range entry.Public(b) {
		others[f.Name] = f
	}
	for _, f := range entry.Public(a) {
		paired := len(w.pairs)
		if other := others[f.Name]; other != nil && !w.sameFunc(f, other) {
			w.changes = append(w.changes, Change{"function " + f.Name + ", first at", w.place(w.atA), w.place(w.atB)})
			w.pairs = w.pairs[:paired]
			clear(w.seen)
		}
	}
	return w
}

func (w *walk) place(in *ir.Instr) string {
	if in == nil {
		return w.edge
	}
	return in.Place()
}

func (w *walk) sameFunc(a, b *ir.Func) bool {
	for w.pending = [][2]*ir.Func{{a, b}}; len(w.pending) > 0; w.pending = w.pending[1:] {
		next := w.pending[0]
		if !w.seen[next] && !w.sameRegion(next[0].Body, next[1].Body) {
			return false
		}
		w.seen[next] = true
	}
	return true
}

func (w *walk) sameRegion(a, b *ir.Region) bool {
	w.atA, w.atB = nil, nil
	w.edge = "the parameters"
	if !w.define(a.Params, b.Params) {
		return false
	}
	w.edge = "the results"
	bodyA, bodyB := withoutLiterals(a.Body), withoutLiterals(b.Body)
	for i := range max(len(bodyA), len(bodyB)) {
		w.atA, w.atB = ir.At(bodyA, i), ir.At(bodyB, i)
		if w.atA == nil || w.atB == nil || !w.sameInstr(w.atA, w.atB) {
			return false
		}
	}
	w.atA, w.atB = nil, nil
	return slices.EqualFunc(a.Results, b.Results, w.sameValue)
}

func withoutLiterals(body []*ir.Instr) []*ir.Instr {
	return slices.DeleteFunc(slices.Clone(body), func(in *ir.Instr) bool { return in.Literal() != nil })
}

func (w *walk) sameInstr(a, b *ir.Instr) bool {
	return a.Op == b.Op &&
		slices.EqualFunc(ir.Fields(a.Attrs), ir.Fields(b.Attrs), w.sameField) &&
		slices.EqualFunc(a.Args, b.Args, w.sameValue) &&
		slices.EqualFunc(a.Sizes, b.Sizes, w.sameValue) &&
		w.define(a.Results, b.Results) &&
		slices.EqualFunc(a.Regions, b.Regions, w.sameRegion)
}

func (w *walk) sameField(a, b ir.Field) bool {
	switch p := a.Ptr.(type) {
	case **ir.Func:
		w.pending = append(w.pending, [2]*ir.Func{*p, *b.Ptr.(**ir.Func)})
		return true
	case **ir.Variable:
		return slices.Index(w.a.Variables, *p) == slices.Index(w.b.Variables, *b.Ptr.(**ir.Variable))
	case *[]ir.Type:
		return slices.EqualFunc(*p, *b.Ptr.(*[]ir.Type), ir.Type.Equal)
	}
	return a.IsZero() && b.IsZero() || reflect.DeepEqual(a.Ptr, b.Ptr)
}

func (w *walk) define(a, b []*ir.Value) bool {
	return slices.EqualFunc(a, b, func(a, b *ir.Value) bool {
		w.values[a] = b
		return a.Equal(b.Type)
	})
}

func isLiteral(v *ir.Value) bool { return v.Def != nil && v.Def.Literal() != nil }

func (w *walk) sameValue(a, b *ir.Value) bool {
	if !isLiteral(a) || !isLiteral(b) {
		return w.values[a] == b
	}
	weightA, weightB := w.a.byInstr[a.Def], w.b.byInstr[b.Def]
	switch {
	case !a.Equal(b.Type) || !a.IsStatic():
		return a.Equal(b.Type) && bytes.Equal(weight.Peek(a.Def.Literal()), weight.Peek(b.Def.Literal()))
	case weightA == nil && weightB == nil:
		return weight.Equal(a.Type, a.Def.Literal(), b.Def.Literal())
	case isNamed(weightA) && isNamed(weightB):
		if namesake := w.b.byName[weightA.Name()]; namesake != nil && namesake != weightB {
			return false // both have that weight, and use it in different places
		}
	}
	w.pairs = append(w.pairs, pair{w.a.weightAt(a), w.b.weightAt(b)})
	return true
}

func isNamed(w *weight.Weight) bool { return w != nil && !w.Numbered }

// weightAt makes up a weight for a small constant, which the other module names.
func (s side) weightAt(v *ir.Value) *weight.Weight {
	if s.byInstr[v.Def] == nil {
		s.byInstr[v.Def] = &weight.Weight{Names: []string{""}, Numbered: true, Type: v.Type, Data: v.Def.Literal()}
	}
	return s.byInstr[v.Def]
}
