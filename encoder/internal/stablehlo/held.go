package stablehlo

import (
	"math"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// An element type that has an mlir.Holder is computed in that wider type, and each result is rounded to what the narrow one holds.

// heldElement returns the element type of a tensor if it has a holder, and else "".
func heldElement(t mlir.Type) mlir.Scalar {
	if shaped, ok := t.(*mlir.Tensor); ok && !shaped.Unranked {
		if elem, ok := shaped.Elem.(mlir.Scalar); ok && elem.Holder() != 0 {
			return elem
		}
	}
	return ""
}

func (c *site) hasHeld(complexOnly bool) bool {
	return slices.ContainsFunc(slices.Concat(c.op.Operands, c.op.Results), func(v *mlir.Value) bool {
		elem := heldElement(v.Type)
		return elem != "" && (!complexOnly || elem.Holder().IsComplex())
	})
}

// holding adapts a lowering to held types. The parts of complex numbers are widened along with them.
func holding(inner lowering) lowering {
	return func(c *site) []*ir.Value {
		wide := *c
		if c.hasHeld(true) && len(c.op.Regions) == 0 {
			wide.args, wide.results = slices.Clone(c.args), slices.Clone(c.results)
			for i, x := range c.args {
				wide.args[i] = c.Array(x).Wide().Value
			}
			for i, t := range c.results {
				if t.DType == tensor.F16 || t.DType == tensor.BF16 {
					wide.results[i].DType = tensor.F32
				}
			}
		}
		results := slices.Clone(inner(&wide))
		c.needLeaves("results", results, wide.results)
		for i, v := range c.op.Results {
			results[i] = c.rounded(c.Convert(results[i], c.results[i].DType), v.Type)
		}
		return results
	}
}

// The limits of mlir.UE5M3.
const (
	leastNormalUE5M3 = 0x1p-14
	largestUE5M3     = 0x1p17 - 0x1p14
)

// rounded returns the nearest values that a source type holds.
func (im *translator) rounded(v *ir.Value, t mlir.Type) *ir.Value {
	x := im.Array(v)
	switch elem := heldElement(t); elem {
	case "":
		return v
	case mlir.UE5M3: // as NVIDIA's hardware does, it drops the sign
		const exponentBits = 0x7F800000
		x = x.Abs()
		step := x.Bitcast(tensor.I32).And(exponentBits).Bitcast(tensor.F32).Max(leastNormalUE5M3).Div(8)
		nearest := x.Div(step).Round().Mul(step)
		return nearest.Le(largestUE5M3).Where(nearest, math.NaN()).Value
	default:
		narrowed := func(part lower.Array) lower.Array { return part.To(elem.Part().DType()).To(tensor.F32) }
		return narrowed(x.Real()).Binary(ir.OpComplex, narrowed(x.Imag())).Value
	}
}

// heldBitcast goes through the bytes of an mlir.UE5M3, which are those of an f32 with another bias.
func (c *site) heldBitcast() *ir.Value {
	c.Need(!c.hasHeld(true), "Amber cannot reinterpret the bits of complex<f16> or complex<bf16>")
	const shift, rebias, nan = 20, 0x1p112, 0xFF
	x := c.Array(c.args[0])
	if heldElement(c.op.Operands[0].Type) != "" {
		x = x.IsNaN().Where(nan, x.Div(rebias).Bitcast(tensor.I32).Binary(ir.OpShiftRightLogical, shift)).To(tensor.U8)
	}
	if heldElement(c.op.Results[0].Type) == "" {
		return c.Bitcast(x.Value, c.result().DType)
	}
	bits := x.Bitcast(tensor.U8).To(tensor.I32)
	return bits.Eq(nan).Where(math.NaN(), bits.Binary(ir.OpShiftLeft, shift).Bitcast(tensor.F32).Mul(rebias)).Value
}
