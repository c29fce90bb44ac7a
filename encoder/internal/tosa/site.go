package tosa

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// site is one source op on its way into the IR: what a lowering works with.
// An operand or attribute that is missing or ill-typed abandons the import.
type site struct {
	*translator
	op   *mlir.Op
	def  *opDef
	args []array
}

func (c *site) operands() []*ir.Value {
	values := make([]*ir.Value, len(c.op.Operands))
	for i, v := range c.op.Operands {
		values[i], _ = c.values.Lookup(v)
		c.Need(values[i] != nil, "operand %d is not defined in this function", i)
	}
	return values
}

// name returns what the specification calls operand i.
func (c *site) name(i int) string {
	names := strings.Fields(c.def.operands)
	return strings.TrimSuffix(names[min(i, len(names)-1)], "...")
}

// expect abandons the import unless operand i is as described.
func (c *site) expect(ok bool, i int, format string, args ...any) {
	if !ok {
		c.Failf("expected %s "+format+", found %s", slices.Concat([]any{c.name(i)}, args, []any{c.op.Operands[i].Type})...)
	}
}

// operand returns operand i, whose elements are of the given class.
func (c *site) operand(i int, accepted class) array {
	c.expect(classOf(c.args[i].DType)&accepted != 0, i, "of %s elements", accepted)
	return c.args[i]
}

// ranked returns operand i, which has the given rank.
func (c *site) ranked(i, rank int) array {
	c.expect(c.args[i].Rank() == rank, i, "of rank %d", rank)
	return c.args[i]
}

// typed returns operand i, whose elements are of the given type.
func (c *site) typed(i int, dtype tensor.DType) array {
	c.expect(c.args[i].DType == dtype, i, "of %s elements", dtype)
	return c.args[i]
}

// scalar returns the one element of operand i.
func (c *site) scalar(i int) array {
	x := c.args[i]
	c.expect(!slices.ContainsFunc(x.Shape, func(size int) bool { return !ir.SizesAgree(size, 1) }), i, "of one element")
	if bits, constant := ir.SplatBits(x.Value); constant {
		return c.Array(c.Bits(x.DType, bits))
	}
	return x.Reshape()
}

// anyCount lets a list have any length.
const anyCount = -1

// shape returns the count sizes that operand i holds.
func (c *site) shape(i, count int) []ir.Size {
	_, isShape := shapeLength(c.op.Operands[i].Type)
	c.expect(isShape, i, "of type !tosa.shape")
	c.expect(count == anyCount || c.args[i].Len() == count, i, "of %d sizes", count)
	sizes := c.SizesOf(c.args[i].Value)
	for _, size := range sizes {
		if size.Known() != ir.Dynamic {
			c.size(c.name(i), int64(size.Known()))
		}
	}
	return sizes
}

// size bounds a number that takes part in the arithmetic of shapes, so that this cannot overflow.
func (c *site) size(what string, n int64) int {
	const limit = min(math.MaxInt32, ir.MaxElements)
	c.Need(-limit <= n && n <= limit, "%s: %d is beyond the limit of %d", what, n, limit)
	return int(n)
}

// source returns the element type of operand i.
func (c *site) source(i int) element { return c.elementOf(c.op.Operands[i].Type) }

// target returns the element type of the first result.
func (c *site) target() element {
	c.Need(len(c.op.Results) > 0, "expected a result")
	return c.elementOf(c.op.Results[0].Type)
}

// attrAs returns an attribute that must be present and of type T, which what describes.
func attrAs[T mlir.Attr](c *site, name, what string) T {
	found := c.op.Attrs.Get(name)
	value, ok := found.(T)
	c.Need(found != nil, "attribute %s is missing", name)
	c.Need(ok, "attribute %s: expected %s", name, what)
	return value
}

func (c *site) has(name string) bool { return c.op.Attrs.Get(name) != nil }

func (c *site) flag(name string) bool { return bool(attrAs[mlir.Bool](c, name, "true or false")) }

// isSet is flag for an attribute that is false if it is absent.
func (c *site) isSet(name string) bool { return c.has(name) && c.flag(name) }

// word returns a string, a symbol or an enumeration's case.
func (c *site) word(name string) string {
	switch value := c.op.Attrs.Get(name).(type) {
	case mlir.Symbol:
		return string(value)
	case mlir.Enum:
		return string(value)
	}
	return string(attrAs[mlir.String](c, name, "a name"))
}

func (c *site) wordOr(name, fallback string) string {
	if !c.has(name) {
		return fallback
	}
	return c.word(name)
}

// enum returns the case of an enumeration.
func (c *site) enum(name string, cases ...string) string {
	found := c.word(name)
	c.Need(slices.Contains(cases, found), "attribute %s: expected one of %s, found %q", name, strings.Join(cases, ", "), found)
	return found
}

// ignoresNaN reports whether x can hold a NaN that the op is to pass over.
func (c *site) ignoresNaN(x array) bool {
	return c.has("nan_mode") && c.enum("nan_mode", "PROPAGATE", "IGNORE") == "IGNORE" && x.DType.IsFloat()
}

// axis returns the attribute "axis", which is one of x's.
func (c *site) axis(x array) int {
	axis := attrAs[mlir.Int](c, "axis", "an integer").Value
	c.Need(0 <= axis && axis < int64(x.Rank()), "axis %d is out of range for %s", axis, x.Type)
	return int(axis)
}

// list returns an attribute that lists integers.
func (c *site) list(name string) (list []int64) {
	items, isArray := c.op.Attrs.Get(name).(mlir.Array)
	if !isArray {
		return attrAs[mlir.DenseArray](c, name, "an array of integers")
	}
	for _, item := range items {
		n, ok := item.(mlir.Int)
		c.Need(ok, "attribute %s: expected an array of integers", name)
		list = append(list, n.Value)
	}
	return list
}

// ints returns an attribute that lists count sizes.
func (c *site) ints(name string, count int) []int {
	list := c.list(name)
	c.Need(count == anyCount || len(list) == count, "attribute %s: expected %d entries, found %d", name, count, len(list))
	sizes := make([]int, len(list))
	for i, n := range list {
		sizes[i] = c.size(name, n)
	}
	return sizes
}

func (c *site) sizes(name string, count int) []ir.Size { return ir.Statics(c.ints(name, count)...) }

// atLeast returns a list, none of whose entries may be below least.
func (c *site) atLeast(least int, name string, list []ir.Size) []ir.Size {
	for _, size := range list {
		c.relate(size, ir.GE, ir.Static(least), "expected "+name+" of at least {1}, found {0}")
	}
	return list
}

// relate checks an ERROR_IF on two sizes: now if they are known, and else when the program runs.
// In the message, {0} and {1} stand for them.
func (c *site) relate(x ir.Size, direction ir.Direction, y ir.Size, message string) {
	if x.Known() == ir.Dynamic || y.Known() == ir.Dynamic {
		left, right := c.SizeValue(x), c.SizeValue(y)
		c.Assert(c.Compare(direction, left, right), message, left, right)
		return
	}
	order := cmp.Compare(x.Known(), y.Known())
	holds := [...]bool{ir.EQ: order == 0, ir.NE: order != 0, ir.GE: order >= 0, ir.GT: order > 0, ir.LE: order <= 0, ir.LT: order < 0}
	if !holds[direction] {
		c.Failf("%s", strings.NewReplacer("{0}", strconv.Itoa(x.Known()), "{1}", strconv.Itoa(y.Known())).Replace(message))
	}
}

// divided is the specification's idiv_check: the quotient of a division that must be exact.
func (c *site) divided(what string, size, divisor ir.Size) ir.Size {
	quotient := c.DivSize(size, divisor)
	if divisor != ir.Static(1) {
		multiple := "its divisor"
		if divisor.Known() != ir.Dynamic {
			multiple = strconv.Itoa(divisor.Known())
		}
		c.relate(size, ir.EQ, c.MulSize(quotient, divisor), fmt.Sprintf("expected %s to be a multiple of %s, found {0}", what, multiple))
	}
	return quotient
}

// broadcast gives the first operands, which have one rank, one shape.
func (c *site) broadcast(operands ...array) []array {
	if c.legacy { // a lower rank was extended, as in NumPy
		rank := slices.MaxFunc(operands, func(x, y array) int { return x.Rank() - y.Rank() }).Rank()
		for i, x := range operands {
			operands[i] = x.AtLeast(rank)
		}
	}
	for i, x := range operands {
		c.expect(x.Rank() == operands[0].Rank(), i, "of rank %d, since TOSA 1.0 broadcasts only between equal ranks", operands[0].Rank())
	}
	sizes := lower.BroadcastSizes(operands...)
	for axis := range sizes {
		for _, x := range operands {
			if x.Shape[axis] == ir.Dynamic && sizes[axis].Known() == ir.Dynamic { // either may turn out to be 1
				sizes[axis] = c.MaxSize(sizes[axis], x.Dim(axis))
			}
		}
	}
	stretched := make([]array, len(operands))
	for i, x := range operands {
		stretched[i] = x.Expand(sizes...)
	}
	return stretched
}

// pair returns the two operands of an elementwise op, which have one element type, broadcast.
func (c *site) pair() (x, y array) {
	both := c.broadcast(c.args[0], c.typed(1, c.args[0].DType))
	return both[0], both[1]
}
