package onnx

import (
	"math"
	"math/bits"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var packingOps = table{
	"Pack":   pack,
	"Unpack": unpack,
}

// A packing puts groups of digits into numbers of width bits each, and those end to end.
type packing struct {
	// powers has the value of each digit of a group.
	powers       []int64
	radix, width int
}

func (c *call) packing() packing {
	radix, digits := 1<<min(c.positive("bits", 1), 9), 1
	if !c.has("bits") {
		radix, digits = c.count("radix"), c.count("group_size")
	}
	c.Need(2 <= radix && radix <= 256, "expected 1 to 8 bits, or a radix from 2 to 256")
	p, power := packing{radix: radix}, int64(1)
	for range digits {
		c.Need(power <= math.MaxInt64/int64(radix), "a group of %d digits does not fit in 63 bits", digits)
		p.powers = append(p.powers, power)
		power *= int64(radix)
	}
	p.width = bits.Len64(uint64(power - 1))
	return p
}

// regroup reads the last axis as a stream of numbers of from bits, low bits first, and cuts it into count of to bits.
func (im *importer) regroup(x array, from, to int, count term) array {
	places := func(n int) array { return im.iota(tensor.I64, im.number(n)) }
	stream := x.To(tensor.I64).Unsqueeze(-1).Binary(ir.OpShiftRightLogical, places(from)).And(1).Flatten(-2, -1)
	stream = im.padTo(stream, -1, count.Mul(to)).Unflatten(-1, count.Size(), ir.Static(to))
	return stream.Binary(ir.OpShiftLeft, places(to)).Sum(-1)
}

func pack(c *call) any {
	p, axis, word := c.packing(), c.int("axis", -1), c.element("output_type", tensor.U8)
	x := c.in(0).Move(axis, -1).To(tensor.I64)
	groups := c.dim(x, -1).CeilDiv(len(p.powers))
	digits := c.padTo(x, -1, groups.Mul(len(p.powers))).Unflatten(-1, groups.Size(), ir.Static(len(p.powers)))
	numbers := digits.Mul(lower.Vector(c.Builder, tensor.I64, p.powers)).Sum(-1)
	return c.regroup(numbers, p.width, word.Bits(), groups.Mul(p.width).CeilDiv(word.Bits())).To(word).Move(-1, axis)
}

func unpack(c *call) any {
	p, axis, count := c.packing(), c.int("axis", -1), c.integer(c.in(1))
	numbers := c.regroup(c.in(0).Move(axis, -1), c.in(0).DType.Bits(), p.width, count.CeilDiv(len(p.powers)))
	digits := numbers.Unsqueeze(-1).Div(lower.Vector(c.Builder, tensor.I64, p.powers)).Rem(p.radix).Flatten(-2, -1)
	return digits.Slice(-1, zero, count.Size()).To(tensor.U8).Move(-1, axis)
}
