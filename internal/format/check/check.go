// Package check compares a tensor with the one that was expected, and says how they differ.
package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// Rule says how far a float may be from the expected one. Under any rule,
// booleans must be equal, NaN matches NaN, and complex numbers are as far apart as their farther parts.
type Rule struct {
	// Floats may differ by Absolute plus Relative times the magnitude of the expected element.
	Absolute, Relative float64
	// CoversIntegers lets integers differ by as much. Otherwise they must be equal.
	CoversIntegers bool
	// With InULPs, the number of floats from one to the other must instead lie between MinULPs and MaxULPs.
	InULPs           bool
	MinULPs, MaxULPs uint64
}

// Compare returns nil if got is want within the rule. Otherwise it says how many elements differ, and shows the worst.
func (r Rule) Compare(got, want *tensor.Tensor) error {
	if g, w := typeOf(got), typeOf(want); !g.Equal(w) {
		return fmt.Errorf("expected %s, found %s", w, g)
	}
	if got.DType() == ir.Opaque {
		return nil
	}
	count, worst, worstExcess := 0, 0, 0.0
	for i := range got.Len() {
		if excess, _ := r.excess(got, want, i); excess > 0 {
			if count++; excess > worstExcess {
				worst, worstExcess = i, excess
			}
		}
	}
	if count == 0 {
		return nil
	}
	_, distance := r.excess(got, want, worst)
	unit := ""
	if r.InULPs && scalar.Part(got.DType()).IsFloat() {
		unit = " ULPs"
	}
	miss := fmt.Errorf("expected %s, found %s (off by %.3g%s)", element(want, worst), element(got, worst), distance, unit)
	if len(got.Shape()) == 0 {
		return miss
	}
	return fmt.Errorf("%d of %d elements differ; the worst is at %v: %w", count, got.Len(), Index(got.Shape(), worst), miss)
}

// excess returns by how much element i breaks the rule, and its distance from the expected one.
func (r Rule) excess(got, want *tensor.Tensor, i int) (excess, distance float64) {
	part := scalar.Part(got.DType())
	parts := got.DType().Size() / part.Size()
	magnitude := 0.0
	for p := i * parts; p < (i+1)*parts; p++ {
		g, w := scalar.Get(part, got.Bytes(), p), scalar.Get(part, want.Bytes(), p)
		distance = max(distance, r.distance(part, g, w))
		magnitude = math.Hypot(magnitude, scalar.Float(part, w))
	}
	mustBeEqual := !part.IsFloat() && (!r.CoversIntegers || !part.IsInteger())
	switch {
	case r.InULPs && part.IsFloat():
		ulps := min(distance, math.MaxUint64) // how far StableHLO puts an infinity or NaN from any other value
		return max(ulps-float64(r.MaxULPs), float64(r.MinULPs)-ulps), distance
	case mustBeEqual || math.IsInf(distance, 0):
		return distance, distance
	case isFinite(magnitude):
		return distance - (r.Absolute + r.Relative*magnitude), distance
	}
	return distance - r.Absolute, distance
}

func (r Rule) distance(dtype tensor.DType, got, want uint64) float64 {
	g, w := scalar.Float(dtype, got), scalar.Float(dtype, want)
	switch {
	case dtype.IsSigned(): // wide integers may round to the same float
		a, b := scalar.Int(dtype, got), scalar.Int(dtype, want)
		return float64(uint64(max(a, b) - min(a, b)))
	case !dtype.IsFloat():
		return float64(max(got, want) - min(got, want))
	case g == w || math.IsNaN(g) && math.IsNaN(w):
		return 0
	case !isFinite(g) || !isFinite(w):
		return math.Inf(1)
	case !r.InULPs:
		return math.Abs(g - w)
	}
	// Without its sign, a float's bits count the floats between it and zero.
	a, b := scalar.FromFloat(dtype, math.Abs(g)), scalar.FromFloat(dtype, math.Abs(w))
	if math.Signbit(g) != math.Signbit(w) {
		return float64(a + b)
	}
	return float64(max(a, b) - min(a, b))
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// FirstNaN returns the position in row-major order of the first element that is NaN, or -1.
func FirstNaN(t *tensor.Tensor) int {
	part := scalar.Part(t.DType())
	if !part.IsFloat() {
		return -1
	}
	for p := range len(t.Bytes()) / part.Size() {
		if math.IsNaN(scalar.Float(part, scalar.Get(part, t.Bytes(), p))) {
			return p * part.Size() / t.DType().Size()
		}
	}
	return -1
}

// Index returns the coordinates of element i.
func Index(shape []int, i int) []int {
	index := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		index[axis], i = i%size, i/size
	}
	return index
}

func typeOf(t *tensor.Tensor) ir.Type { return ir.TensorOf(t.DType(), t.Shape()...) }

func element(t *tensor.Tensor, i int) string {
	size := t.DType().Size()
	single, _ := tensor.FromBytes(t.DType(), t.Bytes()[i*size:][:size]) // the length fits by construction
	return single.String()[len(t.DType().String()+"="):]
}
