package main

import (
	"slices"

	"github.com/amber/amber/kernels/internal/vasm"
)

// A tile is a matrix of sums in registers, with its place in a Block.
type tile struct {
	*routine
	sums [][]vasm.Vec // by row, then by vector
	row  vasm.Reg
	// col counts elements. It is unset in a tile that spans the block.
	col vasm.Reg
	// ragged is set if the last vector may reach past Cols.
	ragged bool
}

// begin makes the sums: zeros, or what Dst holds.
func (t *tile) begin(rows, vectors int) {
	t.sums = make([][]vasm.Vec, rows)
	for i := range t.sums {
		for range vectors {
			t.sums[i] = append(t.sums[i], t.Zero())
		}
	}
	t.ifSet("Resume", func(vasm.Reg) {
		t.each(t.get("Dst"), "DstStride", func(sum vasm.Vec, at vasm.Mem, tail *vasm.Tail) { t.Set(sum, t.load(at, tail)) })
	})
}

// end applies the Result to the sums.
func (t *tile) end() {
	t.scale()
	t.ifSet("Addend", func(addend vasm.Reg) {
		t.each(addend, "AddendStride", func(sum vasm.Vec, at vasm.Mem, tail *vasm.Tail) {
			t.Set(sum, t.Add(t.lane, sum, t.load(at, tail)))
		})
	})
	t.clamp()
	if t.ragged && t.Target == vasm.AVX2 {
		// Masked stores are slow on AMD's older cores.
		whole := *t
		whole.ragged = false
		t.IfElse(t.lastLanes(), vasm.GE, t.lanes(), whole.store, t.store)
		return
	}
	t.store()
}

// subtract takes a vector for each column off the sums.
func (t *tile) subtract(excess func(vector int) vasm.Vec) {
	for j := range t.sums[0] {
		v := excess(j)
		for _, row := range t.sums {
			t.Set(row[j], t.Sub(t.lane, row[j], v))
		}
	}
}

func (t *tile) scale() {
	if !t.lane.IsFloat() {
		return
	}
	t.byColumn([]string{"Shift"}, func(sum vasm.Vec, v []vasm.Vec) vasm.Vec { return t.Add(t.lane, sum, v[0]) })
	t.byColumn([]string{"Scale", "Bias"}, func(sum vasm.Vec, v []vasm.Vec) vasm.Vec { return t.MulAdd(t.lane, sum, v[0], v[1]) })
}

// byColumn changes each sum by its values in some fields of type micro.Column, if the first is set.
func (t *tile) byColumn(fields []string, change func(sum vasm.Vec, values []vasm.Vec) vasm.Vec) {
	t.ifSet(fields[0], func(vasm.Reg) {
		tails, next, values := t.tails(), make([]vasm.Reg, len(fields)), make([]vasm.Vec, len(fields))
		for j, tail := range tails {
			for i, field := range fields {
				if j == 0 {
					next[i] = t.column(t.field(field), t.col)
				} else {
					step := t.LoadInt(t.field(field).Plus(8))
					for lanes := t.lanes(); lanes > 0; lanes -= 8 {
						t.SetInt(next[i], t.Address(next[i].Index(step, min(lanes, 8))))
					}
				}
				values[i] = t.load(next[i].At(0), tail)
			}
			for _, row := range t.sums {
				t.Set(row[j], change(row[j], values))
			}
		}
	})
}

func (t *tile) clamp() {
	if !t.lane.IsFloat() {
		return
	}
	t.ifSet("Bounds", func(bounds vasm.Reg) {
		for side, beyond := range []vasm.Cond{vasm.LT, vasm.GT} {
			bound := t.Broadcast(t.lane, bounds.At(side*t.lane.Size()))
			for _, row := range t.sums {
				for _, sum := range row {
					t.limit(sum, beyond, bound)
				}
			}
		}
		zero := t.Broadcast(t.lane, bounds.At(2*t.lane.Size()))
		for _, sum := range slices.Concat(t.sums...) {
			t.Set(sum, t.Add(t.lane, sum, zero))
		}
	})
}

func (t *tile) store() {
	t.each(t.get("Dst"), "DstStride", func(sum vasm.Vec, at vasm.Mem, tail *vasm.Tail) {
		if tail != nil {
			t.StoreTail(t.lane, at, *tail, sum)
		} else {
			t.Store(at, sum)
		}
	})
}

func (t *tile) load(at vasm.Mem, tail *vasm.Tail) vasm.Vec {
	if tail != nil {
		return t.LoadTail(t.lane, at, *tail)
	}
	return t.Load(at)
}

// each visits the sums and their places in a matrix, using up its pointer. A ragged vector comes with its tail.
func (t *tile) each(matrix vasm.Reg, strideField string, visit func(sum vasm.Vec, at vasm.Mem, tail *vasm.Tail)) {
	tails := t.tails()
	stride := t.skipRows(matrix, strideField)
	t.skipColumns(matrix)
	for i, row := range t.sums {
		if i > 0 {
			t.Inc(matrix, stride)
		}
		for j, sum := range row {
			visit(sum, matrix.At(j*t.Bytes()), tails[j])
		}
	}
}

// tails has an entry for each vector of a row, which is nil unless it is ragged.
func (t *tile) tails() []*vasm.Tail {
	tails := make([]*vasm.Tail, len(t.sums[0]))
	if t.ragged {
		tails[len(tails)-1] = new(t.Tail(t.lane, t.lastLanes()))
	}
	return tails
}

// lastLanes returns the number of columns from the last vector on.
func (t *tile) lastLanes() vasm.Reg {
	n := t.get("Cols")
	if t.col != (vasm.Reg{}) {
		t.Dec(n, t.col)
	}
	if before := (len(t.sums[0]) - 1) * t.lanes(); before > 0 {
		t.Dec(n, before)
	}
	return n
}

// skipRows moves a pointer to the tile's first row, and returns the stride.
func (t *tile) skipRows(pointer vasm.Reg, strideField string) vasm.Reg {
	stride, skip := t.get(strideField), t.Int(t.row)
	t.MulInt(skip, stride)
	t.Inc(pointer, skip)
	return stride
}

func (t *tile) skipColumns(pointer vasm.Reg) {
	if t.col != (vasm.Reg{}) {
		t.SetInt(pointer, t.Address(pointer.Index(t.col, t.lane.Size())))
	}
}
