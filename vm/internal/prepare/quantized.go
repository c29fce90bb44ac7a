package prepare

import (
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/tensor"
)

// Below these sizes, folding the weights to floats costs no more memory than packing them.
const (
	minQuantized = 256 // elements
	minOutputs   = 8
	minGroup     = 8
)

// raiseQuantized finds
//
//	dot(x, weights)    dot(round_groups(x), weights)    gather(weights, indices)
//
// where the weights are (levels - zeros) * scales + offsets, with any views among those steps.
// As one op, the weights are never floats in memory.
func raiseQuantized(b *builder) {
	multiplied := map[*ir.Value]bool{} // tables of levels
	b.apply(after(one(func(b *builder, in *ir.Instr) *ir.Value {
		if in.Op != ir.OpDot || !fitsF32(in.Results[0].DType) {
			return nil
		}
		for _, side := range []int{1, 0} {
			if w, ok := b.weights(in.Args[side]); ok && fitsF32(in.Args[side].DType) {
				if product := b.quantizedDot(in, side, w); product != nil {
					multiplied[w.tables[levels]] = true
					return product
				}
			}
		}
		return nil
	})))
	b.apply(after(one(func(b *builder, in *ir.Instr) *ir.Value {
		if in.Op != ir.OpGather {
			return nil
		}
		w, ok := b.weights(in.Args[0])
		// A plain gather serves a table of bytes better, unless that is packed for a dot anyway.
		if !ok || in.Args[0].DType.Bits() == 8 && !multiplied[w.tables[levels]] {
			return nil
		}
		return b.quantizedLookup(in, w)
	})))
}

// quantizedDot returns the result of a dot whose operand on one side is w, or nil.
func (b *builder) quantizedDot(in *ir.Instr, side int, w weightView) *ir.Value {
	a, x := in.Attrs.(*ir.Dot), in.Args[1-side]
	batch, contracted := [2][]int{a.LhsBatch, a.RhsBatch}, [2][]int{a.LhsContract, a.RhsContract}
	outputs := ir.Axes(len(w.axes), batch[side], contracted[side])
	free := ir.Axes(x.Rank(), batch[1-side], contracted[1-side])

	// Where the weights are only repeated along a batch axis, that axis is more rows.
	var stacked, shared []int
	for i, axis := range batch[side] {
		if slices.ContainsFunc(w.axes[axis], part.moves) {
			stacked = append(stacked, i)
		} else {
			shared = append(shared, i)
		}
	}
	depth := ir.Axes(len(contracted[side])) // in the order of memory, which is how groups lie
	slices.SortStableFunc(depth, func(i, j int) int { return w.stride(contracted[side][j]) - w.stride(contracted[side][i]) })

	matrices := slices.Concat(w.stack, w.parts(ir.Pick(batch[side], stacked)))
	q := w.describe(matrices, w.parts(outputs), w.parts(ir.Pick(contracted[side], depth)))
	if q == nil || q.Outputs < minOutputs || w.number != nil && len(stacked) > 0 {
		return nil
	}
	rowAxes := slices.Concat(ir.Pick(batch[1-side], stacked), ir.Pick(batch[1-side], shared), free)
	depthAxes := ir.Pick(contracted[1-side], depth)
	if exact := b.unrounded(x, depthAxes[len(depthAxes)-1]); exact != nil && q.TakesRounded(quantized.GroupSize) {
		x, q.Rounded = exact, true
	}

	count, numbers := 1, b.scalar(tensor.I64, 0)
	switch {
	case w.number != nil:
		numbers = b.rowNumbers(w.number, q.Matrices)
	case len(stacked) > 0:
		count = q.Matrices
		numbers = b.emit(ir.OpIota, &ir.Iota{DType: tensor.I64, Shape: []int{count}})
	}
	leading := ir.Pick(x.Shape, rowAxes)
	x = b.transpose(b.convert(x, tensor.F32), slices.Concat(rowAxes, depthAxes))
	x = b.reshape(x, []int{count, b.count(leading[len(stacked):]), q.Depth})
	y := b.emit(ir.OpQuantizedDot, q, append([]*ir.Value{x, b.reshape(numbers, []int{count})}, b.tablesOf(w)...)...)
	y = b.reshape(y, slices.Concat(leading, ir.Pick(in.Args[side].Shape, outputs)))

	// The dot gives the batch, then the free axes of each side.
	rest := ir.Axes(y.Rank())[len(batch[0]):]
	if side == 0 {
		rest = slices.Concat(rest[len(free):], rest[:len(free)])
	}
	return b.convert(b.transpose(y, append(ir.Inverse(slices.Concat(stacked, shared)), rest...)), a.Result)
}

// unrounded returns what x is the quantized.RoundGroups of along an axis, or nil.
func (b *builder) unrounded(x *ir.Value, axis int) *ir.Value {
	levels, steps := operands(underReshape(x), ir.OpMul)
	ratio, _ := operands(levels, ir.OpRoundEven)
	groups, divisors := operands(ratio, ir.OpDiv)
	if groups == nil || divisors != steps || x.DType != tensor.F32 {
		return nil
	}
	var spread []int
	if steps.Is(ir.OpBroadcast) {
		steps, spread = steps.Def.Args[0], steps.Def.Attrs.(*ir.Broadcast).Axes
	}
	step, least := operands(underReshape(steps), ir.OpMax)
	peak, factor := operands(underReshape(step), ir.OpMul)
	magnitudes, initial := operands(underReshape(peak), ir.OpReduce)
	reduced, _ := operands(magnitudes, ir.OpAbs)
	if reduced != groups || !isNumber(least, quantized.MinStep) || !isNumber(factor, quantized.StepPerPeak) || !isNumber(initial, 0) {
		return nil
	}
	reduce := underReshape(peak).Def
	combiner, isPlain := reduce.Regions[0].PlainCombiner()
	within := reduce.Attrs.(*ir.OnAxes).Axes
	if !isPlain || combiner != ir.OpMax || len(within) != 1 || groups.Shape[within[0]] != quantized.GroupSize {
		return nil
	}
	others := slices.DeleteFunc(ir.WideAxes(groups.Shape), func(other int) bool { return other == within[0] })
	isAlongAxis := x.Shape[axis]%quantized.GroupSize == 0 && b.count(groups.Shape[within[0]+1:]) == b.count(x.Shape[axis+1:])
	if !slices.Equal(spread, others) || !isAlongAxis {
		return nil
	}
	return b.reshape(groups, x.Shape)
}

// operands returns the first two operands of the op that gives v, or nil if v is nil or comes from another.
func operands(v *ir.Value, op ir.Op) (x, y *ir.Value) {
	if v == nil || !v.Is(op) {
		return nil, nil
	}
	return v.Def.Args[0], ir.At(v.Def.Args, 1)
}

func underReshape(v *ir.Value) *ir.Value {
	if x, _ := operands(v, ir.OpReshape); x != nil {
		return x
	}
	return v
}

func isNumber(v *ir.Value, number float32) bool {
	bits, ok := ir.SplatBits(v)
	return ok && bits == uint64(math.Float32bits(number))
}

// quantizedLookup returns the result of a gather of whole slices along one axis of w, or nil.
func (b *builder) quantizedLookup(in *ir.Instr, w weightView) *ir.Value {
	a, table, indices := in.Attrs.(*ir.Gather), in.Args[0], in.Args[1]
	if len(a.IndexMap) != 1 || len(a.OperandBatch) > 0 || w.number != nil || table.Rank() < 2 {
		return nil
	}
	rest := ir.Axes(table.Rank(), a.IndexMap)
	if a.WindowShape[a.IndexMap[0]] != 1 || !slices.Equal(ir.Pick(a.WindowShape, rest), ir.Pick(table.Shape, rest)) {
		return nil
	}
	// A slice that is a matrix, such as an expert's, is looked up as its rows.
	middle, last := rest[:len(rest)-1], rest[len(rest)-1:]
	q := w.describe(nil, w.parts(slices.Concat(a.IndexMap, middle)), w.parts(last))
	if q == nil || q.Outputs < minOutputs {
		return nil
	}
	count, each := b.count(indices.Shape), ir.Product(ir.Pick(table.Shape, middle))
	numbers := b.reshape(b.rowNumbers(indices, q.Outputs/each), []int{count})
	if each > 1 {
		shape := []int{count, each}
		starts := b.broadcast(b.emit(ir.OpMul, nil, numbers, b.scalar(tensor.I64, uint64(each))), shape, []int{0})
		numbers = b.emit(ir.OpAdd, nil, starts, b.emit(ir.OpIota, &ir.Iota{DType: tensor.I64, Shape: shape, Axis: 1}))
		numbers = b.reshape(numbers, []int{b.count(shape)})
	}
	rows := b.emit(ir.OpQuantizedLookup, q, append([]*ir.Value{numbers}, b.tablesOf(w)...)...)

	result := in.Results[0].Type
	order := slices.Concat(ir.Axes(result.Rank(), a.WindowAxes), a.WindowAxes)
	return b.convert(b.transpose(b.reshape(rows, ir.Pick(result.Shape, order)), ir.Inverse(order)), result.DType)
}

// rowNumbers returns indices of any integer type as i64, clamped to below a count.
func (b *builder) rowNumbers(indices *ir.Value, count int) *ir.Value {
	wide := tensor.I64
	if indices.DType == tensor.U64 {
		wide = tensor.U64
	}
	indices = b.emit(ir.OpMax, nil, b.convert(indices, wide), b.scalar(wide, 0))
	return b.convert(b.emit(ir.OpMin, nil, indices, b.scalar(wide, uint64(count-1))), tensor.I64)
}

// tablesOf returns the tables as constants. Only those that the program computes are read now.
func (b *builder) tablesOf(w weightView) (tables []*ir.Value) {
	for _, table := range w.tables {
		if table == nil {
			continue
		}
		tables = append(tables, b.tensor(table.Type, valueOf(table, b.Evaluate)))
	}
	return tables
}

func (b *builder) count(shape []int) int {
	count := 1
	for _, size := range shape {
		count = b.z.Mul(count, size)
	}
	return count
}
