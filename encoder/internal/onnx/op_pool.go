package onnx

import (
	"slices"

	"github.com/amber/amber/encoder/internal/lower"
	"github.com/amber/amber/encoder/internal/onnx/symbolic"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

var poolOps = table{
	"MaxPool":     maxPool,
	"AveragePool": func(c *call) any { return c.averagePool(c.in(0)) },
	"LpPool": func(c *call) any {
		p := c.pool(c.in(0).Wide())
		return c.norm(p.x, func(x array) array { return x.Pool(ir.OpAdd, p.sizes, p.motion) }).To(c.in(0).DType)
	},
	"GlobalAveragePool": globalPool(func(_ *call, x array, axes []int) array { return x.Mean(axes...) }),
	"GlobalMaxPool":     globalPool(func(_ *call, x array, axes []int) array { return x.Reduce(ir.OpMax, axes...) }),
	"GlobalLpPool": globalPool(func(c *call, x array, axes []int) array {
		return c.norm(x, func(x array) array { return x.Sum(axes...) })
	}),
	"MaxUnpool": maxUnpool,
}

// norm returns the p-norm over whatever sum adds up.
func (c *call) norm(x array, sum func(array) array) array {
	p := ir.At(c.floats("p"), 0) // a float in opset 1
	if p == 0 {
		p = float64(c.positive("p", 2))
	}
	switch p {
	case 1:
		return sum(x.Abs())
	case 2:
		return sum(x.Square()).Sqrt()
	}
	return sum(x.Abs().Pow(p)).Pow(1 / p)
}

func globalPool(f func(c *call, x array, axes []int) array) lowering {
	return func(c *call) any {
		x := c.atLeast(0, 2)
		axes := x.LastAxes(x.Rank() - 2)
		return f(c, x.Wide(), axes).To(x.DType).Unsqueeze(axes...)
	}
}

// A pool is a window over x, also as the sizes and the motion on all of x's axes.
type pool struct {
	window
	x      array
	sizes  []ir.Size
	motion ir.Motion
	// counts has the number of windows on each spatial axis.
	counts []term
}

func (c *call) poolKernel() []term {
	c.attribute("kernel_shape")
	return each(c.perAxis("kernel_shape", len(c.int64s("kernel_shape")), 1), c.number)
}

func (c *call) pool(x array) pool {
	w := c.slidingWindow(x, c.poolKernel())
	p, high := pool{window: w, x: x}, slices.Clone(w.high)
	for i, n := range c.dims(x)[2:] {
		count := w.places(i, n)
		if c.flag("ceil_mode") && c.autoPad() == "NOTSET" && w.stride[i] > 1 {
			// A last, partial window counts if it starts before the padding.
			end := n.Add(w.low[i])
			count = w.places(i, n.Add(w.stride[i]-1)).Min(end.CeilDiv(w.stride[i]))
			high[i] = count.Sub(1).Mul(w.stride[i]).Add(w.span(i)).Sub(end).Max(0)
		}
		p.counts = append(p.counts, count)
	}
	all := func(leading ir.Size, spatial []ir.Size) []ir.Size {
		return append([]ir.Size{leading, leading}, spatial...)
	}
	p.sizes = all(one, symbolic.Sizes(w.size))
	p.motion = ir.Motion{
		Strides: all(one, ir.Statics(w.stride...)), WindowDilation: all(one, ir.Statics(w.dilation...)),
		Low: all(zero, symbolic.Sizes(w.low)), High: all(zero, symbolic.Sizes(high)),
	}
	return p
}

func maxPool(c *call) any {
	p := c.pool(c.in(0))
	if !c.wanted(1) {
		return p.x.Pool(ir.OpMax, p.sizes, p.motion)
	}
	perm := ir.Axes(p.x.Rank())
	if c.flag("storage_order") {
		slices.Reverse(perm[2:])
	}
	stored := ir.Pick(c.dims(p.x), perm)
	positions := c.reshape(c.iota(tensor.I64, c.sym.Product(stored)), stored...).Permute(perm...)
	initial := []array{p.x.Identity(ir.OpMax), positions.Like(-1)}
	return lower.Windows([]array{p.x, positions}, initial, p.sizes, p.motion, func(best, next []array) []array {
		better := next[0].Gt(best[0]).Or(best[1].Lt(0))
		return []array{better.Where(next[0], best[0]), better.Where(next[1], best[1])}
	})
}

// averagePool divides the sum of each window by the number of its elements that count.
func (c *call) averagePool(x array) array {
	p := c.pool(x.Wide())
	sums := p.x.Pool(ir.OpAdd, p.sizes, p.motion)
	padded := slices.ContainsFunc(slices.Concat(p.low, p.high), func(pad term) bool { return !pad.Is(0) })
	if !c.flag("ceil_mode") && (c.flag("count_include_pad") || !padded) {
		return sums.Div(c.sym.Product(p.size).Size()).To(x.DType)
	}
	divisor := sums.Like(1)
	for i, n := range c.dims(x)[2:] {
		low, high := p.low[i], p.low[i].Add(n)
		if c.flag("count_include_pad") {
			low, high = c.number(0), high.Add(p.high[i])
		}
		starts := c.iota(tensor.I64, p.counts[i]).Mul(p.stride[i]).Unsqueeze(1)
		at := starts.Add(c.iota(tensor.I64, p.size[i]).Mul(p.dilation[i]))
		inside := at.Ge(low.Scalar()).And(at.Lt(high.Scalar()))
		divisor = divisor.Mul(inside.To(sums.DType).Sum(1).Along(sums, 2+i))
	}
	return sums.Div(divisor).To(x.DType)
}

// maxUnpool takes the indices to count in the output, as MaxPool gave them.
func maxUnpool(c *call) any {
	w := c.window(c.poolKernel())
	x := c.ranked(0, len(w.size)+2)
	dims := c.dims(x)
	for i := range w.size {
		dims[2+i] = dims[2+i].Sub(1).Mul(w.stride[i]).Add(w.size[i]).Sub(w.low[i]).Sub(w.high[i])
	}
	if c.given(2) {
		dims = c.integers(c.in(2))
	}
	flat := c.full(x.Like(0), c.sym.Product(dims))
	positions := c.in(1).Flat().Checked(flat.Dim(0))
	return c.reshape(flat.Scatter(flat.OnAxis(0, positions), x.Flat(), lower.Replace), dims...)
}
