package vm_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/vm/settings"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// spelling builds a program with quantized weights.
type spelling struct {
	*ir.Builder
	random *rand.Rand
}

// noise covers the range of a small integer type, and goes a little past 0 and 40 in others.
func (s spelling) noise(dtype tensor.DType, shape ...int) *tensor.Tensor {
	t := tensor.New(dtype, shape...)
	for i := range t.Len() {
		bits := scalar.FromInt(dtype, s.random.Int64N(256))
		if dtype.IsFloat() {
			bits = scalar.FromFloat(dtype, s.random.NormFloat64())
		} else if dtype.Bits() > 8 {
			bits = scalar.FromInt(dtype, s.random.Int64N(46)-3)
		}
		scalar.Put(dtype, t.Bytes(), i, bits)
	}
	return t
}

func (s spelling) table(dtype tensor.DType, shape ...int) *ir.Value {
	return s.Constant(ir.TensorOf(dtype, shape...), s.noise(dtype, shape...).Bytes())
}

func (s spelling) f32(x *ir.Value) *ir.Value { return s.Convert(x, tensor.F32) }

// with applies an op to w and to a table that varies along some of its axes.
func (s spelling) with(op ir.Op, w *ir.Value, dtype tensor.DType, axes ...int) *ir.Value {
	table := s.Convert(s.table(dtype, ir.Pick(w.Shape, axes)...), w.DType)
	return s.Op(op, w, s.Broadcast(table, ir.Statics(w.Shape...), axes))
}

func (s spelling) reshape(x *ir.Value, shape ...int) *ir.Value {
	return s.Reshape(x, ir.Statics(shape...))
}

// linear contracts the last axis of x with one of w.
func (s spelling) linear(x, w *ir.Value, axis int) *ir.Value {
	return s.Dot(x, w, ir.Dot{LhsContract: []int{x.Rank() - 1}, RhsContract: []int{axis}})
}

func (s spelling) take(w, indices *ir.Value) *ir.Value {
	window := append([]int{1}, w.Shape[1:]...)
	indexing := ir.Indexing{WindowAxes: ir.Axes(indices.Rank() + w.Rank() - 1)[indices.Rank():], CollapsedAxes: []int{0}, IndexMap: []int{0}, IndexAxis: indices.Rank()}
	return s.Gather(w, indices, indexing, ir.Statics(window...))
}

// grouped is what the encoder writes.
func (s spelling) grouped(level tensor.DType, shape []int, axis int) *ir.Value {
	scales := slices.Clone(shape)
	scales[axis] /= quantized.GroupSize
	return quantized.Dequantize(s.Builder, s.table(level, shape...), s.table(tensor.BF16, scales...))
}

func (s spelling) rounded(x *ir.Value, axis int) *ir.Value {
	return quantized.RoundGroups(s.Builder, x, axis, x.Shape[axis])
}

const dyn = ir.Dynamic

var quantizedSpellings = map[string]struct {
	input   ir.Type
	kernels string // the ends of their names
	build   func(s spelling, x *ir.Value) *ir.Value
}{
	"rounded rows": {ir.TensorOf(tensor.F32, dyn, dyn, 64), "i8/integers", func(s spelling, x *ir.Value) *ir.Value {
		return s.linear(s.rounded(x, 2), s.grouped(tensor.I8, []int{40, 64}, 1), 1)
	}},
	"one rounded group": {ir.TensorOf(tensor.F32, 1, 32), "i4/integers", func(s spelling, x *ir.Value) *ir.Value {
		return s.linear(s.rounded(x, 1), s.grouped(tensor.I4, []int{32, 40}, 0), 0)
	}},
	"rounded columns, with the weights on the left": {ir.TensorOf(tensor.F32, 1, 64, dyn), "i4/integers", func(s spelling, x *ir.Value) *ir.Value {
		return s.Dot(s.grouped(tensor.I4, []int{5, 64, 8}, 1), s.rounded(x, 1), ir.Dot{LhsContract: []int{1}, RhsContract: []int{1}})
	}},
	"rounded along another axis": {ir.TensorOf(tensor.F32, 32, 32), "i8/expanded", func(s spelling, x *ir.Value) *ir.Value {
		return s.linear(s.rounded(x, 0), s.grouped(tensor.I8, []int{40, 32}, 1), 1)
	}},
	"heads, contracted out of order": {ir.TensorOf(tensor.F32, 32, dyn, 2), "i8/integers", func(s spelling, x *ir.Value) *ir.Value {
		return s.Dot(s.rounded(x, 0), s.grouped(tensor.I8, []int{2, 32, 9}, 1), ir.Dot{LhsContract: []int{0, 2}, RhsContract: []int{1, 0}})
	}},
	"a slice, repeated for a batch": {ir.TensorOf(tensor.F32, dyn, 2, 64), "i8/integers", func(s spelling, x *ir.Value) *ir.Value {
		w := s.Transpose(s.SliceAxis(s.grouped(tensor.I8, []int{48, 64}, 1), 0, ir.Static(16), ir.Static(32)), 1, 0)
		w = s.Broadcast(w, []ir.Size{s.Dim(x, 0), ir.Static(64), ir.Static(16)}, []int{1, 2})
		return s.Dot(s.rounded(x, 2), w, ir.Dot{LhsBatch: []int{0}, RhsBatch: []int{0}, LhsContract: []int{2}, RhsContract: []int{1}})
	}},
	"a matrix for each of a batch": {ir.TensorOf(tensor.F32, 4, 2, 3, 20), "i8/expanded", func(s spelling, x *ir.Value) *ir.Value {
		w := s.with(ir.OpMul, s.f32(s.table(tensor.I8, 20, 3, 10)), tensor.F32, 1, 2)
		w = s.Broadcast(w, ir.Statics(4, 20, 3, 10), []int{1, 2, 3})
		return s.Dot(x, w, ir.Dot{LhsBatch: []int{0, 2}, RhsBatch: []int{0, 2}, LhsContract: []int{3}, RhsContract: []int{1}})
	}},
	"scaled afterwards": {ir.TensorOf(tensor.BF16, 2, 50), "i8/vector", func(s spelling, x *ir.Value) *ir.Value {
		return s.with(ir.OpMul, s.linear(x, s.Convert(s.table(tensor.I8, 16, 50), tensor.BF16), 1), tensor.BF16, 1)
	}},
	"zero points in integers, and one scale": {ir.TensorOf(tensor.F32, dyn, 30), "u8/expanded", func(s spelling, x *ir.Value) *ir.Value {
		centered := s.with(ir.OpSub, s.Convert(s.table(tensor.U8, 30, 12), tensor.I32), tensor.U8, 1)
		return s.linear(x, s.with(ir.OpMul, s.f32(centered), tensor.F32), 0)
	}},
	"zero points that wrap": {ir.TensorOf(tensor.F32, 3, 30), "u8/expanded", func(s spelling, x *ir.Value) *ir.Value {
		return s.linear(x, s.f32(s.with(ir.OpSub, s.table(tensor.U8, 30, 12), tensor.U8, 1)), 0)
	}},
	"peaks over a number": {ir.TensorOf(tensor.F32, 3, 30), "i4/expanded", func(s spelling, x *ir.Value) *ir.Value {
		w := s.with(ir.OpMul, s.f32(s.table(tensor.I4, 30, 12)), tensor.F16, 1)
		return s.linear(x, s.Op(ir.OpDiv, w, s.Float(tensor.F32, 7)), 0)
	}},
	"divided, and shifted down": {ir.TensorOf(tensor.F32, 3, 30), "i8/expanded", func(s spelling, x *ir.Value) *ir.Value {
		return s.linear(x, s.with(ir.OpSub, s.with(ir.OpDiv, s.f32(s.table(tensor.I8, 30, 12)), tensor.F32, 1), tensor.F32, 1), 0)
	}},
	"nibbles in bytes, with offsets": {ir.TensorOf(tensor.F32, 3, 48), "u4/expanded", func(s spelling, x *ir.Value) *ir.Value {
		w := s.f32(s.reshape(s.Bitcast(s.table(tensor.U8, 10, 24), tensor.U4), 10, 3, 16))
		w = s.with(ir.OpAdd, s.with(ir.OpMul, s.Op(ir.OpSub, w, s.Float(tensor.F32, 8)), tensor.F32, 0, 1), tensor.F32, 0, 1)
		return s.linear(x, s.reshape(w, 10, 48), 1)
	}},
	"a scale for each input": {ir.TensorOf(tensor.F32, 3, 30), "", func(s spelling, x *ir.Value) *ir.Value {
		return s.linear(x, s.with(ir.OpMul, s.f32(s.table(tensor.I8, 30, 12)), tensor.F32, 0), 0)
	}},
	"a layer that an input picks": {ir.TensorOf(tensor.I32), "i8/vector", func(s spelling, i *ir.Value) *ir.Value {
		zero := s.Int(tensor.I32, 0)
		levels := s.DynamicSlice(s.table(tensor.I8, 50, 16, 8), []*ir.Value{i, zero, zero}, ir.Statics(1, 16, 8))
		scales := s.DynamicSlice(s.table(tensor.F32, 50, 8), []*ir.Value{i, zero}, ir.Statics(1, 8))
		w := s.Op(ir.OpMul, s.f32(s.reshape(levels, 16, 8)), s.Broadcast(s.reshape(scales, 8), ir.Statics(16, 8), []int{1}))
		return s.linear(s.table(tensor.F32, 16), w, 0)
	}},
	"a tied embedding": {ir.TensorOf(tensor.I32, dyn, 20), "i4/lookup i4/integers", func(s spelling, ids *ir.Value) *ir.Value {
		w := s.grouped(tensor.I4, []int{40, 64}, 1)
		return s.linear(s.rounded(s.take(w, ids), 2), s.Transpose(w, 1, 0), 0)
	}},
	"tied, and scaled after the lookup": {ir.TensorOf(tensor.U64, 50), "i8/lookup i8/expanded", func(s spelling, ids *ir.Value) *ir.Value {
		w := s.table(tensor.I8, 40, 16)
		return s.linear(s.f32(s.take(w, ids)), s.with(ir.OpMul, s.f32(w), tensor.F32, 0), 1)
	}},
	"experts": {ir.TensorOf(tensor.I64, dyn, 9), "i8/lookup", func(s spelling, ids *ir.Value) *ir.Value {
		return s.take(s.grouped(tensor.I8, []int{4, 5, 32}, 2), ids)
	}},
}

func TestQuantizedWeightsReachTheirKernels(t *testing.T) {
	for name, c := range quantizedSpellings {
		t.Run(name, func(t *testing.T) {
			s := spelling{ir.NewBuilder(), rand.New(rand.NewPCG(1, 2))}
			s.Func("main", []ir.Type{c.input}, func(p []*ir.Value) []*ir.Value { return []*ir.Value{c.build(s, p[0])} }).Public = true
			var kernels []string
			for _, size := range []int{1, 7} {
				input := c.input.Refined(ir.TensorOf(c.input.DType, slices.Repeat([]int{size}, c.input.Rank())...))
				kernels = s.agree(t, s.noise(input.DType, input.Shape...))
			}
			assert.Equal(t, c.kernels, strings.Join(kernels, " "))
		})
	}
}

// agree requires the plan for x to give what the interpreter does, and returns its quantized kernels.
func (s spelling) agree(t *testing.T, x *tensor.Tensor) (kernels []string) {
	var explain settings.Explainer
	planned := loadModule(t, s.Module, func(s *settings.Settings) { s.Explain = &explain })
	defer planned.Close()
	plain := loadModule(t, s.Module, vm.WithoutOptimization())
	defer plain.Close()

	want, err := plain.Call(t.Context(), "", x)
	require.NoError(t, err)
	got, err := planned.Call(t.Context(), "", x)
	require.NoError(t, err)
	require.Equal(t, want[0].Shape(), got[0].Shape())
	values, tolerance := tensor.Values[float64](want[0]), 1e-5
	if want[0].DType() == tensor.BF16 {
		tolerance = 1e-2
	}
	largest := math.Max(slices.Max(values), -slices.Min(values))
	require.InDeltaSlice(t, values, tensor.Values[float64](got[0]), tolerance*largest)

	plan, err := explain(t.Context(), "main", []ir.Type{ir.TensorOf(x.DType(), x.Shape()...)})
	require.NoError(t, err)
	for _, step := range plan.Steps {
		if route, isQuantized := strings.CutPrefix(step.Name, "quantized/"); isQuantized {
			kernels = append(kernels, route)
		}
	}
	return kernels
}

// view applies a random op that only rearranges or picks.
func (s spelling) view(w *ir.Value, index *ir.Value) *ir.Value {
	shape, axis := slices.Clone(w.Shape), s.random.IntN(w.Rank())
	switch s.random.IntN(7) {
	case 0:
		return s.Transpose(w, s.random.Perm(w.Rank())...)
	case 1:
		if part := 2 + s.random.IntN(3); shape[axis]%part == 0 {
			return s.reshape(w, slices.Replace(shape, axis, axis+1, part, shape[axis]/part)...)
		}
	case 2:
		if axis > 0 && w.Rank() > 2 {
			return s.reshape(w, slices.Replace(shape, axis-1, axis+1, shape[axis-1]*shape[axis])...)
		}
	case 3:
		starts, strides := make([]int, w.Rank()), slices.Repeat([]int{1}, w.Rank())
		starts[axis], strides[axis] = shape[axis]/2*s.random.IntN(2), 1+s.random.IntN(2)
		return s.Slice(w, ir.Statics(starts...), ir.Statics(shape...), ir.Statics(strides...))
	case 4:
		starts := slices.Repeat([]*ir.Value{index}, w.Rank())
		shape[0] = 1
		return s.DynamicSlice(w, starts, ir.Statics(shape...))
	case 5:
		return s.Broadcast(w, ir.Statics(slices.Insert(shape, axis, 2)...), ir.Axes(w.Rank()+1, []int{axis}))
	}
	return w
}

func (s spelling) someAxes(rank int) []int {
	return slices.DeleteFunc(ir.Axes(rank), func(int) bool { return s.random.IntN(6) > 0 })
}

// anyUse spells weights with views between all their steps, and multiplies by them or looks them up.
func (s spelling) anyUse(index *ir.Value) *ir.Value {
	level := []tensor.DType{tensor.I8, tensor.U8, tensor.I4, tensor.U4}[s.random.IntN(4)]
	w := s.f32(s.view(s.table(level, 4, 24, 32), index))
	for _, op := range []ir.Op{ir.OpSub, ir.OpMul, ir.OpAdd} {
		if s.random.IntN(3) > 0 {
			w = s.with(op, w, tensor.F32, s.someAxes(w.Rank())...)
		}
		w = s.view(w, index)
	}
	if s.random.IntN(4) == 0 {
		return s.take(w, s.Op(ir.OpSub, s.table(tensor.I32, 2, 3), index))
	}
	order := s.random.Perm(w.Rank())
	depth := 1 + s.random.IntN(w.Rank()-1)
	paired := order[:depth+s.random.IntN(w.Rank()-depth)]
	x := s.Op(ir.OpAdd, s.table(tensor.F32, append(ir.Pick(w.Shape, paired), 3)...), s.f32(index))
	own := ir.Axes(len(paired))
	if s.random.IntN(2) == 0 {
		return s.Dot(w, x, ir.Dot{LhsContract: paired[:depth], RhsContract: own[:depth], LhsBatch: paired[depth:], RhsBatch: own[depth:]})
	}
	return s.Dot(x, w, ir.Dot{RhsContract: paired[:depth], LhsContract: own[:depth], RhsBatch: paired[depth:], LhsBatch: own[depth:]})
}

func TestQuantizedWeightsUnderAnyViews(t *testing.T) {
	const cases = 300
	raised := 0
	for seed := range uint64(cases) {
		s := spelling{ir.NewBuilder(), rand.New(rand.NewPCG(seed, 0))}
		types := []ir.Type{ir.TensorOf(tensor.I32)}
		s.Func("main", types, func(p []*ir.Value) []*ir.Value { return []*ir.Value{s.anyUse(p[0])} }).Public = true
		if len(s.agree(t, tensor.Scalar(int32(seed%6)-1))) > 0 {
			raised++
		}
	}
	assert.Greater(t, raised, cases/10)
}
