package engine

import (
	"errors"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/specialize"
)

// maxDepth bounds the calls and regions that are open at once, since Go cannot recover from a full stack.
const maxDepth = 20_000

// A frame holds the live values of one activation of a function. Its tensors are never changed.
type frame map[*ir.Value]*tensor.Tensor

func (f frame) all(values []*ir.Value) []*tensor.Tensor {
	tensors := make([]*tensor.Tensor, len(values))
	for i, v := range values {
		tensors[i] = f[v]
	}
	return tensors
}

// block runs a region one stretch at a time. What it returns is held, and nothing else that it made.
func (c *call) block(b *Block, f frame, args []*tensor.Tensor) []*tensor.Tensor {
	r, held := b.region, c.held
	for i, p := range r.Params {
		f[p] = args[i]
	}
	var live []*ir.Value
	var results []*tensor.Tensor
	for position := 0; position < len(r.Body); {
		c.thread.Poll()
		values, tensors, count, returns := c.advance(b, f, position)
		if returns {
			results = tensors
			break
		}
		for i, v := range values {
			f[v] = tensors[i]
		}
		position += count
		live = c.retire(b, f, append(live, values...), position, held)
	}
	if results == nil {
		results = f.all(r.Results)
	}
	for _, v := range live {
		delete(f, v)
	}
	c.holdOnly(held, results)
	return results
}

// retire drops the values that nothing from position on uses, and returns the others.
func (c *call) retire(b *Block, f frame, values []*ir.Value, position int, held int64) []*ir.Value {
	live := values[:0]
	for _, v := range values {
		if last, used := b.lastUse()[v]; !used || last < position {
			delete(f, v)
		} else if live = append(live, v); !v.Is(ir.OpConstant) {
			held += int64(len(f[v].Bytes()))
		}
	}
	c.hold(min(held-c.held, 0))
	return live
}

// holdOnly gives back what has been held since the count was held, except for the tensors.
func (c *call) holdOnly(held int64, tensors []*tensor.Tensor) {
	for _, t := range tensors {
		held += int64(len(t.Bytes()))
	}
	c.hold(min(held-c.held, 0))
}

// advance runs at least one instruction, and returns the values that it has given tensors.
func (c *call) advance(b *Block, f frame, position int) (values []*ir.Value, tensors []*tensor.Tensor, count int, returns bool) {
	in := b.region.Body[position]
	var reason error
	if !c.NoOpt || !isControl(in) && in.Op != ir.OpConstant {
		e := b.entry(position, c.NoOpt)
		inputs := f.all(e.inputs)
		s := c.stretch(e, inputs, nil)
		if reason = s.reason; s.plan != nil {
			tensors = make([]*tensor.Tensor, len(s.outputs))
			c.run(s, inputs, tensors)
			c.report(in, f, tensors)
			return s.outputs, tensors, s.count, s.returns
		}
	}
	tensors = c.interpret(in, f, reason)
	for i, declared := range in.Results {
		if found := TypeOf(tensors[i]); !found.Compatible(declared.Type) {
			kernel.Fail(in, "expected a result of type %s, found %s", declared.Type, found)
		}
	}
	return in.Results, tensors, 1, false
}

func isControl(in *ir.Instr) bool {
	return in.Callee() != nil || in.Op == ir.OpWhile || in.Op == ir.OpCase
}

func (c *call) report(in *ir.Instr, f frame, results []*tensor.Tensor) {
	if c.OnValues != nil {
		if err := c.OnValues(in, f.all(in.Args), results); err != nil {
			kernel.Fail(in, "%w", err)
		}
	}
}

// interpret runs an instruction that has no plan, for the reason given.
func (c *call) interpret(in *ir.Instr, f frame, reason error) []*tensor.Tensor {
	args := f.all(in.Args)
	switch {
	case in.Op == ir.OpConstant:
		a := in.Attrs.(*ir.Constant) // its declared type may leave sizes open
		return []*tensor.Tensor{view(ir.TensorOf(a.DType, a.Shape...), kernel.Bytes(a.Data))}
	case in.Callee() != nil:
		return c.enter(in, in.Callee().Body, frame{}, args)
	case in.Op == ir.OpCase:
		return c.enter(in, in.Regions[specialize.Branch(integer(args[0]), len(in.Regions))], f, nil)
	case in.Op == ir.OpWhile:
		for held := c.held; integer(c.enter(in, in.Regions[0], f, args)[0]) != 0; {
			args = c.enter(in, in.Regions[1], f, args)
			c.holdOnly(held, args)
		}
		return args
	case in.Op.Info().Effect == ir.Ordered && !allStatic(in.Results):
		results := c.host(in, args)
		c.report(in, f, results)
		return results
	}
	var located *ir.Error
	if errors.As(reason, &located) {
		reason = errors.New(located.Message)
	}
	panic(kernel.Abort{Err: &kernel.Trap{Instr: in, Err: reason}})
}

func (c *call) enter(owner *ir.Instr, r *ir.Region, f frame, args []*tensor.Tensor) []*tensor.Tensor {
	if c.depth++; c.depth > maxDepth {
		kernel.Fail(owner, "calls are nested beyond the limit of %d", maxDepth)
	}
	for i, p := range r.Params {
		if found := TypeOf(args[i]); !found.Compatible(p.Type) {
			kernel.Fail(owner, "expected an operand of type %s, found %s", p.Type, found)
		}
	}
	c.thread.Poll()
	results := c.block(c.Block(r), f, args)
	c.depth--
	return results
}

func integer(t *tensor.Tensor) int64 {
	return scalar.Int(t.DType(), scalar.Get(t.DType(), t.Bytes(), 0))
}

func allStatic(values []*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool { return !v.IsStatic() })
}
