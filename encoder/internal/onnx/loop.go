package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// An iteration is what the body of a loop gives.
type iteration struct {
	// proceed is a scalar boolean.
	proceed array
	carried []value
	// rows are stacked over the iterations.
	rows []array
}

// A loop's state is a counter, whether to proceed, the carried values, and a buffer for each stack of rows.
type loop struct {
	*importer
	body          func(i array, carried []value) iteration
	carried, rows []layout
	// counted is set if the body always asks to proceed.
	counted bool
}

// loop runs the body while it asks to proceed, and at most limit times unless that is nil.
func (im *importer) loop(limit term, proceed array, initial []value, body func(array, []value) iteration) (final []value, stacks []array) {
	l := &loop{importer: im, body: body, carried: each(initial, im.layoutOf)}
	l.settle()
	l.counted = l.counted && limit != nil
	capacity := im.number(0)
	if l.counted {
		limit = im.elements(proceed)[0].Where(limit.Max(0), 0)
		capacity = limit
	}
	state := append([]array{im.number(0).Scalar(), proceed}, im.flatten(l.carried, initial)...)
	for _, row := range l.rows {
		state = append(state, im.zeros(row, capacity))
	}
	running := func(state []array) array {
		switch {
		case l.counted:
			return state[0].Lt(limit.Scalar())
		case limit == nil:
			return state[1]
		}
		return state[0].Lt(limit.Scalar()).And(state[1])
	}
	if l.counted || len(l.rows) == 0 {
		state = l.while(capacity, state, running, l.step)
	} else {
		state = l.while(nil, state, running, func(state []array) []array { return l.fill(state, running) })
	}
	final, stacks = im.rebuild(l.carried, state[2:])
	for i, stack := range stacks {
		if !l.counted {
			stacks[i] = stack.Slice(0, zero, im.SizeOf(state[0].Value))
		}
	}
	return final, stacks
}

// settle lowers the body on trial, widening the layouts of the carried values until they fit what it gives back.
func (l *loop) settle() {
	for {
		var next iteration
		var joined []layout
		types := append([]ir.Type{ir.TensorOf(tensor.I64)}, typesOf(l.carried)...)
		trial := l.Region(types, func(params []*ir.Value) []*ir.Value {
			l.sym.InRegion(func() {
				carried, _ := l.rebuild(l.carried, l.Arrays(params[1:]))
				next = l.body(l.Array(params[0]), carried)
			})
			return nil
		})
		for i, v := range next.carried {
			joined = append(joined, l.join(l.carried[i], l.layoutOf(v), l.refuseRanks))
		}
		if slices.EqualFunc(joined, l.carried, layout.equal) {
			l.counted = next.proceed.Def != nil && next.proceed.Def.Literal() != nil &&
				l.sym.Elements(next.proceed.Value)[0].Is(1)
			l.rows = l.rowLayouts(next.rows, trial)
			return
		}
		l.carried = joined
	}
}

// rowLayouts leaves out the sizes that are known only inside the body.
func (l *loop) rowLayouts(rows []array, body *ir.Region) []layout {
	inner := map[*ir.Instr]bool{}
	for in := range body.All() {
		inner[in] = true
	}
	isInner := func(leaf symbolic.Leaf) bool {
		return inner[leaf.Value.Def] || slices.Contains(body.Params, leaf.Value)
	}
	return each(rows, func(row array) layout {
		dims := each(l.dims(row), func(size term) term {
			return either(slices.ContainsFunc(size.Leaves(), isInner), nil, size)
		})
		return layout{dtype: row.DType, dims: dims}
	})
}

// while is a loop over the state, whose buffers have the capacity, or one that varies if that is nil.
func (l *loop) while(capacity term, initial []array, condition func([]array) array, body func([]array) []array) []array {
	buffers := each(l.rows, func(row layout) layout {
		return layout{dtype: row.dtype, dims: append([]term{capacity}, row.dims...)}
	})
	types := slices.Concat(ir.Types(lower.Values(initial[:2])), typesOf(l.carried), typesOf(buffers))
	region := func(build func([]array) []array) *ir.Region {
		return l.Region(types, func(params []*ir.Value) (results []*ir.Value) {
			l.rebuild(buffers, l.buffers(l.Arrays(params)))
			l.sym.InRegion(func() { results = lower.Values(build(l.Arrays(params))) })
			return results
		})
	}
	test := region(func(state []array) []array { return []array{condition(state)} })
	final := l.Arrays(l.Add(&ir.Instr{Op: ir.OpWhile, Args: lower.Values(initial),
		Regions: []*ir.Region{test, region(body)}}))
	l.rebuild(buffers, l.buffers(final))
	return final
}

func (l *loop) buffers(state []array) []array { return state[len(state)-len(l.rows):] }

func (l *loop) step(state []array) []array {
	i := state[0]
	carried, buffers := l.rebuild(l.carried, state[2:])
	next := l.body(i, carried)
	for k, row := range next.rows {
		for axis, size := range l.rows[k].dims {
			if size == nil {
				buffers[k] = widened(buffers[k], 1+axis, row.Dim(axis))
			}
		}
		buffers[k] = buffers[k].WithBlock(0, i, row.Unsqueeze(0))
	}
	return slices.Concat([]array{i.Add(1), next.proceed}, l.flatten(l.carried, next.carried), buffers)
}

// widened pads an axis to at least a size. It is a loop of one iteration or none, since only that passes x on without a copy.
func widened(x array, axis int, size ir.Size) array {
	missing := func(x array) ir.Size { return x.B.SubSize(size, x.Dim(axis)) }
	return lower.While([]array{x},
		func(state []array) array { return lower.Scalar(x.B, tensor.I64, missing(state[0])).Gt(0) },
		func(state []array) []array { return []array{state[0].Pad(axis, zero, missing(state[0]), 0)} })[0]
}

// fill doubles the buffers, and iterates until they are full. Shapes then
// change only a few times, however long the loop runs.
func (l *loop) fill(state []array, running func([]array) array) []array {
	const first = 64
	buffers := l.buffers(state)
	capacity := l.dim(buffers[0], 0).Mul(2).Max(first)
	for k, buffer := range buffers {
		buffers[k] = l.padTo(buffer, 0, capacity)
	}
	return l.while(capacity, state, func(state []array) array {
		return running(state).And(state[0].Lt(capacity.Scalar()))
	}, l.step)
}
