package aten

import (
	"slices"
	"strconv"
	"strings"

	frame "github.com/amber/amber/encoder/internal/importer"
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var zero, one, two = ir.Static(0), ir.Static(1), ir.Static(2)

var sizeOps = table{
	"sym_size":                 func(c *call) any { return integer(c.Builder, c.self().Dim(c.int("dim"))) },
	"sym_numel":                func(c *call) any { return integer(c.Builder, c.self().Elements()) },
	"sym_storage_offset":       func(c *call) any { return integer(c.Builder, c.alias(0).layout().offset) },
	"sym_stride":               stride,
	"sym_is_contiguous":        func(c *call) any { return integer(c.Builder, c.alias(0).layout().isDense(c.memoryOrder())).Ne(0) },
	"item _local_scalar_dense": func(c *call) any { return c.self() },
	"_assert_scalar _assert_async": func(c *call) any {
		if slices.ContainsFunc(c.waived, func(claim string) bool { return strings.Contains(c.text("assert_msg"), claim) }) {
			return nil
		}
		c.require(c.self().To(tensor.Bool), "assertion failed: "+frame.Printable(c.text("assert_msg")))
		return nil
	},
	"sym_constrain_range sym_constrain_range_for_size": func(c *call) any {
		size := c.self()
		if c.has("min") {
			c.require(size.Ge(c.like(size, "min")), "the size {0} is below its minimum of {1}", size, c.tensor("min"))
		}
		if c.has("max") {
			c.require(size.Le(c.like(size, "max")), "the size {0} is above its maximum of {1}", size, c.tensor("max"))
		}
		return nil
	},
	// The first restates what export has recorded, and a program has nowhere to print.
	"_assert_tensor_metadata _print": func(*call) any { return nil },
}

func stride(c *call) any {
	t := c.alias(0)
	if t.meta == nil || len(t.meta.Strides) != t.typ.Rank() {
		c.Failf("the graph records no strides for the operand")
	}
	stride := t.meta.Strides[t.read().Axis(c.int("dim"))]
	if stride.Expr == nil {
		return stride.Int
	}
	return c.compute(c.parse(stride.Expr.Text), nil)
}

// integer returns a size or a number as an i64 scalar.
func integer(b *ir.Builder, n lower.Operand) array { return lower.Scalar(b, tensor.I64, n) }

func (c *call) count(n ir.Size) array { return lower.Range(c.Builder, n) }

// ceilDiv divides sizes that are not negative, rounding up.
func (c *call) ceilDiv(x, y ir.Size) ir.Size { return c.DivSize(c.AddSize(x, c.SubSize(y, one)), y) }

// fromEnd adds n to an index that is negative.
func (c *call) fromEnd(index, n ir.Size) ir.Size {
	switch known := index.Known(); {
	case known == ir.Dynamic:
		i := integer(c.Builder, index)
		return c.SizeOf(i.Lt(0).Where(i.Add(n), i).Value)
	case known < 0:
		return c.AddSize(index, n)
	}
	return index
}

// needAtMost fails, now or as the program runs, unless x <= y. In the message they are {0} and {1}.
func (im *importer) needAtMost(x, y ir.Size, message string) {
	switch {
	case x.Known() == ir.Dynamic || y.Known() == ir.Dynamic:
		left, right := integer(im.Builder, x), integer(im.Builder, y)
		im.require(left.Le(right), message, left, right)
	case x.Known() > y.Known():
		im.Failf("%s", strings.NewReplacer("{0}", strconv.Itoa(x.Known()), "{1}", strconv.Itoa(y.Known())).Replace(message))
	}
}

// inferred replaces a -1 among the sizes, so that they hold total elements.
func (c *call) inferred(sizes []ir.Size, total func() ir.Size) []ir.Size {
	for i, size := range sizes {
		if size == ir.Static(-1) {
			sizes[i] = one
			sizes[i] = c.DivSize(total(), c.MaxSize(c.MulSize(sizes...), one))
		}
	}
	return sizes
}

// fixed returns the size of an axis that decides how many instructions are emitted, and so must be static and modest.
func (c *call) fixed(x array, axis int) int {
	n := x.Dim(axis).Known()
	if n == ir.Dynamic || n > maxUnrolled {
		c.Failf("expected a static size of at most %d on axis %d of %s", maxUnrolled, axis, x.Type)
	}
	return n
}

const maxUnrolled = 1024
