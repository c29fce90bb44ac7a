package gemm

import (
	"math"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/kernels/internal/tile"
	"github.com/amber/amber/tensor"
)

// An absorber takes the steps that a micro.Result can do off the front of an
// epilogue. It merges none of them, so they round just as they would have.
type absorber struct {
	*Finisher
	draft *tile.Draft
	shape []int
	dtype tensor.DType
}

func (a *absorber) absorb() {
	if a.dtype.IsFloat() {
		// A plain sum can be the shift, which leaves room for another step.
		if first := a.scaling(); first == ir.OpAdd {
			if shift := a.bias; a.scaling() != 0 {
				a.shift, a.shifted = shift, true
			}
		}
	}
	a.addition()
	if a.dtype.IsFloat() {
		a.clamping()
	}
}

var minusZero = math.Copysign(0, -1)

// next returns the next step, with the front as its first operand if the op lets the first two change places.
func (a *absorber) next() (op ir.Op, x, y, z tile.Operand) {
	s := a.draft.Next()
	x, y, z = s.Operands[0], s.Operands[1], s.Operands[2]
	if y.Kind == kernel.Accumulated && s.Op != ir.OpSub {
		x, y = y, x
	}
	return s.Op, x, y, z
}

// scaling takes a step that is exactly front*scale + bias, and returns its op, or else 0.
func (a *absorber) scaling() ir.Op {
	var scale, bias tile.Operand
	op, x, y, z := a.next()
	switch {
	case op == ir.OpSub && y.Kind == kernel.Accumulated:
		scale, bias = a.literal(-1), x
	case z.Kind == kernel.Accumulated:
		return 0
	case op == ir.OpSub:
		scale, bias = a.literal(1), a.negated(y)
	case op == ir.OpAdd:
		scale, bias = a.literal(1), y
	case op == ir.OpMul:
		scale, bias = y, a.literal(minusZero)
	case op == simd.OpMulAdd:
		scale, bias = y, z
	case op == simd.OpMulSub:
		scale, bias = y, a.negated(z)
	case op == simd.OpNegMulAdd:
		scale, bias = a.negated(y), z
	default:
		return 0
	}
	if !a.layout.isColumn(a.shape, scale) || !a.layout.isColumn(a.shape, bias) {
		return 0
	}
	a.scale, a.bias = newColumn(a.dtype, scale), newColumn(a.dtype, bias)
	a.scaled = true
	a.draft.Take()
	return op
}

func (a *absorber) literal(x float64) tile.Operand {
	return tile.Operand{Kind: kernel.Literal, Bits: scalar.FromFloat(a.dtype, x)}
}

// negated returns something to compute, unless x is a literal.
func (a *absorber) negated(x tile.Operand) tile.Operand {
	if x.Kind != kernel.Literal {
		return tile.Operand{Kind: kernel.Apply}
	}
	return a.literal(-scalar.Float(a.dtype, x.Bits))
}

func (a *absorber) addition() {
	if op, _, y, _ := a.next(); op == ir.OpAdd && y.Kind == kernel.Load {
		if a.addend = a.layout.matricesOf(a.shape, y.View); a.addend != nil {
			a.draft.Take()
		}
	}
}

// clamping takes a max with a number, a min, or both in that order.
func (a *absorber) clamping() {
	low, high := a.literal(math.Inf(-1)), a.literal(math.Inf(1))
	switch op, _, y, z := a.next(); op {
	case ir.OpMax:
		low = y
	case ir.OpMin:
		high = y
	case simd.OpClamp:
		low, high = y, z
	default:
		return
	}
	if low.Kind != kernel.Literal || high.Kind != kernel.Literal {
		return
	}
	// Bounds keep either zero as it is. Only a max with +0 is made up for, by adding +0.
	least, greatest, zero := scalar.Float(a.dtype, low.Bits), scalar.Float(a.dtype, high.Bits), minusZero
	if !(least < greatest) || greatest == 0 {
		return
	}
	if least == 0 {
		zero = least
	}
	a.bounds = raw.Alloc(3 * a.dtype.Size())
	for i, bits := range []uint64{low.Bits, high.Bits, a.literal(zero).Bits} {
		scalar.Put(a.dtype, a.bounds, i, bits)
	}
	a.draft.Take()
}
