package standard

import (
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// quantOps lists the quant dialect, and TensorFlow's copy of it.
func quantOps() opTable {
	t := opTable{}
	for _, dialect := range []string{"quant", "quantfork"} {
		t[dialect+".scast"] = row("input", "nothing: a quantized tensor is its stored integers", storageCast)
		t[dialect+".qcast"] = row("input", "div, add, a clamp, round_even and convert", func(c *site) array {
			c.result()
			return c.Array(Quantize(c.Builder, c.args[0].Value, c.quantization(c.op.Results[0].Type)))
		})
		t[dialect+".dcast"] = row("input", "sub, convert and mul", func(c *site) array {
			return c.Array(Dequantize(c.Builder, c.args[0].Value, c.quantization(c.op.Operands[0].Type)))
		})
		t[dialect+".stats"] = unchanged
	}
	return t
}

// storageCast may change the sign, since unsigned storage is written as a signless integer.
func storageCast(c *site) array {
	x, to := c.args[0], c.result().DType
	c.Need(x.DType.IsInteger() && to.IsInteger() && x.DType.Bits() == to.Bits(), "expected integers of one width, found %s and %s", x.DType, to)
	return x.To(to)
}

func (c *site) quantization(t mlir.Type) *mlir.Quantized {
	q := Quantization(t)
	c.Need(q != nil && q.Expressed.DType().IsFloat() && q.Storage.DType().IsInteger(), "expected a quantized type, found %s", t)
	return q
}

// Quantization returns a quantized type, or the element type of a quantized tensor, or nil.
func Quantization(t mlir.Type) *mlir.Quantized {
	if shaped, ok := t.(*mlir.Tensor); ok {
		t = shaped.Elem
	}
	q, _ := t.(*mlir.Quantized)
	return q
}

// IsSymmetric reports whether every zero point is 0.
func IsSymmetric(q *mlir.Quantized) bool {
	return !slices.ContainsFunc(q.ZeroPoints, func(zero int64) bool { return zero != 0 })
}

// Dequantize returns the numbers that x stores, or x itself if q is nil.
func Dequantize(b *ir.Builder, x *ir.Value, q *mlir.Quantized) *ir.Value {
	if q == nil {
		return x
	}
	if !IsSymmetric(q) {
		exact := tensor.I32
		if x.DType.Bits() == 32 {
			exact = tensor.I64
		}
		x = b.Op(ir.OpSub, b.Convert(x, exact), perAxis(b, x, q.Axis, exact, q.ZeroPoints))
	}
	expressed := q.Expressed.DType()
	return b.Op(ir.OpMul, b.Convert(x, expressed), perAxis(b, x, q.Axis, expressed, q.Scales))
}

// Quantize returns the integers that store x, or x itself if q is nil.
func Quantize(b *ir.Builder, x *ir.Value, q *mlir.Quantized) *ir.Value {
	if q == nil {
		return x
	}
	expressed := q.Expressed.DType()
	steps := b.Op(ir.OpDiv, b.Convert(x, expressed), perAxis(b, x, q.Axis, expressed, q.Scales))
	steps = b.Op(ir.OpAdd, steps, perAxis(b, x, q.Axis, expressed, q.ZeroPoints))
	steps = b.Clamp(b.Int(expressed, q.Min), steps, b.Int(expressed, q.Max))
	return b.Convert(b.Op(ir.OpRoundEven, steps), q.Storage.DType())
}

// perAxis returns the scales or zero points as an operand to combine with x.
func perAxis[T int64 | float64](b *ir.Builder, x *ir.Value, axis int, dtype tensor.DType, values []T) *ir.Value {
	if axis < 0 {
		return b.Float(dtype, float64(values[0]))
	}
	data := raw.Alloc(len(values) * dtype.Size())
	for i, value := range values {
		scalar.Put(dtype, data, i, scalar.FromFloat(dtype, float64(value)))
	}
	return b.Broadcast(b.Constant(ir.TensorOf(dtype, len(values)), data), b.Shape(x), []int{axis})
}
