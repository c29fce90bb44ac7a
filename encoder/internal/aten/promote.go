package aten

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// A category orders the kinds of element type.
type category int

const (
	noCategory category = iota
	booleans
	integers
	floats
	complexes
)

func categoryOf(dtype tensor.DType) category {
	switch {
	case dtype == tensor.Bool:
		return booleans
	case dtype.IsInteger():
		return integers
	case dtype.IsFloat():
		return floats
	case dtype.IsComplex():
		return complexes
	}
	return noCategory
}

// promote is torch.promote_types, in which the zero type yields to any.
func promote(a, b tensor.DType) tensor.DType {
	if categoryOf(a) > categoryOf(b) || categoryOf(a) == categoryOf(b) && a.Bits() > b.Bits() {
		a, b = b, a
	}
	switch {
	case a == tensor.F64 && b == tensor.C64:
		return tensor.C128
	case a == b || categoryOf(a) != categoryOf(b) || a.Bits() < b.Bits():
		return b
	case a.IsFloat():
		return tensor.F32
	case a.Bits() == 8:
		return tensor.I16
	}
	return tensor.I64
}

// commonType is torch.result_type. Tensors with axes decide; tensors without count
// only if they are of a higher category, and Python numbers likewise after them.
func (c *call) commonType(values ...value) tensor.DType {
	var shaped, scalars, numbers tensor.DType
	for _, v := range values {
		switch t, isTensor := v.(*alias); {
		case v == nil:
		case !isTensor:
			numbers = promote(numbers, c.numberType(c.dtypeOf(v)))
		case t.typ.Rank() == 0:
			scalars = promote(scalars, t.typ.DType)
		default:
			shaped = promote(shaped, t.typ.DType)
		}
	}
	return prefer(shaped, prefer(scalars, numbers))
}

func prefer(first, second tensor.DType) tensor.DType {
	switch {
	case categoryOf(first) >= categoryOf(second):
		return first
	case first.IsFloat():
		return scalar.ComplexOf(first)
	}
	return second
}

// numberType returns the type that a Python number has when no tensor decides.
func (c *call) numberType(dtype tensor.DType) tensor.DType {
	switch dtype {
	case tensor.F64:
		return c.defaultFloat()
	case tensor.C128:
		return scalar.ComplexOf(c.defaultFloat())
	}
	return dtype
}

// defaultFloat returns PyTorch's default type, which the archive shows only in the results.
func (c *call) defaultFloat() tensor.DType {
	if c.resultMeta(0) != nil && scalar.Part(c.dtype()) == tensor.F64 {
		return tensor.F64
	}
	return tensor.F32
}

// operands converts values to their common type, or the default float type if that
// is below least, then widens narrow floats. None stays absent.
func (c *call) operands(least category, values ...value) []array {
	common := c.promoted(least, values...)
	return each(values, func(v value) array {
		if v == nil {
			return array{}
		}
		return c.widened(v, common)
	})
}

func (c *call) promoted(least category, values ...value) tensor.DType {
	if common := c.commonType(values...); categoryOf(common) >= least {
		return common
	}
	return c.defaultFloat()
}

// widened rounds a tensor or a number to a type, and returns it in the type that that is computed in.
func (c *call) widened(v value, dtype tensor.DType) array {
	if x, fixed := realNumber(v); fixed && wide(dtype) != dtype {
		return c.typed(rounded(x, dtype), wide(dtype))
	}
	return c.typed(v, dtype).Wide()
}

// rounded returns the number of a narrow float type that PyTorch makes of x, by way of f32. For other types it returns x.
func rounded(x float64, dtype tensor.DType) float64 {
	if wide(dtype) == dtype {
		return x
	}
	return scalar.Float(dtype, scalar.FromFloat(dtype, float64(float32(x))))
}

// scaling is pair for a product or a quotient. If the second operand is one number, PyTorch does not round it to a narrow type.
func (c *call) scaling(least category) (x, y array) {
	common := c.promoted(least, c.args[:2]...)
	x = c.widened(c.args[0], common)
	if t, isTensor := c.args[1].(*alias); isTensor && (x.DType == common || !t.isOneNumber()) {
		return x, c.widened(t, common)
	}
	return x, c.typed(c.args[1], x.DType)
}

// inexact returns self as the floats or complex numbers in which it is computed.
func (c *call) inexact() array { return c.operands(floats, c.args[0])[0] }

// wide returns the type in which elements of a type are computed.
func wide(dtype tensor.DType) tensor.DType {
	if scalar.Narrow(dtype) != nil {
		return tensor.F32
	}
	return dtype
}

// convert is PyTorch's cast, in which floats wrap into small integers instead of saturating,
// and wide types reach narrow floats by way of f32.
func convert(x array, to tensor.DType) array {
	if x.DType.IsFloat() && to.IsInteger() && to.Bits() < 32 {
		x = x.To(tensor.I32)
	}
	if wide(to) != to && x.DType.Bits() >= 32 {
		x = x.To(tensor.F32)
	}
	return x.To(to)
}

// symbolOf returns the Python number that a tensor of one element holds.
func (im *importer) symbolOf(x array) symbol {
	widest := [...]tensor.DType{noCategory: ir.Opaque, booleans: tensor.Bool, integers: tensor.I64, floats: tensor.F64, complexes: tensor.C128}
	return symbol{x.Reshape().To(widest[categoryOf(x.DType)])}
}
