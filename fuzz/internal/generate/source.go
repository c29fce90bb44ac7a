package generate

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// source draws shapes and elements.
type source struct {
	*rand.Rand
	limit int
	// empties allows sizes of 0, and extremes infinities, NaNs and subnormals.
	empties, extremes bool
	// hard gives some float tensors one of the patterns in hard.go.
	hard bool
}

// Tensor returns random elements of a static type. With extremes, floats may be infinite, NaN or subnormal.
func Tensor(r *rand.Rand, t ir.Type, extremes bool) *tensor.Tensor {
	return (&source{Rand: r, extremes: extremes}).tensor(t)
}

func choose[T any](r interface{ IntN(int) int }, items ...T) T { return items[r.IntN(len(items))] }

func (s *source) oneIn(n int) bool { return s.IntN(n) == 0 }

// between includes both ends.
func (s *source) between(low, high int) int { return low + s.IntN(high-low+1) }

func (s *source) someAxes(rank int) []int {
	return slices.DeleteFunc(ir.Axes(rank), func(int) bool { return s.oneIn(2) })
}

// size returns a size of at most most, often next to a multiple of a vector's width.
func (s *source) size(most int) int {
	switch {
	case s.empties && s.oneIn(6):
		return 0
	case s.limit == small && !s.oneIn(8) || s.oneIn(3):
		return min(choose(s, 1, 2, 2, 3, 4, 5, 6, 8), max(most, 1))
	case s.oneIn(4):
		return s.between(1, max(most, 1))
	}
	return min(choose(s, 8, 16, 16, 32, 48, 64, 128, 256)+choose(s, 0, 0, 0, 1, -1), max(most, 1))
}

func (s *source) shape() []int { return s.shapeOfRank(choose(s, 0, 1, 1, 2, 2, 2, 3, 3, 4), s.limit) }

func (s *source) shapeOfRank(rank, elements int) []int {
	shape := make([]int, rank)
	for _, axis := range s.Perm(rank) {
		shape[axis] = s.size(elements)
		elements /= max(shape[axis], 1)
	}
	return shape
}

func (s *source) tensor(t ir.Type) *tensor.Tensor {
	result, part := tensor.New(t.DType, t.Shape...), scalar.Part(t.DType)
	element := s.elements(part)
	for i := range len(result.Bytes()) / max(part.Size(), 1) {
		scalar.Put(part, result.Bytes(), i, element())
	}
	hasFloats := t.DType.IsFloat() && t.Len() > 1
	if s.hard && hasFloats && s.oneIn(2) {
		choose(s, s.addOutliers, s.addOutliers, s.addNonFinite, s.flattenRows, s.addLargeMean)(result)
	}
	return result
}

// floats returns a tensor of the numbers that f gives for each index. Those of a complex type alternate between the parts.
func floats(t ir.Type, f func(i int) float64) *tensor.Tensor {
	result, part := tensor.New(t.DType, t.Shape...), scalar.Part(t.DType)
	for i := range len(result.Bytes()) / part.Size() {
		scalar.Put(part, result.Bytes(), i, scalar.FromFloat(part, f(i)))
	}
	return result
}

// normal returns a tensor of ordinary data, with no ties and no extremes.
func (s *source) normal(t ir.Type, deviation float64) *tensor.Tensor {
	return floats(t, func(int) float64 { return deviation * s.NormFloat64() })
}

// elements returns a source of bits in one style: small whole numbers, which tie and cancel, or spread ones.
func (s *source) elements(dtype tensor.DType) func() uint64 {
	whole, edges := s.oneIn(2), s.oneIn(3)
	return func() uint64 {
		switch {
		case dtype == tensor.Bool:
			return s.Uint64N(2)
		case edges && dtype.IsInteger() && s.oneIn(6):
			return scalar.FromFloat(dtype, math.Inf(choose(s, 1, -1)))
		case edges && s.extremes && s.oneIn(12):
			return scalar.FromFloat(dtype, choose(s, math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(0, -1), 1e-40, 1e-310, 3e38, -1e20, 0.5, 88.5))
		case whole:
			return scalar.FromInt(dtype, s.Int64N(9)-3)
		case dtype.IsInteger():
			return scalar.FromInt(dtype, s.Int64()>>s.IntN(64)*choose[int64](s, 1, -1))
		}
		return scalar.FromFloat(dtype, s.NormFloat64())
	}
}

// integers returns a tensor of whole numbers between low and high.
func (s *source) integers(t ir.Type, low, high int) *tensor.Tensor {
	result := tensor.New(t.DType, t.Shape...)
	for i := range t.Len() {
		scalar.Put(t.DType, result.Bytes(), i, scalar.FromInt(t.DType, int64(s.between(low, high))))
	}
	return result
}
