package lower

import (
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Selected returns the row-major positions of the elements that are not zero. Their number depends on data.
func (x Array) Selected() Array {
	return x.Compact(x.B.SizeOf(x.To(tensor.Bool).To(tensor.I64).ReduceAll(ir.OpAdd).Value))
}

// Compact is Selected for a given count: it drops the rest, or pads with -1.
func (x Array) Compact(count ir.Size) Array {
	mask := x.Flat().To(tensor.Bool)
	places := mask.Where(mask.To(tensor.I64).Cumulative(ir.OpAdd, 0), 0).Sub(1) // a write to -1 is dropped
	found := places.Like(-1).Expand(count)
	return found.Scatter(found.OnAxis(0, places), mask.Positions(0), Replace)
}

// Unravel splits row-major positions in x into one for each axis.
func (x Array) Unravel(positions Array) []Array {
	indices := make([]Array, x.Rank())
	for axis := x.Rank() - 1; axis > 0; axis-- {
		indices[axis] = positions.Rem(x.Dim(axis))
		positions = positions.Div(x.Dim(axis))
	}
	if x.Rank() > 0 {
		indices[0] = positions
	}
	return indices
}

// Lexicographic returns the order of x's rows: a stable sort by each column in turn, from the last.
func (x Array) Lexicographic() Array {
	x = x.Unsqueeze(1).Flatten(1, -1)
	last := x.B.SubSize(x.Dim(1), ir.Static(1))
	return Repeat(x.B, x.Dim(1), []Array{Range(x.B, x.Dim(0))}, func(i Array, order []Array) []Array {
		_, by := x.Block(1, i.From(last), ir.Static(1)).Squeeze(1).Take(0, order[0]).Sort(0, false)
		return []Array{order[0].Take(0, by)}
	})[0]
}

// Tally adds the weights into the bins that x numbers. Those outside are dropped.
func (x Array) Tally(bins ir.Size, weights Array) Array {
	totals := weights.Like(0).Expand(bins)
	return totals.Scatter(totals.OnAxis(0, x), weights, ir.OpAdd)
}
