package main

import (
	"github.com/amber/amber/kernels/internal/quant"
	"github.com/amber/amber/kernels/internal/vasm"
)

func expand(r *routine) {
	dst := r.get("Dst")
	r.eachWeight(func(k, j int, weights vasm.Vec) {
		r.Store(dst.At(k*quant.UnitBytes+j*r.Bytes()), weights)
	}, func(depth int) {
		r.Inc(dst, depth*quant.UnitBytes)
	})
}

func vector(r *routine) {
	x, sums := r.get("X"), make([]vasm.Vec, quant.PanelWidth/r.lanes())
	for j := range sums {
		sums[j] = r.Zero()
	}
	r.eachWeight(func(k, j int, weights vasm.Vec) {
		r.MulAddTo(vasm.F32, sums[j], r.Broadcast(vasm.F32, x.At(4*k)), weights)
	}, func(depth int) {
		r.Inc(x, 4*depth)
	})
	dst := r.get("Dst")
	for j, sum := range sums {
		r.Store(dst.At(j*r.Bytes()), sum)
	}
}

// eachWeight calls use with vector j of the weights at depth k of each unit, and then advance with the unit's depth.
func (r *routine) eachWeight(use func(k, j int, weights vasm.Vec), advance func(depth int)) {
	names := []string{"Scales", "Zeros", "Offsets"}
	var tables []vasm.Reg
	for _, name := range names {
		tables = append(tables, r.get(name+".Data"))
	}
	levels, spill, mask := r.get("Levels"), r.get("Spill"), r.Const(vasm.U32, 1<<r.bits-1)
	vectors, depth := quant.PanelWidth/r.lanes(), 32/r.bits
	spilled := func(table, j int) vasm.Mem { return spill.At(table*quant.UnitBytes + j*r.Bytes()) }

	r.Repeat(r.get("Groups"), 1, func() {
		for i, name := range names {
			r.parameter(name, tables[i], 0, vectors, func(j int, v vasm.Vec) { r.Store(spilled(i, j), v) })
			r.Inc(tables[i], r.get(name+".Step"))
		}
		r.Repeat(r.get("Units"), 1, func() {
			for j := range vectors {
				word := r.loadLevels(levels, j*r.Bytes(), true)
				scale, zero, offset := r.Load(spilled(0, j)), r.Load(spilled(1, j)), r.Load(spilled(2, j))
				for k := range depth {
					level := r.Convert(vasm.F32, vasm.I32, r.extract(word, 8*(k%4)+4*(k/4), mask))
					use(k, j, r.MulAdd(vasm.F32, r.Sub(vasm.F32, level, zero), scale, offset))
				}
			}
			r.Inc(levels, quant.UnitBytes)
			advance(depth)
		})
	})
}

// extract returns the level that starts at a bit of each lane.
func (r *routine) extract(word vasm.Vec, bit int, mask vasm.Vec) vasm.Vec {
	if bit > 0 {
		word = r.ShiftRight(vasm.U32, word, bit)
	}
	if bit+r.bits < 32 {
		word = r.And(word, mask)
	}
	return word
}
