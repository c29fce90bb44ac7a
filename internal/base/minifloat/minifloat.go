// Package minifloat converts between float64 and the floating-point formats
// narrower than float32. One description serves them all; it is exact, not fast.
package minifloat

import "math"

// specials says which bit patterns a format sets aside.
type specials uint8

const (
	ieee        specials = iota // the top exponent holds infinities and NaNs
	nanAllOnes                  // no infinity; all ones is NaN
	nanNegative                 // no infinity; the pattern of -0 is NaN
	finiteOnly                  // every pattern is a number
	powersOfTwo                 // no sign, zero or infinity; all ones is NaN
)

// Format describes one floating-point format.
type Format struct {
	ExponentBits, MantissaBits, Bias int

	specials specials
}

var formats = map[string]*Format{
	"f4E2M1FN":      {2, 1, 1, finiteOnly},
	"f6E2M3FN":      {2, 3, 1, finiteOnly},
	"f6E3M2FN":      {3, 2, 3, finiteOnly},
	"f8E3M4":        {3, 4, 3, ieee},
	"f8E4M3":        {4, 3, 7, ieee},
	"f8E4M3FN":      {4, 3, 7, nanAllOnes},
	"f8E4M3FNUZ":    {4, 3, 8, nanNegative},
	"f8E4M3B11FNUZ": {4, 3, 11, nanNegative},
	"f8E5M2":        {5, 2, 15, ieee},
	"f8E5M2FNUZ":    {5, 2, 16, nanNegative},
	"f8E8M0FNU":     {8, 0, 127, powersOfTwo},
	"bf16":          {8, 7, 127, ieee},
	"f16":           {5, 10, 15, ieee},
}

// Named returns the format of the element type with that name, or nil.
func Named(name string) *Format { return formats[name] }

// Max returns the largest finite value.
func (f *Format) Max() float64 { return f.Decode(f.maxMagnitude()) }

func (f *Format) signBit() uint64 { return 1 << (f.ExponentBits + f.MantissaBits) }

func (f *Format) maxMagnitude() uint64 {
	switch f.specials {
	case ieee:
		return f.signBit() - 1<<f.MantissaBits - 1
	case nanAllOnes, powersOfTwo:
		return f.signBit() - 2
	default:
		return f.signBit() - 1
	}
}

// Decode returns the value of a bit pattern.
func (f *Format) Decode(bits uint64) float64 {
	magnitude, sign := bits&(f.signBit()-1), 1.0
	if bits&f.signBit() != 0 {
		sign = -1
	}
	exponent, mantissa := int(magnitude>>f.MantissaBits), magnitude&(1<<f.MantissaBits-1)
	switch {
	case f.specials == ieee && magnitude == f.maxMagnitude()+1:
		return math.Inf(int(sign))
	case magnitude > f.maxMagnitude():
		return math.Copysign(math.NaN(), sign)
	case f.specials == nanNegative && magnitude == 0 && sign < 0:
		return math.NaN()
	case exponent == 0 && f.specials != powersOfTwo:
		exponent = 1
	default:
		mantissa |= 1 << f.MantissaBits
	}
	return sign * math.Ldexp(float64(mantissa), exponent-f.Bias-f.MantissaBits)
}

// Encode rounds x to the nearest value, ties to even. What overflows becomes
// infinity, or else NaN, or else the largest value; a NaN with no pattern becomes -0.
func (f *Format) Encode(x float64) uint64 {
	if f.specials == powersOfTwo {
		return f.encodePower(x)
	}
	var sign uint64
	if math.Signbit(x) {
		sign = f.signBit()
	}
	if math.IsNaN(x) {
		return f.nan(sign)
	}
	magnitude := f.maxMagnitude() + 1
	if !math.IsInf(x, 0) {
		magnitude = f.round(math.Abs(x))
	}
	switch {
	case magnitude == 0 && f.specials == nanNegative:
		return 0
	case magnitude <= f.maxMagnitude():
		return sign | magnitude
	case f.specials == ieee:
		return sign | (f.maxMagnitude() + 1)
	case f.specials == finiteOnly:
		return sign | f.maxMagnitude()
	default:
		return f.nan(sign)
	}
}

// Overflows reports whether x is finite, and rounds to more than the largest finite value.
func (f *Format) Overflows(x float64) bool {
	size := math.Abs(x)
	return size > f.Max() && !math.IsInf(x, 0) && f.round(size) > f.maxMagnitude()
}

// round returns the pattern nearest to x >= 0 as if exponents had no upper end.
// A mantissa that rounds up to 2 carries into the exponent by itself.
func (f *Format) round(x float64) uint64 {
	if x == 0 {
		return 0
	}
	exponent := max(math.Ilogb(x), 1-f.Bias)
	mantissa := uint64(math.RoundToEven(math.Ldexp(x, f.MantissaBits-exponent)))
	return uint64(exponent+f.Bias-1)<<f.MantissaBits + mantissa
}

func (f *Format) nan(sign uint64) uint64 {
	switch f.specials {
	case ieee:
		return sign | (f.maxMagnitude() + 1) | 1<<(f.MantissaBits-1)
	case nanAllOnes:
		return sign | (f.signBit() - 1)
	default:
		return f.signBit()
	}
}

func (f *Format) encodePower(x float64) uint64 {
	nan := f.signBit() - 1
	if !(x > 0) || math.IsInf(x, 1) {
		return nan
	}
	fraction, exponent := math.Frexp(x)
	if fraction < 0.75 {
		exponent--
	}
	return min(uint64(max(exponent+f.Bias, 0)), nan)
}
