package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/symbolic"
)

// Region schedules a prepared region. Values that it captures count as stored. Poll panics if the work has been cancelled.
func Region(r *ir.Region, sizes *symbolic.Algebra, poll func()) *Schedule {
	f := &fuser{
		algebra:  algebra{sizes},
		poll:     poll,
		demands:  map[*ir.Value][]*node{},
		origins:  map[*ir.Value]origin{},
		uses:     map[*ir.Value]int{},
		updated:  map[*ir.Value]int{},
		absorbed: map[*ir.Instr]bool{},
		tables:   map[*ir.Blob]tensor.DType{},
	}
	for v := range (&ir.Instr{Regions: []*ir.Region{r}}).Uses() {
		f.uses[v]++
	}
	for in := range r.All() {
		f.trace(in)
	}
	s := f.region(r)
	for _, finish := range f.finishers {
		finish()
	}
	return s
}

type fuser struct {
	algebra
	poll     func()
	schedule *Schedule
	demands  map[*ir.Value][]*node
	origins  map[*ir.Value]origin
	uses     map[*ir.Value]int
	// absorbed marks the instructions that a later one does for them.
	absorbed map[*ir.Instr]bool
	// tables holds the constant matrices whose last axis a dot contracts, with the type of its other operand.
	tables map[*ir.Blob]tensor.DType
	// time falls as the walk goes back, so that it orders steps as they will run.
	time int
	// updated gives the time at which a value is overwritten, if it can be.
	updated map[*ir.Value]int
	// finishers fill in what depends on instructions that the walk has yet to reach.
	finishers []func()
}

// origin tells what a value was computed from by pointwise ops and views alone.
type origin uint8

const (
	fromReduction origin = 1 << iota
	fromProduct
)

func (f *fuser) trace(in *ir.Instr) {
	switch {
	case in.Op == ir.OpReduce:
		f.origins[in.Results[0]] = fromReduction
	case isProduct(in):
		f.origins[in.Results[0]] = fromProduct
		f.noteTables(in)
	case in.Op.Has(ir.Pointwise | ir.ViewCopy):
		for _, arg := range in.Args {
			if f.count(arg) == f.count(in.Results[0]) {
				f.origins[in.Results[0]] |= f.origins[arg]
			}
		}
	}
}

// isProduct reports whether an instruction becomes a kernel.Product.
func isProduct(in *ir.Instr) bool {
	return in.Op == ir.OpDot || in.Op == ir.OpConv || in.Op == ir.OpAttention
}

func (f *fuser) region(r *ir.Region) *Schedule {
	outer, s := f.schedule, &Schedule{Params: r.Params}
	f.schedule = s
	f.time--
	s.Results = f.places(r.Results)
	for _, in := range slices.Backward(r.Body) {
		f.poll()
		f.instruction(in)
	}
	slices.Reverse(s.Steps)
	f.schedule = outer
	return s
}

func (f *fuser) instruction(in *ir.Instr) {
	switch {
	case in.Op == ir.OpConstant || in.Op == ir.OpSize:
	case f.isUnused(in):
	case in.Op == ir.OpDynamicSlice:
		f.dynamicSlice(in)
	case in.Op == ir.OpDynamicUpdateSlice:
		f.dynamicUpdateSlice(in)
	case in.Op == ir.OpScatter && f.replace(in):
	case in.Op == ir.OpGather && f.gather(in):
	case in.Op == ir.OpConcat:
		f.concat(in)
	case in.Op == ir.OpWhile || in.Op == ir.OpCase:
		f.control(in)
	case in.Op == ir.OpRequire:
		f.require(in)
	case in.Op == ir.OpIota:
		f.iota(in)
	case in.Op.Has(ir.ViewCopy):
		f.view(in, in.Args[0], in.Args[0], f.viewOf(in))
	case in.Op.Has(ir.Pointwise) && in.Op.Info().Effect == ir.Pure:
		f.pointwise(in)
	case isProduct(in):
		f.product(in)
	case in.Op == ir.OpReduce && isPlain(in.Regions[0]):
		f.reduce(in)
	default:
		f.whole(in)
	}
}

// isUnused reports whether the users of an instruction have all looked through it, to its operands.
func (f *fuser) isUnused(in *ir.Instr) bool {
	canBeSkipped := in.Op == ir.OpConcat || in.Op.Has(ir.Pointwise) && in.Op.Info().Effect == ir.Pure
	return canBeSkipped && len(f.demands[in.Results[0]]) == 0
}

// require is a check, and a view of its operand. A view needs elements, so the check itself stands for a result without any.
func (f *fuser) require(in *ir.Instr) {
	x, writes := in.Args[0], in.Results
	if f.Bytes(x.Type) != 0 {
		f.view(in, x, x, f.dense(x.Shape))
		writes = nil
	}
	f.step(Whole, in, writes...).Reads = f.places(in.Args[1:])
}

func isPlain(r *ir.Region) bool {
	_, plain := r.PlainCombiner()
	return plain
}

// step adds a step before all those so far.
func (f *fuser) step(kind Kind, in *ir.Instr, writes ...*ir.Value) *Step {
	f.time--
	s := &Step{Kind: kind, Instr: in}
	for _, v := range writes {
		s.Writes = append(s.Writes, f.all(v))
	}
	f.schedule.Steps = append(f.schedule.Steps, s)
	return s
}

// all returns the place that is the whole of v.
func (f *fuser) all(v *ir.Value) Place { return Place{Value: v, Count: f.count(v)} }

// places demands values with their elements adjacent and in order. The list is filled in at the end.
func (f *fuser) places(values []*ir.Value) []Place {
	places := make([]Place, len(values))
	for i, v := range values {
		n := f.demand(f.group(takesDense, v.Shape), v, f.dense(v.Shape))
		f.finishers = append(f.finishers, func() { places[i] = Place{n.value, n.access.offset, f.count(v)} })
	}
	return places
}

func (f *fuser) control(in *ir.Instr) {
	s := f.step(Control, in, in.Results...)
	s.Regions = make([]*Schedule, len(in.Regions))
	for i, r := range slices.Backward(in.Regions) {
		s.Regions[i] = f.region(r)
	}
	f.time--
	s.Reads = f.places(in.Args)
}
