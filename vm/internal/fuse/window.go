package fuse

import (
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
)

// maxDroppedBytes bounds the block that a scatter writes through a window. The machine copies that much by itself.
const maxDroppedBytes = 4 << 10

func (f *fuser) dynamicSlice(in *ir.Instr) {
	x := in.Args[0]
	w := f.newWindow(x, in.Results[0].Shape, f.each(in.Args[1:]), false)
	f.view(in, x, w.value, w.view)
	f.open(in, w)
}

func (f *fuser) dynamicUpdateSlice(in *ir.Instr) {
	result, update := in.Results[0], in.Args[1]
	w := f.newWindow(result, update.Shape, f.each(in.Args[2:]), false)
	if joined := underReshapes(update); joined.Is(ir.OpConcat) && isInCells(joined) && f.isDense(w.view, update.Shape) {
		f.writeParts(joined.Def, w.value, access{w.view.offset, f.dense(joined.Shape).strides}, true)
	} else {
		f.writePart(in, update, w.value, w.view).Updates = 1
	}
	f.open(in, w)
	f.takeOver(in, result, in.Args[0])
}

// isInCells reports whether a concatenation is too long for a cell, and each of its parts is one.
func isInCells(joined *ir.Value) bool {
	return !IsCell(joined.Type) && !slices.ContainsFunc(joined.Def.Args, func(part *ir.Value) bool { return !IsCell(part.Type) })
}

// underReshapes returns the value that has the same elements as v, in the same order.
func underReshapes(v *ir.Value) *ir.Value {
	isReshape := func() bool {
		if !v.Is(ir.OpBroadcast) {
			return v.Is(ir.OpReshape)
		}
		x := v.Def.Args[0]
		inOrder := slices.IsSorted(v.Def.Attrs.(*ir.Broadcast).Axes)
		return inOrder && slices.Equal(ir.Pick(x.Shape, ir.WideAxes(x.Shape)), ir.Pick(v.Shape, ir.WideAxes(v.Shape)))
	}
	for isReshape() {
		v = v.Def.Args[0]
	}
	return v
}

// replace schedules a scatter that replaces one short run of elements, as a copy through a window. It reports whether in is one.
func (f *fuser) replace(in *ir.Instr) bool {
	a, combine := in.Attrs.(*ir.Indexing), in.Regions[0]
	if len(in.Results) != 1 || len(combine.Body) > 0 || combine.Results[0] != combine.Params[1] || len(a.IndexBatch) > 0 {
		return false
	}
	result, indices, update := in.Results[0], underReshapes(in.Args[1]), in.Args[2]
	isShort := update.IsStatic() && 0 < update.ByteLen() && update.ByteLen() <= maxDroppedBytes
	hasOneIndex := len(a.IndexMap) > 0 && f.count(indices) == len(a.IndexMap)
	if !isShort || !hasOneIndex {
		return false
	}
	block, starts := slices.Repeat([]int{1}, result.Rank()), make([]Place, result.Rank())
	for i, axis := range a.OperandWindowAxes(result.Rank()) {
		block[axis] = update.Shape[a.WindowAxes[i]]
	}
	for i, axis := range a.IndexMap {
		if starts[axis] = (Place{indices, i, 1}); indices.Is(ir.OpConcat) && len(indices.Def.Args) == len(a.IndexMap) {
			starts[axis] = f.all(indices.Def.Args[i])
		}
	}
	for axis, size := range block {
		if !f.Proves(size, result.Shape[axis]) {
			return false
		}
	}
	w := f.newWindow(result, block, starts, true)
	if !f.isDense(w.view, block) {
		return false
	}
	s := f.step(Copy, in)
	s.Reads = f.places([]*ir.Value{update})
	s.Writes = []Place{{w.value, w.view.offset, update.Len()}}
	s.Updates = 1
	f.open(in, w)
	f.takeOver(in, result, in.Args[0])
	return true
}

// A window is a block of a tensor whose place is known only at run time.
type window struct {
	// value stands for the tensor's elements from the block's start on. It is the tensor itself if the start is constant.
	value *ir.Value
	view  access
	// reads holds the tensor, and then the element that is the index of each term.
	reads []Place
	terms []kernel.Term
	drops bool
}

func (f *fuser) each(values []*ir.Value) (places []Place) {
	for _, v := range values {
		places = append(places, f.all(v))
	}
	return places
}

// newWindow takes the element that starts each axis, or no place for 0.
func (f *fuser) newWindow(x *ir.Value, block []int, starts []Place, drops bool) window {
	w := window{value: x, view: f.dense(x.Shape), reads: []Place{f.all(x)}, drops: drops}
	span := f.count(x)
	for axis, start := range starts {
		if start.Value == nil {
			continue
		}
		term := kernel.Term{Limit: f.Sub(x.Shape[axis], block[axis]), Stride: w.view.strides[axis]}
		if index, known := f.clamped(start.Value, term.Limit); known && !drops {
			w.view.offset = f.Add(w.view.offset, f.Mul(index, term.Stride))
			continue
		}
		start.Value, term.Wrap = unwrapped(start.Value)
		w.reads = append(w.reads, start)
		w.terms = append(w.terms, term)
		span = f.Sub(span, f.Mul(term.Limit, term.Stride))
	}
	if len(w.terms) > 0 {
		w.value = &ir.Value{Type: ir.TensorOf(x.DType, span)}
	}
	return w
}

// unwrapped matches i < 0 ? i + n : i, which is how NumPy's indices count from the end. It returns i and n, or else v and 0.
// Whatever checks an index has to tell the negative ones apart in any case, so it adds n to them at no cost.
func unwrapped(v *ir.Value) (index *ir.Value, n int) {
	choice := underReshapes(v)
	if !choice.Is(ir.OpSelect) || !v.DType.IsSigned() {
		return v, 0
	}
	test, sum, index := choice.Def.Args[0], choice.Def.Args[1], choice.Def.Args[2]
	isLess := test.Is(ir.OpCompare) && test.Def.Attrs.(*ir.Compare).Direction == ir.LT
	if !isLess || !sum.Is(ir.OpAdd) || test.Def.Args[0] != index || sum.Def.Args[0] != index || !index.Equal(choice.Type) {
		return v, 0
	}
	zero, zeroKnown := ir.SplatBits(test.Def.Args[1])
	bits, sizeKnown := ir.SplatBits(sum.Def.Args[1])
	size := scalar.Int(v.DType, bits)
	if !zeroKnown || zero != 0 || !sizeKnown || size <= 0 || size > ir.MaxElements {
		return v, 0
	}
	return index, int(size)
}

// clamped returns a start index within [0, limit], if that is known before the program runs.
func (f *fuser) clamped(start *ir.Value, limit int) (index int, known bool) {
	bits, constant := ir.SplatBits(start)
	n := scalar.Int(start.DType, bits)
	if n < 0 && start.DType.IsUnsigned() {
		n = ir.MaxElements
	}
	index = int(min(max(n, 0), ir.MaxElements))
	switch {
	case limit == 0, constant && f.Proves(limit, index):
		return limit, true
	case constant:
		return index, index == 0 || f.Proves(index, limit)
	}
	return 0, false
}

func (f *fuser) open(in *ir.Instr, w window) {
	if len(w.terms) == 0 {
		return
	}
	s := f.step(Window, in, w.value)
	s.Terms, s.Drops = w.terms, w.drops
	for _, read := range w.reads {
		whole := f.places([]*ir.Value{read.Value})
		f.finishers = append(f.finishers, func() {
			s.Reads = append(s.Reads, Place{whole[0].Value, f.Add(whole[0].Offset, read.Offset), read.Count})
		})
	}
}
