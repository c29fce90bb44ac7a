package region

import (
	"slices"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// SafeTerms returns how many terms may be added one after another in a type, each with a
// rounding, before the sum could stall or drift by more than its last few bits.
func SafeTerms(dtype tensor.DType) (terms int, limited bool) {
	switch {
	case dtype == tensor.F32 || dtype == tensor.C64:
		return 256, true
	case dtype == tensor.BF16 || dtype == tensor.F16:
		return 9, true // short sums round step by step, as StableHLO's reference does
	case dtype.IsFloat() && dtype.Size() == 1:
		return 0, true
	}
	return 0, false
}

// A Widened combiner keeps its accumulated values in a wider type than its op's, and rounds them once.
type Widened struct {
	*Combiner
	// Up and Down convert from and to the op's type.
	Up, Down Converter
}

// Widen returns the combiner for accumulating so many terms, or nil if c will do as it is.
func (c *Combiner) Widen(isa kernel.ISA, terms int) *Widened {
	const termsInF32 = 1 << 12
	narrow := c.Types[0]
	safe, limited := SafeTerms(narrow)
	accumulates := slices.ContainsFunc(c.region.Body, func(in *ir.Instr) bool { return in.Op == ir.OpAdd || in.Op == ir.OpMul })
	hasTooManyTerms := limited && terms > safe
	if len(c.Types) > 1 || !hasTooManyTerms || !accumulates || c.Op == Replace {
		return nil
	}
	wide := tensor.F64
	if narrow == tensor.C64 {
		wide = tensor.C128
	} else if narrow != tensor.F32 && terms <= termsInF32 {
		wide = tensor.F32
	}
	w := &Combiner{Types: []tensor.DType{wide}, Sizes: []int{wide.Size()}, lanes: tile.WidenedLanes(isa, c.region, wide)}
	if w.lanes == nil {
		return nil
	}
	if c.Loop != nil {
		w.setOp(isa, c.Op, nil)
	}
	return &Widened{w, newConverter(isa, wide, narrow), newConverter(isa, narrow, wide)}
}

// A Converter converts n adjacent elements.
type Converter func(t *kernel.Thread, dst, src unsafe.Pointer, n int)

// newConverter goes between f64 and the narrow floats by way of f32, since that has vector loops.
func newConverter(isa kernel.ISA, to, from tensor.DType) Converter {
	loop := func(to, from tensor.DType) kernel.Loop { return tile.Loop(isa, ir.OpConvert, &ir.Cast{To: to}, from) }
	if to == tensor.F32 || from == tensor.F32 || to.IsComplex() {
		direct := loop(to, from)
		return func(_ *kernel.Thread, dst, src unsafe.Pointer, n int) { direct(dst, src, nil, nil, n) }
	}
	first, second := loop(tensor.F32, from), loop(to, tensor.F32)
	return func(t *kernel.Thread, dst, src unsafe.Pointer, n int) {
		mark := t.Mark()
		between := raw.Pointer(t.Scratch(n * tensor.F32.Size()))
		first(between, src, nil, nil, n)
		second(dst, between, nil, nil, n)
		t.Release(mark)
	}
}
