package order

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/tensor"
)

type comparator = func(b *ir.Builder, p []*ir.Value) *ir.Value

func total(b *ir.Builder, direction ir.Direction, x, y *ir.Value) *ir.Value {
	return b.Emit(ir.OpCompare, &ir.Compare{Direction: direction, Total: true}, x, y)
}

// canonical is JAX's key for floats: one zero and one NaN.
func canonical(b *ir.Builder, x *ir.Value) *ir.Value {
	zero := b.Float(x.DType, 0)
	return b.Select(b.Compare(ir.NE, x, x), b.Float(x.DType, math.NaN()), b.Select(b.Compare(ir.EQ, x, zero), zero, x))
}

func likeJAX(b *ir.Builder, p []*ir.Value) *ir.Value {
	return total(b, ir.LT, canonical(b, p[0]), canonical(b, p[1]))
}

func notAtLeast(b *ir.Builder, p []*ir.Value) *ir.Value {
	return b.Op(ir.OpNot, total(b, ir.GE, p[0], p[1]))
}

var comparators = []struct {
	less      comparator
	route     string
	allowsNaN bool
}{
	{likeJAX, "sort by keys", true},
	{func(b *ir.Builder, p []*ir.Value) *ir.Value { return b.Compare(ir.GT, p[0], p[1]) }, "sort by keys", false},
	{func(b *ir.Builder, p []*ir.Value) *ir.Value { return total(b, ir.LT, p[1], p[0]) }, "sort by keys", true},
	{func(b *ir.Builder, p []*ir.Value) *ir.Value {
		x, y := canonical(b, p[0]), canonical(b, p[1])
		return b.Op(ir.OpOr, total(b, ir.LT, x, y), b.Op(ir.OpAnd, total(b, ir.EQ, x, y), b.Compare(ir.GT, p[2], p[3])))
	}, "sort by keys", true},
	{notAtLeast, "sort by merging", true},
}

var keyTypes = rapid.SampledFrom([]tensor.DType{
	tensor.F32, tensor.F64, tensor.I32, tensor.I64, tensor.U64, tensor.BF16, tensor.I4, tensor.Bool, tensor.F4E2M1FN, tensor.F8E8M0FNU,
})

// awkward returns many ties, both zeros, extremes, and numbers that differ only in their last bits.
func awkward(dtype tensor.DType, withNaN bool, shape ...int) optest.Array {
	special := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), 1 + 0x1p-50, 1 + 0x1p-51, 1, -1}
	if withNaN {
		special = append(special, math.NaN(), -math.NaN())
	}
	values := optest.Random(1, tensor.F64, -40, 40, shape...).Floats()
	return optest.Generate(dtype, shape, func(i int) float64 {
		if v := int(values[i]); 0 <= v && v < len(special) {
			return special[v]
		}
		return values[i]
	})
}

// sorting sorts keys along an axis, together with a count.
func sorting(less comparator, keys optest.Array, axis int) optest.Case {
	r := optest.Region(func(b *ir.Builder, p []*ir.Value) []*ir.Value { return []*ir.Value{less(b, p)} }, keys.DType, keys.DType, tensor.I32, tensor.I32)
	count := optest.Generate(tensor.I32, keys.Shape, func(i int) float64 { return float64(i) })
	return optest.Case{Bind: Sort, Op: ir.OpSort, Attrs: &ir.OnAxis{Axis: axis}, Args: []optest.Array{keys, count}, Regions: []*ir.Region{r}}
}

// checkSort checks that each row is a permutation, and if ordered is set, that it is the stably sorted one.
func checkSort(tb testing.TB, c optest.Case, ordered bool) {
	keys, got, evaluate := c.Args[0], c.Run(tb), optest.Evaluator(c.Regions[0])
	size, origins := keys.DType.Size(), raw.As[int32](got[1].Data)
	key := func(a optest.Array, i int) []byte { return a.Data[i*size:][:size] }
	answer := [][]byte{{0}}
	less := func(i, j int) bool {
		evaluate([][]byte{key(got[0], i), key(got[0], j), got[1].Data[4*i:][:4], got[1].Data[4*j:][:4]}, answer)
		return answer[0][0] != 0
	}
	length, inner, used := keys.Shape[1], keys.Shape[2], make([]bool, keys.Len())
	for i, origin := range origins {
		from := int(origin)
		sameRow := from%inner == i%inner && from/inner/length == i/inner/length
		if used[from] || !sameRow || !bytes.Equal(key(keys, from), key(got[0], i)) {
			require.Fail(tb, "not a permutation", "at %d", i)
		}
		used[from] = true
		if before := i - inner; ordered && i/inner%length > 0 && (less(i, before) || !less(before, i) && origins[before] > origin) {
			require.Fail(tb, "out of order", "at %d", i)
		}
	}
}

func drawShape(t *rapid.T) []int {
	length := rapid.SampledFrom([]int{1, 2, 7, fewItems, fewItems + 1, 64, 65, 129, 700, 2051}).Draw(t, "length")
	return []int{rapid.IntRange(1, 3).Draw(t, "outer"), length, rapid.IntRange(1, 2).Draw(t, "inner")}
}

func TestSortIsStable(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		c, dtype := rapid.SampledFrom(comparators).Draw(t, "comparator"), keyTypes.Draw(t, "dtype")
		if dtype == tensor.F8E8M0FNU && !c.allowsNaN {
			dtype = tensor.F16 // its negative numbers would be NaN
		}
		sort := sorting(c.less, awkward(dtype, c.allowsNaN, drawShape(t)...), 1)
		require.Equal(t, c.route, sort.Kernel(&kernel.Env{}).Name)
		checkSort(tb, sort, true)
	})
}

func TestThreadsShareLongRows(t *testing.T) {
	checkSort(t, sorting(likeJAX, awkward(tensor.F32, true, 1, longRow+5, 2), 1), true)
	checkSort(t, sorting(likeJAX, awkward(tensor.F64, true, 1, longRow, 1), 1), true)
	checkSort(t, sorting(notAtLeast, awkward(tensor.I32, true, 1, segmentLen*mergeLanes+99, 1), 1), true)
}

func TestInconsistentComparatorsStillPermute(t *testing.T) {
	parity := func(b *ir.Builder, p []*ir.Value) *ir.Value {
		return b.Convert(b.Op(ir.OpAnd, b.Op(ir.OpPopcount, b.Op(ir.OpMul, p[2], p[3])), b.Int(tensor.I32, 1)), tensor.Bool)
	}
	atMost := func(b *ir.Builder, p []*ir.Value) *ir.Value { return b.Compare(ir.LE, p[0], p[1]) }
	for _, less := range []comparator{parity, atMost} {
		checkSort(t, sorting(less, awkward(tensor.F32, true, 2, 3001, 1), 1), false)
	}
}

func topK(x optest.Array, k int) optest.Case {
	return optest.Case{Bind: TopK, Op: ir.OpTopK, Attrs: &ir.TopK{K: ir.Extent(k)}, Args: []optest.Array{x}}
}

func checkTopK(tb testing.TB, x optest.Array, k int) {
	sorted := sorting(func(b *ir.Builder, p []*ir.Value) *ir.Value { return total(b, ir.GT, p[0], p[1]) }, x, 1).Run(tb)
	got := topK(x, k).Run(tb)
	for index := range optest.Indices(got[0].Shape) {
		require.Equal(tb, sorted[0].At(index...), got[0].At(index...))
		require.Equal(tb, raw.As[int32](sorted[1].At(index...))[0]%int32(x.Shape[1]), raw.As[int32](got[1].At(index...))[0])
	}
}

func TestTopKIsTheStartOfADescendingSort(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		x := awkward(keyTypes.Draw(t, "dtype"), true, drawShape(t)[:2]...)
		checkTopK(tb, x, rapid.IntRange(1, x.Shape[1]).Draw(t, "k"))
	})
	for _, k := range []int{5, longRow / sparse * 2} {
		checkTopK(t, awkward(tensor.F32, true, 2, longRow), k)
	}
}

func BenchmarkOrder(b *testing.B) {
	for _, shape := range [][]int{{1, 200_000}, {200, 1000}, {2000, 100}, {12_500, 16}} {
		x := optest.Random(1, tensor.F32, -3, 3, shape...)
		sorting(likeJAX, x, 1).Bench(b, fmt.Sprint("keys", shape))
		sorting(notAtLeast, x, 1).Bench(b, fmt.Sprint("merge", shape))
		topK(x, 4).Bench(b, fmt.Sprint("top 4", shape))
	}
}

func TestTheOneNaNOfAnUnsignedZeroTypeIsGreatest(t *testing.T) {
	x := optest.Of(tensor.F8E4M3FNUZ, []int{5}, -1, math.NaN(), 240, 2, 0)
	top := optest.Case{Bind: TopK, Op: ir.OpTopK, Attrs: &ir.TopK{K: 5}, Args: []optest.Array{x}}
	require.Equal(t, []float64{1, 2, 3, 4, 0}, top.Run(t)[1].Floats())
}
