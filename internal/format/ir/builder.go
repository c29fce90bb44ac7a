package ir

import (
	"fmt"
	"slices"

	"github.com/amber/amber/tensor"
)

// Builder appends checked instructions to a region. So that lowerings read like
// formulas, its methods return no error: they panic with an *Error, which the
// importer turns back into a value with Catch.
type Builder struct {
	Module *Module
	// Loc is given to each instruction and error.
	Loc    *Loc
	region *Region
}

// NewBuilder returns a builder with an empty module.
func NewBuilder() *Builder { return &Builder{Module: &Module{}} }

// Failf abandons the build with a message at the current location.
func (b *Builder) Failf(format string, args ...any) {
	panic(&Error{b.Loc, fmt.Sprintf(format, args...)})
}

// Body builds a region's instructions from its parameters, and returns its results.
type Body func(params []*Value) []*Value

// Fill runs body with the builder appending to r.
func (b *Builder) Fill(r *Region, body Body) *Region {
	outer := b.region
	defer func() { b.region = outer }()
	b.region = r
	r.Results = body(r.Params)
	return r
}

// Region builds a region, which may use the values in scope.
func (b *Builder) Region(params []Type, body Body) *Region {
	return b.Fill(NewRegion(params...), body)
}

// Func adds a private function to the module. Its body must not use outer values.
func (b *Builder) Func(name string, params []Type, body Body) *Func {
	f := &Func{Name: name, Loc: b.Loc}
	b.Module.Funcs = append(b.Module.Funcs, f)
	f.Body = b.Region(params, body)
	f.Results = Types(f.Body.Results)
	return f
}

// Add infers an instruction's results, appends it, and returns them.
func (b *Builder) Add(in *Instr) []*Value {
	if in.Loc == nil {
		in.Loc = b.Loc
	}
	types, err := Infer(in)
	if err != nil {
		panic(err)
	}
	in.SetResults(types)
	b.region.Body = append(b.region.Body, in)
	return slices.Clone(in.Results)
}

// Emit appends an op that has one result, no regions and no dynamic sizes.
func (b *Builder) Emit(op Op, attrs any, args ...*Value) *Value {
	return b.Add(&Instr{Op: op, Attrs: attrs, Args: args})[0]
}

// Op appends an op that has one result and no attributes, as most pointwise ops do.
func (b *Builder) Op(op Op, args ...*Value) *Value { return b.Emit(op, nil, args...) }

// Refine records what else is known about the sizes of v, which the current
// region has just defined. They are checked when the program runs.
func (b *Builder) Refine(v *Value, t Type) *Value {
	if !v.Compatible(t) {
		b.Failf("expected a result of type %s, found %s", v.Type, t)
	}
	refined := v.Refined(t)
	if refined.Equal(v.Type) {
		return v
	}
	if body := b.region.Body; len(body) == 0 || v.Def != body[len(body)-1] {
		v = b.Emit(OpTranspose, &Transpose{Axes(v.Rank())}, v) // others may see v, so refine a copy
	}
	v.Type = refined
	return v
}

// Call appends a call.
func (b *Builder) Call(callee *Func, args ...*Value) []*Value {
	return b.Add(&Instr{Op: OpCall, Attrs: &Call{callee}, Args: args})
}

// Composite appends version 1 of a named composite, whose decomposition body builds from args alone.
func (b *Builder) Composite(name, attributes string, args []*Value, body Body) []*Value {
	callee := b.Func(name, Types(args), body)
	return b.Add(&Instr{Op: OpComposite, Attrs: &Composite{name, 1, attributes, callee}, Args: args})
}

// While appends a loop whose state has the types of initial.
func (b *Builder) While(initial []*Value, condition func(state []*Value) *Value, body Body) []*Value {
	test := b.Region(Types(initial), func(state []*Value) []*Value { return []*Value{condition(state)} })
	return b.Add(&Instr{Op: OpWhile, Args: initial, Regions: []*Region{test, b.Region(Types(initial), body)}})
}

// If appends a two-way case.
func (b *Builder) If(condition *Value, then, otherwise Body) []*Value {
	branches := []*Region{b.Region(nil, otherwise), b.Region(nil, then)}
	return b.Add(&Instr{Op: OpCase, Args: []*Value{condition}, Regions: branches})
}

// Assert appends a check of a scalar condition.
func (b *Builder) Assert(condition *Value, message string, values ...*Value) {
	b.Add(&Instr{Op: OpAssert, Attrs: &Assert{message}, Args: append([]*Value{condition}, values...)})
}

// Combiner builds the region that applies a binary op to two scalars.
func (b *Builder) Combiner(op Op, dtype tensor.DType) *Region {
	return b.Region([]Type{{DType: dtype}, {DType: dtype}}, func(p []*Value) []*Value {
		return []*Value{b.Op(op, p...)}
	})
}
