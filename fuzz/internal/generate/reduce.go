package generate

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func reductionMakers() []maker {
	return []maker{
		{weight: 12, make: single((*generator).reduce)},
		{weight: 3, make: (*generator).extremum},
		{weight: 4, make: (*generator).reduceWindow},
		{weight: 2, make: (*generator).scan},
		{weight: 2, make: single((*generator).selectAndScatter)},
		{weight: 3, make: (*generator).sort},
		{weight: 2, make: (*generator).topK},
	}
}

// associative returns an op whose order matters only to rounding, and an initial value for it.
func (g *generator) associative(dtype tensor.DType) (ir.Op, *ir.Value) {
	op := ir.OpAdd
	switch {
	case dtype.IsFloat():
		op = choose(g, ir.OpAdd, ir.OpAdd, ir.OpMax, ir.OpMin)
	case !dtype.IsComplex():
		op = choose(g, ir.OpAdd, ir.OpAdd, ir.OpMax, ir.OpMin, ir.OpMul, ir.OpAnd, ir.OpOr, ir.OpXor)
	}
	if g.StableHLO && !inStableHLO(op, dtype) {
		op = ir.OpOr
	}
	switch {
	case !g.StableHLO && g.oneIn(3): // StableHLO may combine it any number of times
		return op, g.like(dtype)
	case op == ir.OpMax && dtype != tensor.Bool:
		return op, g.Float(dtype, math.Inf(-1))
	case op == ir.OpMin:
		return op, g.Float(dtype, math.Inf(1))
	case op == ir.OpMul:
		return op, g.Float(dtype, 1)
	case op == ir.OpAnd:
		return op, g.Op(ir.OpNot, g.Float(dtype, 0))
	}
	return op, g.Float(dtype, 0)
}

// orderedCombiner is for the ops that combine in a specified order, and so may do so by any rule.
func (g *generator) orderedCombiner(dtype tensor.DType) *ir.Region {
	if g.oneIn(2) {
		return g.scalarRegion([]tensor.DType{dtype, dtype})
	}
	op, _ := g.associative(dtype)
	return g.Combiner(op, dtype)
}

func (g *generator) reduce(x *ir.Value) *ir.Value {
	op, initial := g.associative(x.DType)
	combine := g.Combiner(op, x.DType)
	if x.DType.IsInteger() && g.oneIn(5) { // the same rule, where the kernels do not recognize it
		combine = g.Region(ir.Types(combine.Params), func(p []*ir.Value) []*ir.Value {
			return []*ir.Value{g.Op(ir.OpNot, g.Op(ir.OpNot, g.Op(op, p...)))}
		})
	}
	return g.Add(&ir.Instr{Op: ir.OpReduce, Attrs: &ir.OnAxes{Axes: g.someAxes(x.Rank())}, Args: []*ir.Value{x, initial}, Regions: []*ir.Region{combine}})[0]
}

// extremum is argmax or argmin, as JAX writes them.
func (g *generator) extremum(x *ir.Value) []*ir.Value {
	if x.DType.IsComplex() || x.DType == tensor.Bool {
		return nil
	}
	axis, direction, initial := g.axis(x), ir.GT, math.Inf(-1)
	if g.oneIn(2) {
		direction, initial = ir.LT, math.Inf(1)
	}
	value, index := ir.TensorOf(x.DType), ir.TensorOf(tensor.I32)
	combine := g.Region([]ir.Type{value, index, value, index}, func(p []*ir.Value) []*ir.Value {
		wins := g.Op(ir.OpOr, g.Compare(direction, p[0], p[2]), g.Compare(ir.NE, p[0], p[0]))
		ties := g.Op(ir.OpAnd, g.Compare(ir.EQ, p[0], p[2]), g.Compare(ir.LT, p[1], p[3]))
		first := g.Op(ir.OpOr, wins, ties)
		return []*ir.Value{g.Select(first, p[0], p[2]), g.Select(first, p[1], p[3])}
	})
	args := []*ir.Value{g.withoutNaN(x), g.Iota(tensor.I32, g.Shape(x), axis), g.withoutNaN(g.Float(x.DType, initial)), g.Float(tensor.I32, 0)}
	return g.Add(&ir.Instr{Op: ir.OpReduce, Attrs: &ir.OnAxes{Axes: []int{axis}}, Args: args, Regions: []*ir.Region{combine}})
}

// motion returns a way to slide over so many axes.
func (g *generator) motion(rank int, dilated bool) ir.Motion {
	m := ir.Motion{Strides: g.sizes(rank, 1, 1, 1, 2, 3), Low: g.sizes(rank, 0, 0, 1, 2), High: g.sizes(rank, 0, 0, 1, 2)}
	if dilated {
		m.Low, m.InputDilation, m.WindowDilation = g.sizes(rank, 0, 1, 2, -1), g.sizes(rank, 1, 1, 2), g.sizes(rank, 1, 1, 2, 3)
	}
	return m
}

func (g *generator) reduceWindow(x *ir.Value) []*ir.Value {
	op, initial := g.associative(x.DType)
	combine := g.Combiner(op, x.DType)
	if !g.StableHLO && g.oneIn(3) {
		combine = g.orderedCombiner(x.DType)
	}
	return g.ReduceWindow([]*ir.Value{x}, []*ir.Value{initial}, g.sizes(x.Rank(), 1, 1, 2, 3), g.motion(x.Rank(), g.oneIn(3)), combine)
}

// scan is a cumulative sum or the like, from either end.
func (g *generator) scan(x *ir.Value) []*ir.Value {
	axis := g.axis(x)
	if x.Rank() == 0 || x.Len()*x.Shape[axis] > 10*large {
		return nil
	}
	window, padding := g.sizes(x.Rank(), 1), g.sizes(x.Rank(), 0)
	window[axis], padding[axis] = ir.Static(x.Shape[axis]), ir.Static(x.Shape[axis]-1)
	op, initial := g.associative(x.DType)
	return g.ReduceWindow([]*ir.Value{x}, []*ir.Value{initial}, window, choose(g, ir.Motion{Low: padding}, ir.Motion{High: padding}), g.Combiner(op, x.DType))
}

func (g *generator) comparator(dtypes ...tensor.DType) *ir.Region {
	var params []ir.Type
	for _, dtype := range dtypes {
		params = append(params, ir.TensorOf(dtype), ir.TensorOf(dtype))
	}
	a := &ir.Compare{Direction: choose(g, ir.LT, ir.GT), Total: dtypes[0].IsFloat() && g.oneIn(2)}
	return g.Region(params, func(p []*ir.Value) []*ir.Value {
		switch {
		case len(p) > 2 && g.oneIn(2):
			return []*ir.Value{g.Select(g.Compare(ir.EQ, p[0], p[1]), g.Compare(ir.LT, p[2], p[3]), g.Emit(ir.OpCompare, a, p[0], p[1]))}
		case dtypes[0].IsInteger() && g.oneIn(3):
			mask := g.Float(dtypes[0], 5)
			return []*ir.Value{g.Emit(ir.OpCompare, a, g.Op(ir.OpAnd, p[0], mask), g.Op(ir.OpAnd, p[1], mask))}
		}
		return []*ir.Value{g.Emit(ir.OpCompare, a, p[0], p[1])}
	})
}

func (g *generator) selectAndScatter(x *ir.Value) *ir.Value {
	x, zero := g.withoutNaN(x), g.Float(x.DType, 0)
	pooled := g.ReduceWindow([]*ir.Value{x}, []*ir.Value{zero}, g.sizes(x.Rank(), 1, 2, 3), g.motion(x.Rank(), false), g.Combiner(ir.OpMax, x.DType))[0]
	selects := g.Region([]ir.Type{zero.Type, zero.Type}, func(p []*ir.Value) []*ir.Value {
		return []*ir.Value{g.Compare(choose(g, ir.GE, ir.GE, ir.LE, ir.GT), p[0], p[1])}
	})
	return g.Add(&ir.Instr{
		Op: ir.OpSelectAndScatter, Attrs: pooled.Def.Attrs, Args: []*ir.Value{x, g.twin(pooled), zero},
		Regions: []*ir.Region{selects, g.Combiner(ir.OpAdd, x.DType)},
	})[0]
}

func (g *generator) sort(x *ir.Value) []*ir.Value {
	args, dtypes := []*ir.Value{g.withoutNaN(x)}, []tensor.DType{x.DType}
	for range g.IntN(3) {
		dtypes = append(dtypes, g.dtype())
		args = append(args, g.withoutNaN(g.like(dtypes[len(args)], x.Shape...)))
	}
	return g.Add(&ir.Instr{Op: ir.OpSort, Attrs: &ir.OnAxis{Axis: g.axis(x)}, Args: args, Regions: []*ir.Region{g.comparator(dtypes...)}})
}

func (g *generator) topK(x *ir.Value) []*ir.Value {
	if x.Rank() == 0 {
		return nil
	}
	values, indices := g.TopK(g.withoutNaN(x), ir.Static(g.part(x.Shape[x.Rank()-1])))
	return []*ir.Value{values, indices}
}
