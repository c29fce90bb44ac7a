package main

import (
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

// chains is the number of sums that hides the latency of a multiply-add.
const chains = 8

// channelwise takes a few rows at a time across all the columns, so that it reads and writes in order.
func channelwise(r *routine, stored storage) {
	if r.product == quads { // there is one product to a lane
		r.product = map[vasm.Target]product{vasm.AVX512: fusedPairs, vasm.NEON: wholeLanes}[r.Target]
	}
	row := r.Int(0)
	for _, height := range []int{micro.TileRows, 2, 1} {
		r.whileBelow(row, height, "Rows", func(vasm.Reg) {
			col := r.Int(0)
			run := func(vectors int, ragged bool) {
				t := &tile{routine: r, row: row, col: col, ragged: ragged}
				t.begin(height, vectors)
				t.channelwise(stored)
				t.end()
			}
			for vectors := max(tileVectors(r.Target), chains/height); vectors > 1; vectors /= 2 {
				r.whileBelow(col, vectors*r.lanes(), "Cols", func(vasm.Reg) { run(vectors, false) })
			}
			r.While(col, vasm.LT, r.get("Cols"), func() {
				run(1, true)
				r.Inc(col, r.lanes())
			})
		})
	}
}

func (t *tile) channelwise(stored storage) {
	a, b := t.get("A"), t.get("B")
	stride := t.skipRows(a, "AStride")
	t.SetInt(a, t.Address(a.Index(t.col, stored.laneBytes)))
	t.skipColumns(b)
	var tail *vasm.Tail
	if t.ragged && stored.load == nil {
		tail = t.tails()[0]
	}
	taps := t.get("Segments")
	t.Repeat(t.get("SegmentCount"), 1, func() {
		pixel, weights := t.LoadInt(taps.At(0)), t.LoadInt(taps.At(8))
		t.Inc(taps, 16)
		t.Inc(pixel, a)
		t.Inc(weights, b)
		w := make([]vasm.Vec, len(t.sums[0]))
		for i, row := range t.sums {
			if i > 0 {
				t.Inc(pixel, stride)
			}
			for j, sum := range row {
				if i == 0 {
					w[j] = t.weight(weights.At(j*t.Bytes()), tail)
				}
				if tail != nil {
					t.mulAdd(sum, t.load(pixel.At(0), tail), w[j])
				} else {
					t.mulAddStored(sum, stored, pixel, j, w[j])
				}
			}
		}
	})
}

func (t *tile) weight(at vasm.Mem, tail *vasm.Tail) vasm.Vec {
	w := t.load(at, tail)
	if t.product != wholeLanes { // a pair with one half zero multiplies the other halves alone
		w = t.And(w, t.Const(vasm.U32, 0xffff))
	}
	return w
}
