package simd

import (
	"unsafe"

	"github.com/amber/amber/internal/kernel"
)

// Butterflies is a stage of a Fourier transform of c128 elements. For each g < groups and q < count,
// it transforms the radix points src[g*width+q+j*part] into dst[(g*radix+k)*width+q], and multiplies
// all but the first by the group's radix-1 twiddles. Radix 1 has one twiddle, and only multiplies.
// An odd radix needs its roots of unity. direction is 1, or -1 to conjugate roots and twiddles.
type Butterflies func(dst, src, twiddles, roots unsafe.Pointer, groups, count, width, part, direction int)

const (
	// Untangle is like radix 1, but converts between the spectrum of a real signal and twice that
	// of its pairs, or back. The mirror image of a bin is src[part-g*width+q].
	Untangle = 0
	// LargestRadix is the greatest of the odd radices. The even ones are 2 and 4.
	LargestRadix = 31
)

// LookupButterflies returns the stage of a radix.
func LookupButterflies(isa kernel.ISA, radix int) Butterflies {
	if list := tableOf(isa).butterflies; radix < len(list) && list[radix] != nil {
		return list[radix]
	}
	return func(dst, src, twiddles, roots unsafe.Pointer, groups, count, width, part, direction int) {
		b := butterfly{radix: radix, sign: float64(direction), roots: roots, width: width, part: part}
		for g := range groups {
			b.twiddles = unsafe.Pointer(at[complex128](twiddles, g*max(radix-1, 1)))
			if radix == Untangle {
				b.part = part - 2*g*width
			}
			for q := range count {
				b.run(unsafe.Pointer(at[complex128](dst, g*max(radix, 1)*width+q)), unsafe.Pointer(at[complex128](src, g*width+q)))
			}
		}
	}
}

type butterfly struct {
	radix, width, part int
	sign               float64
	twiddles, roots    unsafe.Pointer
	sums, differences  [LargestRadix/2 + 1]complex128
}

// scaled converts its products, which keeps Go from fusing them with a sum.
func scaled(x complex128, by float64) complex128 {
	return complex(float64(real(x)*by), float64(imag(x)*by))
}

// turned returns x times -i, or times i for an inverse.
func (b *butterfly) turned(x complex128) complex128 {
	return complex(imag(x)*b.sign, real(x)*-b.sign)
}

func (b *butterfly) twiddled(x complex128, i int) complex128 {
	w := *at[complex128](b.twiddles, i)
	return scaled(x, real(w)) - scaled(b.turned(x), imag(w))
}

func (b *butterfly) run(dst, src unsafe.Pointer) {
	x := func(j int) complex128 { return *at[complex128](src, j*b.part) }
	y := func(k int) *complex128 { return at[complex128](dst, k*b.width) }
	switch n := b.radix; n {
	case Untangle:
		mirror := complex(real(x(1)), -imag(x(1)))
		*y(0) = x(0) + mirror + b.twiddled(b.turned(x(0)-mirror), 0)
	case 1:
		*y(0) = b.twiddled(x(0), 0)
	case 2:
		*y(0), *y(1) = x(0)+x(1), b.twiddled(x(0)-x(1), 0)
	case 4:
		p, q, r, s := x(0)+x(2), x(1)+x(3), x(0)-x(2), b.turned(x(1)-x(3))
		*y(0), *y(1), *y(2), *y(3) = p+q, b.twiddled(r+s, 0), b.twiddled(p-q, 1), b.twiddled(r-s, 2)
	default: // points j and n-j meet conjugate roots, and so do bins
		*y(0) = x(0)
		for j := 1; 2*j < n; j++ {
			b.sums[j], b.differences[j] = x(j)+x(n-j), b.turned(x(j)-x(n-j))
			*y(0) += b.sums[j]
		}
		for k := 1; 2*k < n; k++ {
			even, odd := x(0), 0i
			for j, jk := 1, k; 2*j < n; j, jk = j+1, jk+k {
				if jk >= n {
					jk -= n
				}
				w := *at[complex128](b.roots, jk)
				even, odd = even+scaled(b.sums[j], real(w)), odd-scaled(b.differences[j], imag(w))
			}
			*y(k), *y(n - k) = b.twiddled(even+odd, k-1), b.twiddled(even-odd, n-k-1)
		}
	}
}
