package micro

import "unsafe"

// A Rescaling turns a matrix of i32 sums into bytes, as quantized networks do:
//
//	v := sum + Bias
//	(v*Multiplier + rounding) >> (32 + Shift) + Zero
//
// clamped to [Low, High]. The product and the rounding take 64 bits.
type Rescaling struct {
	Dst, Sums            unsafe.Pointer
	DstStride, SumStride int
	Rows, Cols           int
	// Table holds a row of i32 for each constant from RescaleBias on, TableStride apart.
	Table       unsafe.Pointer
	TableStride int
	// BySign may be 0 if the two roundings are equal, which saves a third of the work.
	BySign int
}

// The rows of Rescaling.Table. A rounding takes two, its low half first.
const (
	RescaleBias       = 0
	RescaleMultiplier = 1
	// RescaleRounding is for products of zero or more, and RescaleNegative for the others.
	RescaleRounding = 2
	RescaleNegative = 4
	RescaleShift    = 6
	RescaleZero     = 7
	RescaleLow      = 8
	RescaleHigh     = 9
	RescaleRows     = 10
)

// Rescale does a rescaling. The set's sums must be i32.
func (s *Set) Rescale(r *Rescaling) {
	if s.rescale != nil && r.Cols >= s.Lanes {
		s.rescale(hidden(r))
		return
	}
	for col := range r.Cols {
		var c [RescaleRows]int32
		for i := range c {
			c[i] = *(*int32)(unsafe.Add(r.Table, i*r.TableStride+4*col))
		}
		for row := range r.Rows {
			product, rounding := int64(*(*int32)(unsafe.Add(r.Sums, row*r.SumStride+4*col))+c[RescaleBias])*int64(c[RescaleMultiplier]), c[RescaleRounding:]
			if product < 0 {
				rounding = c[RescaleNegative:]
			}
			product += int64(rounding[1])<<32 | int64(uint32(rounding[0]))
			v := int32(product>>32)>>c[RescaleShift] + c[RescaleZero]
			*(*byte)(unsafe.Add(r.Dst, row*r.DstStride+col)) = byte(min(max(v, c[RescaleLow]), c[RescaleHigh]))
		}
	}
}
