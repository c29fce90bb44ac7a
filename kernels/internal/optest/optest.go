// Package optest runs the kernel of a single instruction in tests and benchmarks.
package optest

import (
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// Array is an operand or a result.
type Array struct {
	ir.Type
	Data []byte
}

// Zeros returns an array of zero bits.
func Zeros(dtype tensor.DType, shape ...int) Array {
	t := ir.TensorOf(dtype, shape...)
	return Array{t, raw.Alloc(t.ByteLen())}
}

// Of returns an array of the values. Each part of a complex element takes one.
func Of(dtype tensor.DType, shape []int, values ...float64) Array {
	return Generate(dtype, shape, func(i int) float64 { return values[i] })
}

// Generate is Of with a function for the values.
func Generate(dtype tensor.DType, shape []int, value func(i int) float64) Array {
	a, part := Zeros(dtype, shape...), scalar.Part(dtype)
	for i := range len(a.Data) / part.Size() {
		scalar.Put(part, a.Data, i, scalar.FromFloat(part, value(i)))
	}
	return a
}

// Random returns values that are uniform in [low, high), before they are converted.
func Random(seed uint64, dtype tensor.DType, low, high float64, shape ...int) Array {
	r := rand.New(rand.NewPCG(seed, 0))
	return Generate(dtype, shape, func(int) float64 { return low + (high-low)*r.Float64() })
}

// Floats undoes Of.
func (a Array) Floats() []float64 {
	part := scalar.Part(a.DType)
	values := make([]float64, len(a.Data)/part.Size())
	for i := range values {
		values[i] = scalar.Float(part, scalar.Get(part, a.Data, i))
	}
	return values
}

// Converted returns the array in another type, which is complex if its own is.
func (a Array) Converted(dtype tensor.DType) Array {
	if dtype == a.DType {
		return a
	}
	return Of(dtype, a.Shape, a.Floats()...)
}

// At returns the memory of one element, or nil if the index is out of bounds.
func (a Array) At(index ...int) []byte {
	offset := 0
	for axis, i := range index {
		if i < 0 || i >= a.Shape[axis] {
			return nil
		}
		offset = offset*a.Shape[axis] + i
	}
	return a.Data[offset*a.DType.Size():][:a.DType.Size()]
}

// Indices yields each index of a shape in row-major order.
func Indices(shape []int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for i := range ir.Product(shape) {
			index := make([]int, len(shape))
			for axis := len(shape) - 1; axis >= 0; axis-- {
				index[axis], i = i%shape[axis], i/shape[axis]
			}
			if !yield(index) {
				return
			}
		}
	}
}

// Region builds a region whose parameters are scalars of the given types.
func Region(body func(b *ir.Builder, params []*ir.Value) []*ir.Value, dtypes ...tensor.DType) *ir.Region {
	b, types := ir.NewBuilder(), make([]ir.Type, len(dtypes))
	for i, dtype := range dtypes {
		types[i].DType = dtype
	}
	return b.Region(types, func(params []*ir.Value) []*ir.Value { return body(b, params) })
}

// Evaluator returns a function that runs a region on single elements.
func Evaluator(r *ir.Region) func(params, results [][]byte) {
	lanes, t := tile.Lanes(kernel.BestISA(), r), &kernel.Thread{}
	return func(params, results [][]byte) { lanes(t, 1, params, results) }
}

// Case is an instruction with its operands.
type Case struct {
	Bind    func(*kernel.Env, *kernel.Op) kernel.Kernel
	Op      ir.Op
	Attrs   any
	Args    []Array
	Regions []*ir.Region
	// Gather stands for the last operand of a scatter, as in kernel.Op.
	Gather *Case
}

// Instr returns the checked instruction.
func (c Case) Instr() *ir.Instr {
	in := &ir.Instr{Op: c.Op, Attrs: c.Attrs, Regions: c.Regions}
	for _, arg := range c.Args {
		in.Args = append(in.Args, &ir.Value{Type: arg.Type})
	}
	types, err := ir.Infer(in)
	if err != nil {
		panic(err)
	}
	in.SetResults(types)
	return in
}

// Kernel binds the instruction.
func (c Case) Kernel(env *kernel.Env) kernel.Kernel {
	op := &kernel.Op{Instr: c.Instr()}
	for _, r := range c.Regions {
		op.Regions = append(op.Regions, tile.Lanes(env.ISA, r))
	}
	if c.Gather != nil {
		op.Gather = c.Gather.Instr()
	}
	return c.Bind(env, op)
}

func (c Case) buffers() (in [][]byte, outSizes []int) {
	args := c.Args
	if c.Gather != nil {
		args = slices.Concat(args[:len(args)-1], c.Gather.Args)
	}
	for _, arg := range args {
		in = append(in, arg.Data)
	}
	for _, result := range c.Instr().Results {
		outSizes = append(outSizes, result.ByteLen())
	}
	return in, outSizes
}

// Run returns the results, which are the same on every instruction set and thread count.
func (c Case) Run(tb testing.TB) []Array {
	tb.Helper()
	in, outSizes := c.buffers()
	out := make([][]byte, len(outSizes))
	if slices.Max(outSizes) > 0 { // as in the planner
		out = kerneltest.Run(tb, c.Kernel, in, outSizes...)
	}
	var results []Array
	for i, result := range c.Instr().Results {
		results = append(results, Array{result.Type, out[i]})
	}
	return results
}

// Bench times the kernel, under the given name.
func (c Case) Bench(b *testing.B, name string) {
	in, outSizes := c.buffers()
	b.Run(name, func(b *testing.B) { kerneltest.Bench(b, c.Kernel, in, outSizes...) })
}

// Check is rapid.Check with a testing.TB whose failures are shrunk.
func Check(t *testing.T, property func(tb testing.TB, t *rapid.T)) {
	t.Helper()
	rapid.Check(t, func(draws *rapid.T) { property(shrinking{t, draws}, draws) })
}

type shrinking struct {
	testing.TB
	t *rapid.T
}

func (s shrinking) Errorf(format string, args ...any) { s.t.Errorf(format, args...) }
func (s shrinking) FailNow()                          { s.t.FailNow() }
