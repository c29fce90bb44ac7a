package plan

import (
	"slices"
	"sort"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
)

// Journal is the Host of a thread that runs a plan with variables. It is told of each part of one
// before that changes, so that a call which fails can be undone.
type Journal interface{ Touch(part []byte) }

// JournalPage is the size in bytes of what a Journal keeps at a time, so parts closer than this may as well be one.
const JournalPage = 4 << 10

// journal puts a call before an item for each variable that it writes.
func (a *assembler) journal(it *item) {
	for i, to := range it.writes {
		if !a.isVariable[a.plan.layout.Home[to.buffer]] {
			continue
		}
		t := &template{journal: &i}
		entry := &item{op: cell.Call, source: it.source, scope: it.scope, writes: []ref{to}}
		if it.kernel != nil {
			t.spec = it.kernel.spec
		}
		if op, ok := t.spec.(*kernel.Op); ok && op.Instr.Op == ir.OpScatter {
			entry.reads = []ref{it.reads[len(it.writes)]}
		}
		a.call(entry, t, -1)
	}
}

// journalKernel returns the kernel that touches what one output of a spec will write.
// It has that output alone, and for a scatter the indices as its input.
func journalKernel(spec kernel.Spec, output int) kernel.Kernel {
	run := func(t *kernel.Thread) { t.Host.(Journal).Touch(t.Out[0]) }
	if product, ok := spec.(*kernel.Product); ok {
		spec = product.Epilogue
	}
	switch spec := spec.(type) {
	case *kernel.Program:
		out := spec.Outputs[output]
		size := spec.Nodes[out.Node].DType.Size()
		written := newBlock(spec.Shape, out.View.Strides, size)
		run = func(t *kernel.Thread) { written.touch(t, out.View.Offset*size) }
	case *kernel.Op:
		if windows := scatterWindows(spec.Instr, output); windows != nil {
			run = windows
		}
	}
	return kernel.Kernel{Name: "journal", Run: run}
}

// A block is strided elements, as runs of bytes.
type block struct {
	// The first run is from start up to end, and there is one more for each step along the axes.
	start, end int
	axes       []byteAxis
}

type byteAxis struct{ size, stride int }

func newBlock(shape, strides []int, elementSize int) block {
	b := block{end: elementSize}
	var axes []byteAxis
	for axis, size := range shape {
		stride := strides[axis] * elementSize
		if size > 1 && stride < 0 {
			b.start += (size - 1) * stride
		}
		if size > 1 && stride != 0 {
			axes = append(axes, byteAxis{size, max(stride, -stride)})
		}
	}
	b.end += b.start
	sort.Slice(axes, func(i, j int) bool { return axes[i].stride < axes[j].stride })
	for len(axes) > 0 && axes[0].stride <= b.end-b.start+JournalPage/2 {
		b.end += (axes[0].size - 1) * axes[0].stride
		axes = axes[1:]
	}
	b.axes = axes
	return b
}

func (b block) touch(t *kernel.Thread, offset int) {
	if len(b.axes) == 0 {
		t.Host.(Journal).Touch(t.Out[0][offset+b.start : offset+b.end])
		return
	}
	outer := b.axes[len(b.axes)-1]
	b.axes = b.axes[:len(b.axes)-1]
	for i := range outer.size {
		b.touch(t, offset+i*outer.stride)
	}
}

// scatterWindows returns what touches each window of a scatter. It is nil for any other op, and if touching everything is quicker.
func scatterWindows(in *ir.Instr, output int) func(t *kernel.Thread) {
	if in.Op != ir.OpScatter {
		return nil
	}
	a, n := in.Attrs.(*ir.Indexing), len(in.Results)
	operand, indices, updates := in.Args[output], in.Args[n], in.Args[n+1]
	size, strides := operand.DType.Size(), kernel.RowMajor(operand.Shape)
	window := slices.Repeat([]int{1}, operand.Rank())
	for i, axis := range a.OperandWindowAxes(operand.Rank()) {
		window[axis] = updates.Shape[a.WindowAxes[i]]
	}
	batch := ir.Axes(indices.Rank(), []int{a.IndexAxis})
	count := ir.Product(ir.Pick(indices.Shape, batch))
	if updates.Len() == 0 || count > operand.ByteLen()/(JournalPage/16) {
		return nil
	}
	written := newBlock(window, strides, size)
	indexStrides := append(kernel.RowMajor(indices.Shape), 0)

	// locate returns the first element of window number i, or -1 if it is dropped.
	locate := func(data []byte, i int) int {
		vector, first := 0, 0
		for _, axis := range slices.Backward(batch) {
			position := i % indices.Shape[axis]
			i /= indices.Shape[axis]
			vector += position * indexStrides[axis]
			if pair := slices.Index(a.IndexBatch, axis); pair >= 0 {
				first += position * strides[a.OperandBatch[pair]]
			}
		}
		for component, axis := range a.IndexMap {
			start := scalar.Int(indices.DType, scalar.Get(indices.DType, data, vector+component*indexStrides[a.IndexAxis]))
			if start < 0 || start > int64(operand.Shape[axis]-window[axis]) {
				return -1
			}
			first += int(start) * strides[axis]
		}
		return first
	}
	return func(t *kernel.Thread) {
		for i := range count {
			if first := locate(t.In[0], i); first >= 0 {
				written.touch(t, first*size)
			}
		}
	}
}
