package onnx

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// The quantized operators of com.microsoft, but for those with blocks.
var fusedQuantizationOps = table{
	"QuantizeLinear":   quantizeLinear,
	"DequantizeLinear": dequantizeLinear,

	"DynamicQuantizeMatMul": func(c *call) any {
		return c.plus(c.scaledProduct(quantizeDynamically(c.in(0).To(tensor.F32)), c.quantizedAt(1)), c.opt(4))
	},
	"MatMulIntegerToFloat": func(c *call) any {
		return c.plus(c.scaledProduct(c.quantizedFrom(0, 2, 4), c.quantizedFrom(1, 3, 5)), c.opt(6)).To(c.in(2).DType)
	},
	"QGemm": func(c *call) any {
		x, w := c.quantizedAt(0), c.quantizedAt(3)
		x.integers, w.integers = c.transposedIf("transA", x.integers), c.transposedIf("transB", w.integers)
		sums, scale := c.plus(c.integerProduct(x, w), c.opt(6)), scaled(x.scale.Mul(w.scale), c.float("alpha", 1))
		if !c.given(7) {
			return sums.To(scale.DType).Mul(scale)
		}
		return c.rescale(sums, scale, 7)
	},
	"QAttention": func(c *call) any {
		projected := c.plus(c.scaledProduct(c.quantizedFrom(0, 3, 6), c.quantizedFrom(1, 4, 7)), c.in(2)).To(c.in(2).DType)
		return c.selfAttention(projected, c.opt(5), c.opt(8), array{})
	},
	"QEmbedLayerNormalization": func(c *call) any {
		const firstTable, mask, firstScale, firstZero = 2, 7, 8, 13
		inputs := []array{c.in(0), c.opt(1), {}, {}, {}, {}, {}, c.opt(mask)}
		for i := range mask - firstTable {
			if c.given(firstTable + i) {
				inputs[firstTable+i] = c.dequantize(c.quantizedFrom(firstTable+i, firstScale+i, firstZero+i), tensor.F32)
			}
		}
		return embed(c.with(inputs...))
	},
	"DynamicQuantizeLSTM": func(c *call) any { return c.recur(memoryCell, c.quantizedGates) },

	"QLinearAdd": func(c *call) any { return c.requantize(c.binary(c.real(0), array.Add, c.real(3)), 6, c.in(0).DType) },
	"QLinearMul": func(c *call) any { return c.requantize(c.binary(c.real(0), array.Mul, c.real(3)), 6, c.in(0).DType) },
	"QLinearWhere": func(c *call) any {
		p := c.broadcast(c.in(0), c.real(1), c.real(4))
		return c.requantize(p[0].Where(p[1], p[2]), 7, c.in(1).DType)
	},
	"QLinearConcat": func(c *call) any {
		parts := []array{c.real(2)}
		for i := 5; i < len(c.inputs); i += 3 {
			parts = append(parts, c.real(i))
		}
		return c.requantize(concat(c.int("axis", 1), parts), 0, c.in(2).DType)
	},
	"QLinearSigmoid": throughReals(func(_ *call, x array) array { return x.Logistic() }),
	"QLinearLeakyRelu": throughReals(func(c *call, x array) array {
		return c.activate(activations["LeakyRelu"], x, "alpha", "")
	}),
	"QLinearSoftmax": throughReals(func(c *call, x array) array {
		return c.normalize(array.Softmax, x, c.count("opset"))
	}),
	"QLinearAveragePool": throughReals(func(c *call, x array) array {
		channels := either(c.flag("channels_last"), -1, 1)
		return c.averagePool(x.Move(channels, 1)).Move(1, channels)
	}),
	"QLinearGlobalAveragePool": throughReals(func(c *call, x array) array {
		axes := ir.Axes(x.Rank(), x.Axes(0, either(c.flag("channels_last"), -1, 1)))
		return x.Mean(axes...).Unsqueeze(axes...)
	}),
}

// quantizedFrom is quantizedAt for inputs that lie apart.
func (c *call) quantizedFrom(integers, scale, zero int) quantized {
	return c.with(c.in(integers), c.in(scale), c.opt(zero)).quantizedAt(0)
}

// real returns what the three inputs from i on stand for.
func (c *call) real(i int) array { return c.dequantize(c.quantizedAt(i), tensor.F32) }

func throughReals(f func(c *call, x array) array) lowering {
	return func(c *call) any { return c.requantize(f(c, c.real(0)), 3, c.in(0).DType) }
}

// quantizedGates is the gateProduct of an LSTM, which takes all gates at once. Its weights are [direction, inputs, gates].
func (c *call) quantizedGates(x array, weights, direction int, _, _ term) array {
	scale := peepholes + 2*weights - 1
	w := quantized{c.ranked(weights, 3).At(0, direction), c.in(scale).At(0, direction), array{}}
	if !c.filledWith(c.in(scale+1), 0) {
		w.zero = c.in(scale+1).At(0, direction)
	}
	return c.scaledProduct(quantizeDynamically(x), w)
}
