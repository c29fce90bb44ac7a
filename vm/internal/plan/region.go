package plan

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels"
)

// maxLaneArena bounds the tensors inside a region that works on scalars, as they take a thread's scratch memory.
const maxLaneArena = 64 << 20

// regionCode runs a region of a kernel's, such as a combiner. Most are pointwise ops, which run in lanes.
// Any other has a plan of its own.
type regionCode struct {
	lanes kernel.Lanes

	plan   *Plan
	params []ir.Type
	// What it captures is among the kernel's inputs.
	firstCapture, captures int
}

func (r regionCode) isPlanned() bool { return r.plan != nil }

func (l *lowering) regions(owner *ir.Instr) []regionCode {
	var list []regionCode
	firstCapture := len(owner.Args)
	for _, r := range owner.Regions {
		captures := r.Captures()
		code := regionCode{lanes: kernels.Lanes(l.Env.ISA, r), params: ir.Types(r.Params), firstCapture: firstCapture, captures: len(captures)}
		if code.lanes == nil {
			code.plan = l.nested(owner, &ir.Region{Params: slices.Concat(r.Params, captures), Body: r.Body, Results: r.Results})
		}
		list = append(list, code)
		firstCapture += len(captures)
	}
	return list
}

func (l *lowering) nested(owner *ir.Instr, r *ir.Region) *Plan {
	for in := range r.All() {
		if in.Op.Info().Effect == ir.Ordered && in.Op != ir.OpAssert && in.Op != ir.OpUnreachable && in.Op != ir.OpCustomCall {
			kernel.Fail(in, "%s cannot run inside %s, whose region runs in no set order", in.Op, owner.Op)
		}
	}
	options := l.Options
	options.Donated = nil
	options.Describe = false
	return New(r, l.z, options)
}

// lanes returns the function that runs a region. One with a plan does one lane after another.
func (s *sizing) lanes(owner *ir.Instr, r regionCode) kernel.Lanes {
	if r.plan == nil {
		return r.lanes
	}
	p := r.plan.Size(s.values, s.Options)
	if p.Arena > maxLaneArena {
		kernel.Fail(owner, "its region needs %d bytes, beyond the limit of %d", p.Arena, maxLaneArena)
	}
	s.sized.Needs = append(s.sized.Needs, p.Needs...)
	s.sized.Footprint += p.Footprint
	return func(t *kernel.Thread, n int, in, out [][]byte) {
		outer, mark := t.Shares, t.Mark()
		arena, externals := t.Scratch(p.Arena), t.Buffers(len(in)+r.captures+len(out))
		copy(externals[len(in):], t.In[r.firstCapture:][:r.captures])
		results := externals[len(in)+r.captures:]
		for i, result := range p.Results {
			results[i] = t.Scratch(result.ByteLen()) // out may be the same memory as in
		}
		for lane := range n {
			for i, param := range r.params {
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
