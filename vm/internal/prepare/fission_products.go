package prepare

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// splitProducts turns concat(input, state) @ weights, as recurrent cells are often
// written, into a sum of two products. The input's can then be computed ahead.
func (f *fission) splitProducts() {
	instrs := f.body.Body
	f.body.Body = nil
	for _, in := range instrs {
		if side := f.mixedSide(in); side >= 0 {
			*in = ir.Instr{Op: ir.OpAdd, Args: f.productsOfParts(in, side), Results: in.Results, Loc: in.Loc}
		}
		f.body.Body = append(f.body.Body, in)
	}
}

// mixedSide returns the operand of a product with weights that joins a known value and an unknown one, or else -1.
func (f *fission) mixedSide(in *ir.Instr) int {
	const fewestWeights = 1 << 12 // which outweigh one more addition
	if in.Op != ir.OpDot || in.Results[0].DType != tensor.F32 || !f.fits(in.Results[0]) {
		return -1
	}
	for side, joined := range in.Args {
		weights, axes := in.Args[1-side], contractedAxes(in, side)
		if !joined.Is(ir.OpConcat) || !joined.IsStatic() || f.varies[weights] || !weights.IsStatic() || weights.Len() < fewestWeights {
			continue
		}
		parts := joined.Def.Args
		isMixed := len(parts) == 2 && f.isKnown(parts[0]) != f.isKnown(parts[1])
		if isMixed && slices.Equal(axes, []int{joined.Def.Attrs.(*ir.OnAxis).Axis}) {
			return side
		}
	}
	return -1
}

// productsOfParts adds to the body a product for each part of one operand, with its share of the other.
func (f *fission) productsOfParts(in *ir.Instr, side int) (products []*ir.Value) {
	start := 0
	for _, part := range in.Args[side].Def.Args {
		end := start + part.Shape[contractedAxes(in, side)[0]]
		args := make([]*ir.Value, 2)
		args[side] = part
		args[1-side] = f.section(in.Args[1-side], contractedAxes(in, 1-side)[0], start, end)
		product := f.appendTo(f.body, ir.OpDot, in.Attrs, args...)
		product.Def.Loc = in.Loc
		products = append(products, product)
		start = end
	}
	return products
}

func contractedAxes(dot *ir.Instr, side int) []int {
	attrs := dot.Attrs.(*ir.Dot)
	return [...][]int{attrs.LhsContract, attrs.RhsContract}[side]
}
