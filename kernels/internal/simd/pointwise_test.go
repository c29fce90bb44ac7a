package simd

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/tensor"
)

// eachISA runs test on every instruction set, and skips by name those this CPU lacks.
func eachISA(t *testing.T, test func(*testing.T, kernel.ISA)) {
	for _, isa := range kernel.ISAs {
		t.Run(isa.String(), func(t *testing.T) {
			if !isa.Available() {
				t.Skipf("this CPU has no %v", isa)
			}
			test(t, isa)
		})
	}
}

var edges = []float64{
	0, 0.49999997, 0.49999999999999994, 0.5, 1, 1.00390625, 1.01171875, 1.5, 2, 2.5, 3, 31, 32, 33, 63, 64, 65, 88.7, 100,
	103.9, 104, 127, 128, 255, 256, 709.7, 740, 745.1, 745.2, 32768, 65504, 65520, 65536, 1<<23 + 1, 1 << 31, 1 << 32, 1<<52 + 1, 1 << 63,
	3e-8, 1e-40, 1e-310, math.MaxFloat32, math.MaxFloat64, math.Inf(1), math.NaN(),
}

// sample returns n elements: edge cases, moderate numbers and arbitrary bits.
func sample(r *rand.Rand, dtype tensor.DType, n int) []byte {
	if dtype == tensor.C64 {
		dtype, n = tensor.F32, 2*n
	}
	data := raw.Alloc(n * dtype.Size())
	for i := range n {
		bits := r.Uint64()
		switch kind := r.IntN(3); {
		case dtype == tensor.Bool:
			bits &= 1
		case kind == 0:
			bits = scalar.FromFloat(dtype, math.Copysign(edges[r.IntN(len(edges))], r.NormFloat64()))
		case kind == 1:
			bits = scalar.FromFloat(dtype, 4*r.NormFloat64())
		}
		scalar.Put(dtype, data, i, bits)
	}
	return data
}

func sameElement(dtype tensor.DType, x, y uint64) bool {
	if dtype == tensor.C64 {
		return sameElement(tensor.F32, x<<32>>32, y<<32>>32) && sameElement(tensor.F32, x>>32, y>>32)
	}
	return x == y || math.IsNaN(scalar.Float(dtype, x)) && math.IsNaN(scalar.Float(dtype, y))
}

// firstDifference returns the index of the first element that differs, or -1.
func firstDifference(dtype tensor.DType, want, got []byte) int {
	for i := range len(want) / dtype.Size() {
		if !sameElement(dtype, scalar.Get(dtype, want, i), scalar.Get(dtype, got, i)) {
			return i
		}
	}
	return -1
}

func (k Key) result() tensor.DType {
	switch k.Op {
	case ir.OpCompare, ir.OpIsFinite:
		return tensor.Bool
	case ir.OpConvert:
		return k.To
	case ir.OpComplex:
		return tensor.C64
	case ir.OpAbs, ir.OpReal, ir.OpImag:
		return scalar.Part(k.Type)
	}
	return k.Type
}

// A call holds sampled operands for one loop.
type call struct {
	Key
	n        int
	types    [3]tensor.DType
	operands [3][]byte
}

func newCall(r *rand.Rand, k Key, n int) call {
	c := call{Key: k, n: n, types: [3]tensor.DType{k.Type, k.Type, k.Type}}
	if k.Op == ir.OpSelect {
		c.types[0] = tensor.Bool
	}
	for i, dtype := range c.types {
		c.operands[i] = sample(r, dtype, choose(k.Scalars>>i&1 == 1, 1, n))
	}
	return c
}

func (c call) into(isa kernel.ISA, dst []byte) []byte {
	Lookup(isa, c.Key)(raw.Pointer(dst), raw.Pointer(c.operands[0]), raw.Pointer(c.operands[1]), raw.Pointer(c.operands[2]), c.n)
	return dst
}

func (c call) run(isa kernel.ISA) []byte { return c.into(isa, raw.Alloc(c.n*c.result().Size())) }

func (c call) element(i int) (bits [3]uint64) {
	for j, dtype := range c.types {
		bits[j] = scalar.Get(dtype, c.operands[j], choose(c.Scalars>>j&1 == 1, 0, i))
	}
	return bits
}

func (c call) check(t *testing.T, want, got []byte) {
	t.Helper()
	if i := firstDifference(c.result(), want, got); i >= 0 {
		t.Errorf("%+v, element %d of %d: of %#x want %#x, got %#x",
			c.Key, i, c.n, c.element(i), scalar.Get(c.result(), want, i), scalar.Get(c.result(), got, i))
	}
}

func TestLoopsEqualTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T, isa kernel.ISA) {
		r := rand.New(rand.NewPCG(1, 2))
		fences := [4]fence{newFence(t), newFence(t), newFence(t), newFence(t)}
		for _, e := range index {
			for _, n := range []int{0, 1, 3, 8, 16, 31, 64, 127, 128, 1003} {
				c := newCall(r, e.key, n)
				want := c.run(kernel.Portable)
				for i, operand := range c.operands {
					c.operands[i] = fences[i].hold(operand)
				}
				dst := fences[3].hold(sample(r, c.result(), n))
				c.check(t, want, c.into(isa, dst))

				if i := r.IntN(3); c.Scalars>>i&1 == 0 && c.types[i].Size() == c.result().Size() {
					c.check(t, want, c.into(isa, c.operands[i]))
				}
			}
		}
	})
}

// A far angle cuts a call into short pieces, and most samples hold many.
func TestNearAnglesEqualTheirTwins(t *testing.T) {
	eachISA(t, func(t *testing.T, isa kernel.ISA) {
		r := rand.New(rand.NewPCG(1, 2))
		for _, e := range index {
			if farFunction(e.key.Op) == nil {
				continue
			}
			c := newCall(r, e.key, 1003)
			c.operands[0] = generate(c.Type, c.n, func() float64 { return math.Ldexp(nearAngle*(2*r.Float64()-1), -r.IntN(30)) })
			c.check(t, c.run(kernel.Portable), c.run(isa))
		}
	})
}

func TestTwinsMeanTheirOps(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, e := range index {
		if slices.ContainsFunc(functions, func(f function) bool { return f.op == e.key.Op }) || slices.Contains([]ir.Op{ir.OpPow, ir.OpTan, ir.OpAtan2}, e.key.Op) {
			continue // held to an error bound instead
		}
		for range 20 {
			c := newCall(r, e.key, 50)
			want := raw.Alloc(c.n * c.result().Size())
			for i := range c.n {
				scalar.Put(c.result(), want, i, reference(c.Key, c.element(i)))
			}
			c.check(t, want, c.run(kernel.Portable))
		}
	}
}

func TestLookup(t *testing.T) {
	for _, k := range []Key{
		{Op: ir.OpSelect, Type: tensor.C64},
		{Op: OpFill, Type: tensor.BF16, Scalars: ScalarA},
	} {
		assert.NotNil(t, Lookup(kernel.BestISA(), k), "%+v", k)
	}
	for _, k := range []Key{
		{Op: ir.OpSelect, Type: tensor.C128},
		{Op: ir.OpAdd, Type: tensor.F32, Scalars: ScalarA | ScalarB},
		{Op: ir.OpDiv, Type: tensor.I32},
	} {
		assert.Nil(t, Lookup(kernel.BestISA(), k), "%+v", k)
	}
	seen := map[Key]bool{}
	for _, e := range index {
		require.False(t, seen[e.key], "%+v is listed twice", e.key)
		seen[e.key] = true
	}
}

func eachBenchmarkISA(b *testing.B, name string, elements int, prepare func(kernel.ISA) func()) {
	for _, isa := range kernel.ISAs {
		if isa.Available() {
			b.Run(fmt.Sprint(name, "/", isa), func(b *testing.B) {
				run := prepare(isa)
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(elements), "ns/element")
			})
		}
	}
}

// BenchmarkMaskedExp has the inputs that a causal mask gives to a softmax.
func BenchmarkMaskedExp(b *testing.B) {
	const n = 1024
	src, dst := raw.Pointer(slices.Repeat([]float32{-1, -1e9}, n/2)), raw.Pointer(make([]float32, n))
	eachBenchmarkISA(b, "f32", n, func(isa kernel.ISA) func() {
		loop := Lookup(isa, Key{Op: ir.OpExp, Type: tensor.F32})
		return func() { loop(dst, src, nil, nil, n) }
	})
}

func BenchmarkLoops(b *testing.B) {
	keys := map[string]Key{
		"muladd": {Op: OpMulAdd, Type: tensor.F32, Scalars: ScalarB | ScalarC},
		"bf16":   {Op: OpRoundTo, Type: tensor.F32, To: tensor.BF16},
		"exp64":  {Op: ir.OpExp, Type: tensor.F64},
		"mul64":  {Op: ir.OpMul, Type: tensor.I64},
	}
	for _, op := range []ir.Op{ir.OpAdd, ir.OpMax, ir.OpDiv, ir.OpRsqrt, ir.OpCompare, ir.OpExp, ir.OpLog, ir.OpTanh, ir.OpLogistic, ir.OpErf, ir.OpSin, ir.OpPow} {
		keys[op.String()] = Key{Op: op, Type: tensor.F32}
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		for _, n := range []int{10, 1024} {
			k := keys[name]
			src, dst := raw.Alloc(8*n), raw.Pointer(raw.Alloc(8*n))
			for i := range n {
				scalar.Put(k.Type, src, i, scalar.FromFloat(k.Type, 0.1+float64(i%50)/10))
			}
			eachBenchmarkISA(b, fmt.Sprint(name, "/", n), n, func(isa kernel.ISA) func() {
				loop, a := Lookup(isa, k), raw.Pointer(src)
				return func() { loop(dst, a, a, a, n) }
			})
		}
	}
}

// A fence is memory past whose end no loop may read or write.
type fence []byte

func newFence(t *testing.T) fence { return kerneltest.Fenced(t, 1<<16) }

// hold copies data to the end of the fence, where its length decides its alignment.
func (f fence) hold(data []byte) []byte {
	held := f[len(f)-len(data):]
	copy(held, data)
	return held
}
