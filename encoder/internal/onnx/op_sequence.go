package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var sequenceOps = table{
	"SequenceEmpty":     func(*call) any { return list{} },
	"SequenceConstruct": func(c *call) any { return list(c.all()) },
	"SequenceLength":    func(c *call) any { return c.length(c.value(0)).Scalar() },
	"SequenceAt": func(c *call) any {
		c.value(1)
		items, i, position := c.position(1, 0)
		if items != nil {
			return items[i]
		}
		return c.item(c.asPadded(c.value(0)), position)
	},
	"SequenceInsert": insert,
	"SequenceErase": func(c *call) any {
		items, i, position := c.position(1, 0)
		if items != nil {
			return slices.Delete(slices.Clone(items), i, i+1)
		}
		kept := c.iota(tensor.I64, c.length(c.value(0)).Sub(1))
		return c.asPadded(c.value(0)).reordered(kept.Add(kept.Ge(position).To(tensor.I64)))
	},
	"SplitToSequence":    splitToSequence,
	"ConcatFromSequence": concatSequence,
	"SequenceMap":        mapSequence,

	"Optional": func(c *call) any { return optional{c.boolean(c.given(0)), ir.At(c.inputs, 0)} },
	"OptionalHasElement": func(c *call) any {
		if o, isOptional := ir.At(c.inputs, 0).(optional); isOptional {
			return o.present
		}
		return c.boolean(c.given(0))
	},
	"OptionalGetElement": func(c *call) any {
		if o, isOptional := c.value(0).(optional); isOptional {
			return c.content(o)
		}
		return c.value(0)
	},
}

// position reads a place in the sequence, which may lie extra places past its last tensor, and is the last by
// default. If the sequence is a list and the place is known, it returns both. Otherwise it returns a scalar.
func (c *call) position(input, extra int) (list, int, array) {
	length, place := c.length(c.value(0)), c.number(-1)
	if c.given(input) {
		place = c.integer(c.in(input))
	}
	place = place.Lt(0).Where(place.Add(length), place)
	inside := place.Lt(0).Not().And(place.Lt(length.Add(extra)))
	c.Need(!inside.Is(0), "the position is out of range for the sequence")
	c.check(inside, "position {0} is out of range for a sequence of {1} tensors", place, length)
	items, _ := c.value(0).(list)
	if i, known := place.Int(); known && items != nil {
		return items, int(i), array{}
	}
	return nil, 0, place.Scalar()
}

func insert(c *call) any {
	longer := c.appended(c.value(0), c.in(1))
	if !c.given(2) {
		return longer
	}
	items, i, position := c.position(2, 1)
	if items != nil {
		return slices.Insert(slices.Clone(items), i, c.in(1))
	}
	places := c.iota(tensor.I64, c.length(longer))
	sources := places.Eq(position).Where(c.length(c.value(0)).Scalar(), places.Sub(places.Gt(position).To(tensor.I64)))
	return c.asPadded(longer).reordered(sources)
}

func splitToSequence(c *call) any {
	x, split := c.in(0), c.opt(1)
	axis := x.Axis(c.int("axis", 0))
	n := c.dim(x, axis)
	if split.Present() && split.Rank() > 0 {
		if symbolic.Small(split.Value) {
			return list(c.split(x, axis, c.integers(split)))
		}
		// PyTorch splits into a list of ones to loop over an axis. The body may need the pieces' size for a rank.
		if c.repeatsOne(split) {
			count := c.dim(split, 0)
			c.check(count.Eq(n), "the lengths of a split add up to {0}, but the axis has size {1}", count, n)
			return c.unstacked(x.Unsqueeze(axis+1).Move(axis, 0))
		}
		lengths := split.To(tensor.I64).Checked(n.Add(1).Size())
		c.Assert(lengths.Sum(0).Eq(n.Size()).Value, "the lengths of a split do not add up to the size of the axis")
		return c.pieces(x, axis, lengths, c.integer(lengths.Reduce(ir.OpMax, 0)).Max(0))
	}
	width := c.number(1)
	if split.Present() {
		width = c.integer(split)
		c.Need(!width.Lt(1).Is(1), "expected a positive length for the pieces")
		c.check(width.Lt(1).Not(), "the length of the pieces is {0}", width)
	}
	drop, count := !split.Present() && !c.flagOn("keepdims"), n.CeilDiv(width)
	if known, isKnown := count.Int(); isKnown && 0 <= known && known <= symbolic.MaxElements {
		items := c.split(x, axis, each(ir.Axes(int(known)), func(i int) term { return n.Sub(width.Mul(i)).Min(width) }))
		return list(each(items, func(item array) array { return item.Squeeze(either(drop, []int{axis}, nil)...) }))
	}
	if n.Rem(width).Is(0) {
		return c.unstacked(either(drop, x, x.Unflatten(axis, count.Size(), width.Size())).Move(axis, 0))
	}
	return c.pieces(x, axis, c.iota(tensor.I64, count).Mul(width.Size()).From(n.Size()).Min(width.Size()), width)
}

// repeatsOne reports whether x is a broadcast of the scalar 1.
func (im *importer) repeatsOne(x array) bool {
	return x.Is(ir.OpBroadcast) && x.Def.Args[0].Rank() == 0 && im.sym.Elements(x.Def.Args[0])[0].Is(1)
}

// unstacked returns the sequence of x's slices along its first axis.
func (im *importer) unstacked(x array) padded {
	dims := im.dims(x)[1:]
	return padded{x, im.sym.Tensor(ir.TensorOf(tensor.I64, len(dims)), dims).Expand(x.Dim(0), ir.Static(len(dims))), dims}
}

// pieces cuts an axis into the lengths, of which none is above longest.
func (im *importer) pieces(x array, axis int, lengths array, longest term) padded {
	starts := lengths.Cumulative(ir.OpAdd, 0).Sub(lengths)
	p := im.unstacked(x.Take(axis, im.runs(starts, longest)).Move(axis, 0))
	p.shapes = p.shapes.WithBlock(1, axis, lengths.Unsqueeze(1))
	p.dims[axis] = nil
	return p
}

func concatSequence(c *call) any {
	axis, stack := c.int("axis", 0), c.flag("new_axis")
	if items, _ := c.value(0).(list); len(items) > 0 {
		return either(stack, lower.Stack, lower.Concat)(axis, items...)
	}
	p := c.asPadded(c.value(0))
	x := p.data
	if !stack {
		rank := len(p.dims)
		c.Need(-rank <= axis && axis < rank, "axis %d is out of range for rank %d", axis, rank)
		axis = (axis + rank) % rank
	}
	for other, size := range p.dims {
		if size == nil && (stack || other != axis) {
			x = x.Slice(1+other, zero, c.SizeOf(p.shapes.At(1, other).Reduce(ir.OpMax, 0).Max(0).Value))
		}
	}
	if x = x.Move(0, axis); stack {
		return x
	}
	joined := x.Flatten(axis, axis+1)
	if p.dims[axis] != nil {
		return joined
	}
	lengths := p.shapes.At(1, axis).Unsqueeze(1).Repeat(1, x.Dim(axis+1))
	return joined.Take(axis, lengths.Positions(1).Lt(lengths).Selected())
}

func mapSequence(c *call) any {
	body := c.graph("body")
	empty := slices.Repeat([]value{list{}}, len(body.Outputs))
	step := func(results []value, item func(sequence value) array) []value {
		outputs := c.subgraph(body, each(c.inputs, func(v value) value {
			if _, isTensor := v.(array); isTensor {
				return v
			}
			return item(v)
		}))
		return each(ir.Axes(len(outputs)), func(i int) value { return c.appended(results[i], c.tensor(outputs[i])) })
	}
	if items, isList := c.value(0).(list); isList {
		results := empty
		for i := range items {
			results = step(results, func(sequence value) array {
				if others, isList := sequence.(list); isList && i < len(others) {
					return others[i]
				}
				return c.item(c.asPadded(sequence), c.number(i).Scalar().Checked(c.length(sequence).Size()))
			})
		}
		return results
	}
	results, _ := c.loop(c.length(c.value(0)), c.boolean(true), empty, func(i array, results []value) iteration {
		return iteration{c.boolean(true), step(results, func(sequence value) array {
			return c.item(c.asPadded(sequence), i)
		}), nil}
	})
	return results
}
