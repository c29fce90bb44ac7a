package interpret

import (
	"bytes"
	"slices"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
)

// maxFlattened bounds the instructions, those of callees included, of a region that runs in lanes.
const maxFlattened = 1 << 12

// withRegions returns the spec for an op that has a kernel of its own, and whether that must stay on one thread.
func (p *Interpreter) withRegions(in *ir.Instr, scope Scope) (spec *kernel.Op, isSerial bool) {
	flat := *in
	flat.Regions = slices.Clone(in.Regions)
	spec = &kernel.Op{Instr: &flat}
	for i, r := range in.Regions {
		var lanes kernel.Lanes
		if closed := flattened(r, scope); closed != nil {
			flat.Regions[i] = closed
			lanes = kernels.Lanes(p.env.ISA, closed)
		}
		if lanes == nil {
			lanes = p.laneByLane(r, scope)
			isSerial = true
		}
		spec.Regions = append(spec.Regions, lanes)
	}
	if isSerial {
		delete(p.last, in) // the scope is this activation's
	}
	return spec, isSerial
}

// flattened returns a region of scalar ops as kernels take it: with the bodies of its calls, and
// constants for what it captures. It returns nil for any other region.
func flattened(r *ir.Region, scope Scope) *ir.Region {
	f := &flattening{region: ir.NewRegion(ir.Types(r.Params)...), scope: scope, isFlat: true}
	if f.region.Results = f.inline(r, f.region.Params); !f.isFlat {
		return nil
	}
	return f.region
}

type flattening struct {
	region *ir.Region
	scope  Scope
	count  int
	isFlat bool
}

func (f *flattening) inline(r *ir.Region, args []*ir.Value) []*ir.Value {
	copies := map[*ir.Value]*ir.Value{}
	for i, p := range r.Params {
		copies[p] = args[i]
	}
	copiesOf := func(values []*ir.Value) (list []*ir.Value) {
		for _, v := range values {
			if copies[v] == nil {
				copies[v] = f.captured(v)
			}
			list = append(list, copies[v])
		}
		return list
	}
	for _, in := range r.Body {
		f.count++
		isScalar := in.Callee() != nil || (in.Op.Has(ir.Pointwise) || in.Op == ir.OpConstant) && in.Results[0].Rank() == 0
		if f.isFlat = f.isFlat && isScalar && f.count <= maxFlattened; !f.isFlat {
			return nil
		}
		var results []*ir.Value
		if operands := copiesOf(in.Args); in.Callee() != nil {
			results = f.inline(in.Callee().Body, operands)
		} else {
			results = f.add(&ir.Instr{Op: in.Op, Attrs: in.Attrs, Args: operands, Loc: in.Loc}, in.Results[0].Type)
		}
		for i, v := range results {
			copies[in.Results[i]] = v
		}
	}
	if !f.isFlat {
		return nil
	}
	return copiesOf(r.Results)
}

func (f *flattening) captured(v *ir.Value) *ir.Value {
	if v.Rank() > 0 {
		f.isFlat = false
		return v
	}
	data := raw.Aligned(bytes.Clone(f.scope.Value(v).Bytes()), 8)
	return f.add(&ir.Instr{Op: ir.OpConstant, Attrs: &ir.Constant{DType: v.DType, Data: ir.NewBlob(data)}}, v.Type)[0]
}

func (f *flattening) add(in *ir.Instr, result ir.Type) []*ir.Value {
	in.SetResults([]ir.Type{result})
	f.region.Body = append(f.region.Body, in)
	return in.Results
}

// laneByLane has the scope run a region once for each lane.
func (p *Interpreter) laneByLane(r *ir.Region, scope Scope) kernel.Lanes {
	return func(_ *kernel.Thread, n int, in, out [][]byte) {
		for lane := range n {
			args := make([]*tensor.Tensor, len(in))
			for i, param := range r.Params {
				args[i] = tensor.New(param.DType)
				copy(args[i].Bytes(), in[i][lane*param.ByteLen():])
			}
			results := scope.Run(r, args)
			for i, result := range results {
				copy(out[i][lane*len(result.Bytes()):], result.Bytes())
			}
			p.host.Release(results...)
		}
	}
}
