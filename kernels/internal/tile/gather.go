package tile

import (
	"math"
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// gather adds a node whose arguments are the offset that the indices give, and the first element of the table.
// Its view numbers the elements that it moves by with its own place.
func (g *graph) gather(n kernel.Node, indices []*node, shape []int) *node {
	var reach int64
	for axis, size := range shape {
		reach += int64(abs(n.View.Strides[axis])) * int64(size)
	}
	for _, term := range n.Terms {
		reach += int64(term.Limit)*int64(term.Stride) + int64(term.Wrap)
	}
	word := tensor.I32
	if reach > math.MaxInt32 {
		word = tensor.I64
	}
	var offset *node
	for i, term := range n.Terms {
		moved := g.clamped(indices[i], term, word)
		if term.Stride != 1 {
			moved = g.apply(ir.OpMul, moved, g.integer(word, int64(term.Stride)))
		}
		if offset != nil {
			moved = g.apply(ir.OpAdd, offset, moved)
		}
		offset = moved
	}
	table := g.load(n.DType, g.viewIn(inputs, kernel.View{Buffer: n.View.Buffer, Offset: n.View.Offset}))
	place := g.viewIn(numbers, kernel.View{Strides: n.View.Strides})
	return g.add(operation{kind: kernel.Gather, dtype: n.DType, args: [3]*node{offset, table}, view: place})
}

// clamped returns an index within the limit of its term, as a word.
func (g *graph) clamped(index *node, term kernel.Term, word tensor.DType) *node {
	_, greatest := scalar.Range(index.dtype)
	isWithin := index.dtype.IsUnsigned() && greatest <= uint64(term.Limit)
	if index.dtype.Size() < word.Size() || isWithin {
		if index = g.convert(index, word); isWithin {
			return index
		}
	}
	dtype, bits := index.dtype, unsigned(index.dtype)
	if term.Wrap != 0 {
		// As unsigned numbers, the sum is the lesser exactly if it has carried a negative index past zero.
		sum := g.apply(ir.OpAdd, index, g.integer(dtype, int64(term.Wrap)))
		index = g.bitcast(g.apply(ir.OpMin, g.bitcast(index, bits), g.bitcast(sum, bits)), dtype)
	}
	if dtype.IsSigned() {
		index = g.apply(ir.OpMax, index, g.integer(dtype, 0))
	}
	return g.convert(g.apply(ir.OpMin, index, g.integer(dtype, int64(term.Limit))), word)
}

// gathersAlong reports whether some node takes adjacent elements along an axis, which had then better be the columns.
func gathersAlong(a axis, nodes []*node) bool {
	takesAdjacent := func(n *node) bool { return n.kind == kernel.Gather && n.view.stride(a) == 1 }
	return a.Size >= fewColumns && slices.ContainsFunc(nodes, takesAdjacent)
}

// gather emits a loop that takes offsets as a, and the table as b.
func (c *compiler) gather(n *node) *register {
	word, size := n.args[0].dtype, n.dtype.Size()
	offsets, table := c.value(n.args[0]), c.value(n.args[1])
	steps, isMatrix := c.asMatrix(c.layoutOfView(layout{}, n.view))
	copiesRows := offsets.extent&perColumn == 0 && isMatrix && steps[1] == 1 && c.m.cols >= fewColumns
	sides := full
	if copiesRows {
		sides = perRow
	}
	if slices.ContainsFunc(n.view.strides, func(stride int) bool { return stride != 0 }) {
		offsets = c.sum(word, c.index(word, n.view, sides), offsets)
	}

	s, cost := step{extent: offsets.extent}, max(48/size, 1)
	switch {
	case copiesRows:
		s.extent |= perColumn
		s.loop = takeRow[int64](size)
		cost = 2
		if word == tensor.I32 {
			s.loop = takeRow[int32](size)
		}
	case word == tensor.I32:
		s.loop = takeElements[int32](size)
	default:
		s.loop = takeElements[int64](size)
	}
	return c.emit(instr{step: s, dst: c.newSlot(s.extent, size), args: arguments{offsets, table}}, cost)
}

// takeRow returns the loop that copies adjacent elements, from one offset on.
func takeRow[I int32 | int64](size int) kernel.Loop {
	return func(dst, offset, table, _ unsafe.Pointer, n int) {
		strided.Move(dst, unsafe.Add(table, int(*(*I)(offset))*size), n*size)
	}
}

func takeElements[I int32 | int64](size int) kernel.Loop {
	switch size {
	case 1:
		return take[uint8, I]
	case 2:
		return take[uint16, I]
	case 4:
		return take[uint32, I]
	case 8:
		return take[uint64, I]
	}
	return take[[2]uint64, I]
}

// take is as fast as the gather instructions of most CPUs, and far faster where microcode guards those.
func take[T any, I int32 | int64](dst, offsets, table, _ unsafe.Pointer, n int) {
	const unrolled = 4
	out, at, size := unsafe.Slice((*T)(dst), n), unsafe.Slice((*I)(offsets), n), int(unsafe.Sizeof(*new(T)))
	i := 0
	for ; i+unrolled <= n; i += unrolled {
		to, from := (*[unrolled]T)(unsafe.Add(dst, i*size)), (*[unrolled]I)(unsafe.Add(offsets, i*int(unsafe.Sizeof(at[0]))))
		to[0] = *(*T)(unsafe.Add(table, int(from[0])*size))
		to[1] = *(*T)(unsafe.Add(table, int(from[1])*size))
		to[2] = *(*T)(unsafe.Add(table, int(from[2])*size))
		to[3] = *(*T)(unsafe.Add(table, int(from[3])*size))
	}
	for ; i < n; i++ {
		out[i] = *(*T)(unsafe.Add(table, int(at[i])*size))
	}
}
