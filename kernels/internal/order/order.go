// Package order holds the kernels of sort and top_k.
//
// Nearly every comparator maps both sides through one function and compares the
// outcomes, perhaps for several keys in turn. Such keys are computed once, as
// 32-bit words whose unsigned order is the wanted one, and rows are radix sorted
// by them. Any other comparator drives a merge sort, many merges at a time.
package order

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
)

// elementsPerTask is the least that a task works on, given enough.
const elementsPerTask = 1 << 12

// A layout sees the operands as [outer, length, inner], and the results as [outer, kept, inner].
type layout struct {
	rows, length, kept, inner int
	// sizes has the size of the elements of each operand that is rearranged.
	sizes []int
}

func newLayout(operands []*ir.Value, axis int) layout {
	x := operands[0]
	l := layout{rows: x.Len() / x.Shape[axis], length: x.Shape[axis], kept: x.Shape[axis], inner: ir.Product(x.Shape[axis+1:])}
	for _, operand := range operands {
		l.sizes = append(l.sizes, operand.DType.Size())
	}
	return l
}

// start returns the first element of a row, where rows have the given length.
func (l *layout) start(row, length int) int { return row/l.inner*length*l.inner + row%l.inner }

// place fills a row of the results from index first on with the operands' elements at the given offsets.
func (l *layout) place(t *kernel.Thread, row, first int, offsets []int) {
	at := l.start(row, l.kept) + first*l.inner
	if l.inner == 1 {
		for k, size := range l.sizes {
			strided.Take(strided.At(t.Out[k], at*size), raw.Pointer(t.In[k]), offsets, size, size)
		}
		return
	}
	defer t.Release(t.Mark())
	targets := kernel.Scratch[int](t, len(offsets))
	for i := range targets {
		targets[i] = at + i*l.inner
	}
	for k, size := range l.sizes {
		strided.Transfer(raw.Pointer(t.Out[k]), raw.Pointer(t.In[k]), targets, offsets, size, size)
	}
}

// Sort binds sort.
func Sort(env *kernel.Env, op *kernel.Op) kernel.Kernel {
	l := newLayout(op.Instr.Args, op.Instr.Attrs.(*ir.OnAxis).Axis)
	if keys := findKeys(env.ISA, op.Instr.Regions[0]); keys != nil {
		return bindKeyed(op.Instr, l, keys)
	}
	return bindMerge(l, op.Regions[0])
}

// TopK binds top_k.
func TopK(_ *kernel.Env, op *kernel.Op) kernel.Kernel {
	x := op.Instr.Args[0]
	l := newLayout(op.Instr.Args, x.Rank()-1)
	l.kept = int(op.Instr.Attrs.(*ir.TopK).K)
	return bindKeyed(op.Instr, l, operandKeys(x.DType))
}
