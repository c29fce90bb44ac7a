package aten

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var orderOps = table{
	"sort":    func(c *call) any { return c.sort() },
	"argsort": func(c *call) any { return c.sort()[1] },
	"msort":   func(c *call) any { sorted, _ := c.self().AtLeast(1).Sort(0, false); return sorted },
	"topk": func(c *call) any {
		x, axis := c.along()
		values, positions := x.TopK(axis, c.size("k"), c.flag("largest"))
		return []array{values, positions}
	},
	"kthvalue": ranked(func(c *call, sorted array, axis int) array {
		c.needAtMost(c.size("k"), sorted.Dim(axis), "k is {0}, but there are only {1} elements")
		return integer(c.Builder, c.size("k")).Sub(1)
	}),
	"median": ranked(func(c *call, sorted array, axis int) array {
		numbers := countNumbers(sorted, axis)
		return numbers.Lt(sorted.Dim(axis)).Where(numbers, numbers.Sub(1).Div(2)) // the first NaN, if there is one
	}),
	"nanmedian": ranked(func(_ *call, sorted array, axis int) array { return countNumbers(sorted, axis).Sub(1).Div(2) }),
	"mode": ranked(func(c *call, sorted array, axis int) array {
		positions := sorted.Positions(axis)
		start := c.changes(sorted, axis).Where(positions, 0).Cumulative(ir.OpMax, axis)
		_, last := positions.Sub(start).Extreme(ir.OpMax, axis)
		return last
	}),
}

func (c *call) sort() []array {
	x, axis := c.along()
	sorted, positions := x.Sort(axis, c.flag("descending"))
	return []array{sorted, positions}
}

// ranked picks, along dim or from all elements, the one whose place in ascending order is given.
func ranked(place func(c *call, sorted array, axis int) array) lowering {
	return func(c *call) any {
		x, axis := c.self().Flat(), 0
		if c.has("dim") {
			x, axis = c.along()
			c.needElements(x, axis)
		} else if x.Shape[0] <= 0 { // it may be empty, and then gives NaN
			x = x.Pad(0, zero, c.SubSize(one, c.MinSize(x.Dim(0), one)), math.NaN())
		}
		sorted, positions := x.Sort(axis, false)
		sizes := x.Sizes()
		sizes[axis] = one
		chosen := place(c, sorted, axis)
		if chosen.Rank() > 0 {
			chosen = chosen.Unsqueeze(axis)
		}
		return each([]array{sorted, positions}, func(y array) array {
			return c.keep(y.TakeAlong(axis, chosen.Expand(sizes...)).Squeeze(axis), axis)
		})
	}
}

func countNumbers(x array, axis int) array { return x.Eq(x).To(tensor.I64).Sum(axis) }

// changes marks the first element on an axis, and each that differs from the one before.
func (c *call) changes(x array, axis int) array {
	earlier, later := c.neighbours(x, axis)
	return later.Ne(earlier).Pad(axis, c.MinSize(x.Dim(axis), one), zero, 1)
}
