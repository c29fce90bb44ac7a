package main

import (
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

// inner takes four rows of B at a time, which hides the latency of their sums.
func inner(r *routine) {
	next, dst, stride, left := r.get("B"), r.get("Dst"), r.get("BStride"), r.get("Cols")
	for _, height := range []int{4, 1} {
		r.Repeat(left, height, func() {
			rows := make([]vasm.Reg, height)
			for i := range rows {
				rows[i] = r.Int(next)
				r.Inc(next, stride)
			}
			for i, group := range r.innerGroups(rows, stride) {
				r.StoreLow(r.lane.Size(), dst.At(i*r.lane.Size()), r.total(group))
			}
			r.Inc(dst, height*r.lane.Size())
		})
	}
}

// innerGroups returns a group of partial sums for each row.
func (r *routine) innerGroups(rows []vasm.Reg, stride vasm.Reg) [][]vasm.Vec {
	vectors := micro.GroupBytes / r.Bytes()
	groups := make([][]vasm.Vec, len(rows))
	for i := range groups {
		for range vectors {
			groups[i] = append(groups[i], r.Zero())
		}
	}
	a, left := r.get("A"), r.get("Depth")
	r.Repeat(left, vectors*r.lanes(), func() {
		for j := range vectors {
			x := r.Load(a.At(j * r.Bytes()))
			for i, row := range rows {
				r.mulAddFrom(groups[i][j], row.At(j*r.Bytes()), x)
			}
		}
		r.Inc(a, micro.GroupBytes)
		for _, row := range rows {
			r.Prefetch(row.Index(stride, 4))
			r.Inc(row, micro.GroupBytes)
		}
	})
	r.If(left, vasm.GT, 0, func() {
		for j := range vectors {
			tail := r.Tail(r.lane, left)
			x := r.LoadTail(r.lane, a.At(j*r.Bytes()), tail)
			for i, row := range rows {
				r.mulAdd(groups[i][j], r.LoadTail(r.lane, row.At(j*r.Bytes()), tail), x)
			}
			r.Dec(left, r.lanes())
		}
	})
	return groups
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
