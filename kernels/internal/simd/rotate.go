package simd

import (
	"math"
	"unsafe"

	"github.com/amber/amber/internal/kernel"
)

// StripRows is the height of the columns that a Rotate works on.
const StripRows = 32

// A Rotation turns columns X and Y, which differ, into Cos X + Sin Y and Cos Y - Sin X.
type Rotation struct {
	X, Y     int64
	Cos, Sin float64
}

// A Rotate applies n rotations, at least one, to adjacent columns of f64. It is fastest where X is the Y before.
type Rotate func(strip, rotations unsafe.Pointer, n int)

// LookupRotate returns the Rotate of an instruction set.
func LookupRotate(isa kernel.ISA) Rotate { return tableOf(isa).rotate }

func rotate(strip, rotations unsafe.Pointer, n int) {
	for _, r := range unsafe.Slice((*Rotation)(rotations), n) {
		x, y := at[[StripRows]float64](strip, int(r.X)), at[[StripRows]float64](strip, int(r.Y))
		for i := range x {
			x[i], y[i] = math.FMA(r.Cos, x[i], r.Sin*y[i]), math.FMA(-r.Sin, x[i], r.Cos*y[i])
		}
	}
}
