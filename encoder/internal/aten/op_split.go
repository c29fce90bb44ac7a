package aten

import (
	"github.com/amber/amber/internal/format/ir"
)

// The graph says how many pieces a split has, even if the size of the axis is dynamic.
var splitOps = table{
	"split split_with_sizes unsafe_split unsafe_split_with_sizes": func(c *call) any {
		if _, listed := c.args[1].([]value); !listed {
			return c.evenPieces(c.size("split_size"))
		}
		axis, start := c.int("dim"), zero
		return each(c.list("split_size", "split_sizes"), func(v value) value {
			length := c.sizeOf(v)
			piece := c.alias(0).through(c.span(c.self(), axis, start, length))
			start = c.AddSize(start, length)
			return piece
		})
	},
	"chunk unsafe_chunk": func(c *call) any { return c.evenPieces(c.ceilDiv(c.self().Dim(c.int("dim")), c.size("chunks"))) },
	"unbind": func(c *call) any {
		return c.pieces(func(i ir.Size) view { return c.row(c.self(), c.int("dim"), i) })
	},
	"tensor_split": func(c *call) any { return c.sections(c.int("dim")) },
	"hsplit":       func(c *call) any { return c.sections(min(c.self().Rank()-1, 1)) },
	"vsplit":       func(c *call) any { return c.sections(0) },
	"dsplit":       func(c *call) any { return c.sections(2) },
}

// pieces returns a view of self for each result.
func (c *call) pieces(piece func(i ir.Size) view) []value {
	results := make([]value, len(c.outputs))
	for i := range results {
		if c.wanted(i) {
			results[i] = c.alias(0).through(piece(ir.Static(i)))
		}
	}
	return results
}

// evenPieces cuts pieces of one length along dim, and a last one of what remains.
func (c *call) evenPieces(length ir.Size) []value {
	axis := c.int("dim")
	return c.pieces(func(i ir.Size) view {
		start := c.MulSize(i, length)
		if i.Known() == len(c.outputs)-1 {
			return block(axis, start, c.SubSize(c.self().Dim(axis), start))
		}
		return block(axis, start, length)
	})
}

// sections cuts at the listed positions, or into a number of pieces whose lengths differ by at most 1.
func (c *call) sections(axis int) []value {
	n, count := c.self().Dim(axis), ir.Static(len(c.outputs))
	cut := func(i ir.Size) ir.Size {
		indices, listed := c.args[1].([]value)
		t, isTensor := c.args[1].(*alias)
		switch {
		case i == zero:
			return zero
		case i == count:
			return n
		case listed && i.Known() <= len(indices):
			return c.sizeOf(indices[i.Known()-1])
		case isTensor && t.typ.Rank() == 1:
			return c.sizeOf(t.read().At(0, i.Known()-1))
		}
		length := c.DivSize(n, count)
		return c.AddSize(c.MulSize(i, length), c.MinSize(i, c.SubSize(n, c.MulSize(count, length))))
	}
	return c.pieces(func(i ir.Size) view {
		start, end := c.bounds(cut(i), cut(c.AddSize(i, one)), n)
		return block(axis, start, c.SubSize(end, start))
	})
}
