package onnx

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var productOps = table{
	"MatMul": orLayer(func(c *call) any { return c.matmul(c.in(0), c.in(1)) }, findAttention),
	"Gemm":   func(c *call) any { return c.gemm() },
	"Einsum": func(c *call) any {
		operands := c.all()
		return lower.Einsum(c.text("equation", ""), each(operands, array.Wide)...).To(operands[0].DType)
	},
	"Det":           determinant,
	"GroupedMatMul": groupedProduct,
}

func (im *importer) matmul(x, y array) array {
	p := im.alignBatches(x, y)
	return p[0].Matmul(p[1])
}

// transposedIf swaps the last two axes of a matrix, if the attribute is set.
func (c *call) transposedIf(name string, x array) array {
	if !c.flag(name) || x.Rank() < 2 {
		return x
	}
	return x.Swap(-1, -2)
}

func (c *call) gemm() array {
	a, b := c.transposedIf("transA", c.in(0)), c.transposedIf("transB", c.ranked(1, 2))
	y := a.Matmul(b)
	alpha, beta := c.float("alpha", 1), c.float("beta", 1)
	times := func(x array, factor float64) array {
		if factor == 1 {
			return x
		}
		return inexact(x).Mul(factor).To(x.DType)
	}
	if y = times(y, alpha); !c.given(2) || beta == 0 {
		return y
	}
	return c.plus(y, times(c.in(2), beta))
}

func determinant(c *call) any {
	x := inexact(c.atLeast(0, 2))
	results := c.Arrays(c.Add(&ir.Instr{Op: ir.OpLU, Args: []*ir.Value{x.Value}}))
	factors, swaps := results[0], results[1].To(tensor.I64)
	diagonal := lower.Einsum("...ii->...i", factors)
	signed := swaps.Ne(swaps.Positions(-1)).Where(diagonal.Neg(), diagonal)
	return signed.Reduce(ir.OpMul, -1).To(c.in(0).DType)
}

// groupedProduct takes one row and one choice at a time, so that it reads only the chosen matrices and copies none.
func groupedProduct(c *call) any {
	x, weights := c.ranked(0, 2), c.transposedIf("transB", c.ranked(1, 3))
	groups := c.ranked(2, 2).Checked(weights.Dim(0))
	rows, choices, width := c.dim(x, 0), c.dim(groups, 1), c.dim(weights, 2)
	pairs := rows.Mul(choices)
	y := c.repeat(pairs.Size(), []array{c.full(x.Like(0), pairs, width)}, func(i array, y []array) []array {
		group := groups.Flat().Block(0, i, one).Reshape()
		product := x.Block(0, i.Div(choices.Size()), one).Matmul(weights.Block(0, group, one).Squeeze(0))
		return []array{y[0].WithBlock(0, i, product)}
	})[0]
	if y = c.reshape(y, rows, choices, width); c.given(3) {
		y = y.Add(c.ranked(3, 2).Take(0, groups))
	}
	return y
}
