package main

import (
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

const (
	unroll    = 4
	cacheLine = 64
)

// tileVectors returns the width of the largest tile: TileRows rows of it leave
// registers for one row of B and an element of A.
func tileVectors(target vasm.Target) int { return (target.Vectors() - 2) / (micro.TileRows + 1) }

// multiply picks the tile that is as wide as the block, and runs it down the
// rows, then shorter ones down the rows that are left.
func multiply(r *routine) {
	done := r.Label()
	for vectors := 1; vectors <= tileVectors(r.Target); vectors++ {
		r.If(r.get("Cols"), vasm.LE, vectors*r.lanes(), func() {
			if r.offset() {
				r.spillExcess(vectors)
			}
			row, ahead := r.Int(0), r.get("Ahead")
			for _, height := range []int{micro.TileRows, 4, 3, 2, 1} {
				shorter := r.Label()
				r.whileBelow(row, height, "Rows", func(vasm.Reg) {
					if height == micro.TileRows && r.Target == vasm.AVX2 {
						r.leaveAwkwardRows(row, shorter)
					}
					t := &tile{routine: r, row: row, ragged: true}
					t.begin(height, vectors)
					t.multiply(ahead)
					if r.offset() {
						t.subtract(func(j int) vasm.Vec { return r.Load(r.field("Spill").Plus(j * r.Bytes())) })
					}
					t.end()
				})
				r.Mark(shorter)
			}
			r.Jump(done)
		})
	}
	r.Mark(done)
}

// leaveAwkwardRows jumps if the rows that are left would end in a tile of one or two.
// On AVX2 that takes as long as a tile of four, so they are better cut into fours and a three.
func (r *routine) leaveAwkwardRows(row vasm.Reg, shorter *vasm.Label) {
	left := r.get("Rows")
	r.Dec(left, row)
	for _, rows := range []int{4 + 3, 4 + 4, 4 + 4 + 3} {
		r.JumpIf(left, vasm.EQ, rows, shorter)
	}
}

// spillExcess saves what offsetting A adds to the sums of each column.
func (r *routine) spillExcess(vectors int) {
	excess, offsets, b, depth := make([]vasm.Vec, vectors), r.offsets(), r.get("B"), r.get("Depth")
	for j := range excess {
		excess[j] = r.Zero()
	}
	r.MulInt(depth, r.get("SegmentCount"))
	r.Repeat(depth, 1, func() {
		for j, sum := range excess {
			r.mulAdd(sum, offsets, r.Load(b.At(j*r.Bytes())))
		}
		r.advance(b, "BStride")
	})
	for j, sum := range excess {
		r.Store(r.field("Spill").Plus(j*r.Bytes()), sum)
	}
}

// A cursor is a place along the depth of a product.
type cursor struct {
	rows       []vasm.Reg // of A
	k          vasm.Reg   // the offset from each of them
	b, bStride vasm.Reg
	// lead is where a short tile prefetches B. A tall one has no registers to spare.
	lead, leadStep vasm.Reg
	offsets        vasm.Vec
}

func (t *tile) multiply(ahead vasm.Reg) {
	c, rows := cursor{offsets: t.offsets()}, t.Address(t.get("RowOffsets").Index(t.row, 8))
	for i := range t.sums {
		c.rows = append(c.rows, t.LoadInt(rows.At(8*i)))
		t.advance(c.rows[i], "A")
	}
	c.b, c.bStride = t.get("B"), t.get("BStride")
	if len(t.sums) < micro.TileRows && t.Target != vasm.NEON {
		c.lead, c.leadStep = t.get("Lead"), t.get("LeadStep")
		t.If(c.leadStep, vasm.EQ, 0, func() {
			t.SetInt(c.lead, t.Address(c.b.Index(c.bStride, micro.RowsAhead)))
			t.SetInt(c.leadStep, c.bStride)
		})
	}
	t.whileBelow(t.Int(0), 1, "SegmentCount", func(segment vasm.Reg) {
		c.k = t.LoadInt(t.get("Segments").Index(segment, 8))
		left := t.get("Depth")
		if len(t.sums) > 3 { // shorter tiles wait for B, not for the loop
			t.Repeat(left, unroll, func() {
				t.prefetchFar(ahead.At(0))
				t.advance(ahead, "AheadStep")
				if t.Target == vasm.NEON {
					t.stepsByLane(c)
				} else {
					t.steps(c, unroll)
				}
			})
		}
		t.Repeat(left, 1, func() { t.steps(c, 1) })
	})
}

// steps adds n products to every sum.
func (t *tile) steps(c cursor, n int) {
	for step := range n {
		b := make([]vasm.Vec, len(t.sums[0]))
		for i, row := range t.sums {
			a := t.factor(t.Broadcast(t.lane, c.rows[i].Index(c.k, 1).Plus(step*t.lane.Size())), c.offsets)
			for j, sum := range row {
				if i == 0 {
					b[j] = t.loadB(c, j)
				}
				t.mulAdd(sum, a, b[j])
			}
		}
		t.Inc(c.b, c.bStride)
		if c.lead != (vasm.Reg{}) {
			t.Inc(c.lead, c.leadStep)
		}
	}
	t.Inc(c.k, n*t.lane.Size())
}

// stepsByLane is steps for NEON, which multiplies by any lane of a vector of A.
func (t *tile) stepsByLane(c cursor) {
	for range unroll / t.lanes() {
		a := make([]vasm.Vec, len(t.sums))
		for i := range a {
			a[i] = t.Load(c.rows[i].Index(c.k, 1))
		}
		t.Inc(c.k, t.Bytes())
		for lane := range t.lanes() {
			for j := range t.sums[0] {
				b := t.loadB(c, j)
				for i, row := range t.sums {
					t.mulAddLane(row[j], a[i], b, lane)
				}
			}
			t.Inc(c.b, c.bStride)
		}
	}
}

func (t *tile) loadB(c cursor, vector int) vasm.Vec {
	offset := vector * t.Bytes()
	switch {
	case offset%cacheLine != 0 || t.Target == vasm.NEON:
	case c.lead != vasm.Reg{}:
		t.Prefetch(c.lead.At(offset))
	default:
		t.Prefetch(c.b.Index(c.bStride, micro.RowsAhead).Plus(offset))
	}
	return t.Load(c.b.At(offset))
}

// prefetchFar asks for a line in L2.
func (r *routine) prefetchFar(at vasm.Mem) {
	if r.Target == vasm.NEON {
		r.Raw("PRFM %v, PLDL2KEEP", at)
	} else {
		r.Raw("PREFETCHT1 %v", at)
	}
}
