package fft

import (
	"math"

	"github.com/amber/amber/kernels/internal/fmath"
)

// A number is a complex128 whose products are rounded the same way on every
// CPU. Go may fuse a product with a sum unless the product is converted.
type number struct{ re, im float64 }

func (a number) plus(b number) number  { return number{a.re + b.re, a.im + b.im} }
func (a number) minus(b number) number { return number{a.re - b.re, a.im - b.im} }
func (a number) conj() number          { return number{a.re, -a.im} }

// turned returns a times -i.
func (a number) turned() number { return number{a.im, -a.re} }

func (a number) scaled(s float64) number { return number{float64(a.re * s), float64(a.im * s)} }

func (a number) times(b number) number {
	return number{float64(a.re*b.re) - float64(a.im*b.im), float64(a.re*b.im) + float64(a.im*b.re)}
}

// root returns exp(-2πik/n) for k >= 0. The angle is reduced exactly, to at most an eighth of a turn.
func root(k, n int64) number {
	quarters := (8*(k%n) + n) / (2 * n)
	angle := float64(math.Pi / 2 * (float64(4*(k%n)-quarters*n) / float64(n)))
	w := number{fmath.Cos(angle), -fmath.Sin(angle)}
	for range quarters % 4 {
		w = w.turned()
	}
	return w
}
