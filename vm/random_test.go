package vm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// Integers wrap, so every rewrite must keep every bit. The programs are dense in what
// the planner finds hard: views of views, shared values, and updates inside loops.
func TestOptimizationKeepsIntegerResults(t *testing.T) {
	for seed := range uint64(500) {
		g := &tangler{Builder: ir.NewBuilder(), Rand: rand.New(rand.NewPCG(seed, 1))}
		params := []ir.Type{ir.TensorOf(tensor.I32, g.shape()...), ir.TensorOf(tensor.I32, g.shape()...), ir.TensorOf(tensor.I32)}
		g.Func("main", params, func(args []*ir.Value) []*ir.Value {
			g.pool = slices.Clone(args)
			g.grow(4 + g.IntN(25))
			return []*ir.Value{g.pool[len(g.pool)-1], g.pick(), g.pick()}
		}).Public = true
		var inputs []*tensor.Tensor
		for _, p := range params {
			inputs = append(inputs, g.tensor(p.Shape))
		}
		requireAlike(t, fmt.Sprint("seed ", seed), g.Module, inputs, interpreted, []vm.Option{native, native, portable}[seed%3])
	}
}

type tangler struct {
	*ir.Builder
	*rand.Rand
	pool  []*ir.Value
	depth int
}

func (g *tangler) shape() []int {
	shape := make([]int, g.IntN(4))
	for i := range shape {
		shape[i] = []int{1, 2, 2, 3, 4, 6}[g.IntN(6)]
	}
	return shape
}

func (g *tangler) tensor(shape []int) *tensor.Tensor {
	t := tensor.New(tensor.I32, shape...)
	for i := range tensor.Data[int32](t) {
		tensor.Data[int32](t)[i] = g.Int32N(9) - 3
	}
	return t
}

func (g *tangler) number(n int) *ir.Value { return g.Builder.Int(tensor.I32, int64(n)) }

// pick favours recent values, so that chains form.
func (g *tangler) pick() *ir.Value {
	return g.pool[len(g.pool)-1-min(g.IntN(len(g.pool)), g.IntN(len(g.pool)), g.IntN(8))]
}

// like returns some value in the given shape.
func (g *tangler) like(shape []int) *ir.Value {
	for range 6 {
		x := g.pick()
		if x.Len() == ir.Product(shape) {
			return g.Reshape(x, ir.Statics(shape...))
		}
		var axes []int
		for _, size := range x.Shape {
			if i := slices.IndexFunc(ir.Axes(len(shape)), func(axis int) bool { return shape[axis] == size && !slices.Contains(axes, axis) }); i >= 0 {
				axes = append(axes, i)
			}
		}
		if len(axes) == x.Rank() && g.IntN(x.Rank()*4+2) > 0 {
			return g.Broadcast(x, ir.Statics(shape...), axes)
		}
	}
	if len(shape) > 0 && g.IntN(2) == 0 {
		return g.Iota(tensor.I32, ir.Statics(shape...), g.IntN(len(shape)))
	}
	return g.Constant(ir.TensorOf(tensor.I32, shape...), g.tensor(shape).Bytes())
}

func (g *tangler) someAxes(x *ir.Value) []int {
	return slices.DeleteFunc(ir.Axes(x.Rank()), func(int) bool { return g.IntN(2) == 0 })
}

func (g *tangler) block(x *ir.Value) (starts []*ir.Value, shape []int) {
	for _, size := range x.Shape {
		starts, shape = append(starts, g.like(nil)), append(shape, []int{1, size, 1 + g.IntN(size)}[g.IntN(3)])
	}
	return starts, shape
}

func (g *tangler) grow(count int) {
	for range count {
		if v := g.derive(g.pick()); v.Len() <= 600 {
			g.pool = append(g.pool, v)
		}
	}
}

func (g *tangler) derive(x *ir.Value) *ir.Value {
	rank := x.Rank()
	switch choice := g.IntN(24); {
	case choice == 0:
		return g.Transpose(x, g.Perm(rank)...)
	case choice == 1:
		return g.Reverse(x, g.someAxes(x)...)
	case choice == 2:
		var shape []int
		for rest := x.Len(); rest > 1; {
			if factor := 1 + g.IntN(min(rest, 12)); rest%factor == 0 && (len(shape) < 4 || factor > 1) {
				shape, rest = append(shape, factor), rest/factor
			} else if g.IntN(8) == 0 {
				shape, rest = append(shape, rest), 1
			}
		}
		return g.Reshape(x, ir.Statics(shape...))
	case choice == 3:
		start, limit, stride := make([]int, rank), make([]int, rank), make([]int, rank)
		for i, size := range x.Shape {
			start[i] = g.IntN(size) * g.IntN(2)
			limit[i], stride[i] = size-g.IntN(size-start[i])*g.IntN(2), 1+g.IntN(3)/2
		}
		return g.Slice(x, ir.Statics(start...), ir.Statics(limit...), ir.Statics(stride...))
	case choice == 4:
		return g.Reduce([]ir.Op{ir.OpAdd, ir.OpMax}[g.IntN(2)], x, g.number(0), g.someAxes(x)...)
	case choice <= 6 && rank > 0:
		axes := ir.Axes(rank)[rank-1-g.IntN(rank):]
		sums := g.Op(ir.OpMul, g.Reduce(ir.OpAdd, x, g.like(nil), axes...), g.number(3))
		g.pool = append(g.pool, sums)
		return g.Op(ir.OpSub, x, g.Broadcast(sums, g.Shape(x), ir.Axes(rank, axes)))
	case choice == 7 && rank > 0:
		return g.Concat(g.IntN(rank), g.like(x.Shape), x)
	case choice == 8:
		starts, shape := g.block(x)
		return g.DynamicSlice(x, starts, ir.Statics(shape...))
	case choice <= 10:
		starts, shape := g.block(x)
		return g.DynamicUpdateSlice(x, g.like(shape), starts)
	case choice == 11 && rank > 0:
		axis := g.IntN(rank)
		return g.Dot(x, g.like([]int{x.Shape[axis], 1 + g.IntN(4)}), ir.Dot{LhsContract: []int{axis}, RhsContract: []int{0}})
	case choice == 12 && g.depth < 2:
		return g.loop(x)
	case choice == 13 && g.depth < 2:
		branch := func([]*ir.Value) []*ir.Value { return g.nested(nil, x) }
		return g.If(g.Compare(ir.LT, g.like(nil), g.number(1)), branch, branch)[0]
	case choice == 14 && g.depth < 2 && x.Len() <= 72:
		return g.scan(x)
	case choice == 15 && rank > 0:
		return g.gather(x, g.shape())
	case choice == 16 && rank > 0:
		return g.scatter(x, g.shape())
	case choice == 18 && rank > 0 && x.Shape[rank-1] > 1:
		columns := make([]*ir.Value, x.Shape[rank-1])
		for k := range columns {
			columns[k] = g.like(append(slices.Clone(x.Shape[:rank-1]), 1))
		}
		return g.Op(ir.OpSub, x, g.Concat(rank-1, columns...))
	case choice == 17:
		low, high, interior := make([]int, rank), make([]int, rank), make([]int, rank)
		for axis := range rank {
			low[axis], high[axis], interior[axis] = g.IntN(2), g.IntN(2), g.IntN(4)/3
		}
		return g.Pad(x, g.like(nil), ir.Statics(low...), ir.Statics(high...), ir.Statics(interior...))
	}
	return g.Op([]ir.Op{ir.OpAdd, ir.OpMul, ir.OpSub, ir.OpXor, ir.OpMax, ir.OpShiftLeft, ir.OpShiftRightLogical}[g.IntN(7)], x, g.like(x.Shape))
}

// nested fills a region, and returns values with the shapes of the given ones.
func (g *tangler) nested(params []*ir.Value, shapes ...*ir.Value) (results []*ir.Value) {
	outer := g.pool
	g.pool, g.depth = slices.Concat(outer, params), g.depth+1
	g.grow(g.IntN(6))
	for _, v := range shapes {
		results = append(results, g.like(v.Shape))
	}
	g.pool, g.depth = outer, g.depth-1
	return results
}

func (g *tangler) loop(x *ir.Value) *ir.Value {
	trips := []int{0, 2, 9, 10}[g.IntN(4)] // the short ones are unrolled
	state := g.While([]*ir.Value{g.number(0), x, g.like(x.Shape)},
		func(state []*ir.Value) *ir.Value { return g.Compare(ir.LT, state[0], g.number(trips)) },
		func(state []*ir.Value) []*ir.Value {
			return append([]*ir.Value{g.Op(ir.OpAdd, state[0], g.number(1))}, g.nested(state, state[1:]...)...)
		})
	g.pool = append(g.pool, state[1])
	return state[2]
}
