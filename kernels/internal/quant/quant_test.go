package quant

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/bitpack"
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/tensor"
)

// layout describes a stack of matrices to test.
type layout struct {
	level, scale                    tensor.DType
	matrices, outputs, depth, group int
	affine, transposed, paired      bool
}

// stack is random tables, and the weights that they stand for.
type stack struct {
	attrs   ir.Quantized
	types   []*ir.Value
	tables  [][]byte
	weights []float32 // [matrices, outputs, depth]
}

func newStack(random *rand.Rand, l layout) *stack {
	groups := l.depth / l.group
	s := &stack{attrs: ir.Quantized{
		Matrices: l.matrices, Outputs: l.outputs, Depth: l.depth, Group: l.group, Level: l.level,
		Shape: []int{l.matrices, l.outputs, groups, l.group},
	}}
	low, high := scalar.Range(l.level)
	anyLevel := func() float64 { return float64(low + random.Int64N(int64(high)-low+1)) }
	add := func(dtype tensor.DType, strides []int, count int, draw func() float64) (list []int, at func(index [4]int) float32) {
		data := raw.Alloc(count * dtype.Size())
		for i := range count {
			scalar.Put(dtype, data, i, scalar.FromFloat(dtype, draw()))
		}
		s.types, s.tables = append(s.types, &ir.Value{Type: ir.TensorOf(dtype, count)}), append(s.tables, data)
		return append([]int{0}, strides...), func(index [4]int) float32 {
			i := index[0]*strides[0] + index[1]*strides[1] + index[2]*strides[2] + index[3]*strides[3]
			return float32(scalar.Float(dtype, scalar.Get(dtype, data, i)))
		}
	}
	strides := kernel.RowMajor(s.attrs.Shape)
	if l.transposed {
		strides = []int{l.outputs * l.depth, 1, l.group * l.outputs, l.outputs}
	}
	var level, scale, zero, offset func([4]int) float32
	s.attrs.Levels, level = add(l.level, strides, l.matrices*l.outputs*l.depth, anyLevel)
	if l.paired {
		s.tables[0], s.types[0].DType = bitpack.Pack(s.tables[0], 4), tensor.U8
	}
	perGroup, count := []int{l.outputs * groups, groups, 1, 0}, l.matrices*l.outputs*groups
	s.attrs.Scales, scale = add(l.scale, perGroup, count, random.NormFloat64)
	if l.affine {
		s.attrs.Zeros, zero = add(l.level, perGroup, count, anyLevel)
		s.attrs.Offsets, offset = add(l.scale, perGroup, count, random.NormFloat64)
	} else {
		s.attrs.Zero = int(low+int64(high)+1) / 2
	}
	for i := range l.matrices * l.outputs * l.depth {
		index := [4]int{i / l.depth / l.outputs, i / l.depth % l.outputs, i % l.depth / l.group, i % l.group}
		if l.affine {
			s.weights = append(s.weights, float32((level(index)-zero(index))*scale(index))+offset(index))
		} else {
			s.weights = append(s.weights, (level(index)-float32(s.attrs.Zero))*scale(index))
		}
	}
	return s
}

func (s *stack) op(rounded bool, first ...ir.Type) *kernel.Op {
	attrs := s.attrs
	attrs.Rounded = rounded
	in := &ir.Instr{Attrs: &attrs}
	for _, t := range first {
		in.Args = append(in.Args, &ir.Value{Type: t})
	}
	in.Args = append(in.Args, s.types...)
	return &kernel.Op{Instr: in}
}

// dot multiplies with every set of routines, which must agree.
func (s *stack) dot(t *testing.T, rounded bool, x []float32, numbers ...int64) []float32 {
	rows := len(x) / len(numbers) / s.attrs.Depth
	op := s.op(rounded, ir.TensorOf(tensor.F32, len(numbers), rows, s.attrs.Depth), ir.TensorOf(tensor.I64, len(numbers)))
	in, size := append([][]byte{raw.Bytes(x), raw.Bytes(numbers)}, s.tables...), 4*len(numbers)*rows*s.attrs.Outputs
	y := kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel { return Dot(env, op) }, in, size)[0]
	if sets := assembled(kernel.BestISA()); len(sets) > 1 {
		m := newMatrix(op.Instr, 2)
		slower := kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel { return bindDot(env, op, m, &sets[1][m.bits/8]) }, in, size)[0]
		require.Equal(t, y, slower)
	}
	return raw.As[float32](y)
}

func noise(random *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(random.NormFloat64() * math.Exp(random.NormFloat64()))
	}
	return x
}

// roundGroups is what quantized.RoundGroups spells out.
func roundGroups(x []float32) (rounded []float32) {
	for group := range slices.Chunk(x, quantized.GroupSize) {
		step := max(max(slices.Max(group), -slices.Min(group))*quantized.StepPerPeak, quantized.MinStep)
		for _, element := range group {
			rounded = append(rounded, float32(math.RoundToEven(float64(element/step)))*step)
		}
	}
	return rounded
}

var layouts = []layout{
	{level: tensor.I8, scale: tensor.BF16, matrices: 1, outputs: 70, depth: 96, group: 32},
	{level: tensor.I4, scale: tensor.BF16, matrices: 3, outputs: 33, depth: 320, group: 32, transposed: true},
	{level: tensor.U4, scale: tensor.F16, matrices: 1, outputs: 32, depth: 128, group: 64, paired: true},
	{level: tensor.U8, scale: tensor.F32, matrices: 2, outputs: 5, depth: 608, group: 608},
	{level: tensor.I8, scale: tensor.F32, matrices: 1, outputs: 40, depth: 301, group: 301, affine: true, transposed: true},
	{level: tensor.U4, scale: tensor.BF16, matrices: 2, outputs: 17, depth: 300, group: 20, affine: true},
	{level: tensor.I4, scale: tensor.F32, matrices: 1, outputs: 1, depth: 18, group: 9, affine: true, paired: true},
}

func TestDotIsAccurateAndTheSameInAnyBatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, l := range layouts {
		s := newStack(random, l)
		for _, rounded := range []bool{false, true} {
			if rounded && !s.attrs.TakesRounded(quantized.GroupSize) {
				continue
			}
			const rows = 57 // two blocks, with tiles of each height
			x := noise(random, 2*rows*l.depth)
			clear(x[:l.depth])
			y, factors := s.dot(t, rounded, x, 99, -1), x
			if rounded {
				factors = roundGroups(x)
			}
			for i, got := range y {
				row, matrix := i/l.outputs, []int{l.matrices - 1, 0}[i/l.outputs/rows]
				var want, magnitude float64
				for k, w := range s.weights[(matrix*l.outputs+i%l.outputs)*l.depth:][:l.depth] {
					term := float64(w) * float64(factors[row*l.depth+k])
					want, magnitude = want+term, magnitude+math.Abs(term)
				}
				if !(math.Abs(float64(got)-want) <= 1e-6*magnitude) {
					t.Fatalf("%+v, rounded %v: element %d is %v, not %v", l, rounded, i, got, want)
				}
			}
			for few := 1; few <= 3; few++ {
				assert.Equal(t, y[l.outputs:][:few*l.outputs], s.dot(t, rounded, x[l.depth:][:few*l.depth], 99), "%+v", l)
			}
		}
	}
}

// The greatest products are where a multiplication of bytes would saturate.
func TestExtremeLevelsSumExactly(t *testing.T) {
	for _, level := range []tensor.DType{tensor.I8, tensor.I4} {
		s := newStack(rand.New(rand.NewPCG(1, 2)), layout{level: level, scale: tensor.F32, matrices: 1, outputs: 2, depth: 32, group: 32})
		low, high := scalar.Range(level)
		s.tables[0] = slices.Concat(bytes.Repeat([]byte{byte(low)}, 32), bytes.Repeat([]byte{byte(high)}, 32))
		s.tables[1] = raw.Bytes([]float32{1, 1})
		x := slices.Concat(slices.Repeat([]float32{127}, 32), slices.Repeat([]float32{-127}, 32))
		least, most := float32(32*127*low), float32(32*127*high)
		assert.Equal(t, []float32{least, most, -least, -most}, s.dot(t, true, x, 0))
	}
}

func TestNaNAndInfinitySpoilOnlyTheirRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	l := layouts[0]
	s, x := newStack(random, l), noise(random, 3*l.depth)
	x[5], x[2*l.depth+40] = float32(math.NaN()), float32(math.Inf(-1))
	op := s.op(true, ir.TensorOf(tensor.F32, 1, 3, l.depth), ir.TensorOf(tensor.I64, 1))
	for _, isa := range []kernel.ISA{kernel.Portable, kernel.BestISA()} {
		bind := func(*kernel.Env) kernel.Kernel { return Dot(&kernel.Env{ISA: isa}, op) }
		y := kerneltest.Run(t, bind, append([][]byte{raw.Bytes(x), raw.Alloc(8)}, s.tables...), 4*3*l.outputs)[0]
		for i, element := range raw.As[float32](y) {
			assert.Equal(t, i/l.outputs != 1, math.IsNaN(float64(element)), "%s, element %d", isa, i)
		}
	}
}

func TestLookupIsExactAndSharesTheFormsOfDot(t *testing.T) {
	for _, l := range layouts {
		s, numbers := newStack(rand.New(rand.NewPCG(1, 2)), l), []int64{-5, 1 << 40, int64(l.outputs / 2)}
		op := s.op(false, ir.TensorOf(tensor.I64, len(numbers)))
		y := kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel { return Lookup(env, op) },
			append([][]byte{raw.Bytes(numbers)}, s.tables...), 4*len(numbers)*l.depth)[0]
		rows := slices.Collect(slices.Chunk(s.weights, l.depth))
		assert.Equal(t, slices.Concat(rows[0], rows[l.outputs-1], rows[l.outputs/2]), raw.As[float32](y), "%+v", l)

		product := Dot(&kernel.Env{}, s.op(false, ir.TensorOf(tensor.F32, 1, 1, l.depth), ir.TensorOf(tensor.I64, 1)))
		for i, form := range Lookup(nil, op).Forms {
			assert.Equal(t, product.Forms[i].Layout, form.Layout)
		}
	}
}

// BenchmarkDot has the shapes of a small language model. One row takes weights too large for the caches.
func BenchmarkDot(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, level := range []tensor.DType{tensor.I8, tensor.I4} {
		for _, size := range [][2]int{{1, 1 << 18}, {128, 1536}} {
			rows, outputs := size[0], size[1]
			s := newStack(random, layout{level: level, scale: tensor.BF16, matrices: 1, outputs: 64, depth: 576, group: 32})
			s.attrs.Outputs, s.attrs.Shape[1] = outputs, outputs
			for i, table := range s.tables {
				s.tables[i] = bytes.Repeat(table, outputs/64)
			}
			for _, rounded := range []bool{true, false} {
				b.Run(fmt.Sprintf("%s/rows=%d/rounded=%v", level, rows, rounded), func(b *testing.B) {
					op := s.op(rounded, ir.TensorOf(tensor.F32, 1, rows, 576), ir.TensorOf(tensor.I64, 1))
					in := append([][]byte{raw.Bytes(noise(random, rows*576)), raw.Alloc(8)}, s.tables...)
					b.SetBytes(int64(outputs * 576 * (2*level.Bits() + 1) / 16))
					kerneltest.Bench(b, func(env *kernel.Env) kernel.Kernel { return Dot(env, op) }, in, 4*rows*outputs)
					b.ReportMetric(float64(b.N)*float64(rows*outputs*576)/float64(b.Elapsed()), "GMAC/s")
				})
			}
		}
	}
}
