package gemm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/kerneltest"
	"github.com/amber/amber/kernels/internal/gemm"
	pt "github.com/amber/amber/kernels/internal/gemm/producttest"
	"github.com/amber/amber/tensor"
)

func check(t *testing.T, c pt.Case) string {
	t.Helper()
	dot := c.Attrs.(*ir.Dot)
	lhs, rhs := make([]int, len(c.Lhs.Shape)), make([]int, len(c.Rhs.Shape))
	lhsKept := slices.Concat(dot.LhsBatch, ir.Axes(len(lhs), dot.LhsBatch, dot.LhsContract))
	rhsFree := ir.Axes(len(rhs), dot.RhsBatch, dot.RhsContract)
	put := func(index, axes, values []int) {
		for i, axis := range axes {
			index[axis] = values[i]
		}
	}
	return pt.Check(t, c, gemm.Bind, func(result []int, visit func(lhs, rhs []int)) {
		put(lhs, lhsKept, result)
		put(rhs, dot.RhsBatch, result)
		put(rhs, rhsFree, result[len(lhsKept):])
		pt.Each(ir.Pick(c.Lhs.Shape, dot.LhsContract), func(k []int) {
			put(lhs, dot.LhsContract, k)
			put(rhs, dot.RhsContract, k)
			visit(lhs, rhs)
		})
	})
}

// matmul is a batch of products. Its flags are c for a constant rhs, and l and r for transposed operands.
func matmul(types [2]tensor.DType, batch, m, n, k int, flags string, steps ...pt.Step) pt.Case {
	c := pt.Case{
		Op: ir.OpDot, DType: types[0], Steps: steps,
		Attrs: &ir.Dot{LhsBatch: []int{0}, RhsBatch: []int{0}, LhsContract: []int{2}, RhsContract: []int{1}, Result: types[1]},
		Lhs:   pt.Operand{Shape: []int{batch, m, k}}, Rhs: pt.Operand{Shape: []int{batch, k, n}},
	}
	for _, flag := range flags {
		switch flag {
		case 'c':
			c.Rhs.Constant = true
		case 'l':
			c.Lhs.Order = []int{0, 2, 1}
		case 'r':
			c.Rhs.Order = []int{0, 2, 1}
		}
	}
	return c
}

var (
	f32  = [2]tensor.DType{tensor.F32, tensor.F32}
	f64  = [2]tensor.DType{tensor.F64, tensor.F64}
	bf16 = [2]tensor.DType{tensor.BF16, tensor.F32}
	c64  = [2]tensor.DType{tensor.C64, tensor.C64}
	i8   = [2]tensor.DType{tensor.I8, tensor.I32}
)

func TestAnyAxesLayoutsAndTypes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	sizes := func(most, limit int) []int {
		sizes := make([]int, r.IntN(most+1))
		for i := range sizes {
			sizes[i] = 1 + r.IntN(limit/len(sizes)/len(sizes))
		}
		return sizes
	}
	for i := range 40 * len(pt.Types) {
		types := pt.Types[i%len(pt.Types)]
		batch, rows, cols, depth := sizes(2, 9), sizes(2, 20), sizes(2, 40), sizes(2, 40)
		if r.IntN(20) == 0 {
			depth = append(depth, 0)
		}
		operand := func(free []int) (o pt.Operand, batchAxes, depthAxes []int) {
			shape := slices.Concat(batch, depth, free)
			places := r.Perm(len(shape))
			return pt.Random(r, ir.Pick(shape, ir.Inverse(places))), places[:len(batch)], places[len(batch):][:len(depth)]
		}
		dot := &ir.Dot{Result: types[1]}
		c := pt.Case{Op: ir.OpDot, Attrs: dot, DType: types[0], Steps: pt.RandomSteps(r, types[1])}
		c.Lhs, dot.LhsBatch, dot.LhsContract = operand(rows)
		c.Rhs, dot.RhsBatch, dot.RhsContract = operand(cols)
		c.Order = pt.Random(r, slices.Concat(batch, rows, cols)).Order
		check(t, c)
	}
}

func TestEveryTileShape(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, types := range [][2]tensor.DType{f32, f64, bf16, {tensor.F16, tensor.F32}, i8, {tensor.I32, tensor.I32}} {
		for _, m := range []int{1, 2, 5, 13} {
			for n := 1; n < 140; n += 1 + r.IntN(6) {
				check(t, matmul(types, 1, m, n, 1+r.IntN(20), []string{"", "c"}[n%2], pt.RandomSteps(r, types[1])...))
			}
		}
	}
}

func TestEveryTransposedTileShape(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	for _, types := range [][2]tensor.DType{f32, f64, bf16, {tensor.F16, tensor.F32}} {
		for m := 1; m <= 8; m++ {
			for n := 9; n < 70; n += 1 + r.IntN(12) {
				check(t, matmul(types, 1, m, n, 16+r.IntN(34), "r", pt.RandomSteps(r, types[1])...))
			}
		}
	}
}

func TestRoutesOverSeveralBlocks(t *testing.T) {
	rest := []pt.Step{{Op: ir.OpAdd, With: pt.Channel}, {Op: ir.OpMul, With: pt.Residual}}
	for _, c := range []struct {
		route string
		pt.Case
	}{
		{"packed", matmul(f32, 1, 70, 131, 801, "", pt.BiasRelu...)},
		{"packed", matmul(f64, 1, 45, 70, 401, "lr", rest...)},
		{"packed", matmul(f32, 1, 50, 200, 300, "l")},
		{"packed", matmul(i8, 1, 20, 70, 1601, "r")},
		{"packed", matmul(c64, 1, 30, 37, 600, "")},
		{"prepacked", matmul([2]tensor.DType{tensor.C128, tensor.C128}, 1, 30, 21, 70, "cl")},
		{"prepacked", matmul(f32, 2, 9, 150, 901, "cr", rest...)},
		{"prepacked", matmul(f32, 1, 1, 300, 1001, "c", pt.BiasRelu...)},
		{"prepacked", matmul(bf16, 1, 1, 300, 1001, "c")},
		{"prepacked", matmul(bf16, 1, 31, 70, 801, "c")},
		{"prepacked", matmul(i8, 1, 7, 130, 1603, "c", rest...)},
		{"prepacked", matmul(f32, 1, 3001, 24, 17, "c", rest...)},
		{"in place", matmul(f32, 1, 1, 2001, 301, "", rest...)},
		{"in place", matmul(f32, 1, 3, 333, 301, "")},
		{"in place", matmul(f32, 100, 8, 16, 8, "")},
		{"across the batch", matmul(f32, 1001, 3, 2, 5, "l", rest...)},
		{"transposed", matmul(f32, 1, 1003, 1, 301, "")},
		{"transposed", matmul(f64, 3, 1, 37, 4099, "r", rest...)},
		{"transposed", matmul(f32, 1, 3, 150, 64, "r", pt.BiasRelu...)},
		{"transposed", matmul(f32, 2, 7, 1001, 45, "r", rest...)},
		{"in place", matmul(f32, 1, 3, 64, 700, "")},
		{"in place", matmul(f32, 1, 1, 64, 700, "")},
		{"transposed", matmul(bf16, 2, 2, 203, 19, "r", pt.BiasRelu...)},
		{"packed", matmul(f64, 3, 13, 101, 77, "r", rest...)},
		{"prepacked", matmul(f32, 1, 1, 300, 288, "cr", pt.BiasRelu...)},
		{"prepacked, in 3 parts", matmul(bf16, 1, 1, 70, 4100, "c", pt.BiasRelu...)},
		{"inner", matmul(f32, 1, 1, 1, 100_001, "")},
		{"inner", matmul(f64, 2, 2, 2, 5001, "r", rest...)},
		{"in place, in 4 parts", matmul(f32, 2, 7, 9, 7001, "l", rest...)},
		{"packed, in 3 parts", matmul(i8, 1, 7, 9, 4099, "")},
	} {
		t.Run(fmt.Sprint(c.DType, c.Lhs.Shape, c.Rhs.Shape), func(t *testing.T) {
			name := check(t, c.Case)
			if c.route != "transposed" || kernel.BestISA() != kernel.Portable { // which packs instead
				assert.Contains(t, name, ", "+c.route)
			}
			pt.CheckManners(t, c.Case, gemm.Bind)
		})
	}
}

func TestARowHasTheSameBitsInAnyBatch(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for _, types := range [][2]tensor.DType{f32, f64, bf16, c64} {
		for _, size := range [][3]int{{30, 1, 300}, {70, 3, 5000}, {3, 7, 4500}, {40, 200, 130}, {200, 5, 3}, {2, 300, 20}} {
			for _, flags := range []string{"", "c", "l", "cr"} {
				pt.CheckBatch(t, matmul(types, 1, size[0], size[1], size[2], flags, pt.RandomSteps(r, types[1])...), gemm.Bind, 1)
			}
		}
	}
}

func TestAWeightHasOneFormForAnyRowsAndForAGather(t *testing.T) {
	const rows, depth = 301, 131
	for _, isa := range slices.DeleteFunc(slices.Clone(kernel.ISAs), func(isa kernel.ISA) bool { return !isa.Available() }) {
		for _, types := range [][2]tensor.DType{f32, bf16, i8} {
			size, table := types[0].Size(), gemm.NewTable(isa, types[0], types[0], rows, depth)
			assert.Less(t, table.Form.Size, rows*depth*size*5/4)
			for _, m := range []int{1, 2, 7, 1000} {
				forms := gemm.Bind(&kernel.Env{ISA: isa}, pt.Product(t, matmul(types, 1, m, rows, depth, "cr"))).Forms
				require.Len(t, forms, 1)
				assert.Equal(t, table.Form.Layout, forms[0].Layout)
			}

			matrix, got := raw.Alloc(rows*depth*size), raw.Alloc(200*size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(matrix)
			packed := kerneltest.Formed(t, &kernel.Kernel{Forms: []kernel.Form{table.Form}}, [][]byte{matrix})[0]
			for _, offset := range []int{0, 7, 77 * depth, rows*depth - 200} {
				table.Take(raw.Pointer(got), raw.Pointer(packed), []int{offset}, size, len(got))
				assert.Equal(t, matrix[offset*size:][:len(got)], got)
			}
		}
	}
}

func TestAnEpilogueRoundsAfterEachStep(t *testing.T) {
	// Merged into x*scale + bias, the difference would cancel away.
	x, w := []float32{1}, []float32{1_000_001, 1_000_002, 999_999}
	assert.Equal(t, []float32{0.3, 0.6, -0.3}, finished(t, x, w, literal(1e6), apply(ir.OpSub, 0, 1), literal(0.3), apply(ir.OpMul, 2, 3)))
}

func TestFusedReluKeepsNaNAndGivesPositiveZero(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	x, w := []float32{1}, []float32{nan, inf, -inf, 0, 3, -3}
	got := finished(t, x, w, literal(-1), apply(ir.OpMul, 0, 1), literal(0), apply(ir.OpMax, 2, 3))
	assert.Equal(t, "[NaN 0 +Inf 0 0 3]", fmt.Sprint(got))
}

func literal(x float32) kernel.Node {
	return kernel.Node{Kind: kernel.Literal, DType: tensor.F32, Bits: uint64(math.Float32bits(x))}
}

func apply(op ir.Op, args ...int) kernel.Node {
	return kernel.Node{Kind: kernel.Apply, DType: tensor.F32, Op: op, Args: args}
}

// finished multiplies one number by a row, and applies the nodes, which are numbered from 1.
func finished(t *testing.T, x, w []float32, nodes ...kernel.Node) []float32 {
	args := []*ir.Value{{Type: ir.TensorOf(tensor.F32, 1)}, {Type: ir.TensorOf(tensor.F32, 1, len(w))}}
	p := &kernel.Product{
		Instr: &ir.Instr{Op: ir.OpDot, Attrs: &ir.Dot{LhsContract: []int{0}, RhsContract: []int{0}, Result: tensor.F32}, Args: args},
		Lhs:   kernel.View{Strides: []int{1}}, Rhs: kernel.View{Buffer: 1, Strides: []int{len(w), 1}},
		Epilogue: &kernel.Program{
			Shape:   []int{len(w)},
			Nodes:   append([]kernel.Node{{Kind: kernel.Accumulated, DType: tensor.F32}}, nodes...),
			Outputs: []kernel.Output{{Node: len(nodes), View: kernel.View{Strides: []int{1}}}},
		},
	}
	bind := func(env *kernel.Env) kernel.Kernel { return gemm.Bind(env, p) }
	return raw.As[float32](kerneltest.Run(t, bind, [][]byte{raw.Bytes(x), raw.Bytes(w)}, 4*len(w))[0])
}

func BenchmarkBind(b *testing.B) {
	for name, c := range map[string]pt.Case{
		"layer":  matmul(f32, 1, 100, 384, 384, "cr", pt.BiasRelu...),
		"gated":  matmul(f32, 1, 100, 1536, 384, "cr", pt.Step{Op: ir.OpAdd, With: pt.Channel}, pt.Step{Op: ir.OpMul, With: pt.Residual}),
		"scores": matmul(f32, 12, 100, 100, 32, "r"),
	} {
		p, env := pt.Product(b, c), &kernel.Env{ISA: kernel.BestISA()}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				gemm.Bind(env, p)
			}
		})
	}
}

func BenchmarkDot(b *testing.B) {
	for _, c := range []struct {
		class          string
		types          [2]tensor.DType
		batch, m, n, k int
		flags          string
	}{
		{"large", f32, 1, 1024, 1024, 1024, ""},
		{"large", f32, 1, 1001, 1001, 1001, ""},
		{"large", f32, 1, 1024, 1024, 1024, "c"},
		{"large", f64, 1, 1024, 1024, 1024, ""},
		{"large", bf16, 1, 1024, 1024, 1024, "c"},
		{"large", i8, 1, 1024, 1024, 1024, "c"},
		{"layer", f32, 1, 128, 1536, 384, "c"},
		{"layer", f32, 1, 128, 384, 1536, "c"},
		{"layer", bf16, 1, 128, 1536, 384, "c"},
		{"training", f32, 1, 256, 512, 784, ""},
		{"training", f32, 1, 784, 512, 256, "l"},
		{"training", f32, 1, 256, 512, 512, "r"},
		{"skinny", f32, 1, 256, 10, 512, ""},
		{"skinny", f32, 1, 512, 10, 256, "l"},
		{"skinny", f32, 1, 256, 512, 10, "r"},
		{"skinny", f32, 1, 12544, 96, 16, "c"},
		{"skinny", f32, 1, 3136, 24, 144, "c"},
		{"skinny", f32, 1, 8, 2048, 2048, ""},
		{"skinny", f32, 1, 100_000, 3, 3, ""},
		{"skinny", f32, 1, 16, 16, 100_000, "l"},
		{"batched", f32, 12, 128, 128, 32, "r"},
		{"batched", f32, 12, 128, 32, 128, ""},
		{"batched", f32, 6, 1, 256, 48, "r"},
		{"batched", f32, 6, 1, 48, 256, ""},
		{"decode", f32, 200, 3, 1024, 64, "r"},
		{"decode", f32, 1, 3, 1024, 64, "r"},
		{"decode", f32, 1, 3, 64, 1024, ""},
		{"decode", f32, 1, 1, 1024, 64, "r"},
		{"decode", f32, 200, 3, 64, 1024, ""},
		{"decode", f32, 200, 1, 1024, 64, "r"},
		{"decode", f32, 200, 1, 64, 1024, ""},
		{"batched", f32, 10_000, 3, 3, 3, ""},
		{"batched", f32, 10_000, 1, 1, 32, ""},
		{"vector", f32, 1, 1, 128, 64, "c"},
		{"vector", f32, 1, 1, 512, 256, "c"},
		{"vector", f32, 1, 1, 4096, 4096, "c"},
		{"vector", f32, 1, 1, 4096, 4096, ""},
		{"vector", f32, 1, 1, 4096, 4096, "r"},
		{"vector", f32, 1, 1, 50_000, 288, "r"},
		{"vector", bf16, 1, 1, 512, 256, "c"},
		{"vector", bf16, 1, 1, 4096, 4096, "c"},
		{"vector", i8, 1, 1, 4096, 4096, "c"},
		{"other", c64, 1, 256, 256, 256, ""},
		{"other", [2]tensor.DType{tensor.I32, tensor.I32}, 1, 256, 256, 256, ""},
		{"other", [2]tensor.DType{tensor.I64, tensor.I64}, 1, 256, 256, 256, ""},
	} {
		b.Run(fmt.Sprintf("%s/%s/%dx%dx%dx%d%s", c.class, c.types[0], c.batch, c.m, c.n, c.k, c.flags), func(b *testing.B) {
			pt.Bench(b, matmul(c.types, c.batch, c.m, c.n, c.k, c.flags), gemm.Bind, c.batch*c.m*c.n*c.k)
		})
	}
}
