package micro

import "unsafe"

// A Rescaling turns a matrix of i32 sums into bytes, as quantized networks do:
//
//	v := sum + Bias
//	(v*Multiplier + rounding) >> Shift + Zero
//
// clamped to [Low, High]. The product, the rounding and the shift take 64 bits.
type Rescaling struct {
	Dst, Sums            unsafe.Pointer
	DstStride, SumStride int
	Rows, Cols           int
	// Operands are of type i32.
	Operands [RescaleOperands]Column
	// BySign may be 0 if the two roundings are equal, which saves a third of the work.
	BySign int
	// Unusual must be set unless each multiplier fits in 32 bits and each shift is in [32, 63].
	Unusual bool
}

// The operands of a Rescaling. Those of 64 bits take two, the low half first.
const (
	RescaleBias       = 0
	RescaleMultiplier = 1
	// RescaleRounding is for a v of zero or more, and RescaleNegative for the others.
	RescaleRounding = 3
	RescaleNegative = 5
	RescaleShift    = 7
	RescaleZero     = 9
	RescaleLow      = 10
	RescaleHigh     = 11
	RescaleOperands = 12
)

// Rescale does a rescaling. The set's sums must be i32.
func (s *Set) Rescale(r *Rescaling) {
	if s.rescale != nil && r.Cols >= s.Lanes && !r.Unusual {
		s.rescale(Hidden(r))
		return
	}
	for col := range r.Cols {
		word := func(operand int) int32 { return *(*int32)(r.Operands[operand].at(col)) }
		wide := func(operand int) int64 { return int64(word(operand+1))<<32 | int64(uint32(word(operand))) }
		bias, zero, low, high := word(RescaleBias), word(RescaleZero), word(RescaleLow), word(RescaleHigh)
		multiplier, shift := wide(RescaleMultiplier), uint64(wide(RescaleShift))
		roundings := [2]int64{wide(RescaleRounding), wide(RescaleNegative)}
		for row := range r.Rows {
			v := *(*int32)(unsafe.Add(r.Sums, row*r.SumStride+4*col)) + bias
			v = int32((int64(v)*multiplier+roundings[uint32(v)>>31])>>shift) + zero
			*(*byte)(unsafe.Add(r.Dst, row*r.DstStride+col)) = byte(min(max(v, low), high))
		}
	}
}
