// Package generate makes random valid programs over the whole op table.
//
// A program grows from a pool of values with static shapes: each step picks a
// value and a maker, which appends an op or a motif and finds the other operands
// in the pool or makes new ones. A last pass hides some sizes until run time.
//
// Two rules keep the results defined by SPEC.md alone. No op sees the sign or
// payload of a NaN, and a check that can fail has an ordered use, so that it is never removed.
package generate

import (
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Options choose the kind of program.
type Options struct {
	// Small keeps programs short, and tensors to a few hundred elements.
	Small bool
	// StableHLO keeps to what StableHLO can express and XLA computes as specified.
	StableHLO bool
	// Portable keeps to results that every runner must agree on: no seeds, and no signs or order of eigenvectors.
	Portable bool
	// Hard adds the data that breaks rewrites, such as outliers and large means, and programs that meet it.
	Hard bool
	// Failing may put a call that traps, after all its stores, between two that do not.
	Failing bool
}

// Limits on the elements of a tensor. Medium ones fill vector loops; large ones reach packed products and threads.
const (
	small  = 400
	medium = 12_000
	large  = 200_000
	// huge bounds the values inside a motif, which are not kept for further use.
	huge = 16 * large

	maxDepth = 2
)

// Program returns a module with a public function main, and samples that hold inputs for it but no results.
func Program(r *rand.Rand, options Options) *ir.Module {
	g := newGenerator(r, options)
	steps := 2 + r.IntN(22)
	switch scale := r.IntN(20); {
	case options.Small:
		steps = 1 + steps/2
	case scale == 0:
		g.limit, steps = large, 1+steps/4
	case scale < 6:
		g.limit = medium
	}
	if options.Hard {
		steps = 1 + steps/3 // NaNs would soon be everywhere
	}
	g.empties = g.oneIn(12)
	g.extremes = g.oneIn(4) && !options.StableHLO
	var passes *ir.Value
	g.Fill(g.main.Body, func([]*ir.Value) []*ir.Value {
		g.pool = []*ir.Value{g.input(g.tensor(ir.TensorOf(g.dtype(), g.shape()...)))}
		g.grow(steps)
		if options.Failing && len(g.Module.Variables) > 0 && g.oneIn(2) {
			passes = g.input(tensor.Scalar(true))
			g.Assert(passes, "this call must leave no trace")
		}
		return g.results()
	})
	for _, f := range g.Module.Funcs {
		g.dropOversized(f.Body)
	}
	if hasHugeValue(g.Module) {
		return Program(r, options)
	}
	if !options.StableHLO && g.oneIn(4) {
		g.loosen()
	}
	g.main.Results = ir.Types(g.main.Body.Results)
	g.Module.Samples = []ir.Sample{{Func: "main", Inputs: g.inputs}}
	if passes != nil {
		failing := slices.Clone(g.inputs)
		failing[passes.Index] = tensor.Scalar(false)
		sound := g.Module.Samples[0]
		g.Module.Samples = []ir.Sample{sound, {Func: "main", Inputs: failing}, sound}
	}
	return g.Module
}

type generator struct {
	*ir.Builder
	source
	Options
	// lots holds each maker as often as its weight says.
	lots   []*maker
	main   *ir.Func
	inputs []*tensor.Tensor
	// callees are the finished private functions.
	callees []*ir.Func
	scope
}

func newGenerator(r *rand.Rand, options Options) *generator {
	g := &generator{Builder: ir.NewBuilder(), source: source{Rand: r, limit: small, hard: options.Hard}, Options: options}
	g.main = &ir.Func{Name: "main", Public: true, Body: ir.NewRegion()}
	g.Module.Funcs = []*ir.Func{g.main}
	makers := slices.Concat(pointwiseMakers(), shapeMakers(), reductionMakers(), algebraMakers(), motifMakers(),
		controlMakers(), effectMakers(), loopMakers(), indexingMakers(), languageMakers())
	if options.Hard {
		makers = append(makers, hardMakers()...)
	}
	for i, m := range makers {
		if !m.amberOnly || !options.StableHLO {
			g.lots = append(g.lots, slices.Repeat([]*maker{&makers[i]}, m.weight)...)
		}
	}
	return g
}

// scope is what a nested region restores when it ends.
type scope struct {
	pool  []*ir.Value
	depth int
	// closed is set where main's parameters are out of reach, and unreached where the code never runs.
	closed, unreached bool
}

// A maker appends something that uses x, and returns the values that are worth using further.
// It may give up by returning nil, or by breaking a rule of the op table.
type maker struct {
	weight int
	make   func(g *generator, x *ir.Value) []*ir.Value
	// amberOnly marks what Options.StableHLO leaves out.
	amberOnly bool
}

func single(make func(*generator, *ir.Value) *ir.Value) func(*generator, *ir.Value) []*ir.Value {
	return func(g *generator, x *ir.Value) []*ir.Value { return []*ir.Value{make(g, x)} }
}

func (g *generator) grow(steps int) {
	for range steps {
		x, m := g.pick(), choose(g, g.lots...)
		for _, v := range attempt(func() []*ir.Value { return m.make(g, x) }) {
			if v != nil && span(v.Type) <= float64(g.limit) && v.Rank() <= 6 {
				g.pool = append(g.pool, v)
			}
		}
	}
}

// attempt returns nil if what is built breaks a rule of the op table.
func attempt(build func() []*ir.Value) []*ir.Value {
	var refused error
	defer ir.Catch(&refused)
	return build()
}

// span counts elements as if no size were 0 or dynamic. A reduction over an empty axis turns that into real memory.
func span(t ir.Type) float64 {
	elements := 1.0
	for _, size := range t.Shape {
		elements *= float64(max(size, 1))
	}
	return elements
}

// hasHugeValue reports whether a runner would be right to refuse the module for its memory.
func hasHugeValue(m *ir.Module) bool {
	for _, f := range m.Funcs {
		for in := range f.Body.All() {
			if slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return span(v.Type) > huge }) {
				return true
			}
		}
	}
	return false
}

// results returns the values that nothing uses yet, and a few that something does.
func (g *generator) results() []*ir.Value {
	used, results := uses(g.main.Body), []*ir.Value{g.pool[len(g.pool)-1]}
	for _, v := range g.pool[:len(g.pool)-1] {
		if !used[v] || g.oneIn(12) {
			results = append(results, v)
		}
	}
	return results
}

// dropOversized removes the results that were too large to join the pool, as a plain run would still compute them.
func (g *generator) dropOversized(r *ir.Region) {
	used := uses(r)
	r.Body = slices.DeleteFunc(r.Body, func(in *ir.Instr) bool {
		for _, nested := range in.Regions {
			g.dropOversized(nested)
		}
		isUnused := len(in.Results) == 1 && !used[in.Results[0]] && in.Op.Info().Effect == ir.Pure
		return isUnused && span(in.Results[0].Type) > float64(g.limit)
	})
}

func uses(r *ir.Region) map[*ir.Value]bool {
	used := map[*ir.Value]bool{}
	for v := range (&ir.Instr{Regions: []*ir.Region{r}}).Uses() {
		used[v] = true
	}
	return used
}

// pick favours recent values, so that chains form.
func (g *generator) pick() *ir.Value {
	return g.pool[len(g.pool)-1-min(g.IntN(len(g.pool)), g.IntN(len(g.pool)), g.IntN(8))]
}

// input returns a new parameter of main with that value, or a constant where there can be none.
func (g *generator) input(t *tensor.Tensor) *ir.Value {
	if g.closed {
		return g.constant(t)
	}
	param := &ir.Value{Type: ir.TensorOf(t.DType(), t.Shape()...), Index: len(g.inputs)}
	g.main.Body.Params, g.inputs = append(g.main.Body.Params, param), append(g.inputs, t)
	return param
}

func (g *generator) constant(t *tensor.Tensor) *ir.Value {
	return g.Constant(ir.TensorOf(t.DType(), t.Shape()...), t.Bytes())
}

// given returns an input or a constant with that value.
func (g *generator) given(t *tensor.Tensor) *ir.Value {
	if g.oneIn(2) {
		return g.constant(t)
	}
	return g.input(t)
}

func (g *generator) fresh(dtype tensor.DType, shape ...int) *ir.Value {
	t := ir.TensorOf(dtype, shape...)
	if t.Len() > 4*g.limit {
		g.Failf("%s is too large", t)
	}
	return g.given(g.tensor(t))
}

// like returns a value of the given type, made from one in the pool if some fits.
func (g *generator) like(dtype tensor.DType, shape ...int) *ir.Value {
	for range 5 {
		x := g.pick()
		if x.DType != dtype && !g.oneIn(3) {
			continue
		}
		if x.Len() == ir.Product(shape) {
			return g.Reshape(g.Convert(x, dtype), ir.Statics(shape...))
		}
		var axes []int
		for _, size := range x.Shape {
			if i := slices.IndexFunc(ir.Axes(len(shape)), func(axis int) bool { return shape[axis] == size && !slices.Contains(axes, axis) }); i >= 0 {
				axes = append(axes, i)
			}
		}
		if len(axes) == x.Rank() && !g.oneIn(4*x.Rank()+2) && ir.Product(shape) <= 4*g.limit {
			return g.Broadcast(g.Convert(x, dtype), ir.Statics(shape...), axes)
		}
	}
	if axes := g.someAxes(len(shape)); g.oneIn(3) && ir.Product(shape) <= 4*g.limit {
		return g.Broadcast(g.fresh(dtype, ir.Pick(shape, axes)...), ir.Statics(shape...), axes)
	}
	return g.fresh(dtype, shape...)
}

func (g *generator) twin(x *ir.Value) *ir.Value { return g.like(x.DType, x.Shape...) }

// withoutNaN replaces NaNs, for the ops that would show their bits or cannot order them.
func (g *generator) withoutNaN(x *ir.Value) *ir.Value {
	if !x.DType.IsFloat() && !x.DType.IsComplex() {
		return x
	}
	return g.Select(g.Compare(ir.EQ, x, x), x, g.Float(x.DType, 1))
}

func (g *generator) dtype() tensor.DType {
	switch {
	case g.oneIn(2):
		return choose(g, tensor.F32, tensor.F32, tensor.I32)
	case g.StableHLO:
		return choose(g, tensor.Bool, tensor.I8, tensor.I16, tensor.I64, tensor.U8, tensor.U16, tensor.U32, tensor.U64, tensor.F64)
	case g.oneIn(2):
		return choose(g, tensor.Bool, tensor.I8, tensor.U8, tensor.U32, tensor.I64, tensor.BF16, tensor.F16, tensor.F64, tensor.C64)
	}
	return tensor.Bool + tensor.DType(g.IntN(int(tensor.C128)))
}

// dtypeWhere returns an element type that passes the test.
func (g *generator) dtypeWhere(test func(tensor.DType) bool) tensor.DType {
	for range 50 {
		if dtype := g.dtype(); test(dtype) {
			return dtype
		}
	}
	g.Failf("no element type fits")
	return 0
}
