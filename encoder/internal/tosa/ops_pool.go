package tosa

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var poolOps = opTable{
	"max_pool2d": row(ir.Pure, "input", numbers, "reduce_window", func(c *site) array { return c.maxPool(c.poolFromAttrs()) }),
	"max_pool2d_adaptive": row(ir.Pure, "input kernel stride pad", numbers, "reduce_window", func(c *site) array {
		return c.maxPool(c.poolFromOperands(1))
	}),
	"avg_pool2d": row(ir.MayTrap, "input input_zp output_zp", numbers, "reduce_window and a division", func(c *site) array {
		return c.averagePool(c.poolFromAttrs())
	}),
	"avg_pool2d_adaptive": row(ir.MayTrap, "input input_zp output_zp kernel stride pad", numbers, "reduce_window and a division", func(c *site) array {
		return c.averagePool(c.poolFromOperands(3))
	}),
}

func (c *site) poolFromAttrs() window {
	return c.pool(c.sizes("kernel", 2), c.sizes("stride", 2), c.sizes("pad", 4))
}

func (c *site) poolFromOperands(first int) window {
	return c.pool(c.shape(first, 2), c.shape(first+1, 2), c.shape(first+2, 4))
}

// pool returns a window that covers some of the input wherever it stands.
func (c *site) pool(kernel, stride, pad []ir.Size) window {
	w := window{c.atLeast(1, "kernel", kernel), pad, stride, ir.Statics(1, 1)}
	for i, size := range pad {
		c.relate(size, ir.LT, kernel[i/2], "expected pad below the kernel's size of {1}, found {0}")
	}
	c.outputs(c.ranked(0, 4), w)
	return w
}

// reduce combines the elements of each window by an op, passing over the padding.
func (w window) reduce(op ir.Op, x array) array {
	if allZero(w.pad) && x.Dim(1) == w.size[0] && x.Dim(2) == w.size[1] {
		return x.Reduce(op, 1, 2).Unsqueeze(1, 2)
	}
	m := w.motion()
	return x.Pool(op, spatial(w.size, 1), ir.Motion{Strides: spatial(m.Strides, 1), Low: spatial(m.Low, 0), High: spatial(m.High, 0)})
}

func (c *site) maxPool(w window) array { return c.extreme(ir.OpMax, w.reduce) }

// covered returns the number of input elements under each position of a window, as [OH, OW, 1].
func (c *site) covered(x array, w window) array {
	count := lower.Scalar(c.Builder, tensor.I64, 1)
	for i, positions := range c.outputs(x, w) {
		if allZero(w.pad[2*i : 2*i+2]) {
			count = count.Mul(w.size[i])
			continue
		}
		start := lower.Range(c.Builder, positions).Mul(w.stride[i]).Sub(w.pad[2*i])
		inside := start.Add(w.size[i]).Min(x.Dim(1 + i)).Sub(start.Max(0))
		count = count.Mul(inside.Unsqueeze(ir.Axes(3, []int{i})...))
	}
	return count
}

func (c *site) averagePool(w window) array {
	inZero, outZero := c.zeroPoint(1, 0), c.zeroPoint(2, 0)
	x, acc := c.args[0], c.accType()
	count := c.covered(x, w)
	if x.DType.IsFloat() {
		total := w.reduce(ir.OpAdd, x.Wide())
		return total.Div(count.To(total.DType)).To(x.DType)
	}
	c.expect(x.DType.Bits() <= 16, 0, "of at most 16 bits")
	c.Need(acc.dtype == tensor.I32, "acc_type cannot be %s for an input of %s", acc, x.DType)
	terms := less(x, inZero, tensor.I32)
	if height, width := w.size[0].Known(), w.size[1].Known(); height != ir.Dynamic && width != ir.Dynamic {
		c.size("the kernel's area", int64(height)*int64(width))
	}
	s := newSum(acc, c.MulSize(w.size...), c.interval(terms))
	s.fast = func(tensor.DType) array { return w.reduce(ir.OpAdd, terms) }
	s.factors = func() []array { return []array{c.patches(terms, w).Swap(-1, -2)} }

	// This is reciprocal_scale. A mean of 16-bit values meets every REQUIRE of apply_scale_32.
	bits := count.Sub(1).Unary(ir.OpLeadingZeros).From(64)
	multiplier := count.Like(1<<30+1).Binary(ir.OpShiftLeft, bits).Div(count)
	mean := applyScale(c.accumulate(s), multiplier, bits.Add(30), roundHalfUp)
	return c.saturate(c.bounded(mean.Value, scaledLimits).To(tensor.I32), outZero, c.source(0))
}
