package ir

import (
	"errors"
	"fmt"
	"slices"
)

// Verify checks everything that the planner and the kernels rely on: scopes,
// limits, and each instruction's rule. It reads no constant.
func Verify(m *Module) error {
	v := verifier{members: map[any]bool{}, visible: map[*Value]bool{}}
	if err := v.declarations(m); err != nil {
		return err
	}
	for i, f := range m.Funcs {
		if err := v.function(f); err != nil {
			return fmt.Errorf("function %d %q: %w", i, f.Name, err)
		}
	}
	return nil
}

// VerifyPrepared is Verify for a region that the VM has made, with symbolic sizes and private ops.
func VerifyPrepared(m *Module, algebra Algebra, r *Region) (err error) {
	v := verifier{algebra: algebra, members: map[any]bool{}, visible: map[*Value]bool{}}
	if err := v.declarations(m); err != nil {
		return err
	}
	defer Catch(&err)
	v.region(r, -MaxNesting) // inlining deepens a region
	return nil
}

type verifier struct {
	algebra Algebra
	members map[any]bool // the module's functions and variables
	visible map[*Value]bool
	count   int // instructions seen in the current function
}

func (v *verifier) declarations(m *Module) (err error) {
	defer Catch(&err)
	public := map[string]bool{}
	for _, f := range m.Funcs {
		need(f.Body != nil, "function %q has no body", f.Name)
		if f.Public {
			need(!public[f.Name], "two public functions are named %q", f.Name)
			public[f.Name] = true
		}
		for _, t := range slices.Concat(Types(f.Body.Params), f.Results) {
			check{}.checkType(t)
		}
		v.members[f] = true
	}
	for _, variable := range m.Variables {
		t := variable.Type
		check{}.checkType(t)
		need(t.IsStatic(), "variable %q: expected a static shape, found %s", variable.Name, t)
		if initial := variable.Initial; initial != nil {
			need(initial.Len() == t.ByteLen() || initial.Len() == t.DType.Size(),
				"variable %q: expected %d bytes for %s, found %d", variable.Name, t.ByteLen(), t, initial.Len())
		}
		v.members[variable] = true
	}
	attached := map[string]bool{}
	for _, a := range m.Attachments {
		need(!attached[a.Name], "two attachments are named %q", a.Name)
		attached[a.Name] = true
	}
	return nil
}

func (v *verifier) function(f *Func) (err error) {
	defer Catch(&err)
	params := len(f.Body.Params)
	need(len(f.ParamNames) == 0 || len(f.ParamNames) == params, "%d names for %d parameters", len(f.ParamNames), params)
	need(len(f.ResultNames) == 0 || len(f.ResultNames) == len(f.Results), "%d names for %d results", len(f.ResultNames), len(f.Results))
	checkDims("parameter", f.ParamDims, Types(f.Body.Params))
	checkDims("result", f.ResultDims, f.Results)
	for _, i := range f.Donated {
		need(0 <= i && i < params, "parameter %d of %d is donated", i, params)
	}
	v.count = 0
	v.region(f.Body, 0)
	check{}.needTypes("results", Types(f.Body.Results), f.Results)
	return nil
}

func checkDims(what string, lists [][]Dim, types []Type) {
	need(len(lists) == 0 || len(lists) == len(types), "%d lists of sizes for %d %ss", len(lists), len(types), what)
	for i, dims := range lists {
		need(len(dims) == 0 || len(dims) == types[i].Rank(), "%s %d: %d sizes are described for %s", what, i, len(dims), types[i])
		for _, d := range dims {
			need(d.Min >= 0 && (d.Max == 0 || d.Max >= d.Min), "%s %d: a size is bounded by %d and %d", what, i, d.Min, d.Max)
		}
	}
}

func (v *verifier) region(r *Region, depth int) {
	need(depth <= MaxNesting, "regions are nested beyond the limit of %d", MaxNesting)
	v.define(r.Params)
	for _, in := range r.Body {
		v.instruction(in, depth)
	}
	v.use(r.Results)
	for _, p := range r.Params {
		delete(v.visible, p)
	}
	for _, in := range r.Body {
		for _, result := range in.Results {
			delete(v.visible, result)
		}
	}
}

func (v *verifier) instruction(in *Instr, depth int) {
	number := v.count
	v.count++
	v.use(in.Args)
	v.use(in.Sizes)
	for _, r := range in.Regions {
		v.region(r, depth+1)
	}
	types, err := InferWith(v.algebra, in)
	if e, failed := errors.AsType[*Error](err); failed {
		panic(&Error{in.Loc, fmt.Sprintf("instruction %d: %s", number, e.Message)})
	}
	if !slices.EqualFunc(Types(in.Results), types, check{in, v.algebra}.compatible) {
		failf("instruction %d: %s: expected results of types %v, found %v", number, in.Op, types, Types(in.Results))
	}
	if w := in.Weight; w != nil {
		need(len(w.Names) > 0 && !slices.Contains(w.Names, ""), "instruction %d is a weight without a name", number)
		need(in.Literal() != nil && in.Results[0].IsStatic(), "instruction %d is the weight %q, but no constant of static shape", number, w.Names[0])
	}
	if callee := in.Callee(); callee != nil {
		need(v.members[callee], "instruction %d calls %q, which is not in the module", number, callee.Name)
	}
	if access, ok := in.Attrs.(*Access); ok {
		need(v.members[access.Variable], "instruction %d uses variable %q, which is not in the module", number, access.Variable.Name)
	}
	v.define(in.Results)
}

func (v *verifier) define(values []*Value) {
	for _, value := range values {
		check{algebra: v.algebra}.checkType(value.Type)
		if v.visible[value] {
			failf("instruction %d defines a value again", v.count-1)
		}
		v.visible[value] = true
	}
}

func (v *verifier) use(values []*Value) {
	for _, value := range values {
		if !v.visible[value] {
			failf("instruction %d uses a value that is not in scope", v.count-1)
		}
	}
}
