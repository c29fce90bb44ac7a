package gemm

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/tile"
)

// innerProducts returns the kernel that sees each sum as a reduction of a row of products.
func (c *Contraction) innerProducts(env *kernel.Env) kernel.Kernel {
	rank := len(c.Epilogue.Shape)
	p := &kernel.Program{Shape: slices.Clip(c.Epilogue.Shape), RowAxes: len(c.Depth)}
	lhs := kernel.View{Buffer: c.Lhs.Buffer, Offset: c.Lhs.Offset, Strides: make([]int, rank)}
	rhs := kernel.View{Buffer: c.Rhs.Buffer, Offset: c.Rhs.Offset, Strides: make([]int, rank)}
	for _, a := range slices.Concat(c.Batch, c.Rows, c.Cols) {
		lhs.Strides[a.Result], rhs.Strides[a.Result] = a.Lhs, a.Rhs
	}
	for _, a := range c.Depth {
		p.Shape = append(p.Shape, a.Size)
		lhs.Strides, rhs.Strides = append(lhs.Strides, a.Lhs), append(rhs.Strides, a.Rhs)
	}

	add := func(n kernel.Node) int {
		p.Nodes = append(p.Nodes, n)
		return len(p.Nodes) - 1
	}
	convert := func(x int, to *ir.Cast) int {
		return add(kernel.Node{Kind: kernel.Apply, Op: ir.OpConvert, Attrs: to, DType: to.To, Args: []int{x}})
	}
	wide := &ir.Cast{To: c.Sum}
	x := convert(add(kernel.Node{Kind: kernel.Load, DType: c.Lhs.DType, View: lhs}), wide)
	y := convert(add(kernel.Node{Kind: kernel.Load, DType: c.Rhs.DType, View: rhs}), wide)
	terms := add(kernel.Node{Kind: kernel.Apply, Op: ir.OpMul, DType: c.Sum, Args: []int{x, y}})
	zero := add(kernel.Node{Kind: kernel.Literal, DType: c.Sum})
	sums := add(kernel.Node{Kind: kernel.Reduce, Op: ir.OpAdd, DType: c.Sum, Args: []int{terms, zero}})

	// The epilogue follows, with the sums as its first node. Its views do not move along the depth.
	first := convert(sums, &ir.Cast{To: c.Epilogue.Nodes[0].DType})
	alongRow := make([]int, len(c.Depth))
	for _, n := range c.Epilogue.Nodes[1:] {
		n.Args = slices.Clone(n.Args)
		for i := range n.Args {
			n.Args[i] += first
		}
		if n.Kind == kernel.Load || n.Kind == kernel.Index {
			n.View.Strides = slices.Concat(n.View.Strides, alongRow)
		}
		add(n)
	}
	out := c.Epilogue.Outputs[0]
	out.Node += first
	out.View.Strides = slices.Concat(out.View.Strides, alongRow)
	p.Outputs = []kernel.Output{out}

	k := tile.Bind(env, p)
	k.Name = c.name("inner")
	return k
}
