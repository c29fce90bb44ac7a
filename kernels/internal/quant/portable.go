package quant

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/kernels/internal/simd"
)

var portable = set{twin(4).routines(), twin(8).routines()}

// twin has the portable routines for levels of that many bits.
type twin int

func (bits twin) routines() routines {
	r := routines{expand: bits.expand, vector: bits.vector, round: round, bias: -1 << (bits - 1), levelBytes: 1}
	for i, height := range Heights {
		r.multiply[i] = func(p *Panel) { bits.multiply(p, height) }
	}
	return r
}

// perUnit returns how much of the depth a unit covers.
func (bits twin) perUnit() int { return 32 / int(bits) }

// level returns the level at depth k for one output of a panel.
func (bits twin) level(levels unsafe.Pointer, k, output int) byte {
	if bits == 8 {
		return *(*byte)(unsafe.Add(levels, k>>2*UnitBytes+4*output+k&3))
	}
	return *(*byte)(unsafe.Add(levels, k>>3*UnitBytes+4*output+k&3)) >> (k & 4) & 15
}

func (p Parameter) at(group, output int) float32 {
	data := unsafe.Add(p.Data, group*p.Step)
	if p.Step == NarrowStep {
		return math.Float32frombits(uint32((*[PanelWidth]uint16)(data)[output]) << 16)
	}
	return (*[PanelWidth]float32)(data)[output]
}

func row(p unsafe.Pointer, i int) *[PanelWidth]float32 {
	return (*[PanelWidth]float32)(unsafe.Add(p, i*UnitBytes))
}

func (bits twin) eachWeight(p *Panel, visit func(k, output int, weight float32)) {
	length := p.Units * bits.perUnit()
	for group := range p.Groups {
		for output := range PanelWidth {
			scale, zero, offset := p.Scales.at(group, output), p.Zeros.at(group, output), p.Offsets.at(group, output)
			for k := group * length; k < (group+1)*length; k++ {
				visit(k, output, simd.FMA32(float32(bits.level(p.Levels, k, output))-zero, scale, offset))
			}
		}
	}
}

func (bits twin) expand(p *Panel) {
	bits.eachWeight(p, func(k, output int, weight float32) { row(p.Dst, k)[output] = weight })
}

func (bits twin) vector(p *Panel) {
	sums := row(p.Dst, 0)
	clear(sums[:])
	bits.eachWeight(p, func(k, output int, weight float32) {
		sums[output] = simd.FMA32(*(*float32)(unsafe.Add(p.X, 4*k)), weight, sums[output])
	})
}

// record is a rounded group whose levels take a byte each.
type record struct {
	levels [quantized.GroupSize]int8
	start  int32
	step   float32
}

func round(records, x unsafe.Pointer, groups, bias int) {
	for g, group := range unsafe.Slice((*[quantized.GroupSize]float32)(x), groups) {
		var peak uint32 // as bits, a NaN is greater than any number
		for _, x := range group {
			peak = max(peak, math.Float32bits(x)&math.MaxInt32)
		}
		step := max(float32(math.Float32frombits(peak)*quantized.StepPerPeak), quantized.MinStep)
		r := record{step: step + float32(step*0)} // infinity becomes NaN, as does its group in the composite
		for i, x := range group {
			r.levels[i] = int8(math.RoundToEven(float64(x / step)))
			r.start += int32(r.levels[i]) * int32(bias)
		}
		unsafe.Slice((*record)(records), groups)[g] = r
	}
}

func (bits twin) multiply(p *Panel, height int) {
	for i := range height {
		clear(row(p.Dst, i)[:])
	}
	perGroup := p.Units * bits.perUnit() / quantized.GroupSize
	for n := range p.Groups * perGroup {
		for output := range PanelWidth {
			var levels [quantized.GroupSize]int32
			for k := range levels {
				levels[k] = int32(bits.level(p.Levels, n*quantized.GroupSize+k, output))
			}
			scale := p.Scales.at(n/perGroup, output)
			for i := range height {
				r := (*record)(unsafe.Add(p.X, i*p.XStride+n*RecordBytes(1)))
				sum := r.start
				for k, level := range &levels {
					sum += level * int32(r.levels[k])
				}
				row(p.Dst, i)[output] = simd.FMA32(float32(sum), r.step*scale, row(p.Dst, i)[output])
			}
		}
	}
}
