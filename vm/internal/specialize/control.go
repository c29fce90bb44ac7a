package specialize

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
)

// while keeps only the state that changes. The rest is used directly, so that weights stay constants.
func (s *specializer) while(values scope, in *ir.Instr, initial []*ir.Value) []*ir.Value {
	condition, body := in.Regions[0], in.Regions[1]
	if trips, ok := s.fewTrips(in, initial); ok {
		for range trips {
			initial = s.inline(values, body, initial)
		}
		return initial
	}
	var changing []int
	for i, result := range body.Results {
		if !initial[i].Compatible(body.Params[i].Type) {
			stop(in, errNotStatic)
		}
		if origin(result) != body.Params[i] {
			changing = append(changing, i)
		}
	}
	whole := func(changed []*ir.Value) []*ir.Value {
		state := slices.Clone(initial)
		for k, i := range changing {
			state[i] = changed[k]
		}
		return state
	}
	args := ir.Pick(initial, changing)
	test := s.region(ir.Types(args), false, func(state []*ir.Value) []*ir.Value {
		return s.inline(values, condition, whole(state))
	})
	step := s.region(ir.Types(args), false, func(state []*ir.Value) []*ir.Value {
		return ir.Pick(s.inline(values, body, whole(state)), changing)
	})
	return whole(s.Add(&ir.Instr{Op: ir.OpWhile, Args: args, Regions: []*ir.Region{test, step}, Loc: in.Loc}))
}

// origin looks through a call that returns one of its arguments.
func origin(v *ir.Value) *ir.Value {
	if v.Def != nil && v.Def.Callee() != nil {
		if returned := v.Def.Callee().Body.Results[v.Index]; returned.Def == nil {
			return v.Def.Args[returned.Index]
		}
	}
	return v
}

func (s *specializer) branch(values scope, in *ir.Instr, index *ir.Value) []*ir.Value {
	if n, known := s.integer(index); known {
		return s.inline(values, in.Regions[Branch(n, len(in.Regions))], nil)
	}
	copied := &ir.Instr{Op: ir.OpCase, Args: []*ir.Value{index}, Loc: in.Loc}
	for _, r := range in.Regions {
		copied.Regions = append(copied.Regions, s.region(nil, false, func([]*ir.Value) []*ir.Value {
			return s.inline(values, r, nil)
		}))
	}
	if types, err := ir.Infer(copied); err != nil || slices.ContainsFunc(types, func(t ir.Type) bool { return !t.IsStatic() }) {
		stop(in, errNotStatic)
	}
	return s.Add(copied)
}

// Branch returns which of so many branches a case index selects.
func Branch(index int64, branches int) int {
	return int(min(uint64(index), uint64(branches-1)))
}

func isPointwise(r *ir.Region) bool {
	return !slices.ContainsFunc(r.Body, func(in *ir.Instr) bool {
		return in.Op != ir.OpConstant && !in.Op.Has(ir.Pointwise) || in.Results[0].Rank() != 0
	})
}

// inlineMap applies a region of pointwise ops to whole tensors.
func (s *specializer) inlineMap(values scope, in *ir.Instr, args []*ir.Value) []*ir.Value {
	r := in.Regions[0]
	if _, err := ir.Infer(&ir.Instr{Op: ir.OpMap, Args: args, Regions: in.Regions, Loc: in.Loc}); err != nil {
		panic(err)
	}
	for i, p := range r.Params {
		values[p] = args[i]
	}
	for _, step := range r.Body {
		values[step.Results[0]] = s.Add(&ir.Instr{Op: step.Op, Attrs: step.Attrs, Args: s.operands(values, step.Args), Loc: step.Loc})[0]
	}
	results := s.operands(values, r.Results)
	for i, v := range results {
		if v.Rank() == 0 {
			results[i] = s.Add(&ir.Instr{Op: ir.OpBroadcast, Attrs: &ir.Broadcast{Shape: args[0].Shape}, Args: []*ir.Value{v}, Loc: in.Loc})[0]
		}
	}
	return results
}
