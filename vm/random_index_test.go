package vm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// index returns integers of some type in the given shape. Half the time they count from the end of an axis, as NumPy's do.
func (g *tangler) index(dtype tensor.DType, shape []int, size int) *ir.Value {
	index := g.Convert(g.Op(ir.OpRem, g.like(shape), g.number(size+2)), dtype)
	if g.IntN(2) == 0 {
		return index
	}
	return g.Select(g.Compare(ir.LT, index, g.Builder.Int(dtype, 0)), g.Op(ir.OpAdd, index, g.Builder.Int(dtype, int64(size))), index)
}

// indexing draws a way to index x with a batch of that shape, and returns the window and the shape of all the windows too.
func (g *tangler) indexing(x *ir.Value, batch []int) (a ir.Indexing, indices *ir.Value, window, windowed []int) {
	var open []int
	for axis, size := range x.Shape {
		switch choice := g.IntN(6); {
		case choice == 0 && axis > 0 && len(a.IndexBatch) == 0:
			a.OperandBatch, a.IndexBatch = []int{axis}, []int{len(batch)}
			batch, window = append(batch, size), append(window, 1)
			continue
		case choice < 4:
			a.CollapsedAxes, window = append(a.CollapsedAxes, axis), append(window, 1)
		default:
			window = append(window, []int{size, 1 + g.IntN(size)}[g.IntN(2)])
			open = append(open, window[axis])
		}
		if axis == 0 || g.IntN(2) == 0 {
			a.IndexMap = append(a.IndexMap, axis)
		}
	}
	dtype := []tensor.DType{tensor.I32, tensor.I32, tensor.I64, tensor.U32, tensor.U8, tensor.I16, tensor.U64}[g.IntN(7)]
	var components []*ir.Value
	for _, axis := range a.IndexMap {
		components = append(components, g.Reshape(g.index(dtype, batch, x.Shape[axis]), ir.Statics(append(slices.Clone(batch), 1)...)))
	}
	a.IndexAxis = len(batch)
	if indices = g.Concat(a.IndexAxis, components...); g.IntN(4) == 0 {
		indices = g.Op(ir.OpXor, indices, g.Builder.Int(dtype, 1))
	}
	a.WindowAxes = slices.Sorted(slices.Values(g.Perm(len(batch) + len(open))[:len(open)]))
	windowed = batch
	for i, axis := range a.WindowAxes {
		windowed = slices.Insert(slices.Clone(windowed), axis, open[i])
	}
	return a, indices, window, windowed
}

func (g *tangler) gather(x *ir.Value, batch []int) *ir.Value {
	a, indices, window, _ := g.indexing(x, batch)
	return g.Gather(x, indices, a, ir.Statics(window...))
}

func (g *tangler) scatter(x *ir.Value, batch []int) *ir.Value {
	a, indices, _, windowed := g.indexing(x, batch)
	combine := g.Combiner([]ir.Op{ir.OpAdd, ir.OpMax}[g.IntN(2)], x.DType)
	if g.IntN(2) == 0 {
		combine = g.Region(ir.Types(combine.Params), func(params []*ir.Value) []*ir.Value { return params[1:] })
	}
	return g.Scatter(x, indices, g.like(windowed), a, combine)
}

// scan is a loop as JAX writes one, and long enough for fission. Its state is x, or else scalars that are often recurrences.
func (g *tangler) scan(x *ir.Value) *ir.Value {
	const trips = 33
	if g.IntN(2) == 0 {
		x = g.like(nil)
	}
	inputs, outputs := g.like(append([]int{trips}, x.Shape...)), g.like(append([]int{trips + g.IntN(2)}, x.Shape...))
	state := g.While([]*ir.Value{g.number(0), x, g.like(x.Shape), outputs},
		func(state []*ir.Value) *ir.Value { return g.Compare(ir.LT, state[0], g.number(trips)) },
		func(state []*ir.Value) []*ir.Value {
			count, oneRow := state[0], ir.Statics(append([]int{1}, x.Shape...)...)
			row := func() []*ir.Value {
				first := []*ir.Value{count, count, g.Op(ir.OpSub, g.number(trips-1), count), g.Op(ir.OpAdd, count, g.number(1))}[g.IntN(4)]
				return append([]*ir.Value{first}, slices.Repeat([]*ir.Value{g.number(0)}, x.Rank())...)
			}
			input := g.Reshape(g.DynamicSlice(inputs, row(), oneRow), g.Shape(x))
			known := g.nested([]*ir.Value{count, input}, x, x)
			combine := func(a, b *ir.Value) *ir.Value {
				operands := []*ir.Value{a, b}
				first := g.IntN(2)
				return g.Op([]ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpMin, ir.OpMax}[g.IntN(5)], operands[first], operands[1-first])
			}
			next := combine(combine(state[1], known[0]), input)
			other := []*ir.Value{combine(state[2], next), state[1], known[1], g.nested(state[1:3], x)[0]}[g.IntN(4)]
			output := g.nested([]*ir.Value{state[2], known[1], next}, x)[0]
			for range g.IntN(2) * 9 { // enough to be worth doing after the loop
				output = g.Op(ir.OpAdd, g.Op(ir.OpMul, output, output), input)
			}
			output = g.Reshape(output, oneRow)
			return []*ir.Value{g.Op(ir.OpAdd, count, g.number(1)), next, other, g.DynamicUpdateSlice(state[3], output, row())}
		})
	g.pool = append(g.pool, state[1], state[2])
	return g.Op(ir.OpAdd, g.Reduce(ir.OpXor, g.Op(ir.OpMul, state[3], g.Iota(tensor.I32, g.Shape(outputs), 0)), g.number(0), 0), state[2])
}

// These have many tiles, and rows long enough to be copied whole.
func TestLargeGathersAndScatters(t *testing.T) {
	for seed := range uint64(150) {
		g := &tangler{Builder: ir.NewBuilder(), Rand: rand.New(rand.NewPCG(seed, 3))}
		table := [][]int{{50}, {9, 40}, {30, 3}, {5, 7, 16}}[g.IntN(4)]
		batch := [][]int{{3000}, {40, 70}, {500, 3}, {20}}[g.IntN(4)]
		g.Func("main", []ir.Type{ir.TensorOf(tensor.I32, table...), ir.TensorOf(tensor.I32, batch...)}, func(args []*ir.Value) []*ir.Value {
			g.pool = []*ir.Value{args[0], g.Op(ir.OpMul, args[1], g.number(7))}
			dtype := []tensor.DType{tensor.I32, tensor.I8, tensor.I16, tensor.I64}[g.IntN(4)]
			y := g.Convert(g.gather(g.Convert(args[0], dtype), batch), tensor.I32)
			y = g.Op(ir.OpAdd, y, g.like(y.Shape))
			return []*ir.Value{g.Reduce(ir.OpAdd, y, g.number(0), g.someAxes(y)...), g.scatter(args[0], batch)}
		}).Public = true
		requireAlike(t, fmt.Sprint("seed ", seed), g.Module, []*tensor.Tensor{g.tensor(table), g.tensor(batch)}, interpreted, native)
	}
}

// Large states are split into columns, written over themselves, or sent back and forth between two buffers.
func TestLoopsOverLargeStates(t *testing.T) {
	for seed := range uint64(100) {
		g := &tangler{Builder: ir.NewBuilder(), Rand: rand.New(rand.NewPCG(seed, 4))}
		shape, trips := []int{400, 3}, 33+g.IntN(2)
		change := func(x, other *ir.Value) *ir.Value {
			switch g.IntN(4) {
			case 0:
				other = g.Reverse(other, g.someAxes(other)...)
			case 1:
				column := func(k int) *ir.Value { return g.SliceAxis(other, 1, ir.Static(k), ir.Static(k+1)) }
				other = g.Concat(1, column(1), g.Op(ir.OpXor, column(0), column(2)), column(0))
			case 2:
				return other
			}
			return g.Op(ir.OpSub, g.Op(ir.OpMul, x, g.number(3)), other)
		}
		g.Func("main", []ir.Type{ir.TensorOf(tensor.I32, shape...), ir.TensorOf(tensor.I32, shape...)}, func(args []*ir.Value) []*ir.Value {
			return g.While([]*ir.Value{g.number(0), args[0], args[1]},
				func(state []*ir.Value) *ir.Value { return g.Compare(ir.LT, state[0], g.number(trips)) },
				func(state []*ir.Value) []*ir.Value {
					first := change(state[1], state[1+g.IntN(2)])
					second := change(state[2], []*ir.Value{first, state[1], args[0]}[g.IntN(3)])
					return []*ir.Value{g.Op(ir.OpAdd, state[0], g.number(1)), first, second}
				})
		}).Public = true
		requireAlike(t, fmt.Sprint("seed ", seed), g.Module, []*tensor.Tensor{g.tensor(shape), g.tensor(shape)}, interpreted, native)
	}
}
