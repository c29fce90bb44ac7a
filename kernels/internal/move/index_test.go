package move

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/kernels/internal/optest"
	"github.com/amber/amber/kernels/internal/region"
	"github.com/amber/amber/tensor"
)

var indexTypes = rapid.SampledFrom([]tensor.DType{tensor.I32, tensor.I64, tensor.U64, tensor.U8, tensor.I4, tensor.I16, tensor.U32})

// A scheme is a valid indexing with its shapes.
type scheme struct {
	ir.Gather
	operand, windowed []int
	indices           optest.Array
}

func drawScheme(t *rapid.T) (s scheme) {
	s.operand = rapid.SliceOfN(rapid.SampledFrom([]int{3, 1, 2, 4, 9}), 0, 3).Draw(t, "operand")
	if rapid.IntRange(0, 4).Draw(t, "wide") == 0 {
		s.operand = append(s.operand[:len(s.operand)/2], 70)
	}
	var window, batch []int
	for axis, size := range s.operand {
		role := rapid.IntRange(0, 5).Draw(t, "role")
		length := 1
		switch role {
		case 0, 1:
			s.CollapsedAxes = append(s.CollapsedAxes, axis)
		case 2:
			s.OperandBatch, batch = append(s.OperandBatch, axis), append(batch, size)
		default:
			length = min(rapid.SampledFrom([]int{size, size, size - 1, 2, 1}).Draw(t, "length"), size)
			window = append(window, length)
		}
		if role != 2 && rapid.IntRange(0, 2).Draw(t, "indexed") < 2 {
			s.IndexMap = append(s.IndexMap, axis)
		}
		s.WindowShape = append(s.WindowShape, length)
	}
	s.IndexMap = rapid.Permutation(s.IndexMap).Draw(t, "map")
	batch = append(batch, rapid.SliceOfN(rapid.IntRange(1, 6), 0, 2).Draw(t, "batch")...)
	order := rapid.Permutation(ir.Axes(len(batch))).Draw(t, "order")
	batch = ir.Pick(batch, order)
	shape := slices.Clone(batch)
	if s.IndexAxis = rapid.IntRange(0, len(batch)).Draw(t, "axis"); len(s.IndexMap) != 1 || s.IndexAxis < len(batch) {
		shape = slices.Insert(shape, s.IndexAxis, len(s.IndexMap))
	}
	s.IndexBatch = ir.Pick(ir.Axes(len(shape), []int{s.IndexAxis}), ir.Inverse(order)[:len(s.OperandBatch)])
	s.indices = optest.Random(rapid.Uint64().Draw(t, "seed"), indexTypes.Draw(t, "index type"), -1.3, 4, shape...)
	s.WindowAxes = slices.Sorted(slices.Values(rapid.Permutation(ir.Axes(len(batch)+len(window))).Draw(t, "axes")[:len(window)]))
	s.windowed = ir.Pick(slices.Concat(window, batch), ir.Inverse(s.axesInOrder(len(batch))))
	return s
}

func (s *scheme) axesInOrder(batchRank int) []int {
	return slices.Concat(s.WindowAxes, ir.Axes(batchRank+len(s.WindowAxes), s.WindowAxes))
}

// each visits the elements of each window in the order of the indices, with the window clamped, and says whether it had to be.
func (s *scheme) each(visit func(inWindowed, inOperand []int, fits bool)) {
	batchAxes := ir.Axes(len(s.windowed), s.WindowAxes)
	for batch := range optest.Indices(ir.Pick(s.windowed, batchAxes)) {
		start, fits := make([]int, len(s.operand)), true
		at := slices.Insert(slices.Clone(batch), s.IndexAxis, 0)
		for i, axis := range s.IndexMap {
			at[s.IndexAxis] = i
			index := int(optest.Array{Type: s.indices.Type, Data: s.indices.At(at[:s.indices.Rank()]...)}.Floats()[0])
			start[axis] = max(min(index, s.operand[axis]-s.WindowShape[axis]), 0)
			fits = fits && start[axis] == index
		}
		for i, axis := range s.OperandBatch {
			start[axis] = at[s.IndexBatch[i]]
		}
		for within := range optest.Indices(ir.Pick(s.windowed, s.WindowAxes)) {
			inOperand := slices.Clone(start)
			for i, axis := range s.OperandWindowAxes(len(start)) {
				inOperand[axis] += within[i]
			}
			visit(ir.Pick(slices.Concat(within, batch), ir.Inverse(s.axesInOrder(len(batch)))), inOperand, fits)
		}
	}
}

func (s *scheme) gather(x optest.Array) optest.Case {
	return optest.Case{Bind: Gather, Op: ir.OpGather, Attrs: &s.Gather, Args: []optest.Array{x, s.indices}}
}

func (s *scheme) scatter(inputs, updates []optest.Array, combiner *ir.Region) optest.Case {
	args := slices.Concat(inputs, []optest.Array{s.indices}, updates)
	return optest.Case{Bind: Scatter, Op: ir.OpScatter, Attrs: &s.Indexing, Args: args, Regions: []*ir.Region{combiner}}
}

func (s *scheme) checkGather(tb testing.TB, dtype tensor.DType) {
	x, want := optest.Random(1, dtype, 1, 99, s.operand...), optest.Zeros(dtype, s.windowed...)
	s.each(func(inWindowed, inOperand []int, _ bool) { copy(want.At(inWindowed...), x.At(inOperand...)) })
	require.Equal(tb, want.Floats(), s.gather(x).Run(tb)[0].Floats())
}

func (s *scheme) checkScatter(tb testing.TB, combiner *ir.Region, dtypes ...tensor.DType) {
	var inputs, updates, want []optest.Array
	for _, dtype := range dtypes {
		inputs, want = append(inputs, optest.Random(1, dtype, -9, 9, s.operand...)), append(want, optest.Random(1, dtype, -9, 9, s.operand...))
		updates = append(updates, optest.Random(2, dtype, -9, 9, s.windowed...))
	}
	combine := optest.Evaluator(combiner)
	// Once an element has had its safe updates, the others are summed apart.
	op, _ := combiner.PlainCombiner()
	safe, limited := region.SafeTerms(dtypes[0])
	limited = limited && op == ir.OpAdd && !dtypes[0].IsComplex()
	counts, apart := map[*byte]int{}, optest.Zeros(tensor.F64, s.operand...)
	s.each(func(inWindowed, inOperand []int, fits bool) {
		var sums, next [][]byte
		for k := range want {
			sums, next = append(sums, want[k].At(inOperand...)), append(next, updates[k].At(inWindowed...))
		}
		if !fits {
			return
		}
		if counts[&sums[0][0]]++; limited && counts[&sums[0][0]] > safe {
			raw.As[float64](apart.At(inOperand...))[0] += optest.Array{Type: ir.TensorOf(dtypes[0]), Data: next[0]}.Floats()[0]
		} else {
			combine(slices.Concat(sums, next), sums)
		}
	})
	if limited {
		inPlace, rest := want[0].Floats(), apart.Floats()
		want[0] = optest.Generate(dtypes[0], s.operand, func(i int) float64 { return inPlace[i] + rest[i] })
	}
	for k, got := range s.scatter(inputs, updates, combiner).Run(tb) {
		require.Equal(tb, want[k].Floats(), got.Floats())
	}
}

func TestLongSumsNeitherStallNorDrift(t *testing.T) {
	const updates = 30_000
	for dtype, precision := range map[tensor.DType]float64{tensor.BF16: 0x1p-8, tensor.F16: 0x1p-11, tensor.F32: 0x1p-22, tensor.C64: 0x1p-22} {
		// Elements, few and many; rows, short and long; and windows that overlap.
		for _, c := range []struct{ size, window, width, updates int }{{3, 1, 1, updates}, {400_000, 1, 1, updates}, {3, 1, 20, updates}, {3, 1, 2100, 600}, {6, 4, 2, updates}} {
			s := scheme{operand: []int{c.size, c.width}}
			s.Indexing = ir.Indexing{WindowAxes: []int{1, 2}, IndexMap: []int{0}, IndexAxis: 1}
			s.indices = optest.Generate(tensor.I32, []int{c.updates}, func(i int) float64 { return float64(i % 3) })
			tenths := optest.Generate(dtype, []int{c.updates, c.window, c.width}, func(int) float64 { return 0.1 })
			got := s.scatter([]optest.Array{optest.Zeros(dtype, s.operand...)}, []optest.Array{tenths}, optest.Combiner(ir.OpAdd, dtype)).Run(t)[0]
			want := tenths.Floats()[0] * float64(c.updates/3*min(c.window, 3))
			last := optest.Array{Type: ir.TensorOf(dtype), Data: got.At(2, c.width-1)}
			require.InDelta(t, want, last.Floats()[0], want*precision+1e-4, "%v %+v", dtype, c)
		}
	}
}

func TestGatherMatchesItsDefinition(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		s := drawScheme(t)
		s.checkGather(tb, optest.DTypes.Draw(t, "dtype"))
	})
}

func TestScatterMatchesItsDefinition(t *testing.T) {
	optest.Check(t, func(tb testing.TB, t *rapid.T) {
		s := drawScheme(t)
		combiner, dtypes := optest.DrawCombiner(t, 2)
		s.checkScatter(tb, combiner, dtypes...)
	})
}

func TestGatherFromNothingGivesZeros(t *testing.T) {
	s := byRows(1, 0, 2, 3)
	s.WindowShape[0] = 0
	require.Equal(t, make([]float64, 6), s.gather(optest.Zeros(tensor.F32, 0, 2)).Run(t)[0].Floats())
}

// byRows picks rows of a matrix, of which a few are out of bounds.
func byRows(seed uint64, rows, width, count int) *scheme {
	indexing := ir.Indexing{WindowAxes: []int{1}, CollapsedAxes: []int{0}, IndexMap: []int{0}, IndexAxis: 1}
	return &scheme{
		ir.Gather{Indexing: indexing, WindowShape: []int{1, width}}, []int{rows, width}, []int{count, width},
		optest.Random(seed, tensor.I32, -2, float64(rows+1), count),
	}
}

func TestThreadsShareManyRows(t *testing.T) {
	for _, width := range []int{1, 9} {
		s := byRows(1, 101, width, 7001)
		s.checkGather(t, tensor.F32)
		s.checkScatter(t, optest.Combiner(ir.OpAdd, tensor.F32), tensor.F32)
		s.checkScatter(t, optest.Combiner(ir.OpAdd, tensor.BF16), tensor.BF16)
	}
}

// messagePassing returns a scatter of gathered rows, as two ops and as one.
func messagePassing(nodes, width, edges int) (gather, scatter, fused optest.Case) {
	x := optest.Random(3, tensor.F32, -1, 1, nodes, width)
	gather = byRows(1, nodes, width, edges).gather(x)
	updates := []optest.Array{optest.Zeros(tensor.F32, edges, width)}
	scatter = byRows(2, nodes, width, edges).scatter([]optest.Array{x}, updates, optest.Combiner(ir.OpAdd, tensor.F32))
	fused = scatter
	fused.Gather = &gather
	return gather, scatter, fused
}

func TestScatterMayReadThroughAGather(t *testing.T) {
	for _, width := range []int{1, 32} {
		gather, scatter, fused := messagePassing(300, width, 2000)
		copy(scatter.Args[2].Data, gather.Run(t)[0].Data)
		require.Equal(t, scatter.Run(t), fused.Run(t))
	}
}

func BenchmarkRows(b *testing.B) {
	for _, width := range []int{1, 32} {
		gather, scatter, fused := messagePassing(20_000, width, 200_000)
		gather.Bench(b, fmt.Sprint("gather/", width))
		scatter.Bench(b, fmt.Sprint("scatter/", width))
		fused.Bench(b, fmt.Sprint("fused/", width))
	}
	byRows(1, 8000, 288, 1).gather(optest.Zeros(tensor.F32, 8000, 288)).Bench(b, "embedding")
}
