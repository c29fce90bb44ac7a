// Package fmath has the f64 and complex functions that need no vector loop.
//
// Unlike package math, it gives the same bits on every CPU: each product is
// either converted, which keeps Go from fusing it, or an explicit math.FMA.
// Functions work in about 60 bits or more and round once, so real results are
// within 1 ULP, and exact wherever the true value is a float64.
package fmath

import "math"

// wide is the unevaluated sum of a float64 and its rounding error.
type wide struct{ hi, lo float64 }

var one = wide{1, 0}

func exactly(x float64) wide { return wide{x, 0} }

func sum(a, b float64) wide {
	s := a + b
	back := s - a
	return wide{s, (a - (s - back)) + (b - back)}
}

// orderedSum is sum for |a| >= |b|.
func orderedSum(a, b float64) wide {
	s := a + b
	return wide{s, b - (s - a)}
}

func product(a, b float64) wide {
	p := float64(a * b)
	return wide{p, math.FMA(a, b, -p)}
}

func (a wide) neg() wide { return wide{-a.hi, -a.lo} }

// times multiplies by a power of two.
func (a wide) times(power float64) wide { return wide{float64(a.hi * power), float64(a.lo * power)} }

func (a wide) add(b wide) wide {
	s := sum(a.hi, b.hi)
	return sum(s.hi, s.lo+(a.lo+b.lo))
}

func (a wide) mul(b wide) wide {
	p := product(a.hi, b.hi)
	return orderedSum(p.hi, math.FMA(a.hi, b.lo, math.FMA(a.lo, b.hi, p.lo)))
}

func (a wide) div(b wide) wide {
	q := a.hi / b.hi
	rest := math.FMA(-q, b.lo, math.FMA(-q, b.hi, a.hi)+a.lo)
	return orderedSum(q, rest/b.hi)
}

// polynomial evaluates coefficients, lowest power first, at x.
func polynomial(x float64, coefficients []float64) float64 {
	y := 0.0
	for i := len(coefficients) - 1; i >= 0; i-- {
		y = math.FMA(y, x, coefficients[i])
	}
	return y
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
func isInf(x float64) bool    { return math.Abs(x) > math.MaxFloat64 }
