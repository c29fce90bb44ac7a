package window

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/tensor"
)

// plain returns a window of one element.
func plain(rank int) *ir.Window {
	all := func(n int) ir.Sizes { return slices.Repeat([]int{n}, rank) }
	return &ir.Window{Shape: all(1), Sliding: ir.Sliding{Strides: all(1), Low: all(0), High: all(0), InputDilation: all(1), WindowDilation: all(1)}}
}

func drawWindow(t *rapid.T, dilations []int) (w *ir.Window, shape []int) {
	shape = rapid.SliceOfN(rapid.SampledFrom([]int{3, 2, 5, 1, 14, 0}), 0, 4).
		Filter(func(shape []int) bool { return ir.Product(shape) < 400 }).Draw(t, "shape")
	w = plain(len(shape))
	for axis := range shape {
		if rapid.Bool().Draw(t, "plain") {
			continue
		}
		w.Shape[axis], w.Strides[axis] = rapid.IntRange(1, 3).Draw(t, "taps"), rapid.IntRange(1, 4).Draw(t, "stride")
		w.Low[axis], w.High[axis] = rapid.IntRange(-1, 3).Draw(t, "low"), rapid.IntRange(-1, 3).Draw(t, "high")
		w.InputDilation[axis] = rapid.SampledFrom(dilations).Draw(t, "input dilation")
		w.WindowDilation[axis] = rapid.SampledFrom(dilations).Draw(t, "window dilation")
	}
	return w, shape
}

// seen returns the index of the input that a tap is on, which is out of bounds for padding and holes.
func seen(w *ir.Window, position, tap []int) []int {
	index := make([]int, len(tap))
	for axis := range index {
		at := position[axis]*w.Strides[axis] + tap[axis]*w.WindowDilation[axis] - w.Low[axis]
		if index[axis] = at / w.InputDilation[axis]; at%w.InputDilation[axis] != 0 {
			index[axis] = -1
		}
	}
	return index
}

func reduction(w *ir.Window, shape []int, initial float64, combiner *ir.Region) optest.Case {
	var inputs, initials []optest.Array
	for i, result := range combiner.Results {
		inputs = append(inputs, optest.Random(uint64(i), result.DType, -9, 9, shape...))
		initials = append(initials, optest.Of(result.DType, nil, initial, 0))
	}
	return optest.Case{Bind: Reduce, Op: ir.OpReduceWindow, Attrs: w, Args: append(inputs, initials...), Regions: []*ir.Region{combiner}}
}

func checkReduction(tb testing.TB, c optest.Case) {
	got, w, combine := c.Run(tb), c.Attrs.(*ir.Window), optest.Evaluator(c.Regions[0])
	n := len(got)
	combiner := region.NewCombiner(kernel.Portable, &kernel.Op{Instr: c.Instr(), Regions: []kernel.Lanes{nil}}, 0)
	if wide := combiner.Widen(kernel.Portable, ir.Product(w.Shape)); wide != nil {
		c.Args = []optest.Array{c.Args[0].Converted(wide.Types[0]), c.Args[1].Converted(wide.Types[0])}
		combine = func(params, results [][]byte) { wide.Apply(&kernel.Thread{}, 1, params, results) }
	}
	for position := range optest.Indices(got[0].Shape) {
		params := make([][]byte, 2*n)
		for k := range n {
			params[k] = bytes.Clone(c.Args[n+k].Data)
		}
		for tap := range optest.Indices(w.Shape) {
			for k := range n {
				if params[n+k] = c.Args[k].At(seen(w, position, tap)...); params[n+k] == nil {
					params[n+k] = c.Args[n+k].Data
				}
			}
			combine(params, params[:n])
		}
		for k := range n {
			want := optest.Array{Type: c.Args[n+k].Type, Data: params[k]}.Converted(got[k].DType)
			require.Equal(tb, want.Data, got[k].At(position...), "at %v", position)
		}
	}
}

func TestReduceMatchesItsDefinition(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		w, shape := drawWindow(t, []int{1, 1, 1, 2, 3, 4})
		combiner, _ := optest.DrawCombiner(t, 2)
		checkReduction(tb, reduction(w, shape, float64(rapid.IntRange(0, 1).Draw(t, "initial")), combiner))
	})
}

// pooling is 3x3 with stride 2 over two axes from first on.
func pooling(first int) *ir.Window {
	w := plain(4)
	for axis := first; axis < first+2; axis++ {
		w.Shape[axis], w.Strides[axis], w.Low[axis], w.High[axis] = 3, 2, 1, 1
	}
	return w
}

func TestPoolingSpansTiles(t *testing.T) {
	for _, op := range []ir.Op{ir.OpMax, ir.OpAdd} {
		checkReduction(t, reduction(pooling(1), []int{1, 5, 131, 40}, 0, optest.Combiner(op, tensor.F32)))
		checkReduction(t, reduction(pooling(2), []int{1, 3, 70, 131}, 0, optest.Combiner(op, tensor.F32)))
	}
}

func cumulative(shape []int, backward bool) *ir.Window {
	w := plain(3)
	if w.Shape[1] = shape[1]; backward {
		w.High[1] = shape[1] - 1
	} else {
		w.Low[1] = shape[1] - 1
	}
	return w
}

func TestPrefixesKeepIndexOrder(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		shape := rapid.SampledFrom([][]int{{1, 9, 1}, {3, 5, 2}, {2, 4, 13}, {1, 3, 300}, {270, 2, 1}}).Draw(t, "shape")
		combiner, _ := optest.DrawCombiner(t, 2)
		w := cumulative(shape, rapid.Bool().Draw(t, "backward"))
		checkReduction(tb, reduction(w, shape, float64(rapid.IntRange(0, 1).Draw(t, "initial")), combiner))
	})
}

func TestRunningSumsNeitherStallNorDrift(t *testing.T) {
	for dtype, precision := range map[tensor.DType]float64{tensor.BF16: 0x1p-8, tensor.F16: 0x1p-11, tensor.F32: 0x1p-24, tensor.C64: 0x1p-24} {
		for _, shape := range [][]int{{1, 100_000, 1}, {2, 3000, 3}, {1, 1000, 40}} {
			for _, backward := range []bool{false, true} {
				c := reduction(cumulative(shape, backward), shape, 0, optest.Combiner(ir.OpAdd, dtype))
				c.Args[0] = optest.Generate(dtype, shape, func(int) float64 { return 0.1 })
				want, end := c.Args[0].Floats()[0]*float64(shape[1]), c.Run(t)[0].Floats()
				if !backward {
					slices.Reverse(end)
				}
				require.InEpsilon(t, want, end[0], precision, "%v %v", dtype, shape)
			}
		}
	}
}

func TestLargeWindowsAndLogSumsDoNotStall(t *testing.T) {
	w := plain(2)
	w.Shape = ir.Sizes{30, 30}
	c := reduction(w, []int{31, 30}, 0, optest.Combiner(ir.OpAdd, tensor.BF16))
	c.Args[0] = optest.Generate(tensor.BF16, []int{31, 30}, func(int) float64 { return 1 })
	require.Equal(t, []float64{900, 900}, c.Run(t)[0].Floats())

	logAddExp := optest.Region(func(b *ir.Builder, p []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Op(ir.OpLog, b.Op(ir.OpAdd, b.Op(ir.OpExp, p[0]), b.Op(ir.OpExp, p[1])))}
	}, tensor.BF16, tensor.BF16)
	shape := []int{1, 2981, 1}
	c = reduction(cumulative(shape, false), shape, math.Inf(-1), logAddExp)
	c.Args[0] = optest.Zeros(tensor.BF16, shape...)
	require.Equal(t, 8.0, c.Run(t)[0].Floats()[2980])
}

func TestLongSuffixesAreScanned(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.I32, tensor.I16} {
		shape := []int{2, longSuffix + 1, 2}
		c := reduction(cumulative(shape, true), shape, 0, optest.Combiner(ir.OpAdd, dtype))
		require.Equal(t, "scan add", c.Kernel(&kernel.Env{}).Name)
		checkReduction(t, c)
	}
}

func selection(w *ir.Window, shape []int, dtype tensor.DType, combiner *ir.Region) optest.Case {
	positions, sourceType := reduction(w, shape, 0, combiner).Instr().Results[0].Shape, combiner.Results[0].DType
	stays := optest.Region(func(b *ir.Builder, p []*ir.Value) []*ir.Value { return []*ir.Value{b.Compare(ir.GE, p[0], p[1])} }, dtype, dtype)
	args := []optest.Array{optest.Random(1, dtype, -3, 3, shape...), optest.Random(2, sourceType, -9, 9, positions...), optest.Random(3, sourceType, 1, 9)}
	return optest.Case{Bind: SelectAndScatter, Op: ir.OpSelectAndScatter, Attrs: w, Args: args, Regions: []*ir.Region{stays, combiner}}
}

func checkSelection(tb testing.TB, c optest.Case) {
	w, x, source := c.Attrs.(*ir.Window), c.Args[0], c.Args[1]
	stays, combine, want := optest.Evaluator(c.Regions[0]), optest.Evaluator(c.Regions[1]), optest.Zeros(source.DType, x.Shape...)
	copy(want.Data, bytes.Repeat(c.Args[2].Data, x.Len()))
	for position := range optest.Indices(source.Shape) {
		var best, target []byte
		for tap := range optest.Indices(w.Shape) {
			index, stay := seen(w, position, tap), []byte{0}
			if x.At(index...) == nil {
				continue
			}
			if best != nil {
				stays([][]byte{best, x.At(index...)}, [][]byte{stay})
			}
			if stay[0] == 0 {
				best, target = x.At(index...), want.At(index...)
			}
		}
		if target != nil {
			combine([][]byte{target, source.At(position...)}, [][]byte{target})
		}
	}
	require.Equal(tb, want.Floats(), c.Run(tb)[0].Floats())
}

func TestSelectAndScatterMatchesItsDefinition(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		w, shape := drawWindow(t, []int{1})
		combiner, _ := optest.DrawCombiner(t, 1)
		checkSelection(tb, selection(w, shape, optest.DTypes.Draw(t, "operand type"), combiner))
	})
	checkSelection(t, selection(pooling(1), []int{1, 5, 131, 40}, tensor.I32, optest.Combiner(ir.OpAdd, tensor.F32)))
}

func BenchmarkWindows(b *testing.B) {
	add, greater := optest.Combiner(ir.OpAdd, tensor.F32), optest.Combiner(ir.OpMax, tensor.F32)
	reduction(pooling(1), []int{1, 112, 112, 64}, math.Inf(-1), greater).Bench(b, "max/channels last")
	reduction(pooling(2), []int{1, 64, 112, 112}, math.Inf(-1), greater).Bench(b, "max/channels first")
	selection(pooling(1), []int{1, 112, 112, 64}, tensor.F32, add).Bench(b, "max gradient")
	for _, shape := range [][]int{{1, 1 << 20, 1}, {1, 1000, 1000}} {
		reduction(cumulative(shape, false), shape, 0, add).Bench(b, fmt.Sprint("cumulative", shape))
	}
}
