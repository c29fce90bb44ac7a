package tosa

import (
	"fmt"
	"strings"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// named is a value that a trap's message shows, under its name in the pseudocode.
type named struct {
	name string
	array
}

// require returns x, after a check that traps at the first element where holds is false.
func (im *translator) require(x, holds array, condition string, shown ...named) array {
	parts, values := make([]string, len(shown)), make([]*ir.Value, len(shown))
	for i, v := range shown {
		parts[i], values[i] = fmt.Sprintf("%s = {%d}", v.name, i), v.Value
		if v.Rank() > 0 {
			values[i] = v.AtLeast(holds.Rank()).Value
		}
	}
	message := fmt.Sprintf("expected %s, found %s", condition, strings.Join(parts, ", "))
	return im.Array(im.Require(x.Value, holds.Value, message, values...))
}

// within returns x, after a check that v lies in allowed, unless that is proven. The message shows v, or else shown.
func (im *translator) within(x array, v named, allowed interval, shown ...named) array {
	found := im.interval(v.array)
	if found.inside(allowed) {
		return x
	}
	// Ends that v's type cannot hold are moved to where it can.
	limits := allowed.clipped(exactly(v.DType).limits())
	holds := v.Ge(limits.low).And(v.Le(limits.high))
	if shown == nil {
		shown = []named{v}
	}
	condition := fmt.Sprintf("%d <= %s <= %d", allowed.low, v.name, allowed.high)
	if allowed.low == allowed.high {
		condition = fmt.Sprintf("%s == %d", v.name, allowed.low)
	}
	checked := im.require(x, holds, condition, shown...)
	if x.Value == v.Value {
		im.bounded(checked.Value, allowed)
	}
	return checked
}

// restricted returns v, after a check that it lies in allowed.
func (im *translator) restricted(name string, v array, allowed interval) array {
	return im.within(v, named{name, v}, allowed)
}

// add is the specification's apply_add_s, for operands of one shape or scalars.
func (im *translator) add(e element, x, y array) array {
	return im.trapping(ir.OpAddV2, interval.add, e, x, y)
}

// sub is the specification's apply_sub_s.
func (im *translator) sub(e element, x, y array) array {
	return im.trapping(ir.OpSubV2, interval.sub, e, x, y)
}

// trapping asks for a trap only where overflow is possible. Elsewhere the writer downgrades the op.
func (im *translator) trapping(op ir.Op, exact func(x, y interval) interval, e element, x, y array) array {
	overflow := ir.Wrap
	if e.dtype.IsInteger() && !exact(im.interval(x), im.interval(y)).inside(exactly(e.dtype).limits()) {
		overflow = ir.Trap
	}
	result := im.Array(im.Emit(op, &ir.Arithmetic{Overflow: overflow}, x.Value, y.Value))
	if e.bits < e.dtype.Bits() {
		return im.restricted("result", result, e.limits())
	}
	return result
}

// zeroPoint returns operand i, the zero point of operand of. Only i8 may have one that is not 0.
func (c *site) zeroPoint(i, of int) array {
	c.typed(i, c.args[of].DType)
	if c.source(of).bits == 8 && c.args[of].DType.IsInteger() {
		return c.scalar(i)
	}
	c.restrictZeroPoint(i, c.scalar(i), 0)
	return c.args[of].Like(0)
}

// restrictZeroPoint checks that a zero point is 0 or other: now if it is constant,
// and else before the op's first operand is used.
func (c *site) restrictZeroPoint(i int, zero array, other float64) {
	condition := c.name(i) + " == 0"
	if other != 0 {
		condition += fmt.Sprintf(" or %g", other)
	}
	condition += " for " + c.source(i).String()
	if bits, constant := ir.SplatBits(zero.Value); constant {
		found := scalar.Float(zero.DType, bits)
		c.Need(found == 0 || found == other, "expected %s, found %g", condition, found)
		return
	}
	c.args[0] = c.require(c.args[0], zero.Eq(0).Or(zero.Eq(other)), condition, named{c.name(i), zero})
}

// isZero reports whether x is a constant that is all zeros.
func isZero(x array) bool {
	bits, constant := ir.SplatBits(x.Value)
	return constant && bits == 0
}

// less returns x less a zero point, in a type that holds the difference.
func less(x, zero array, dtype tensor.DType) array {
	if isZero(zero) {
		return x.To(dtype)
	}
	return x.To(dtype).Sub(zero.To(dtype))
}

// saturate adds a zero point to x, and clips the sum to the limits of an integer type.
func (im *translator) saturate(x, zero array, to element) array {
	if !isZero(zero) {
		x = im.add(exactly(x.DType), x, zero.To(x.DType))
	}
	if limits := to.limits(); !im.interval(x).inside(limits) {
		limits = limits.clipped(exactly(x.DType).limits())
		x = x.Clamp(limits.low, limits.high)
	}
	return x.To(to.dtype)
}
