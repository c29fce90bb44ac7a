package tosa

import (
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var productOps = opTable{
	"matmul": row(ir.MayTrap, "A B A_zp B_zp", numbers, "dot", matmul),
}

// A factor is an operand of a product, with its zero point.
type factor struct {
	array
	zero array
}

// factors returns the first two operands, which have the given rank, with the zero points from operand zeros on.
func (c *site) factors(rank, zeros int) (x, w factor) {
	x.zero, w.zero = c.zeroPoint(zeros, 0), c.zeroPoint(zeros+1, 1)
	x.array, w.array = c.ranked(0, rank), c.ranked(1, rank)
	c.operand(1, classOf(x.DType))
	for i, f := range []factor{x, w} {
		c.expect(f.DType.IsFloat() || f.DType.Bits() <= 32, i, "of at most 32 bits")
	}
	return x, w
}

// centered returns the values of a factor less its zero point.
func (c *site) centered(f factor) interval {
	limits := exactly(f.DType).limits()
	if f.DType.Bits() > 8 { // a byte's limits are nearly always good enough, and save reading the weights
		limits = c.interval(f.array)
	}
	return limits.sub(c.interval(f.zero))
}

// holder returns the narrowest signed type, i8 at least, that holds both intervals.
func holder(x, w interval) tensor.DType {
	for _, dtype := range [...]tensor.DType{tensor.I8, tensor.I16, tensor.I32} {
		if x.union(w).inside(exactly(dtype).limits()) {
			return dtype
		}
	}
	return tensor.I64
}

// operandsOf returns the operands of an integer product in the narrowest type. If the
// first is left with its zero point, that is returned too: the caller then pads with
// it, and subtracts its product with the sum of the weights.
func (c *site) operandsOf(x, w factor, mayKeepZero bool) (lhs, rhs, kept array) {
	if mayKeepZero && x.DType == tensor.I8 && holder(c.centered(w), point(0)) == tensor.I8 {
		return x.array, less(w.array, w.zero, tensor.I8), x.zero
	}
	dtype := holder(c.centered(x), c.centered(w))
	lhs, rhs = less(x.array, x.zero, dtype), less(w.array, w.zero, dtype)
	return lhs, rhs, lhs.Like(0)
}

// bytewise returns a product of integers whose sums have count terms. Those in i64 are far slower than those
// in i32, so where that keeps the sums in i32 it multiplies the two bytes of an i16 apart.
func (c *site) bytewise(x, w array, count ir.Size, result tensor.DType, product func(x, w array, result tensor.DType) array) array {
	bytes := interval{-128, 255}
	fits := func(x, w interval) bool { return newSum(element{}, count, x.mul(w)).partial.inside(i32Limits) }
	apart := func(v array, part func(v array) array) array {
		wide := v.To(tensor.I32)
		return part(wide.Binary(ir.OpShiftRightArithmetic, 8).To(v.DType)).Mul(256).Add(part(wide.And(255).To(v.DType)))
	}
	switch {
	case result != tensor.I64 || x.DType != tensor.I16 || !fits(bytes, bytes):
		return product(x, w, result)
	case fits(c.interval(x), c.interval(w)):
		return product(x, w, tensor.I32).To(result)
	case !c.interval(x).inside(bytes):
		return apart(x, func(part array) array { return c.bytewise(part, w, count, result, product) })
	}
	return apart(w, func(part array) array { return c.bytewise(x, part, count, result, product) })
}

// floatOperands returns the operands of a floating-point product in one type, and the type to accumulate in.
func floatOperands(x, w factor) (lhs, rhs array, acc tensor.DType) {
	if acc = tensor.F32; x.DType == tensor.F64 || w.DType == tensor.F64 {
		acc = tensor.F64
	}
	if x.DType == w.DType {
		return x.array, w.array, acc
	}
	return x.To(acc), w.To(acc), acc
}

// accumulator checks a type in which x's products or sums are to be added.
func (c *site) accumulator(what string, acc element) element {
	x := c.args[0]
	c.Need(classOf(acc.dtype) == classOf(x.DType) && (x.DType.IsFloat() || acc.dtype.IsSigned() && acc.bits >= 32),
		"%s cannot be %s for an input of %s", what, acc, c.source(0))
	return acc
}

func (c *site) accType() element {
	return c.accumulator("acc_type", c.elementOf(attrAs[mlir.Type](c, "acc_type", "an element type")))
}

// roomy is a bound on partial sums that leaves later checks so much room that a tighter one is not worth reading the weights for.
var roomy = interval{-1 << 28, 1 << 28}

// weighted returns an interval for the partial sums of inputs, which include 0, times
// constant weights less a zero point. Element i of the weights goes into sum output(i).
func weighted(inputs interval, weights *ir.Value, zero interval, output func(i int) int) (partial interval) {
	// Each sum needs only the totals of its negative and its positive weights.
	var totals []interval
	for i, w := range elements(weights) {
		k := output(i)
		if k == len(totals) {
			totals = append(totals, interval{})
		}
		totals[k].low += min(w-zero.high, 0)
		totals[k].high += max(w-zero.low, 0)
	}
	for _, total := range totals {
		partial = partial.union(inputs.mul(point(total.low)).add(inputs.mul(point(total.high))))
	}
	return partial
}

func matmul(c *site) array {
	a, b := c.factors(3, 2)
	acc := c.accumulator("the result", c.target())
	c.relate(a.Dim(0), ir.EQ, b.Dim(0), "A has {0} batches, but B has {1}")
	c.relate(a.Dim(2), ir.EQ, b.Dim(1), "A has {0} columns, but B has {1} rows")
	dot := func(x, y array, result tensor.DType) array {
		axes := ir.Dot{LhsBatch: []int{0}, RhsBatch: []int{0}, LhsContract: []int{2}, RhsContract: []int{1}, Result: result}
		return c.Array(c.Dot(x.Value, y.Value, axes))
	}
	if a.DType.IsFloat() {
		return dot(floatOperands(a, b)).To(acc.dtype)
	}
	inputs := c.centered(a).union(point(0))
	s := newSum(acc, a.Dim(2), inputs.mul(c.centered(b)))
	if b.Is(ir.OpConstant) && !s.partial.inside(roomy) {
		rows, columns := b.Shape[1], b.Shape[2]
		s.partial = weighted(inputs, b.Value, c.interval(b.zero), func(i int) int { return i/(rows*columns)*columns + i%columns })
	}
	s.fast = func(dtype tensor.DType) array {
		x, y, zero := c.operandsOf(a, b, true)
		total := c.bytewise(x, y, s.count, dtype, dot)
		if isZero(zero) {
			return total
		}
		return total.Sub(y.To(dtype).Sum(1).Mul(zero.To(dtype)).Along(total, 0, 2))
	}
	s.factors = func() []array {
		x, y, _ := c.operandsOf(a, b, false)
		return []array{x.Unsqueeze(2), y.Swap(1, 2).Unsqueeze(1)}
	}
	return c.accumulate(s)
}
