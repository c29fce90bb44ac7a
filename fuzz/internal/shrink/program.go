package shrink

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/fuzz/internal/generate"
	"github.com/amber/amber/internal/format/asm"
	"github.com/amber/amber/internal/format/ir"
)

// maxInput bounds the elements of an input that takes the place of an instruction.
const maxInput = 1 << 20

// Program shrinks the assembly of a program, through valid programs only, until the context ends.
func Program(ctx context.Context, text []byte, fails func([]byte) bool) []byte {
	// What fails may be unused code, which a plain run still runs. Then that goes piece by piece.
	maySweep := false
	if listing, err := asm.Parse("", text); err == nil && len(listing.Funcs) > 0 {
		forgetNames(listing.Funcs[0])
		sweep(listing.Module)
		maySweep = fails([]byte(asm.String(listing.Module)))
	}
	for progress := true; progress; {
		progress = false
		for number := 0; ctx.Err() == nil; {
			listing, err := asm.Parse("", text)
			if err != nil || len(listing.Funcs) == 0 || !listing.Funcs[0].Public {
				return text
			}
			m := listing.Module
			forgetNames(m.Funcs[0])
			all, before := edits(m), weight(m)
			if number >= len(all) {
				break
			}
			all[number]()
			if maySweep {
				sweep(m)
			}
			if weight(m) < before && ir.Verify(m) == nil {
				if smaller := []byte(asm.String(m)); fails(smaller) {
					text, progress = smaller, true
					continue
				}
			}
			number++
		}
	}
	return text
}

// forgetNames drops the lists that would have to follow each change to a function's parameters and results.
func forgetNames(f *ir.Func) {
	f.ParamNames, f.ResultNames = nil, nil
	f.ParamDims, f.ResultDims = nil, nil
	f.Donated = nil
}

// weight falls with every edit that is kept, so that shrinking ends.
func weight(m *ir.Module) (total int) {
	for _, f := range m.Funcs {
		total += len(f.Results)
		for in := range f.Body.All() {
			total += 1 + 100*len(in.Args) + 100*len(in.Sizes)
		}
	}
	return total
}

// edits lists the changes to try, boldest first. After one, the others are stale.
func edits(m *ir.Module) (list []func()) {
	main := m.Funcs[0]
	returning := func(results ...*ir.Value) func() {
		return func() { main.Body.Results, main.Results = results, ir.Types(results) }
	}
	list = append(list, returning())
	for i, v := range main.Body.Results {
		list = append(list, returning(v), returning(slices.Delete(slices.Clone(main.Body.Results), i, i+1)...))
	}
	for _, in := range main.Body.Body {
		list = append(list, returning(in.Results...))
	}
	used := map[*ir.Instr]bool{}
	for _, f := range m.Funcs {
		for v := range (&ir.Instr{Regions: []*ir.Region{f.Body}}).Uses() {
			used[v.Def] = true
		}
	}
	var visit func(f *ir.Func, r *ir.Region)
	visit = func(f *ir.Func, r *ir.Region) {
		for i, in := range slices.Backward(r.Body) {
			if isKeeping(in) || in.Op == ir.OpConstant && in.Results[0].Rank() == 0 { // such as the identity of a reduction
				continue
			}
			replace := func(body []*ir.Instr, results []*ir.Value) {
				r.Body = slices.Concat(r.Body[:i], body, r.Body[i+1:])
				substitute(f.Body, in.Results, results)
			}
			if !used[in] && in.Op.Info().Effect == ir.Pure {
				list = append(list, func() { r.Body = slices.Delete(r.Body, i, i+1) })
			}
			if r == main.Body && !slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return !v.IsStatic() || v.Len() > maxInput }) {
				list = append(list, func() { replace(nil, newInputs(m, ir.Types(in.Results))) })
			}
			for k := range len(in.Args) - len(in.Results) + 1 {
				list = append(list, func() { replace(nil, in.Args[k:][:len(in.Results)]) })
			}
			for _, nested := range in.Regions {
				if len(nested.Params) <= len(in.Args) && len(nested.Results) == len(in.Results) {
					list = append(list, func() {
						substitute(nested, nested.Params, in.Args)
						replace(nested.Body, nested.Results)
					})
				}
				visit(f, nested)
			}
		}
		for i, result := range r.Results {
			if r != main.Body && len(r.Params) == len(r.Results) && r.Params[i].Equal(result.Type) && i > 0 { // a loop's counter comes first
				list = append(list, func() { r.Results[i] = r.Params[i] })
			}
		}
	}
	for _, f := range m.Funcs {
		visit(f, f.Body)
	}
	return list
}

// isKeeping reports whether in keeps a check alive, or counts a loop's trips. Without it, a correct runner would fail too.
func isKeeping(in *ir.Instr) bool {
	if call, ok := in.Attrs.(*ir.CustomCall); ok && call.Name == generate.Keep && len(in.Args) > 0 {
		checked := in.Args[0].Def
		return checked != nil && checked.Op.Info().Effect == ir.MayTrap
	}
	return in.Op == ir.OpAdd && in.Args[0].Def == nil && in.Args[0].Index == 0 && in.Args[0].Rank() == 0
}

func newInputs(m *ir.Module, types []ir.Type) []*ir.Value {
	main := m.Funcs[0]
	for _, t := range types {
		for i := range m.Samples {
			m.Samples[i].Inputs = append(m.Samples[i].Inputs, generate.Tensor(rand.New(rand.NewPCG(1, uint64(len(main.Body.Params)))), t, false))
		}
		main.Body.Params = append(main.Body.Params, &ir.Value{Type: t, Index: len(main.Body.Params)})
	}
	return main.Body.Params[len(main.Body.Params)-len(types):]
}

func substitute(r *ir.Region, old, replacements []*ir.Value) {
	within := func(values []*ir.Value) {
		for i, v := range values {
			if k := slices.Index(old, v); k >= 0 {
				values[i] = replacements[k]
			}
		}
	}
	within(r.Results)
	for _, in := range r.Body {
		within(in.Args)
		within(in.Sizes)
		for _, nested := range in.Regions {
			substitute(nested, old, replacements)
		}
	}
}

// sweep removes the instructions, inputs, functions and variables that nothing uses.
func sweep(m *ir.Module) {
	used, effects := map[any]bool{}, ir.Effects{}
	var visit func(r *ir.Region)
	visit = func(r *ir.Region) {
		for _, v := range r.Results {
			used[v] = true
		}
		for i, in := range slices.Backward(r.Body) {
			if effects.Of(in) != ir.Ordered && !slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return used[v] }) {
				r.Body = slices.Delete(r.Body, i, i+1)
				continue
			}
			for _, v := range slices.Concat(in.Args, in.Sizes) {
				used[v] = true
			}
			for _, nested := range in.Regions {
				visit(nested)
			}
			if access, ok := in.Attrs.(*ir.Access); ok {
				used[access.Variable] = true
			}
		}
	}
	for _, f := range m.Funcs {
		visit(f.Body)
	}
	m.Funcs = m.Live()
	m.Variables = slices.DeleteFunc(m.Variables, func(v *ir.Variable) bool { return !used[v] })
	main := m.Funcs[0]
	var kept []int
	for i, p := range main.Body.Params {
		if used[p] {
			kept = append(kept, i)
		}
	}
	for i, sample := range m.Samples {
		if len(sample.Inputs) == len(main.Body.Params) {
			m.Samples[i].Inputs = ir.Pick(sample.Inputs, kept)
		}
	}
	main.Body.Params = ir.Pick(main.Body.Params, kept)
}
