package tosa

import (
	"iter"

	"github.com/amber/amber/encoder/internal/mlir/standard"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var convertOps = opTable{
	"cast":    elementwise(ir.Pure, "input", 0, "convert, after round_even from floats to integers", cast),
	"rescale": elementwise(ir.MayTrap, "input multiplier shift input_zp output_zp", integers, "require, then the composite amber.apply_scale and a clamp", rescale),
	"table":   row(ir.MayTrap, "input1 table", integers, "gather, and for i16 an interpolation", lookUp),
}

func cast(c *site) array {
	x, to := c.args[0], c.target()
	if c.isSet("input_unsigned") && x.DType.IsSigned() {
		if bits := c.source(0).bits; bits < x.DType.Bits() {
			x = x.And(int64(1)<<bits - 1)
		}
		x = standard.Unsigned(x)
	}
	if !x.DType.IsFloat() || !to.dtype.IsInteger() {
		return wrapped(x.To(to.dtype), to)
	}
	return c.saturate(x.Wide().Round().To(to.dtype), c.Array(c.Int(to.dtype, 0)), to)
}

func lookUp(c *site) array {
	x, table := c.args[0], c.ranked(1, 1)
	size, ok := map[tensor.DType]int{tensor.I8: 256, tensor.I16: 513}[x.DType]
	c.expect(ok, 0, "of i8 or i16 elements")
	c.typed(1, x.DType)
	if table.Shape[0] != size {
		length := c.Array(c.SizeValue(table.Dim(0)))
		table = c.within(table, named{"length(table)", length}, point(int64(size)))
		table = table.Pad(0, ir.Static(0), c.SubSize(ir.Static(size), table.Dim(0)), 0)
	}
	value := x.To(tensor.I32)
	if x.DType == tensor.I8 {
		return table.Take(0, value.Add(128))
	}
	entries := table.To(tensor.I32)
	slopes := entries.Slice(0, ir.Static(1), ir.Static(size)).Sub(entries.Slice(0, ir.Static(0), ir.Static(size-1)))
	if table.Is(ir.OpConstant) {
		c.bounded(slopes.Value, hull(differences(table.Value)))
	}
	index := value.Add(32768).Binary(ir.OpShiftRightArithmetic, 7)
	slope := slopes.Take(0, index)
	slope = c.within(slope, named{"slope", slope}, exactly(tensor.I16).limits(), named{"slope", slope}, named{"value", x})
	return entries.Take(0, index).Binary(ir.OpShiftLeft, 7).Add(slope.Mul(value.And(127)))
}

// differences yields each element of a constant less the one before it.
func differences(constant *ir.Value) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		var previous int64
		for i, n := range elements(constant) {
			if i > 0 && !yield(i-1, n-previous) {
				return
			}
			previous = n
		}
	}
}
