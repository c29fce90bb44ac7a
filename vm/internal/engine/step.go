package engine

import (
	"errors"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/interpret"
	"github.com/amber/amber/vm/internal/prepare"
	"github.com/amber/amber/vm/internal/weights"
)

// maxDepth bounds the calls and regions that are open at once, since Go cannot recover from a full stack.
const maxDepth = 20_000

// A frame holds the live values of one activation of a function. A tensor is changed only by its last use.
type frame map[*ir.Value]*tensor.Tensor

// An activation is a function that the engine is stepping through.
type activation struct {
	frame
	// prepared is nil if the function runs op by op.
	prepared *prepare.Function
	lastUses map[*ir.Value]int
}

// stepping is the part of a call that only code without a single plan needs.
//
// A tensor that the call has made is counted against the budget for as long as it has references.
// A method that returns tensors gives its caller one to each, and a frame holds one for each value.
type stepping struct {
	references  map[*tensor.Tensor]int
	constants   map[*ir.Value]*tensor.Tensor
	leases      []*weights.Lease
	interpreter *interpret.Interpreter
	depth       int
}

func (s *stepping) end() {
	for _, lease := range s.leases {
		lease.Release()
	}
	*s = stepping{}
}

// adopt gives new tensors their first reference.
func (c *call) adopt(tensors ...*tensor.Tensor) {
	if c.references == nil {
		c.references = map[*tensor.Tensor]int{}
	}
	for _, t := range tensors {
		c.references[t] = 1
	}
}

func (c *call) retain(tensors []*tensor.Tensor) []*tensor.Tensor {
	for _, t := range tensors {
		if c.references[t] > 0 {
			c.references[t]++
		}
	}
	return tensors
}

func (c *call) release(tensors ...*tensor.Tensor) {
	for _, t := range tensors {
		switch count := c.references[t]; count {
		case 0: // it is not the call's
		case 1:
			delete(c.references, t)
			c.drop(len(t.Bytes()))
		default:
			c.references[t] = count - 1
		}
	}
}

// operands returns the tensors of some values. Segments leave constants out of the frame, so those are computed here.
func (c *call) operands(f frame, values []*ir.Value) []*tensor.Tensor {
	tensors := make([]*tensor.Tensor, len(values))
	for i, v := range values {
		if tensors[i] = f[v]; tensors[i] == nil {
			tensors[i] = c.constant(v)
		}
	}
	return tensors
}

// function runs a function on arguments whose references it takes over.
func (c *call) function(f *Function, args []*tensor.Tensor) []*tensor.Tensor {
	if c.NoOpt {
		return c.region(activation{frame{}, nil, f.lastUses()}, f.source.Body, args)
	}
	prepared := c.entry(f).function
	return c.region(activation{frame{}, prepared, prepared.LastUses()}, prepared.Body, args)
}

// region runs a region, a segment or an instruction at a time, and drops each value after its last use.
func (c *call) region(a activation, r *ir.Region, args []*tensor.Tensor) (results []*tensor.Tensor) {
	dying := map[int][]*ir.Value{}
	define := func(values []*ir.Value, tensors []*tensor.Tensor, position int) {
		for i, v := range values {
			a.frame[v] = tensors[i]
			last := max(a.lastUses[v], position)
			dying[last] = append(dying[last], v)
		}
	}
	retire := func(from, to int) {
		for position := from; position < to; position++ {
			for _, v := range dying[position] {
				c.release(a.frame[v])
				delete(a.frame, v)
			}
			delete(dying, position)
		}
	}
	define(r.Params, args, 0)
	for position := 0; ; {
		c.thread.Poll()
		end := position
		if a.prepared != nil {
			segment, outputs := c.segment(a, r, position)
			if segment.Returns {
				retire(position, len(r.Body)+1)
				return outputs
			}
			define(segment.Outputs, outputs, position)
			end = segment.End
		} else if position == len(r.Body) {
			results = c.retain(c.operands(a.frame, r.Results))
			retire(position, position+1)
			return results
		}
		if end == position {
			define(r.Body[position].Results, c.instruction(a, r.Body[position]), position)
			end++
		}
		retire(position, end)
		position = end
	}
}

// segment runs the segment that starts at a position.
func (c *call) segment(a activation, r *ir.Region, position int) (*prepare.Segment, []*tensor.Tensor) {
	instance, inputs := c.instance(c.plans.site(a.prepared, r, position), a.frame, nil)
	s := instance.class.Segment
	outputs := c.runUpdating(instance, a.frame, inputs)
	if s.Refusal != nil {
		err := errors.New(interpret.Interpolate(s.Refusal.Message, outputs))
		if isFirst := c.depth == 0 && position == 0; isFirst && s.RefusesSizes() {
			err = refusedSizes{err}
		}
		check(&kernel.Trap{Instr: s.Refusal.Instr, Err: err})
	}
	return s, outputs
}

// instruction runs one instruction by itself.
func (c *call) instruction(a activation, in *ir.Instr) (results []*tensor.Tensor) {
	args := c.operands(a.frame, in.Args)
	switch {
	case in.Callee() != nil:
		c.enter(in, in.Callee().Body, args)
		results = c.function(c.functions[in.Callee()], c.retain(args))
		c.depth--
		conform(in, results, in.Callee().Results)
	case in.Op == ir.OpCase:
		results = c.nested(a, in, in.Regions[ir.Branch(integer(args[0]), len(in.Regions))], nil)
	case in.Op == ir.OpWhile:
		results = c.while(a, in, c.retain(args))
	default:
		results = c.operation(a, in, args)
		if c.OnValues != nil && in.Op != ir.OpConstant {
			if err := c.OnValues(in, args, c.operands(a.frame, in.Sizes), results); err != nil {
				kernel.Fail(in, "%w", err)
			}
		}
	}
	conform(in, results, ir.Types(in.Results))
	return results
}

func conform(in *ir.Instr, results []*tensor.Tensor, declared []ir.Type) {
	for i, t := range declared {
		if found := TypeOf(results[i]); !found.Compatible(t) {
			kernel.Fail(in, "expected a result of type %s, found %s", t, found)
		}
	}
}

func (c *call) while(a activation, in *ir.Instr, state []*tensor.Tensor) []*tensor.Tensor {
	for {
		more := c.nested(a, in, in.Regions[0], c.retain(state))[0]
		if c.release(more); integer(more) == 0 {
			return state
		}
		state = c.nested(a, in, in.Regions[1], state)
	}
}

func (c *call) nested(a activation, owner *ir.Instr, r *ir.Region, args []*tensor.Tensor) []*tensor.Tensor {
	c.enter(owner, r, args)
	results := c.region(a, r, args)
	c.depth--
	return results
}

func (c *call) enter(owner *ir.Instr, r *ir.Region, args []*tensor.Tensor) {
	if c.depth++; c.depth > maxDepth {
		kernel.Fail(owner, "calls are nested beyond the limit of %d", maxDepth)
	}
	for i, p := range r.Params {
		if found := TypeOf(args[i]); !found.Compatible(p.Type) {
			kernel.Fail(owner, "expected an operand of type %s, found %s", p.Type, found)
		}
	}
}

func integer(t *tensor.Tensor) int64 {
	return scalar.Int(t.DType(), scalar.Get(t.DType(), t.Bytes(), 0))
}
