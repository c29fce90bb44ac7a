package gemm

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// quantized builds the epilogue of a quantized layer, over sums in buffer 0.
type quantized struct {
	kernel.Program
	in [][]byte
}

func (q *quantized) add(node kernel.Node) int {
	q.Nodes = append(q.Nodes, node)
	return len(q.Nodes) - 1
}

func (q *quantized) apply(op ir.Op, args ...int) int {
	return q.add(kernel.Node{Kind: kernel.Apply, DType: q.Nodes[args[len(args)-1]].DType, Op: op, Args: args})
}

func (q *quantized) convert(x int, to tensor.DType) int {
	return q.add(kernel.Node{Kind: kernel.Apply, DType: to, Op: ir.OpConvert, Attrs: &ir.Cast{To: to}, Args: []int{x}})
}

func (q *quantized) with(op ir.Op, x int, literal int64) int {
	dtype := q.Nodes[x].DType
	return q.apply(op, x, q.add(kernel.Node{Kind: kernel.Literal, DType: dtype, Bits: scalar.FromInt(dtype, literal)}))
}

func (q *quantized) perColumn(dtype tensor.DType, value func(col int) int64) int {
	data := raw.Alloc(q.Shape[1] * dtype.Size())
	for col := range q.Shape[1] {
		scalar.Put(dtype, data, col, scalar.FromInt(dtype, value(col)))
	}
	q.in = append(q.in, data)
	return q.add(kernel.Node{Kind: kernel.Load, DType: dtype, View: kernel.View{Buffer: len(q.in) - 1, Strides: []int{0, 1}, Constant: true}})
}

type rescaling struct {
	leastShift, clamp int64
	doubleRound       bool
	// after is "", "negate" for a further step, or "sums" for one that reads the sums again.
	after string
}

func newQuantized(r *rand.Rand, rows, cols int, how rescaling) *quantized {
	sums := make([]int32, rows*cols)
	for i := range sums {
		sums[i] = int32(r.Uint32()) >> (16 + r.IntN(16)*min(i%9, 1) - 16*max(1-i%31, 0))
	}
	q := &quantized{in: [][]byte{raw.Bytes(sums)}}
	q.Shape = []int{rows, cols}
	shift := func(col int) int64 { return how.leastShift + int64(col%9) }
	rounding := func(nudge int64) int {
		return q.perColumn(tensor.I64, func(col int) int64 { return 1<<(shift(col)-1) + nudge })
	}
	sum := q.add(kernel.Node{Kind: kernel.Accumulated, DType: tensor.I32})
	v := q.apply(ir.OpAdd, sum, q.perColumn(tensor.I32, func(int) int64 { return r.Int64N(200) - 100 }))
	product := q.apply(ir.OpMul, q.convert(v, tensor.I64), q.perColumn(tensor.I64, func(col int) int64 { return r.Int64N(1<<31) * int64(min(col%7, 1)) }))
	round := rounding(0)
	if how.doubleRound {
		negative := q.with(ir.OpCompare, v, 0)
		q.Nodes[negative].DType, q.Nodes[negative].Attrs = tensor.Bool, &ir.Compare{Direction: ir.LT}
		round = q.apply(ir.OpSelect, negative, rounding(-1<<30), rounding(1<<30))
	}
	v = q.convert(q.apply(ir.OpShiftRightArithmetic, q.apply(ir.OpAdd, product, round), q.perColumn(tensor.I64, shift)), tensor.I32)
	v = q.convert(q.with(ir.OpMin, q.with(ir.OpMax, q.with(ir.OpAdd, v, -5), -how.clamp), how.clamp), tensor.I8)
	v = q.with(ir.OpMin, q.with(ir.OpMax, v, -90), 100)
	switch how.after {
	case "negate":
		v = q.apply(ir.OpNeg, v)
	case "sums":
		v = q.apply(ir.OpAdd, v, q.convert(sum, tensor.I8))
	}
	q.Outputs = []kernel.Output{{Node: v, View: kernel.View{Strides: []int{cols, 1}}}}
	return q
}

func TestRescalerAgreesWithTheStepsItReplaces(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for how, matches := range map[rescaling]bool{
		{32, 127, false, ""}:      true,
		{32, 127, true, ""}:       true,
		{35, 300, true, ""}:       true,
		{33, 127, true, "negate"}: true,
		{33, 127, true, "sums"}:   false,
		{29, 127, true, ""}:       true,
	} {
		for _, cols := range []int{3, 16, 45} {
			t.Run(fmt.Sprint(how, cols), func(t *testing.T) {
				const rows = 300
				q := newQuantized(r, rows, cols, how)
				got := kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel {
					f := NewFinisher(env, &q.Program, tensor.I32, Layout{Rows: []int{0}, Cols: []int{1}}, false)
					f.Bind(cols)
					require.Equal(t, matches, f.rescaler != nil)
					return kernel.Kernel{Forms: f.Forms(), Run: func(t *kernel.Thread) { f.Finish(t, raw.Pointer(t.In[0]), 0, 0, rows, 0, cols) }}
				}, q.in, rows*cols)

				q.Nodes[0] = kernel.Node{Kind: kernel.Load, DType: tensor.I32, View: kernel.View{Strides: []int{cols, 1}}}
				require.Equal(t, kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel { return tile.Bind(env, &q.Program) }, q.in, rows*cols), got)
			})
		}
	}
}
