package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/interpret"
	"github.com/amber/amber/vm/internal/mesh"
)

// hostKernel lets a plan run an ordered op. The plan moves a variable's elements itself, and passes on the operand of a require.
func hostKernel(in *ir.Instr) kernel.Kernel {
	if in.Op == ir.OpRequire {
		return kernel.Kernel{Name: in.Op.String(), Run: func(t *kernel.Thread) { interpret.Require(in, t.In[0], t.In[1:]) }}
	}
	return kernel.Kernel{Name: in.Op.String(), Run: func(t *kernel.Thread) {
		c := t.Host.(*call)
		if access, ok := in.Attrs.(*ir.Access); ok {
			c.state.access(in, access.Variable)
			return
		}
		args := make([]*tensor.Tensor, len(in.Args))
		for i, arg := range in.Args {
			args[i] = view(arg.Type, t.In[i])
		}
		for i, result := range c.host(in, args) {
			copy(t.Out[i], result.Bytes())
		}
	}}
}

// host runs an ordered op on tensors, and checks its results against the instruction's.
func (c *call) host(in *ir.Instr, args []*tensor.Tensor) []*tensor.Tensor {
	results, err := c.perform(in, args)
	if err != nil {
		c.thread.Poll()
		kernel.Fail(in, "%w", err)
	}
	if !slices.EqualFunc(results, in.Results, func(t *tensor.Tensor, v *ir.Value) bool { return t != nil && TypeOf(t).Compatible(v.Type) }) {
		found := make([]string, len(results))
		for i, t := range results {
			if found[i] = "nil"; t != nil {
				found[i] = TypeOf(t).String()
			}
		}
		kernel.Fail(in, "expected results of types %v, found %v", ir.Types(in.Results), found)
	}
	return results
}

func (c *call) perform(in *ir.Instr, args []*tensor.Tensor) ([]*tensor.Tensor, error) {
	switch a := in.Attrs.(type) {
	case *ir.Assert:
		return nil, errors.New(interpret.Interpolate(a.Message, args[1:]))
	case *ir.Unreachable:
		return nil, errors.New(a.Message)
	case *ir.CustomCall:
		f := c.Hosts[a.Name]
		if f == nil {
			return nil, fmt.Errorf("no host function is bound to the custom call %q", a.Name)
		}
		return f(c.thread.Context(), a, args)
	}
	if in.Op == ir.OpSeed {
		return []*tensor.Tensor{tensor.FromSlice([]uint64{c.state.nextKey(), 0})}, nil
	}
	return mesh.Step(c.thread.Context(), in, args, c.afford)
}
