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
// is below least, then widens narrow floats. Numbers are never rounded to a narrow
// type on the way. None stays absent.
func (c *call) operands(least category, values ...value) []array {
	common := c.commonType(values...)
	if categoryOf(common) < least {
		common = c.defaultFloat()
	}
	return each(values, func(v value) array {
		switch v.(type) {
		case nil:
			return array{}
		case *alias:
			return c.typed(v, common).Wide()
		}
		return c.typed(v, wide(common))
	})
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

// convert is PyTorch's cast, in which floats wrap into small integers instead of saturating.
func convert(x array, to tensor.DType) array {
	if x.DType.IsFloat() && to.IsInteger() && to.Bits() < 32 {
		x = x.To(tensor.I32)
	}
	return x.To(to)
}

// symbolOf returns the Python number that a tensor of one element holds.
func (im *importer) symbolOf(x array) symbol {
	widest := [...]tensor.DType{noCategory: ir.Opaque, booleans: tensor.Bool, integers: tensor.I64, floats: tensor.F64, complexes: tensor.C128}
	return symbol{x.Reshape().To(widest[categoryOf(x.DType)])}
}

// realPart returns the type of a complex type's parts, as PyTorch computes in them.
func realPart(dtype tensor.DType) tensor.DType { return wide(scalar.Part(dtype)) }
