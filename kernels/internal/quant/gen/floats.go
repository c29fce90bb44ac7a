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
	var element vasm.Vec
	r.eachWeight(func(k, j int, weights vasm.Vec) {
		if j == 0 {
			element = r.Broadcast(vasm.F32, x.At(4*k))
		}
		r.MulAddTo(vasm.F32, sums[j], element, weights)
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
		scales := make([]vasm.Vec, vectors) // AVX2 has no registers left for the other two
		for j := range scales {
			scales[j] = r.Load(spilled(0, j))
		}
		r.Repeat(r.get("Units"), 1, func() {
			words := make([]vasm.Vec, vectors)
			for j := range words {
				words[j] = r.loadLevels(levels, j*r.Bytes(), true)
			}
			for k := range depth {
				for j, word := range words {
					level := r.Convert(vasm.F32, vasm.I32, r.extract(word, 8*(k%4)+4*(k/4), mask))
					use(k, j, r.mulAddFrom(r.withMemory("VSUBPS", r.Sub, level, spilled(1, j)), scales[j], spilled(2, j)))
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
