package main

import "github.com/amber/amber/kernels/internal/vasm"

// transposed gives each row of B a lane, by transposing squares of it in registers. It takes
// several vectors of rows at a time, since each is one chain of multiply-adds.
func transposed(r *routine, stored storage) {
	col := r.Int(0)
	run := func(vectors int, ragged bool) {
		t := &tile{routine: r, row: r.Int(0), col: col, ragged: ragged}
		t.begin(1, vectors)
		t.transposed(stored)
		t.end()
	}
	vectors := min(32/r.lanes(), 4)
	r.whileBelow(col, vectors*r.lanes(), "Cols", func(vasm.Reg) { run(vectors, false) })
	r.While(col, vasm.LT, r.get("Cols"), func() {
		run(1, true)
		r.Inc(col, r.lanes())
	})
}

func (t *tile) transposed(stored storage) {
	a, stride, b := t.get("A"), t.get("BStride"), t.Int(t.col)
	t.MulInt(b, stride)
	t.advance(b, "B")
	var live vasm.Reg
	if t.ragged {
		live = t.lastLanes()
	}
	// squares adds a vector's length of the depth to each sum, but for the steps that skip leaves out.
	squares := func(skip func(step int, add func())) {
		row := t.Int(b)
		for _, sum := range t.sums[0] {
			square := make([]vasm.Vec, t.lanes())
			for i := range square {
				square[i] = t.loadStored(stored, row.At(0))
				if t.ragged { // the last row stands in for those beyond it
					t.If(live, vasm.GT, i+1, func() { t.Inc(row, stride) })
				} else {
					t.Inc(row, stride)
				}
			}
			for step, v := range t.Transpose(t.lane, square) {
				skip(step, func() { t.mulAdd(sum, t.Broadcast(t.lane, a.At(step*t.lane.Size())), v) })
			}
		}
	}
	left := t.get("Depth")
	t.Repeat(left, t.lanes(), func() {
		squares(func(_ int, add func()) { add() })
		t.Inc(a, t.Bytes())
		t.Inc(b, t.lanes()*stored.laneBytes)
	})
	// The last squares end with the depth, and so begin with steps that are done.
	t.If(left, vasm.GT, 0, func() {
		t.Dec(left, t.lanes())
		t.SetInt(a, t.Address(a.Index(left, t.lane.Size())))
		t.SetInt(b, t.Address(b.Index(left, stored.laneBytes)))
		squares(func(step int, add func()) { t.If(left, vasm.GE, -step, add) })
	})
}
