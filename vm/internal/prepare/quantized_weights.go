package prepare

import (
	"math"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// maxSteps bounds how far back a match looks, so that a long chain costs each dot little.
const maxSteps = 16

// weights reads v as (levels - zeros) * scales + offsets, where any but the levels may be missing.
func (b *builder) weights(v *ir.Value) (weightView, bool) {
	steps := 4 * maxSteps
	return b.matchWeights(v, &steps)
}

func (b *builder) matchWeights(v *ir.Value, steps *int) (w weightView, ok bool) {
	in := v.Def
	if *steps--; in == nil || *steps < 0 || !fitsF32(v.DType) && !v.DType.IsInteger() {
		return w, false
	}
	switch {
	case isView(in):
		if w, ok = b.matchWeights(in.Args[0], steps); ok {
			w, ok = w.through(in)
		}
	case in.Op == ir.OpConvert && (fitsF32(v.DType) || holdsAll(v.DType, in.Args[0].DType)):
		w, ok = b.matchWeights(in.Args[0], steps)
	case in.Op == ir.OpRepack && v.DType.Bits() == 4 && b.constant[v] && in.Args[0].DType.Bits() >= 8:
		w, ok = denseView(levels, underReshape(in.Args[0]), v.Shape), true
		w.level = v.DType
	case in.Op == ir.OpSub || in.Op == ir.OpDiv:
		w, ok = b.matchStep(in, 0, steps)
	case in.Op == ir.OpAdd || in.Op == ir.OpMul:
		if w, ok = b.matchStep(in, 0, steps); !ok {
			w, ok = b.matchStep(in, 1, steps)
		}
	}
	isLevels := v.DType.IsInteger() && (v.DType.Bits() == 8 || v.DType.Bits() == 4)
	if !ok && isLevels && b.constant[v] && v.Len() >= minQuantized && !in.Op.Has(ir.ViewCopy) {
		w, ok = denseView(levels, v, v.Shape), true
		w.level = v.DType
	}
	return w, ok
}

// fitsF32 reports whether computing in f32 serves for a float type. Narrower ones round too much to be ignored.
func fitsF32(dtype tensor.DType) bool {
	return dtype == tensor.F32 || dtype == tensor.BF16 || dtype == tensor.F16
}

// holdsAll reports whether a conversion is exact.
func holdsAll(to, from tensor.DType) bool {
	switch {
	case from.IsInteger() && to.IsInteger():
		return to.Bits() > from.Bits() && (to.IsSigned() || from.IsUnsigned())
	case from.IsInteger():
		return fitsF32(to) && from.Bits() <= 8
	}
	return to == tensor.F32 && fitsF32(from)
}

func isView(in *ir.Instr) bool { return in.Op.Has(ir.ViewCopy) || in.Op == ir.OpDynamicSlice }

// matchStep reads arithmetic that has weights on one side, and on the other their zeros, scales or offsets.
func (b *builder) matchStep(in *ir.Instr, side int, steps *int) (w weightView, ok bool) {
	x, y := in.Args[side], in.Args[1-side]
	if w, ok = b.matchWeights(x, steps); !ok || x.Rank() == 0 || w.tables[offsets] != nil {
		return w, false
	}
	isSum := in.Op == ir.OpAdd || in.Op == ir.OpSub
	switch {
	case isSum && w.tables[scales] == nil:
		return b.withZeros(w, in, y)
	case !fitsF32(x.DType):
		return w, false
	case isSum:
		return b.withParameter(w, offsets, y, func(table *ir.Value) *ir.Value { return b.negatedFor(in.Op == ir.OpSub, table) })
	}
	// A further factor, as in levels * peaks / 127, joins the scales if either is a scalar.
	old := w.tables[scales]
	switch {
	case old == nil && in.Op == ir.OpMul:
		return b.withParameter(w, scales, y, func(table *ir.Value) *ir.Value { return table })
	case old == nil:
		old = b.scalar(tensor.F32, scalar.FromFloat(tensor.F32, 1))
	case y.Rank() == 0 && b.constant[y]:
		w.tables[scales] = b.emit(in.Op, nil, b.convert(old, tensor.F32), b.convert(y, tensor.F32))
		return w, true
	case old.Rank() > 0:
		return w, false
	}
	return b.withParameter(w, scales, y, func(table *ir.Value) *ir.Value {
		return b.emit(in.Op, nil, b.convert(old, tensor.F32), b.convert(table, tensor.F32))
	})
}

// withZeros adds or subtracts y. Integers must not wrap on the way.
func (b *builder) withZeros(w weightView, in *ir.Instr, y *ir.Value) (_ weightView, ok bool) {
	if w.tables[zeros] != nil || w.zero != 0 {
		return w, false
	}
	low, high := scalar.Range(w.level)
	if bits, isLiteral := ir.SplatBits(y); isLiteral {
		zero := scalar.Float(y.DType, bits)
		if in.Op == ir.OpAdd {
			zero = -zero
		}
		if zero == math.Trunc(zero) && math.Abs(zero) <= math.MaxUint8 {
			w.zero = int(zero)
			return w, fitsF32(y.DType) || inRange(y.DType, low-int64(zero), int64(high)-int64(zero))
		}
	}
	if w, ok = b.withParameter(w, zeros, y, func(table *ir.Value) *ir.Value { return b.negatedFor(in.Op == ir.OpAdd, table) }); !ok {
		return w, false
	}
	hasRoom := y.DType.Bits() >= 32 || max(w.tables[zeros].DType.Bits(), w.level.Bits()) < y.DType.Bits()
	return w, fitsF32(y.DType) || y.DType.IsSigned() && hasRoom
}

func inRange(dtype tensor.DType, least, greatest int64) bool {
	low, high := scalar.Range(dtype)
	return low <= least && (greatest < 0 || uint64(greatest) <= high)
}

func (b *builder) negatedFor(negate bool, table *ir.Value) *ir.Value {
	if !negate {
		return table
	}
	return b.emit(ir.OpNeg, nil, b.convert(table, tensor.F32))
}

// withParameter gives w the table that y is a view of, once that has been through adjust.
func (b *builder) withParameter(w weightView, role int, y *ir.Value, adjust func(table *ir.Value) *ir.Value) (weightView, bool) {
	p, ok := b.matchTable(role, y, maxSteps)
	if !ok {
		return w, false
	}
	p.tables[role] = adjust(p.tables[role])
	return w.joined(p, role)
}

// matchTable reads v as a view of the smallest constant that it can.
func (b *builder) matchTable(role int, v *ir.Value, steps int) (weightView, bool) {
	if in := v.Def; in != nil && steps > 0 && (isView(in) || in.Op == ir.OpConvert && holdsAll(v.DType, in.Args[0].DType)) {
		w, ok := b.matchTable(role, in.Args[0], steps-1)
		if ok && isView(in) {
			w, ok = w.through(in)
		}
		if ok {
			return w, true
		}
	}
	if !b.constant[v] {
		return weightView{}, false
	}
	return denseView(role, v, v.Shape), true
}
