package fmath

import (
	"math"
	"sync"
)

const (
	// erfIsOne is where erf(x) rounds to 1.
	erfIsOne = 6
	// erfPoints is the number of expansions in each unit of x.
	erfPoints = 16
)

// An expansion is the Taylor series of erf about a point.
type expansion struct {
	value, slope wide
	higher       [12]float64
}

var erfExpansions = sync.OnceValue(func() []expansion {
	expansions := make([]expansion, erfIsOne*erfPoints+1)
	for i := range expansions {
		expansions[i] = expandErf(float64(i) / erfPoints)
	}
	return expansions
})

func expandErf(x float64) expansion {
	square := float64(x * x) // exact
	f, k := expParts(exactly(-square))
	twoOverRootPi := wide{1.1283791670955126, 1.533545961316588e-17}
	e := expansion{slope: one.add(f).times(math.Ldexp(1, k)).mul(twoOverRootPi)}

	// erf(x) = erf'(x) * (x + 2x^3/3 + 4x^5/15 + ...), whose terms never cancel.
	for n, term := 3.0, exactly(x); term.hi > e.value.hi*0x1p-80; n += 2 {
		e.value = e.value.add(term)
		term = term.mul(exactly(square + square)).div(exactly(n))
	}
	e.value = e.value.mul(e.slope)

	// The rest follows from erf''(x) = -2x erf'(x).
	before, last := 0.0, e.slope.hi
	for i := range e.higher {
		n := float64(i + 2)
		e.higher[i] = -2 * math.FMA(x, last, (n-2)/(n-1)*before) / n
		before, last = last, e.higher[i]
	}
	return e
}

// Erf returns the error function.
func Erf(x float64) float64 {
	if math.IsNaN(x) {
		return x
	}
	size := min(math.Abs(x), erfIsOne)
	point := math.RoundToEven(size * erfPoints)
	e, h := &erfExpansions()[int(point)], size-point/erfPoints
	slope := e.slope.add(product(h, polynomial(h, e.higher[:])))
	return math.Copysign(e.value.add(slope.mul(exactly(h))).hi, x)
}
