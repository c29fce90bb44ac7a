package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var statisticOps = table{
	"quantile nanquantile": quantile,
	"gradient":             finiteDifferences,
	"hash_tensor": func(c *call) any {
		bits := c.self().To(either(c.self().DType.IsFloat(), tensor.F64, tensor.I64)).Bitcast(tensor.U64)
		return c.reduce(bits, by(ir.OpXor))
	},

	"histc": histogramCounts,
	"histogram": func(c *call) any {
		points := c.inexact().Flat().Unsqueeze(1)
		edges := c.binEdges(points)
		return []array{c.histogram(points, edges), edges[0]}
	},
	"histogramdd _histogramdd_from_bin_cts _histogramdd_from_bin_tensors": func(c *call) any {
		edges := c.binEdges(c.points())
		return append([]array{c.histogram(c.points(), edges)}, edges...)
	},
	"_histogramdd_bin_edges": func(c *call) any { return c.binEdges(c.points()) },

	"segment_reduce":           reduceSegments,
	"_segment_reduce_backward": reduceSegmentsBackward,
}

func quantile(c *call) any {
	const linear, below, above, midpoint, closest = 0, 1, 2, 3, 4
	x, axes := c.inexact().Flat(), ir.Axes(c.self().Rank())
	if c.has("dim") && len(axes) > 0 {
		axes = c.self().Axes(c.int("dim"))
		x = c.inexact().Move(axes[0], -1)
	}
	c.needElements(x, -1)
	q := c.like(x, "q")
	c.require(q.Ge(0).And(q.Le(1)), "a quantile is not between 0 and 1")
	sorted, _ := x.Sort(-1, false)
	numbers, last := countNumbers(sorted, -1).Unsqueeze(-1), c.SubSize(x.Dim(-1), one)
	ranks := q.Flat().Mul(numbers.Sub(1).Max(0).To(x.DType))
	if c.operator.base == "quantile" {
		ranks = numbers.Le(last).Where(last, ranks) // a NaN, which sorts last
	}
	at := func(ranks array) array { return sorted.TakeAlong(-1, ranks.To(tensor.I64)) }
	var y array
	switch c.choice("interpolation", "linear", "lower", "higher", "midpoint", "nearest") {
	case linear:
		y = interpolate(at(ranks.Floor()), at(ranks.Ceil()), ranks.Sub(ranks.Floor()))
	case midpoint:
		y = interpolate(at(ranks.Floor()), at(ranks.Ceil()), x.Like(0.5))
	case below:
		y = at(ranks.Floor())
	case above:
		y = at(ranks.Ceil())
	case closest:
		y = at(ranks.Round())
	}
	if y = c.keep(y, axes...).Move(-1, 0); q.Rank() == 0 {
		return y.Squeeze(0)
	}
	return y
}

// finiteDifferences is torch.gradient. Each spacing is a number, or the coordinates along its axis.
func finiteDifferences(c *call) any {
	y, spacings := c.accumulator(), c.list("spacing")
	axes := either(c.has("dim"), c.ints("dim"), ir.Axes(y.Rank()))
	results := make([]array, len(axes))
	for i, axis := range axes {
		c.needAtMost(c.AddSize(c.size("edge_order"), one), y.Dim(axis), "expected at least {0} samples, found {1}")
		gaps := y.Like(1)
		if len(spacings) > 0 {
			gaps = c.typed(spacings[min(i, len(spacings)-1)], y.DType)
		}
		if gaps.Rank() > 0 {
			earlier, later := c.neighbours(gaps, 0)
			gaps = later.Sub(earlier)
		}
		results[i] = c.derivative(y.Move(axis, -1), gaps).Move(-1, axis)
	}
	return results
}

// derivative differentiates the parabola through each sample and its neighbours, on the last axis.
// At the ends, it continues the nearest parabola or line.
func (c *call) derivative(y, gaps array) array {
	earlier, later := c.neighbours(y, -1)
	slopes := later.Sub(earlier).Div(gaps)
	left, right := c.neighbours(slopes, -1)
	before, after := c.neighbours(gaps.Expand(slopes.Dim(-1)), 0)
	inner := left.Mul(after).Add(right.Mul(before)).Div(before.Add(after))
	if gaps.Rank() == 0 { // the sample itself then plays no part, even if it is NaN
		first, _ := c.neighbours(earlier, -1)
		_, third := c.neighbours(later, -1)
		inner = third.Sub(first).Div(gaps.Mul(2))
	}
	head := func(x array) array { return x.Slice(-1, zero, one) }
	tail := func(x array) array { return x.Narrow(-1, c.SubSize(x.Dim(-1), one), one) }
	start, end := head(slopes), tail(slopes)
	if c.int("edge_order") == 2 {
		bend := right.Sub(left).Div(before.Add(after))
		start, end = start.Sub(head(bend.Mul(before))), end.Add(tail(bend.Mul(after)))
	}
	return lower.Concat(-1, start, inner, end)
}

// spread checks the ends of a range, and moves them apart by the margin if they are equal.
func (c *call) spread(low, high array, margin float64) (array, array) {
	c.require(isInf(low).Or(isInf(high)).Not().And(low.Le(high)), "expected a finite range, found {0} to {1}", low, high)
	gap := low.Eq(high).To(low.DType).Mul(margin)
	return low.Sub(gap), high.Add(gap)
}

// valueRange returns the least and greatest elements of a vector, or 0 and 1 if it has none.
func valueRange(x array) (low, high array) {
	empty := integer(x.B, x.Dim(0)).Eq(0)
	return empty.Where(0, x.Reduce(ir.OpMin, 0)), empty.Where(1, x.Reduce(ir.OpMax, 0))
}

func histogramCounts(c *call) any {
	x, bins := c.inexact().Flat(), c.size("bins")
	low, high := c.like(x, "min"), c.like(x, "max")
	if c.float("min") == c.float("max") {
		low, high = valueRange(x)
	}
	low, high = c.spread(low, high, 1)
	bin := x.Sub(low).Mul(bins).Div(high.Sub(low)).To(tensor.I64).Min(c.SubSize(bins, one))
	return x.Ge(low).And(x.Le(high)).Where(bin, -1).Tally(bins, x.Like(1))
}

// points returns self as [point, coordinate].
func (c *call) points() array { return c.inexact().Flatten(0, -2) }

// binEdges returns the edges of the bins for each coordinate: those given, or a number of equal bins.
func (c *call) binEdges(points array) []array {
	edges := make([]array, c.fixed(points, 1))
	bins, limits := c.list("bins"), c.list("range")
	c.Need(len(bins) == 1 || len(bins) == len(edges), "bins: expected 1 or %d entries, found %d", len(edges), len(bins))
	c.Need(len(limits) == 0 || len(limits) == 2*len(edges), "range: expected %d numbers, found %d", 2*len(edges), len(limits))
	c.Need(len(edges) > 0, "expected at least one coordinate")
	for i := range edges {
		given := bins[i%len(bins)]
		if _, isTensor := given.(*alias); isTensor {
			edges[i] = c.typed(given, points.DType)
			continue
		}
		low, high := valueRange(points.At(1, i).To(tensor.F64))
		if len(limits) > 0 {
			low, high = c.typed(limits[2*i], tensor.F64), c.typed(limits[2*i+1], tensor.F64)
		}
		low, high = c.spread(low, high, 0.5)
		edges[i] = c.evenlySpaced(low, high, c.AddSize(c.sizeOf(given), one)).To(points.DType)
	}
	return edges
}

// histogram adds up the points' weights. A bin holds its lower edge, and the last one its upper edge too.
func (c *call) histogram(points array, edges []array) array {
	index, volumes := lower.Index{Axes: ir.Axes(len(edges))}, points.Like(1)
	for i, edge := range edges {
		x, last := points.At(1, i), c.SubSize(edge.Dim(0), one)
		bin := c.search(edge, x, true).Min(last).Sub(1)
		index.Positions = append(index.Positions, x.Le(edge.Narrow(0, last, one)).Where(bin, -1))
		low, high := c.neighbours(edge, 0)
		volumes = volumes.Unsqueeze(-1).Mul(high.Sub(low))
	}
	weights := points.Like(1)
	if c.has("weight") {
		weights = c.like(points, "weight").Flat()
	}
	totals := volumes.Filled(0).Scatter(index, weights, ir.OpAdd)
	if c.flag("density") {
		return totals.Div(totals.ReduceAll(ir.OpAdd)).Div(volumes)
	}
	return totals
}

// A segmentation cuts the last axis of lengths or offsets, and the same axis of the data, into runs.
type segmentation struct {
	axis  int
	count ir.Size
	// of has the run of each element, or a number out of range.
	of array
}

func (c *call) segmentation(data array) segmentation {
	bounds := c.tensor("offsets", "lengths").To(tensor.I64)
	s := segmentation{axis: bounds.Axis(-1)}
	if !c.has("offsets") {
		c.require(bounds.Ge(0), "a length is negative")
		if !c.flag("unsafe") && c.takes("unsafe") {
			c.require(bounds.Sum(-1).Eq(data.Dim(s.axis)), "the lengths do not add up to the size of the axis")
		}
		bounds = bounds.Cumulative(ir.OpAdd, -1).Pad(-1, one, zero, 0)
	}
	s.count = c.SubSize(bounds.Dim(-1), one)
	c.needAtMost(ir.Static(bounds.Rank()), ir.Static(data.Rank()), "expected data of at least {0} axes, found {1}")
	positions := bounds.Like(0).Expand(data.Sizes()[:bounds.Rank()]...).Positions(-1)
	s.of = c.search(bounds, positions, true).Sub(1).Along(data, ir.Axes(bounds.Rank())...)
	return s
}

func (s segmentation) reduce(data, initial array, op ir.Op) array {
	sizes := slices.Replace(data.Sizes(), s.axis, s.axis+1, s.count)
	return initial.Expand(sizes...).ScatterAlong(s.axis, s.of, data, op)
}

func (s segmentation) sum(data array) array { return s.reduce(data, data.Like(0), ir.OpAdd) }

// segmentStart returns how the runs are reduced, and from what value.
func (c *call) segmentStart(data array) (ir.Op, array) {
	c.choice("reduce", "sum", "mean", "prod", "max", "amax", "min", "amin")
	op := combiners[c.text("reduce")]
	if c.has("initial") {
		return op, c.like(data, "initial")
	}
	return op, data.Identity(op)
}

func reduceSegments(c *call) any {
	data := c.inexact()
	s := c.segmentation(data)
	op, initial := c.segmentStart(data)
	y := s.reduce(data, initial, op)
	if c.text("reduce") != "mean" {
		return y
	}
	return y.Div(s.sum(data.Filled(1)).Max(either(c.has("initial"), 1, 0)))
}

func reduceSegmentsBackward(c *call) any {
	gradient, data := c.inexact(), c.wide("data")
	s := c.segmentation(data)
	ofRun := func(y array) array { return y.TakeAlong(s.axis, s.of) }
	shares := ofRun(gradient)
	switch op, initial := c.segmentStart(data); {
	case c.text("reduce") == "mean":
		shares = shares.Div(ofRun(s.sum(data.Filled(1))))
	case op == ir.OpMul:
		isZero := data.Eq(0).To(data.DType)
		others := ofRun(s.reduce(data.Add(isZero), initial, op)).Div(data.Add(isZero))
		shares = ofRun(s.sum(isZero)).Gt(isZero).Where(0, shares.Mul(others))
	case op != ir.OpAdd:
		won := data.Eq(ofRun(c.wide("output"))).Or(data.IsNaN())
		divided := shares.Gt(0).Where(shares.Div(ofRun(s.sum(won.To(data.DType)))), shares) // ties share only a positive one
		shares = won.Where(divided, 0)
	}
	return s.of.Ge(0).And(s.of.Lt(s.count)).Where(shares, 0)
}
