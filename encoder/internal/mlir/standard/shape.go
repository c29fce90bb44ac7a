package standard

import (
	"slices"
	"strings"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

func shapeOps() opTable {
	const arithmetic = "arithmetic on sizes"
	t := opTable{
		"shape.shape_of":       row("arg", "dim", func(c *site) array { return c.shape(c.args[0].Sizes()) }),
		"shape.dim":            row("value index", "dim", dim),
		"shape.const_shape":    row("", "constant", constShape),
		"shape.const_size":     row("", "constant", constant),
		"shape.from_extents":   row("extents...", arithmetic, fromExtents),
		"shape.get_extent":     row("shape dim", arithmetic, func(c *site) array { return c.sizeAt(c.extents(c.args[0]), c.args[1]) }),
		"shape.rank":           row("shape", arithmetic, func(c *site) array { return c.index(c.args[0].Dim(0)) }),
		"shape.num_elements":   row("shape", arithmetic, func(c *site) array { return c.args[0].ReduceAll(ir.OpMul) }),
		"shape.concat":         row("lhs rhs", arithmetic, func(c *site) array { return lower.Concat(0, c.args...) }),
		"shape.split_at":       {"operand index", arithmetic, splitAt},
		"shape.div":            binary(asIs, arithmetic, func(x, y array) array { return x.FloorDiv(y) }),
		"shape.any":            row("input inputs...", "its first operand", func(c *site) array { return c.args[0] }),
		"shape.value_as_shape": row("arg", "convert", func(c *site) array { return c.args[0].To(tensor.I64) }),

		"shape.broadcast":        row("shape shapes...", "assert, and "+arithmetic, broadcastShapes),
		"shape.meet":             row("arg0 arg1", "assert", meet),
		"shape.is_broadcastable": row("shapes...", "compare", (*site).broadcastable),
		"shape.shape_eq":         row("shapes...", "compare", (*site).allEqual),

		"shape.cstr_broadcastable": row("shapes...", "assert", func(c *site) array { return c.witness(c.broadcastable(), notBroadcastable) }),
		"shape.cstr_eq":            row("shapes...", "assert", func(c *site) array { return c.witness(c.allEqual(), notEqual) }),
		"shape.cstr_require": row("pred", "assert", func(c *site) array {
			return c.witness(c.args[0], string(attrAs[mlir.String](c, "msg", "a string")))
		}),
		"shape.const_witness": row("", "assert, if it fails", constWitness),
		"shape.assuming_all":  row("inputs...", "nothing", func(c *site) array { return c.truth(true) }),
		"shape.assuming":      {"witness", "its region", func(c *site) []array { return c.Arrays(c.outer.Inline(c.onlyRegion(), nil)) }},
	}
	for name, op := range map[string]ir.Op{"add": ir.OpAdd, "mul": ir.OpMul, "max": ir.OpMax, "min": ir.OpMin} {
		t["shape."+name] = binary(asIs, arithmetic, func(x, y array) array { return x.Binary(op, y) })
	}
	for name := range strings.FieldsSeq("from_extent_tensor to_extent_tensor index_to_size size_to_index") {
		t["shape."+name] = unchanged
	}
	return t
}

const (
	notBroadcastable = "the shapes of the operands do not broadcast together"
	notEqual         = "the shapes of the operands differ"
)

func (c *site) shape(sizes []ir.Size) array { return lower.SizeVector(c.Builder, sizes) }

// extents returns the sizes in a shape.
func (c *site) extents(shape array) []ir.Size {
	c.Need(shape.Rank() == 1 && shape.IsStatic(), "expected a shape whose rank is known, found %s", shape.Type)
	return c.SizesOf(shape.Value)
}

func constShape(c *site) array {
	var sizes []ir.Size
	if list, ok := c.op.Attrs.Get("shape").(mlir.DenseArray); ok {
		for _, n := range list {
			sizes = append(sizes, c.static(n))
		}
		return c.shape(sizes)
	}
	dense := attrAs[*mlir.Dense](c, "shape", "a list of sizes")
	rank := dense.Type.Len()
	c.Need(mlir.Storage(dense.Type.Elem) == tensor.I64 && rank <= ir.MaxRank, "attribute shape: expected a list of sizes, found %s", dense.Type)
	stored := len(dense.Data) / tensor.I64.Size()
	for i := range int(rank) {
		sizes = append(sizes, c.static(int64(scalar.Get(tensor.I64, dense.Data, i%stored))))
	}
	return c.shape(sizes)
}

func fromExtents(c *site) array {
	sizes := make([]ir.Size, len(c.args))
	for i, extent := range c.args {
		sizes[i] = c.size(extent)
	}
	return c.shape(sizes)
}

func splitAt(c *site) []array {
	sizes, at := c.extents(c.args[0]), c.size(c.args[1]).Known()
	c.Need(-len(sizes) <= at && at <= len(sizes), "expected a constant place within a shape of rank %d", len(sizes))
	if at < 0 {
		at += len(sizes)
	}
	return []array{c.shape(sizes[:at]), c.shape(sizes[at:])}
}

// broadcast returns the shape that the operands broadcast to, and whether they do.
func (c *site) broadcast() (sizes []ir.Size, fits array) {
	fits = c.truth(true)
	one := ir.Static(1)
	for _, shape := range c.args {
		next := c.extents(shape)
		sizes = slices.Concat(ones(max(len(next)-len(sizes), 0)), sizes)
		for i, size := range next {
			switch sofar := &sizes[len(sizes)-len(next)+i]; {
			case *sofar == one:
				*sofar = size
			case size != one && size != *sofar:
				x, y := c.index(*sofar), c.index(size)
				fits = fits.And(x.Eq(y).Or(x.Eq(1)).Or(y.Eq(1)))
				*sofar = c.size(x.Eq(1).Where(y, x))
			}
		}
	}
	return sizes, fits
}

func (c *site) broadcastable() array {
	_, fits := c.broadcast()
	return fits
}

func broadcastShapes(c *site) array {
	sizes, fits := c.broadcast()
	c.witness(fits, notBroadcastable)
	return c.shape(sizes)
}

func (c *site) allEqual() array {
	equal := c.truth(true)
	for _, other := range c.args[min(1, len(c.args)):] {
		if !other.Compatible(c.args[0].Type) {
			return c.truth(false)
		}
		equal = equal.And(other.Eq(c.args[0]).ReduceAll(ir.OpAnd))
	}
	return equal
}

func meet(c *site) array {
	c.witness(c.allEqual(), notEqual)
	return c.args[0]
}

// witness traps unless a condition holds.
func (c *site) witness(holds array, message string) array {
	if bits, known := ir.SplatBits(holds.Value); !known || bits == 0 {
		c.Assert(holds.Value, message)
	}
	return c.truth(true)
}

func constWitness(c *site) array {
	return c.witness(c.truth(bool(attrAs[mlir.Bool](c, "passing", "true or false"))), "a constraint on shapes never holds")
}
