package main

import (
	"github.com/amber/amber/kernels/internal/micro"
	"github.com/amber/amber/kernels/internal/vasm"
)

func rescale(r *routine) {
	r.IfElse(r.get("BySign"), vasm.NE, 0, func() { r.rescaleColumns(true) }, func() { r.rescaleColumns(false) })
}

// rescaleColumns keeps the constants of one vector of columns in registers, and runs
// down the rows. The last vector overlaps the one before it, and needs no mask.
func (r *routine) rescaleColumns(bySign bool) {
	col, last := r.Int(0), r.get("Cols")
	r.Dec(last, r.lanes())
	r.While(col, vasm.LT, r.get("Cols"), func() {
		r.If(col, vasm.GT, last, func() { r.SetInt(col, last) })
		table, stride := r.Address(r.get("Table").Index(col, 4)), r.get("TableStride")
		var c [micro.RescaleRows]vasm.Vec
		for i := range c {
			c[i] = r.Load(table.At(0))
			r.Inc(table, stride)
		}
		// Products are taken in two vectors of 64-bit lanes: the even columns, and the odd ones.
		multipliers := [2]vasm.Vec{c[micro.RescaleMultiplier], r.ShiftRight(vasm.U64, c[micro.RescaleMultiplier], 32)}
		var rounding, negative [2]vasm.Vec
		rounding[0], rounding[1] = r.Exchange(4, c[micro.RescaleRounding], c[micro.RescaleRounding+1])
		if bySign {
			negative[0], negative[1] = r.Exchange(4, c[micro.RescaleNegative], c[micro.RescaleNegative+1])
		}

		sums, dst := r.Address(r.get("Sums").Index(col, 4)), r.Address(r.get("Dst").Index(col, 1))
		r.Repeat(r.get("Rows"), 1, func() {
			v := r.Add(vasm.I32, r.Load(sums.At(0)), c[micro.RescaleBias])
			products := [2]vasm.Vec{v, r.ShiftRight(vasm.U64, v, 32)}
			for i := range products {
				p, addend := r.wideProduct(products[i], multipliers[i]), rounding[i]
				if bySign {
					addend = r.Select(vasm.I64, r.Compare(vasm.I64, vasm.LT, p, r.Zero()), negative[i], addend)
				}
				products[i] = r.Add(vasm.I64, p, addend)
			}
			v = r.ShiftRightBy(vasm.I32, r.Alternate(4, 1, products[0], products[1]), c[micro.RescaleShift])
			v = r.Min(vasm.I32, r.Max(vasm.I32, r.Add(vasm.I32, v, c[micro.RescaleZero]), c[micro.RescaleLow]), c[micro.RescaleHigh])
			r.StoreLow(r.lanes(), dst.At(0), r.Convert(vasm.I8, vasm.I32, v))
			r.advance(sums, "SumStride")
			r.advance(dst, "DstStride")
		})
		r.Inc(col, r.lanes())
	})
}

// wideProduct multiplies the signed low halves of 64-bit lanes.
func (r *routine) wideProduct(a, b vasm.Vec) vasm.Vec {
	product := r.NewVec()
	if r.Target == vasm.NEON {
		r.Word(0x0ea0c000, "smull %v.2d, %v.2s, %v.2s", product, r.Convert(vasm.I32, vasm.I64, a), r.Convert(vasm.I32, vasm.I64, b))
	} else {
		r.Raw("VPMULDQ %v, %v, %v", a, b, product)
	}
	return product
}
