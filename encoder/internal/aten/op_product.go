package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var productOps = table{
	"matmul linalg_matmul mm bmm mv dot": func(c *call) any { return c.factor(0).Matmul(c.factor(1)) },
	"_int_mm": func(c *call) any {
		return c.self().Dot(c.tensor("mat2"), ir.Dot{LhsContract: []int{1}, RhsContract: []int{0}, Result: tensor.I32})
	},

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
	"einsum":     einsum,
	"_trilinear": trilinear,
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

// einsum of one operand is a view, unless it sums.
func einsum(c *call) any {
	factors := c.factors()
	labelled, result := lower.ParseEinsum(c.text("equation"), factors...)
	labels := labelled[0].Labels
	t := as[*alias](c.importer, c.list("tensors")[0], "a tensor")
	distinct := slices.Compact(slices.Sorted(slices.Values(labels)))
	onlyRearranges := len(factors) == 1 && slices.Equal(distinct, slices.Sorted(slices.Values(result)))
	if !onlyRearranges || t.typ.DType != c.dtype() || len(labels) != t.typ.Rank() {
		return lower.Contract(labelled, result)
	}
	for _, label := range distinct {
		for {
			first := slices.Index(labels, label)
			gap := slices.Index(labels[first+1:], label)
			if gap < 0 {
				break
			}
			second := first + 1 + gap
			t = t.through(c.diagonalOf(0, first, second))
			labels = append(ir.Pick(labels, ir.Axes(len(labels), []int{first, second})), label)
		}
	}
	return t.through(permuting(each(result, func(label int) int { return slices.Index(labels, label) })))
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

// trilinear multiplies three tensors, each with axes of size 1 inserted, and sums.
func trilinear(c *call) any {
	rank := c.self().Rank() + len(c.ints("expand1"))
	axes := func(name string) []int {
		return ir.Axes(rank, each(c.ints(name), func(axis int) int { return (axis%max(rank, 1) + rank) % max(rank, 1) }))
	}
	return lower.Contract([]lower.Labelled{
		{Array: c.factor(0), Labels: axes("expand1")},
		{Array: c.factor(1), Labels: axes("expand2")},
		{Array: c.factor(2), Labels: axes("expand3")},
	}, axes("sumdim"))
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

// groupedProduct multiplies each run of rows by a matrix of its own, as a mixture of experts does. Rows after the last run give zeros.
func groupedProduct(c *call) any {
	x, matrices := c.factor(0), c.factor(1)
	if !c.has("offs") {
		return x.Matmul(matrices)
	}
	c.needRank(x, 2)
	c.needRank(matrices, 3)
	ends, start := c.tensor("offs").Checked(c.AddSize(x.Dim(0), one)), zero
	result := x.Like(0).Expand(x.Dim(0), matrices.Dim(2))
	for group := range c.fixed(matrices, 0) {
		end := c.sizeOf(ends.At(0, group))
		result, start = result.WithBlock(0, start, x.Slice(0, start, end).Matmul(matrices.At(0, group))), end
	}
	return result
}
