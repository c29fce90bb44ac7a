package aten

import (
	"fmt"
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

var viewOps = table{
	"alias data detach lift_fresh positive": func(c *call) any { return c.alias(0) },
	"resolve_conj resolve_neg":              resolve,

	"clone":      func(c *call) any { return c.self() },
	"contiguous": func(c *call) any { return c.alias(0).contiguous(c.memoryOrder()) },
	"to _to_copy type_as to_dense convert_element_type": cast,
	"copy": func(c *call) any { x := c.self(); return trimmed(c.like(x, "src"), x.Rank()).Expand(x.Sizes()...) },

	"view reshape _unsafe_view _reshape_alias": func(c *call) any {
		if c.takes("dtype") {
			return c.alias(0).through(reinterpreting(c.dtype()))
		}
		return c.reshaped(c.inferred(c.sizes("size", "shape"), c.self().Elements))
	},
	"view_as reshape_as": reshape(func(c *call, x array) array { return x.Reshape(c.tensor("other").Sizes()...) }),
	"ravel": func(c *call) any {
		return c.alias(0).contiguous(ir.Axes(c.self().Rank())).through(reshaping(array.Flat))
	},
	"flatten":   reshape(func(c *call, x array) array { return x.AtLeast(1).Flatten(c.int("start_dim"), c.int("end_dim")) }),
	"unsqueeze": reshape(func(c *call, x array) array { return x.Unsqueeze(c.int("dim")) }),
	"squeeze":   reshape(squeeze),
	"unflatten": reshape(func(c *call, x array) array {
		return x.Unflatten(c.int("dim"), c.inferred(c.sizes("sizes"), func() ir.Size { return x.Dim(c.int("dim")) })...)
	}),
	"atleast_1d": atLeast(1),
	"atleast_2d": atLeast(2),
	"atleast_3d": atLeast(3),

	"permute":                     permute(func(c *call, x array) []int { return each(c.ints("dims"), x.Axis) }),
	"transpose swapaxes swapdims": permute(func(c *call, x array) []int { return swapped(x, c.intOf(c.args[1]), c.intOf(c.args[2])) }),
	"t numpy_T":                   permute(reversedAxes),
	"mT":                          permute(func(_ *call, x array) []int { return swapped(x, -1, -2) }),
	"movedim moveaxis":            permute(movedAxes),
	"mH adjoint matrix_H": func(c *call) any {
		return c.alias(0).through(permuting(swapped(c.self(), -1, -2))).through(conjugating)
	},
	"conj _conj": func(c *call) any { return c.alias(0).through(conjugating) },

	"expand broadcast_to": expand,
	"expand_as":           func(c *call) any { return c.alias(0).through(expanding(c.tensor("other").Sizes())) },
	"broadcast_tensors": func(c *call) any {
		sizes := lower.BroadcastSizes(c.tensors("tensors")...)
		return each(c.list("tensors"), func(v value) value { return as[*alias](c.importer, v, "a tensor").through(expanding(sizes)) })
	},

	"view_as_real":    func(c *call) any { return c.alias(0).through(splitting) },
	"view_as_complex": func(c *call) any { return c.alias(0).through(joining) },
	"real": func(c *call) any {
		if !c.self().DType.IsComplex() {
			return c.alias(0)
		}
		return c.alias(0).through(realView)
	},
	"imag": func(c *call) any { return c.alias(0).through(imaginaryView) },
}

// resolve copies a tensor that PyTorch conjugates or negates as it is read.
func resolve(c *call) any {
	t := c.alias(0)
	pending := t.typ.DType.IsComplex() == (c.operator.base == "resolve_conj")
	if pending && t.layout().conjugated {
		return t.read()
	}
	return t
}

// The memory formats, by their codes.
const channelsLast, channelsLast3D, preserveFormat = 2, 3, 4

// memoryOrder returns the axes of self as memory_format orders them, outermost first.
func (c *call) memoryOrder() []int {
	rank := c.self().Rank()
	if rank > 2 && (c.is("memory_format", channelsLast) || c.is("memory_format", channelsLast3D)) {
		return channelsLastOrder(rank)
	}
	return ir.Axes(rank)
}

func channelsLastOrder(rank int) []int { return append(ir.Axes(rank, []int{1}), 1) }

// cast returns its operand itself if it would change nothing.
func cast(c *call) any {
	t, isTensor := c.args[0].(*alias)
	if !isTensor || t.typ.DType != c.dtype() || c.operator.base == "_to_copy" || c.flag("copy") {
		return c.self()
	}
	if after := c.resultMeta(0); t.meta != nil {
		formatted := c.has("memory_format") && !c.is("memory_format", preserveFormat)
		reordered := formatted && fmt.Sprint(t.meta.Strides, t.meta.Offset) != fmt.Sprint(after.Strides, after.Offset)
		moved := t.meta.Device.Type != "" && t.meta.Device != after.Device
		if reordered || moved {
			return c.self()
		}
	}
	return t
}

// trimmed drops the leading axes, of size 1, that x has beyond a rank.
func trimmed(x array, rank int) array { return x.Squeeze(ir.Axes(max(x.Rank()-rank, 0))...) }

func reshape(f func(c *call, x array) array) lowering {
	return func(c *call) any { return c.reshaped(f(c, c.self()).Sizes()) }
}

// reshaped returns a view where the strides allow one. Elsewhere the operators that may copy do.
func (c *call) reshaped(sizes []ir.Size) value {
	t := c.alias(0)
	viewed := t.through(reshaping(func(x array) array { return x.Reshape(sizes...) }))
	if t.compact || !slices.Contains([]string{"reshape", "reshape_as", "flatten"}, c.operator.base) {
		return viewed
	}
	return viewed.onlyIf(ir.Axes(len(sizes)), func() ir.Size { return t.layout().canBeViewedAs(sizes) })
}

// squeeze keeps dynamic axes, which export assumes not to be 1.
func squeeze(c *call, x array) array {
	axes := ir.Axes(x.Rank())
	if c.takes("dim") && x.Rank() > 0 {
		axes = x.Axes(c.ints("dim")...)
	}
	return x.Squeeze(slices.DeleteFunc(axes, func(axis int) bool { return x.Shape[axis] != 1 })...)
}

func withRank(x array, rank int) array {
	if rank == 3 && x.Rank() < 3 {
		return x.AtLeast(2).Unsqueeze(-1)
	}
	return x.AtLeast(rank)
}

func atLeast(rank int) lowering {
	return func(c *call) any {
		return each(c.list("self", "tensors"), func(v value) value {
			return as[*alias](c.importer, v, "a tensor").through(reshaping(func(x array) array { return withRank(x, rank) }))
		})
	}
}

func permute(order func(c *call, x array) []int) lowering {
	return func(c *call) any {
		if c.self().Rank() == 0 {
			return c.alias(0)
		}
		return c.alias(0).through(permuting(order(c, c.self())))
	}
}

func swapped(x array, first, second int) []int {
	perm := ir.Axes(x.Rank())
	if x.Rank() > 0 {
		perm[x.Axis(first)], perm[x.Axis(second)] = x.Axis(second), x.Axis(first)
	}
	return perm
}

func reversedAxes(_ *call, x array) []int {
	perm := ir.Axes(x.Rank())
	slices.Reverse(perm)
	return perm
}

func movedAxes(c *call, x array) []int {
	from, to := each(c.ints("source"), x.Axis), each(c.ints("destination"), x.Axis)
	if len(from) != len(to) {
		c.Failf("expected as many destinations as sources, found %v and %v", to, from)
	}
	perm := ir.Axes(x.Rank(), x.Axes(from...))
	for _, place := range x.Axes(to...) {
		perm = slices.Insert(perm, place, from[slices.Index(to, place)])
	}
	return perm
}

func expanding(sizes []ir.Size) view {
	return view{
		get: func(x array) array { return x.Expand(sizes...) },
		restride: func(l layout, _ array) layout {
			strides := make([]ir.Size, len(sizes))
			for axis, stride := range l.strides {
				if l.sizes[axis] != one {
					strides[len(sizes)-len(l.strides)+axis] = stride
				}
			}
			l.strides = strides
			return l
		},
	}
}

func expand(c *call) any {
	sizes := c.sizes("size")
	for i, size := range sizes {
		if size == ir.Static(-1) {
			sizes[i] = c.self().Dim(i - len(sizes))
		}
	}
	return c.alias(0).through(expanding(sizes))
}
