package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Much of a scan does not depend on the state that it carries: its random numbers, its inputs' products with
// weights, the costs in a table. Fission computes that for all iterations at once, in vectors and on all threads.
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
	if f := newFission(b, loop, int(trips)); f.solve() {
		return f.results()
	}
	newFission(b, loop, int(trips)).computeAhead()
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
		if _, isOutput := f.output(i); !isOutput && !f.isKnown(next) {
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
		if in.Op == ir.OpSub && carried == 1 {
			steps++ // to negate the state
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

// output reports whether a part of the state only collects a known value from each iteration.
func (f *fission) output(state int) (t traversal, ok bool) {
	param, next := f.body.Params[state], f.body.Results[state]
	if !next.Is(ir.OpDynamicUpdateSlice) || !next.IsStatic() || f.uses[param] != 1 || f.uses[next] != 1 {
		return t, false
	}
	target, update := next.Def.Args[0], next.Def.Args[1]
	if target != param || !update.IsStatic() || !f.isKnown(update) {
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

// computeAhead has the loop load those known values that cost more to compute.
func (f *fission) computeAhead() {
	counter := f.body.Params[f.loop.Regions[0].Results[0].Def.Args[0].Index]
	if !f.known[counter] {
		return
	}
	loaded := f.worthLoading()
	for _, in := range f.body.Body {
		if len(in.Results) == 1 && loaded[in.Results[0]] {
			f.batch(in.Results[0])
		}
	}
	// Each such instruction becomes a reshape of its row, so that its users need not change.
	var body []*ir.Instr
	add := func(op ir.Op, attrs any, t ir.Type, args ...*ir.Value) *ir.Value {
		in := &ir.Instr{Op: op, Attrs: attrs, Args: args, Loc: f.loop.Loc}
		in.SetResults([]ir.Type{t})
		body = append(body, in)
		return in.Results[0]
	}
	iteration := counter
	if first := f.lines[counter].first; first != 0 {
		iteration = add(ir.OpSub, nil, counter.Type, counter, f.number(counter.DType, int(first)))
	}
	for _, in := range f.body.Body {
		if len(in.Results) == 1 && loaded[in.Results[0]] {
			v := in.Results[0]
			zeros := slices.Repeat([]*ir.Value{f.number(counter.DType, 0)}, v.Rank())
			rowType := ir.TensorOf(v.DType, prepended(1, v.Shape)...)
			row := add(ir.OpDynamicSlice, &ir.Shaped{Shape: rowType.Shape}, rowType, append([]*ir.Value{f.batches[v], iteration}, zeros...)...)
			in.Op, in.Attrs, in.Args, in.Regions = ir.OpReshape, &ir.Shaped{Shape: v.Shape}, []*ir.Value{row}, nil
		}
		body = append(body, in)
	}
	f.body.Body = body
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
