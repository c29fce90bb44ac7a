package aten

import (
	"math/bits"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Many of these have results whose shapes depend on data.
var searchOps = table{
	"nonzero argwhere": func(c *call) any { return c.coordinates(c.self(), c.selected(c.self())) },
	"nonzero_numpy":    func(c *call) any { return c.nonzero(c.self().AtLeast(1)) },
	"nonzero_static": func(c *call) any {
		found := c.compact(c.self(), c.size("size"))
		return found.Lt(0).Unsqueeze(1).Where(c.like(found, "fill_value"), c.coordinates(c.self(), found))
	},
	"masked_select": func(c *call) any {
		p := lower.Broadcast(c.self(), c.tensor("mask"))
		return p[0].Flat().Take(0, c.selected(p[1]))
	},
	"_unique _unique2 unique_dim": func(c *call) any { return c.unique(true) },
	"unique_consecutive":          func(c *call) any { return c.unique(false) },
	"searchsorted": func(c *call) any {
		p := c.operands(booleans, c.args[0], c.args[1])
		if c.has("sorter") {
			p[0] = p[0].TakeAlong(-1, c.checked(c.tensor("sorter"), p[0].Dim(-1)))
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

// selected returns the row-major positions of the elements that are not zero.
func (c *call) selected(mask array) array {
	return c.compact(mask, c.SizeOf(mask.To(tensor.Bool).To(tensor.I64).ReduceAll(ir.OpAdd).Value))
}

// compact is selected for a given count: it drops the rest, or pads with -1.
func (c *call) compact(mask array, count ir.Size) array {
	mask = mask.Flat().To(tensor.Bool)
	places := mask.Where(mask.To(tensor.I64).Cumulative(ir.OpAdd, 0), 0).Sub(1) // a write to -1 is dropped
	found := places.Like(-1).Expand(count)
	return found.Scatter(found.OnAxis(0, places), mask.Positions(0), lower.Replace)
}

// unravel splits row-major positions in x into one for each axis.
func (c *call) unravel(x, positions array) []array {
	indices := make([]array, x.Rank())
	for axis := x.Rank() - 1; axis > 0; axis-- {
		indices[axis], positions = positions.Rem(x.Dim(axis)), positions.Div(x.Dim(axis))
	}
	if x.Rank() > 0 {
		indices[0] = positions
	}
	return indices
}

func (c *call) nonzero(mask array) []array { return c.unravel(mask, c.selected(mask)) }

func (c *call) coordinates(x, positions array) array {
	if x.Rank() == 0 {
		return positions.Like(0).Expand(positions.Dim(0), zero)
	}
	return lower.Stack(1, c.unravel(x, positions)...)
}

// unique returns the first of each run of equal elements or rows, the run of each, and the runs' lengths.
func (c *call) unique(sort bool) []value {
	x, axis := c.self().Flat(), 0
	if c.has("dim") {
		x, axis = c.along()
	}
	order := c.count(x.Dim(axis))
	if sort {
		order = c.lexicographic(x.Move(axis, 0))
		x = x.Take(axis, order)
	}
	first := c.changes(x, axis).Reduce(ir.OpOr, ir.Axes(x.Rank(), []int{axis})...)
	starts, run := c.selected(first), first.To(tensor.I64).Cumulative(ir.OpAdd, 0).Sub(1)
	inverse := run.Scatter(run.OnAxis(0, order), run, lower.Replace)
	if !c.has("dim") {
		inverse = inverse.Reshape(c.self().Sizes()...)
	}
	return each([]array{x.Take(axis, starts), inverse, tally(run, starts.Dim(0), run.Like(1))}, unrecorded)
}

// lexicographic returns the order of x's rows: a stable sort by each column in turn, from the last.
func (c *call) lexicographic(x array) array {
	x = x.Unsqueeze(1).Flatten(1, -1)
	return c.repeat(x.Dim(1), []array{c.count(x.Dim(0))}, func(i array, order []array) []array {
		_, by := x.Block(1, i.From(c.SubSize(x.Dim(1), one)), one).Squeeze(1).Take(0, order[0]).Sort(0, false)
		return []array{order[0].Take(0, by)}
	})[0]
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
	return c.repeat(ir.Static(steps), []array{before}, func(step array, state []array) []array {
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

// tally adds the weights into bins. Those outside are dropped.
func tally(positions array, bins ir.Size, weights array) array {
	totals := weights.Like(0).Expand(bins)
	return totals.Scatter(totals.OnAxis(0, positions), weights, ir.OpAdd)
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
	return unrecorded(tally(c.checked(x, bins), bins, weights))
}
