package pointwise

import (
	"sync"
	"unsafe"

	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/tensor"
)

// conversions holds those between the types that compute, unless they have a vector loop.
var conversions = map[[2]tensor.DType]kernel.Loop{
	{tensor.I32, tensor.F64}: cast[float64, int32], {tensor.U32, tensor.F64}: cast[float64, uint32],
	{tensor.I64, tensor.F32}: cast[float32, int64], {tensor.I64, tensor.F64}: cast[float64, int64],
	{tensor.U64, tensor.F32}: cast[float32, uint64], {tensor.U64, tensor.F64}: cast[float64, uint64],

	{tensor.F64, tensor.I32}: saturate[int32, float64],
	{tensor.F32, tensor.U32}: saturate[uint32, float32], {tensor.F64, tensor.U32}: saturate[uint32, float64],
	{tensor.F32, tensor.I64}: saturate[int64, float32], {tensor.F64, tensor.I64}: saturate[int64, float64],
	{tensor.F32, tensor.U64}: saturate[uint64, float32], {tensor.F64, tensor.U64}: saturate[uint64, float64],

	{tensor.C64, tensor.C128}: func(dst, a, b, c ptr, n int) { cast[float64, float32](dst, a, b, c, 2*n) },
	{tensor.C128, tensor.C64}: func(dst, a, b, c ptr, n int) { cast[float32, float64](dst, a, b, c, 2*n) },
}

// conversion also has those from f64 to each narrow float, and from each to f32.
func conversion(from, to tensor.DType) kernel.Loop {
	switch narrow := scalar.Narrow(to); {
	case narrow != nil && from == tensor.F64 && to.Size() == 1:
		return unary(func(x float64) uint8 { return uint8(narrow.Encode(x)) })
	case narrow != nil && from == tensor.F64:
		return unary(func(x float64) uint16 { return uint16(narrow.Encode(x)) })
	case scalar.Narrow(from) != nil && to == tensor.F32:
		return widening(from)
	}
	return conversions[[2]tensor.DType{from, to}]
}

func cast[R, T signedInt | unsignedInt | float](dst, a, _, _ ptr, n int) {
	out, x, _ := vectors[R, T](dst, a, a, n)
	for i := range out {
		out[i] = R(x[i])
	}
}

// saturate converts only what fits: Go leaves the rest to the CPU.
func saturate[R signedInt | unsignedInt, T float](dst, a, _, _ ptr, n int) {
	least, greatest := R(0), ^R(0)
	if greatest < 0 {
		least = greatest << (8*unsafe.Sizeof(least) - 1)
		greatest = ^least
	}
	low, high := T(least), T(greatest)
	out, in, _ := vectors[R, T](dst, a, a, n)
	for i, x := range in {
		switch {
		case x >= high:
			out[i] = greatest
		case x > low:
			out[i] = R(x)
		case x <= low:
			out[i] = least
		default:
			out[i] = 0
		}
	}
}

// values holds the value of every pattern of each float of one byte that has been widened.
var values [tensor.BF16]struct {
	sync.Once
	table *[256]float32
}

func widening(from tensor.DType) kernel.Loop {
	v := &values[from]
	v.Do(func() {
		v.table = new([256]float32)
		for pattern := range v.table {
			v.table[pattern] = float32(scalar.Float(from, uint64(pattern)))
		}
	})
	table := v.table
	return func(dst, a, _, _ ptr, n int) {
		out, x, _ := vectors[float32, uint8](dst, a, a, n)
		for i := range out {
			out[i] = table[x[i]]
		}
	}
}
