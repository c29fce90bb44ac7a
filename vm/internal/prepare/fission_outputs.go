package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
)

// A tail is the part of a loop's body that only makes its outputs, such as the back pointers of Viterbi's algorithm.
type tail struct {
	// outputs gives the traversal of each part of the state that is one.
	outputs map[int]traversal
	instrs  map[*ir.Instr]bool
	// inputs lists what it takes from the rest of the body.
	inputs []*ir.Value
	// gain estimates the instructions that an iteration saves without it.
	gain int
}

func (f *fission) findTail() *tail {
	t := &tail{outputs: map[int]traversal{}, instrs: map[*ir.Instr]bool{}}
	stores := func(v *ir.Value) int { return 2 * kernel.CeilDiv(v.Len(), cell.Lanes) }
	uses := map[*ir.Value]int{} // by the tail
	var read []*ir.Value
	join := func(in *ir.Instr, args []*ir.Value) {
		t.instrs[in] = true
		for _, arg := range args {
			uses[arg]++
			read = append(read, arg)
		}
	}
	for i, next := range f.body.Results {
		if traversal, isOutput := f.output(i); isOutput && f.fits(next.Def.Args[1]) {
			t.outputs[i] = traversal
			t.gain += stores(next.Def.Args[1])
			join(next.Def, next.Def.Args[1:2])
		}
	}
	isUsedElsewhere := func(v *ir.Value) bool { return uses[v] < f.uses[v] }
	isTooLarge := func(v *ir.Value) bool { return f.varies[v] && (!f.fits(v) || v.Len() > maxLoadedElements) }
	for _, in := range slices.Backward(f.body.Body) {
		isUsed := slices.ContainsFunc(in.Results, func(v *ir.Value) bool { return uses[v] > 0 })
		if !isUsed || slices.ContainsFunc(in.Results, isUsedElsewhere) || f.known[in.Results[0]] {
			continue
		}
		if f.hasRule(in) && !slices.ContainsFunc(in.Args, isTooLarge) && !slices.ContainsFunc(in.Results, isTooLarge) {
			join(in, in.Args)
			if in.Op.Has(ir.Pointwise) || in.Op == ir.OpReduce || in.Op == ir.OpDot {
				costs := costsOf(in)
				t.gain += min(costs.scalars, costs.strips, costs.kernels)
			}
		}
	}
	for _, v := range read {
		if f.varies[v] && !t.instrs[v.Def] && uses[v] > 0 {
			uses[v] = 0
			t.inputs = append(t.inputs, v)
			if !f.known[v] {
				t.gain -= stores(v)
			}
		}
	}
	return t
}

// finishAfter has the loop record what its tail takes, and runs that afterwards on all iterations at once.
// It returns the loop's results, or nil if that would not pay.
func (f *fission) finishAfter() []*ir.Value {
	const leastGain = 8
	t := f.findTail()
	if t.gain < leastGain || !f.known[f.counter()] {
		return nil
	}
	var recorded []*ir.Value
	for _, v := range t.inputs {
		if f.known[v] {
			f.batch(v)
		} else {
			recorded = append(recorded, v)
		}
	}
	kept := slices.DeleteFunc(ir.Axes(len(f.body.Params)), func(i int) bool {
		_, isOutput := t.outputs[i]
		return isOutput
	})
	nexts := f.body.Results
	state := f.make(f.recording(kept, recorded, t))
	for i, v := range recorded {
		f.batches[v] = state[len(kept)+i]
	}
	results := make([]*ir.Value, len(nexts))
	for i, next := range nexts {
		if traversal, isOutput := t.outputs[i]; isOutput {
			results[i] = f.collected(f.loop.Args[i], next.Def.Args[1], traversal)
		} else {
			results[i] = state[slices.Index(kept, i)]
		}
	}
	return results
}

// recording returns a loop without the tail, whose state is the parts that are kept and then a batch of each recorded value.
func (f *fission) recording(kept []int, recorded []*ir.Value, t *tail) *ir.Instr {
	condition := *f.loop.Regions[0]
	condition.Params = ir.Pick(condition.Params, kept)
	body := &ir.Region{Params: ir.Pick(f.body.Params, kept), Results: ir.Pick(f.body.Results, kept)}
	body.Body = slices.DeleteFunc(slices.Clone(f.body.Body), func(in *ir.Instr) bool { return t.instrs[in] })
	loop := &ir.Instr{Op: ir.OpWhile, Args: ir.Pick(f.loop.Args, kept), Regions: []*ir.Region{&condition, body}, Loc: f.loop.Loc}
	iteration := f.iteration(body)
	for _, v := range recorded {
		all := ir.TensorOf(v.DType, f.shape(v.Shape)...)
		loop.Args = append(loop.Args, f.filled(f.convert(f.number(iteration.DType, 0), v.DType), all.Shape))
		record := &ir.Value{Type: all}
		condition.Params, body.Params = append(condition.Params, &ir.Value{Type: all}), append(body.Params, record)
		row := f.appendTo(body, ir.OpReshape, &ir.Shaped{Shape: prepended(1, v.Shape)}, v)
		args := slices.Concat([]*ir.Value{record, row}, f.rowStarts(iteration, v))
		body.Results = append(body.Results, f.appendTo(body, ir.OpDynamicUpdateSlice, nil, args...))
	}
	for i := range body.Params {
		condition.Params[i].Index, body.Params[i].Index = i, i
	}
	return loop
}
