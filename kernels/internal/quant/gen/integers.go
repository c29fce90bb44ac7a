package main

import (
	"github.com/amber/amber/internal/format/quantized"
	"github.com/amber/amber/kernels/internal/quant"
	"github.com/amber/amber/kernels/internal/vasm"
)

// Without VNNI, x86 multiplies bytes only with saturation, which two products of 8 bits can reach. So levels of 8 bits are
// widened to 16. Those of 4 bits are not, and a whole record's products even fit in lanes of 16 bits: 16 * 15 * 127 < 2^15.
func (r *routine) widens() bool { return r.Target != vasm.NEON && r.method == pairs && r.bits == 8 }

func (r *routine) sumsShort() bool { return r.Target != vasm.NEON && r.method == pairs && r.bits == 4 }

// signs reports whether the levels are made signed again, as NEON needs for 8 bits.
func (r *routine) signs() bool { return r.Target == vasm.NEON && r.bits == 8 }

func (r *routine) levelBytes() int {
	if r.widens() {
		return 2
	}
	return 1
}

func (r *routine) bias() int {
	if r.signs() {
		return 0
	}
	return -1 << (r.bits - 1)
}

// A tile is the integer sums of some rows and some vectors of a panel. Their float sums are in Dst, for want of registers.
type tile struct {
	*routine
	first, vectors int
	rows           []vasm.Reg
	levels, dst    vasm.Reg
	scales, spill  vasm.Reg
	mask           func() vasm.Vec
}

// multiply runs the widest tile that fits down the depth, once for each part of the panel.
func multiply(r *routine, height int) {
	const spare = 2 // for a word of x, and a product
	all := quant.PanelWidth / r.lanes()
	vectors := all
	for (height+1)*vectors+spare > r.Vectors() {
		vectors /= 2
	}
	for first := 0; first < all; first += vectors {
		t := &tile{routine: r, first: first, vectors: vectors, mask: r.loadMask}
		if height < quant.TileRows {
			mask := r.loadMask()
			t.mask = func() vasm.Vec { return mask }
		}
		t.run(height)
	}
}

func (r *routine) loadMask() vasm.Vec {
	switch {
	case r.bits == 4:
		return r.Const(vasm.U8, 0x0f)
	case r.signs():
		return r.Const(vasm.U8, 0x80)
	}
	return r.Const(vasm.U16, 0xff)
}

func (t *tile) run(height int) {
	t.rows = []vasm.Reg{t.get("X")}
	for i := 1; i < height; i++ {
		t.rows = append(t.rows, t.get("XStride"))
		t.Inc(t.rows[i], t.rows[i-1])
	}
	t.levels = t.get("Levels")
	t.dst = t.get("Dst")
	t.scales = t.get("Scales.Data")
	t.spill = t.get("Spill")
	zero := t.Zero()
	for i := range t.rows {
		for j := range t.vectors {
			t.Store(t.floatSum(i, j), zero)
		}
	}
	units := quantized.GroupSize * t.bits / 32
	t.Repeat(t.get("Groups"), 1, func() {
		t.parameter("Scales", t.scales, t.first, t.vectors, func(j int, v vasm.Vec) { t.Store(t.spill.At(j*t.Bytes()), v) })
		t.Inc(t.scales, t.get("Scales.Step"))
		t.Prefetch(t.scales.At(prefetchDistance / 8))
		t.Repeat(t.get("Units"), units, func() {
			t.finish(t.record())
			t.Inc(t.levels, units*quant.UnitBytes)
			for _, row := range t.rows {
				t.Inc(row, quant.RecordBytes(t.levelBytes()))
			}
		})
	})
}

func (t *tile) floatSum(i, j int) vasm.Mem {
	return t.dst.At(i*quant.UnitBytes + (t.first+j)*t.Bytes())
}

// start returns the i32 of a row's record.
func (t *tile) start(i int) vasm.Vec {
	return t.Broadcast(vasm.I32, t.rows[i].At(quant.RecordBytes(t.levelBytes())-8))
}

// record returns the sums of the products for one record of each row.
func (t *tile) record() [][]vasm.Vec {
	sums := make([][]vasm.Vec, len(t.rows))
	for i := range sums {
		sums[i] = make([]vasm.Vec, t.vectors)
		for j := range sums[i] {
			if !t.sumsShort() {
				sums[i][j] = t.start(i)
			}
		}
	}
	for word := range quantized.GroupSize * t.levelBytes() / 4 {
		weights := make([]vasm.Vec, t.vectors)
		for j := range weights {
			weights[j] = t.weights(word, j)
		}
		for i, row := range t.rows {
			x := t.word(row.At(4 * word))
			for j, w := range weights {
				sums[i][j] = t.addProducts(sums[i][j], w, x)
			}
		}
	}
	return sums
}

// weights returns vector j of the levels that a word of a record meets.
func (t *tile) weights(word, j int) vasm.Vec {
	unit, isSecond := word, false
	if t.bits == 4 || t.widens() {
		unit = word / 2
		isSecond = word%2 == 1
	}
	v := t.loadLevels(t.levels, unit*quant.UnitBytes+(t.first+j)*t.Bytes(), !isSecond)
	switch {
	case t.signs():
		return t.Xor(v, t.mask())
	case t.bits == 8 && !t.widens():
		return v
	case !isSecond:
		return t.And(v, t.mask())
	case t.widens():
		return t.ShiftRight(vasm.U16, v, 8)
	case t.Target == vasm.NEON:
		return t.ShiftRight(vasm.U8, v, 4)
	}
	return t.And(t.ShiftRight(vasm.U16, v, 4), t.mask())
}

// word loads four bytes of a record for addProducts.
func (t *tile) word(at vasm.Mem) vasm.Vec {
	if t.Target == vasm.NEON && t.method == quads {
		return t.LoadLow(4, at)
	}
	return t.Broadcast(vasm.I32, at)
}

// addProducts returns the sum, which may be missing at first, plus the products of each lane's parts.
func (t *tile) addProducts(sum, weights, x vasm.Vec) vasm.Vec {
	products := t.NewVec()
	switch {
	case t.Target == vasm.NEON && t.method == quads:
		t.Word(0x4f80e000, "sdot %v.4s, %v.16b, %v.4b[0]", sum, weights, x)
	case t.Target == vasm.NEON:
		low, high := t.NewVec(), t.NewVec()
		t.Word(0x0e20c000, "smull %v.8h, %v.8b, %v.8b", low, weights, x)
		t.Word(0x4e20c000, "smull2 %v.8h, %v.16b, %v.16b", high, weights, x)
		t.Word(0x4e60bc00, "addp %v.8h, %v.8h, %v.8h", products, low, high)
		t.Word(0x4e606800, "sadalp %v.4s, %v.8h", sum, products)
	case t.method == quads:
		t.Raw("VPDPBUSD %v, %v, %v", x, weights, sum) // the weights are unsigned
	case t.widens():
		t.Raw("VPMADDWD %v, %v, %v", x, weights, products)
		t.Set(sum, t.Add(vasm.I32, sum, products))
	default:
		t.Raw("VPMADDUBSW %v, %v, %v", x, weights, products)
		if sum == (vasm.Vec{}) {
			return products
		}
		t.Set(sum, t.Add(vasm.I16, sum, products))
	}
	return sum
}

// finish scales the integer sums and adds them to the float ones.
func (t *tile) finish(sums [][]vasm.Vec) {
	var ones vasm.Vec
	if t.sumsShort() {
		ones = t.Const(vasm.I16, 1)
	}
	for i, row := range t.rows {
		step := t.Broadcast(vasm.F32, row.At(quant.RecordBytes(t.levelBytes())-4))
		for j, sum := range sums[i] {
			if t.sumsShort() {
				wide := t.NewVec()
				t.Raw("VPMADDWD %v, %v, %v", ones, sum, wide)
				sum = t.Add(vasm.I32, wide, t.start(i))
			}
			sum = t.Convert(vasm.F32, vasm.I32, sum)
			factor := t.withMemory("VMULPS", t.Mul, step, t.spill.At(j*t.Bytes()))
			t.Store(t.floatSum(i, j), t.mulAddFrom(sum, factor, t.floatSum(i, j)))
		}
	}
}
