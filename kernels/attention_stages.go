package kernels

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/kernels/internal/tile"
)

// attentionStages are the kernels for one shape of block. Their inputs are the op's operands
// and its result, each from where the block starts, and then the block's scores and weights.
type attentionStages struct {
	score, weigh, mix kernel.Kernel
	scores, weights   ir.Type
	// before counts, for each operand, the elements that negative strides reach before the block's first.
	before []int
}

// memory returns the bytes of a block's scores and weights, and of what its stages share.
func (s *attentionStages) memory() int {
	return raw.RoundUp(s.scores.ByteLen()) + raw.RoundUp(s.weights.ByteLen()) + max(s.score.Shared, s.weigh.Shared, s.mix.Shared)
}

// A blockPart is a tensor that a stage reads or writes.
type blockPart struct {
	ir.Type
	view kernel.View
}

func (a *attention) bindStages(size, length int) *attentionStages {
	in, region := a.instr, a.instr.Regions[0]
	query, values, result := in.Args[queryOperand], in.Args[valuesOperand], in.Results[0]
	features, outputs := query.Shape[query.Rank()-1], result.Shape[result.Rank()-1]
	// The block keeps every axis, so that its sums have the order of the whole's, however that is split.
	block := slices.Concat(slices.Repeat([]int{1}, a.splitAxis), []int{size}, a.leading[a.splitAxis+1:])
	batch := a.sharedFrom
	s := &attentionStages{before: make([]int, len(a.operands))}

	// part describes an operand within the block. Keys and values lack the axes that share them.
	part := func(operand int, v *ir.Value, axes int, inner ...int) blockPart {
		strides := a.operands[operand].Strides
		strides = slices.Concat(strides[:axes], strides[len(a.leading):])
		shape := slices.Concat(block[:axes], inner)
		for axis, size := range shape {
			s.before[operand] -= min(max(size-1, 0)*strides[axis], 0)
		}
		return blockPart{ir.TensorOf(v.DType, shape...), kernel.View{Buffer: operand, Offset: s.before[operand], Strides: strides}}
	}
	temporary := func(buffer int, v *ir.Value) blockPart {
		shape := append(slices.Clone(block), length)
		return blockPart{ir.TensorOf(v.DType, shape...), kernel.View{Buffer: buffer, Strides: kernel.RowMajor(shape)}}
	}
	scores := temporary(len(a.operands), region.Params[0])
	weights := temporary(len(a.operands)+1, region.Results[0])
	s.scores, s.weights = scores.Type, weights.Type

	s.score = a.bindProduct(
		part(queryOperand, query, len(block), features), part(keysOperand, in.Args[keysOperand], batch, length, features),
		batch+1, scores, append(slices.Clone(a.static), ir.Dynamic))
	s.mix = a.bindProduct(
		weights, part(valuesOperand, values, batch, length, outputs),
		batch, part(len(a.operands)-1, result, len(block), outputs), append(slices.Clone(a.static), outputs))
	rows := []blockPart{scores}
	for i, other := range in.Args[firstOtherOperand:] {
		rows = append(rows, part(firstOtherOperand+i, other, len(block), length))
	}
	s.weigh = tile.Bind(a.env, rowProgram(region, rows, weights))
	return s
}

// bindProduct binds the dot of the last axis of rows with one of matrices.
func (a *attention) bindProduct(rows, matrices blockPart, depth int, result blockPart, static []int) kernel.Kernel {
	batch := ir.Axes(matrices.Rank() - 2)
	dot := &ir.Instr{
		Op:    ir.OpDot,
		Attrs: &ir.Dot{LhsBatch: batch, RhsBatch: batch, LhsContract: []int{rows.Rank() - 1}, RhsContract: []int{depth}, Result: result.DType},
		Args:  []*ir.Value{{Type: rows.Type}, {Type: matrices.Type}},
	}
	dot.SetResults([]ir.Type{result.Type})
	result.view.Buffer = 0
	store := &kernel.Program{
		Shape:   result.Shape,
		Nodes:   []kernel.Node{{Kind: kernel.Accumulated, DType: result.DType}},
		Outputs: []kernel.Output{{View: result.view}},
	}
	matrices.view.Constant = a.packs // for as long as a task lasts
	return gemm.Bind(a.env, &kernel.Product{Instr: dot, Lhs: rows.view, Rhs: matrices.view, Epilogue: store, StaticShape: static})
}

// rowProgram returns the program that applies a region for one row to a block of them.
func rowProgram(r *ir.Region, params []blockPart, result blockPart) *kernel.Program {
	p := &kernel.Program{Shape: result.Shape, RowAxes: 1}
	numbers := map[*ir.Value]int{}
	add := func(v *ir.Value, n kernel.Node) {
		n.DType = v.DType
		numbers[v] = len(p.Nodes)
		p.Nodes = append(p.Nodes, n)
	}
	for i, param := range r.Params {
		add(param, kernel.Node{Kind: kernel.Load, View: params[i].view})
	}
	for _, in := range r.Body {
		n := kernel.Node{Kind: kernel.Apply, Op: in.Op, Attrs: in.Attrs}
		if in.Op == ir.OpReduce {
			combiner, _ := in.Regions[0].PlainCombiner()
			n = kernel.Node{Kind: kernel.Reduce, Op: combiner}
		}
		for _, arg := range in.Args {
			n.Args = append(n.Args, numbers[arg])
		}
		add(in.Results[0], n)
	}
	result.view.Buffer = 0
	p.Outputs = []kernel.Output{{Node: numbers[r.Results[0]], View: result.view}}
	return p
}

// packedOperands holds the keys and the values as a task last packed them.
type packedOperands [2]packedOperand

type packedOperand struct {
	room   []byte
	layout string
	source unsafe.Pointer
}

func (p *packedOperands) reserve(t *kernel.Thread, bytes int) {
	for i := range p {
		p[i].room = t.Scratch(bytes)
	}
}

// get returns the form of an operand, which it packs unless that is what it holds.
func (p *packedOperand) get(t *kernel.Thread, form kernel.Form, src []byte) []byte {
	if form.Size > len(p.room) { // the block spans several heads
		dst := t.Scratch(form.Size)
		form.Pack(t, dst, src)
		return dst
	}
	if p.layout != form.Layout || p.source != raw.Pointer(src) {
		p.layout, p.source = form.Layout, raw.Pointer(src)
		form.Pack(t, p.room[:form.Size], src)
	}
	return p.room[:form.Size]
}
