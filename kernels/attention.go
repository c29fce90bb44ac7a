package kernels

import (
	"slices"
	"sync/atomic"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/pool"
	"github.com/amber/amber/kernels/internal/gemm"
	"github.com/amber/amber/kernels/internal/micro"
)

// Attention runs one block of queries at a time through a product, a program over rows, and a second
// product. The scores, which grow with the square of the length, so stay in cache.
const (
	// A block has about blockScores scores, but enough rows to pay for packing the keys and values.
	blockScores  = 1 << 15
	minBlockRows = 96
	// Where a task packs them for all its blocks, a block need only pay for reading them.
	minPackedRows  = 48
	maxPackedBytes = 2 << 20
	// maxBlockScores keeps a block within a thread's scratch memory. Rows that are longer take turns in shared memory.
	maxBlockScores = 1 << 20
	// Heads share a block only while it has so few products that starting kernels would cost more.
	smallBlockProducts = 1 << 16
	// minShortened is the number of positions from which a block stops at the last one that it can see.
	minShortened = 128
)

// The operands of ir.Attention, and the place of the result after them.
const (
	queryOperand = iota
	keysOperand
	valuesOperand
	lengthsOperand
	firstOtherOperand
)

type attention struct {
	env   *kernel.Env
	instr *ir.Instr
	// operands ends with the result.
	operands []attentionOperand
	// leading has the axes of the queries that are not always of size 1, and static what the program knows of them.
	// From sharedFrom on, they have the same keys and values.
	leading, static []int
	sharedFrom      int
	// A block has one index of the axes before splitAxis, up to splitSize of that, and all of the rest.
	splitAxis, splitSize int
	blocks, taskBlocks   int
	takesTurns           bool
	// packs is set if so many blocks share their keys and values that a task packs them once, in up to packedBytes each.
	packs       bool
	packedBytes int
	// lengths lists the numbers of positions that blocks are rounded up to.
	lengths []int
	// stages holds the kernels for each length, for a whole block and for a short last one. They are bound on first use.
	stages [][2]atomic.Pointer[attentionStages]
}

// An attentionOperand has strides for the leading axes, and then for the one or two that a query sees.
type attentionOperand struct {
	kernel.View
	size int // of an element
}

func bindAttention(env *kernel.Env, p *kernel.Product) kernel.Kernel {
	a := &attention{env: env, instr: p.Instr}
	a.arrange(p)
	query, values := p.Instr.Args[queryOperand], p.Instr.Args[valuesOperand]
	positions := values.Shape[values.Rank()-2]
	const slack = 64 // the most that a panel is padded by
	features := max(query.Shape[query.Rank()-1], values.Shape[values.Rank()-1])
	a.packedBytes = (positions + slack) * (features + slack) * max(values.DType.Size(), p.Instr.Args[keysOperand].DType.Size())
	a.packs = ir.Product(a.leading[a.sharedFrom:]) >= 4*minBlockRows && a.packedBytes <= maxPackedBytes
	a.split(positions, query.Shape[query.Rank()-1]+values.Shape[values.Rank()-1])
	const step = 32
	for length := step; length < positions && positions >= minShortened; length += max(length/8/step, 1) * step {
		a.lengths = append(a.lengths, length)
	}
	a.lengths = append(a.lengths, positions)
	a.stages = make([][2]atomic.Pointer[attentionStages], len(a.lengths))

	a.blocks = ir.Product(a.leading[:a.splitAxis]) * kernel.CeilDiv(a.leading[a.splitAxis], a.splitSize)
	a.taskBlocks = 1
	if a.packs {
		const tasksPerThread = 6
		a.taskBlocks = kernel.CeilDiv(a.blocks, tasksPerThread*pool.Cores())
	}
	tasks, task := kernel.CeilDiv(a.blocks, a.taskBlocks), kernel.Task(a.runTask)
	if a.takesTurns = positions > maxBlockScores; a.takesTurns {
		return kernel.Kernel{Name: "attention", Shared: a.stagesFor(len(a.lengths)-1, a.splitSize).memory(), Run: func(t *kernel.Thread) {
			for i := range tasks {
				task(t, i)
			}
		}}
	}
	return kernel.Kernel{Name: "attention", Run: func(t *kernel.Thread) {
		if threads := t.Threads(); threads == 1 || tasks%threads != 1 {
			t.Parallel(tasks, task)
			return
		}
		// The others would wait for the odd task, so they share its products instead.
		t.Parallel(tasks-1, task)
		task(t, tasks-1)
	}}
}

func (a *attention) runTask(t *kernel.Thread, task int) {
	var packed packedOperands
	if a.packs {
		packed.reserve(t, a.packedBytes)
	}
	for block := task * a.taskBlocks; block < min((task+1)*a.taskBlocks, a.blocks); block++ {
		mark := t.Mark()
		a.runBlock(t, block, &packed)
		t.Release(mark)
	}
}

// arrange gives every operand strides for the same leading axes, with those that share their keys and values last.
func (a *attention) arrange(p *kernel.Product) {
	attrs, shape := p.Instr.Attrs.(*ir.Attention), p.Epilogue.Shape
	rank := len(shape) - 1
	views := slices.Concat([]kernel.View{p.Lhs, p.Rhs}, p.Others, []kernel.View{p.Epilogue.Outputs[0].View})
	for i, axes := range map[int][]int{keysOperand: attrs.KeyAxes, valuesOperand: attrs.ValueAxes} {
		strides := append(make([]int, rank), views[i].Strides[len(axes):]...)
		for k, axis := range axes {
			strides[axis] = views[i].Strides[k]
		}
		views[i].Strides = strides
	}
	var own, shared []int
	for _, axis := range ir.WideAxes(p.Static()[:rank]) {
		if views[keysOperand].Strides[axis] == 0 && views[valuesOperand].Strides[axis] == 0 {
			shared = append(shared, axis)
		} else {
			own = append(own, axis)
		}
	}
	// One more axis, of size 1, leaves something to split even for a single query.
	order := slices.Concat(own, shared)
	a.leading = append(ir.Pick(shape, order), 1)
	a.static = append(ir.Pick(p.Static(), order), 1)
	a.sharedFrom = len(own)
	for i, v := range slices.Concat(p.Instr.Args, p.Instr.Results) {
		view := views[i]
		if v.Rank() == 0 {
			view.Strides = make([]int, rank+1)
		}
		view.Strides = slices.Concat(ir.Pick(view.Strides, order), []int{0}, view.Strides[rank:])
		a.operands = append(a.operands, attentionOperand{view, v.DType.Size()})
	}
}

// split chooses the blocks. Where their lengths may differ they never span heads or
// entries of a batch, so that the bits of one do not depend on the masks of the others.
func (a *attention) split(positions, features int) {
	positions = max(positions, 1)
	rows, fewest := 1, minBlockRows
	if a.packs {
		fewest = minPackedRows
	}
	for axis, size := range slices.Backward(a.leading) {
		limit := min(max(blockScores/positions, fewest), maxBlockScores/positions)
		if axis < a.sharedFrom {
			if limit = smallBlockProducts / (positions * max(features, 1)); positions >= minShortened {
				limit = 1
			}
		}
		pieces := max(size/max(limit/rows, 1), 1)
		a.splitAxis, a.splitSize = axis, kernel.CeilDiv(size, pieces)
		if a.splitSize > fewest { // whole tiles of a product are fastest
			a.splitSize = min(gemm.RoundUp(a.splitSize, micro.TileRows), size)
		}
		if rows *= size; pieces > 1 {
			return
		}
	}
}

func (a *attention) runBlock(t *kernel.Thread, block int, packed *packedOperands) {
	pieces := kernel.CeilDiv(a.leading[a.splitAxis], a.splitSize)
	first := block % pieces * a.splitSize
	size := min(a.splitSize, a.leading[a.splitAxis]-first)
	offsets := kernel.Scratch[int](t, len(a.operands))
	for i, o := range a.operands {
		offsets[i] = o.Offset + first*o.Strides[a.splitAxis]
		for axis, rest := a.splitAxis-1, block/pieces; axis >= 0; axis-- {
			offsets[i] += rest % a.leading[axis] * o.Strides[axis]
			rest /= a.leading[axis]
		}
	}
	full := len(a.lengths) - 1
	length := full
	if full > 0 {
		// One hidden position stays. If its weight is zero, then so are those of the rest.
		lengths := raw.As[int32](t.In[a.operands[lengthsOperand].Buffer])
		visible := a.longest(lengths, offsets[lengthsOperand], a.splitAxis, size)
		length, _ = slices.BinarySearch(a.lengths[:full], min(visible, a.lengths[full])+1)
	}
	whole := t.Shares
	if !a.stagesFor(length, size).run(t, a, &whole, packed, offsets, length < full) {
		a.stagesFor(full, size).run(t, a, &whole, packed, offsets, false)
	}
	t.Shares = whole
}

// longest returns the greatest length among so many indices of an axis, and all those of the later ones.
func (a *attention) longest(lengths []int32, offset, axis, size int) int {
	if axis == len(a.leading)-1 {
		return int(lengths[offset])
	}
	longest, stride := 0, a.operands[lengthsOperand].Strides[axis]
	for i := 0; i < size && (i == 0 || stride != 0); i++ {
		longest = max(longest, a.longest(lengths, offset+i*stride, axis+1, a.leading[axis+1]))
	}
	return longest
}

func (a *attention) stagesFor(length, size int) *attentionStages {
	slot := &a.stages[length][0]
	if size < a.splitSize {
		slot = &a.stages[length][1]
	}
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, a.bindStages(size, a.lengths[length]))
	}
	return slot.Load()
}

// run runs the stages on one block. If that was shortened and should not have been, it stops and returns false.
func (s *attentionStages) run(t *kernel.Thread, a *attention, whole *kernel.Shares, packed *packedOperands, offsets []int, isShortened bool) bool {
	defer t.Release(t.Mark())
	buffers := t.Buffers(len(a.operands) + 2)
	result, scores, weights := len(a.operands)-1, len(a.operands), len(a.operands)+1
	for i, o := range a.operands {
		from := whole.In
		if i == result {
			from = whole.Out
		}
		// An operand without elements may be told to start anywhere.
		buffers[i] = from[o.Buffer][min(max(offsets[i]-s.before[i], 0)*o.size, len(from[o.Buffer])):]
	}
	memory := whole.Shared
	if !a.takesTurns || len(memory) < s.memory() {
		memory = t.Scratch(s.memory())
	}
	for i, block := range [...]ir.Type{s.scores, s.weights} {
		buffers[scores+i], memory = memory[:block.ByteLen()], memory[raw.RoundUp(block.ByteLen()):]
	}
	stage := func(k *kernel.Kernel, out int) {
		mark := t.Mark()
		for _, form := range k.Forms {
			buffers[form.Input] = packed[form.Input-keysOperand].get(t, form, buffers[form.Input])
		}
		t.In = buffers
		t.Out = buffers[out:][:1]
		t.Shared = memory[:k.Shared]
		k.Run(t)
		t.Release(mark)
	}
	stage(&s.score, scores)
	stage(&s.weigh, weights)
	if isShortened && !endsInZeros(s.weights, buffers[weights]) {
		return false
	}
	stage(&s.mix, result)
	return true
}

// endsInZeros reports whether the last element of every row is zero.
func endsInZeros(t ir.Type, data []byte) bool {
	length := t.Shape[t.Rank()-1]
	for last := length - 1; last < t.Len(); last += length {
		if scalar.Float(t.DType, scalar.Get(t.DType, data, last)) != 0 {
			return false
		}
	}
	return true
}
