package plan

import (
	"encoding/binary"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/vm/internal/machine"
)

// maxLaneArena bounds the tensors inside a region that works on scalars, as they take a thread's scratch memory.
const maxLaneArena = 64 << 20

func (l *lowering) bind(spec kernel.Spec) kernel.Kernel { return kernels.Bind(l.Env, spec) }

// operation returns an instruction as a Spec.
func (l *lowering) operation(in *ir.Instr) *kernel.Op {
	spec := &kernel.Op{Instr: in}
	firstCapture := len(in.Args)
	for _, r := range in.Regions {
		captures := r.Captures()
		lanes := kernels.Lanes(l.Env.ISA, r)
		if lanes == nil {
			p := l.nested(in, &ir.Region{Params: slices.Concat(r.Params, captures), Body: r.Body, Results: r.Results})
			lanes = p.lanes(ir.Types(r.Params), firstCapture, len(captures))
			l.plan.nested = append(l.plan.nested, p)
		}
		spec.Regions = append(spec.Regions, lanes)
		firstCapture += len(captures)
	}
	return spec
}

// nested plans a region that is more than pointwise ops on scalars.
func (l *lowering) nested(owner *ir.Instr, r *ir.Region) *Plan {
	for in := range r.All() {
		if in.Op.Info().Effect == ir.Ordered && in.Op != ir.OpAssert && in.Op != ir.OpUnreachable && in.Op != ir.OpCustomCall {
			kernel.Fail(in, "%s cannot run inside %s, whose region runs in no set order", in.Op, owner.Op)
		}
	}
	options := l.Options
	options.Donated, options.Describe = nil, false
	p := New(r, options)
	if p.Arena > maxLaneArena {
		kernel.Fail(owner, "its region needs %d bytes, beyond the limit of %d", p.Arena, maxLaneArena)
	}
	return p
}

// lanes runs the plan of a region on one lane after another. What it captures is among the kernel's inputs.
func (p *Plan) lanes(params []ir.Type, firstCapture, captures int) kernel.Lanes {
	return func(t *kernel.Thread, n int, in, out [][]byte) {
		outer, mark := t.Shares, t.Mark()
		arena, externals := t.Scratch(p.Arena), t.Buffers(len(in)+captures+len(out))
		copy(externals[len(in):], t.In[firstCapture:][:captures])
		results := externals[len(in)+captures:]
		for i, result := range p.Results {
			results[i] = t.Scratch(result.ByteLen()) // out may be the same memory as in
		}
		for lane := range n {
			for i, param := range params {
				externals[i] = in[i][lane*param.ByteLen():][:param.ByteLen()]
			}
			p.Run(t, arena, externals, nil)
			for i, result := range results {
				copy(out[i][lane*len(result):], result)
			}
		}
		t.Shares = outer
		t.Release(mark)
	}
}

// literal returns a constant as it stands in a cell.
func literal(v *ir.Value) uint64 {
	var cell [machine.CellSize]byte
	copy(cell[:], kernel.Bytes(v.Def.Attrs.(*ir.Constant).Data))
	return binary.LittleEndian.Uint64(cell[:])
}
