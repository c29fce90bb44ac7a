package campaign

import (
	"bytes"
	"fmt"
	"math"

	"github.com/amber/amber/internal/format/check"
	"github.com/amber/amber/internal/format/ir"
	"github.com/amber/amber/internal/format/scalar"
	"github.com/amber/amber/tensor"
)

// An outcome holds the results of the calls that returned, and the messages of those that trapped.
type outcome struct {
	results []*tensor.Tensor
	trap    string
}

func (o outcome) String() string {
	if o.trap == "" {
		return fmt.Sprintf("%d results", len(o.results))
	}
	return fmt.Sprintf("%d results and the trap %q", len(o.results), o.trap)
}

// A slack says how far a result's number may be from the expected one. It is negative where the bits must be equal.
type slack func(result, index int) float64

func exact(int, int) float64 { return -1 }

// compare returns the first difference. Any NaN equals any other.
func compare(got, want outcome, allowed slack) error {
	if got.trap != want.trap || len(got.results) != len(want.results) {
		return fmt.Errorf("expected %s, got %s", want, got)
	}
	for r, w := range want.results {
		g := got.results[r]
		if !typeOf(g).Equal(typeOf(w)) {
			return fmt.Errorf("result %d: expected %s, got %s", r, typeOf(w), typeOf(g))
		}
		if bytes.Equal(g.Bytes(), w.Bytes()) {
			continue
		}
		for i := range numberCount(w) {
			if distance(g, w, i) > allowed(r, i) {
				return fmt.Errorf("result %d, %s: expected %s, got %s", r, place(w, i), spell(w, i), spell(g, i))
			}
		}
	}
	return nil
}

func typeOf(t *tensor.Tensor) ir.Type { return ir.TensorOf(t.DType(), t.Shape()...) }

// numberCount counts both parts of a complex element.
func numberCount(t *tensor.Tensor) int { return len(t.Bytes()) / max(scalar.Part(t.DType()).Size(), 1) }

func number(t *tensor.Tensor, i int) float64 {
	part := scalar.Part(t.DType())
	return scalar.Float(part, scalar.Get(part, t.Bytes(), i))
}

// distance is negative between equal bits, 0 between zeros of different sign, and infinite between different integers.
func distance(a, b *tensor.Tensor, i int) float64 {
	part, x, y := scalar.Part(a.DType()), number(a, i), number(b, i)
	switch {
	case scalar.Get(part, a.Bytes(), i) == scalar.Get(part, b.Bytes(), i) || math.IsNaN(x) && math.IsNaN(y):
		return -1
	case !part.IsFloat() || math.IsNaN(x-y):
		return math.Inf(1)
	}
	return math.Abs(x - y)
}

// place names the element that holds number i.
func place(t *tensor.Tensor, i int) string {
	return fmt.Sprintf("%s at %v", typeOf(t), check.Index(t.Shape(), i*t.Len()/numberCount(t)))
}

// spell gives number i in full, which a float64 cannot for a large integer.
func spell(t *tensor.Tensor, i int) string {
	dtype := t.DType()
	switch {
	case dtype.IsSigned():
		return fmt.Sprint(scalar.Int(dtype, scalar.Get(dtype, t.Bytes(), i)))
	case dtype.IsUnsigned():
		return fmt.Sprint(scalar.Get(dtype, t.Bytes(), i))
	}
	return fmt.Sprint(number(t, i))
}

// greatest returns the greatest magnitude, which is NaN if any number is.
func greatest(t *tensor.Tensor) (magnitude float64) {
	for i := range numberCount(t) {
		magnitude = max(magnitude, math.Abs(number(t, i)))
	}
	return magnitude
}

// unit returns the distance from x to the next number of a float type, away from zero.
func unit(dtype tensor.DType, x float64) float64 {
	bits := scalar.FromFloat(dtype, math.Abs(x))
	if isFinite(x) && math.IsNaN(scalar.Float(dtype, bits)) { // the type lacks zero or infinity, so take its nearest end
		bits = 0
		if math.Abs(x) > 1 {
			bits = scalar.FromFloat(dtype, largest(dtype))
		}
	}
	step := scalar.Float(dtype, bits+1) - scalar.Float(dtype, bits)
	if !(step > 0) || math.IsInf(step, 0) { // there is no next one
		return scalar.Float(dtype, bits) - scalar.Float(dtype, bits-1)
	}
	return step
}

func epsilon(dtype tensor.DType) float64 { return unit(dtype, 1) }

// largest returns the greatest finite number of a float type.
func largest(dtype tensor.DType) float64 {
	if narrow := scalar.Narrow(dtype); narrow != nil && dtype.Bits() <= 8 {
		most := 0.0
		for bits := range uint64(1) << dtype.Bits() {
			if x := narrow.Decode(bits); isFinite(x) {
				most = max(most, x)
			}
		}
		return most
	}
	return scalar.Float(dtype, scalar.FromFloat(dtype, math.Inf(1))-1)
}

func rounded(dtype tensor.DType, x float64) float64 {
	return scalar.Float(dtype, scalar.FromFloat(dtype, x))
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
