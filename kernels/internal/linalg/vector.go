package linalg

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/base/raw"
)

// shortVector is the length below which a vector loop is not worth its call.
const shortVector = 8

// subtract sets y to y - a x.
func (w *work[T]) subtract(y []T, a T, x []T) {
	x = x[:len(y)]
	if isComplex[T]() || len(y) < shortVector {
		for i := range y {
			y[i] -= a * x[i]
		}
		return
	}
	*w.slot = a
	w.subtractScaled(raw.Pointer(y), raw.Pointer(x), unsafe.Pointer(w.slot), raw.Pointer(y), len(y))
}

// inner returns x* y.
func (w *work[T]) inner(x, y []T) (sum T) {
	x = x[:len(y)]
	if isComplex[T]() || len(y) < shortVector {
		for i := range y {
			sum += conj(x[i]) * y[i]
		}
		return sum
	}
	w.dot(unsafe.Pointer(w.slot), raw.Pointer(x), raw.Pointer(y), 1, len(y), 0, 0)
	return *w.slot
}

// norm returns the Euclidean length, even if its square overflows or underflows.
func (w *work[T]) norm(x []T) float64 {
	square := real(widen(w.inner(x, x)))
	if 0x1p-900 < square && square < 0x1p900 {
		return math.Sqrt(square)
	}
	largest, sum := largestPart(x), 0.0
	if largest == 0 || !isFinite(largest) {
		return largest
	}
	for _, part := range parts(x) {
		sum += (part / largest) * (part / largest)
	}
	return largest * math.Sqrt(sum)
}

// largestPart is NaN if any part is.
func largestPart[T field](x []T) (largest float64) {
	for _, part := range parts(x) {
		largest = max(largest, math.Abs(part))
	}
	return largest
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// normalize divides x by a power of two, if it is so large or small that iterating
// on it could overflow or underflow. It reports whether x is finite.
func normalize[T field](x []T) (exponent int, finite bool) {
	largest := largestPart(x)
	if _, exponent = math.Frexp(largest); -100 < exponent && exponent < 100 {
		return 0, isFinite(largest)
	}
	rescale(x, -exponent)
	return exponent, true
}

func rescale[T field](x []T, exponent int) {
	if exponent == 0 {
		return
	}
	all := parts(x)
	for i, part := range all {
		all[i] = math.Ldexp(part, exponent)
	}
}

func (w *work[T]) divide(x []T, by T) {
	if isComplex[T]() || len(x) < shortVector {
		for i := range x {
			x[i] /= by
		}
		return
	}
	*w.slot = by
	w.quotient(raw.Pointer(x), raw.Pointer(x), unsafe.Pointer(w.slot), nil, len(x))
}
