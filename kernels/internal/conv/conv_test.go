package conv_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/conv"
	pt "github.com/amber/amber/kernels/internal/gemm/producttest"
	"github.com/amber/amber/tensor"
)

func check(t *testing.T, c pt.Case) string {
	t.Helper()
	a, n := c.Attrs.(*ir.Conv), len(c.Lhs.Shape)-2
	x, w := make([]int, n+2), make([]int, n+2)
	inputs, outputs := c.Rhs.Shape[n], c.Rhs.Shape[n+1]/a.Groups
	return pt.Check(t, c, conv.Bind, func(result []int, visit func(x, w []int)) {
		x[0], w[n+1] = result[0], result[n+1]
		pt.Each(c.Rhs.Shape[:n], func(tap []int) {
			for i := range n {
				at := result[i+1]*a.Strides[i] + tap[i]*a.WindowDilation[i] - a.Low[i]
				if x[i+1], w[i] = at/a.InputDilation[i], tap[i]; at < 0 || at%a.InputDilation[i] != 0 || x[i+1] >= c.Lhs.Shape[i+1] {
					return
				}
			}
			for input := range inputs {
				x[n+1], w[n] = result[n+1]/outputs*inputs+input, input
				visit(x, w)
			}
		})
	})
}

// A layer is a square convolution with constant weights and "same" padding.
type layer struct{ batch, side, inputs, outputs, taps, stride, groups int }

func (l layer) of(operand, result tensor.DType, steps ...pt.Step) pt.Case {
	both := func(n int) ir.Sizes { return ir.Sizes{n, n} }
	sliding := ir.Sliding{Strides: both(l.stride), Low: both(l.taps / 2), High: both(l.taps / 2), InputDilation: both(1), WindowDilation: both(1)}
	return pt.Case{
		Op: ir.OpConv, Attrs: &ir.Conv{Sliding: sliding, Groups: l.groups, Result: result}, DType: operand, Steps: steps,
		Lhs: pt.Operand{Shape: []int{l.batch, l.side, l.side, l.inputs}},
		Rhs: pt.Operand{Shape: []int{l.taps, l.taps, l.inputs / l.groups, l.outputs}, Constant: true},
	}
}

func TestAnyGeometryLayoutAndType(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	pick := func(from ...int) int { return from[r.IntN(len(from))] }
	for i := range 60 * len(pt.Types) {
		types := pt.Types[max(i%(2*len(pt.Types))-len(pt.Types), 0)]
		a := &ir.Conv{Groups: pick(1, 1, 2, 3, 16, 19), Result: types[1]}
		var image, window []int
		rank := pick(0, 1, 1, 2, 2, 2, 3)
		for range rank {
			image, window = append(image, r.IntN(16/rank+1)), append(window, pick(0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4))
			a.Strides, a.Low, a.High = append(a.Strides, pick(1, 1, 2, 3)), append(a.Low, pick(-2, 0, 0, 1, 3)), append(a.High, pick(-1, 0, 0, 1, 2))
			a.InputDilation, a.WindowDilation = append(a.InputDilation, pick(1, 1, 1, 1, 2, 3)), append(a.WindowDilation, pick(1, 1, 1, 2, 3))
		}
		inputs, outputs := pick(1, 1, 2, 5), pick(1, 1, 2, 6)
		if a.Groups == 1 {
			inputs, outputs = pick(0, 1, 3, 8, 17), pick(1, 5, 16, 35)
		}
		c := pt.Case{
			Op: ir.OpConv, Attrs: a, DType: types[0], Steps: pt.RandomSteps(r, types[1]),
			Lhs: pt.Random(r, slices.Concat([]int{pick(1, 1, 2)}, image, []int{inputs * a.Groups})),
			Rhs: pt.Random(r, slices.Concat(window, []int{inputs, outputs * a.Groups})),
		}
		c.Order = pt.Random(r, c.Lhs.Shape).Order
		check(t, c)
	}
}

func TestDilationBeyondThePhaseLimit(t *testing.T) {
	for _, groups := range []int{1, 4} {
		c := layer{1, 2, 4, 4, 3, 1, groups}.of(tensor.F32, tensor.F32)
		c.Attrs.(*ir.Conv).InputDilation = ir.Sizes{2, 300}
		check(t, c)
	}
}

func TestADilatedWindowMayUseWinograd(t *testing.T) {
	for _, low := range []int{-1, 0, 2, 5} {
		c := layer{1, 45, 32, 32, 3, 1, 1}.of(tensor.F32, tensor.F32, pt.Step{Op: ir.OpMul, With: pt.Residual})
		sliding := &c.Attrs.(*ir.Conv).Sliding
		sliding.WindowDilation, sliding.Low = ir.Sizes{2, 1 + low&1}, ir.Sizes{low, 1}
		c.Rhs.Constant = low > 0
		assert.Contains(t, check(t, c), "winograd")
	}
}

func TestGradientOfWeights(t *testing.T) {
	for groups, route := range map[int]string{1: "in 3 parts", 6: "channelwise"} {
		c := layer{3, 30, 5 * groups, 6, 30, 1, groups}.of(tensor.F32, tensor.F32, pt.BiasRelu...)
		sliding := &c.Attrs.(*ir.Conv).Sliding
		sliding.Low, sliding.High, c.Lhs.Order, c.Rhs.Constant = ir.Sizes{1, 1}, ir.Sizes{1, 1}, []int{3, 1, 2, 0}, false
		assert.Contains(t, check(t, c), route)
	}
}

func TestRoutes(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, c := range []struct {
		route string
		layer
	}{
		{"squares of 4x4", layer{1, 27, 32, 48, 3, 1, 1}},
		{"squares of 2x2", layer{1, 10, 48, 80, 3, 1, 1}},
		{"gemm", layer{1, 22, 3, 32, 7, 2, 1}},
		{"gemm", layer{1, 5, 300, 20, 3, 1, 1}},
		{"channelwise", layer{1, 140, 1, 1, 5, 1, 1}},
		{"gemm", layer{1, 60, 1, 1, 5, 1, 1}},
		{"gemm", layer{2, 20, 19, 2, 3, 1, 1}},
		{"gemm 49x", layer{1, 14, 32, 70, 1, 2, 1}},
		{"2 of gemm", layer{2, 9, 24, 40, 3, 2, 2}},
		{"channelwise", layer{1, 75, 3, 3, 5, 1, 3}},
		{"channelwise", layer{1, 66, 2, 6, 3, 1, 2}},
		{"channelwise", layer{1, 17, 58, 58, 3, 1, 58}},
		{"channelwise", layer{2, 11, 112, 112, 3, 1, 112}},
		{"channelwise", layer{1, 9, 2100, 2100, 2, 1, 2100}},
		{"channelwise", layer{1, 13, 8, 32, 5, 2, 8}},
	} {
		t.Run(fmt.Sprint(c.layer), func(t *testing.T) {
			assert.Contains(t, check(t, c.of(tensor.F32, tensor.F32, pt.Step{Op: ir.OpMul, With: pt.Channel}, pt.Step{Op: ir.OpAdd, With: pt.Residual}, pt.Step{Op: ir.OpMax})), c.route)
			check(t, c.of(tensor.BF16, tensor.F32, pt.RandomSteps(r, tensor.F32)...))
			check(t, c.of(tensor.I8, tensor.I32, pt.BiasRelu...))
			planar := c.of(tensor.F32, tensor.F32, pt.BiasRelu...)
			planar.Lhs.Order, planar.Rhs.Order, planar.Order = []int{0, 3, 1, 2}, []int{3, 2, 0, 1}, []int{0, 3, 1, 2}
			planar.Rhs.Constant = false
			check(t, planar)
			pt.CheckManners(t, planar, conv.Bind)
		})
	}
}

func TestAnOutlierReachesOnlyTheWindowsThatHoldIt(t *testing.T) {
	for _, outlier := range []float64{1e4, 1e12, -1e30, math.Inf(1)} {
		for _, side := range []int{6, 11} {
			for _, steps := range [][]pt.Step{nil, {{Op: ir.OpAdd, With: pt.Channel}, {Op: ir.OpMul, With: pt.Residual}}} {
				c := layer{1, side, 32, 32, 3, 1, 1}.of(tensor.F32, tensor.F32, steps...)
				c.StaticShape = []int{100, side, side, 32}
				c.Spoil = func(x []float32) { x[3], x[(4*side+5)*32] = float32(outlier), float32(outlier) }
				assert.Contains(t, check(t, c), "winograd")
			}
		}
	}
}

func TestAnImageHasTheSameBitsInAnyBatch(t *testing.T) {
	for _, l := range []layer{{9, 6, 32, 32, 3, 1, 1}, {3, 20, 16, 32, 3, 1, 1}, {4, 3, 300, 2, 3, 1, 1}, {3, 9, 24, 24, 3, 2, 24}} {
		pt.CheckBatch(t, l.of(tensor.F32, tensor.F32, pt.BiasRelu...), conv.Bind, 0)
	}
}

func BenchmarkConv(b *testing.B) {
	for _, c := range []struct {
		class string
		layer
	}{
		{"stem", layer{1, 224, 3, 64, 7, 2, 1}},
		{"stem", layer{1, 224, 3, 32, 3, 2, 1}},
		{"dense", layer{1, 56, 64, 64, 3, 1, 1}},
		{"dense", layer{1, 28, 128, 128, 3, 1, 1}},
		{"dense", layer{1, 14, 256, 256, 3, 1, 1}},
		{"dense", layer{1, 7, 512, 512, 3, 1, 1}},
		{"dense", layer{1, 56, 64, 128, 3, 2, 1}},
		{"dense", layer{1, 14, 256, 512, 3, 2, 1}},
		{"pointwise", layer{1, 112, 16, 96, 1, 1, 1}},
		{"pointwise", layer{1, 14, 384, 64, 1, 1, 1}},
		{"pointwise", layer{1, 7, 160, 960, 1, 1, 1}},
		{"depthwise", layer{1, 112, 32, 32, 3, 1, 32}},
		{"depthwise", layer{1, 112, 96, 96, 3, 2, 96}},
		{"depthwise", layer{1, 56, 144, 144, 3, 1, 144}},
		{"depthwise", layer{1, 14, 384, 384, 3, 1, 384}},
		{"depthwise", layer{1, 7, 960, 960, 3, 1, 960}},
		{"depthwise", layer{1, 20, 960, 960, 5, 1, 960}},
		{"depthwise", layer{1, 7, 1152, 1152, 5, 1, 1152}},
		{"depthwise", layer{1, 56, 96, 96, 7, 1, 96}},
		{"depthwise", layer{1, 14, 384, 384, 7, 1, 384}},
		{"grouped", layer{1, 56, 128, 128, 3, 1, 32}},
		{"grouped", layer{1, 28, 256, 256, 3, 1, 32}},
		{"filter", layer{1, 512, 1, 1, 5, 1, 1}},
		{"filter", layer{1, 512, 3, 3, 5, 1, 3}},
		{"filter", layer{1, 128, 64, 3, 3, 1, 1}},
	} {
		for _, types := range [][2]tensor.DType{{tensor.F32, tensor.F32}, {tensor.BF16, tensor.F32}, {tensor.I8, tensor.I32}} {
			b.Run(fmt.Sprintf("%s/%s/%v", c.class, types[0], c.layer), func(b *testing.B) {
				pixels := c.batch * (c.side / c.stride) * (c.side / c.stride)
				pt.Bench(b, c.of(types[0], types[1], pt.BiasRelu...), conv.Bind, pixels*c.taps*c.taps*c.inputs/c.groups*c.outputs)
			})
		}
	}
}
