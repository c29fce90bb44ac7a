package onnx

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Most of these have results whose shapes depend on data.
var searchOps = table{
	"NonZero": func(c *call) any {
		x := c.in(0).AtLeast(1)
		return lower.Stack(0, x.Unravel(x.Selected())...)
	},
	"Compress": func(c *call) any {
		x, axis := c.alongOrFlat()
		return x.Take(axis, c.ranked(1, 1).Selected().Checked(x.Dim(axis)))
	},
	"Unique": unique,
	"TopK": func(c *call) any {
		k := c.sizeList("k", 1)
		c.Need(len(k) == 1, "expected one number for k, found %d", len(k))
		values, positions := c.in(0).TopK(c.int("axis", -1), k[0].Size(), c.flagOn("largest"))
		return []array{values, positions}
	},
}

// alongOrFlat returns the input and the axis, or all the elements as a vector if the node has no axis.
func (c *call) alongOrFlat() (array, int) {
	x := c.in(0)
	if !c.has("axis") {
		return x.Flat(), 0
	}
	return x, x.Axis(c.int("axis", 0))
}

// unique returns the distinct slices, where each first appears, which of them each slice is, and their counts.
func unique(c *call) any {
	x, axis := c.alongOrFlat()
	rows := x.Move(axis, 0).Unsqueeze(1).Flatten(1, -1)
	order := rows.Lexicographic()
	sorted := rows.Take(0, order)
	at := order.Positions(0)
	startsRun := sorted.Ne(sorted.Take(0, at.Sub(1))).Reduce(ir.OpOr, 1).Or(at.Eq(0))
	firsts := order.Take(0, startsRun.Selected()) // the sort is stable
	runs := startsRun.To(tensor.I64).Cumulative(ir.OpAdd, 0).Sub(1)
	if !c.flagOn("sorted") {
		var byAppearance array
		firsts, byAppearance = firsts.Sort(0, false)
		runs = invert(byAppearance, byAppearance.Positions(0)).Take(0, runs)
	}
	return []array{x.Take(axis, firsts), firsts, invert(order, runs), runs.Tally(firsts.Dim(0), runs.Like(1))}
}

// invert undoes a permutation of the values.
func invert(order, values array) array {
	return values.Scatter(values.OnAxis(0, order), values, lower.Replace)
}
