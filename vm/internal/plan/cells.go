package plan

import (
	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/internal/kernel/cell"
	"github.com/amber/amber/kernels"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm/internal/fuse"
	"github.com/amber/amber/vm/internal/memory"
)

// A literal is what a cell holds at the start: the bytes of a scalar or a strip, or else a size.
type literal struct {
	dtype tensor.DType
	data  string
	size  int
}

func literalOf(v *ir.Value) literal {
	if a, ok := v.Def.Attrs.(*ir.SizeOf); ok {
		return literal{dtype: v.DType, size: int(a.Size)}
	}
	return literal{dtype: v.DType, data: string(kernel.Bytes(v.Def.Literal()))}
}

// literal returns the one cell that holds a literal.
func (l *lowering) literal(value literal) ref {
	r, known := l.literalCells[value]
	if !known {
		r = l.buffer(memory.ReadOnly, ir.TensorOf(value.dtype, max(len(value.data)/value.dtype.Size(), 1)))
		l.literalCells[value] = r
		l.literals[r.buffer] = value
	}
	return r
}

func (l *lowering) newCell(dtype tensor.DType, lanes int) ref {
	return l.buffer(memory.Cell, ir.TensorOf(dtype, lanes))
}

// isInCell reports whether r is a cell or some of its lanes, known before the program runs.
func (l *lowering) isInCell(r ref) bool {
	return l.isCellBuffer(r.buffer) && r.window == nil && !ir.IsSymbolic(r.start)
}

func (l *lowering) isCellBuffer(buffer int) bool {
	_, isLiteral := l.literals[buffer]
	return isLiteral || l.classes[buffer] == memory.Cell
}

func (l *lowering) isCell(r ref) bool { return l.isCellBuffer(r.buffer) && l.isWhole(r) }

// lanes returns the number of elements in r if a cell could hold just those, and otherwise 0.
func (l *lowering) lanes(r ref) int {
	size := r.dtype.Size()
	if bytes := l.z.Sub(r.end, r.start); 0 < size && size <= 8 && (bytes == size || bytes == cell.Lanes*size) {
		return bytes / size
	}
	return 0
}

// part returns some adjacent elements of r.
func (l *lowering) part(r ref, first, count int) ref {
	r.start = l.z.Add(r.start, l.z.Mul(first, r.dtype.Size()))
	r.end = l.z.Add(r.start, l.z.Mul(count, r.dtype.Size()))
	return r
}

// inCell returns a cell that holds a scalar or a strip, having loaded it if need be.
func (l *lowering) inCell(source *ir.Instr, r ref) ref {
	if l.isCell(r) {
		return r
	}
	loaded := l.newCell(r.dtype, l.lanes(r))
	l.copy(source, loaded, r)
	return loaded
}

func (l *lowering) copy(source *ir.Instr, to, from ref) { l.update(source, to, from, 0) }

// update is copy, with item.updates. If from is a scalar cell, to may be a strip.
func (l *lowering) update(source *ir.Instr, to, from ref, updates int) {
	if from.end == from.start {
		return
	}
	it := &item{op: cell.Copy, source: source, reads: []ref{from}, writes: []ref{to}, updates: updates}
	switch lanes := l.lanes(to); {
	case l.isCell(to) && l.isCell(from):
		it.op = cell.Move
	case l.isCell(to) && l.isInCell(from) && lanes == 1:
		it.op = cell.Spread
	case l.isCell(to) && lanes == 1:
		it.op = cell.Load
	case l.isCell(to):
		it.op = cell.LoadStrip
	case lanes == 0, !l.isCell(from) && l.isWhole(from) && l.isWhole(to): // the latter may turn out to be one buffer
	case lanes == 1 && l.isInCell(from):
		it.op = cell.Store
	case lanes == 1:
		it.op, it.reads[0] = cell.Store, l.inCell(source, from)
	default:
		it.op, it.reads[0] = cell.StoreStrip, l.inCell(source, from)
	}
	l.add(it)
	if to.window != nil {
		l.respread(source, to)
	}
}

// pack makes a strip of four elements.
func (l *lowering) pack(source *ir.Instr, to ref, elements []ref) {
	for i, r := range elements {
		if !l.isInCell(r) {
			elements[i] = l.inCell(source, r)
		}
	}
	l.add(&item{op: cell.Pack, source: source, reads: elements, writes: []ref{to}})
}

// group lowers a fused group of one element or of four to an instruction for each of its loops.
func (l *lowering) group(s *fuse.Step, reads, writes []ref) {
	p := s.Spec.(*kernel.Program)
	lanes := ir.Product(p.Shape)
	primitives, outputs := kernels.Primitives(l.Env.ISA, p)

	// A loop whose output is a cell writes there at once.
	homes := map[int]ref{}
	for i, out := range p.Outputs {
		if to := writes[i]; l.isCell(to) && l.lanes(to) == lanes && out.View.Offset == 0 && isAdjacent(out.View) {
			homes[outputs[i]] = to
		}
	}
	values := make([]ref, len(primitives))
	for i := range primitives {
		switch n := &primitives[i]; n.Kind {
		case kernel.Literal:
			values[i] = l.literal(literal{dtype: n.DType, data: string(raw.Bytes(n.Bits[:])[:n.DType.Size()])})
		case kernel.Load:
			values[i] = l.read(s.Instr, reads[n.View.Buffer], n.View)
		case kernel.Apply:
			home, isOutput := homes[i]
			if !isOutput {
				home = l.newCell(n.DType, lanes)
			}
			values[i] = home
			l.add(&item{op: cell.Apply, source: s.Instr, primitive: n, reads: ir.Pick(values, n.Args), writes: []ref{home}})
		}
	}
	for i, out := range p.Outputs {
		updates := 0
		if i < s.Updates {
			updates = 1
		}
		if from := values[outputs[i]]; from != writes[i] {
			l.write(s.Instr, writes[i], out.View, from, updates)
		}
	}
}

func isAdjacent(view kernel.View) bool { return len(view.Strides) == 0 || view.Strides[0] == 1 }

// lane returns the element that a view has for one lane.
func (l *lowering) lane(buffer ref, view kernel.View, lane int) ref {
	return l.part(buffer, l.z.Add(view.Offset, l.z.Mul(lane, view.Strides[0])), 1)
}

// read returns a cell with the elements of a view.
func (l *lowering) read(source *ir.Instr, buffer ref, view kernel.View) ref {
	switch {
	case len(view.Strides) == 0 || view.Strides[0] == 0:
		return l.inCell(source, l.part(buffer, view.Offset, 1))
	case isAdjacent(view):
		return l.inCell(source, l.part(buffer, view.Offset, cell.Lanes))
	}
	elements := make([]ref, cell.Lanes)
	for lane := range elements {
		elements[lane] = l.lane(buffer, view, lane)
	}
	strip := l.newCell(buffer.dtype, cell.Lanes)
	l.pack(source, strip, elements)
	return strip
}

// write stores a cell through a view.
func (l *lowering) write(source *ir.Instr, buffer ref, view kernel.View, from ref, updates int) {
	switch {
	case len(view.Strides) == 0:
		l.update(source, l.part(buffer, view.Offset, 1), from, updates)
	case isAdjacent(view):
		l.update(source, l.part(buffer, view.Offset, cell.Lanes), from, updates)
	default:
		for lane := range cell.Lanes {
			l.update(source, l.lane(buffer, view, lane), l.part(from, lane%l.lanes(from), 1), updates)
			updates = 1
		}
	}
}
