package generate

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Motifs are the chains of ops that models are made of and that the planner looks for. Chance alone would seldom build them.
func motifMakers() []maker {
	return []maker{
		{weight: 7, make: (*generator).normalization},
		{weight: 1, make: single((*generator).sigmoid)},
		{weight: 2, make: single((*generator).activation)},
		{weight: 1, make: single((*generator).channelShuffle)},
		{weight: 4, make: single((*generator).denseLayer)},
		{weight: 5, make: single((*generator).convLayer)},
		{weight: 3, make: single((*generator).attention)},
	}
}

// spread reduces x over its last axes, and broadcasts the result back.
func (g *generator) spread(op ir.Op, initial float64, x *ir.Value, count int) (reduced, spread *ir.Value) {
	axes := ir.Axes(x.Rank())[x.Rank()-count:]
	reduced = g.Reduce(op, x, g.Float(x.DType, initial), axes...)
	return reduced, g.Broadcast(reduced, g.Shape(x), ir.Axes(x.Rank(), axes))
}

func (g *generator) softmax(x *ir.Value) *ir.Value {
	_, peak := g.spread(ir.OpMax, math.Inf(-1), x, 1)
	powers := g.Op(ir.OpExp, g.Op(ir.OpSub, x, peak))
	_, total := g.spread(ir.OpAdd, 0, powers, 1)
	return g.Op(ir.OpDiv, powers, total)
}

func (g *generator) normalization(x *ir.Value) []*ir.Value {
	switch {
	case x.Rank() == 0:
		return nil
	case x.DType.IsFloat() && g.oneIn(3):
		return []*ir.Value{g.softmax(x)}
	}
	count := g.between(1, x.Rank())
	sums, total := g.spread(ir.OpAdd, 0, x, count)
	centred := g.Op(ir.OpSub, x, g.Op(ir.OpDiv, total, g.Float(x.DType, 3)))
	_, squares := g.spread(ir.OpAdd, 0, g.Op(ir.OpMul, centred, centred), count)
	return []*ir.Value{sums, g.Op(choose(g, ir.OpDiv, ir.OpMul, ir.OpSub), centred, squares)}
}

func (g *generator) sigmoid(x *ir.Value) *ir.Value {
	one := g.Float(x.DType, 1)
	return g.Op(ir.OpDiv, one, g.Op(ir.OpAdd, one, g.Op(ir.OpExp, g.Op(ir.OpNeg, x))))
}

// activation is SiLU, hard swish or GELU, with the factors of each product in either order.
func (g *generator) activation(x *ir.Value) *ir.Value {
	x = g.Convert(x, tensor.F32)
	number := func(n float64) *ir.Value { return g.Float(tensor.F32, n) }
	times := func(a, b *ir.Value) *ir.Value {
		if g.oneIn(2) {
			a, b = b, a
		}
		return g.Op(ir.OpMul, a, b)
	}
	switch g.IntN(4) {
	case 0:
		return times(x, g.Op(ir.OpLogistic, x))
	case 1:
		return g.Op(ir.OpDiv, times(x, g.Clamp(number(0), g.Op(ir.OpAdd, x, number(3)), number(choose(g, 6., 5)))), number(6))
	}
	scaled := g.Op(choose(g, ir.OpMul, ir.OpDiv), x, number(0.7))
	gate := g.Op(ir.OpAdd, g.Op(choose(g, ir.OpErf, ir.OpTanh), scaled), number(1))
	if g.oneIn(2) {
		return times(times(x, number(0.5)), gate)
	}
	return times(times(x, gate), number(0.5))
}

// channelShuffle interleaves groups of channels, between the transposes that a channels-first network has.
func (g *generator) channelShuffle(x *ir.Value) *ir.Value {
	batch, groups, channels, pixels := g.between(1, 2), g.between(1, 3), g.size(20), g.size(12)
	y := g.Transpose(g.like(x.DType, batch, pixels, groups*channels), 0, 2, 1)
	y = g.Transpose(g.Reshape(y, ir.Statics(batch, groups, channels, pixels)), 0, 2, 1, 3)
	return g.Transpose(g.Reshape(y, ir.Statics(batch, groups*channels, pixels)), 0, 2, 1)
}

func (g *generator) weights(dtype tensor.DType, shape ...int) *ir.Value {
	return g.constant(g.tensor(ir.TensorOf(dtype, shape...)))
}

// perChannel repeats a constant vector along the last axis of x.
func (g *generator) perChannel(x *ir.Value, vector func(t ir.Type) *tensor.Tensor) *ir.Value {
	last := x.Rank() - 1
	return g.Broadcast(g.constant(vector(ir.TensorOf(x.DType, x.Shape[last]))), g.Shape(x), []int{last})
}

// layerTypes returns the types of a layer's operands and sums.
func (g *generator) layerTypes() (operands, sums tensor.DType) {
	if g.oneIn(4) {
		return tensor.I8, tensor.I32
	}
	dtype := choose(g, tensor.F32, tensor.F32, tensor.F32, tensor.F64, tensor.I32)
	return dtype, dtype
}

// finish is what follows a product: biases, scales, a residual and an activation.
func (g *generator) finish(x *ir.Value, operands tensor.DType) *ir.Value {
	if operands == tensor.I8 {
		return g.rescale(x)
	}
	for range g.IntN(4) {
		x = g.Op(choose(g, ir.OpAdd, ir.OpAdd, ir.OpMul, ir.OpSub, ir.OpDiv), x, g.perChannel(x, g.tensor))
	}
	if g.oneIn(3) {
		x = g.Op(ir.OpAdd, x, g.twin(x))
	}
	if g.oneIn(2) {
		x = g.Op(ir.OpMax, x, g.Float(x.DType, 0))
	}
	if g.oneIn(4) {
		x = g.Op(ir.OpMin, x, g.Float(x.DType, 6))
	}
	return x
}

// rescale brings the sums of a quantized layer back to bytes.
func (g *generator) rescale(x *ir.Value) *ir.Value {
	within := func(low, high int) func(ir.Type) *tensor.Tensor {
		return func(t ir.Type) *tensor.Tensor { return g.integers(t, low, high) }
	}
	shift := int64(g.between(31, 40))
	x = g.Convert(g.Op(ir.OpAdd, x, g.perChannel(x, within(-500, 500))), tensor.I64)
	x = g.Op(ir.OpMul, x, g.perChannel(x, within(1<<30, math.MaxInt32)))
	x = g.Op(ir.OpAdd, x, g.Int(tensor.I64, 1<<(shift-1)))
	x = g.Convert(g.Op(ir.OpShiftRightArithmetic, x, g.Int(tensor.I64, shift)), tensor.I32)
	x = g.Op(ir.OpAdd, x, g.Float(tensor.I32, choose(g, 0., -128, 7)))
	return g.Convert(g.Clamp(g.Float(tensor.I32, -128), x, g.Float(tensor.I32, 127)), tensor.I8)
}

func (g *generator) denseLayer(x *ir.Value) *ir.Value {
	if x.Rank() == 0 {
		return nil
	}
	operands, sums := g.layerTypes()
	last := x.Rank() - 1
	depth := max(x.Shape[last], 1)
	weights := g.weights(operands, x.Shape[last], g.size(min(g.limit/max(x.Len()/depth, depth), maxProducts/max(x.Len(), 1))))
	return g.finish(g.Dot(g.Convert(x, operands), weights, ir.Dot{LhsContract: []int{last}, RhsContract: []int{0}, Result: sums}), operands)
}

// convLayer is a padded convolution of an image, as Winograd's algorithm and the depthwise kernels want it.
func (g *generator) convLayer(x *ir.Value) *ir.Value {
	operands, sums := g.layerTypes()
	side, channels, outputs := g.between(2, 6), g.between(1, 5), g.between(1, 5)
	switch g.limit {
	case medium:
		side, channels, outputs = g.between(6, 14), g.size(33), g.size(33)
	case large:
		side, channels, outputs = g.between(12, 24), choose(g, 16, 32, 33, 64), choose(g, 16, 32, 47, 64)
	}
	if x.Rank() != 4 || x.Shape[1]*x.Shape[2] > side*side || x.Shape[0] > 2 || x.Shape[3] > 64 {
		x = g.Transpose(g.like(operands, g.between(1, 2), channels, side, g.between(side-1, side+1)), 0, 2, 3, 1)
	}
	channels, groups, width := x.Shape[3], 1, choose(g, 3, 3, 3, 1)
	if g.oneIn(4) && channels > 0 {
		groups, outputs = channels, channels
	}
	dilation := choose(g, 1, 1, 1, 2, side/2, side)
	padding := g.sizes(2, width/2*dilation)
	m := ir.Motion{Strides: g.sizes(2, choose(g, 1, 1, 2)), Low: padding, High: padding, WindowDilation: g.sizes(2, dilation)}
	return g.finish(g.convolve(g.Convert(x, operands), g.weights(operands, width, width, channels/groups, outputs), m, groups, sums), operands)
}

func (g *generator) attention(*ir.Value) *ir.Value {
	heads, rows, keys, depth := g.between(1, 3), g.size(8), g.size(8), g.size(8)
	if g.limit == large {
		heads, rows, keys, depth = g.between(1, 4), g.between(100, 400), g.between(100, 200), g.size(17)
	}
	batch, isCausal := []int{0}, g.oneIn(2)
	operand := func(positions int) *ir.Value {
		x := g.like(tensor.F32, heads, positions, depth)
		if isCausal {
			return g.bounded(x)
		}
		return x
	}
	scores := g.Dot(operand(rows), operand(keys),
		ir.Dot{LhsBatch: batch, RhsBatch: batch, LhsContract: []int{2}, RhsContract: []int{2}})
	if isCausal {
		causal := g.Compare(ir.GE, g.Iota(tensor.I32, g.Shape(scores), 1), g.Iota(tensor.I32, g.Shape(scores), 2))
		scores = g.Select(causal, g.Op(ir.OpMul, scores, g.Float(tensor.F32, 0.25)), g.Float(tensor.F32, -1e9))
	}
	weights, values := g.softmax(scores), operand(keys)
	if g.oneIn(3) {
		return g.Dot(values, weights, ir.Dot{LhsBatch: batch, RhsBatch: batch, LhsContract: []int{1}, RhsContract: []int{2}})
	}
	return g.Dot(weights, values, ir.Dot{LhsBatch: batch, RhsBatch: batch, LhsContract: []int{2}, RhsContract: []int{1}})
}
