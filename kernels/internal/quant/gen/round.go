package main

import (
	"math"

	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/kernels/internal/quant"
	"github.com/amber/amber/kernels/internal/vasm"
)

func round(f *vasm.Func, levelBytes int) {
	records, x, bias := f.Arg("records"), f.Arg("x"), f.Arg("bias")
	lanes, level := f.Lanes(vasm.F32), vasm.I8+vasm.Type(levelBytes-1)
	start, step := records.At(quant.RecordBytes(levelBytes)-8), records.At(quant.RecordBytes(levelBytes)-4)
	number := func(x float32) vasm.Vec { return f.Const(vasm.F32, uint64(math.Float32bits(x))) }
	magnitude := f.Const(vasm.U32, math.MaxInt32)
	stepPerPeak, minStep := number(quantized.StepPerPeak), number(quantized.MinStep)
	zero := f.Zero()
	biases := f.NewVec()
	if f.Target == vasm.NEON {
		f.Raw("VDUP %v, %v.S4", bias, biases)
	} else {
		f.Raw("VMOVQ %v, %x", bias, biases) // only the first lane is used
	}

	f.Repeat(f.Arg("groups"), 1, func() {
		group := make([]vasm.Vec, quantized.GroupSize/lanes)
		magnitudes := make([]vasm.Vec, len(group))
		for j := range group {
			group[j] = f.Load(x.At(j * f.Bytes()))
			magnitudes[j] = f.And(group[j], magnitude)
		}
		// As bits, a NaN is greater than any number.
		f.StoreLow(4, step, reduce(f, magnitudes, func(a, b vasm.Vec) vasm.Vec { return f.Max(vasm.U32, a, b) }))
		steps := f.AtLeast(vasm.F32, f.Mul(vasm.F32, f.Broadcast(vasm.F32, step), stepPerPeak), minStep)
		f.StoreLow(4, step, f.Add(vasm.F32, steps, f.Mul(vasm.F32, steps, zero))) // infinity becomes NaN

		for j := range group {
			group[j] = f.Convert(vasm.I32, vasm.F32, f.RoundEven(vasm.F32, f.Div(vasm.F32, group[j], steps)))
			narrow := f.Convert(level, vasm.I32, group[j])
			if levelBytes == 2 {
				narrow = evensFirst(f, narrow)
			}
			f.StoreLow(lanes*levelBytes, records.At(j*lanes*levelBytes), narrow)
		}
		sum := reduce(f, group, func(a, b vasm.Vec) vasm.Vec { return f.Add(vasm.I32, a, b) })
		f.StoreLow(4, start, f.Mul(vasm.I32, sum, biases))
		f.Inc(x, 4*quantized.GroupSize)
		f.Inc(records, quant.RecordBytes(levelBytes))
	})
}

// reduce combines all lanes of four bytes into the first.
func reduce(f *vasm.Func, vectors []vasm.Vec, combine func(a, b vasm.Vec) vasm.Vec) vasm.Vec {
	v := vectors[0]
	for _, next := range vectors[1:] {
		v = combine(v, next)
	}
	for n := f.Bytes() / 2; n >= 4; n /= 2 {
		v = combine(v, f.SlideDown(v, n))
	}
	return v
}

// evensFirst swaps the middle two of each four lanes of two bytes, on x86.
func evensFirst(f *vasm.Func, v vasm.Vec) vasm.Vec {
	pattern := f.Table(vasm.U8, func(i int) uint64 { return uint64(i&9 | i&2<<1 | i&4>>1) })
	swapped := f.NewVec()
	f.Raw("VPSHUFB %v, %v, %v", pattern, v, swapped)
	return swapped
}
