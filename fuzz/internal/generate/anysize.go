package generate

import (
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// AnySizes returns a module whose function main takes two tensors, and is valid whatever their dynamic sizes are.
// It computes other sizes from those. Its samples differ in all of them, and have sizes of 0 and 1 too.
func AnySizes(r *rand.Rand) *ir.Module {
	p := &polymorphic{generator: newGenerator(r, Options{})}
	p.closed = true
	t := ir.TensorOf(choose(p, tensor.F32, tensor.F32, tensor.I32, tensor.I32, tensor.F64, tensor.U8), ir.Dynamic)
	for range p.IntN(3) {
		t.Shape = append(t.Shape, choose(p, ir.Dynamic, ir.Dynamic, 1, 2, 3, 8))
	}
	most := []int{40, 17, 9}[t.Rank()-1]
	p.main.Body = ir.NewRegion(t, t)
	p.Fill(p.main.Body, func(params []*ir.Value) []*ir.Value { return p.steps(params[0], params[1], most) })
	p.main.Results = ir.Types(p.main.Body.Results)
	for range 6 {
		shape := slices.Clone(t.Shape)
		for axis, size := range shape {
			if size == ir.Dynamic {
				shape[axis] = choose(p, 0, 1, 1, 2, 3, 4, 8, p.between(2, most), p.between(2, most), p.between(2, most))
			}
		}
		other := slices.Clone(shape) // it agrees on all axes but the first, and sometimes on that one by chance
		other[0] = choose(p, shape[0], p.between(0, most))
		inputs := []*tensor.Tensor{p.tensor(ir.TensorOf(t.DType, shape...)), p.tensor(ir.TensorOf(t.DType, other...))}
		p.Module.Samples = append(p.Module.Samples, ir.Sample{Func: "main", Inputs: inputs})
	}
	return p.Module
}

// polymorphic builds such a program. No step relies on a size, so none traps.
type polymorphic struct{ *generator }

func (p *polymorphic) steps(x, other *ir.Value, most int) (results []*ir.Value) {
	x = p.join(p.formula(x), other)
	elements := 2 * span(ir.TensorOf(x.DType, slices.Repeat([]int{most}, x.Rank())...))
	steps := []struct {
		apply func(x *ir.Value, axis int) *ir.Value
		// growth bounds the factor by which the step adds elements.
		growth float64
	}{
		{p.mixed, 1}, {p.mixed, 1}, {p.sliced, 1}, {p.sliced, 1}, {p.reordered, 1}, {p.merged, 1}, {p.split, 1},
		{p.centred, 1}, {p.summed, 1}, {p.pooled, 2}, {p.accumulated, 1}, {p.gathered, 1}, {p.looped, 1}, {p.branched, 1},
		{p.filtered, 1}, {p.padded, 3}, {p.doubled, 2}, {p.repeated, 3}, {p.multiplied, 1},
	}
	for count := p.between(1, 7); count > 0; count-- {
		if step := choose(p, steps...); elements*step.growth <= medium {
			x = step.apply(x, p.axis(x))
			elements *= step.growth
		}
		if count == 1 || p.oneIn(5) {
			results = append(results, x)
		}
	}
	return results
}

// join brings together two tensors whose first sizes may differ.
func (p *polymorphic) join(x, y *ir.Value) *ir.Value {
	common := p.MinSize(p.Dim(x, 0), p.Dim(y, 0))
	start := func(v *ir.Value) *ir.Value { return p.SliceAxis(v, 0, ir.Static(0), common) }
	switch p.IntN(4) {
	case 0:
		return p.Concat(0, x, y)
	case 1:
		return p.Op(ir.OpAdd, start(x), start(y))
	case 2:
		return p.DynamicUpdateSlice(y, start(x), p.startsAt(y, []*ir.Value{p.index(p.IntN(3))}))
	}
	return x
}

func (p *polymorphic) zero(x *ir.Value) *ir.Value { return p.Float(x.DType, 0) }

// along returns a list for the axes of x, which has a size on one and a number on the others.
func (p *polymorphic) along(x *ir.Value, axis int, size ir.Size, others int) []ir.Size {
	sizes := p.sizes(x.Rank(), others)
	sizes[axis] = size
	return sizes
}

// part returns a size from 0 to n.
func (p *polymorphic) part(n ir.Size) ir.Size {
	k := ir.Static(p.between(1, 4))
	switch p.IntN(4) {
	case 0:
		return p.MinSize(n, k)
	case 1:
		return p.MaxSize(p.SubSize(n, k), ir.Static(0))
	case 2:
		return p.DivSize(n, k)
	}
	return p.SubSize(n, p.DivSize(n, k))
}

func (p *polymorphic) mixed(x *ir.Value, axis int) *ir.Value {
	return p.formula(x, p.Iota(x.DType, p.Shape(x), axis), p.Reverse(x, axis), p.SizeValue(p.Dim(x, axis)))
}

func (p *polymorphic) sliced(x *ir.Value, axis int) *ir.Value {
	limits := p.Shape(x)
	if p.oneIn(2) {
		limits[axis] = p.part(limits[axis])
	}
	if p.oneIn(4) {
		return p.DynamicSlice(x, slices.Repeat([]*ir.Value{p.index(p.IntN(4))}, x.Rank()), limits)
	}
	return p.Slice(x, p.along(x, axis, p.part(limits[axis]), 0), limits, p.along(x, axis, ir.Static(p.between(1, 3)), 1))
}

func (p *polymorphic) reordered(x *ir.Value, axis int) *ir.Value {
	if p.oneIn(4) {
		return p.Add(&ir.Instr{
			Op: ir.OpSort, Attrs: &ir.OnAxis{Axis: axis},
			Args: []*ir.Value{p.withoutNaN(x)}, Regions: []*ir.Region{p.comparator(x.DType)},
		})[0]
	}
	return p.Transpose(p.Reverse(x, p.someAxes(x.Rank())...), p.Perm(x.Rank())...)
}

func (p *polymorphic) merged(x *ir.Value, axis int) *ir.Value {
	shape, end := p.Shape(x), min(axis+2, x.Rank())
	return p.Reshape(x, slices.Replace(slices.Clone(shape), axis, end, p.MulSize(shape[axis:end]...)))
}

// split cuts an axis into groups, and drops what is left over.
func (p *polymorphic) split(x *ir.Value, axis int) *ir.Value {
	group := ir.Static(p.between(1, 3))
	count := p.DivSize(p.Dim(x, axis), group)
	whole := p.SliceAxis(x, axis, ir.Static(0), p.MulSize(count, group))
	return p.Reshape(whole, slices.Replace(p.Shape(x), axis, axis+1, choose(p, []ir.Size{count, group}, []ir.Size{group, count})...))
}

func (p *polymorphic) centred(x *ir.Value, axis int) *ir.Value {
	reduced := p.Reduce(choose(p, ir.OpAdd, ir.OpMax), x, p.zero(x), axis)
	return p.Op(ir.OpSub, x, p.Broadcast(reduced, p.Shape(x), ir.Axes(x.Rank(), []int{axis})))
}

func (p *polymorphic) summed(x *ir.Value, axis int) *ir.Value {
	shape := p.Shape(x)
	shape[axis] = ir.Static(1)
	return p.Reshape(p.Reduce(ir.OpAdd, x, p.zero(x), axis), shape)
}

func (p *polymorphic) pooled(x *ir.Value, axis int) *ir.Value {
	some := func(low, high, others int) []ir.Size {
		return p.along(x, axis, ir.Static(p.between(low, high)), others)
	}
	m := ir.Motion{Strides: some(1, 2, 1), Low: some(0, 1, 0), High: some(0, 1, 0)}
	return p.ReduceWindow([]*ir.Value{x}, []*ir.Value{p.zero(x)}, some(2, 3, 1), m, p.Combiner(choose(p, ir.OpAdd, ir.OpMax), x.DType))[0]
}

func (p *polymorphic) accumulated(x *ir.Value, axis int) *ir.Value {
	window := p.MaxSize(p.Dim(x, axis), ir.Static(1))
	m := ir.Motion{Low: p.along(x, axis, p.SubSize(window, ir.Static(1)), 0)}
	return p.ReduceWindow([]*ir.Value{x}, []*ir.Value{p.zero(x)}, p.along(x, axis, window, 1), m, p.Combiner(ir.OpAdd, x.DType))[0]
}

// gathered takes rows, or adds them up in segments, by indices that are partly out of range.
func (p *polymorphic) gathered(x *ir.Value, _ int) *ir.Value {
	rows := p.Dim(x, 0)
	indices := p.Op(choose(p, ir.OpDiv, ir.OpMul, ir.OpXor), p.Iota(tensor.I32, []ir.Size{rows}, 0), p.index(p.between(1, 3)))
	if p.oneIn(2) {
		table := p.Pad(x, p.zero(x), nil, p.along(x, 0, ir.Static(1), 0), nil) // a window needs a row
		return p.take(table, indices)
	}
	table := p.Pad(x, p.zero(x), p.along(x, 0, ir.Static(1), 0), nil, nil)
	sums := p.Scatter(table, indices, x, rowIndexing(x.Rank(), indices), p.Combiner(ir.OpAdd, x.DType))
	return p.SliceAxis(sums, 0, ir.Static(0), rows)
}

// looped adds each slice of an axis to the next, for as many trips as a size says.
func (p *polymorphic) looped(x *ir.Value, axis int) *ir.Value {
	shape := p.Shape(x)
	trips := p.Convert(p.SizeValue(p.MinSize(shape[axis], ir.Static(12))), tensor.I32)
	shape[axis] = p.MinSize(shape[axis], ir.Static(1))
	starts := func(i *ir.Value) []*ir.Value {
		return p.startsAt(x, append(slices.Repeat([]*ir.Value{p.index(0)}, axis), i))
	}
	goesOn := func(state []*ir.Value) *ir.Value { return p.Compare(ir.LT, state[0], trips) }
	return p.While([]*ir.Value{p.index(0), x}, goesOn, func(state []*ir.Value) []*ir.Value {
		next := p.successor(state[0])
		sum := p.Op(ir.OpAdd, p.DynamicSlice(state[1], starts(state[0]), shape), p.DynamicSlice(x, starts(next), shape))
		return []*ir.Value{next, p.DynamicUpdateSlice(state[1], sum, starts(next))}
	})[1]
}

// branched takes a branch by a size. The branches' results may differ in size.
func (p *polymorphic) branched(x *ir.Value, axis int) *ir.Value {
	isShort := p.Compare(choose(p, ir.LT, ir.EQ), p.SizeValue(p.Dim(x, axis)), p.Int(tensor.I64, int64(p.between(1, 5))))
	branch := func([]*ir.Value) []*ir.Value { return []*ir.Value{choose(p, p.mixed, p.sliced)(x, axis)} }
	return p.If(isShort, branch, branch)[0]
}

// filtered keeps a part whose size depends on the data.
func (p *polymorphic) filtered(x *ir.Value, axis int) *ir.Value {
	// Whole numbers, so that rounding does not decide the size.
	counts := p.Convert(p.Compare(ir.GT, p.Convert(p.main.Body.Params[0], tensor.I32), p.index(0)), tensor.I64)
	count := p.SizeOf(p.Reduce(ir.OpAdd, counts, p.zero(counts), ir.Axes(counts.Rank())...))
	return p.SliceAxis(x, axis, ir.Static(0), p.MinSize(count, p.Dim(x, axis)))
}

func (p *polymorphic) padded(x *ir.Value, axis int) *ir.Value {
	low, high := p.along(x, axis, ir.Static(p.IntN(2)), 0), p.along(x, axis, p.part(p.Dim(x, axis)), 0)
	return p.Pad(x, p.Float(x.DType, 3), low, high, p.along(x, axis, ir.Static(choose(p, 0, 0, 1)), 0))
}

func (p *polymorphic) doubled(x *ir.Value, axis int) *ir.Value {
	part := p.SliceAxis(p.formula(x), axis, ir.Static(0), p.part(p.Dim(x, axis)))
	return p.Concat(axis, choose(p, []*ir.Value{x, part}, []*ir.Value{part, x})...)
}

func (p *polymorphic) repeated(x *ir.Value, axis int) *ir.Value {
	count := choose(p, ir.Static(2), p.MinSize(p.Dim(x, axis), ir.Static(3)))
	place := p.IntN(x.Rank() + 1)
	return p.Broadcast(x, slices.Insert(p.Shape(x), place, count), ir.Axes(x.Rank()+1, []int{place}))
}

// multiplied contracts an axis with a matrix of a few columns.
func (p *polymorphic) multiplied(x *ir.Value, axis int) *ir.Value {
	depth := p.Dim(x, axis)
	shape := []ir.Size{depth, p.MinSize(depth, ir.Static(p.between(1, 20)))}
	matrix := p.Op(ir.OpSub, p.Iota(x.DType, shape, 0), p.Iota(x.DType, shape, 1))
	return p.Dot(x, matrix, ir.Dot{LhsContract: []int{axis}, RhsContract: []int{0}})
}
