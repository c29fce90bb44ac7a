package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var indexOps = table{
	"index _unsafe_index":                          func(c *call) any { return c.self().Gather(c.index(c.self(), array.Wrapped)) },
	"index_put _index_put_impl_ _unsafe_index_put": indexPut,
	"_unsafe_masked_index": func(c *call) any {
		x := c.self()
		return c.tensor("mask").To(tensor.Bool).Where(x.Gather(c.index(x, clamped)), c.like(x, "fill"))
	},
	"_unsafe_masked_index_put_accumulate": func(c *call) any {
		x := c.self().Wide()
		return x.Scatter(c.index(x, clamped), c.tensor("mask").To(tensor.Bool).Where(c.like(x, "values"), 0), ir.OpAdd)
	},
	"index_select": func(c *call) any {
		x, axis := c.along()
		return x.Take(axis, c.tensor("index").Flat().Checked(x.Dim(axis)))
	},
	"index_add index_copy index_reduce": indexUpdate,
	"index_fill": func(c *call) any {
		x, axis := c.along()
		return x.Scatter(x.OnAxis(axis, c.tensor("index").Flat().Wrapped(x.Dim(axis))), c.like(x, "value"), lower.Replace)
	},
	"take": func(c *call) any { x := c.self().Flat(); return x.Take(0, c.tensor("index").Wrapped(x.Dim(0))) },
	"put": func(c *call) any {
		x := c.self().Flat()
		index := x.OnAxis(0, c.tensor("index").Flat().Wrapped(x.Dim(0)))
		return c.put(x, index, c.like(x, "source").Flat()).Reshape(c.self().Sizes()...)
	},
	"gather": func(c *call) any {
		x, axis := c.along()
		positions := c.tensor("index").AtLeast(1).Checked(x.Dim(axis))
		if positions.IsStatic() && positions.Len() == 0 {
			return positions
		}
		return c.corner(x, positions, axis).TakeAlong(axis, positions)
	},
	"take_along_dim":                     takeAlong,
	"scatter scatter_add scatter_reduce": scatter,
	"masked_scatter":                     maskedScatter,
}

// clamped is wrapped for positions that a mask may exclude, and so may be anything.
func clamped(positions array, n ir.Size) array {
	positions = positions.To(tensor.I64)
	return positions.Lt(0).Where(positions.Add(n), positions).Clamp(0, positions.B.SubSize(n, one))
}

// fitting returns positions that are written on an axis of size n. If self is a
// variable, such as a cache, and they run past its end, the trap says that it is full.
func (c *call) fitting(positions array, n ir.Size) array {
	if name := c.variableName(); name != "" && positions.DType.IsInteger() {
		last := positions.To(tensor.I64).ReduceAll(ir.OpMax)
		c.require(last.Lt(n), "position {0} is past the capacity of "+name+", which is {1}", last, integer(c.Builder, n))
	}
	return positions
}

func isMask(v value) bool {
	t, ok := v.(*alias)
	return ok && (t.typ.DType == tensor.Bool || t.typ.DType == tensor.U8)
}

// index reads a list of indices: None skips an axis, and a mask covers as many as it has.
func (c *call) index(x array, resolve func(positions array, n ir.Size) array) lower.Index {
	var index lower.Index
	axis := 0
	for _, v := range c.list("indices") {
		switch {
		case v == nil:
			axis++
		case isMask(v):
			mask := c.array(v)
			c.needMask(mask, x, axis)
			for _, positions := range c.nonzero(mask) {
				index.Axes, index.Positions = append(index.Axes, axis), append(index.Positions, positions)
				axis++
			}
		default:
			index.Axes, index.Positions = append(index.Axes, axis), append(index.Positions, resolve(c.array(v), x.Dim(axis)))
			axis++
		}
	}
	count := len(index.Axes)
	if count == 0 {
		c.Failf("indices: expected at least one tensor with an axis to index")
	}
	if index.Axes[count-1]-index.Axes[0] == count-1 { // else they are apart, and the selection's axes come first
		index.Place = index.Axes[0]
	}
	return index
}

func (c *call) needMask(mask, x array, axis int) {
	if axis+mask.Rank() > x.Rank() || !slices.EqualFunc(mask.Shape, x.Shape[axis:axis+mask.Rank()], ir.SizesAgree) {
		c.Failf("the mask %s does not match %s from axis %d", mask.Type, x.Type, axis)
	}
}

// put writes the values to the selection, or adds them to it.
func (c *call) put(x array, index lower.Index, values array) array {
	if c.flag("accumulate") {
		return x.Wide().Scatter(index, values.Wide(), ir.OpAdd)
	}
	return x.Scatter(index, values, lower.Replace)
}

func indexPut(c *call) any {
	x := c.self()
	values := c.like(x, "values")
	indices := c.list("indices")
	given := slices.DeleteFunc(slices.Clone(indices), func(v value) bool { return v == nil })
	// The same values for all that one mask selects: x[mask] = 0 needs no count of them.
	if len(given) == 1 && isMask(given[0]) {
		mask, axis := c.array(given[0]).To(tensor.Bool), slices.Index(indices, given[0])
		c.needMask(mask, x, axis)
		inner := x.Rank() - axis - mask.Rank()
		if outer := values.Shape[:max(values.Rank()-inner, 0)]; !slices.ContainsFunc(outer, func(size int) bool { return size != 1 }) {
			if values = trimmed(values, inner); c.flag("accumulate") {
				values = x.Add(values)
			}
			return mask.Along(x, ir.Axes(axis + mask.Rank())[axis:]...).Where(values, x)
		}
	}
	index := c.index(x, func(positions array, n ir.Size) array { return c.fitting(positions, n).Wrapped(n) })
	return c.put(x, index, trimmed(values, len(x.Selection(index))))
}

// combiners maps each name of a reduction to its op.
var combiners = map[string]ir.Op{
	"": lower.Replace, "add": ir.OpAdd, "sum": ir.OpAdd, "mean": ir.OpAdd, "multiply": ir.OpMul, "prod": ir.OpMul,
	"amax": ir.OpMax, "amin": ir.OpMin, "max": ir.OpMax, "min": ir.OpMin,
}

// combine updates x through write, as reduce and include_self say.
func (c *call) combine(x, updates array, write func(x, updates array, op ir.Op) array) array {
	how := c.text("reduce")
	if c.operator.base == "scatter_add" || c.operator.base == "index_add" {
		how = "add"
	}
	op, ok := combiners[how]
	if !ok {
		c.Failf("reduce: expected sum, prod, mean, amax or amin, found %.40q", how)
	}
	if op == ir.OpAdd || op == ir.OpMul { // a narrow type is rounded once
		x, updates = x.Wide(), updates.Wide()
	}
	counts := x.Filled(1)
	if c.takes("include_self") && !c.flag("include_self") {
		x, counts = write(x, updates.Filled(x.Identity(op)), lower.Replace), x.Filled(0)
	}
	if x = write(x, updates, op); how != "mean" {
		return x
	}
	counts = write(counts, updates.Filled(1), ir.OpAdd).Max(1)
	if x.DType.IsInteger() {
		return x.FloorDiv(counts)
	}
	return x.Div(counts)
}

func indexUpdate(c *call) any {
	x, axis := c.along()
	index := x.OnAxis(axis, c.fitting(c.tensor("index").Flat(), x.Dim(axis)).Checked(x.Dim(axis)))
	updates := c.times(c.like(x, "source").AtLeast(1), "alpha")
	return c.combine(x, updates, func(x, updates array, op ir.Op) array { return x.Scatter(index, updates, op) })
}

// corner cuts x down to the sizes of positions, except on the given axes.
func (c *call) corner(x, positions array, except ...int) array {
	c.needRank(positions, x.Rank())
	for _, axis := range ir.Axes(x.Rank(), except) {
		x = x.Slice(axis, zero, positions.Dim(axis))
	}
	return x
}

func scatter(c *call) any {
	x, axis := c.along()
	positions := c.fitting(c.tensor("index").AtLeast(1), x.Dim(axis)).Checked(x.Dim(axis))
	if positions.IsStatic() && positions.Len() == 0 {
		return x
	}
	updates := c.like(x, "src", "value")
	if updates.Rank() == 0 {
		updates = updates.Expand(positions.Sizes()...)
	}
	inner := c.corner(x, positions, axis)
	changed := c.combine(inner, c.corner(updates, positions), func(x, updates array, op ir.Op) array {
		return x.ScatterAlong(axis, positions, updates, op)
	})
	if inner == x {
		return changed
	}
	return x.WithBlock(0, 0, changed.To(x.DType))
}

func takeAlong(c *call) any {
	x, positions, axis := c.self().Flat(), c.tensor("indices").Flat(), 0
	if c.has("dim") {
		x, axis = c.along()
		positions = c.tensor("indices")
		c.needRank(positions, x.Rank())
		sizes := lower.BroadcastSizes(x.Filled(0).Sum(axis).Unsqueeze(axis), positions)
		positions = positions.Expand(sizes...)
		x = x.Expand(slices.Replace(sizes, axis, axis+1, x.Dim(axis))...)
	}
	return x.TakeAlong(axis, positions.Wrapped(x.Dim(axis)))
}

func maskedScatter(c *call) any {
	p := lower.Broadcast(c.self(), c.tensor("mask").To(tensor.Bool))
	x, mask, source := p[0], p[1], c.like(p[0], "source").Flat()
	ones := mask.Flat().To(tensor.I64)
	c.require(ones.Sum(0).Le(source.Dim(0)), "the mask selects {0} elements, but the source has {1}", ones.Sum(0), integer(c.Builder, source.Dim(0)))
	if source.Shape[0] == 0 {
		return x
	}
	return mask.Where(source.Take(0, ones.Cumulative(ir.OpAdd, 0).Sub(1)).Reshape(x.Sizes()...), x)
}
