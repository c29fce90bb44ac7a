package engine

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/plan"
	"github.com/amber/amber/vm/internal/simplify"
	"github.com/amber/amber/vm/internal/specialize"
)

// maxPlans bounds the plans kept for one place in the code. The least recently used goes first.
const maxPlans = 128

// An entry is a place in a block where plans start.
type entry struct {
	block        *Block
	start, limit int
	single       bool
	inputs       []*ir.Value
	// baked marks the inputs whose values, and not only types, select a plan.
	baked []bool

	stretches atomic.Pointer[[]*stretch]
	// clock advances when a plan is added, so that warm calls write nothing shared.
	clock atomic.Int64
}

type key struct {
	types   []ir.Type
	data    [][]byte
	donated []int
}

// A stretch is the instructions from an entry on that could be planned for a key.
type stretch struct {
	key
	count int
	// plan is nil if not even one could, and reason then says why.
	plan    *plan.Plan
	reason  error
	outputs []*ir.Value
	// returns is set if the outputs are the block's results.
	returns bool
	used    atomic.Int64
}

func (k *key) matches(inputs []*tensor.Tensor, donated []int) bool {
	for i, in := range inputs {
		if !slices.Equal(k.types[i].Shape, in.Shape()) || k.data[i] != nil && !bytes.Equal(k.data[i], in.Bytes()) {
			return false
		}
	}
	return slices.Equal(k.donated, donated)
}

func (e *entry) all() []*stretch {
	if all := e.stretches.Load(); all != nil {
		return *all
	}
	return nil
}

func (e *entry) find(inputs []*tensor.Tensor, donated []int) *stretch {
	for _, s := range e.all() {
		if s.matches(inputs, donated) {
			if now := e.clock.Load(); s.used.Load() != now {
				s.used.Store(now)
			}
			return s
		}
	}
	return nil
}

func (e *entry) add(s *stretch) {
	s.used.Store(e.clock.Add(1))
	all := append([]*stretch{s}, e.all()...)
	if len(all) > maxPlans {
		slices.SortStableFunc(all, func(a, b *stretch) int { return cmp.Compare(b.used.Load(), a.used.Load()) })
		all = slices.Delete(all, maxPlans, len(all))
	}
	e.stretches.Store(&all)
}

// stretch finds the plan for these inputs, or makes it.
func (c *call) stretch(e *entry, inputs []*tensor.Tensor, donated []int) *stretch {
	if s := e.find(inputs, donated); s != nil {
		return s
	}
	select {
	case c.planning <- struct{}{}:
		defer func() { <-c.planning }()
	case <-c.thread.Context().Done():
		panic(kernel.Abort{Err: context.Cause(c.thread.Context())})
	}
	if s := e.find(inputs, donated); s != nil {
		return s
	}
	k := key{data: make([][]byte, len(inputs)), donated: slices.Clone(donated)}
	for i, in := range inputs {
		k.types = append(k.types, ir.TensorOf(in.DType(), slices.Clone(in.Shape())...))
		if e.baked[i] {
			k.data[i] = append(raw.Alloc(len(in.Bytes()))[:0], in.Bytes()...)
		}
	}
	s := c.plan(e, k, false)
	e.add(s)
	return s
}

// plan makes a stretch. One that is only to be explained reads no weights.
func (c *call) plan(e *entry, k key, explain bool) *stretch {
	request := specialize.Request{
		Options: simplify.Options{
			Rewrite: !c.NoOpt, Fold: !c.NoOpt && !c.KeepConstants,
			Evaluate: func(r *ir.Region) *ir.Blob { return c.evaluate(r, explain) },
		},
		Body: e.block.region.Body[e.start:e.limit], Outputs: e.outputs, Poll: c.thread.Poll,
	}
	for i, v := range e.inputs {
		input := specialize.Input{Value: v, Type: k.types[i]}
		if k.data[i] != nil {
			input.Data = ir.NewBlob(k.data[i])
		}
		request.Inputs = append(request.Inputs, input)
	}
	region, count, reason := specialize.Prefix(request)
	s := &stretch{key: k, count: count, reason: reason, outputs: e.outputs(count), returns: !e.single && e.start+count == e.limit}
	if count == 0 && !s.returns {
		return s
	}
	options := c.planOptions()
	if options.Describe = explain || c.OnStep != nil; s.returns {
		options.Donated = k.donated
	}
	if s.plan = plan.New(region, options); !explain {
		s.plan.Prepare(&c.thread)
	}
	return s
}

func (c *call) planOptions() plan.Options {
	return plan.Options{Env: c.env, Host: hostKernel, Afford: c.budget.afford, Poll: c.thread.Poll}
}

// outputs returns the values that are needed after count instructions.
func (e *entry) outputs(count int) []*ir.Value {
	r, end := e.block.region, e.start+count
	if end == len(r.Body) && !e.single {
		return r.Results
	}
	var outputs []*ir.Value
	for _, in := range r.Body[e.start:end] {
		for _, v := range in.Results {
			if last, used := e.block.lastUse()[v]; used && last >= end || e.single {
				outputs = append(outputs, v)
			}
		}
	}
	return outputs
}
