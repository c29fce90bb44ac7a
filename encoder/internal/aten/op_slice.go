package aten

import (
	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
)

// These views see a part of their operand.
var sliceOps = table{
	"slice":                    viewing(sliceView),
	"slice_scatter":            scattering(sliceView),
	"select":                   viewing(selectView),
	"select_scatter":           scattering(selectView),
	"narrow":                   viewing(narrowView),
	"diagonal linalg_diagonal": viewing(diagonalView),
	"diagonal_scatter":         scattering(diagonalView),
	"unfold":                   viewing(unfoldView),
}

func viewing(of func(c *call, x array) view) lowering {
	return func(c *call) any { return c.alias(0).through(of(c, c.self())) }
}

// scattering is the functional form of a write to a view.
func scattering(of func(c *call, x array) view) lowering {
	return func(c *call) any {
		x := c.self()
		return of(c, x).replace(x, c.like(x, "src"))
	}
}

// block is the view of length elements from start on an axis. If only the start is
// dynamic, it is an offset at run time, and the shape stays static.
func block(axis int, start, length ir.Size) view {
	return view{
		get: func(base array) array {
			if start.Known() == ir.Dynamic && length.Known() != ir.Dynamic {
				return base.Block(axis, integer(base.B, start), length)
			}
			return base.Narrow(axis, start, length)
		},
		put:      func(base, viewed array) array { return base.WithBlock(axis, start, viewed) },
		restride: func(l layout, base array) layout { return l.advanced(base.Axis(axis), start) },
	}
}

// bounds clamps the ends of a Python slice to an axis of size n.
func (c *call) bounds(start, end, n ir.Size) (ir.Size, ir.Size) {
	clamp := func(i ir.Size) ir.Size {
		switch i {
		case zero:
			return zero
		case ir.Static(ir.MaxElements):
			return n
		}
		return c.MinSize(c.MaxSize(c.fromEnd(i, n), zero), n)
	}
	if start = clamp(start); start == zero {
		return zero, clamp(end)
	}
	return start, c.MaxSize(clamp(end), start)
}

func sliceView(c *call, x array) view {
	axis, start, end, step := x.Axis(c.int("dim")), zero, ir.Static(ir.MaxElements), c.size("step")
	if c.has("start") {
		start = c.size("start")
	}
	if c.has("end") {
		end = c.size("end")
	}
	atAnEnd := start == zero && end == two || start == ir.Static(-2)
	if atAnEnd && x.Shape[axis] == ir.Dynamic { // export takes it to have two elements, but it may have one
		c.loosen(c.node)
	}
	start, end = c.bounds(start, end, x.Dim(axis))
	if step == one {
		length := c.SubSize(end, start)
		if recorded := c.result(0); c.operator.base == "slice" && recorded.Rank() == x.Rank() && length.Known() == ir.Dynamic {
			if size := recorded.Shape[axis]; size == 1 || size != ir.Dynamic && !c.loose[c.outputs[0].Text] {
				length = ir.Static(size)
			}
		}
		return block(axis, start, length)
	}
	return view{
		get: func(base array) array { return base.Strided(axis, start, end, step) },
		put: func(base, viewed array) array {
			return base.Scatter(base.OnAxis(axis, c.count(viewed.Dim(axis)).Mul(step).Add(start)), viewed, lower.Replace)
		},
		restride: func(l layout, _ array) layout {
			l = l.advanced(axis, start)
			l.strides[axis] = c.MulSize(l.strides[axis], step)
			return l
		},
	}
}

// span checks that length elements from start, which may count from the end, lie on an axis.
func (c *call) span(x array, axis int, start, length ir.Size) view {
	n := x.Dim(axis)
	start = c.fromEnd(start, n)
	c.needAtMost(zero, start, "the index is out of range: it counts back to {1}")
	if name := c.variableName(); name != "" {
		c.needAtMost(c.AddSize(start, length), n, "{0} positions are past the capacity of "+name+", which is {1}")
	} else {
		c.needAtMost(c.AddSize(start, length), n, "the index is out of range: it needs a size of {0}, found {1}")
	}
	return block(axis, start, length)
}

func narrowView(c *call, x array) view {
	return c.span(x, c.int("dim"), c.size("start"), c.size("length"))
}

func selectView(c *call, x array) view { return c.row(x, c.int("dim"), c.size("index")) }

// row is the view of one position on an axis, without that axis.
func (c *call) row(x array, axis int, index ir.Size) view {
	v := c.span(x, axis, index, one)
	return view{
		get: func(base array) array { return v.get(base).Squeeze(axis) },
		put: func(base, viewed array) array { return v.put(base, viewed.Unsqueeze(axis)) },
		restride: func(l layout, base array) layout {
			l = v.restride(l, base)
			l.strides = ir.Pick(l.strides, ir.Axes(base.Rank(), base.Axes(axis)))
			return l
		},
	}
}

func diagonalView(c *call, _ array) view {
	return c.diagonalOf(c.int("offset"), c.int("dim1"), c.int("dim2"))
}

func (c *call) diagonalOf(offset, first, second int) view {
	return view{
		get: func(base array) array { return c.diagonal(base, offset, first, second) },
		put: func(base, viewed array) array {
			return base.Scatter(c.diagonalIndex(base, offset, first, second), viewed, lower.Replace)
		},
		restride: func(l layout, base array) layout {
			rows, columns := base.Axis(first), base.Axis(second)
			l = l.advanced(rows, ir.Static(max(-offset, 0))).advanced(columns, ir.Static(max(offset, 0)))
			others := ir.Pick(l.strides, ir.Axes(base.Rank(), base.Axes(rows, columns)))
			l.strides = append(others, c.AddSize(l.strides[rows], l.strides[columns]))
			return l
		},
	}
}

func (c *call) diagonal(x array, offset, first, second int) array {
	return x.Gather(c.diagonalIndex(x, offset, first, second))
}

func (c *call) diagonalIndex(x array, offset, first, second int) lower.Index {
	row, column := ir.Static(max(-offset, 0)), ir.Static(max(offset, 0))
	along := c.count(c.MaxSize(c.MinSize(c.SubSize(x.Dim(first), row), c.SubSize(x.Dim(second), column)), zero))
	return lower.Index{Axes: []int{x.Axis(first), x.Axis(second)}, Positions: []array{along.Add(row), along.Add(column)}, Place: x.Rank() - len(x.Axes(first, second))}
}

func unfoldView(c *call, x array) view {
	axis, size, step := x.AtLeast(1).Axis(c.int("dimension", "dim")), c.size("size"), c.size("step")
	if x.Rank() == 0 {
		return expanding([]ir.Size{size})
	}
	return view{
		get: func(base array) array {
			return base.Take(axis, c.windows(base.Dim(axis), size, step, one)).Move(axis+1, -1)
		},
		restride: func(l layout, _ array) layout {
			l.strides = append(l.strides, l.strides[axis])
			l.strides[axis] = c.MulSize(l.strides[axis], step)
			return l
		},
	}
}

// windows returns the positions [window, element] of the windows that slide over n elements.
func (c *call) windows(n, size, step, dilation ir.Size) array {
	reach := c.reach(size, dilation)
	c.needAtMost(reach, n, "a window of {0} does not fit in a size of {1}")
	starts := c.count(c.AddSize(c.DivSize(c.SubSize(n, reach), step), one)).Mul(step)
	return starts.Unsqueeze(1).Add(c.count(size).Mul(dilation))
}

// reach returns the span of a dilated window.
func (c *call) reach(size, dilation ir.Size) ir.Size {
	return c.AddSize(c.MulSize(c.SubSize(size, one), dilation), one)
}
