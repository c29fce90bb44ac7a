package tosa

import (
	"fmt"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var indexOps = opTable{
	"gather":  row(ir.MayTrap, "values indices", 0, "require and gather", gather),
	"scatter": row(ir.MayTrap, "values_in indices input", 0, "require and scatter", scatter),
	"resize":  row(ir.Pure, "input scale offset border", numbers, "gather along each axis, and for BILINEAR a weighted sum", resize),
}

// rows is how indices [N, W] select rows of values [N, K, C].
var rows = ir.Indexing{WindowAxes: []int{2}, CollapsedAxes: []int{1}, OperandBatch: []int{0}, IndexBatch: []int{0}, IndexMap: []int{1}, IndexAxis: 2}

// rowIndices returns the indices of a gather or a scatter, after a check that each names a row.
func (c *site) rowIndices() array {
	values, indices := c.ranked(0, 3), c.ranked(1, 2)
	c.operand(1, integers)
	c.relate(values.Dim(0), ir.EQ, indices.Dim(0), "the values have {0} batches, but the indices have {1}")
	if count := values.Shape[1]; count != ir.Dynamic {
		c.expect(count > 0, 0, "with at least one row")
		return c.restricted("index", indices, interval{0, int64(count - 1)})
	}
	index, count := indices.To(tensor.I64), c.Array(c.SizeValue(values.Dim(1)))
	return c.require(indices, index.Ge(0).And(index.Lt(count)), "0 <= index < K", named{"index", indices}, named{"K", count})
}

func gather(c *site) array {
	indices, values := c.rowIndices(), c.args[0]
	return c.Array(c.Gather(values.Value, indices.Value, rows, []ir.Size{ir.Static(1), ir.Static(1), values.Dim(2)}))
}

func scatter(c *site) array {
	indices, values := c.rowIndices(), c.args[0]
	updates := c.ranked(2, 3)
	c.typed(2, values.DType)
	c.relate(updates.Dim(2), ir.EQ, values.Dim(2), "the input has {0} channels, but the values have {1}")
	if indices.Shape[1] != 1 {
		// Each row is claimed by the first update that names it. One that finds another's claim is a repeat.
		positions := indices.Positions(1)
		claims := positions.Identity(ir.OpMin).Expand(values.Sizes()[:2]...).ScatterAlong(1, indices, positions, ir.OpMin)
		indices = c.require(indices, claims.TakeAlong(1, indices).Eq(positions), "no index twice in a batch", named{"index", indices})
	}
	element := ir.TensorOf(values.DType)
	replace := c.Region([]ir.Type{element, element}, func(p []*ir.Value) []*ir.Value { return p[1:2:2] })
	return c.Array(c.Scatter(values.Value, indices.Value, updates.Value, rows, replace))
}

// maxResized bounds the height and the width of a resize's input and output.
const maxResized = 16383

func resize(c *site) array {
	x, to := c.ranked(0, 4), c.target()
	scale, offset, border := c.atLeast(1, "scale", c.shape(1, 4)), c.shape(2, 2), c.shape(3, 2)
	bilinear, dtype := c.enum("mode", "NEAREST_NEIGHBOR", "BILINEAR") == "BILINEAR", x.DType
	switch {
	case bilinear && dtype.IsFloat():
		x = x.Wide()
	case bilinear:
		c.Need(to.dtype.IsSigned() && to.bits >= dtype.Bits()+24, "a BILINEAR resize of %s cannot give %s", dtype, to)
		x, dtype = x.To(to.dtype), to.dtype
	}
	for i := range 2 {
		axis, unit := 1+i, scale[2*i]
		positions := c.samples(x.Dim(axis), unit, scale[2*i+1], offset[i], border[i])
		index, fraction := positions.FloorDiv(unit), positions.Mod(unit)
		take := func(index array) array { return x.Take(axis, index.Clamp(0, c.SubSize(x.Dim(axis), ir.Static(1)))) }
		if !bilinear {
			x = take(index.Add(fraction.Mul(2).Ge(unit).To(index.DType)))
			continue
		}
		before, after, weight := take(index), take(index.Add(1)), fraction.To(x.DType)
		whole := weight.Like(unit)
		if dtype.IsFloat() {
			weight, whole = weight.Div(whole), weight.Like(1)
		}
		mixed := before.Mul(whole.Sub(weight).Along(before, axis)).Add(after.Mul(weight.Along(after, axis)))
		if dtype.IsInteger() && unit.Known() != ir.Dynamic {
			c.bounded(mixed.Value, c.interval(x).mul(point(int64(unit.Known()))))
		}
		x = mixed
	}
	return x.To(dtype)
}

// samples returns where each output on one axis of a resize stands, counting unit for each input.
func (c *site) samples(size, unit, step, offset, border ir.Size) array {
	times := func(n int) ir.Size { return c.MulSize(unit, ir.Static(n)) }
	c.relate(unit, ir.LE, ir.Static(1<<11), "expected a scale n/d with n <= {1}, found n = {0}")
	c.relate(step, ir.LT, times(16), "expected a scale n/d with d < 16 n = {1}, found d = {0}")
	c.relate(offset, ir.GE, times(-1), "expected an offset of at least {1}, found {0}")
	c.relate(offset, ir.LT, times(16), "expected an offset below {1}, found {0}")
	c.relate(border, ir.GE, times(-16), "expected a border of at least {1}, found {0}")
	c.relate(border, ir.LT, unit, "expected a border below {1}, found {0}")
	tooLarge := fmt.Sprintf("expected a height and a width of at most %d, found {0}", maxResized)
	c.relate(size, ir.LE, ir.Static(maxResized), tooLarge)
	extent := c.AddSize(c.MulSize(c.SubSize(size, ir.Static(1)), unit), c.SubSize(border, offset))
	c.relate(extent, ir.GE, ir.Static(0), "the offset and the border leave no output")
	count := c.AddSize(c.steps("(size - 1) * n - offset + border", extent, step), ir.Static(1))
	c.relate(count, ir.LE, ir.Static(maxResized), tooLarge)
	return lower.Range(c.Builder, count).Mul(step).Add(offset)
}
