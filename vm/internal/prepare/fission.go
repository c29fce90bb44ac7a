package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Much of a scan does not depend on the state that it carries: its random numbers, its inputs' products with
// weights, the costs in a table. Fission computes that for all iterations at once, in vectors and on all threads.
// What only makes its outputs is done afterwards in the same way (fission_outputs.go).
// If each part of the state is then a counter, a short recurrence or an output, no loop is left.

const (
	// minBatchedTrips makes up for starting kernels.
	minBatchedTrips = 32
	// maxLoadedElements is the size beyond which only a product gains from being computed ahead and loaded.
	maxLoadedElements = 256
)

func splitLoop(b *builder, loop *ir.Instr) []*ir.Value {
	trips, known := b.trips(loop)
	if !known || trips < minBatchedTrips || trips > maxBatchedBytes/8 {
		return nil
	}
	b.region.Body = append(b.region.Body, takeInvariants(loop.Regions[1])...)
	newFission(b, loop, int(trips)).splitProducts()
	if f := newFission(b, loop, int(trips)); f.solve() {
		return f.results()
	}
	f := newFission(b, loop, int(trips))
	if results := f.finishAfter(); results != nil {
		return results
	}
	f.computeAhead()
	return nil
}

type fission struct {
	batcher
	loop *ir.Instr
	body *ir.Region
	uses map[*ir.Value]int
	// recurrences lists the parts of the state that have been found to be such, each after those that it needs.
	recurrences []recurrence
}

// A recurrence is a scalar of the state, and the chain of instructions from it to its next value.
type recurrence struct {
	state int
	chain []*ir.Instr
}

// newFission knows what follows from the counters.
func newFission(b *builder, loop *ir.Instr, trips int) *fission {
	f := &fission{loop: loop, body: loop.Regions[1], uses: map[*ir.Value]int{}, batcher: batcher{
		builder: b, trips: trips,
		varies: map[*ir.Value]bool{}, known: map[*ir.Value]bool{}, lines: map[*ir.Value]line{}, batches: map[*ir.Value]*ir.Value{},
	}}
	for _, in := range f.body.Body {
		for _, v := range in.Results {
			f.varies[v] = true
		}
	}
	for v := range (&ir.Instr{Regions: []*ir.Region{f.body}}).Uses() {
		f.uses[v]++
	}
	for _, param := range f.body.Params {
		f.varies[param] = true
	}
	for i, param := range f.body.Params {
		next := f.body.Results[i]
		if next.Is(ir.OpAdd) && next.Def.Args[0] == param && !f.varies[next.Def.Args[1]] && param.IsStatic() {
			first, startsKnown := f.lineOf(loop.Args[i])
			step, stepsKnown := f.lineOf(next.Def.Args[1])
			f.known[param] = startsKnown && stepsKnown && f.noteLine(param, line{first.first, step.first})
		}
	}
	f.studyAll()
	return f
}

func (f *fission) studyAll() {
	for _, in := range f.body.Body {
		f.Poll()
		f.study(in)
	}
}

// solve reports whether every part of the state can be had without the loop.
func (f *fission) solve() bool {
	const maxRecurrences = 8
	if f.effects.OfRegion(f.body) != ir.Pure {
		return false
	}
	for i := 0; i < len(f.body.Params) && len(f.recurrences) < maxRecurrences; i++ {
		if chain, ok := f.chain(i); ok {
			f.recurrences = append(f.recurrences, recurrence{i, chain})
			f.known[f.body.Params[i]] = true
			f.studyAll()
			i = -1 // an earlier one may have been waiting for this
		}
	}
	for i, next := range f.body.Results {
		if _, isOutput := f.output(i); isOutput {
			next = next.Def.Args[1]
		}
		if !f.isKnown(next) {
			return false
		}
	}
	return true
}

var recurrenceOps = []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMin, ir.OpMax}

// chain returns the instructions that lead from a scalar of the state to its next value, if each has a known operand.
func (f *fission) chain(state int) (chain []*ir.Instr, ok bool) {
	param, v := f.body.Params[state], f.body.Results[state]
	hasKernel := slices.Contains([]tensor.DType{tensor.F32, tensor.F64, tensor.I32, tensor.I64}, param.DType)
	if f.known[param] || param.Rank() > 0 || !hasKernel {
		return nil, false
	}
	if f.isKnown(v) {
		return nil, true // it only delays
	}
	for steps := 0; v != param; steps++ {
		if v.Def == nil || !slices.Contains(recurrenceOps, v.Def.Op) {
			return nil, false
		}
		in := v.Def
		carried := slices.IndexFunc(in.Args, func(arg *ir.Value) bool { return !f.isKnown(arg) })
		switch {
		case in.Op == ir.OpSub && carried == 1:
			steps++ // to negate the state
		case len(chain) > 0 && canRegroup(in.Op, chain[len(chain)-1].Op, v.DType):
			steps--
		}
		if carried < 0 || !f.isKnown(in.Args[1-carried]) || steps >= ir.MaxRecurrenceSteps {
			return nil, false
		}
		chain = append(chain, in)
		v = in.Args[carried]
	}
	slices.Reverse(chain)
	return chain, true
}

// canRegroup reports whether two steps in a row give exactly the bits of one, with their operands combined first.
func canRegroup(first, second ir.Op, dtype tensor.DType) bool {
	return first == second && (first == ir.OpMin || first == ir.OpMax || first != ir.OpSub && dtype.IsInteger())
}

// output reports whether a part of the state only collects a value from each iteration.
func (f *fission) output(state int) (t traversal, ok bool) {
	param, next := f.body.Params[state], f.body.Results[state]
	if !next.Is(ir.OpDynamicUpdateSlice) || !next.IsStatic() || f.uses[param] != 1 || f.uses[next] != 1 {
		return t, false
	}
	target, update := next.Def.Args[0], next.Def.Args[1]
	if target != param || !update.IsStatic() {
		return t, false
	}
	return f.traversal(next.Shape, update.Shape, next.Def.Args[2:])
}

// results returns the state after a loop that has been solved.
func (f *fission) results() []*ir.Value {
	for _, r := range f.recurrences {
		states := f.states(r)
		f.batches[f.body.Params[r.state]] = f.section(states, 0, 0, f.trips)
		f.batches[f.body.Results[r.state]] = f.section(states, 0, 1, f.trips+1)
	}
	results := make([]*ir.Value, len(f.body.Results))
	for i, next := range f.body.Results {
		switch t, isOutput := f.output(i); {
		case isOutput:
			results[i] = f.collected(f.loop.Args[i], next.Def.Args[1], t)
		case f.varies[next]:
			results[i] = f.reshape(f.section(f.batch(next), 0, f.trips-1, f.trips), next.Shape)
		default:
			results[i] = next
		}
	}
	return results
}

// collected returns a tensor with the update of each iteration written into it.
func (f *fission) collected(x, update *ir.Value, t traversal) *ir.Value {
	order := prepended(t.axis, ir.Axes(x.Rank(), []int{t.axis}))
	updates := f.inOrder(t, f.reshape(f.batch(update), ir.Pick(t.shape, order)))
	return f.emit(ir.OpDynamicUpdateSlice, nil, slices.Concat([]*ir.Value{x, f.transpose(updates, ir.Inverse(order))}, t.starts)...)
}

// states returns the values that a recurrence starts each iteration with, and then its last.
func (f *fission) states(r recurrence) *ir.Value {
	initial, state := f.loop.Args[r.state], f.body.Params[r.state]
	switch next := f.body.Results[r.state]; {
	case next == state:
		return f.filled(initial, []int{f.trips + 1})
	case len(r.chain) == 0:
		return f.emit(ir.OpConcat, &ir.OnAxis{}, f.reshape(initial, []int{1}), f.batch(next))
	}
	attrs, args := &ir.Recurrence{Length: f.trips}, []*ir.Value{initial}
	step := func(op ir.Op, operand *ir.Value) {
		if last := len(attrs.Steps); last > 0 && canRegroup(ir.Op(attrs.Steps[last-1]), op, operand.DType) {
			args[last] = f.emit(op, nil, args[last], operand)
			return
		}
		attrs.Steps = append(attrs.Steps, int(op))
		args = append(args, operand)
	}
	for _, in := range r.chain {
		carried := slices.Index(in.Args, state)
		operand := in.Args[1-carried]
		if f.varies[operand] {
			operand = f.batch(operand)
		}
		switch {
		case in.Op != ir.OpSub:
			step(in.Op, operand)
		case carried == 0:
			step(ir.OpAdd, f.emit(ir.OpNeg, nil, operand))
		default:
			step(ir.OpMul, f.number(state.DType, -1))
			step(ir.OpAdd, operand)
		}
		state = in.Results[0]
	}
	f.loc = f.loop.Loc
	return f.emit(ir.OpRecurrence, attrs, args...)
}

func (f *fission) counter() *ir.Value {
	condition := f.loop.Regions[0]
	return f.body.Params[slices.Index(condition.Params, condition.Results[0].Def.Args[0])]
}

// appendTo adds an instruction to a loop's body, past the rules.
func (f *fission) appendTo(body *ir.Region, op ir.Op, attrs any, args ...*ir.Value) *ir.Value {
	in := &ir.Instr{Op: op, Attrs: attrs, Args: args, Loc: f.loop.Loc}
	types, err := ir.InferWith(f.z, in)
	if err != nil {
		panic(err)
	}
	in.SetResults(types)
	body.Body = append(body.Body, in)
	return in.Results[0]
}

// iteration returns the number of the iteration, from 0.
func (f *fission) iteration(body *ir.Region) *ir.Value {
	counter := f.counter()
	if first := f.lines[counter].first; first != 0 {
		return f.appendTo(body, ir.OpSub, nil, counter, f.number(counter.DType, int(first)))
	}
	return counter
}

// rowStarts returns where one iteration's v lies in its batch.
func (f *fission) rowStarts(iteration, v *ir.Value) []*ir.Value {
	return append([]*ir.Value{iteration}, slices.Repeat([]*ir.Value{f.number(iteration.DType, 0)}, v.Rank())...)
}

// computeAhead has the loop load those known values that cost more to compute.
func (f *fission) computeAhead() {
	if !f.known[f.counter()] {
		return
	}
	loaded, instrs := f.worthLoading(), f.body.Body
	isLoaded := func(in *ir.Instr) bool { return len(in.Results) == 1 && loaded[in.Results[0]] }
	for _, in := range instrs {
		if isLoaded(in) {
			f.batch(in.Results[0])
		}
	}
	f.body.Body = nil
	iteration := f.iteration(f.body)
	for _, in := range instrs {
		if isLoaded(in) { // It becomes a reshape of its row, so that its users need not change.
			v := in.Results[0]
			args := append([]*ir.Value{f.batches[v]}, f.rowStarts(iteration, v)...)
			row := f.appendTo(f.body, ir.OpDynamicSlice, &ir.Shaped{Shape: prepended(1, v.Shape)}, args...)
			*in = ir.Instr{Op: ir.OpReshape, Attrs: &ir.Shaped{Shape: v.Shape}, Args: []*ir.Value{row}, Results: in.Results, Loc: in.Loc}
		}
		f.body.Body = append(f.body.Body, in)
	}
}

// worthLoading marks the known values that the rest of the body uses, if they take more work than a load does.
func (f *fission) worthLoading() map[*ir.Value]bool {
	const load, product, plenty = 2, 1 << 10, 1 << 20
	work, loaded := map[*ir.Value]int{}, map[*ir.Value]bool{}
	use := func(v *ir.Value) {
		_, isLine := f.lines[v]
		if !f.known[v] || isLine {
			return
		}
		// What is loaded is the value under any views, which may be far smaller.
		v = underViews(v)
		loaded[v] = work[v] > 2*load && (v.Len() <= maxLoadedElements || work[v] >= product)
	}
	for _, in := range f.body.Body {
		if len(in.Results) != 1 || !f.known[in.Results[0]] {
			for v := range in.Uses() {
				use(v)
			}
			continue
		}
		v := in.Results[0]
		if _, isLine := f.lines[v]; isLine {
			continue
		}
		switch {
		case in.Op == ir.OpDot:
			work[v] = product
		case in.Op.Has(ir.Pointwise):
			work[v] = pointwiseCost(in)
		case !in.Op.Has(ir.ViewCopy):
			work[v] = load
		}
		for i, arg := range in.Args {
			if slices.Index(in.Args, arg) == i {
				work[v] = min(work[v]+work[arg], plenty)
			}
		}
	}
	for _, v := range f.body.Results {
		use(v)
	}
	return loaded
}
