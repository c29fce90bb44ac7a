package main

import (
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

// inner takes four rows of B at a time, which hides the latency of their sums.
func inner(r *routine) {
	first, dst, stride, left := r.get("B"), r.get("Dst"), r.get("BStride"), r.get("Cols")
	for _, height := range []int{4, 1} {
		r.Repeat(left, height, func() {
			groups := make([][]vasm.Vec, height)
			for i := range groups {
				for range micro.GroupBytes / r.Bytes() {
					groups[i] = append(groups[i], r.Zero())
				}
			}
			a := r.get("A")
			r.whileBelow(r.Int(0), 1, "SegmentCount", func(segment vasm.Reg) {
				rows := []vasm.Reg{r.LoadInt(r.get("Segments").Index(segment, 8))}
				r.Inc(rows[0], first)
				for i := range height - 1 {
					rows = append(rows, r.Address(rows[i].Index(stride, 1)))
				}
				r.innerSegment(groups, a, rows, stride)
			})
			for _, group := range groups {
				r.StoreLow(r.lane.Size(), dst.At(0), r.total(group))
				r.Inc(dst, r.lane.Size())
				r.Inc(first, stride)
			}
		})
	}
}

// innerSegment adds a segment of each row to its group of partial sums, and moves a past it.
func (r *routine) innerSegment(groups [][]vasm.Vec, a vasm.Reg, rows []vasm.Reg, stride vasm.Reg) {
	left, vectors := r.get("Depth"), len(groups[0])
	r.Repeat(left, vectors*r.lanes(), func() {
		for j := range vectors {
			x := r.Load(a.At(j * r.Bytes()))
			for i, row := range rows {
				r.mulAddFrom(groups[i][j], row.At(j*r.Bytes()), x)
			}
		}
		r.Inc(a, micro.GroupBytes)
		for _, row := range rows {
			if len(rows) > 1 {
				r.Prefetch(row.Index(stride, len(rows)))
			}
			r.Inc(row, micro.GroupBytes)
		}
	})
	r.If(left, vasm.GT, 0, func() {
		rest := r.Int(left)
		for j := range vectors {
			tail := r.Tail(r.lane, rest)
			x := r.LoadTail(r.lane, a.At(j*r.Bytes()), tail)
			for i, row := range rows {
				r.mulAdd(groups[i][j], r.LoadTail(r.lane, row.At(j*r.Bytes()), tail), x)
			}
			r.Dec(rest, r.lanes())
		}
		r.SetInt(a, r.Address(a.Index(left, r.lane.Size())))
	})
}

// total returns the sum of a group in its lowest lane.
func (r *routine) total(group []vasm.Vec) vasm.Vec {
	for half := len(group) / 2; half > 0; half /= 2 {
		for j := range half {
			group[j] = r.Add(r.lane, group[j], group[j+half])
		}
	}
	sum := group[0]
	for half := r.Bytes() / 2; half >= r.lane.Size(); half /= 2 {
		sum = r.Add(r.lane, sum, r.SlideDown(sum, half))
	}
	return sum
}
