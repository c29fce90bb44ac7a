package aten

import (
	"math/bits"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Many of these have results whose shapes depend on data.
var searchOps = table{
	"nonzero argwhere": func(c *call) any { return c.coordinates(c.self(), c.self().Selected()) },
	"nonzero_numpy":    func(c *call) any { return c.nonzero(c.self().AtLeast(1)) },
	"nonzero_static": func(c *call) any {
		found := c.self().Compact(c.size("size"))
		return found.Lt(0).Unsqueeze(1).Where(c.like(found, "fill_value"), c.coordinates(c.self(), found))
	},
	"masked_select": func(c *call) any {
		p := lower.Broadcast(c.self(), c.tensor("mask"))
		return p[0].Flat().Take(0, p[1].Selected())
	},
	"_unique _unique2 unique_dim": func(c *call) any { return c.unique(true) },
	"unique_consecutive":          func(c *call) any { return c.unique(false) },
	"searchsorted": func(c *call) any {
		p := c.operands(booleans, c.args[0], c.args[1])
		if c.has("sorter") {
			p[0] = p[0].TakeAlong(-1, c.tensor("sorter").Checked(p[0].Dim(-1)))
		}
		return c.search(p[0], p[1], c.flag("right") || c.text("side") == "right")
	},
	"bucketize": func(c *call) any { x, boundaries := c.pair(booleans); return c.search(boundaries, x, c.flag("right")) },
	"isin":      isIn,
	"bincount":  binCount,
}

// isIn gives the elements an axis to compare along, and so they decide the type even if they had none.
func isIn(c *call) any {
	elements := own(c.self().Unsqueeze(-1), nil)
	p := c.operands(booleans, elements, c.args[1])
	return p[0].Eq(p[1].Flat()).Reduce(ir.OpOr, -1).Ne(c.array(c.flag("invert")))
}

func (c *call) nonzero(mask array) []array { return mask.Unravel(mask.Selected()) }

func (c *call) coordinates(x, positions array) array {
	if x.Rank() == 0 {
		return positions.Like(0).Expand(positions.Dim(0), zero)
	}
	return lower.Stack(1, x.Unravel(positions)...)
}

// unique returns the first of each run of equal elements or rows, the run of each, and the runs' lengths.
func (c *call) unique(sort bool) []value {
	x, axis := c.self().Flat(), 0
	if c.has("dim") {
		x, axis = c.along()
	}
	order := c.count(x.Dim(axis))
	if sort {
		order = x.Move(axis, 0).Lexicographic()
		x = x.Take(axis, order)
	}
	first := c.changes(x, axis).Reduce(ir.OpOr, ir.Axes(x.Rank(), []int{axis})...)
	starts, run := first.Selected(), first.To(tensor.I64).Cumulative(ir.OpAdd, 0).Sub(1)
	inverse := run.Scatter(run.OnAxis(0, order), run, lower.Replace)
	if !c.has("dim") {
		inverse = inverse.Reshape(c.self().Sizes()...)
	}
	return each([]array{x.Take(axis, starts), inverse, run.Tally(starts.Dim(0), run.Like(1))}, unrecorded)
}

// search counts, by bisection, the elements of each sorted row that come before each x.
func (c *call) search(sorted, x array, right bool) array {
	n, before := sorted.Dim(-1), integer(c.Builder, 0).Expand(x.Sizes()...)
	if n == zero {
		return before
	}
	steps := 40 // more than memory can hold
	if n.Known() != ir.Dynamic {
		steps = bits.Len(uint(n.Known()))
	}
	return lower.Repeat(c.Builder, ir.Static(steps), []array{before}, func(step array, state []array) []array {
		further := state[0].Add(step.Like(1).Binary(ir.OpShiftLeft, step.From(steps-1)))
		var probe array
		if sorted.Rank() == 1 {
			probe = sorted.Take(0, further.Sub(1))
		} else {
			probe = sorted.TakeAlong(-1, further.Sub(1))
		}
		stop := probe.Ge(x)
		if right {
			stop = probe.Gt(x)
		}
		return []array{stop.Or(further.Gt(n)).Where(state[0], further)}
	})[0]
}

// unrecorded keeps a result's type as it is, for the operators whose types export is known to record wrongly.
func unrecorded(x array) value { return own(x, nil) }

func binCount(c *call) any {
	x, weights := c.self().To(tensor.I64), c.tensor("weights")
	switch {
	case !weights.Present():
		weights = x.Like(1)
	case weights.DType != tensor.F32:
		weights = weights.To(tensor.F64)
	}
	bins := c.MaxSize(c.SizeOf(x.ReduceAll(ir.OpMax).Max(-1).Add(1).Value), c.size("minlength"))
	return unrecorded(x.Checked(bins).Tally(bins, weights))
}
