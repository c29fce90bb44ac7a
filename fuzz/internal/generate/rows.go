package generate

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/tensor"
)

// Rows returns a module whose function main takes a batch of any size, and never mixes its rows. Each result has
// the batch as its first axis. A second axis may be a length of any size. The samples differ in both.
func Rows(r *rand.Rand, options Options) *ir.Module {
	b := &batched{generator: newGenerator(r, options)}
	b.closed = true
	t := b.chooseInput()
	x := &ir.Value{Type: t}
	b.main.Body.Params = []*ir.Value{x}
	b.Fill(b.main.Body, func([]*ir.Value) []*ir.Value { return b.layers(x) })
	b.main.Results = ir.Types(b.main.Body.Results)
	for i := range 3 {
		shape := slices.Clone(t.Shape)
		shape[0] = b.mostRows
		if i > 0 {
			shape[0] = min(choose(b, 1, 2, 3, 4, 5, 8, 17), b.mostRows)
		}
		if t.Rank() > 1 && shape[1] == ir.Dynamic {
			shape[1] = b.between(1, b.longest)
		}
		b.Module.Samples = append(b.Module.Samples, ir.Sample{Func: "main", Inputs: []*tensor.Tensor{b.rowData(ir.TensorOf(t.DType, shape...))}})
	}
	r.Shuffle(3, func(i, k int) { b.Module.Samples[i], b.Module.Samples[k] = b.Module.Samples[k], b.Module.Samples[i] })
	return b.Module
}

// batched builds such a program.
type batched struct {
	*generator
	// mostRows and longest bound the dynamic sizes.
	mostRows, longest int
}

// rowElements bounds the elements of a whole batch.
const rowElements = 40_000

func (b *batched) chooseInput() ir.Type {
	var row []int
	switch b.IntN(8) {
	case 0:
		row = []int{b.between(1, 4)} // one such row is work for the scalar machine
	case 1:
		row = []int{choose(b, 1024, 2500, 4096, 9000)} // deep sums may be split
	case 2, 3:
		b.longest = choose(b, 4, 20, 70)
		row = []int{ir.Dynamic, choose(b, 3, 8, 16, 32, 48)}
	case 4, 5:
		side := choose(b, 2, 4, 7, 8, 12)
		row = []int{side, side, choose(b, 3, 16, 16, 32)}
	default:
		row = []int{choose(b, 7, 16, 33, 64, 100, 256, 384)}
	}
	t := ir.TensorOf(choose(b, tensor.F32, tensor.F32, tensor.F32, tensor.F32, tensor.F64, tensor.BF16), slices.Concat([]int{ir.Dynamic}, row)...)
	b.mostRows = 1
	b.mostRows = max(min(choose(b, 7, 16, 33, 70, 300), rowElements/b.elements(t)), 2)
	return t
}

// elements returns the most that a value holds in any sample.
func (b *batched) elements(t ir.Type) int {
	n := b.mostRows
	for _, size := range t.Shape[1:] {
		if size == ir.Dynamic {
			size = b.longest
		}
		n *= size
	}
	return n
}

// rowData is mostly ordinary numbers, since sums of whole ones are the same in any order.
func (b *batched) rowData(t ir.Type) *tensor.Tensor {
	data := b.normal(t, 1)
	if b.Hard {
		choose(b, b.addOutliers, b.addNonFinite)(data)
	}
	return data
}

// layers returns the output of each of a chain of layers. Now and then only the last is kept, so that they may fuse.
func (b *batched) layers(x *ir.Value) (results []*ir.Value) {
	layers := []func(*ir.Value) *ir.Value{
		b.dense, b.dense, b.dense, b.quantized, b.convolution, b.convolution, b.selfAttention, b.selfAttention,
		b.activation, b.activation, b.multiplyAdd, b.normalize, b.sumAxes, b.runningSum, b.recurrent, b.embed,
	}
	for count := b.between(1, 5); count > 0; {
		y := choose(b, layers...)(x)
		if y == nil {
			continue
		}
		if x, count = y, count-1; count == 0 || b.oneIn(4) {
			results = append(results, x)
		}
	}
	return results
}

// width returns the size of the last axis, or 0 if that is the batch or the length.
func width(x *ir.Value) int { return max(x.Shape[x.Rank()-1], 0) }

// outputs returns a width for a product of x that keeps its result and its work small.
func (b *batched) outputs(x *ir.Value) int {
	most := min(rowElements/(b.elements(x.Type)/width(x)), maxProducts/4/b.elements(x.Type), rowElements/width(x))
	return max(min(choose(b, 1, 2, 3, 4, 10, 16, 32, 33, 64, 130), most), 1)
}

func (b *batched) parameters(dtype tensor.DType, depth int, shape ...int) *ir.Value {
	return b.constant(b.normal(ir.TensorOf(dtype, shape...), 1/math.Sqrt(float64(depth))))
}

// affine applies what a bias and a batch norm leave.
func (b *batched) affine(x *ir.Value) *ir.Value {
	for range b.IntN(3) {
		x = b.Op(choose(b, ir.OpAdd, ir.OpMul), x, b.perChannel(x, func(t ir.Type) *tensor.Tensor { return b.normal(t, 1) }))
	}
	return x
}

func (b *batched) project(x *ir.Value, outputs int) *ir.Value {
	a, shape := ir.Dot{LhsContract: []int{x.Rank() - 1}, RhsContract: []int{b.IntN(2)}}, []int{outputs, outputs}
	shape[a.RhsContract[0]] = width(x)
	return b.Dot(x, b.parameters(x.DType, width(x), shape...), a)
}

func (b *batched) dense(x *ir.Value) *ir.Value {
	if width(x) == 0 {
		return nil
	}
	return b.affine(b.project(x, b.outputs(x)))
}

func (b *batched) quantized(x *ir.Value) *ir.Value {
	if width(x) == 0 || x.DType != tensor.F32 {
		return nil
	}
	return b.affine(b.quantizedProduct(x, b.outputs(x)))
}

func (b *batched) convolution(x *ir.Value) *ir.Value {
	if x.Rank() < 3 || width(x) == 0 || width(x) > 64 {
		return nil
	}
	spatial, channels, groups := x.Rank()-2, width(x), choose(b, 1, 1, 1, width(x))
	shape := append(slices.Repeat([]int{3}, spatial), channels/groups, channels)
	m := ir.Motion{Strides: b.sizes(spatial, choose(b, 1, 1, 1, 2)), Low: b.sizes(spatial, 1), High: b.sizes(spatial, 1)}
	return b.affine(b.Conv(x, b.parameters(x.DType, ir.Product(shape)/channels, shape...), m, groups, x.DType))
}

func (b *batched) selfAttention(x *ir.Value) *ir.Value {
	if x.Rank() != 3 || width(x) == 0 {
		return nil
	}
	scores := b.matmul(b.project(x, width(x)), b.Transpose(x, 0, 2, 1))
	return b.matmul(b.softmax(b.Op(ir.OpMul, scores, b.Float(x.DType, 0.25))), x)
}

func (b *batched) activation(x *ir.Value) *ir.Value { return b.formula(x) }

// multiplyAdd has products that may join their sums, which every route must then do alike.
func (b *batched) multiplyAdd(x *ir.Value) *ir.Value {
	square, other := b.Op(ir.OpMul, x, x), b.Op(ir.OpMul, b.Op(ir.OpSin, x), b.Float(x.DType, 0.7))
	return b.Op(choose(b, ir.OpAdd, ir.OpSub), square, other)
}

func (b *batched) normalize(x *ir.Value) *ir.Value {
	switch {
	case x.Rank() == 1:
		return nil
	case b.oneIn(2):
		return b.softmax(x)
	}
	_, squares := b.spread(ir.OpAdd, 0, b.Op(ir.OpMul, x, x), b.between(1, x.Rank()-1))
	return b.Op(ir.OpMul, x, b.Op(ir.OpRsqrt, b.successor(squares)))
}

func (b *batched) sumAxes(x *ir.Value) *ir.Value {
	if x.Rank() == 1 {
		return nil
	}
	first := b.between(1, x.Rank()-1)
	return b.Reduce(ir.OpAdd, x, b.Float(x.DType, 0), ir.Axes(b.between(first+1, x.Rank()))[first:]...)
}

func (b *batched) runningSum(x *ir.Value) *ir.Value {
	if width(x) == 0 {
		return nil
	}
	window, padding := b.sizes(x.Rank(), 1), b.sizes(x.Rank(), 0)
	window[x.Rank()-1] = ir.Static(width(x))
	padding[x.Rank()-1] = ir.Static(width(x) - 1)
	return b.ReduceWindow([]*ir.Value{x}, []*ir.Value{b.Float(x.DType, 0)}, window, ir.Motion{Low: padding}, b.Combiner(ir.OpAdd, x.DType))[0]
}

func (b *batched) recurrent(x *ir.Value) *ir.Value {
	if b.elements(x.Type) > 3000 || width(x) > 64 {
		return nil
	}
	return b.counted(choose(b, 2, 11), []*ir.Value{x}, func(p []*ir.Value) []*ir.Value {
		state := b.multiplyAdd(p[1])
		if width(x) > 0 && b.oneIn(2) {
			state = b.project(state, width(x))
		}
		return []*ir.Value{b.Op(ir.OpTanh, b.Op(ir.OpAdd, state, x))}
	})[1]
}

// embed looks up a row of a table for each element.
func (b *batched) embed(x *ir.Value) *ir.Value {
	depth := choose(b, 3, 8, 16)
	if x.Rank() > 2 || depth*b.elements(x.Type) > rowElements {
		return nil
	}
	tokens := b.Convert(b.Op(ir.OpMul, b.Op(ir.OpAbs, x), b.Float(x.DType, 7)), tensor.I32)
	return b.take(b.parameters(x.DType, 1, 20, depth), tokens)
}
