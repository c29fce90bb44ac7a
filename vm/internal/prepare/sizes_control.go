package prepare

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// nested copies a region for parameters of the given types.
func (s *sizer) nested(r *ir.Region, params []ir.Type) *ir.Region {
	outer, copied := s.region, ir.NewRegion(params...)
	for i, p := range copied.Params {
		s.conform(p, r.Params[i].Type, "an operand")
	}
	s.region = copied
	copied.Results = s.inline(r, copied.Params)
	s.region = outer
	return copied
}

func (s *sizer) inline(r *ir.Region, args []*ir.Value) []*ir.Value {
	s.values.define(r.Params, args)
	for _, in := range r.Body {
		s.instruction(in)
	}
	return s.all(r.Results)
}

// while fails its rule unless the state keeps its sizes.
func (s *sizer) while(in *ir.Instr, initial []*ir.Value) []*ir.Value {
	state := ir.Types(initial)
	regions := []*ir.Region{s.nested(in.Regions[0], state), s.nested(in.Regions[1], state)}
	return s.add(&ir.Instr{Op: ir.OpWhile, Args: initial, Regions: regions, Loc: in.Loc})
}

// branch keeps only the branch that is taken, if sizes and constants choose it.
func (s *sizer) branch(in *ir.Instr, index *ir.Value) []*ir.Value {
	if n, known := s.branchIndex(index, len(in.Regions)); known {
		return s.inline(in.Regions[ir.Branch(n, len(in.Regions))], nil)
	}
	copied := &ir.Instr{Op: ir.OpCase, Args: []*ir.Value{index}, Loc: in.Loc}
	for _, r := range in.Regions {
		copied.Regions = append(copied.Regions, s.nested(r, nil))
	}
	return s.add(copied)
}

func (s *sizer) branchIndex(index *ir.Value, branches int) (n int64, known bool) {
	if index.Is(ir.OpConvert) && index.Def.Args[0].DType == tensor.Bool {
		index = index.Def.Args[0]
	}
	if index.DType == tensor.Bool {
		holds, known := s.condition(index)
		return int64(truth(holds)), known
	}
	elements := s.elements(index)
	if elements == nil {
		return 0, false
	}
	return int64(s.z.Fix(s.z.Min(s.z.Max(elements[0], -1), branches))), true
}
