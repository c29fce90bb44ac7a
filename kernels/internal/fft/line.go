package fft

import (
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/internal/kernel"
	"github.com/amber/amber/kernels/internal/simd"
	"github.com/amber/amber/kernels/internal/strided"
	"github.com/amber/amber/tensor"
)

// A side is the operand or the result of a pass. It moves lines between
// there and a buffer of c128 in which a bundle of them is interleaved.
type side struct {
	dtype tensor.DType
	// A line has so many points, inner apart.
	points, inner, bundle int
	gather, scatter       strided.Block
	widen, narrow         simd.Loop // nil for f64
}

func newSide(isa kernel.ISA, dtype tensor.DType, points, inner, bundle int) side {
	s := side{dtype: dtype, points: points, inner: inner, bundle: bundle}
	step := pointSize / 8 * scalar.Part(dtype).Size() / dtype.Size() // real elements skip the imaginary parts
	interleaved, apart := [2]int{bundle * step, step}, [2]int{inner, 1}
	if inner == 1 {
		apart[1] = points
	}
	s.gather, s.scatter = strided.NewBlock(isa, dtype.Size(), interleaved, apart), strided.NewBlock(isa, dtype.Size(), apart, interleaved)
	if scalar.Part(dtype) == tensor.F32 {
		s.widen = simd.Lookup(isa, simd.Key{Op: ir.OpConvert, Type: tensor.F32, To: tensor.F64})
		s.narrow = simd.Lookup(isa, simd.Key{Op: ir.OpConvert, Type: tensor.F64, To: tensor.F32})
	}
	return s
}

func (s *side) start(data []byte, line int) unsafe.Pointer {
	return raw.Pointer(data[(line/s.inner*s.points*s.inner+line%s.inner)*s.dtype.Size():])
}

// load sets x to count lines from first on, and the rest of the bundle to zero.
func (s *side) load(x, spare []complex128, data []byte, first, count int) {
	n := s.points * s.bundle
	if s.widen == nil {
		spare = x
	}
	if count < s.bundle || !s.dtype.IsComplex() {
		clear(spare[:n])
	}
	s.gather(raw.Pointer(spare), s.start(data, first), s.points, count)
	if s.widen != nil {
		s.widen(raw.Pointer(x), raw.Pointer(spare), nil, nil, 2*n)
	}
}

// store keeps only the real parts if the side is real.
func (s *side) store(x, spare []complex128, data []byte, first, count int) {
	if s.narrow != nil {
		s.narrow(raw.Pointer(spare), raw.Pointer(x), nil, nil, 2*s.points*s.bundle)
		x = spare
	}
	s.scatter(s.start(data, first), raw.Pointer(x), s.points, count)
}
