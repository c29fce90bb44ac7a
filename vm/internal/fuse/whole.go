package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
)

// whole schedules an instruction as it is, on dense operands.
func (f *fuser) whole(in *ir.Instr) {
	if f.absorbed[in] {
		return
	}
	s := f.step(Whole, in, in.Results...)
	args := slices.Clone(in.Args)
	for i := range args {
		if kernels.Ignores(in, i) {
			args[i] = &ir.Value{Type: ir.TensorOf(args[i].DType, 0)}
		}
	}
	op := &kernel.Op{Instr: in, Gather: f.gatherFor(in)}
	if op.Gather != nil {
		args = append(args[:2], op.Gather.Args...)
		f.absorbed[op.Gather] = true
	}
	if in.Op == ir.OpGather && isWeight(args[0]) && args[0].Rank() == 2 {
		op.TiedFactor = f.tables[args[0].Def.Literal()]
	}
	if in.Op.Info().Effect != ir.Ordered {
		s.Spec = op
	}
	for _, r := range in.Regions {
		args = append(args, r.Captures()...)
	}
	if in.Op.Has(ir.InplaceView) {
		s.Updates = copy(args, in.Results)
	}
	s.Reads = f.places(args)
	for i, result := range in.Results[:s.Updates] {
		f.takeOver(in, result, in.Args[i])
	}
}

// gatherFor returns the gather of rows whose only use is to give a scatter its updates, as in passing messages over a graph.
func (f *fuser) gatherFor(in *ir.Instr) *ir.Instr {
	if in.Op != ir.OpScatter || len(in.Args) != 3 || len(in.Regions[0].Captures()) > 0 {
		return nil
	}
	updates := in.Args[2]
	isOnlyUse := updates.Is(ir.OpGather) && f.uses[updates] == 1
	if isOnlyUse && f.count(updates.Def.Args[0]) != 0 && f.takesRows(updates.Def) {
		return updates.Def
	}
	return nil
}

// takeOver starts result as a copy of old, which the memory planner drops if old is not needed again.
func (f *fuser) takeOver(in *ir.Instr, result, old *ir.Value) {
	s := f.step(Copy, in, result)
	s.Reads = f.places([]*ir.Value{old})
	f.updated[old] = f.time
}
