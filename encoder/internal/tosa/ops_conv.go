package tosa

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

const convOperands = "input weight bias input_zp weight_zp"

var convOps = opTable{
	"conv2d":           row(ir.MayTrap, convOperands, numbers, "conv and add_v2", func(c *site) array { return c.convolve(c.convolution(2)) }),
	"conv3d":           row(ir.MayTrap, convOperands, numbers, "conv and add_v2", func(c *site) array { return c.convolve(c.convolution(3)) }),
	"depthwise_conv2d": row(ir.MayTrap, convOperands, numbers, "conv in groups, and add_v2", depthwise),
	"fully_connected":  row(ir.MayTrap, convOperands, numbers, "conv and add_v2; from before TOSA 1.0", fullyConnected),
	"transpose_conv2d": row(ir.MayTrap, convOperands, numbers, "conv of a dilated input, and add_v2", transposeConv),
}

// convolution is any of the convolutions, as the IR's conv takes it.
type convolution struct {
	x, w   factor // w is [spatial..., inputs / groups, outputs]
	window window
	// spread, if set, is the distance at which the input's elements are placed.
	spread []ir.Size
	// groups is the number of channels of a depthwise convolution, and else 0.
	groups int
	bias   int // the number of the operand
	acc    element
}

func (c *site) convolution(n int) convolution {
	x, w := c.factors(n+2, 3)
	w.array = w.Move(0, -1)
	return convolution{x: x, w: w, window: c.convWindow(w.array), bias: 2, acc: c.accType()}
}

func (c *site) convWindow(w array) window {
	n := w.Rank() - 2
	return window{w.Sizes()[:n], c.sizes("pad", 2*n), c.sizes("stride", n), c.sizes("dilation", n)}
}

// fullyConnected is a convolution of single pixels.
func fullyConnected(c *site) array {
	x, w := c.factors(2, 3)
	x.array = x.Unsqueeze(1)
	w.array = w.Swap(0, 1).Unsqueeze(0)
	one := ir.Statics(1)
	return c.convolve(convolution{x: x, w: w, window: window{one, ir.Statics(0, 0), one, one}, bias: 2, acc: c.accType()}).Squeeze(1)
}

func depthwise(c *site) array {
	x, w := c.factors(4, 3)
	c.Need(w.Shape[2] != ir.Dynamic && w.Shape[2] > 0, "expected weight with a known number of channels, found %s", w.Type)
	c.relate(x.Dim(3), ir.EQ, w.Dim(2), "the input has {0} channels, but the weights have {1}")
	groups := w.Shape[2]
	w.array = w.Flatten(2, 3).Unsqueeze(2)
	return c.convolve(convolution{x: x, w: w, window: c.convWindow(w.array), groups: groups, bias: 2, acc: c.accType()})
}

func transposeConv(c *site) array {
	x, w := c.factors(4, 3)
	w.array = w.Move(0, -1).Flip(0, 1)
	pad := c.ints("out_pad", 4)
	for i, extra := range pad {
		size := w.Shape[i/2]
		c.Need(size != ir.Dynamic, "expected weight with a known height and width, found %s", c.op.Operands[1].Type)
		c.Need(extra > -size, "expected out_pad above %d, found %d", -size, extra)
		pad[i] = c.size("out_pad", int64(size)-1+int64(extra))
	}
	return c.convolve(convolution{
		x: x, w: w, window: window{w.Sizes()[:2], ir.Statics(pad...), ir.Statics(1, 1), ir.Statics(1, 1)},
		spread: c.atLeast(1, "stride", c.sizes("stride", 2)), bias: 2, acc: c.accType(),
	})
}

// spreadOut puts zeros between the elements of a transposed convolution's input.
func (v convolution) spreadOut(x array) array {
	if v.spread == nil {
		return x
	}
	gaps := []ir.Size{x.B.SubSize(v.spread[0], ir.Static(1)), x.B.SubSize(v.spread[1], ir.Static(1))}
	return lower.Of(x.B, x.B.Pad(x.Value, x.Like(0).Value, nil, nil, spatial(gaps, 0)))
}

// apply convolves x, whose padding holds fill, with w.
func (v convolution) apply(x, w, fill array, result tensor.DType) array {
	m := v.window.motion()
	m.InputDilation = v.spread
	if !isZero(fill) {
		x, m.Low, m.High = padded(x, fill, m), nil, nil
	}
	return lower.Of(x.B, x.B.Conv(x.Value, w.Value, m, max(v.groups, 1), result))
}

func (c *site) convolve(v convolution) array {
	to := c.target()
	c.outputs(v.spreadOut(v.x.array), v.window)
	bias := c.ranked(v.bias, 1)
	c.typed(v.bias, to.dtype)
	if bias.Shape[0] != 1 && bias.Shape[0] != ir.Dynamic {
		c.relate(bias.Dim(0), ir.EQ, v.w.Dim(-1), "expected a bias of 1 or {1} entries, found {0}")
	}
	c.Need(classOf(to.dtype) == classOf(v.x.DType) && (to.dtype.IsFloat() || to == v.acc), "a convolution in %s cannot give %s", v.acc, to)
	if to.dtype.IsFloat() {
		x, w, dtype := floatOperands(v.x, v.w)
		acc := v.apply(x, w, x.Like(0), dtype)
		return acc.Add(bias.To(dtype).Along(acc, -1)).To(to.dtype)
	}
	s := c.products(v)
	if biased := s.partial.add(c.interval(bias)); biased.inside(to.limits()) && to.dtype == tensor.I32 {
		return c.bounded(c.integerConv(v, bias).Value, biased)
	}
	acc := c.accumulate(s)
	return c.add(to, acc, bias.Along(acc, -1))
}

// integerConv returns a convolution plus an offset for each channel, in the offset's type, without checks.
func (c *site) integerConv(v convolution, offset array) array {
	x, w, zero := c.operandsOf(v.x, v.w, v.spread == nil)
	terms := ir.Axes(w.Rank() - 1)
	acc := c.bytewise(x, w, w.Count(terms...), offset.DType, func(x, w array, result tensor.DType) array { return v.apply(x, w, zero, result) })
	if !isZero(zero) {
		offset = offset.Sub(w.To(offset.DType).Sum(terms...).Mul(zero.To(offset.DType)))
	}
	if isZero(offset) {
		return acc
	}
	return acc.Add(offset.Along(acc, -1))
}

// products returns the sum that an integer convolution accumulates.
func (c *site) products(v convolution) sum {
	inputs := c.centered(v.x).union(point(0))
	s := newSum(v.acc, v.w.Count(ir.Axes(v.w.Rank()-1)...), inputs.mul(c.centered(v.w)))
	if weights := c.args[1]; weights.Is(ir.OpConstant) && !s.partial.inside(roomy) {
		outputs := v.w.Shape[v.w.Rank()-1]
		output := func(i int) int { return i / (weights.Len() / outputs) }
		if v.groups > 0 {
			output = func(i int) int { return i % outputs }
		}
		s.partial = weighted(inputs, weights.Value, c.interval(v.w.zero), output)
	}
	s.fast = func(dtype tensor.DType) array {
		return c.integerConv(v, lower.Scalar(c.Builder, dtype, 0).Unsqueeze(0))
	}
	s.factors = func() []array {
		x, w, _ := c.operandsOf(v.x, v.w, false)
		taps := ir.Axes(w.Rank() - 2)
		x = c.patches(v.spreadOut(x), v.window)
		if v.spread != nil { // the pseudocode goes through the weights as they are stored
			x, w = x.Flip(-2), w.Flip(taps...)
		}
		if w = w.Flatten(0, -2).Swap(0, 1); v.groups > 0 {
			return []array{x.Swap(-1, -2).Repeat(-2, c.DivSize(w.Dim(0), x.Dim(-1))), w}
		}
		return []array{x.Flatten(-2, -1).Unsqueeze(-2), w}
	}
	return s
}
