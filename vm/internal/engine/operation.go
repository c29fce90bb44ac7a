package engine

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/interpret"
	"github.com/amber/amber/vm/internal/weights"
)

// operation runs an instruction that is not control flow, without a plan.
func (c *call) operation(a activation, in *ir.Instr, args []*tensor.Tensor) []*tensor.Tensor {
	switch attrs := in.Attrs.(type) {
	case *ir.Constant:
		return []*tensor.Tensor{c.constant(in.Results[0])}
	case *ir.Access:
		data := c.state.variable(c, attrs.Variable)
		c.state.access(in, attrs.Variable)
		if in.Op == ir.OpStore {
			c.state.touch(data)
			copy(data, args[0].Bytes())
			return nil
		}
		value := c.NewTensor(attrs.Variable.Type)
		copy(value.Bytes(), data)
		return []*tensor.Tensor{value}
	case *ir.Assert:
		if integer(args[0]) != 0 {
			return nil
		}
	}
	if in.Op.Info().Effect == ir.Ordered {
		return c.retain(c.host(in, args)) // it may return its arguments
	}
	if c.interpreter == nil {
		c.interpreter = interpret.New(c.env, c)
	}
	results := c.interpreter.Run(in, args, c.operands(a.frame, in.Sizes), scope{c, a, in})
	if in.Op == ir.OpRequire {
		c.retain(results) // which are its operand
	}
	return results
}

// constant returns a value that depends on constants alone. It stays until the call ends.
func (c *call) constant(v *ir.Value) *tensor.Tensor {
	if c.constants == nil {
		c.constants = map[*ir.Value]*tensor.Tensor{}
	}
	switch a, isStored := v.Def.Attrs.(*ir.Constant); {
	case c.constants[v] != nil:
	case isStored: // its declared type may leave sizes open
		c.constants[v] = view(ir.TensorOf(a.DType, a.Shape...), c.load(a.Data))
	default:
		for i, result := range c.instruction(activation{frame: frame{}}, v.Def) {
			c.constants[v.Def.Results[i]] = result
		}
	}
	return c.constants[v]
}

func (c *call) load(blob *ir.Blob) (data []byte) {
	c.leases = append(c.leases, c.store.Acquire(c, []weights.Need{{Blob: blob, Into: &data}}, 0))
	return data
}

// NewTensor implements interpret.Host.
func (c *call) NewTensor(t ir.Type) (made *tensor.Tensor) {
	c.afford(int64(t.ByteLen()))
	c.output(&made, t)
	c.adopt(made)
	return made
}

// Release implements interpret.Host.
func (c *call) Release(tensors ...*tensor.Tensor) { c.release(tensors...) }

// A scope implements interpret.Scope for the regions of one instruction.
type scope struct {
	*call
	activation activation
	owner      *ir.Instr
}

func (s scope) Value(v *ir.Value) *tensor.Tensor {
	return s.operands(s.activation.frame, []*ir.Value{v})[0]
}

func (s scope) Run(r *ir.Region, args []*tensor.Tensor) []*tensor.Tensor {
	return s.nested(s.activation, s.owner, r, args)
}
