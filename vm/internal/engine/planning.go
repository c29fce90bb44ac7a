package engine

import (
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/vm/budget"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/plan"
	"github.com/amber/amber/vm/internal/prepare"
	"github.com/amber/amber/vm/internal/symbolic"
	"github.com/amber/amber/vm/internal/weights"
)

// The budget is charged for code by the instruction, at about what one takes on its way through the passes.
const (
	instructionFootprint = 512
	instructionsPerTake  = 32
)

// entry returns the site at the start of a function, which it inlines on first use.
func (c *call) entry(f *Function) *site {
	if s := f.entry.Load(); s != nil {
		return s
	}
	check(f.inlining.Take(c.thread.Context()))
	defer f.inlining.End()
	if f.entry.Load() == nil {
		function := c.inliner.Function(f.source, c.prepareOptions())
		c.takeSpent() // it stays until Close
		f.entry.Store(c.plans.site(function, function.Body, 0))
	}
	return f.entry.Load()
}

// instance pins the plan for a site, having made what it must, and returns it with its inputs.
// Those come from the frame, or at the start of a call, where that is nil, are the call's own.
func (c *call) instance(s *site, f frame, donated []int) (*instance, []*tensor.Tensor) {
	for _, k := range s.all() {
		if slices.Equal(k.donated, donated) {
			inputs := c.inputsOf(k, f)
			if c.pinned = c.plans.pin(k, c.symbolsOf(k, inputs)); c.pinned != nil {
				return c.pinned, inputs
			}
		}
	}
	k, values := c.findClass(s, f, donated)
	if k == nil {
		k, values = c.addClass(s, f, donated)
	}
	inputs := c.inputsOf(k, f)
	c.size(k, values, slices.Clone(c.symbolsOf(k, inputs)))
	return c.pinned, inputs
}

func (c *call) unpin() {
	if c.pinned != nil {
		c.plans.release(c.pinned)
		c.pinned = nil
	}
}

func (c *call) inputsOf(k *class, f frame) []*tensor.Tensor {
	if f == nil {
		return c.inputs
	}
	return c.operands(f, k.Inputs)
}

func (c *call) symbolsOf(k *class, inputs []*tensor.Tensor) []int64 {
	c.symbols = c.symbols[:0]
	for _, symbol := range k.Symbols {
		c.symbols = append(c.symbols, symbol.Read(inputs))
	}
	return c.symbols
}

// findClass returns the class whose guards the call passes, or nil, and the values of its expressions.
func (c *call) findClass(s *site, f frame, donated []int) (*class, symbolic.Values) {
	for _, k := range s.all() {
		if slices.Equal(k.donated, donated) {
			if values, inClass := k.Sizes.Evaluate(c.symbolsOf(k, c.inputsOf(k, f))); inClass {
				return k, values
			}
		}
	}
	return nil, nil
}

// addClass prepares and plans a segment. Other calls that need one for the same site wait, since it is likely theirs too.
func (c *call) addClass(s *site, f frame, donated []int) (*class, symbolic.Values) {
	check(s.preparing.Take(c.thread.Context()))
	defer s.preparing.End()
	if k, values := c.findClass(s, f, donated); k != nil {
		return k, values
	}
	example := func(v *ir.Value) ([]int, []byte) {
		if f == nil {
			return c.inputExample(v)
		}
		return f[v].Shape(), f[v].Bytes()
	}
	k, options := &class{site: s, donated: slices.Clone(donated)}, c.planOptions()
	options.Donated = k.donated
	options.Describe = c.OnStep != nil
	k.Segment, k.plan = c.plan(s.function, prepare.Request{Region: s.region, Start: s.start, Example: example}, options)
	k.updates = updatesInPlace(s.function, s.region, k.Segment)
	if k.Refusal == nil || !k.Refusal.OfExample {
		k.footprint = c.takeSpent()
		c.plans.addClass(k)
	}
	return k, k.Sizes.Examples()
}

// plan prepares and plans a segment: for the example alone, if its sizes are too complex for more.
func (c *call) plan(f *prepare.Function, request prepare.Request, options plan.Options) (s *prepare.Segment, p *plan.Plan) {
	if !request.Fixed {
		defer func() {
			switch reason := recover(); reason {
			case nil:
			case symbolic.ErrTooComplex:
				request.Fixed = true
				s, p = c.plan(f, request, options)
			default:
				panic(reason)
			}
		}()
	}
	if s = f.Segment(request, c.prepareOptions()); !s.Returns || request.Region != f.Body {
		options.Donated = updatesInPlace(f, request.Region, s)
	}
	return s, plan.New(s.Code, s.Sizes, options)
}

// size pins a new instance. It works outside the cache's lock, so calls with different sizes do not wait for each other.
func (c *call) size(k *class, values symbolic.Values, symbols []int64) {
	i := &instance{Sized: k.plan.Size(values, c.planOptions()), class: k, symbols: symbols}
	i.lease = c.store.Lease(i.Needs)
	c.plans.beginLoading(k)
	defer c.endLoading(i)
	c.spend(i.Footprint)
	i.lease.Load(c, i.Needs, int64(i.Arena))
	i.Needs = nil
	c.spent -= int64(i.Footprint)
	i.references.Store(1)
	c.pinned = i
	c.plans.addInstance(i)
}

func (c *call) endLoading(i *instance) {
	var unfinished *weights.Lease
	switch {
	case c.pinned == i:
	case c.thread.Context().Err() != nil:
		unfinished = i.lease
	default:
		i.lease.Release()
	}
	c.plans.endLoading(i.class, unfinished)
}

// spend charges for code until the call ends, or something else takes that over.
func (c *call) spend(size int) {
	check(c.Account.Take(budget.Plans, int64(size)))
	c.spent += int64(size)
}

func (c *call) takeSpent() int64 {
	spent := c.spent
	c.spent = 0
	return spent
}

func (c *call) prepareOptions() prepare.Options {
	options := prepare.Options{KeepConstants: c.KeepConstants, Evaluate: c.evaluate, Poll: c.thread.Poll}
	options.Spend = func() {
		c.thread.Poll()
		if c.unspent++; c.unspent == instructionsPerTake {
			c.unspent = 0
			c.spend(instructionsPerTake * instructionFootprint)
		}
	}
	if c.Poison || c.OnPass != nil {
		options.After = c.afterPass
	}
	return options
}

func (c *call) afterPass(pass string, code *ir.Region, sizes *symbolic.Algebra) {
	var notes []string
	// Until there are sizes, code that is bound to trap on them may rightly break a shape rule.
	if c.Poison && sizes != nil {
		if err := ir.VerifyPrepared(c.module, sizes, code); err != nil {
			panic(fmt.Sprintf("after the pass %q: %v", pass, err))
		}
	}
	if c.OnPass != nil {
		if sizes != nil {
			notes = sizes.Legend(code)
		}
		c.OnPass(pass, code, notes)
	}
}

func (c *call) planOptions() plan.Options {
	return plan.Options{Env: c.env, Host: hostKernel, Afford: c.afford, Poll: c.thread.Poll}
}

func (c *call) afford(size int64) { check(c.Budget.Afford(size)) }

// evaluate gives the value of a constant that prepare has folded.
func (c *call) evaluate(recipe *ir.Region) *ir.Blob {
	size := recipe.Results[0].ByteLen()
	isSmall := size <= prepare.SmallConstant
	if isSmall {
		c.spend(size)
	}
	return c.store.Derive(c, recipe, isSmall)
}

// Compute implements weights.Loader.
func (c *call) Compute(recipe *ir.Region, result []byte) {
	if c.depth++; c.depth > maxDepth {
		kernel.Fail(recipe.Results[0].Def, "constants are derived from each other beyond the limit of %d", maxDepth)
	}
	defer func() { c.depth-- }()
	sizes, options := symbolic.New(), c.planOptions()
	sized := plan.New(recipe, sizes, options).Size(sizes.Examples(), options)
	lease := c.store.Acquire(c, sized.Needs, int64(sized.Arena))
	defer lease.Release()
	sized.Run(&c.thread, c.arenaFor(sized), [][]byte{result}, nil)
	c.returnArena() // which may be far larger than the call itself needs
}
