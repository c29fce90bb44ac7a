package tile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/tensor"
)

type body = func(b *ir.Builder, p []*ir.Value) []*ir.Value

func region(build body, params ...tensor.DType) *ir.Region {
	b, types := ir.NewBuilder(), make([]ir.Type, len(params))
	for i, dtype := range params {
		types[i].DType = dtype
	}
	return b.Region(types, func(p []*ir.Value) []*ir.Value { return build(b, p) })
}

// bindOp binds an op with one region on operands of the given types.
func bindOp(bind func(*kernel.Env, *kernel.Op) kernel.Kernel, in *ir.Instr, operands ...ir.Type) func(*kernel.Env) kernel.Kernel {
	ir.NewBuilder().Region(operands, func(p []*ir.Value) []*ir.Value { in.Args = p; return nil })
	types, err := ir.Infer(in)
	if err != nil {
		panic(err)
	}
	in.SetResults(types)
	return func(env *kernel.Env) kernel.Kernel {
		return bind(env, &kernel.Op{Instr: in, Regions: []kernel.Lanes{Lanes(env.ISA, in.Regions[0])}})
	}
}

func bindReduce(combine body, first, second tensor.DType, shape, axes []int) func(*kernel.Env) kernel.Kernel {
	in := &ir.Instr{Op: ir.OpReduce, Attrs: &ir.OnAxes{Axes: axes}, Regions: []*ir.Region{region(combine, first, second, first, second)}}
	return bindOp(Reduce, in, ir.TensorOf(first, shape...), ir.TensorOf(second, shape...), ir.TensorOf(first), ir.TensorOf(second))
}

// rowsOf lists the elements that go into each result, in order.
func rowsOf(shape, axes []int) (rows [][]int) {
	kept, strides := ir.Axes(len(shape), axes), kernel.RowMajor(shape)
	for _, first := range offsets(ir.Pick(shape, kept), kernel.View{Strides: ir.Pick(strides, kept)}) {
		rows = append(rows, offsets(ir.Pick(shape, axes), kernel.View{Offset: first, Strides: ir.Pick(strides, axes)}))
	}
	return rows
}

var reductionShapes = [][2][]int{
	{{7}, {0}}, {{70001}, {0}}, {{5, 1000}, {1}}, {{1000, 5}, {0}}, {{1000, 5}, {1}}, {{300, 1100}, {0}},
	{{20, 3, 30}, {0, 2}}, {{4, 0}, {1}}, {{4, 1}, {1}}, {{4, 3}, {}},
}

func TestReduceKeepsTheOrderOfElements(t *testing.T) {
	// Composing the maps x -> ax + b is associative, but not commutative.
	compose := func(b *ir.Builder, p []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Op(ir.OpMul, p[0], p[2]), b.Op(ir.OpAdd, b.Op(ir.OpMul, p[1], p[2]), p[3])}
	}
	for _, c := range reductionShapes {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			random, n := rand.New(rand.NewPCG(1, 2)), ir.Product(c[0])
			slopes, shifts := make([]uint32, n), make([]uint32, n)
			for i := range n {
				slopes[i], shifts[i] = random.Uint32()|1, random.Uint32()
			}
			rows := rowsOf(c[0], c[1])
			in := [][]byte{raw.Bytes(slopes), raw.Bytes(shifts), raw.Bytes([]uint32{3}), raw.Bytes([]uint32{5})}
			out := kerneltest.Run(t, bindReduce(compose, tensor.U32, tensor.U32, c[0], c[1]), in, 4*len(rows), 4*len(rows))
			for r, row := range rows {
				slope, shift := uint32(3), uint32(5)
				for _, i := range row {
					slope, shift = slope*slopes[i], shift*slopes[i]+shifts[i]
				}
				require.Equal(t, []uint32{slope, shift}, []uint32{raw.As[uint32](out[0])[r], raw.As[uint32](out[1])[r]})
			}
		})
	}
}

func compare(b *ir.Builder, direction ir.Direction, x, y *ir.Value) *ir.Value {
	return b.Emit(ir.OpCompare, &ir.Compare{Direction: direction}, x, y)
}

// argBest is the combiner of JAX's argmax and argmin.
func argBest(direction ir.Direction) body {
	return func(b *ir.Builder, p []*ir.Value) []*ir.Value {
		wins := b.Op(ir.OpOr, compare(b, direction, p[0], p[2]), compare(b, ir.NE, p[0], p[0]))
		earlier := b.Op(ir.OpAnd, compare(b, ir.EQ, p[0], p[2]), compare(b, ir.LT, p[1], p[3]))
		return []*ir.Value{b.Op(ir.OpSelect, wins, p[0], p[2]), b.Op(ir.OpSelect, b.Op(ir.OpOr, wins, earlier), p[1], p[3])}
	}
}

func TestArgmaxFindsTheFirstNaNOrGreatest(t *testing.T) {
	for _, c := range reductionShapes {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			random, n, rows := rand.New(rand.NewPCG(1, 2)), ir.Product(c[0]), rowsOf(c[0], c[1])
			values, positions := make([]float32, n), make([]int32, n)
			for _, row := range rows {
				for k, i := range row {
					if values[i], positions[i] = float32(random.IntN(50)), int32(k); random.IntN(len(row)+1) == 0 {
						values[i] = float32(math.NaN())
					}
				}
			}
			bind := bindReduce(argBest(ir.GT), tensor.F32, tensor.I32, c[0], c[1])
			require.Equal(t, "argmax", bind(&kernel.Env{}).Name)
			in := [][]byte{raw.Bytes(values), raw.Bytes(positions), raw.Bytes([]float32{float32(math.Inf(-1))}), raw.Bytes([]int32{0})}
			got := raw.As[int32](kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel {
				k := bind(env)
				run := k.Run
				k.Run = func(t *kernel.Thread) { run(t); clear(t.Out[0]) } // the bits of a NaN may differ
				return k
			}, in, 4*len(rows), 4*len(rows))[1])
			for r, row := range rows {
				want := 0
				for k, i := range row {
					if best := float64(values[row[want]]); !math.IsNaN(best) && !(float64(values[i]) <= best) {
						want = k
					}
				}
				require.EqualValues(t, want, got[r])
			}
		})
	}
}

func TestOnlyTrueExtremaAreRecognized(t *testing.T) {
	ignoresNaN := func(b *ir.Builder, p []*ir.Value) []*ir.Value {
		wins := compare(b, ir.GT, p[0], p[2])
		tied := b.Op(ir.OpSelect, compare(b, ir.EQ, p[0], p[2]), b.Op(ir.OpMax, p[1], p[3]), p[3])
		return []*ir.Value{b.Op(ir.OpSelect, wins, p[0], p[2]), b.Op(ir.OpSelect, wins, p[1], tied)}
	}
	unrelated := func(b *ir.Builder, p []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Op(ir.OpMax, p[0], p[2]), b.Op(ir.OpMin, p[1], p[3])}
	}
	for _, c := range []struct {
		combine body
		values  tensor.DType
		want    extremum
	}{
		{argBest(ir.LT), tensor.BF16, extremum{ir.OpMin, ir.OpMin}},
		{ignoresNaN, tensor.I8, extremum{ir.OpMax, ir.OpMax}},
		{ignoresNaN, tensor.F32, extremum{}},
		{unrelated, tensor.I32, extremum{}},
	} {
		got, _ := matchExtremum(region(c.combine, c.values, tensor.I32, c.values, tensor.I32))
		require.Equal(t, c.want, got)
	}
}

func TestLanesMayWriteOverTheirParameters(t *testing.T) {
	rotate := Lanes(kernel.BestISA(), region(func(b *ir.Builder, p []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Op(ir.OpAdd, p[1], b.Int(tensor.I16, 1)), p[0]}
	}, tensor.I16, tensor.I16))
	const n = 3000
	x, y, wantX, wantY := make([]int16, n), make([]int16, n), make([]int16, n), make([]int16, n)
	for i := range int16(n) {
		x[i], y[i], wantX[i], wantY[i] = i, -i, 1-i, i
	}
	buffers := [][]byte{raw.Bytes(x), raw.Bytes(y)}
	rotate(&kernel.Thread{}, n, buffers, buffers)
	require.Equal(t, [][]int16{wantX, wantY}, [][]int16{x, y})
}

func TestLanesRefuseOtherRegions(t *testing.T) {
	outer := &ir.Value{Type: ir.TensorOf(tensor.F32)}
	for name, build := range map[string]body{
		"outer operand": func(b *ir.Builder, p []*ir.Value) []*ir.Value { return []*ir.Value{b.Op(ir.OpAdd, p[0], outer)} },
		"outer result":  func(*ir.Builder, []*ir.Value) []*ir.Value { return []*ir.Value{outer} },
		"not pointwise": func(b *ir.Builder, p []*ir.Value) []*ir.Value {
			return []*ir.Value{b.Emit(ir.OpReshape, &ir.Shaped{}, p[0])}
		},
	} {
		require.Nil(t, Lanes(kernel.Portable, region(build, tensor.F32)), name)
	}
}

func TestMapAppliesItsRegion(t *testing.T) {
	positive := region(func(b *ir.Builder, p []*ir.Value) []*ir.Value {
		return []*ir.Value{compare(b, ir.GT, p[0], b.Int(tensor.F64, 2000))}
	}, tensor.F64)
	x, want := make([]float64, 2500), make([]byte, 2500)
	for i := range x {
		x[i], want[i] = float64(i), byte(flag(i > 2000))
	}
	bind := bindOp(Map, &ir.Instr{Op: ir.OpMap, Regions: []*ir.Region{positive}}, ir.TensorOf(tensor.F64, 50, 50))
	require.Equal(t, want, kerneltest.Run(t, bind, [][]byte{raw.Bytes(x)}, len(x))[0])
}
