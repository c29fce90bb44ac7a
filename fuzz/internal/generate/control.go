package generate

import (
	"fmt"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

func controlMakers() []maker {
	return []maker{
		{weight: 7, make: (*generator).loop},
		{weight: 6, make: (*generator).branches},
		{weight: 5, make: (*generator).call},
		{weight: 1, make: (*generator).recursion, amberOnly: true},
		{weight: 1, make: single((*generator).growingLoop), amberOnly: true},
		{weight: 1, make: single((*generator).sizedByData), amberOnly: true},
	}
}

// nest enters a region, and returns the function that leaves it.
func (g *generator) nest() (leave func()) {
	outer := g.scope
	g.pool, g.depth = slices.Clip(g.pool), g.depth+1
	return func() { g.scope = outer }
}

// body returns a region's code, whose results have the types of the given values.
func (g *generator) body(reached bool, results ...*ir.Value) ir.Body {
	return func(params []*ir.Value) []*ir.Value {
		defer g.nest()()
		g.pool, g.unreached = append(g.pool, params...), g.unreached || !reached
		if g.unreached && !g.StableHLO && g.oneIn(2) {
			g.pool = append(g.pool, g.check(g.pick())...)
		}
		if g.depth <= maxDepth {
			g.grow(g.IntN(5))
		}
		values := make([]*ir.Value, len(results))
		for i, v := range results {
			values[i] = g.twin(v)
		}
		return values
	}
}

func (g *generator) number(n int) *ir.Value { return g.given(tensor.Scalar(int32(n))) }

func (g *generator) successor(n *ir.Value) *ir.Value { return g.Op(ir.OpAdd, n, g.Float(n.DType, 1)) }

// counted appends a loop of so many trips, whose state starts with its counter.
func (g *generator) counted(trips int, initial []*ir.Value, body ir.Body) []*ir.Value {
	limit := g.number(trips)
	return g.While(append([]*ir.Value{g.Float(tensor.I32, 0)}, initial...),
		func(state []*ir.Value) *ir.Value { return g.Compare(ir.LT, state[0], limit) },
		func(state []*ir.Value) []*ir.Value { return append([]*ir.Value{g.successor(state[0])}, body(state)...) })
}

func (g *generator) loop(x *ir.Value) []*ir.Value {
	state, trips := []*ir.Value{x, g.twin(x), g.pick()}[:g.between(1, 3)], choose(g, 0, 0, 1, 2, 3, 4)
	if g.limit == small && g.depth == 0 && g.oneIn(6) {
		trips = 11 // too many to unroll
	}
	return g.counted(trips, state, g.body(trips > 0, state...))
}

func (g *generator) branches(x *ir.Value) []*ir.Value {
	count := g.between(1, 3)
	taken := g.IntN(count)
	index := g.number(taken)
	switch g.IntN(5) {
	case 0:
		taken, index = count-1, g.number(choose(g, -1, 7))
	case 1:
		taken, index = -1, g.like(tensor.I32)
	case 2:
		count, taken = 2, taken%2
		index = g.given(tensor.Scalar(taken == 1))
	}
	in, results := &ir.Instr{Op: ir.OpCase, Args: []*ir.Value{index}}, []*ir.Value{x, g.pick()}[:g.between(1, 2)]
	for i := range count {
		in.Regions = append(in.Regions, g.Region(nil, g.body(taken < 0 || i == taken, results...)))
	}
	return g.Add(in)
}

// function adds a private function, whose body sees nothing but its parameters.
func (g *generator) function(params, results []ir.Type, body func(self *ir.Func, params []*ir.Value) []*ir.Value) *ir.Func {
	f := &ir.Func{Body: ir.NewRegion(params...), Results: results}
	defer g.nest()()
	g.scope = scope{pool: slices.Clip(f.Body.Params), depth: g.depth, closed: true}
	g.Fill(f.Body, func(params []*ir.Value) []*ir.Value { return body(f, params) })
	f.Name = fmt.Sprint("f", len(g.Module.Funcs))
	g.Module.Funcs = append(g.Module.Funcs, f)
	return f
}

func (g *generator) call(x *ir.Value) []*ir.Value {
	args := []*ir.Value{x, g.pick()}
	if len(g.callees) == 0 || g.oneIn(2) {
		results := args[:g.between(1, 2)]
		g.callees = append(g.callees, g.function(ir.Types(args), ir.Types(results), func(*ir.Func, []*ir.Value) []*ir.Value {
			return g.body(true, results...)(nil)
		}))
	}
	callee := g.callees[len(g.callees)-1]
	for i, p := range callee.Body.Params {
		if !args[i].Equal(p.Type) {
			args[i] = g.twin(p)
		}
	}
	if g.oneIn(3) {
		return g.Add(&ir.Instr{Op: ir.OpComposite, Attrs: &ir.Composite{Name: "fuzz.unknown", Version: 1, Callee: callee}, Args: args})
	}
	return g.Call(callee, args...)
}

func (g *generator) recursion(x *ir.Value) []*ir.Value {
	f := g.function([]ir.Type{{DType: tensor.I32}, x.Type}, []ir.Type{x.Type}, func(self *ir.Func, p []*ir.Value) []*ir.Value {
		return g.If(g.Compare(ir.LT, p[0], g.Float(tensor.I32, 2)), func([]*ir.Value) []*ir.Value {
			return g.Call(self, g.successor(p[0]), g.body(true, p[1])(nil)[0])
		}, returning(p[1]))
	})
	return g.Call(f, g.number(g.IntN(3)), x)
}

// growingLoop appends to a vector on each trip, so that its state has no static shape.
func (g *generator) growingLoop(x *ir.Value) *ir.Value {
	flat := g.Reshape(x, ir.Statics(x.Len()))
	start := g.Reverse(flat, 0)
	start.Shape = []int{ir.Dynamic}
	grown := g.counted(g.IntN(3), []*ir.Value{start}, func(state []*ir.Value) []*ir.Value {
		return []*ir.Value{g.Concat(0, g.twin(flat), state[1])}
	})[1]
	return g.DynamicSlice(grown, []*ir.Value{g.like(tensor.I32)}, g.Shape(flat))
}

// sizedByData keeps a part of x whose size only the data tells, and writes it into another tensor.
func (g *generator) sizedByData(x *ir.Value) *ir.Value {
	if x.Rank() == 0 {
		return nil
	}
	axis := g.axis(x)
	size := g.Clamp(g.Float(tensor.I64, 0), g.like(tensor.I64), g.SizeValue(g.Dim(x, axis)))
	part := g.SliceAxis(x, axis, ir.Static(0), g.SizeOf(size))
	starts, _ := g.block(x)
	return g.DynamicUpdateSlice(g.twin(x), g.Op(ir.OpAdd, part, part), starts)
}
