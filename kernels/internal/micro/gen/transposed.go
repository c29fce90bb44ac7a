package main

import "github.com/amber/amber/kernels/internal/vasm"

// transposed gives each row of B a lane, by transposing squares of it in registers. A square serves several
// rows of A. One row alone takes several squares at a time instead, since each sum is one chain of multiply-adds.
func transposed(r *routine, stored storage) {
	row, ahead := r.Int(0), r.get("Ahead")
	for height := 4; height > 0; height-- {
		r.whileBelow(row, height, "Rows", func(vasm.Reg) {
			col := r.Int(0)
			run := func(vectors int, ragged bool) {
				t := &tile{routine: r, row: row, col: col, ragged: ragged}
				t.begin(height, vectors)
				t.transposed(stored, ahead)
				t.end()
			}
			if vectors := min(32/r.lanes(), 4); height == 1 {
				// So many long rows would be more streams than a CPU follows.
				r.If(r.get("Depth"), vasm.LE, 256, func() {
					r.whileBelow(col, vectors*r.lanes(), "Cols", func(vasm.Reg) { run(vectors, false) })
				})
			}
			r.While(col, vasm.LT, r.get("Cols"), func() {
				run(1, true)
				r.Inc(col, r.lanes())
			})
		})
	}
}

func (t *tile) transposed(stored storage, ahead vasm.Reg) {
	a, offsets := make([]vasm.Reg, len(t.sums)), t.Address(t.get("RowOffsets").Index(t.row, 8))
	for i := range a {
		a[i] = t.LoadInt(offsets.At(8 * i))
		t.advance(a[i], "A")
	}
	stride, b := t.get("BStride"), t.Int(t.col)
	t.MulInt(b, stride)
	t.advance(b, "B")
	var live vasm.Reg
	if t.ragged {
		live = t.lastLanes()
	}
	// squares adds a vector's length of the depth to each sum, but for the steps that skip leaves out.
	squares := func(skip func(step int, add func())) {
		row := t.Int(b)
		for j := range t.sums[0] {
			square := make([]vasm.Vec, t.lanes())
			for i := range square {
				square[i] = t.loadStored(stored, row.At(0))
				if bytes := t.lanes() * stored.laneBytes; i*bytes%cacheLine == 0 {
					t.Prefetch(ahead.At(0))
					t.advance(ahead, "AheadStep")
				}
				if t.ragged { // the last row stands in for those beyond it
					t.If(live, vasm.GT, i+1, func() { t.Inc(row, stride) })
				} else {
					t.Inc(row, stride)
				}
			}
			for step, v := range t.Transpose(t.lane, square) {
				skip(step, func() {
					for i, sums := range t.sums {
						t.mulAdd(sums[j], t.Broadcast(t.lane, a[i].At(step*t.lane.Size())), v)
					}
				})
			}
		}
	}
	left := t.get("Depth")
	t.Repeat(left, t.lanes(), func() {
		squares(func(_ int, add func()) { add() })
		for _, row := range a {
			t.Inc(row, t.Bytes())
		}
		t.Inc(b, t.lanes()*stored.laneBytes)
	})
	// The last squares end with the depth, and so begin with steps that are done.
	t.If(left, vasm.GT, 0, func() {
		t.Dec(left, t.lanes())
		for _, row := range a {
			t.SetInt(row, t.Address(row.Index(left, t.lane.Size())))
		}
		t.SetInt(b, t.Address(b.Index(left, stored.laneBytes)))
		squares(func(step int, add func()) { t.If(left, vasm.GE, -step, add) })
	})
}
