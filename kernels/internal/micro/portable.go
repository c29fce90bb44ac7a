package micro

import (
	"math"
	"unsafe"

	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/tensor"
)

const portableWidth = 32

var twin32 = twin[float32]{mulAddFloat32, clamp[float32]}

var portable = map[tensor.DType]*Set{
	tensor.F32:  portableFloat32(),
	tensor.F64:  twin[float64]{mulAddFloat64, clamp[float64]}.set(tensor.F64),
	tensor.I32:  twin[int32]{mulAdd: mulAddInteger[int32]}.set(tensor.I32),
	tensor.I64:  twin[int64]{mulAdd: mulAddInteger[int64]}.set(tensor.I64),
	tensor.C64:  twin[complex64]{mulAdd: mulAddComplex[float32, complex64]}.set(tensor.C64),
	tensor.C128: twin[complex128]{mulAdd: mulAddComplex[float64, complex128]}.set(tensor.C128),
}

func portableFloat32() *Set {
	set := twin32.set(tensor.F32)
	set.Multiply = multiplyFloat32
	set.winograd = map[int]transforms{2: portableWinograd(2), 4: portableWinograd(4)}
	return set
}

type number interface {
	float32 | float64 | int32 | int64 | complex64 | complex128
}

// A twin is the portable arithmetic of one type, on runs of elements.
type twin[T number] struct {
	// mulAdd adds a[i*aStep] * b[i] to sums[i], for i < n.
	mulAdd func(sums, a, b unsafe.Pointer, aStep, n int)
	clamp  func(values, bounds unsafe.Pointer, n int)
}

func (w twin[T]) set(dtype tensor.DType) *Set {
	return &Set{Operand: dtype, Sum: dtype, Lanes: 1, Width: portableWidth, Multiply: w.multiply, Channelwise: byType{dtype: w.channelwise}}
}

func run[T any](p unsafe.Pointer, n int) []T { return unsafe.Slice((*T)(p), n) }

func element[T any](p unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(p, i*int(unsafe.Sizeof(*new(T))))
}

func mulAddFloat32(sums, a, b unsafe.Pointer, aStep, n int) {
	s := run[float32](sums, n)
	for i, y := range run[float32](b, n) {
		s[i] = simd.FMA32(*(*float32)(element[float32](a, i*aStep)), y, s[i])
	}
}

func mulAddFloat64(sums, a, b unsafe.Pointer, aStep, n int) {
	s := run[float64](sums, n)
	for i, y := range run[float64](b, n) {
		s[i] = math.FMA(*(*float64)(element[float64](a, i*aStep)), y, s[i])
	}
}

func mulAddInteger[T int32 | int64](sums, a, b unsafe.Pointer, aStep, n int) {
	s := run[T](sums, n)
	for i, y := range run[T](b, n) {
		s[i] += *(*T)(element[T](a, i*aStep)) * y
	}
}

// mulAddComplex rounds every product of parts: the conversions forbid fusing.
func mulAddComplex[P float32 | float64, T any](sums, a, b unsafe.Pointer, aStep, n int) {
	type parts struct{ re, im P }
	s := run[parts](sums, n)
	for i, y := range run[parts](b, n) {
		x := *(*parts)(element[T](a, i*aStep))
		s[i].re += P(x.re*y.re) - P(x.im*y.im) //nolint:unconvert // see above
		s[i].im += P(x.re*y.im) + P(x.im*y.re) //nolint:unconvert // see above
	}
}

func clamp[T float32 | float64](values, bounds unsafe.Pointer, n int) {
	v, limits := run[T](values, n), run[T](bounds, 3)
	for i := range v {
		if v[i] < limits[0] {
			v[i] = limits[0]
		}
		if v[i] > limits[1] {
			v[i] = limits[1]
		}
		v[i] += limits[2]
	}
}

// eachRun calls accumulate on each short run of a block's sums, and then finishes the run.
func (w twin[T]) eachRun(b *Block, accumulate func(sums unsafe.Pointer, row, col, n int)) {
	for row := range b.Rows {
		for col := 0; col < b.Cols; col += portableWidth {
			dst, n := element[T](unsafe.Add(b.Dst, row*b.DstStride), col), min(portableWidth, b.Cols-col)
			if b.Resume == 0 {
				clear(run[T](dst, n))
			}
			accumulate(dst, row, col, n)
			w.finishRow(b, row, col, n)
		}
	}
}

func (w twin[T]) finishRow(b *Block, row, col, n int) {
	var addend unsafe.Pointer
	if b.Addend != nil {
		addend = element[T](unsafe.Add(b.Addend, row*b.AddendStride), col)
	}
	w.finish(&b.Result, element[T](unsafe.Add(b.Dst, row*b.DstStride), col), addend, col, n)
}

func (w twin[T]) finish(r *Result, sums, addend unsafe.Pointer, col, n int) {
	s := run[T](sums, n)
	for i := 0; i < n && r.Shift.First != nil; i++ {
		s[i] += *(*T)(r.Shift.at(col + i))
	}
	if r.Scale.First != nil {
		var scaled [portableWidth]T
		for i := range s {
			scaled[i] = *(*T)(r.Bias.at(col + i))
		}
		w.mulAdd(unsafe.Pointer(Hidden(&scaled)), r.Scale.at(col), sums, min(r.Scale.Step, 1), n)
		copy(s, scaled[:])
	}
	if addend != nil {
		for i, y := range run[T](addend, n) {
			s[i] += y
		}
	}
	if r.Bounds != nil {
		w.clamp(sums, r.Bounds, n)
	}
}

func (w twin[T]) multiply(b *Block) {
	rows, segments := unsafe.Slice(b.RowOffsets, b.Rows), unsafe.Slice(b.Segments, b.SegmentCount)
	w.eachRun(b, func(sums unsafe.Pointer, row, col, n int) {
		for s, segment := range segments {
			a := unsafe.Add(b.A, rows[row]+segment)
			for k := range b.Depth {
				w.mulAdd(sums, element[T](a, k), element[T](unsafe.Add(b.B, (s*b.Depth+k)*b.BStride), col), 0, n)
			}
		}
	})
}

func (w twin[T]) channelwise(b *Block) {
	taps := run[[2]int](unsafe.Pointer(b.Segments), b.SegmentCount)
	w.eachRun(b, func(sums unsafe.Pointer, row, col, n int) {
		for _, tap := range taps {
			w.mulAdd(sums, element[T](unsafe.Add(b.A, row*b.AStride+tap[0]), col), element[T](unsafe.Add(b.B, tap[1]), col), 1, n)
		}
	})
}
