package fft

import (
	"github.com/amber/amber/internal/raw"
	"github.com/amber/amber/internal/scalar"
	"github.com/amber/amber/tensor"
)

// A line is the elements of a buffer from start on, step apart.
type line struct {
	data        []byte
	dtype       tensor.DType
	start, step int
}

// paired sees adjacent real elements as the parts of complex ones.
func (l line) paired() line { return line{l.data, scalar.ComplexOf(l.dtype), l.start / 2, 1} }

func (l line) load(x []number, conjugate bool) {
	if scalar.Part(l.dtype) == tensor.F32 {
		load[float32](l, x, imaginarySign(conjugate))
	} else {
		load[float64](l, x, imaginarySign(conjugate))
	}
}

// store keeps only the real parts if the line is real.
func (l line) store(x []number, conjugate bool, scale float64) {
	if scalar.Part(l.dtype) == tensor.F32 {
		store[float32](l, x, scale, scale*imaginarySign(conjugate))
	} else {
		store[float64](l, x, scale, scale*imaginarySign(conjugate))
	}
}

func imaginarySign(conjugate bool) float64 {
	if conjugate {
		return -1
	}
	return 1
}

func load[T float32 | float64](l line, x []number, sign float64) {
	parts := raw.As[T](l.data)
	if !l.dtype.IsComplex() {
		for i := range x {
			x[i] = number{re: float64(parts[l.start+i*l.step])}
		}
		return
	}
	for i := range x {
		at := 2 * (l.start + i*l.step)
		x[i] = number{float64(parts[at]), float64(parts[at+1]) * sign}
	}
}

func store[T float32 | float64](l line, x []number, reScale, imScale float64) {
	parts := raw.As[T](l.data)
	if !l.dtype.IsComplex() {
		for i, z := range x {
			parts[l.start+i*l.step] = T(z.re * reScale)
		}
		return
	}
	for i, z := range x {
		at := 2 * (l.start + i*l.step)
		parts[at], parts[at+1] = T(z.re*reScale), T(z.im*imScale)
	}
}
