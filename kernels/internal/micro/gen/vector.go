package main

import (
	"strings"

	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

// A storage is a way to keep B: load returns a vector of it, widened, from so many bytes a lane.
type storage struct {
	name      string
	laneBytes int
	load      func(r *routine, at vasm.Mem) vasm.Vec
}

func plain(lane vasm.Type) storage {
	return storage{strings.ToLower(lane.String()), lane.Size(), func(r *routine, at vasm.Mem) vasm.Vec { return r.Load(at) }}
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
	width, done := tileVectors(r.Target), r.Label()
	for panels := 1; panels <= micro.VectorPanels; panels++ {
		r.If(r.get("Cols"), vasm.LE, panels*width*r.lanes(), func() {
			t := &tile{routine: r, row: r.Int(0)}
			t.begin(1, panels*width)
			rows := []vasm.Reg{r.get("B")}
			for i := range panels - 1 {
				rows = append(rows, r.Int(rows[i]))
				r.advance(rows[i+1], "PanelStride")
			}
			a, stride := r.get("A"), r.get("BStride")
			r.Repeat(r.get("Depth"), 1, func() {
				x := r.Broadcast(r.lane, a.At(0))
				r.Inc(a, r.lane.Size())
				for i, row := range rows {
					for j := range width {
						r.mulAdd(t.sums[0][i*width+j], x, stored.load(r, row.At(j*r.lanes()*stored.laneBytes)))
					}
					r.Inc(row, stride)
				}
			})
			t.end()
			r.Jump(done)
		})
	}
	r.Mark(done)
}
