package engine

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/prepare"
)

// A loop that the engine steps through may write one row of a large buffer in each iteration.
// Copying the rest every time would take quadratic time, so the body's last segment updates it in place.

// updatesInPlace returns, for each input of a segment, the output that takes its memory or -1; or nil if there are none such.
func updatesInPlace(f *prepare.Function, r *ir.Region, s *prepare.Segment) (updates []int) {
	if !s.Returns || r == f.Body {
		return nil
	}
	for k, output := range s.Outputs {
		if !output.Is(ir.OpDynamicUpdateSlice) {
			continue
		}
		target := output.Def.Args[0]
		endsWithRegion := slices.Contains(r.Params, target) || slices.Contains(r.Body, target.Def)
		if i := slices.Index(s.Inputs, target); i >= 0 && endsWithRegion {
			if updates == nil {
				updates = slices.Repeat([]int{-1}, len(s.Inputs))
			}
			updates[i] = k
		}
	}
	return updates
}

// runUpdating is run for a segment, whose outputs it adopts. An input that something else still holds is copied first.
func (c *call) runUpdating(i *instance, f frame, inputs []*tensor.Tensor) []*tensor.Tensor {
	outputs := make([]*tensor.Tensor, len(i.class.Outputs))
	var reused []*tensor.Tensor
	for input, k := range i.class.updates {
		switch t := inputs[input]; {
		case k < 0:
		case c.references[t] == 1 && f[i.class.Inputs[input]] == t: // a constant is in no frame, and is used again
			outputs[k] = t
			reused = append(reused, t)
		default:
			copy(c.output(&outputs[k], TypeOf(t)), t.Bytes())
		}
	}
	c.run(i, inputs, outputs)
	c.adopt(outputs...)
	c.retain(reused) // the frame has yet to release them
	return outputs
}
