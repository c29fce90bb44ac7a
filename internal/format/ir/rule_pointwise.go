package ir

import (
	"slices"

	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// An elementRule gives a pointwise result's element type from its operands'.
type elementRule func(tensor.DType) tensor.DType

func sameElements(dtype tensor.DType) tensor.DType { return dtype }
func boolElements(tensor.DType) tensor.DType       { return tensor.Bool }
func partElements(dtype tensor.DType) tensor.DType { return scalar.Part(dtype) }

func complexElements(part tensor.DType) tensor.DType {
	need(part == tensor.F32 || part == tensor.F64, "expected parts of f32 or f64, found %s", part)
	return scalar.ComplexOf(part)
}

func pointwiseRule(accepted class, result elementRule) rule {
	return func(in check) []Type {
		return one(result(sharedElements(in.Args, accepted)), in.pointwiseShape(in.Args))
	}
}

func sharedElements(args []*Value, accepted class) tensor.DType {
	needClass("an operand", args[0].Type, accepted)
	for _, v := range args[1:] {
		if v.DType != args[0].DType {
			failf("expected operands of one element type, found %s and %s", args[0].Type, v.Type)
		}
	}
	return args[0].DType
}

func (in check) pointwiseShape(args []*Value) []int {
	arrays := slices.DeleteFunc(slices.Clone(args), func(v *Value) bool { return v.Rank() == 0 })
	if len(arrays) == 0 {
		return nil
	}
	return in.sharedShape("operands", arrays)
}

func selectRule(in check) []Type {
	needClass("a condition", in.Args[0].Type, booleans)
	return one(sharedElements(in.Args[1:], anyElements), in.pointwiseShape(in.Args))
}

func convertRule(in check) []Type {
	sharedElements(in.Args, anyElements)
	return one(in.Attrs.(*Cast).To, in.Args[0].Shape)
}

func bitcastRule(in check) []Type {
	from, to := in.Args[0].DType, in.Attrs.(*Cast).To
	need(from.Bits() == to.Bits(), "expected types of one width, found %s and %s", from, to)
	return one(to, in.Args[0].Shape)
}

func reducePrecisionRule(in check) []Type {
	a := in.Attrs.(*ReducePrecision)
	need(a.ExponentBits >= 1, "expected at least 1 exponent bit, found %d", a.ExponentBits)
	need(a.MantissaBits >= 0, "expected at least 0 mantissa bits, found %d", a.MantissaBits)
	return one(sharedElements(in.Args, floats), in.Args[0].Shape)
}
