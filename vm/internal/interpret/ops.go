package interpret

import (
	"encoding/binary"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// code returns what computes a static instruction, of which some result has elements.
func (p *Interpreter) code(in, source *ir.Instr, scope Scope) func(args, results [][]byte) {
	result := in.Results[0]
	switch {
	case in.Op == ir.OpDim:
		size := uint64(in.Args[0].Shape[in.Attrs.(*ir.OnAxis).Axis])
		return func(_, results [][]byte) { binary.LittleEndian.PutUint64(results[0], size) }
	case in.Op == ir.OpIota:
		count := kernel.View{Strides: make([]int, result.Rank())}
		count.Strides[in.Attrs.(*ir.Iota).Axis] = 1
		return p.kernel(storing(result.Shape, kernel.Node{Kind: kernel.Index, DType: result.DType, View: count}), false)
	case in.Op.Has(ir.Pointwise):
		return p.pointwise(in)
	case in.Op.Has(ir.ViewCopy):
		return p.copying(result.Type, viewOf(in), dense(result.Shape))
	case in.Op == ir.OpConcat:
		return p.concat(in)
	case in.Op == ir.OpDynamicSlice, in.Op == ir.OpDynamicUpdateSlice:
		return p.dynamicBlock(in)
	case in.Op == ir.OpDot, in.Op == ir.OpConv:
		return p.kernel(&kernel.Product{
			Instr: in, Lhs: dense(in.Args[0].Shape), Rhs: kernel.View{Buffer: 1, Strides: kernel.RowMajor(in.Args[1].Shape)},
			Epilogue: storing(result.Shape, kernel.Node{Kind: kernel.Accumulated, DType: result.DType}), StaticShape: source.Results[0].Shape,
		}, false)
	case in.Op == ir.OpReduce && in.Args[0].Len() == 0:
		return func(args, results [][]byte) {
			for i, v := range in.Results {
				p.copying(v.Type, kernel.View{Strides: make([]int, v.Rank())}, dense(v.Shape))(args[len(results)+i:], results[i:])
			}
		}
	case in.Op == ir.OpReduce:
		if op, isPlain := in.Regions[0].PlainCombiner(); isPlain {
			return p.kernel(reduction(in, op), false)
		}
	}
	return p.kernel(p.withRegions(in, scope))
}

func dense(shape []int) kernel.View { return kernel.View{Strides: kernel.RowMajor(shape)} }

// storing returns the program that stores the last of the nodes.
func storing(shape []int, nodes ...kernel.Node) *kernel.Program {
	return &kernel.Program{Shape: shape, Nodes: nodes, Outputs: []kernel.Output{{Node: len(nodes) - 1, View: dense(shape)}}}
}

func (p *Interpreter) copying(t ir.Type, from, to kernel.View) func(in, out [][]byte) {
	if t.ByteLen() == 0 {
		return func(_, _ [][]byte) {}
	}
	program := storing(t.Shape, kernel.Node{Kind: kernel.Load, DType: t.DType, View: from})
	program.Outputs[0].View = to
	return p.kernel(program, false)
}

func (p *Interpreter) pointwise(in *ir.Instr) func(args, results [][]byte) {
	apply := kernel.Node{Kind: kernel.Apply, DType: in.Results[0].DType, Op: in.Op, Attrs: in.Attrs}
	arithmetic, hasOverflow := in.Attrs.(*ir.Arithmetic)
	if hasOverflow {
		apply.Op = map[ir.Op]ir.Op{ir.OpAddV2: ir.OpAdd, ir.OpSubV2: ir.OpSub}[in.Op]
		apply.Attrs = nil
	}
	var nodes []kernel.Node
	for i, arg := range in.Args {
		nodes = append(nodes, kernel.Node{Kind: kernel.Load, DType: arg.DType, View: kernel.View{Buffer: i, Strides: []int{min(arg.Rank(), 1)}}})
		apply.Args = append(apply.Args, i)
	}
	run := p.kernel(storing([]int{in.Results[0].Len()}, append(nodes, apply)...), false)
	if !hasOverflow || arithmetic.Overflow == ir.Wrap {
		return run
	}
	return func(args, results [][]byte) {
		run(args, results)
		checkOverflow(in, args, results[0])
	}
}

// viewOf returns where each element of a view op's result lies in its operand.
func viewOf(in *ir.Instr) kernel.View {
	shape := in.Args[0].Shape
	strides := kernel.RowMajor(shape)
	view := kernel.View{Strides: make([]int, in.Results[0].Rank())}
	switch a := in.Attrs.(type) {
	case *ir.Shaped:
		return dense(a.Shape)
	case *ir.Transpose:
		view.Strides = ir.Pick(strides, a.Perm)
	case *ir.Broadcast:
		for i, axis := range a.Axes {
			view.Strides[axis] = strides[i] * min(shape[i]-1, 1)
		}
	case *ir.OnAxes:
		view.Strides = strides
		for _, axis := range a.Axes {
			view.Offset += (shape[axis] - 1) * strides[axis]
			view.Strides[axis] *= -1
		}
	case *ir.Slice:
		for axis, stride := range strides {
			view.Offset += a.Start[axis] * stride
			view.Strides[axis] = min(a.Stride[axis], shape[axis]) * stride
		}
	}
	return view
}

func (p *Interpreter) concat(in *ir.Instr) func(args, results [][]byte) {
	axis, to := in.Attrs.(*ir.OnAxis).Axis, dense(in.Results[0].Shape)
	var parts []func(in, out [][]byte)
	for _, part := range in.Args {
		parts = append(parts, p.copying(part.Type, dense(part.Shape), to))
		to.Offset += part.Shape[axis] * to.Strides[axis]
	}
	return func(args, results [][]byte) {
		for i, part := range parts {
			part(args[i:], results)
		}
	}
}

// dynamicBlock reads or writes a block at starts that are operands.
func (p *Interpreter) dynamicBlock(in *ir.Instr) func(args, results [][]byte) {
	whole, block := in.Args[0], in.Results[0]
	if in.Op == ir.OpDynamicUpdateSlice {
		block = in.Args[1]
	}
	strides, firstStart := kernel.RowMajor(whole.Shape), len(in.Args)-whole.Rank()
	offset := func(args [][]byte) (bytes int) {
		for axis, stride := range strides {
			start := clamped(in.Args[firstStart+axis].DType, args[firstStart+axis], whole.Shape[axis]-block.Shape[axis])
			bytes += start * stride * whole.DType.Size()
		}
		return bytes
	}
	if in.Op == ir.OpDynamicSlice {
		read := p.copying(block.Type, kernel.View{Strides: strides}, dense(block.Shape))
		return func(args, results [][]byte) { read([][]byte{args[0][offset(args):]}, results) }
	}
	write := p.copying(block.Type, dense(block.Shape), kernel.View{Strides: strides})
	return func(args, results [][]byte) {
		if copy(results[0], args[0]); block.Len() > 0 {
			write(args[1:], [][]byte{results[0][offset(args):]})
		}
	}
}

func clamped(dtype tensor.DType, data []byte, limit int) int {
	n := scalar.Int(dtype, scalar.Get(dtype, data, 0))
	if n < 0 && dtype.IsUnsigned() {
		return limit
	}
	return int(min(max(n, 0), int64(limit)))
}

// reduction returns the program for a reduce with a plain combiner, whose rows are the reduced axes.
func reduction(in *ir.Instr, op ir.Op) *kernel.Program {
	x, result := in.Args[0], in.Results[0]
	axes := slices.Sorted(slices.Values(in.Attrs.(*ir.OnAxes).Axes))
	order := slices.Concat(ir.Axes(x.Rank(), axes), axes)
	combine := kernel.Node{Kind: kernel.Reduce, DType: x.DType, Op: op, Args: []int{0, 1}}
	if len(axes) == 0 {
		combine.Kind = kernel.Apply
	}
	program := storing(ir.Pick(x.Shape, order),
		kernel.Node{Kind: kernel.Load, DType: x.DType, View: kernel.View{Strides: ir.Pick(kernel.RowMajor(x.Shape), order)}},
		kernel.Node{Kind: kernel.Load, DType: x.DType, View: kernel.View{Buffer: 1, Strides: make([]int, x.Rank())}},
		combine)
	program.RowAxes = len(axes)
	program.Outputs[0].View.Strides = append(kernel.RowMajor(result.Shape), make([]int, len(axes))...)
	return program
}
