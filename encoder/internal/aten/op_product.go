package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var productOps = table{
	"matmul linalg_matmul mm bmm mv dot _int_mm": func(c *call) any { return c.factor(0).Matmul(c.factor(1)) },

	"addmm baddbmm addmv": plusSelf(func(x, y array) array { return x.Matmul(y) }),
	"addbmm":              plusSelf(func(x, y array) array { return lower.Einsum("bij,bjk->ik", x, y) }),
	"addr":                plusSelf(outer),
	"outer ger":           func(c *call) any { return outer(c.factor(0), c.factor(1)) },
	"vdot":                func(c *call) any { return conjugate(c.factor(0)).Matmul(c.factor(1)) },
	"linalg_vecdot":       func(c *call) any { return conjugate(c.factor(0).Wide()).Mul(c.factor(1).Wide()).Sum(c.int("dim")) },
	"linear":              func(c *call) any { return linear(c.factor(0), c.factor(1), c.tensor("bias")) },
	"bilinear": func(c *call) any {
		return lower.Einsum("...i,oij,...j->...o", c.factor(0), c.factor(2), c.factor(1)).Affine(array{}, c.tensor("bias"))
	},
	"einsum": func(c *call) any { return lower.Einsum(c.text("equation"), c.factors()...) },
	"inner": func(c *call) any {
		x, y := c.factor(0), c.factor(1)
		if x.Rank() == 0 || y.Rank() == 0 {
			return x.Mul(y)
		}
		return x.Dot(y, ir.Dot{LhsContract: x.Axes(-1), RhsContract: y.Axes(-1)})
	},
	"tensordot": tensorDot,
	"linalg_multi_dot chain_matmul": func(c *call) any {
		factors := c.factors()
		for _, next := range factors[1:] {
			factors[0] = factors[0].Matmul(next)
		}
		return factors[0]
	},
	"kron":               kronecker,
	"cross linalg_cross": cross,

	"scaled_dot_product_attention":    attention,
	"_grouped_mm grouped_mm_fallback": groupedProduct,
}

// factor returns an argument with the result's element type, which under autocast is not its own.
func (c *call) factor(position int) array { return c.typed(c.args[position], c.dtype()) }

func (c *call) factors() []array {
	name := "tensors"
	if c.takes("matrices") {
		name = "matrices"
	}
	return each(c.tensors(name), func(x array) array { return x.To(c.dtype()) })
}

func outer(x, y array) array { return x.Unsqueeze(1).Mul(y) }

// plusSelf returns beta self + alpha product. With a beta of 0, even NaN in self is ignored.
func plusSelf(product func(x, y array) array) lowering {
	return func(c *call) any {
		y := c.times(product(c.factor(1).Wide(), c.factor(2).Wide()), "alpha")
		if c.is("beta", 0) {
			return y
		}
		return y.Add(c.times(c.factor(0).Wide(), "beta"))
	}
}

// linear rounds a narrow type only once the bias is in.
func linear(x, weight, bias array) array {
	a := ir.Dot{LhsContract: x.Axes(-1), RhsContract: weight.Axes(-1)}
	if bias.Present() {
		a.Result, bias = wide(x.DType), bias.To(x.DType)
	}
	return x.Dot(weight, a).Affine(array{}, bias)
}

func tensorDot(c *call) any {
	x, y := c.factor(0), c.factor(1)
	left, right := each(c.ints("dims_self"), x.Axis), each(c.ints("dims_other"), y.Axis)
	if len(left) != len(right) {
		c.Failf("expected as many axes for both operands, found %v and %v", left, right)
	}
	xLabels, yLabels := ir.Axes(x.Rank()), ir.Axes(x.Rank() + y.Rank())[x.Rank():]
	result := slices.Concat(ir.Axes(x.Rank(), left), ir.Pick(yLabels, ir.Axes(y.Rank(), right)))
	for i, axis := range right {
		yLabels[axis] = left[i]
	}
	return lower.Contract([]lower.Labelled{{Array: x, Labels: xLabels}, {Array: y, Labels: yLabels}}, result)
}

func kronecker(c *call) any {
	rank := max(c.factor(0).Rank(), c.factor(1).Rank())
	x, y := c.factor(0).AtLeast(rank), c.factor(1).AtLeast(rank)
	for axis := range rank {
		x, y = x.Repeat(axis, y.Dim(axis)), y.Tile(axis, x.Dim(axis))
	}
	return x.Mul(y)
}

func cross(c *call) any {
	p := lower.Broadcast(c.operands(booleans, c.args[:2]...)...)
	axis := slices.Index(p[0].Shape, 3)
	if c.has("dim") {
		axis = c.int("dim")
	}
	turned := func(x array, shift int) array { return c.rolled(x, axis, ir.Static(-shift)) }
	return turned(p[0], 1).Mul(turned(p[1], 2)).Sub(turned(p[0], 2).Mul(turned(p[1], 1)))
}

func attention(c *call) any {
	a := lower.Attention{Query: c.factor(0), Key: c.factor(1), Value: c.factor(2), Mask: c.tensor("attn_mask"), Causal: c.flag("is_causal")}
	a.Grouped = c.flag("enable_gqa")
	if a.Scale = lower.Scalar(c.Builder, tensor.F64, a.Query.Dim(-1)).Rsqrt(); c.has("scale") {
		a.Scale = c.like(a.Scale, "scale")
	}
	if p := c.float("dropout_p"); p > 0 {
		a.Dropout = func(x array) array { return rescaled(x, c.kept(x.Sizes(), p), p) }
	}
	return a.Emit()
}

// groupedProduct multiplies each run of rows by a matrix of its own, as a mixture of experts does. Rows after the last run give zeros.
func groupedProduct(c *call) any {
	x, matrices := c.factor(0), c.factor(1)
	if !c.has("offs") {
		return x.Matmul(matrices)
	}
	c.needRank(x, 2)
	c.needRank(matrices, 3)
	ends, start := c.checked(c.tensor("offs"), c.AddSize(x.Dim(0), one)), zero
	result := x.Like(0).Expand(x.Dim(0), matrices.Dim(2))
	for group := range c.fixed(matrices, 0) {
		end := c.sizeOf(ends.At(0, group))
		result, start = result.WithBlock(0, start, x.Slice(0, start, end).Matmul(matrices.At(0, group))), end
	}
	return result
}
