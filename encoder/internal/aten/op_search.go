package aten

import (
	"math/bits"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/ir"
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
	"_unique _unique2":   func(c *call) any { return c.unique(true) },
	"unique_consecutive": func(c *call) any { return c.unique(false) },
	"searchsorted": func(c *call) any {
		p := c.operands(booleans, c.args[0], c.args[1])
		if c.has("sorter") {
			p[0] = p[0].TakeAlong(-1, c.checked(c.tensor("sorter"), p[0].Dim(-1)))
		}
		return c.search(p[0], p[1], c.flag("right") || c.text("side") == "right")
	},
	"bucketize": func(c *call) any { x, boundaries := c.pair(booleans); return c.search(boundaries, x, c.flag("right")) },
	"isin": func(c *call) any {
		x, set := c.pair(booleans)
		return x.Unsqueeze(-1).Eq(set.Flat()).Reduce(ir.OpOr, -1).Ne(c.array(c.flag("invert")))
	},
	"bincount": func(c *call) any {
		x := c.self().To(tensor.I64)
		bins := c.MaxSize(c.SizeOf(x.Max(-1).ReduceAll(ir.OpMax).Max(-1).Add(1).Value), c.size("minlength"))
		return c.tally(c.checked(x, bins), bins, c.tensor("weights"))
	},
	"histc": histogram,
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
func (c *call) unique(sort bool) []array {
	x, axis := c.self().Flat(), 0
	if c.has("dim") {
		x, axis = c.along()
	}
	order := c.count(x.Dim(axis))
	if sort {
		x, order = x.Sort(0, false)
	}
	first := c.changes(x, axis).Reduce(ir.OpOr, ir.Axes(x.Rank(), []int{axis})...)
	starts, run := c.selected(first), first.To(tensor.I64).Cumulative(ir.OpAdd, 0).Sub(1)
	inverse := run.Scatter(run.OnAxis(0, order), run, lower.Replace)
	if !c.has("dim") {
		inverse = inverse.Reshape(c.self().Sizes()...)
	}
	zeros := starts.Filled(0)
	return []array{x.Take(axis, starts), inverse, zeros.Scatter(zeros.OnAxis(0, run), zeros.Like(1), ir.OpAdd)}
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

// tally adds the weights, or ones, into bins. Those outside are dropped.
func (c *call) tally(positions array, bins ir.Size, weights array) array {
	totals := c.typed(int64(0), wide(c.dtype())).Expand(bins)
	if !weights.Present() {
		weights = totals.Like(1)
	}
	return totals.Scatter(totals.OnAxis(0, positions), weights.To(totals.DType), ir.OpAdd)
}

func histogram(c *call) any {
	x, bins := c.inexact().Flat(), c.size("bins")
	low, high := c.like(x, "min"), c.like(x, "max")
	if c.float("min") == c.float("max") {
		low, high = x.ReduceAll(ir.OpMin), x.ReduceAll(ir.OpMax)
		margin := low.Eq(high).To(x.DType)
		low, high = low.Sub(margin), high.Add(margin)
	}
	bin := x.Sub(low).Mul(bins).Div(high.Sub(low)).To(tensor.I64).Min(c.SubSize(bins, one))
	return c.tally(x.Ge(low).And(x.Le(high)).Where(bin, -1), bins, array{})
}
