package aten

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var poolOps = table{
	"max_pool1d max_pool1d_with_indices": maxPool(1),
	"max_pool2d max_pool2d_with_indices": maxPool(2),
	"max_pool3d max_pool3d_with_indices": maxPool(3),
	"avg_pool1d":                         averagePool(1),
	"avg_pool2d":                         averagePool(2),
	"avg_pool3d":                         averagePool(3),

	"adaptive_avg_pool1d":                      adaptiveAverage(1),
	"adaptive_avg_pool2d _adaptive_avg_pool2d": adaptiveAverage(2),
	"adaptive_avg_pool3d _adaptive_avg_pool3d": adaptiveAverage(3),
	"adaptive_max_pool1d":                      adaptiveMax(1),
	"adaptive_max_pool2d":                      adaptiveMax(2),
	"adaptive_max_pool3d":                      adaptiveMax(3),

	"max_unpool2d": func(c *call) any { return c.unpool(c.perAxis("output_size", 2), lower.Replace) },
	"max_unpool3d": func(c *call) any { return c.unpool(c.perAxis("output_size", 3), lower.Replace) },

	"fractional_max_pool2d": fractionalMax(2),
	"fractional_max_pool3d": fractionalMax(3),

	"max_pool2d_with_indices_backward adaptive_max_pool2d_backward fractional_max_pool2d_backward": maxPoolBackward(2),
	"max_pool3d_with_indices_backward adaptive_max_pool3d_backward fractional_max_pool3d_backward": maxPoolBackward(3),

	"avg_pool2d_backward":           averagePoolBackward(2),
	"avg_pool3d_backward":           averagePoolBackward(3),
	"_adaptive_avg_pool2d_backward": adaptiveAverageBackward(2),
	"_adaptive_avg_pool3d_backward": adaptiveAverageBackward(3),
}

// A pool holds a window and its motion for every axis of x, of which only the spatial ones slide.
type pool struct {
	*call
	x       array
	spatial []int
	window  []ir.Size
	ir.Motion
	windows []ir.Size // how many on each axis
}

func (c *call) pool(x array, n int) pool {
	c.needRank(x, n+1, n+2)
	every := func(name string, others ir.Size) []ir.Size {
		if !c.takes(name) {
			return slices.Repeat([]ir.Size{others}, x.Rank())
		}
		return append(slices.Repeat([]ir.Size{others}, x.Rank()-n), c.perAxis(name, n)...)
	}
	p := pool{call: c, x: x, spatial: x.LastAxes(n), window: every("kernel_size", one), windows: x.Sizes()}
	p.Motion = ir.Motion{Strides: p.window, Low: every("padding", zero), High: every("padding", zero), WindowDilation: every("dilation", one)}
	if len(c.list("stride")) > 0 {
		p.Strides = every("stride", one)
	}
	for _, axis := range p.spatial {
		stride, reach, end := p.Strides[axis], c.reach(p.window[axis], p.WindowDilation[axis]), c.AddSize(x.Dim(axis), p.Low[axis])
		room := c.SubSize(c.AddSize(end, p.High[axis]), reach)
		if p.windows[axis] = c.AddSize(c.DivSize(room, stride), one); c.flag("ceil_mode") {
			// A last, partial window counts if it starts before the padding.
			p.windows[axis] = c.MinSize(c.AddSize(c.ceilDiv(room, stride), one), c.ceilDiv(end, stride))
			p.High[axis] = c.MaxSize(c.SubSize(c.AddSize(c.MulSize(c.SubSize(p.windows[axis], one), stride), reach), end), zero)
		}
	}
	return p
}

// flatPositions numbers the elements of the last n axes in row-major order.
func flatPositions(x array, n int) array {
	return x.Flatten(-n, -1).Positions(-1).Reshape(x.Sizes()...)
}

func maxPool(n int) lowering {
	return func(c *call) any {
		p := c.pool(c.self(), n)
		if !c.wanted(1) {
			return p.x.Pool(ir.OpMax, p.window, p.Motion)
		}
		positions := flatPositions(p.x, n)
		initial := []array{p.x.Identity(ir.OpMax), positions.Like(-1)}
		return lower.Windows([]array{p.x, positions}, initial, p.window, p.Motion, func(best, next []array) []array {
			better := next[0].Gt(best[0]).Or(next[0].IsNaN()).Or(best[1].Lt(0))
			return []array{better.Where(next[0], best[0]), better.Where(next[1], best[1])}
		})
	}
}

// average divides the sum of each window by the number of elements that count.
func (p pool) average(sums array) array {
	if p.has("divisor_override") {
		return sums.Div(p.like(sums, "divisor_override"))
	}
	padding := p.perAxis("padding", len(p.spatial))
	padded := slices.ContainsFunc(padding, func(pad ir.Size) bool { return pad != zero })
	if !p.flag("ceil_mode") && (p.flag("count_include_pad") || !padded) {
		return sums.Div(p.MulSize(p.window...))
	}
	divisor := integer(p.Builder, 1)
	for i, axis := range p.spatial {
		low, high := zero, p.x.Dim(axis)
		if p.flag("count_include_pad") {
			low, high = p.SubSize(low, padding[i]), p.AddSize(high, padding[i])
		}
		start := p.count(p.windows[axis]).Mul(p.Strides[axis]).Sub(padding[i])
		divisor = divisor.Unsqueeze(-1).Mul(start.Add(p.window[axis]).Min(high).Sub(start.Max(low)))
	}
	return sums.Div(divisor.To(sums.DType))
}

func averagePool(n int) lowering {
	return func(c *call) any {
		p := c.pool(c.self().Wide(), n)
		return p.average(p.x.Pool(ir.OpAdd, p.window, p.Motion))
	}
}

// averagePoolBackward spreads the windows' shares a stride apart, and sums those that reach each element.
func averagePoolBackward(n int) lowering {
	return func(c *call) any {
		p := c.pool(c.tensor("self"), n)
		m := ir.Motion{InputDilation: p.Strides}
		for axis, size := range p.x.Sizes() {
			m.Low = append(m.Low, c.SubSize(c.SubSize(p.window[axis], one), p.Low[axis]))
			m.High = append(m.High, c.SubSize(c.AddSize(size, p.Low[axis]), c.reach(p.windows[axis], p.Strides[axis])))
		}
		return p.average(c.inexact()).Pool(ir.OpAdd, p.window, m)
	}
}

func maxPoolBackward(n int) lowering {
	return func(c *call) any {
		x := c.tensor("self")
		return c.unpool(each(x.LastAxes(n), x.Dim), ir.OpAdd)
	}
}

// unpool writes self to the indices, into zeros whose last axes have the sizes.
func (c *call) unpool(sizes []ir.Size, op ir.Op) array {
	x, area := c.self().Wide().Flatten(-len(sizes), -1), c.MulSize(sizes...)
	positions := c.tensor("indices").Flatten(-len(sizes), -1).Checked(area)
	zeros := x.Like(0).Expand(append(x.Sizes()[:x.Rank()-1], area)...)
	return zeros.ScatterAlong(-1, positions, x, op).Unflatten(-1, sizes...)
}

// adaptiveBounds returns, as columns, where each of count windows over n elements starts and ends.
func (c *call) adaptiveBounds(n, count ir.Size) (start, end array) {
	i := c.count(count).Unsqueeze(1)
	return i.Mul(n).Div(count), i.Add(1).Mul(n).Add(c.SubSize(count, one)).Div(count)
}

// adaptiveWindows returns the positions [window, element], of which shorter windows repeat their last, and which of them count.
func (c *call) adaptiveWindows(n, count ir.Size) (positions, inside array) {
	start, end := c.adaptiveBounds(n, count)
	positions = start.Add(c.count(c.AddSize(c.ceilDiv(n, c.MaxSize(count, one)), one)))
	return positions.Min(end.Sub(1)), positions.Lt(end)
}

// evenWindows returns the window that tiles x's last axes into the sizes, or nil if there is none.
func evenWindows(x array, sizes []ir.Size) []ir.Size {
	window := slices.Repeat([]ir.Size{one}, x.Rank())
	for i, axis := range x.LastAxes(len(sizes)) {
		n, count := x.Shape[axis], sizes[i].Known()
		if n <= 0 || count <= 0 || n%count != 0 {
			return nil
		}
		window[axis] = ir.Static(n / count)
	}
	return window
}

func adaptiveAverage(n int) lowering {
	return func(c *call) any {
		x, sizes := c.self().Wide(), c.perAxis("output_size", n)
		axes := x.LastAxes(n)
		if c.MulSize(sizes...) == one {
			return x.Mean(axes...).Unsqueeze(axes...)
		}
		if window := evenWindows(x, sizes); window != nil {
			return x.Pool(ir.OpAdd, window, ir.Motion{Strides: window}).Div(c.MulSize(window...))
		}
		for i, axis := range axes {
			positions, inside := c.adaptiveWindows(x.Dim(axis), sizes[i])
			windows := x.Take(axis, positions)
			sums := inside.Along(windows, axis, axis+1).Where(windows, 0).Sum(axis + 1)
			x = sums.Div(inside.To(x.DType).Sum(1).Along(sums, axis))
		}
		return x
	}
}

// adaptiveMax reduces the innermost axis first, so that the first of equal elements wins.
func adaptiveMax(n int) lowering {
	return func(c *call) any {
		x, sizes := c.self(), c.perAxis("output_size", n)
		if window := evenWindows(x, sizes); window != nil && !c.wanted(1) {
			return x.Pool(ir.OpMax, window, ir.Motion{Strides: window})
		}
		origins := flatPositions(x, n)
		for i, axis := range slices.Backward(x.LastAxes(n)) {
			positions, _ := c.adaptiveWindows(x.Dim(axis), sizes[i])
			var chosen array
			x, chosen = x.Take(axis, positions).Extreme(ir.OpMax, axis+1)
			origins = origins.Take(axis, positions).TakeAlong(axis+1, chosen.Unsqueeze(axis+1)).Squeeze(axis + 1)
		}
		return []array{x, origins.To(tensor.I64)}
	}
}

func adaptiveAverageBackward(n int) lowering {
	return func(c *call) any {
		gradient, x := c.inexact(), c.tensor("self")
		for _, axis := range x.LastAxes(n) {
			positions, inside := c.adaptiveWindows(x.Dim(axis), gradient.Dim(axis))
			shares := inside.To(gradient.DType)
			s := stencil{positions: positions, weights: shares.Div(shares.Sum(1).Unsqueeze(1)), inside: inside}
			gradient = s.transposed(gradient, axis, x.Dim(axis))
		}
		return gradient
	}
}

// fractionalMax spaces the windows of each plane by its own random sample. It reduces the innermost axis first, as adaptiveMax does.
func fractionalMax(n int) lowering {
	return func(c *call) any {
		c.needRank(c.self(), n+1, n+2)
		x, samples := c.self().AtLeast(n+2), c.wide("random_samples").AtLeast(3)
		if n == 2 {
			samples = samples.Flip(-1) // the width's comes first
		}
		origins := flatPositions(x, n)
		for i, axis := range slices.Backward(x.LastAxes(n)) {
			window, count := c.perAxis("kernel_size", n)[i], c.perAxis("output_size", n)[i]
			room, last := c.SubSize(x.Dim(axis), window), c.SubSize(count, one)
			c.needAtMost(last, room, "the windows do not fit")
			u, j := samples.At(-1, i).Unsqueeze(-1), c.count(count)
			spacing := u.Like(room).Div(c.MaxSize(last, one))
			starts := j.To(u.DType).Add(u).Mul(spacing).To(tensor.I64).Sub(u.Mul(spacing).To(tensor.I64))
			positions := j.Eq(last).Where(room, starts).Unsqueeze(-1).Add(c.count(window)).Flatten(-2, -1)
			sizes := slices.Replace(x.Sizes(), axis, axis+1, positions.Dim(-1))
			positions = positions.Along(x.Like(0).Expand(sizes...), 0, 1, axis)
			windows := func(y array) array { return y.TakeAlong(axis, positions).Unflatten(axis, count, window) }
			var chosen array
			x, chosen = windows(x).Extreme(ir.OpMax, axis+1)
			origins = windows(origins).TakeAlong(axis+1, chosen.Unsqueeze(axis+1)).Squeeze(axis + 1)
		}
		return []array{trimmed(x, c.self().Rank()), trimmed(origins, c.self().Rank())}
	}
}
