// Package producttest checks dot and conv against their definitions, and times them.
package producttest

import (
	"context"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/tensor"
)

// Types lists pairs of an operand's type and a result's.
var Types = [][2]tensor.DType{
	{tensor.F32, tensor.F32}, {tensor.F64, tensor.F64}, {tensor.F32, tensor.F64}, {tensor.F64, tensor.F32},
	{tensor.BF16, tensor.BF16}, {tensor.BF16, tensor.F32}, {tensor.F16, tensor.F16}, {tensor.F16, tensor.F32},
	{tensor.F8E4M3FN, tensor.F32}, {tensor.F32, tensor.BF16},
	{tensor.I8, tensor.I32}, {tensor.U8, tensor.I32}, {tensor.I8, tensor.I8}, {tensor.I4, tensor.I16}, {tensor.I16, tensor.I32},
	{tensor.U16, tensor.U32}, {tensor.I32, tensor.I32}, {tensor.I64, tensor.I32}, {tensor.I16, tensor.I64}, {tensor.U64, tensor.U64},
	{tensor.Bool, tensor.Bool}, {tensor.C64, tensor.C64}, {tensor.C128, tensor.C128}, {tensor.C64, tensor.C128},
}

// An Operand is a shape and how it lies in memory.
type Operand struct {
	Shape []int
	// Order lists the axes from the slowest in memory to the fastest. Nil is row-major.
	Order []int
	// Irregular adds gaps, reversals and broadcasts.
	Irregular bool
	Constant  bool
}

// Random returns an operand of that shape in any layout.
func Random(r *rand.Rand, shape []int) Operand {
	o := Operand{Shape: shape, Irregular: r.IntN(4) == 0, Constant: r.IntN(2) == 0}
	if r.IntN(2) == 0 {
		o.Order = r.Perm(len(shape))
	}
	return o
}

// A Case is a dot or a conv.
type Case struct {
	Op       ir.Op
	Attrs    any
	DType    tensor.DType
	Lhs, Rhs Operand
	// Steps is the epilogue, and Order the layout of its output.
	Steps []Step
	Order []int
	// StaticShape is that of kernel.Product.
	StaticShape []int
	// Spoil, if set, changes the elements of an f32 lhs.
	Spoil func(lhs []float32)
}

// Binder is the function under test.
type Binder func(*kernel.Env, *kernel.Product) kernel.Kernel

// Terms calls visit with the indices of the two factors of each term of one sum.
type Terms func(result []int, visit func(lhs, rhs []int))

// A fixture is a case with its buffers.
type fixture struct {
	kernel.Product
	rand   *rand.Rand
	alloc  func(size int) []byte
	in     [][]byte
	result ir.Type
}

func newFixture(tb testing.TB, c Case, alloc func(int) []byte) *fixture {
	f := &fixture{rand: rand.New(rand.NewPCG(1, 2)), alloc: alloc}
	f.Instr = &ir.Instr{Op: c.Op, Attrs: c.Attrs, Args: []*ir.Value{{Type: ir.TensorOf(c.DType, c.Lhs.Shape...)}, {Type: ir.TensorOf(c.DType, c.Rhs.Shape...)}}}
	types, err := ir.Infer(f.Instr)
	require.NoError(tb, err)
	f.result, f.Instr.Results = types[0], []*ir.Value{{Type: types[0]}}
	f.StaticShape = c.StaticShape
	f.Lhs, f.Rhs = f.input(c.DType, c.Lhs), f.input(c.DType, c.Rhs)
	if c.Spoil != nil {
		c.Spoil(raw.As[float32](f.in[0]))
	}
	f.Epilogue = &kernel.Program{Shape: f.result.Shape, Nodes: []kernel.Node{{Kind: kernel.Accumulated, DType: f.result.DType}}}
	for _, step := range c.Steps {
		f.append(step)
	}
	out, _ := f.view(Operand{Shape: f.result.Shape, Order: c.Order})
	f.Epilogue.Outputs = []kernel.Output{{Node: len(f.Epilogue.Nodes) - 1, View: out}}
	return f
}

// view lays an operand out, and counts the elements of its buffer.
func (f *fixture) view(o Operand) (v kernel.View, elements int) {
	order := o.Order
	if order == nil {
		order = ir.Axes(len(o.Shape))
	}
	v.Strides, elements = make([]int, len(order)), 1
	for _, axis := range slices.Backward(order) {
		stride, size := elements, o.Shape[axis]
		switch twist := f.rand.IntN(6); {
		case !o.Irregular || size == 0:
		case twist == 0:
			stride, size = 0, 1
		case twist == 1:
			v.Offset, stride = v.Offset+(size-1)*stride, -stride
		case twist == 2:
			v.Offset, stride, size = v.Offset+stride, 2*stride, 2*size
		}
		v.Strides[axis], elements = stride, elements*size
	}
	return v, elements
}

// input adds a buffer of random elements.
func (f *fixture) input(dtype tensor.DType, o Operand) kernel.View {
	v, elements := f.view(o)
	data, part := f.alloc(elements*dtype.Size()), scalar.Part(dtype)
	for i := range len(data) / part.Size() {
		switch {
		case part.IsFloat():
			scalar.Put(part, data, i, scalar.FromFloat(part, 2*f.rand.Float64()-1))
		case part == tensor.Bool:
			data[i] = byte(f.rand.IntN(4) / 3)
		default:
			scalar.Put(part, data, i, scalar.FromInt(part, int64(f.rand.Uint64())))
		}
	}
	v.Constant = o.Constant
	v.Buffer, f.in = len(f.in), append(f.in, data)
	return v
}

// A value is an element as an integer and as a complex number, of which its type says which counts.
type value struct {
	n int64
	z complex128
}

func offsetOf(v kernel.View, index []int) int {
	at := v.Offset
	for axis, i := range index {
		at += i * v.Strides[axis]
	}
	return at
}

func get(dtype tensor.DType, data []byte, v kernel.View, index []int) value {
	at := offsetOf(v, index)
	switch part := scalar.Part(dtype); {
	case dtype.IsComplex():
		return value{z: complex(scalar.Float(part, scalar.Get(part, data, 2*at)), scalar.Float(part, scalar.Get(part, data, 2*at+1)))}
	case dtype.IsFloat():
		return value{z: complex(scalar.Float(dtype, scalar.Get(dtype, data, at)), 0)}
	}
	return value{n: scalar.Int(dtype, scalar.Get(dtype, data, at))}
}

// Each calls visit with every index of a shape, in row-major order.
func Each(shape []int, visit func(index []int)) {
	index := make([]int, len(shape))
	for range ir.Product(shape) {
		visit(index)
		for axis := len(shape) - 1; axis >= 0; axis-- {
			if index[axis]++; index[axis] < shape[axis] {
				break
			}
			index[axis] = 0
		}
	}
}

// precision returns the gap between 1 and the next number of an inexact type.
func precision(dtype tensor.DType) float64 {
	if format := scalar.Narrow(dtype); format != nil {
		return math.Ldexp(1, -format.MantissaBits)
	}
	return map[tensor.DType]float64{tensor.F32: 0x1p-23, tensor.F64: 0x1p-52}[scalar.Part(dtype)]
}

// Check requires the same bits on every instruction set and number of threads, and
// that they are the sums of the terms but for rounding. It returns the kernel's name.
func Check(t *testing.T, c Case, bind Binder, terms Terms) (name string) {
	t.Helper()
	f := newFixture(t, c, func(size int) []byte { return kerneltest.Fenced(t, size) })
	dtype := f.result.DType
	if f.result.Len() == 0 {
		return ""
	}
	out := kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel {
		k := bind(env, &f.Product)
		name = k.Name
		return k
	}, f.in, f.result.Len()*dtype.Size())[0]

	// Of a large result, a sample is checked: enough for so many terms.
	const mostTerms = 300_000
	odds := 1
	Each(f.result.Shape, func(index []int) {
		if f.rand.IntN(odds) > 0 {
			return
		}
		var want value
		count := 0
		magnitude := 1.0
		terms(index, func(lhs, rhs []int) {
			x, y := get(c.DType, f.in[0], f.Lhs, lhs), get(c.DType, f.in[1], f.Rhs, rhs)
			count++
			want.n, want.z, magnitude = want.n+x.n*y.n, want.z+x.z*y.z, magnitude+math.Abs(real(x.z*y.z))+math.Abs(imag(x.z*y.z))
		})
		odds = max(odds, count*f.result.Len()/mostTerms)
		want, got := f.finish(want, index), get(dtype, out, f.Epilogue.Outputs[0].View, index)
		// Winograd's transforms lose the most: a few bits.
		slack := 32*precision(max(scalar.Part(dtype), tensor.F32))*magnitude + precision(dtype)*cmplx.Abs(want.z)
		if want.n != 0 {
			want.n = scalar.Int(dtype, scalar.FromInt(dtype, want.n))
		}
		same := math.IsInf(real(want.z), 0) && real(got.z) == real(want.z)
		near := cmplx.Abs(got.z-want.z) <= slack && !math.IsInf(slack, 0)
		if got.n != want.n || !same && !near {
			t.Fatalf("%s: element %v is %v, expected %v, for %+v with %+v", name, index, got, want, c, c.Attrs)
		}
	})
	return name
}

// CheckBatch requires that the first row along an axis has the same bits alone, and with other strides and
// constants, as in the whole case. The axis is at the same place in the lhs and in the result.
func CheckBatch(t *testing.T, c Case, bind Binder, axis int) {
	t.Helper()
	f := newFixture(t, c, raw.Alloc)
	f.StaticShape = slices.Clone(f.result.Shape)
	f.StaticShape[axis] = ir.Dynamic
	size := f.result.Len() * f.result.DType.Size()
	run := func() []byte {
		return kerneltest.Run(t, func(env *kernel.Env) kernel.Kernel { return bind(env, &f.Product) }, f.in, size)[0]
	}
	whole := run()

	lhs := f.Instr.Args[0]
	lhs.Shape = slices.Clone(lhs.Shape)
	f.Epilogue.Shape = slices.Clone(f.Epilogue.Shape)
	lhs.Shape[axis], f.Epilogue.Shape[axis] = 1, 1
	f.Rhs = f.reversed(c.DType, c.Rhs.Shape, f.Rhs)
	alone, out := run(), f.Epilogue.Outputs[0].View
	Each(f.Epilogue.Shape, func(index []int) {
		if got, want := get(f.result.DType, alone, out, index), get(f.result.DType, whole, out, index); got != want {
			t.Fatalf("element %v is %v alone and %v in a batch, for %+v with %+v", index, got, want, c, c.Attrs)
		}
	})
}

// reversed adds a copy of an input with its axes in the other order, which is constant if the original is not.
func (f *fixture) reversed(dtype tensor.DType, shape []int, from kernel.View) kernel.View {
	order := ir.Axes(len(shape))
	slices.Reverse(order)
	to, size := f.input(dtype, Operand{Shape: shape, Order: order, Constant: !from.Constant}), dtype.Size()
	Each(shape, func(index []int) {
		copy(f.in[to.Buffer][offsetOf(to, index)*size:][:size], f.in[from.Buffer][offsetOf(from, index)*size:])
	})
	return to
}

// Product returns the spec of a case.
func Product(tb testing.TB, c Case) *kernel.Product { return &newFixture(tb, c, raw.Alloc).Product }

// CheckManners requires that a warm run allocates nothing, and that a cancelled one is abandoned.
func CheckManners(t *testing.T, c Case, bind Binder) {
	t.Helper()
	f, thread := newFixture(t, c, raw.Alloc), &kernel.Thread{}
	k := bind(&kernel.Env{ISA: kernel.BestISA()}, &f.Product)
	ctx, cancel := context.WithCancel(t.Context())
	thread.Begin(ctx, 1)
	defer thread.End()
	thread.In = kerneltest.Formed(t, &k, f.in)
	thread.Out = [][]byte{raw.Alloc(f.result.Len() * f.result.DType.Size())}
	thread.Shared = raw.Alloc(k.Shared)
	run := func() { thread.Run(&k) }
	require.Zero(t, testing.AllocsPerRun(1, run), k.Name)
	cancel()
	require.PanicsWithValue(t, kernel.Abort{Err: context.Canceled}, run, k.Name)
}

// Bench times a case of so many multiply-adds. It also reports the fastest run, which other processes disturb least.
func Bench(b *testing.B, c Case, bind Binder, products int) {
	f, best := newFixture(b, c, raw.Alloc), time.Hour
	kerneltest.Bench(b, func(env *kernel.Env) kernel.Kernel {
		k := bind(env, &f.Product)
		run := k.Run
		k.Run = func(t *kernel.Thread) {
			start := time.Now()
			run(t)
			best = min(best, time.Since(start))
		}
		return k
	}, f.in, f.result.Len()*f.result.DType.Size())
	b.ReportMetric(float64(best), "best-ns")
	b.ReportMetric(2*float64(products)/float64(best), "best-GFLOP/s")
}
