package main

import (
	"strings"

	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

// A storage is a way to keep an operand, in so many bytes a lane. If it is narrow, load widens a vector of it.
type storage struct {
	name      string
	laneBytes int
	load      func(r *routine, at vasm.Mem) vasm.Vec
}

func plain(lane vasm.Type) storage {
	return storage{strings.ToLower(lane.String()), lane.Size(), nil}
}

func widened(to, from vasm.Type, laneBytes int) storage {
	return storage{strings.ToLower(from.String()), laneBytes, func(r *routine, at vasm.Mem) vasm.Vec { return r.LoadConverted(to, from, at) }}
}

var bfloat16 = storage{"bf16", 2, func(r *routine, at vasm.Mem) vasm.Vec {
	return r.ShiftLeft(vasm.U32, r.LoadConverted(vasm.U32, vasm.U16, at), 16)
}}

// vector multiplies one row by a few panels at once: that makes enough chains
// to hide their latency, and enough streams to keep memory busy.
func vector(r *routine, stored storage) {
	set, done := micro.Set{Lanes: 1, Width: tileVectors(r.Target)}, r.Label()
	for width := set.NarrowWidth(); width <= set.Width; width++ {
		r.If(r.get("PanelWidth"), vasm.EQ, width*r.lanes(), func() {
			for panels := 1; panels <= micro.VectorPanels; panels++ {
				r.If(r.get("Cols"), vasm.EQ, panels*width*r.lanes(), func() {
					t := &tile{routine: r, row: r.Int(0)}
					t.begin(1, panels*width)
					t.vector(stored, panels, width)
					t.end()
					r.Jump(done)
				})
			}
		})
	}
	r.Mark(done)
}

func (t *tile) vector(stored storage, panels, width int) {
	rows := []vasm.Reg{t.get("B")}
	for i := range panels - 1 {
		rows = append(rows, t.Int(rows[i]))
		t.advance(rows[i+1], "PanelStride")
	}
	a, stride := t.get("A"), t.get("BStride")
	// With one row, it is cheaper to offset B: the excess is then the same in every column.
	var offsets, excess vasm.Vec
	if t.offset() {
		offsets, excess = t.offsets(), t.Zero()
	}
	t.Repeat(t.get("Depth"), 1, func() {
		x := t.Broadcast(t.lane, a.At(0))
		if t.offset() {
			t.mulAdd(excess, offsets, x)
		}
		t.Inc(a, t.lane.Size())
		for i, row := range rows {
			for j := range width {
				if sum := t.sums[0][i*width+j]; t.offset() {
					t.mulAdd(sum, t.factor(t.Load(row.At(j*t.Bytes())), offsets), x)
				} else {
					t.mulAddStored(sum, stored, row, j, x)
				}
			}
			t.Inc(row, stride)
		}
	})
	if t.offset() {
		t.subtract(func(int) vasm.Vec { return excess })
	}
}

// mulAddStored adds to sum the product of x and a vector of a stored row.
func (r *routine) mulAddStored(sum vasm.Vec, stored storage, row vasm.Reg, vector int, x vasm.Vec) {
	if at := row.At(vector * r.lanes() * stored.laneBytes); stored.load == nil {
		r.mulAddFrom(sum, at, x)
	} else {
		r.mulAdd(sum, stored.load(r, at), x)
	}
}

func (r *routine) loadStored(stored storage, at vasm.Mem) vasm.Vec {
	if stored.load == nil {
		return r.Load(at)
	}
	return stored.load(r, at)
}
