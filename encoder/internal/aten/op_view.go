package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var viewOps = table{
	"alias detach lift_fresh positive resolve_conj resolve_neg": func(c *call) any { return c.alias(0) },

	"clone":               func(c *call) any { return c.self() },
	"contiguous":          func(c *call) any { return c.viewOrCopy(c.alias(0)) },
	"to _to_copy type_as": cast,
	"copy":                func(c *call) any { x := c.self(); return trimmed(c.like(x, "src"), x.Rank()).Expand(x.Sizes()...) },

	"view reshape _unsafe_view _reshape_alias": func(c *call) any {
		if c.takes("dtype") {
			return c.alias(0).through(reinterpreting(c.dtype()))
		}
		return c.reshaped(c.inferred(c.sizes("size", "shape"), c.self().Elements))
	},
	"view_as reshape_as": reshape(func(c *call, x array) array { return x.Reshape(c.tensor("other").Sizes()...) }),
	"ravel":              reshape(func(_ *call, x array) array { return x.Flat() }),
	"flatten":            reshape(func(c *call, x array) array { return x.AtLeast(1).Flatten(c.int("start_dim"), c.int("end_dim")) }),
	"unsqueeze":          reshape(func(c *call, x array) array { return x.Unsqueeze(c.int("dim")) }),
	"squeeze":            reshape(squeeze),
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

	"view_as_real": func(c *call) any {
		return c.alias(0).through(view{parts, func(_, x array) array { return fromParts(x) }})
	},
	"view_as_complex": func(c *call) any {
		return c.alias(0).through(view{fromParts, func(_, x array) array { return parts(x) }})
	},
	"real": func(c *call) any {
		if !c.self().DType.IsComplex() {
			return c.alias(0)
		}
		return c.alias(0).through(view{array.Real, func(z, x array) array { return x.Binary(ir.OpComplex, z.Imag()) }})
	},
	"imag": func(c *call) any {
		return c.alias(0).through(view{array.Imag, func(z, y array) array { return z.Real().Binary(ir.OpComplex, y) }})
	},
}

var conjugating = view{conjugate, func(_, x array) array { return conjugate(x) }}

func parts(z array) array     { return lower.Stack(-1, z.Real(), z.Imag()) }
func fromParts(x array) array { return x.At(-1, 0).Binary(ir.OpComplex, x.At(-1, 1)) }

func cast(c *call) any {
	if t := c.alias(0); t.typ.DType == c.dtype() && c.operator.base != "_to_copy" && !c.flag("copy") {
		return c.viewOrCopy(t)
	}
	return c.self()
}

// trimmed drops the leading axes, of size 1, that x has beyond a rank.
func trimmed(x array, rank int) array { return x.Squeeze(ir.Axes(max(x.Rank()-rank, 0))...) }

// reinterpreting sees the same bytes as another type, in which the last axis grows or shrinks.
func reinterpreting(to tensor.DType) view {
	bitcast := func(x array, to tensor.DType) array {
		from := x.DType
		if from == tensor.Bool {
			x = x.To(tensor.U8)
		}
		if from.Size() < to.Size() {
			pieces := ir.Static(to.Size() / from.Size())
			x = x.Unflatten(-1, x.B.DivSize(x.Dim(-1), pieces), pieces)
		}
		if to == tensor.Bool {
			to = tensor.U8
		}
		if x.Value = x.B.Bitcast(x.Value, to); from.Size() > to.Size() {
			x = x.Flatten(-2, -1)
		}
		return x
	}
	return view{
		func(base array) array { return bitcast(base, to).To(to) },
		func(base, viewed array) array { return bitcast(viewed, base.DType) },
	}
}

func reshape(f func(c *call, x array) array) lowering {
	return func(c *call) any { return c.reshaped(f(c, c.self()).Sizes()) }
}

func (c *call) reshaped(sizes []ir.Size) value {
	return c.viewOrCopy(c.alias(0).through(reshaping(func(x array) array { return x.Reshape(sizes...) })))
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
	return view{get: func(x array) array { return x.Expand(sizes...) }}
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
