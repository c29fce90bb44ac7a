// Package conv computes convolutions, without gathering windows into a matrix.
//
// Most are a [gemm.Contraction] whose rows are overlapping windows of the input,
// or of a padded copy. Groups with few outputs, as in a depthwise convolution,
// are summed with a lane for each channel. Both add in row-major order of the
// kernel. A 3x3 kernel over many channels uses Winograd's algorithm.
// A dilated input is split into convolutions that skip its holes, and a dilated window into plain ones.
//
// The sizes of one image and of the kernel choose the route, so an image has the same bits in any batch.
package conv

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/tensor"
)

// A convolution has at least one spatial axis. Its epilogue has the shape [batch, spatial..., groups, outputs].
type convolution struct {
	env  *kernel.Env
	x, w gemm.Operand
	sum  tensor.DType
	// inputs and outputs count the channels of one group.
	batch, groups, inputs, outputs int
	// These are strides of x, and then of w, in elements.
	xBatch, xGroup, xInput int
	wInput, wOutput        int
	axes                   []axis
	epilogue               *kernel.Program
	// staticBatch is batch, or ir.Dynamic if the program does not fix it.
	staticBatch int
}

// An axis is a spatial one. Tap k of output i meets the input at
// (i*stride + k*dilation - low) / spacing, if that is whole and in range.
type axis struct {
	in, taps, out                  int
	stride, dilation, low, spacing int
	xStride, wStride               int
}

// extent returns the length of the padded input that the windows cover.
func (a axis) extent() int { return (a.out-1)*a.stride + (a.taps-1)*a.dilation + 1 }

// padded reports whether a window meets anything but the input.
func (a axis) padded() bool { return a.low > 0 || a.spacing > 1 || a.extent()-a.low > a.in }

// Bind returns the kernel of a conv.
func Bind(env *kernel.Env, p *kernel.Product) kernel.Kernel {
	attrs, x, w := p.Instr.Attrs.(*ir.Conv), p.Instr.Args[0], p.Instr.Args[1]
	n := x.Rank() - 2
	c := convolution{
		env: env, x: gemm.OperandOf(x.DType, p.Lhs), w: gemm.OperandOf(w.DType, p.Rhs), sum: gemm.SumType(x.DType, attrs.Result),
		batch: x.Shape[0], groups: attrs.Groups, inputs: w.Shape[n], outputs: w.Shape[n+1] / attrs.Groups,
		xBatch: p.Lhs.Strides[0], xGroup: w.Shape[n] * p.Lhs.Strides[n+1], xInput: p.Lhs.Strides[n+1],
		wInput: p.Rhs.Strides[n], wOutput: p.Rhs.Strides[n+1], staticBatch: p.Static()[0],
	}
	c.x.Constant = false // its windows overlap, so it would grow if it were packed
	for i := range n {
		c.axes = append(c.axes, axis{
			in: x.Shape[i+1], taps: w.Shape[i], out: p.Epilogue.Shape[i+1],
			stride: attrs.Strides[i], dilation: attrs.WindowDilation[i], low: attrs.Low[i], spacing: attrs.InputDilation[i],
			xStride: p.Lhs.Strides[i+1], wStride: p.Rhs.Strides[i],
		})
	}
	c.epilogue = splitAxis(p.Epilogue, n+1, c.groups, c.outputs)
	if n == 0 {
		c.axes = []axis{{in: 1, taps: 1, out: 1, stride: 1, dilation: 1, spacing: 1}}
		c.epilogue = splitAxis(c.epilogue, 0, c.batch, 1)
	}
	var kernels []kernel.Kernel
	for _, phase := range c.phases() {
		kernels = append(kernels, phase.bind())
	}
	if len(kernels) == 1 {
		return kernels[0]
	}
	forms := shareForms(p, kernels)
	whole := sequence(kernels[0].Name, kernels...)
	whole.Forms = forms
	return whole
}

func (c convolution) bind() kernel.Kernel {
	switch side := c.winogradSide(); {
	case c.taps() == 0:
		return c.contraction().Bind(c.env)
	case side > 0:
		return c.winograd(side)
	case c.suitsChannelwise():
		return c.channelwise()
	}
	scattered := c.xInput != 1 && c.inputs > 1 || c.x.DType != c.sum && c.sum.IsFloat()
	if !slices.ContainsFunc(c.axes, axis.padded) && (!scattered || c.taps() == c.inputs) {
		return c.contraction().Bind(c.env)
	}
	padding := c.pad()
	contraction := c.contraction()
	contraction.Reserved = padding.Shared
	product := contraction.Bind(c.env)
	return sequence(product.Name, padding, product)
}

// taps returns the number of products in a sum.
func (c *convolution) taps() int {
	n := c.inputs
	for _, a := range c.axes {
		n *= a.taps
	}
	return n
}

// contraction describes a convolution that has no padding.
func (c *convolution) contraction() gemm.Contraction {
	n := len(c.axes)
	g := gemm.Contraction{
		Lhs: c.x, Rhs: c.w, Sum: c.sum, Epilogue: c.epilogue, StaticShape: append([]int{c.staticBatch}, c.epilogue.Shape[1:]...),
		Batch: []gemm.Axis{{Size: c.groups, Lhs: c.xGroup, Rhs: c.outputs * c.wOutput, Result: n + 1}},
		Rows:  []gemm.Axis{{Size: c.batch, Lhs: c.xBatch}},
		Cols:  []gemm.Axis{{Size: c.outputs, Rhs: c.wOutput, Result: n + 2}},
	}
	for i, a := range c.axes {
		g.Lhs.Offset -= a.low * a.xStride
		g.Rows = append(g.Rows, gemm.Axis{Size: a.out, Lhs: a.stride * a.xStride, Result: i + 1})
		g.Depth = append(g.Depth, gemm.Axis{Size: a.taps, Lhs: a.dilation * a.xStride, Rhs: a.wStride})
	}
	g.Depth = append(g.Depth, gemm.Axis{Size: c.inputs, Lhs: c.xInput, Rhs: c.wInput})
	return g
}

// lines returns the layout in which each line of pixels along the last spatial axis is a matrix.
func (c *convolution) lines() gemm.Layout {
	n := len(c.axes)
	return gemm.Layout{Batch: ir.Axes(n), Rows: []int{n}, Cols: []int{n + 1, n + 2}}
}

// sequence returns the kernel that runs others in turn. Shared lasts from one to the next.
func sequence(name string, kernels ...kernel.Kernel) kernel.Kernel {
	whole := kernel.Kernel{Name: name}
	var runs []func(*kernel.Thread)
	for _, k := range kernels {
		whole.Shared = max(whole.Shared, k.Shared)
		whole.Forms = append(whole.Forms, k.Forms...)
		if k.Run != nil {
			runs = append(runs, k.Run)
		}
	}
	whole.Run = inTurn(runs)
	return whole
}

func inTurn(steps []func(*kernel.Thread)) func(*kernel.Thread) {
	if len(steps) == 1 {
		return steps[0]
	}
	return func(t *kernel.Thread) {
		for _, step := range steps {
			mark := t.Mark()
			step(t)
			t.Release(mark)
		}
	}
}

// reviewed returns a program with another shape, and with its views changed to suit.
func reviewed(p *kernel.Program, shape []int, change func(*kernel.View)) *kernel.Program {
	q := &kernel.Program{Shape: shape, Nodes: slices.Clone(p.Nodes), Outputs: slices.Clone(p.Outputs)}
	views := []*kernel.View{&q.Outputs[0].View}
	for i := range q.Nodes {
		if node := &q.Nodes[i]; node.Kind == kernel.Load || node.Kind == kernel.Index {
			views = append(views, &node.View)
		}
	}
	for _, v := range views {
		v.Strides = slices.Clone(v.Strides)
		change(v)
	}
	return q
}

// splitAxis returns a program in which one axis has become two.
func splitAxis(p *kernel.Program, axis, outer, inner int) *kernel.Program {
	return reviewed(p, slices.Replace(slices.Clone(p.Shape), axis, axis+1, outer, inner), func(v *kernel.View) {
		v.Strides = slices.Insert(v.Strides, axis, inner*v.Strides[axis])
	})
}
