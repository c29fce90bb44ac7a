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
		operand := func(i int) vasm.Vec { return r.Load(r.column(r.field("Operands").Plus(16*i), col).At(0)) }
		bias, zero, low, high := operand(micro.RescaleBias), operand(micro.RescaleZero), operand(micro.RescaleLow), operand(micro.RescaleHigh)
		multiplier, shift := operand(micro.RescaleMultiplier), r.Sub(vasm.I32, operand(micro.RescaleShift), r.Const(vasm.I32, 32))
		// Products are taken in two vectors of 64-bit lanes: the even columns, and the odd ones.
		multipliers := [2]vasm.Vec{multiplier, r.ShiftRight(vasm.U64, multiplier, 32)}
		var rounding, negative [2]vasm.Vec
		rounding[0], rounding[1] = r.Exchange(4, operand(micro.RescaleRounding), operand(micro.RescaleRounding+1))
		if bySign {
			negative[0], negative[1] = r.Exchange(4, operand(micro.RescaleNegative), operand(micro.RescaleNegative+1))
		}

		sums, dst := r.Address(r.get("Sums").Index(col, 4)), r.Address(r.get("Dst").Index(col, 1))
		r.Repeat(r.get("Rows"), 1, func() {
			v := r.Add(vasm.I32, r.Load(sums.At(0)), bias)
			products := [2]vasm.Vec{v, r.ShiftRight(vasm.U64, v, 32)}
			for i := range products {
				addend := rounding[i]
				if bySign {
					signed := v // the sign of a 64-bit lane is that of its odd column
					if i == 0 {
						signed = r.ShiftLeft(vasm.U64, v, 32)
					}
					addend = r.Select(vasm.I64, r.isNegative(signed), negative[i], addend)
				}
				products[i] = r.Add(vasm.I64, r.wideProduct(products[i], multipliers[i]), addend)
			}
			v = r.ShiftRightBy(vasm.I32, r.Alternate(4, 1, products[0], products[1]), shift)
			v = r.Min(vasm.I32, r.Max(vasm.I32, r.Add(vasm.I32, v, zero), low), high)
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

// isNegative tests lanes of 64 bits. AVX2 selects by their signs alone.
func (r *routine) isNegative(v vasm.Vec) vasm.Mask {
	if r.Target == vasm.AVX2 {
		return vasm.Mask(v)
	}
	return r.Compare(vasm.I64, vasm.LT, v, r.Zero())
}
