package tile

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/tensor"
)

// A sketch is a program being written, with its inputs and the sizes of its outputs.
type sketch struct {
	kernel.Program
	in  [][]byte
	out []int
}

func newSketch(rowAxes int, shape ...int) *sketch {
	return &sketch{Program: kernel.Program{Shape: shape, RowAxes: rowAxes}}
}

func (s *sketch) add(n kernel.Node) int {
	s.Nodes = append(s.Nodes, n)
	return len(s.Nodes) - 1
}

// span returns the elements that a buffer needs, and the offset of a view that stays inside it.
func (s *sketch) span(strides []int) (elements, offset int) {
	elements = 1
	for axis, size := range s.Shape {
		reach := max(size-1, 0) * strides[axis]
		elements, offset = elements+abs(reach), offset+max(-reach, 0)
	}
	return elements, offset
}

// load adds an input of small integers. Without strides it is dense.
func (s *sketch) load(dtype tensor.DType, strides ...int) int {
	if strides == nil {
		strides = kernel.RowMajor(s.Shape)
	}
	elements, offset := s.span(strides)
	data, random := raw.Alloc(elements*dtype.Size()), rand.New(rand.NewPCG(7, uint64(len(s.in))))
	for i := range elements {
		scalar.Put(dtype, data, i, scalar.FromInt(dtype, random.Int64N(8)-2))
	}
	s.in = append(s.in, data)
	return s.add(kernel.Node{Kind: kernel.Load, DType: dtype, View: kernel.View{Buffer: len(s.in) - 1, Offset: offset, Strides: strides}})
}

func (s *sketch) literal(dtype tensor.DType, x float64) int {
	return s.add(kernel.Node{Kind: kernel.Literal, DType: dtype, Bits: scalar.FromFloat(dtype, x)})
}

func (s *sketch) apply(op ir.Op, args ...int) int {
	return s.add(kernel.Node{Kind: kernel.Apply, Op: op, DType: s.Nodes[args[len(args)-1]].DType, Args: args})
}

// with applies an op to a node and a literal.
func (s *sketch) with(op ir.Op, x int, y float64) int {
	return s.apply(op, x, s.literal(s.Nodes[x].DType, y))
}

func (s *sketch) less(x, y int) int {
	return s.add(kernel.Node{Kind: kernel.Apply, Op: ir.OpCompare, Attrs: &ir.Compare{Direction: ir.LT}, DType: tensor.Bool, Args: []int{x, y}})
}

func (s *sketch) convert(x int, to tensor.DType) int {
	return s.add(kernel.Node{Kind: kernel.Apply, Op: ir.OpConvert, Attrs: &ir.Cast{To: to}, DType: to, Args: []int{x}})
}

func (s *sketch) reduce(op ir.Op, x int, initial float64) int {
	dtype := s.Nodes[x].DType
	return s.add(kernel.Node{Kind: kernel.Reduce, Op: op, DType: dtype, Args: []int{x, s.literal(dtype, initial)}})
}

// store adds an output. Without strides it is dense.
func (s *sketch) store(x int, strides ...int) *sketch {
	if strides == nil {
		strides = kernel.RowMajor(s.Shape)
	}
	elements, offset := s.span(strides)
	s.Outputs = append(s.Outputs, kernel.Output{Node: x, View: kernel.View{Buffer: len(s.out), Offset: offset, Strides: strides}})
	s.out = append(s.out, elements*s.Nodes[x].DType.Size())
	return s
}

func (s *sketch) storePerRow(x int) *sketch {
	return s.store(x, append(kernel.RowMajor(s.Shape[:len(s.Shape)-s.RowAxes]), make([]int, s.RowAxes)...)...)
}

func (s *sketch) bind(env *kernel.Env) kernel.Kernel { return Bind(env, &s.Program) }

// offsets lists the element that a view gives at each index.
func offsets(shape []int, v kernel.View) []int {
	list := []int{v.Offset}
	for axis, size := range shape {
		next := make([]int, 0, len(list)*size)
		for _, offset := range list {
			for i := range size {
				next = append(next, offset+i*v.Strides[axis])
			}
		}
		list = next
	}
	return list
}

// naive computes every node at every index, one op at a time. Reductions go from left to right.
func (s *sketch) naive(accumulated []byte) [][]byte {
	total, length := ir.Product(s.Shape), ir.Product(s.Shape[len(s.Shape)-s.RowAxes:])
	values := make([][]byte, len(s.Nodes))
	for id, n := range s.Nodes {
		out, size := raw.Alloc(total*n.DType.Size()), n.DType.Size()
		args := append(ir.Pick(values, n.Args), nil, nil, nil)
		switch values[id] = out; n.Kind {
		case kernel.Accumulated:
			values[id] = accumulated
		case kernel.Load:
			for i, offset := range offsets(s.Shape, n.View) {
				copy(out[i*size:][:size], s.in[n.View.Buffer][offset*size:])
			}
		case kernel.Literal:
			for i := range total {
				scalar.Put(n.DType, out, i, n.Bits)
			}
		case kernel.Index:
			for i, offset := range offsets(s.Shape, n.View) {
				scalar.Put(n.DType, out, i, scalar.FromInt(n.DType, int64(offset)))
			}
		case kernel.Apply:
			loop := Loop(kernel.BestISA(), n.Op, n.Attrs, s.Nodes[n.Args[len(n.Args)-1]].DType)
			loop(raw.Pointer(out), raw.Pointer(args[0]), raw.Pointer(args[1]), raw.Pointer(args[2]), total)
		case kernel.Reduce:
			for first := 0; first < total; first += length {
				result := scalar.Get(n.DType, args[1], first)
				for i := range length {
					result = combine(n.Op, n.DType, result, scalar.Get(n.DType, args[0], first+i))
				}
				for i := range length {
					scalar.Put(n.DType, out, first+i, result)
				}
			}
		}
	}
	return values
}

func combine(op ir.Op, dtype tensor.DType, x, y uint64) uint64 {
	if dtype.IsFloat() {
		a, b := scalar.Float(dtype, x), scalar.Float(dtype, y)
		return scalar.FromFloat(dtype, [...]float64{ir.OpAdd: a + b, ir.OpMax: max(a, b), ir.OpMin: min(a, b)}[op])
	}
	a, b := scalar.Int(dtype, x), scalar.Int(dtype, y)
	return scalar.FromInt(dtype, [...]int64{
		ir.OpAdd: a + b, ir.OpMul: a * b, ir.OpMax: max(a, b), ir.OpMin: min(a, b), ir.OpAnd: a & b, ir.OpOr: a | b, ir.OpXor: a ^ b,
	}[op])
}

func (s *sketch) requireOutputs(t require.TestingT, got, values [][]byte) {
	for k, out := range s.Outputs {
		dtype := s.Nodes[out.Node].DType
		for i, offset := range offsets(s.Shape, out.View) {
			if got, want := scalar.Get(dtype, got[k], offset), scalar.Get(dtype, values[out.Node], i); got != want {
				require.Failf(t, "wrong value", "output %d, element %d: got %#x, want %#x\n%+v", k, i, got, want, s.Program)
			}
		}
	}
}

func (s *sketch) check(t *testing.T) {
	t.Helper()
	s.requireOutputs(t, kerneltest.Run(t, s.bind, s.in, s.out...), s.naive(nil))
}

func drawShape(t *rapid.T, limit int) []int {
	sizes := rapid.SampledFrom([]int{3, 1, 2, 5, 8, 17, 49, 64, 100, 300, 1031, 5000, 70001})
	var shape []int
	for _, size := range rapid.SliceOfN(sizes, 1, 4).Draw(t, "shape") {
		if size <= limit {
			shape, limit = append(shape, size), limit/size
		}
	}
	return shape
}

// drawStrides draws a view that ignores the axes from kept on, and takes steps along the others.
func drawStrides(t *rapid.T, shape []int, kept int, steps ...int) []int {
	order, strides, span := ir.Axes(kept), make([]int, len(shape)), 1
	if rapid.IntRange(0, 2).Draw(t, "permuted") == 2 {
		order = rapid.Permutation(order).Draw(t, "order")
	}
	for _, axis := range slices.Backward(order) {
		step := rapid.SampledFrom(steps).Draw(t, "step")
		strides[axis] = step * span
		span *= max(abs(step)*shape[axis], 1)
	}
	return strides
}

// grow adds random integer nodes, whose arithmetic is the same in any order. It returns those that are the same along a row.
func (s *sketch) grow(t *rapid.T, dtype tensor.DType, nodes []int) (all, perRow []int) {
	rank := len(s.Shape)
	ops := rapid.SampledFrom([]ir.Op{ir.OpAdd, ir.OpMul, ir.OpMax, ir.OpMin, ir.OpXor, ir.OpOr, ir.OpAnd})
	some := func(list []int) int { return list[len(list)-1-rapid.IntRange(0, len(list)-1).Draw(t, "node")] }
	view := func(kept int) []int { return drawStrides(t, s.Shape, kept, 1, 1, 1, 1, 0, 0, 2, -1) }
	perRow = []int{s.literal(dtype, 3), s.load(dtype, view(rank-s.RowAxes)...)}
	nodes = slices.Concat(perRow, []int{s.load(dtype, view(rank)...)}, nodes)
	for range rapid.IntRange(1, 8).Draw(t, "nodes") {
		x, y := some(nodes), some(nodes)
		var n int
		switch kind := rapid.IntRange(0, 7).Draw(t, "kind"); {
		case kind <= 1 && s.RowAxes > 0:
			n = s.add(kernel.Node{Kind: kernel.Reduce, Op: ops.Draw(t, "op"), DType: dtype, Args: []int{x, some(perRow)}})
			perRow = append(perRow, n)
		case kind == 2:
			n = s.apply(ir.OpSub, x, s.load(dtype, view(rank)...))
		case kind == 3:
			n = s.apply(ir.OpSelect, s.less(x, y), some(nodes), some(nodes))
		case kind == 4:
			n = s.apply(ir.OpAdd, x, s.add(kernel.Node{Kind: kernel.Index, DType: dtype, View: kernel.View{Offset: 5, Strides: view(rank)}}))
		default:
			if n = s.apply(ops.Draw(t, "op"), x, y); slices.Contains(perRow, x) && slices.Contains(perRow, y) {
				perRow = append(perRow, n)
			}
		}
		nodes = append(nodes, n)
	}
	return nodes, perRow
}

var integerTypes = rapid.SampledFrom([]tensor.DType{tensor.I32, tensor.I64, tensor.U32, tensor.I8, tensor.U16, tensor.I4})

func TestRandomProgramsMatchANaiveEvaluator(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		shape := drawShape(r, 150_000)
		s := newSketch(rapid.IntRange(0, len(shape)).Draw(r, "row axes"), shape...)
		nodes, perRow := s.grow(r, integerTypes.Draw(r, "type"), nil)
		for i := range rapid.IntRange(1, 3).Draw(r, "outputs") {
			from, kept := nodes, len(shape)
			if rapid.Bool().Draw(r, "per row") {
				from, kept = perRow, kept-s.RowAxes
			}
			s.store(from[max(len(from)-1-i/2, 0)], drawStrides(r, shape, kept, 1, 1, 1, 1, 2, -1)...)
		}
		s.requireOutputs(r, kerneltest.Run(t, s.bind, s.in, s.out...), s.naive(nil))
	})
}

func TestRandomEpiloguesMatchANaiveEvaluator(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s, dtype := newSketch(0, drawShape(r, 20_000)...), integerTypes.Draw(r, "type")
		nodes, _ := s.grow(r, dtype, []int{s.add(kernel.Node{Kind: kernel.Accumulated, DType: dtype})})
		result := rapid.SampledFrom([]int{nodes[len(nodes)-1], s.apply(ir.OpAdd, 0, nodes[len(nodes)-1]), 0}).Draw(r, "result")
		s.store(result, drawStrides(r, s.Shape, len(s.Shape), 1, 1, 1, 2)...)

		axes, split := ir.Axes(len(s.Shape)), rapid.IntRange(0, len(s.Shape)).Draw(r, "split")
		rows, cols := ir.Product(s.Shape[:split]), ir.Product(s.Shape[split:])
		height, width := rapid.SampledFrom([]int{100, 1, 6}).Draw(r, "height"), rapid.SampledFrom([]int{64, 7, 4096}).Draw(r, "width")
		acc, accumulated := make([]int64, rows*(cols+3)), raw.Alloc(rows*cols*dtype.Size())
		for i := range rows * cols {
			acc[i/cols*(cols+3)+i%cols] = int64(i * 7)
			scalar.Put(dtype, accumulated, i, scalar.FromInt(dtype, int64(i*7)))
		}
		got := kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel {
			e := NewDraft(env, &s.Program, tensor.I64).Compile(Blocks{axes[:split], axes[split:], width, cols + 3})
			return kernel.Kernel{Run: func(t *kernel.Thread) {
				for row := 0; row < rows; row += height {
					for col := 0; col < cols; col += width {
						e.Finish(t, raw.Pointer(acc[row*(cols+3)+col:]), row, min(height, rows-row), col, min(width, cols-col))
					}
				}
			}}
		}, s.in, s.out...)
		s.requireOutputs(r, got, s.naive(accumulated))
	})
}
